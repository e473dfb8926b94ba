from dataclasses import replace

import pytest

from abtest.model import Clues, Exercised, Hunk
from abtest.search import priors

HUNKS = [
    Hunk("0001#1", "src/parse.c", "parse", 10, ""),
    Hunk("0001#2", "src/parse.c", "usage", 50, ""),
    Hunk("0001#3", "src/store.cc", "Store::put", 5, ""),
    Hunk("0001#4", "include/limits.h", None, 3, ""),
    Hunk("0001#5", "README", None, 1, ""),
]
PUT = "_ZN5Store3putEi"
CHANGED = {"parse": "parse", "usage": "parse", PUT: "store", "scan": "scan"}
STEADY = {"parse": (300, 273), PUT: (300, 273), "scan": (300, 273), "": (2100, 1908)}


def ranked(clues, hunks=HUNKS):
    weights = priors.weights(hunks, frozenset(["0001#5"]), clues, 10, 10)
    assert sum(weights.values()) == pytest.approx(len(hunks)) and min(weights.values()) >= 0.1
    return sorted(weights, key=lambda unit: -weights[unit])


@pytest.mark.parametrize(("grown", "first"), [("parse", "0001#1"), (PUT, "0001#3"), ("scan", "0001#4")])
def test_the_hunk_behind_the_function_that_grew_comes_first(grown, first):
    order = ranked(Clues(CHANGED, [], {**STEADY, grown: (300, 546)}))
    assert order[0] == first and set(order[-2:]) == {"0001#2", "0001#5"}


def test_python_hunks_go_by_their_added_lines_that_ran():
    hunks = [Hunk(f"0001#{n}", "a.py", None, 1, f"@@ -{n}0,2 +{n}0,3 @@\n a\n-b\n+c\n+d\n") for n in (1, 2, 3)]
    assert ranked(Clues(lines={"a.py": {"10": 900, "22": 40, "31": 1}}), hunks) == ["0001#2", "0001#3", "0001#1"]


def test_with_no_clue_there_are_no_weights():
    assert priors.weights(HUNKS, frozenset(), Clues(), 10, 10) == {}


def test_a_gain_may_hide_a_cost_only_if_some_function_grew():
    assert priors.may_hide_the_opposite(Clues(samples={"a": (1500, 600), "b": (1500, 2400)}), -20, 1)
    assert not priors.may_hide_the_opposite(Clues(samples={"a": (1500, 1125), "b": (1500, 1875)}), -20, 1)
    assert not priors.may_hide_the_opposite(Clues(), -20, 1)


def test_hunks_that_did_not_run_weigh_least_even_with_no_other_clue():
    seen = Exercised(["0001#2"], [hunk.id for hunk in HUNKS if hunk.id != "0001#2"], [], None)
    weights = priors.weights(HUNKS, frozenset(), Clues(), 10, 10, seen)
    assert weights["0001#2"] > 0.9 * sum(weights.values())


def test_a_hunk_that_ran_may_cost_by_what_it_calls():
    caller, inlined = (replace(hunk, function=name) for hunk, name in zip(HUNKS, ("caller", "inlined"), strict=False))
    clues = Clues({"caller": "main"}, ["callee"], {"callee": (1000, 1000)})
    weights = priors.weights(
        [caller, inlined], frozenset(), clues, 100, 100, Exercised([caller.id], [], [inlined.id], None)
    )
    assert weights[caller.id] >= weights[inlined.id]
