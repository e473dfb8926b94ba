"""Hunks, what they need, and any subset of them as a tree."""

import re
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abtest.series.git.origin import Origin
from abtest.series.git.private import Private
from abtest.series.hunks.series_hunks import SeriesHunks
from tests.project import SPACER, c_program


@pytest.fixture
def repo(project, tmp_path):
    project.commit({})
    with closing(Private(tmp_path / "private", Origin(project.top))) as private:
        yield private


def tree_of(repo, files):
    return repo.edited(None, {path: ("100644", *repo.store([content])) for path, content in files.items()})


def reference(old, diffs):
    """Apply hunks from the last to the first, each at the line that its header names."""
    lines = re.findall(rb"[^\n]*\n|[^\n]+", old)
    for diff in reversed(diffs):
        header, body = diff.encode().split(b"\n", 1)
        start, count = re.match(rb"@@ -(\d+)(?:,(\d+))?", header).groups(b"1")
        rows = re.findall(rb"([ +-])([^\n]*)(\n\\[^\n]*)?\n", body)
        at = int(start) - (count != b"0")
        lines[at : at + int(count)] = [text + b"\n" * (not mark) for sign, text, mark in rows if sign != b"-"]
    return b"".join(lines)


@st.composite
def histories(draw, patches):
    """Versions of one file, with repeated lines, CRLF, and perhaps no final newline."""
    line = st.sampled_from([b"}\n", b"\n", b"x = 1;\n", b"dos\r\n", b"-- a\n", b"++ b\n", b"@@ c\n", b"form\x0cfeed\n"])
    lines = [b"%d\n" % n if n % 4 else b"}\n" for n in range(draw(st.sampled_from([0, 1, 30, 80, 80])))]
    versions = []
    for _ in range(patches + 1):
        versions.append(b"".join(lines) + draw(st.sampled_from([b"", b"", b"end"])))
        for _ in range(draw(st.integers(1, 6))):
            at = draw(st.integers(0, len(lines)))
            lines[at : at + draw(st.integers(0, 3))] = draw(st.lists(line, max_size=3))
    return versions


@settings(max_examples=40)
@given(histories(1), histories(1), st.randoms(use_true_random=False))
def test_any_subset_splices_as_the_reference_does(repo, first, second, rng):
    versions = {"a.c": first, "d/b.c": second}
    trees = [tree_of(repo, {path: history[n] for path, history in versions.items()}) for n in (0, 1)]
    units = SeriesHunks(repo, trees)
    subset = frozenset(unit for unit in units.hunks if rng.random() < 0.5)
    expected = {
        path: reference(history[0], [hunk.diff for hunk in units.named(subset) if hunk.file == path])
        for path, history in versions.items()
    }
    assert units.tree(subset) == tree_of(repo, expected)
    assert [units.tree(frozenset()), units.tree(frozenset(units.hunks))] == trees


@settings(max_examples=25)
@given(histories(3))
def test_the_hunks_through_each_patch_give_its_tree(repo, history):
    trees = [tree_of(repo, {"a.c": content}) for content in history]
    units = SeriesHunks(repo, trees)
    assert [units.tree(units.through(number)) for number in range(4)] == trees
    assert units.tree(frozenset(edit.id for unit in units.hunks for edit in units.edits(unit))) == trees[-1]


def units_of(project, repo, *versions):
    return SeriesHunks(repo, [repo.tree_of(project.commit(files)) for files in versions])


def test_whole_files_are_units_too(project, repo):
    text = "".join(f"line {number}\n" for number in range(30))
    base = project.commit({"gone": "x\n", "old.c": text, "run.sh": "true\n", "blob": b"\0\1"})
    (project.top / "run.sh").chmod(0o755)
    tip = project.commit({"gone": None, "old.c": None, "new.c": text + "end\n", "born": "y\n", "blob": b"\0\2"})
    units = SeriesHunks(repo, [repo.tree_of(base), repo.tree_of(tip)])
    by_kind = {hunk.kind: hunk.id for hunk in units.hunks.values()}
    assert set(by_kind) == {"new", "deleted", "renamed", "mode", "binary", "text"}
    assert units.tree(frozenset(units.hunks)) == repo.tree_of(tip)
    assert len({units.tree(frozenset([unit])) for unit in units.hunks}) == 6
    edited_only = repo.entries(units.tree(frozenset([by_kind["text"]])))
    assert repo.git.blob(edited_only["old.c"][1]).endswith(b"end\n") and "new.c" not in edited_only


def test_a_use_needs_its_definition_in_c(project, repo):
    helper = "static int helper(void) { return 1; }"
    units = units_of(
        project, repo, c_program("return 0;", "return 0;"), c_program("return 2;", "return helper();", top=helper)
    )
    assert {unit: needs for unit, needs in units.relations.guessed.items() if needs} == {"0001#3": {"0001#1"}}


def test_a_removal_needs_the_uses_gone_in_python(project, repo):
    before = f"def old():\n    pass\n{SPACER}def f():\n    return old()\n"
    units = units_of(project, repo, {"m.py": before}, {"m.py": f"{SPACER}def f():\n    return 1\n"})
    assert units.relations.guessed["0001#1"] == {"0001#2"}


def test_a_change_to_an_earlier_patchs_line_requires_it(project, repo):
    units = units_of(project, repo, {"a": "1\n"}, {"a": "2\n"}, {"a": "3\n"})
    assert units.relations.required == {"0002#1": {"0001#1"}}
