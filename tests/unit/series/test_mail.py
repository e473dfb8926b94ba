"""A thread as a list delivers it."""

import itertools
import re
from email.message import EmailMessage

import pytest

from abtest.series.input import subjects
from tests.project import codes
from tests.unit.series.test_input import LINES, files, folder, listed, refusal, trees  # noqa: F401

REMARK = "Why not this?\n\n--- a/b.txt\n+++ b/b.txt\n@@ -1,2 +1,2 @@\n-one\n+remark\n 2\n"


@pytest.fixture
def bodies(folder):  # noqa: F811
    return [path.read_text().partition("\n\n")[2] for path in files(folder)]


def mail(subject, body, minute=0, headers=""):
    return (
        f"From: t@example.invalid\nDate: Fri, 2 Jan 2026 10:{minute:02}:00 +0000\nSubject: {subject}\n{headers}\n{body}"
    )


def mbox(project, *mails, postmark="From t@example.invalid Fri Jan  2 10:00:00 2026"):
    project.write({"../thread.mbox": "".join(f"{postmark}\n{each}\n" for each in mails)})
    return "../thread.mbox"


def notes(series, code="left_out"):
    return " ".join(notice.text for notice in listed(series).warnings if notice.code == code)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[net,v2,1/3] x", ("x", False, True, 1, 3, 2)),
        ("[PATCH 1 of 3] x", ("x", False, True, 1, 3, None)),
        ("[proj-patches] [PATCH 1/3] x", ("x", False, True, 1, 3, None)),
        ("[dev] Re: [PATCHv4] x", ("x", True, True, None, None, 4)),
        ("[RFC][PATCH v2][2/3] [core] x", ("[core] x", False, True, 2, 3, 2)),
        ("[PATCH 1/2] [v8] Re: x", ("[v8] Re: x", False, True, 1, 2, None)),
        ("Fwd: [PATCH 6.1 02/15] x", ("x", False, True, 2, 15, None)),
        ("[proj-patches] AW: x", ("[proj-patches] AW: x", True, False, None, None, None)),
        ("Use a[1/2] here", ("Use a[1/2] here", False, False, None, None, None)),
    ],
)
def test_subjects(text, expected):
    assert subjects.parse(text) == subjects.SubjectLine(*expected)


@pytest.mark.parametrize("tag", ["[net,v2,{}/{}]", "[PATCH {} of {}]", "[proj-patches] [PATCH {}/{}]"])
def test_tags_give_the_order_and_show_gaps(project, bodies, tag):
    mails = [mail(f"{tag.format(number, 2)} Change {number}", body) for number, body in enumerate(bodies, 1)]
    assert [patch.title for patch in listed(mbox(project, *mails[::-1])).patches] == ["Change 1", "Change 2"]
    assert "missing patch 0003" in refusal(mbox(project, *(re.sub(r"(/| of )2]", r"\g<1>3]", m) for m in mails)))


@pytest.mark.parametrize("reply", ["Re: [PATCH 1/2] a", "[dev] Re: [PATCH 1/2] a", "Re: [PATCH v2] a", "RE: a"])
def test_a_diff_in_a_reply_is_left_out_in_any_order_and_container(project, bodies, reply):
    mails = [mail("[PATCH 1/2] a", bodies[0]), mail("[PATCH 2/2] b", bodies[1], 1), mail(reply, REMARK, 2)]
    for order in itertools.permutations(mails):
        project.write({f"../saved/{number}.eml": text for number, text in enumerate(order, 1)})
        for series in (mbox(project, *order), "../saved"):
            assert trees(series) == project.trees and "the diff in a reply" in notes(series)


