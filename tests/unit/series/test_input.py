"""However a series arrives, it ends on the same trees."""

import bz2
import gzip
import lzma
import shutil
import subprocess
from email.message import EmailMessage

import pytest

from abtest.commands.hunks import list_hunks
from abtest.errors import AbtestError
from abtest.planning.request import Request
from tests.project import codes

LINES = "".join(f"line {number}\n" for number in range(1, 41))


@pytest.fixture
def folder(project):
    project.commit({"src/a.c": LINES, "b.txt": "one\ntwo\n"})
    return project.series(
        {"src/a.c": ("line 5\n", "line five = 5\n"), "b.txt": "one\n2\n"},
        {"src/a.c": ("line 30\n", "line thirty\n"), "src/new.c": "new\n"},
    )


def listed(series=(), **options):
    return list_hunks(Request(series, **options))


def trees(series=(), **options):
    return [patch.tree for patch in listed(series, **options).patches]


def files(folder):
    return sorted(folder.iterdir())


def refusal(series=(), **options):
    with pytest.raises(AbtestError) as caught:
        listed(series, **options)
    return str(caught.value)


def test_folder_files_and_glob(project, folder):
    assert trees(folder) == trees(files(folder)) == trees(f"{folder}/*.patch") == project.trees
    assert [patch.title for patch in listed(folder).patches] == ["Change 1", "Change 2"]


def test_range_starts_at_the_merge_base(project, folder):
    project.git("checkout", "-qb", "topic")
    project.git("am", "-q", *files(folder))
    project.git("checkout", "-q", "main")
    project.commit({"other": "x\n"})
    assert trees("main..topic") == project.trees


def test_cover_letter_notes_and_litter(project, folder):
    shutil.rmtree(folder)
    project.series({"b.txt": "one\n2\n"}, {"b.txt": "1\n2\n"}, options=["--cover-letter"])
    (folder / "notes.txt").write_text("Measured on a laptop.\n")
    (folder / ".DS_Store").write_bytes(b"\0\1")
    shutil.copy(files(folder)[2], f"{files(folder)[2]}.orig")
    assert trees(folder) == project.trees


def test_highest_version_wins_and_an_option_picks_another(project):
    project.commit({"a": "0\n"})
    project.series({"a": "9\n"}, {"a": "99\n"}, options=["-v9"])
    nine = project.trees
    folder = project.series({"a": "10\n"}, options=["-v10"])
    assert trees(folder) == project.trees
    assert "using v10" in listed(folder).warnings[0].text
    assert trees(folder, series_version=9) == nine
    assert "only v9, v10" in refusal(folder, series_version=3)


def test_letter_case_and_spaces_in_names(project, folder):
    first, second = files(folder)
    first.rename(folder / "0001 First change.PATCH")
    second.rename(folder / "0002 second (final).Diff")
    assert trees(folder) == project.trees


def test_a_named_file_is_a_patch_whatever_its_extension(project, folder):
    assert trees(files(folder)[0].rename(folder / "download.cgi")) == project.trees[:1]


def test_mbox_and_stdin(project, folder):
    mbox = folder.parent / "thread.mbox"
    mbox.write_bytes(b"".join(path.read_bytes() for path in reversed(files(folder))))
    assert trees(mbox) == project.trees
    with mbox.open() as stream:
        assert [patch["tree"] for patch in project.json("hunks", "-", stdin=stream)["patches"]] == project.trees


