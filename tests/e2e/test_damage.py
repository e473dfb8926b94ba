"""One damaged cache entry or stored row costs only itself, and is named."""

import os
import sqlite3
from contextlib import closing

import pytest

from tests.project import C, c_program, config, shell_program


def run(project, *arguments):
    """In a process of its own, whose log goes to its stderr."""
    return project.run(*arguments, env=os.environ)


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.fixture
def built(project):
    project.commit({**c_program("return 0;"), **config("run: ./app", top=f"build: {C['build']}")})
    return project.json("compare", project.series(c_program("return 500;")))


@pytest.mark.slow
@pytest.mark.parametrize("harm", ["a cut manifest", "a cut blob", "a missing blob"])
def test_a_damaged_build_is_named_and_made_again(project, built, home, harm):
    if "manifest" in harm:
        paths = list(home.glob("cache/**/builds/*.json"))
    else:
        paths = [path for path in home.glob("cache/**/blobs/*/*") if path.read_bytes().startswith(b"\x7fELF")]
    for path in paths:
        path.unlink() if "missing" in harm else cut(path)
    done = run(project, "compare", "../series")
    assert done.returncode == 1 and "+50.0%" in done.stdout and any(str(path) in done.stderr for path in paths)
    assert "damaged" not in run(project, "compare", "../series").stderr


@pytest.mark.slow
@pytest.mark.parametrize("size", ["5g", "0"])
def test_gc_works_whatever_is_cut(project, built, home, size):
    for path in home.glob("cache/**/*"):
        if path.is_file() and not path.is_symlink():
            cut(path)
    done = run(project, "gc", "--max-size", size)
    assert done.returncode == 0 and ".json in the build cache is damaged" in done.stderr
    assert run(project, "compare", "../series").returncode == 1


@pytest.fixture
def two(project):
    project.commit({**shell_program(0), **config("run: sh cost.sh")})
    series = project.series(shell_program(500))
    return [project.json("compare", series)["id"] for _ in range(2)]


@pytest.mark.slow
@pytest.mark.parametrize("column", ["plan", "conditions", "result", "samples"])
def test_one_cut_row(project, two, home, column):
    store, (harmed, whole) = home / "data/abtest.sqlite", two
    table, owner = ("trials", "experiment") if column == "samples" else ("experiments", "id")
    with closing(sqlite3.connect(store)) as db, db:
        one = f"SELECT min(rowid) FROM {table} WHERE {owner} = ?"
        db.execute(f"UPDATE {table} SET {column} = substr({column}, 1, 40) WHERE rowid = ({one})", (harmed,))
    listed = run(project, "list")
    assert listed.returncode == 0 and harmed in listed.stdout and whole in listed.stdout
    assert "+50.0%" in run(project, "report", whole).stdout
    resumed = run(project, "resume", harmed, "--budget", "20m")
    assert str(store) in resumed.stderr and harmed in resumed.stderr
    assert resumed.returncode == (2 if column == "plan" else 1)
    for command in (["report", harmed, "--format", "html"], ["export", harmed, "--output", "../bundle.zip"]):
        assert run(project, *command).returncode in (0, 1, 2)
    assert run(project, "gc").returncode == run(project, "rm", harmed).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.95])
def test_a_truncated_store(project, two, home, share):
    store = home / "data/abtest.sqlite"
    os.truncate(store, int(store.stat().st_size * share))
    left = store.read_bytes()
    listed = run(project, "list")
    assert listed.returncode == 0 and str(store) in listed.stderr
    assert not left or left in [path.read_bytes() for path in home.glob("data/*.sqlite")]
    assert two[0] in listed.stdout or share < 0.95
    assert run(project, "gc").returncode == 0 and run(project, "compare", "../series").returncode == 1


def test_salvage_keeps_healthy_trials_that_come_after_many_removed_ones(project, two, home):
    store = home / "data/abtest.sqlite"
    with closing(sqlite3.connect(store)) as db:
        with db:  # as if so many older ones had been removed
            db.execute("UPDATE trials SET rowid = rowid + 500000")
        (count,), (size,) = (
            db.execute(text).fetchone() for text in ("SELECT count(*) FROM trials", "PRAGMA page_size")
        )
        pages = db.execute("SELECT rootpage FROM sqlite_master WHERE tbl_name = 'entries'").fetchall()
    with open(store, "r+b") as file:
        for (page,) in pages:
            file.seek((page - 1) * size)
            file.write(b"\xff" * size)
    assert str(store) in run(project, "list").stderr
    with closing(sqlite3.connect(store)) as db:
        assert db.execute("SELECT count(*) FROM trials").fetchone() == (count,)