def test_an_attached_remark_is_left_out_and_an_attached_version_is_not(project, bodies):
    replies = [EmailMessage(), EmailMessage()]
    for reply, name, text in zip(replies, ("fixup.diff", "v2-0001-a.patch"), (REMARK, bodies[0]), strict=True):
        reply["Subject"] = "Re: [PATCH] a"
        reply.set_content("Attached.")
        reply.add_attachment(text, subtype="x-patch", filename=name)
    series = mbox(project, mail("[PATCH] a", bodies[1]), *(reply.as_string() for reply in replies))
    assert trees(series) == project.trees[:1] and "fixup.diff" in notes(series) and "v1 of" in notes(series)


def test_diffs_only_in_replies(project, bodies):
    assert trees(mbox(project, mail("slow", "It is."), mail("Re: slow", bodies[0]))) == project.trees[:1]
    assert "only in replies" in refusal(mbox(project, mail("Re: slow", bodies[0]), mail("Re: slow", REMARK)))


def test_one_patch_sent_again_as_v2(project, bodies):
    mails = [mail("[PATCH 1/2] a", bodies[0]), mail("[PATCH 2/2] b", REMARK), mail("[PATCH v2 2/2] b", bodies[1])]
    series = mbox(project, *mails)
    assert trees(series) == project.trees and "using v2, with 1/2 of v1" in notes(series, "version_chosen")


def test_mails_with_no_numbers_go_by_their_dates_and_a_resent_one_counts_once(project, bodies):
    mails = [mail("[PATCH] b", bodies[1], 3), mail("[PATCH RESEND] a", bodies[0], 2), mail("[PATCH] a", REMARK, 1)]
    series = mbox(project, *mails)
    assert trees(series) == project.trees and "sent again later" in notes(series)


@pytest.mark.parametrize("has_stat", [True, False])
def test_a_diff_in_the_commit_message_is_not_applied(project, bodies, has_stat):
    body = bodies[0] if has_stat else "---\n" + bodies[0][bodies[0].index("diff --git") :]
    series = mbox(project, mail("[PATCH] a", "--- /dev/null\n+++ b/quoted\n@@ -0,0 +1 @@\n+x\n\n" + body))
    assert trees(series) == project.trees[:1] and "commit message" in notes(series)


def test_a_removed_line_of_two_dashes_is_no_separator(project):
    project.commit({"a.sql": "x\n--\n", "b.sql": "y\n"})
    assert trees(project.series({"a.sql": "x\n", "b.sql": "z\n"}, options=["--no-stat"])) == project.trees


def test_a_hunk_that_counts_too_few_lines(project, bodies):
    text = bodies[1].replace("+new\n", "+new\n+more\n")
    assert "@@ -0,0 +1 @@ has more lines than its header counts" in refusal(mbox(project, mail("[PATCH] a", text)))


def test_a_blank_last_line_that_was_lost_before_a_boundary(project):
    project.commit({"a": "1\n2\n3\n4\n\n6\n"})
    (path,) = files(project.series({"a": ("2\n", "two\n")}, options=["--no-signature"]))
    diff = path.read_text().partition("\n\n")[2].removesuffix(" \n")
    body = f"--B\nContent-Type: text/x-patch\n\n{diff}\n--B--\n"
    series = mbox(project, mail("[PATCH] a", body, headers="Content-Type: multipart/mixed; boundary=B\n"))
    assert trees(series) == project.trees and not listed(series).warnings


@pytest.mark.parametrize(
    "postmark", ["From t at example.invalid  Mon Jan  5 10:00:00 2026", "From 17@xxx Mon Jan 05 10:00:00 +0000 2026"]
)
def test_pipermail_and_gmail_archives(project, bodies, postmark):
    mails = [mail(f"[PATCH {number}/2] x", body) for number, body in enumerate(bodies, 1)]
    assert trees(mbox(project, *mails, postmark=postmark)) == project.trees


def test_flowed(project, bodies):
    wrapped = re.sub(r"(?m)^ ", "  ", bodies[0].replace("\n-- \n", "\n")).replace("five = 5", "five \n= 5")
    series = mbox(project, mail("[PATCH] a", wrapped, headers="Content-Type: text/plain; format=flowed\n"))
    assert trees(series) == project.trees[:1] and not listed(series).warnings