@pytest.mark.parametrize("encoding", ["base64", "quoted-printable"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_eml_with_attachments(project, folder, encoding, ending):
    message = EmailMessage()
    message["Subject"] = "Re: faster things"
    message.set_content("Two patches attached.")
    for path in files(folder):
        message.add_attachment(path.read_text(), subtype="x-patch", filename=path.name, cte=encoding)
    message.add_attachment(b"\x89PNG", maintype="image", subtype="png", filename="plot.png")
    (folder.parent / "mail.eml").write_bytes(message.as_bytes(policy=message.policy.clone(linesep=ending)))
    assert trees(folder.parent / "mail.eml") == project.trees
    (folder.parent / "saved.mbox").write_bytes(b"From a@b Fri Jan  2 10:00:00 2026\n" + message.as_bytes())
    assert trees(folder.parent / "saved.mbox") == project.trees


def test_patches_pasted_into_a_mail(project, folder):
    message = EmailMessage()
    message["Subject"] = "faster things"
    message.set_content("Here:\n\n" + "".join(path.read_text() for path in files(folder)), cte="quoted-printable")
    (folder.parent / "mail.eml").write_bytes(message.as_bytes())
    assert trees(folder.parent / "mail.eml") == project.trees


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed_files(project, folder, suffix, module):
    for path in files(folder):
        path.with_name(path.name + suffix).write_bytes(module.compress(path.read_bytes()))
        path.unlink()
    assert trees(folder) == project.trees


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_archives(project, folder, kind):
    assert trees(shutil.make_archive(folder.parent / "packed", kind, folder.parent, folder.name)) == project.trees


def test_quilt(project, folder):
    for name, (before, after) in {"z.patch": ("HEAD", project.trees[0]), "a": project.trees}.items():
        (folder / name).write_text(project.git("diff", *["--no-prefix"] * (name == "a"), before, after))
    (folder / "series").write_text("# in this order\r\nz.patch\r\n\r\na -p0 # no prefix\r\n")
    assert trees(folder) == trees(folder / "series") == project.trees


@pytest.mark.parametrize("form", ["-u", "-c", "-U0"])
def test_plain_diffs_of_two_folders(project, folder, form):
    for name, tree in (("old", "HEAD"), ("new", project.trees[1])):
        project.git("archive", f"--prefix={name}/", "-o", "../t.tar", tree)
        shutil.unpack_archive(folder.parent / "t.tar", folder.parent)
    made = subprocess.run(["diff", "-rN", form, "old", "new"], cwd=folder.parent, capture_output=True)
    (folder.parent / "plain.diff").write_bytes(made.stdout)
    assert trees(folder.parent / "plain.diff") == project.trees[1:]
    assert ("applied_with_patch" in codes(listed(folder.parent / "plain.diff"))) == (form == "-c")


def test_no_prefix(project, folder):
    (folder / "x").write_text(project.git("diff", "--no-prefix", "HEAD", project.trees[1]))
    assert trees(folder / "x") == project.trees[1:]


@pytest.mark.parametrize(
    "saved",
    [lambda text: text.replace(b"\n", b"\r\n"), lambda text: b"\xef\xbb\xbf" + text, lambda text: text.rstrip(b"\n")],
    ids=["CRLF", "BOM", "no final newline"],
)
def test_as_mail_and_editors_leave_it(project, folder, saved):
    for path in files(folder):
        path.write_bytes(saved(path.read_bytes()))
    assert trees(folder) == project.trees


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("dos.c", b"a\r\nb\r\nc\r\n", b"a\r\nB\r\nc\r\n"),
        ("latin.c", b"caf\xe9\nb\n", b"caf\xe9\nna\xefve\n"),
        ("größe/目录 x.c", b"a\n", b"b\n"),
        ("open.c", b"a\nb", b"a\nc"),
        ("closed.c", b"a\nb", b"a\nb\n"),
        ("blob.bin", b"\0\1\2", b"\0\3"),
    ],
)
def test_odd_sources(project, name, before, after):
    project.commit({name: before})
    folder = project.series({name: after})
    assert trees(folder) == project.trees
    assert listed(folder).patches[0].hunks[0].file == name


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_crlf_sources_after_mail_made_all_endings_alike(project, ending):
    project.commit({"dos.c": b"a\r\nb\r\n", "unix.c": "a\nb\n"})
    (path,) = files(project.series({"dos.c": b"a\r\nB\r\n", "unix.c": "a\nB\n"}))
    path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", ending))
    assert trees(path) == project.trees


def test_uncommitted_change(project, folder):
    assert "no uncommitted change" in refusal()
    project.git("apply", *files(folder))
    assert codes(listed()) == {"untracked"}
    project.git("add", "src/new.c")
    assert trees() == project.trees[1:]


def test_three_way_merge_says_so(project, folder):
    project.commit({"src/a.c": ("line 3\n", "line three\n")})
    assert codes(listed(folder)) == {"three_way"}


