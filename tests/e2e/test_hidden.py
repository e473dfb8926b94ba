"""`--find hidden` looks inside steps that are not slower as a whole."""

import pytest

from abtest.report import formats
from tests.project import SHELL, C, c_program, ids, shell_program


@pytest.mark.slow
def test_a_cost_beside_an_equal_saving_in_c(project):
    project.commit(c_program(*["return 50;"] * 4))
    series = project.series(c_program("return 25 + 25;", "return 100;", "return 49 + 1;", "return 0;"))
    result = project.bisect(series, find="hidden", **C)
    (scenario,) = result.scenarios
    assert (scenario.overall.verdict, result.status) == ("same", 0)
    assert [[hunk.function for hunk in finding.hunks] for finding in scenario.findings] == [["f2"]]
    assert scenario.hidden[0].would_see < 4 and "would have been seen" in " ".join(
        formats.render(result, "text").split()
    )


def test_a_cost_beside_a_larger_saving(project):
    project.commit(shell_program(0, 300, 0))
    (scenario,) = project.bisect(project.series(shell_program(80, 0, 1)), find="hidden", **SHELL).scenarios
    assert scenario.overall.verdict == "faster" and [ids(finding.hunks) for finding in scenario.findings] == [
        ["0001#1"]
    ]


@pytest.mark.slow
def test_work_that_moves_is_a_pair(project):
    work = "int work(void) { return 80; }"
    project.commit(c_program("return 0;", "return work();", top=work))
    (scenario,) = project.bisect(
        project.series(c_program("return work();", "return 0;", top=work)), find="hidden", **C
    ).scenarios
    assert scenario.findings == []
    assert [(ids(moved.costs), ids(moved.saves)) for moved in scenario.hidden[0].moved] == [(["0001#1"], ["0001#2"])]


def test_a_large_saving_is_no_partner_of_the_cost(project):
    project.commit(shell_program(0, 4000))
    (finding,) = project.bisect(project.series(shell_program(1000, 0)), find="hidden", **SHELL).scenarios[0].findings
    assert (ids(finding.hunks), finding.given, round(finding.effect.percent)) == (["0001#1"], [], 20)