def test_a_patch_below_a_scissors_line_is_no_remark(project, bodies):
    again = f"Like so.\n\n-- >8 --\nSubject: [PATCH v2] Better\n\n{bodies[0]}"
    (patch,) = listed(mbox(project, mail("[PATCH] a", REMARK), mail("Re: [PATCH] a", again))).patches
    assert (patch.title, patch.tree) == ("Better", project.trees[0])


def test_a_patch_that_was_changed_or_cut_on_its_way_says_so(project, bodies):
    assert "does not give the src/a.c" in notes(mbox(project, mail("a", bodies[0].replace("= 5", "=  5"))), "altered")
    cut = bodies[0].rpartition("diff --git")[0]
    assert "1 of the 2 files" in notes(mbox(project, mail("a", cut)), "altered")


def test_diffs_beside_the_patches_are_named(project, folder):  # noqa: F811
    project.write({"../series/notes.txt": REMARK, "../series/idea": REMARK.partition("\n\n")[2]})
    assert trees(folder) == project.trees and "notes.txt" in notes(folder) and "idea" in notes(folder)


def test_prerequisites_are_found_or_asked_for(project):
    base = project.commit({"a": "0\n"})
    project.git("checkout", "-qb", "topic")
    project.commit({"a": "1\n"})
    first = project.git("format-patch", "-1", "-o", "../first").strip()
    series = project.series({"a": "2\n"}, options=[f"--base={base}"])
    assert codes(listed(series)) == {"prerequisites"} and trees(series) == project.trees
    assert codes(listed(series, base="topic")) == set() and trees(series, base="topic") == project.trees
    project.git("checkout", "-q", "main")
    project.git("branch", "-qD", "topic")
    assert "--on" in refusal(series) and trees(series, on=first) == project.trees


@pytest.mark.parametrize(
    "change",
    [
        {"old": None, "new": "same\n" * 20},
        {"data": b"\0\1\2"},
        {"data": b"\0\1\2", "a": "1\n", "z": "1\n"},
        {"old": None},
        {"empty": ""},
        {"a": "no newline"},
        {"a b": "1\n", "é": "1\n"},
        {"a": "1\r\n"},
    ],
    ids=str,
)
def test_a_prerequisite_of_any_kind_is_known(project, change):
    base = project.commit({"old": "same\n" * 20, "data": b"\0", "a": "0\n"})
    project.git("checkout", "-qb", "topic")
    project.commit(change)
    first = project.git("format-patch", "-1", "-o", "../first").strip()
    series = project.series({"b": "2\n"}, options=[f"--base={base}"])
    project.git("checkout", "-q", "main")
    assert trees(series) == project.trees == trees(series, on=first) and not codes(listed(series, on=first))
    project.git(
        "clone",
        "-q",
        "--filter=blob:none",
        "--upload-pack=git -c uploadpack.allowFilter upload-pack",
        f"file://{project.top}",
        "../clone",
    )
    assert trees(series, repo=project.top.parent / "clone") == project.trees


def with_a_prerequisite(project):
    base = project.commit({"d/e/a": "".join(f"{number}\n" for number in range(20)), "b": "0\n"})
    project.git("checkout", "-qb", "topic")
    project.commit({"d/e/a": ("\n9\n", "\nnine\n")})
    first = project.git("format-patch", "-1", "-o", "../first").strip()
    series = project.series({"b": "1\n"}, options=[f"--base={base}"])
    project.git("checkout", "-q", "main")
    project.git("config", "uploadpack.allowFilter", "true")
    return first, series


@pytest.mark.parametrize("kind", ["tree:0", "tree:1"])
def test_a_prerequisite_in_a_clone_without_trees(project, kind):
    _, series = with_a_prerequisite(project)
    project.git("clone", "-q", f"--filter={kind}", f"file://{project.top}", "../clone")
    assert trees(series, repo=project.top.parent / "clone") == project.trees