def test_gnu_patch_says_so(project, folder):
    (folder / "x").write_text(project.git("diff", "HEAD", project.trees[0]).replace("index ", "old-index "))
    (folder / "x").write_text("".join(line for line in (folder / "x").open() if not line.startswith(("old-", "diff"))))
    project.commit({"src/a.c": ("line 2\n", "line two\n")})
    assert codes(listed(folder / "x")) == {"applied_with_patch"}


def test_base_commit_is_honoured(project):
    base = project.commit({"a": "0\n"})
    folder = project.series({"a": "1\n"}, options=[f"--base={base}"])
    project.commit({"a": "moved on\n"})
    assert (listed(folder).base, trees(folder)) == (base, project.trees)


def test_a_misfit_names_the_hunk_and_a_base_that_fits(project, folder):
    base = project.git("rev-parse", "HEAD")[:12]
    project.commit({"src/a.c": ("line 30\n", "something else\n")})
    message = refusal(folder)
    assert "0002-Change-2.patch" in message and "@@ -27,7" in message and f"--base {base}" in message


def test_missing_number(project, folder):
    files(folder)[0].unlink()
    assert "missing patch 0001" in refusal(folder)


def test_two_series_in_one_folder(project, folder):
    shutil.copy(files(project.series({"c": "c\n"}, name="other"))[0], folder / "0001-Other.patch")
    assert "holds two series" in refusal(folder)


def test_already_applied(project, folder):
    project.git("am", "-q", files(folder)[0])
    assert "0001-Change-1.patch is already applied" in refusal(folder)


def test_utf_16_is_named(project, folder):
    path = files(folder)[0]
    path.write_bytes(path.read_text().encode("utf-16"))
    assert "UTF-16" in refusal(folder)


def test_squash_and_prerequisite(project, folder):
    first, second = files(folder)
    assert trees(folder, squash=True) == trees(second, on=first) == project.trees[1:]


def test_a_branch_that_merged_its_base_does_not_seem_to_undo_it(project, folder):
    project.git("checkout", "-qb", "topic")
    project.commit({"typo": "x\n"})
    project.git("checkout", "-q", "main")
    project.commit({"b.txt": "fast\n"})
    project.git("checkout", "-q", "topic")
    project.git("merge", "-q", "--no-edit", "main")
    project.commit({"later": "x\n"})
    assert [[hunk.file for hunk in patch.hunks] for patch in listed("main..topic").patches] == [["typo"], ["later"]]
    assert "one commit" in refusal("no-such-branch")


def test_a_glob_may_pick_a_part_and_the_report_says_how_it_is_numbered(project):
    project.commit({})
    folder = project.series({"a": "1"}, {"b": "1"}, {"c": "1"})
    assert trees(f"{folder}/000[12]-*") == project.trees[:2]
    assert "0002-Change-2.patch is 0001 here" in listed(f"{folder}/000[23]-*").warnings[0].text


def test_a_hunk_is_named_after_the_old_function_that_it_changes(project):
    project.commit({"m.py": "def old():\n    return 1\n"})
    folder = project.series({"m.py": "def fresh():\n    return 1\n\n\ndef old():\n    return fresh()\n"})
    assert listed(folder).patches[0].hunks[0].function == "old"


def test_a_patch_whose_lines_end_in_carriage_returns_alone(project, folder):
    for path in files(folder):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r"))
    assert trees(folder) == project.trees


def test_of_two_functions_with_one_body_the_meant_one_is_patched(project):
    body = "".join(f"\tstep({number});\n" for number in range(7))
    first, second = (f"void {name}(void) {{\n{body}}}\n\n" for name in ("first", "second"))
    project.commit({"a.c": first + second})
    series = project.series({"a.c": first + second.replace("step(3)", "slow(3)")})
    above = "// more\n" * 10
    project.commit({"a.c": above + first + second})
    project.write({"a.c": above + first + second.replace("step(3)", "slow(3)")})
    project.git("add", "a.c")
    meant = project.git("write-tree").strip()
    project.git("reset", "--quiet", "--hard")
    assert trees(series) == [meant]
