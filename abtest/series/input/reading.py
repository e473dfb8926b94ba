"""Files, folders, archives and mail become a list of patch texts."""

import codecs
import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from abtest.errors import AbtestError
from abtest.series.input import difftext, mail
from abtest.series.input.unpack import Unpacker

_PACKED = r"(\.(gz|bz2|xz|txt))*"
_PATCH_NAME = re.compile(rf"\.(patch|diff|eml|mbox|mbx){_PACKED}$", re.IGNORECASE)
_ARCHIVE_NAME = re.compile(r"\.(tar|tgz|tbz2?|txz|zip|gz|bz2|xz)$", re.IGNORECASE)
_LITTER = re.compile(r"(^|/)(\.|__MACOSX/|#)|(~|\.(orig|rej|bak|swp))$")
_TAG = re.compile(r"\[([^]]*(?:PATCH|RFC)[^]]*)\]\s*", re.IGNORECASE)
_VERSION = re.compile(r"(?:^|[^a-z0-9]|patch)v(\d+)(?![a-z0-9]|\.\d)", re.IGNORECASE)


@dataclass(frozen=True)
class PatchText:
    name: str
    title: str
    text: bytes  # empty for a cover letter or an empty commit
    number: int | None = None
    total: int | None = None
    version: int | None = None
    base: str | None = None
    level: int | None = None  # quilt's -p
    listed: bool = False  # its place was given by a quilt series file


class Reader:
    def __init__(self) -> None:
        self.unpacker = Unpacker()

    def path(self, path: Path) -> list[PatchText]:
        try:
            if path.is_dir():
                return self._folder(path)
            with path.open("rb") as file:
                data = self.unpacker.read(str(path), file)
            if path.name == "series" and not difftext.has_diff(data):
                return self._folder(path.parent)
        except OSError as error:
            raise AbtestError(f"{error.filename} could not be read: {error.strerror}.") from None
        return self.file(path.name, data)

    def file(self, name: str, data: bytes) -> list[PatchText]:
        """A file that is meant to hold patches, whatever its name."""
        found = self._content(name, data)
        if not found and not re.search(r"(^|\D)0000\D|cover", name, re.IGNORECASE):
            cause = "is saved as UTF-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "holds no diff"
            raise AbtestError(f"{name} {cause}.", "Write it with `git format-patch` or `git diff --output=FILE`.")
        return found

    def _folder(self, folder: Path) -> list[PatchText]:
        def contents(pattern: str) -> dict[str, bytes]:
            found = {}
            for path in folder.glob(pattern):
                name = path.relative_to(folder).as_posix()
                if path.is_file() and not _LITTER.search(name):
                    with path.open("rb") as file:
                        found[name] = self.unpacker.read(name, file)
            return found

        files = contents("*")
        return ([] if "series" in files else self._members(files)) or self._members(contents("**/*"))

    def _members(self, files: dict[str, bytes]) -> list[PatchText]:
        """Of a folder, an archive or a mail: notes and other files may lie among the patches."""
        names = sorted((name for name in files if not _LITTER.search(name)), key=natural)
        lists = [name for name in names if PurePosixPath(name).name == "series"]
        if lists:
            return self._quilt(min(lists, key=len), files)
        found = []
        for name in (name for name in names if _PATCH_NAME.search(name)):
            # A reply in a saved thread need not hold a patch.
            is_mail = re.search(r"\.(eml|mbox|mbx)", name, re.IGNORECASE)
            found += self._content(name, files[name]) if is_mail else self.file(name, files[name])
        others = [name for name in names if not _PATCH_NAME.search(name)]
        for name in others:
            data = files[name]
            if mail.is_mail(data) or re.match(rb"diff |Index: |--- |\*\*\* ", data):
                found += [p for p in self._content(name, data) if p.number is not None or not _numbered(found)]
        if not found:  # else an archive is the one that these patches came in, or a benchmark's data
            found = [p for name in others if _ARCHIVE_NAME.search(name) for p in self._content(name, files[name])]
        return found

    def _quilt(self, listing: str, files: dict[str, bytes]) -> list[PatchText]:
        found = []
        for line in files[listing].decode("utf-8-sig", "surrogateescape").splitlines():
            entry = re.fullmatch(r"\s*(.+?)(?:\s+-p\s*(\d+))?\s*", re.sub(r"(^|\s)#.*", "", line).strip())
            if entry:
                name = str(PurePosixPath(listing).parent / entry[1])
                if name not in files:
                    raise AbtestError(f"{listing} lists {entry[1]}, which is not there.", "Add it, or drop the line.")
                level = int(entry[2]) if entry[2] else None
                found += [replace(patch, level=level, listed=True) for patch in self.file(name, files[name])]
        return found

    def _content(self, name: str, data: bytes, subject: str = "") -> list[PatchText]:
        opened = self.unpacker.opened(name, data)
        if isinstance(opened, dict):
            return self._members(opened)
        opened = opened.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")
        if not mail.is_mail(opened):
            return [_described(name, subject, opened)] if difftext.has_diff(opened) else []
        found = []
        messages = mail.messages(name, opened)
        for message in messages:
            # A lone attachment takes its title and number from the mail.
            title = message.subject if len(message.attachments) == 1 else ""
            attached = [p for part in message.attachments for p in self._content(*part, subject=title)]
            is_reply = re.match(r"(?i)re:", message.subject)
            if attached:
                found += attached
            elif (difftext.has_diff(message.body) and not (is_reply and found)) or (
                _TAG.match(message.subject) and re.search(r"\d/\d", message.subject)
            ):
                found.append(_described(name, message.subject, message.body, named=len(messages) == 1))
        return found


def natural(name: str) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,9})", name.lower()))]


def _numbered(patches: list[PatchText]) -> bool:
    return any(patch.number is not None for patch in patches)


def _described(name: str, subject: str, text: bytes, named: bool = True) -> PatchText:
    """`named`: the file's name speaks of this patch alone."""
    path = PurePosixPath(name)
    stem = re.sub(rf"(?i)(\.(patch|diff))?{_PACKED}$", "", path.name)
    tag = _TAG.search(subject)
    counted = re.search(r"(\d{1,5})/(\d{1,5})", tag[1]) if tag else None
    # Six digits or more are a date or a commit.
    leading = re.match(r"(?i)(?:v\d+[-_. ]+|.*?[-_ ](?=0\d{3}[-_ ]))?(\d{1,4})(?![\da-z]|-\d\d-\d\d)", stem)
    versions = [
        re.match(r"(?i)v(\d+)[-_. ]", stem) if named else None,
        _VERSION.search(tag[1]) if tag else None,
        # Further on in the name of a numbered patch, "v2" is a word of its title.
        _VERSION.search(stem[: leading.start(1)] if leading else stem) if named else None,
        _VERSION.search(path.parent.name) if named else None,
    ]
    base = re.search(rb"^base-commit: ([0-9a-f]{7,64})\s*$", text, re.MULTILINE)
    number = int(counted[1]) if counted else int(leading[1]) if leading and named else None
    is_cover = number == 0 and (counted is not None or "cover" in stem.lower())  # its interdiff is no patch
    return PatchText(
        name=name,
        title=(subject[tag.end() :] if tag else subject) or stem,
        text=difftext.normalised(text) if difftext.has_diff(text) and not is_cover else b"",
        number=number,
        total=int(counted[2]) if counted else None,
        version=next((int(found[1][:9]) for found in versions if found), None),
        base=base[1].decode() if base else None,
    )
