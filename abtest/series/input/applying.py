"""Apply one patch's text to a tree."""

import os
import re
import subprocess
import tempfile
from pathlib import Path, PurePosixPath

from abtest.errors import AbtestError
from abtest.model import Notice
from abtest.series.git.calls import GitFailed
from abtest.series.git.private import Private, TreeEntry
from abtest.series.input import alterations, difftext
from abtest.series.input.patch_text import PatchText

_SHORTEST_NAME = 7  # digits, as git abbreviates a blob


class DoesNotApply(AbtestError):
    pass


def apply(repo: Private, tree: str, patch: PatchText, notices: list[Notice] | None) -> str:
    """With no list for `notices`, only an exact fit will do."""
    if not patch.text:
        return tree
    if header := difftext.overrun(patch.text):
        raise AbtestError(
            f"{patch.name} is damaged: the hunk {header} has more lines than its header counts.",
            "If it was edited by hand, correct the counts, or make it anew from `git apply --recount`.",
        )
    result = _applied(repo, tree, patch, notices)
    if notices is not None:
        notices += alterations.notices(repo, tree, result, patch)
    return result


def _applied(repo: Private, tree: str, patch: PatchText, notices: list[Notice] | None) -> str:
    text = patch.text
    entries = repo.entries(tree)
    level = difftext.strip_level(text, entries) if patch.level is None else patch.level
    if difftext.is_context(text):
        exact = _with_gnu_patch(repo, tree, entries, text, level, fuzz=0)
        if exact and notices is not None:
            notices.append(Notice("applied_with_patch", f"{patch.name} is a context diff, applied with GNU patch."))
        if exact:
            return exact
        forms = [text]
        complaint = "its context does not match"
        reversible = _with_gnu_patch(repo, tree, entries, text, level, fuzz=0, direction="--reverse")
    else:
        options = [f"-p{level}", *([] if difftext.has_context(text) else ["--unidiff-zero"])]
        matched = difftext.with_endings_of_targets(text, level, lambda path: _content(repo, entries.get(path)))
        forms = list(dict.fromkeys([text, matched]))
        complaint = ""
        for form in dict.fromkeys([*forms, _with_lost_lines(repo, entries, text, level)]):
            try:
                return _where_it_was_meant(repo, tree, repo.patched(tree, form, *options), form, options)
            except GitFailed as error:
                complaint = complaint or _located(error.cause, text)
        reversible = _try_git(repo, tree, forms[-1], "--reverse", *options)
    if reversible:
        raise DoesNotApply(f"{patch.name} is already applied.")
    if notices is not None and "corrupt patch" not in complaint:
        merged = None if difftext.is_context(text) else _try_git(repo, tree, forms[-1], "--3way", f"-p{level}")
        result = merged or _with_gnu_patch(repo, tree, entries, forms[-1], level, fuzz=2)
        if result == tree:
            raise DoesNotApply(f"{patch.name} is already applied.")
        if result:
            code, way = ("three_way", "a three-way merge") if merged else ("applied_with_patch", "GNU patch, with fuzz")
            notices.append(Notice(code, f"{patch.name} did not apply as it is ({complaint}); applied by {way}."))
            return result
    raise DoesNotApply(f"{patch.name} does not apply: {complaint}.")


def _where_it_was_meant(repo: Private, tree: str, direct: str, text: bytes, options: list[str]) -> str:
    """In a file that has changed since, a hunk goes to the nearest lines that fit, and those may be another function's.

    A merge with the file that the patch's `index` line names puts it where its author did.
    """
    present = {blob[:_SHORTEST_NAME] for _, blob in repo.entries(tree).values()}
    named = {name.decode() for name in re.findall(rb"(?m)^index ([0-9a-f]{%d})" % _SHORTEST_NAME, text)}
    if named <= present | {"0" * _SHORTEST_NAME}:
        return direct
    return _try_git(repo, tree, text, "--3way", *options) or direct


def _with_lost_lines(repo: Private, entries: dict[str, TreeEntry], text: bytes, level: int) -> bytes:
    whole = difftext.with_blank_lines_at_its_end(text)
    if whole == text:
        return text
    return difftext.with_endings_of_targets(whole, level, lambda path: _content(repo, entries.get(path)))


def _content(repo: Private, entry: TreeEntry | None) -> bytes:
    return repo.git.blob(entry[1]) if entry and entry[0].startswith("100") else b""


def _try_git(repo: Private, tree: str, text: bytes, *options: str) -> str | None:
    try:
        return repo.patched(tree, text, *options)
    except GitFailed:
        return None


def _located(complaint: str, text: bytes) -> str:
    failed = re.search(r"patch failed: (.*):(\d+)", complaint)
    if failed is None:
        return complaint.replace("error: ", "").replace("does not exist in index", "no such file").replace("\n", "; ")
    header = re.search(rb"^@@ -%d\b.*? @@" % int(failed[2]), text, re.MULTILINE)
    hunk = header[0].decode(errors="replace") if header else "at"
    return f"the hunk {hunk} does not match {failed[1]}:{failed[2]}"


def _with_gnu_patch(
    repo: Private,
    tree: str,
    entries: dict[str, TreeEntry],
    text: bytes,
    level: int,
    fuzz: int,
    direction: str = "--forward",
) -> str | None:
    """In a folder that holds only the plain files which the patch names."""
    if re.search(rb"^(GIT binary patch|Binary files |(new file|new|old) mode 1[26]0000|rename |copy )", text, re.M):
        return None
    names = {
        difftext.stripped(name, level) for pair in difftext.name_pairs(text) for name in pair if name != os.devnull
    }
    if any(part.lower() in ("", "..", ".git") for name in names for part in name.split("/")):
        return None
    if any(str(parent) in entries for name in names for parent in PurePosixPath(name).parents):  # below a link
        return None
    before = {name: entries[name] for name in map(os.path.normpath, names) if name in entries}
    if not names or any(not mode.startswith("100") for mode, _ in before.values()):
        return None
    with tempfile.TemporaryDirectory() as folder:
        for name, (mode, blob) in before.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(repo.git.blob(blob))
            path.chmod(int(mode, 8) & 0o777)
        form = "--context" if difftext.is_context(text) else "--unified"  # never an ed script
        options = [
            "--force",
            direction,
            form,
            "--binary",
            "--get=0",
            "--no-backup-if-mismatch",
            "--reject-file=-",
        ]
        try:
            done = subprocess.run(
                ["patch", *options, f"-p{level}", f"--fuzz={fuzz}"],
                input=text,
                cwd=folder,
                capture_output=True,
            )
        except FileNotFoundError:
            if form == "--context":
                raise AbtestError("A context diff needs GNU patch, which was not found.", "Install it.") from None
            return None
        if done.returncode:
            return None
        after = {path.relative_to(folder).as_posix(): path for path in Path(folder).rglob("*") if path.is_file()}
        if not after.keys() <= before.keys() | (set(map(os.path.normpath, names)) - entries.keys()):
            return None
        return repo.edited(tree, {**dict.fromkeys(before), **repo.entries(repo.snapshot(after))})
