from dataclasses import replace

from abtest.execution.jobs import FirstLook
from abtest.model import Exercised, Scenario
from abtest.reviewing import choice
from abtest.reviewing.choice import Candidate
from abtest.reviewing.families import Workload


def candidate(name, size, *hunks, error=0.001, share=0.1):
    seen = Exercised(list(hunks), [], [], share)
    return Candidate(Scenario("family", ""), Workload(name), seen, True, FirstLook(size, error, 0.01))


def chosen(*candidates, measured_anyway=()):
    return [each.workload.name for each in choice.to_measure(candidates, set(measured_anyway))]


def test_each_hunk_gets_its_worst_case_and_the_largest_share_comes_first():
    every = [
        candidate("worst of a", 0.5, "a", share=0.2),
        candidate("bad for a", 0.4, "a"),
        candidate("worst of b", 0.1, "b", share=0.3),
        candidate("best", -0.3, "a", share=0.9),
        candidate("only one to run c", 0, "c"),
    ]
    assert chosen(*every) == ["best", "worst of b", "worst of a", "only one to run c"]
    assert "only one to run c" not in chosen(*every, measured_anyway="c")


def test_a_noisy_look_does_not_outrank_a_clear_one():
    every = [candidate("noisy", 0.3, "a", error=0.2), candidate("clear", 0.2, "a"), candidate("best", -0.1, "a")]
    assert sorted(chosen(*every)) == ["best", "clear"]


def test_many_hunks_do_not_make_many_measurements():
    assert len(chosen(*(candidate(str(n), n / 100, str(n)) for n in range(50)))) == 6


def test_a_variant_must_be_more_extreme_than_what_is_known():
    known = [candidate("plain", 0.2, "a")]
    assert [choice.stands_out(candidate("variant", size, "a"), known) for size in (0.21, 0.4, 0)] == [False, True, True]


def test_of_near_misses_the_one_at_a_branch_that_few_pass_comes_first():
    passed = {"far": [], "checks": ["a", "b"], "checks too": ["a", "b"], "near": ["a", "null key"]}
    tried = [replace(candidate(name, 0), branches=branches) for name, branches in passed.items()]
    tried.append(replace(candidate("runs it", 0, "hunk"), branches=["a"]))
    assert [each.workload.name for each in choice.near_misses(tried)] == ["near", "checks", "checks too", "far"]


def test_each_path_through_the_changed_code_gets_its_turn_before_any_gets_a_second():
    looks = {"second": (0.2, "ab"), "worst": (0.3, "ab"), "other path": (0, "ac")}
    every = [replace(candidate(name, size), reach=frozenset(path)) for name, (size, path) in looks.items()]
    assert [each.workload.name for each in choice.unlike_first(every)] == ["worst", "other path", "second"]


def test_unless_a_slowdown_is_clear_the_largest_share_is_measured_too():
    others = [candidate("best", -0.03, "a"), candidate("largest share", 0, "a", share=0.8)]
    assert "largest share" in chosen(candidate("worst", 0.06, "a"), *others)
    assert "largest share" not in chosen(candidate("worst", 0.3, "a"), *others)