def test_a_prerequisite_in_a_partial_clone_that_has_lost_its_remote(project):
    first, series = with_a_prerequisite(project)
    project.git("clone", "-q", "--filter=blob:none", f"file://{project.top}", "../clone")
    project.git("-C", "../clone", "remote", "set-url", "origin", "../gone")
    assert trees(series, repo=project.top.parent / "clone", on=first) == project.trees
    assert codes(listed(series, repo=project.top.parent / "clone", base="HEAD")) == {"prerequisites"}


def test_a_prerequisite_beside_a_grafted_root_and_on_a_changed_context(project):
    first, series = with_a_prerequisite(project)
    root = project.git("commit-tree", "-m", "root", "HEAD^{tree}").strip()
    project.git("branch", "grafted", root)
    project.git("replace", "--graft", root, "main")
    assert trees(series) == project.trees
    project.commit({"d/e/a": ("\n7\n", "\nseven\n")})
    assert "prerequisites" not in codes(listed(series, base="HEAD", on=first))


def test_prerequisites_that_are_not_applied_are_named(project):
    base = project.commit({"a": "0\n", "b": "0\n"})
    plain = project.series({"b": "1\n"}, name="plain")
    project.git("checkout", "-qb", "topic")
    project.commit({"a": "1\n"})
    first = project.git("format-patch", "-1", "-o", "../first").strip()
    series = project.series({"c": "2\n"}, options=[f"--base={base}"])
    project.git("checkout", "-q", "main")
    assert "prerequisites" in codes(listed(series, on=plain)) and not codes(listed(series, on=first))
    assert "prerequisites" in codes(project.compare(plain, vs=series, run="echo cost 100"))


def test_a_rival_of_another_base_is_named(project):
    older = project.commit({"a": "0\n", "b": "0\n"})
    rival = project.series({"b": "1\n"}, name="rival", options=[f"--base={older}"])
    series = project.series({"a": "1\n"})
    assert not codes(listed(series, vs=rival))
    project.commit({"c": "0\n"})
    assert codes(listed(series, vs=rival)) == {"other_base"}


def test_patches_without_numbers_stay_in_the_order_of_their_names(project, bodies):
    project.write({"../mixed/a.eml": mail("[PATCH] first", bodies[0]), "../mixed/b.patch": bodies[1]})
    assert trees("../mixed") == project.trees


def attaching(subject, minute, *attachments, sender="t@example.invalid"):
    message = EmailMessage()
    message["From"], message["Subject"], message["Date"] = sender, subject, f"2 Jan 2026 10:{minute:02}:00 +0000"
    message.set_content("Attached.")
    for name, content in attachments:
        data = content.encode() if isinstance(content, str) else content
        message.add_attachment(data, maintype="application", subtype="octet-stream", filename=name)
    return message.as_string()


def test_an_attached_mail_takes_the_version_of_the_one_that_carries_it(project, bodies):
    first, second = (f"From: t@example.invalid\nSubject: [PATCH] {n}\n\n{b}" for n, b in enumerate((REMARK, bodies[0])))
    mails = attaching("[PATCH v1] a", 1, ("a.patch", first)), attaching("[PATCH v2] a", 2, ("a.patch", second))
    assert trees(mbox(project, *mails)) == project.trees[:1]


@pytest.mark.parametrize(
    ("newer", "said"),
    [
        (mail("[PATCH v2] a", "A non-text attachment was scrubbed...\n", 2), "v2 of"),
        (mail("[PATCH v2 0/2] a", "The patches follow.\n", 2), "v2, of which no diff"),
        (attaching("Re: a", 2, ("v2-0001-a.patch.zst", b"\x28\xb5\x2f\xfd")), "v2-0001-a.patch.zst"),
        (mail("回复: [PATCH] a", REMARK, 2), "in a reply"),
        (mail("Re: [PATCH] a", "[PATCH] is the wrong tag.\n\n" + REMARK, 2), "in a reply"),
    ],
    ids=["scrubbed", "a cover letter alone", "compressed", "a reply in Chinese", "a reply that quotes a tag"],
)
def test_a_later_mail_that_cannot_be_the_series_is_named(project, bodies, newer, said):
    series = mbox(project, mail("[PATCH] a", bodies[0]), newer)
    assert trees(series) == project.trees[:1] and said in notes(series)


