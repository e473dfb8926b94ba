"""git writes a series, and mail mangles it. The trees are git's own, or a message names the cause."""

import base64
import quopri
import random
import re

import pytest

from abtest.errors import AbtestError
from tests.unit.series.test_input import files, listed

WORDS = ["", "", "int a;", "--", "-- ", "From here", "\tb = 1;", "}", "+", "diff --git a/x b/x", "some more words " * 6]
TAGS = ["[PATCH {v}{n}/{of}]", "[net,{v}{n}/{of}]", "[PATCH {v}{n} of {of}]", "[a-patches] [RFC PATCH {v}{n}/{of}]"]
POSTMARKS = ["From t@example.invalid Fri Jan  2 10:00:00 2026", "From t at example.invalid  Mon Jan  5 10:00:00 2026"]
OTHER_DIFF = "diff --git a/other b/other\nnew file mode 100644\n--- /dev/null\n+++ b/other\n@@ -0,0 +1 @@\n+remark\n"
CAUSES = "missing patch|more lines than its header counts|corrupt patch|does not match"


def written(project, rng):
    texts = {name: [rng.choice(WORDS) for _ in range(rng.randrange(1, 25))] for name in "ab"}
    project.commit({name: "\n".join([*lines, ""]) for name, lines in texts.items()})
    patches = []
    for number in range(rng.randrange(2, 5)):
        patches.append({})
        for name in rng.sample("abc", rng.randrange(1, 3)):
            lines = texts.setdefault(name, [])
            at = rng.randrange(len(lines) + 1)
            lines[at : at + rng.randrange(3)] = [f"change {number}", *rng.choices(WORDS, k=rng.randrange(3))]
            patches[-1][name] = "\n".join([*lines, ""])
    folder = project.series(*patches, options=rng.choice([[], ["--no-signature"]]))
    return [path.read_text().partition("\n\n")[2] for path in files(folder)]


def encoded(body, rng):
    """Headers, and the text after them."""
    way = rng.choice(["plain", "plain", "flowed", "quoted-printable", "base64", "attached"])
    if way == "flowed" and not re.search(r"(?m)(?<!^--) $", body):  # which that format cannot carry
        stuffed = re.sub(r"(?m)^(?= |From |>)", " ", body)
        return "Content-Type: text/plain; format=flowed\n", stuffed.replace("words some", "words \nsome")
    if way in ("quoted-printable", "base64"):
        encode = quopri.encodestring if way == "quoted-printable" else base64.encodebytes
        return f"Content-Transfer-Encoding: {way}\n", encode(body.encode()).decode()
    if way == "attached" and body.startswith("---"):
        part = re.sub(r"\n \n$", "\n", body)
        return "Content-Type: multipart/mixed; boundary=B\n", f"--B\nContent-Type: text/x-patch\n\n{part}\n--B--\n"
    return "", body


def mailed(bodies, rng):
    """The mails, and whether a patch is beyond repair."""
    tag, mails, is_broken = rng.choice(TAGS), [], False

    def send(subject, body):
        headers, text = encoded(body, rng)
        mails.append(f"From: t@example.invalid\nSubject: {subject}\n{headers}\n{text}")

    for number, body in enumerate(bodies, 1):
        first, second = (f"{tag.format(v=v, n=number, of=len(bodies))} Change {number}" for v in ("", "v2 "))
        fate = rng.choice(["as it is"] * 9 + ["quotes", "quotes", "v2", "v2", "twice", "lost", "counts too few"])
        is_broken |= fate in ("lost", "counts too few")
        if fate == "counts too few":
            body = re.sub(r"(?m)^\+change .*\n", lambda found: found[0] + "+one more\n", body, count=1)
        if fate == "v2":
            send(first, OTHER_DIFF)
        for _ in range({"lost": 0, "twice": 2}.get(fate, 1)):
            send(second if fate == "v2" else first, f"Not this:\n{OTHER_DIFF}\n" * (fate == "quotes") + body)
        if rng.random() < 0.4:
            send(rng.choice(["Re: ", "[dev] Re: "]) + rng.choice([first, second]), "Or:\n" + OTHER_DIFF)
    send(f"{tag.format(v='', n=0, of=len(bodies))} Cover", "A series.\n")
    rng.shuffle(mails)
    return mails, is_broken


@pytest.mark.parametrize("seed", range(60))
def test_the_trees_are_gits_own(project, seed):
    rng = random.Random(seed)
    mails, is_broken = mailed(written(project, rng), rng)
    ending, postmark = rng.choice(["\n", "\n", "\r\n"]), rng.choice(POSTMARKS)
    if rng.random() < 0.5:
        saved = {"../mail/thread.mbox": "".join(f"{postmark}\n{text}\n" for text in mails)}
    else:
        saved = {f"../mail/{number}.eml": text for number, text in enumerate(mails)}
    project.write({name: text.replace("\n", ending) for name, text in saved.items()})
    try:
        found = listed("../mail")
    except AbtestError as error:
        assert is_broken and re.search(CAUSES + "|only in replies|holds no diff", str(error))
    else:
        assert [patch.tree for patch in found.patches] == project.trees
