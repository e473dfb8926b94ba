"""How a group of a project's tests is divided."""

from abtest.agent.programs import abtest_tests


def test_the_cases_of_one_function_stay_together_until_they_are_alone():
    cases = [f"t.py::test_many[{number}]" for number in range(12)]
    assert list(abtest_tests._parts([*cases, "t.py::test_other"])) == [cases, ["t.py::test_other"]]
    assert list(abtest_tests._parts(cases)) == [cases[start : start + 2] for start in range(0, 12, 2)]