def test_a_patch_that_cannot_be_read_is_refused(project, bodies):
    others = mail("[PATCH 1/3] a", bodies[0]), mail("[PATCH 3/3] c", bodies[1])
    scrubbed = mail("[PATCH 2/3] b", "A non-text attachment was scrubbed...\n")
    assert "missing patch 0002" in refusal(mbox(project, *others, scrubbed))
    wide = attaching("Re: a", 2, ("v2-0001-a.patch", bodies[0].encode("utf-16")))
    assert "UTF-16" in refusal(mbox(project, mail("[PATCH] a", bodies[0]), wide))
    assert "has no v3" in refusal(mbox(project, mail("[PATCH v2] a", bodies[0])), series_version=3)


def test_mails_that_may_not_belong_together_are_said_to_be_joined(project, bodies):
    first = attaching("a", 1, ("v3-0001-a.patch", bodies[0]))
    reviewers = attaching("Re: a", 2, ("v3-0002-debug.patch", bodies[1]), sender="r@example.invalid")
    assert "r@example.invalid" in notes(mbox(project, first, reviewers), "joined")
    assert "2 mails" in notes(mbox(project, mail("[PATCH] a", bodies[0]), mail("[PATCH] b", bodies[1], 1)), "joined")
    project.write({"../1.eml": mail("[PATCH] a", bodies[0]), "../2.eml": mail("Re: [PATCH] a", bodies[1], 1)})
    assert "in a reply" in notes(["../1.eml", "../2.eml"], "joined")
    counted = mail("[PATCH 1/2] a", bodies[0]), mail("[PATCH 2/2] b", bodies[1], 1)
    assert not listed(mbox(project, *counted)).warnings


def test_the_last_of_several_sendings_counts_in_any_order(project, bodies):
    mails = [mail("[PATCH] a", bodies[0], 1), mail("[PATCH] a", REMARK, 2), mail("[PATCH RESEND] a", bodies[0], 3)]
    assert all(trees(mbox(project, *order)) == project.trees[:1] for order in itertools.permutations(mails))


def test_a_mail_that_is_cut_short_does_not_swallow_the_next(project, bodies):
    cut = attaching("[PATCH] a", 1, ("a.patch", REMARK), ("perf.png", bytes(600)))[:-200]
    assert trees(mbox(project, cut, mail("[PATCH v2] a", bodies[0], 2))) == project.trees[:1]


def test_a_postmark_of_one_word(project, bodies):
    mails = [mail(f"[PATCH {number}/2] x", body) for number, body in enumerate(bodies, 1)]
    assert trees(mbox(project, *mails, mail("Re: x", REMARK), postmark="From ")) == project.trees


@pytest.mark.parametrize("names", [("0000-fix-recovery.patch", "0001-b.patch"), ("#12 a.patch", "b.patch")])
def test_names_that_are_no_litter_and_no_cover_letter(project, bodies, names):
    project.write({f"../own/{name}": body for name, body in zip(names, bodies, strict=True)})
    project.write({"../own/old/0003-c.patch": REMARK})
    assert trees("../own") == project.trees and "old/0003-c.patch" in notes("../own")


@pytest.mark.parametrize(("tags", "version"), [("PATCH v5.1 2/2", 5.1), ("PATCH v2 v5.15 2/2", 2), ("PATCH 2/2", None)])
def test_a_version_may_have_a_minor_number(tags, version):
    assert subjects.parse(f"[{tags}] Title").version == version
