"""A report names the tools that its experiment used."""

import pytest

from abtest.model import Recipe, Scenario
from abtest.planning import tools


@pytest.mark.parametrize(
    ("paths", "build", "run", "used"),
    [
        (["a.go", "gen.py"], "go test -c", "./a.test", ("go",)),
        (["a.c", "gen.py"], "make", "./a", ("cc",)),
        (["a.c"], "make CC=clang", "./a", ("clang",)),
        (["a.rs"], "make", "./a", ("rustc",)),
        (["a.py", "b.c"], None, "python3 a.py", ("python3",)),
        (["a.c"], "make", "./a /tmp/pytest-1/log python-data/input", ("cc",)),
        (["a.sh"], None, "sh a.sh", ()),
    ],
)
def test_used(paths, build, run, used):
    assert tools.used(paths, Recipe(build=build), [Scenario("main", run)]) == used
