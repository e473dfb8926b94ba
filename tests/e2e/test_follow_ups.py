"""The questions after a finding: single hunks, an experiment that is taken over, and a fix."""

import shutil

import pytest

import abtest
from abtest.errors import AbtestError
from tests.project import SHELL, C, c_program, config, shell_program


def percent(result):
    return round(result.scenarios[0].overall.percent)


def blamed(result):
    return sorted(hunk.id for finding in result.scenarios[0].findings for hunk in finding.hunks)


@pytest.fixture
def series(project):
    project.commit({**shell_program(0, 0, 0), **config("run: sh cost.sh")})
    return project.series(shell_program(10, 20, 0), shell_program(10, 20, 400))


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"only": "0001#2"}, 2), ({"only": "1#1, 0002#1"}, 41), ({"without": ["0002#1", "0001#1"]}, 2)],
)
def test_hunks_by_name(project, series, options, expected):
    assert percent(project.compare(series, **options)) == expected


def test_the_remaining_hunks_keep_their_ids(project):
    project.commit(shell_program(0, 0, 0))
    assert blamed(project.bisect(project.series(shell_program(300, 1, 200)), without="0001#1", **SHELL)) == ["0001#3"]


def test_and_so_do_those_beside_a_changed_benchmark(project):
    project.commit({**shell_program(0), "bench/run.sh": "sh cost.sh\n"})
    series = project.series({**shell_program(200), "bench/run.sh": "sh ./cost.sh\n"})
    assert blamed(project.bisect(series, run="sh bench/run.sh")) == ["0001#2"]
    assert percent(project.compare(series, run="sh bench/run.sh", only="0001#2")) == 20


@pytest.mark.parametrize(
    ("options", "expected", "said"),
    [
        ({"only": "0001#2"}, 10, "Added, since they are needed: 0001#1."),
        ({"without": "0001#1"}, 5, "Also left out, since they need those: 0001#2."),
        ({"only": "0001#3"}, 5, "measured with only 0001#3."),
    ],
)
def test_what_hunks_need_is_added_and_said(project, options, expected, said):
    project.commit(c_program("return 0;", "return 0;"))
    series = project.series(c_program("return EXTRA;", "return 50;", top="#define EXTRA 100\n"))
    result = project.compare(series, layouts=False, **options, **C)
    assert percent(result) == expected and any(notice.text.endswith(said) for notice in result.warnings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only": "0001#9"}, "no such hunk. Its hunks go from 0001#1 to 0001#2"),
        ({"without": "cost.sh"}, "not the id of a hunk"),
        ({"only": "0001#1", "without": "0001#2"}, "Give one of them"),
    ],
)
def test_bad_ids(project, series, options, message):
    with pytest.raises(AbtestError, match=message):
        project.compare(series, **options)


def test_an_experiment_is_taken_over_with_its_builds_after_its_files_have_gone(project, tmp_path):
    project.commit({**shell_program(0, 0), **config("run: sh app", top="build: cp cost.sh app")})
    series = project.series(shell_program(100, 300))
    first = project.compare(series, threshold=15, name="first")
    shutil.rmtree(series)
    project.write({"abtest.yaml": "broken: ["})
    again = project.compare(from_="first")
    assert (percent(again), again.cost.compiled, again.conditions.threshold) == (40, 0, 15)
    part = project.json("compare", "--from", first.id, "--only", "0001#1", "--threshold", "1")
    assert (part["status"], round(part["scenarios"][0]["overall"]["percent"])) == (1, 10)
    project.run("rm", "first")
    assert blamed(project.bisect(from_=part["id"], without="0001#1")) == ["0001#2"]
    project.run("export", "-o", tmp_path / "b.zip")
    assert (
        project.json("replay", tmp_path / "b.zip", "--runner", "local")["scenarios"][0]["findings"][0]["hunks"][0]["id"]
        == "0001#2"
    )


def test_a_parameter_can_be_set_anew(project):
    project.commit({"n": "0", **config("run: echo cost $((100 + $(cat n) * $ABTEST_PARAM_K))", "params: {k: 1}")})
    first = project.compare(project.series({"n": "10"}), set={"k": "2"})
    assert [percent(project.compare(from_=first.id, **more)) for more in ({}, {"set": {"k": "3"}})] == [20, 30]


def test_a_work_tree_is_held_against_any_revision(project):
    old = project.commit(shell_program(0, 0))
    project.commit(shell_program(100, 0))
    assert percent(project.compare(base=old, **SHELL)) == 10
    project.write(shell_program(100, 200))
    assert percent(project.compare(base=old, **SHELL)) == 30


def test_a_fix_is_rechecked_edit_by_edit(project):
    project.commit({**shell_program(0, 0), **config("run: sh app", top="build: cp cost.sh app")})
    project.write({"notes.txt": "mine"})
    project.bisect(project.series(shell_program(400, 0)))
    for cost, status, recovered in ((400, 1, 0), (100, 1, 0.75), (1, 0, 1)):
        project.write(shell_program(cost, 0))
        result = abtest.recheck(repo=project.top)
        assert (result.status, result.scenarios[0].recovered) == (status, pytest.approx(recovered, abs=0.01))
        assert result.cost.compiled <= 1
    assert project.run("report").stdout.startswith("Fixed: the work tree is not slower than the base")


def test_a_recheck_measures_only_what_was_slower_and_finds_a_slow_end_within_the_series(project):
    scenarios = "scenarios:\n" + "".join(
        f"  {name}: {{run: {run}, metric: {{regex: 'cost (\\d+)'}}}}\n"
        for name, run in (("idle", "echo cost 5"), ("main", "sh cost.sh"))
    )
    project.commit({**shell_program(0, 0), "abtest.yaml": scenarios})
    project.compare(project.series(shell_program(400, 0), shell_program(400, -400)))
    project.write(shell_program(200, 0))
    done = project.json("recheck")
    assert [(each["name"], round(each["recovered"], 2)) for each in done["scenarios"]] == [("main", 0.5)]


def test_a_recheck_needs_a_slowdown(project, series):
    project.compare(series, without="0001#1,0001#2,0002#1")
    assert "has shown no slowdown" in project.run("recheck").stderr
