"""A `run` that stays, and takes a turn for each line that it reads."""

import pytest

from abtest import AbtestError
from abtest.experiments import lookup
from abtest.planning import suite
from abtest.planning.request import Request
from tests.project import SPACER, config, ids

SERVER = f"""echo $$ >>"$1"
extra=0{SPACER}note=first{SPACER}while read -r _; do
    turn=$((turn + 1))
    echo "cost $((1000 + extra * (turn % 2)))"
done
"""


def resident(project, script, *lines):
    project.commit({"serve.sh": script, **config("resident: true", *lines)})


@pytest.mark.slow
def test_one_process_takes_all_turns_of_a_trial_and_a_run_is_their_average(project, tmp_path):
    resident(project, SERVER, f"run: sh serve.sh {tmp_path}/starts")
    result = project.bisect(
        project.series({"serve.sh": SERVER.replace("extra=0", "extra=200").replace("first", "new")})
    )
    (finding,) = result.scenarios[0].findings
    assert ids(finding.hunks) == ["0001#1"] and 9 < finding.effect.percent < 11
    trials = lookup.trials(result.id)
    assert max(trial.turns for trial in trials) > 1
    assert len((tmp_path / "starts").read_text().split()) < result.cost.runs / 4


@pytest.mark.parametrize("metric", ["wall", "cpu"])
def test_turns_are_timed_without_the_start(project, metric):
    script = "import sys, time\ntime.sleep(0.2)\nfor _ in sys.stdin:\n    sum(range(20_000))\n    print(flush=True)\n"
    project.commit({"serve.py": script, **config("resident: true", "run: python3 serve.py", f"metric: {metric}")})
    overall = project.compare(project.series({"serve.py": ("20_000", "200_000")}), gate=True).scenarios[0].overall
    assert overall.verdict == "slower" and overall.percent > 200 and overall.before < 0.05


@pytest.mark.slow
def test_work_after_the_answer_is_not_left_to_the_other_arm(project):
    script = "import sys\nfor _ in sys.stdin:\n    print(flush=True)\n    sum(range(1))\n"
    project.commit({"serve.py": script, **config("resident: true", "run: python3 serve.py", "metric: wall")})
    result = project.compare(project.series({"serve.py": ("(1)", "(300_000)")}), gate=True)
    assert result.scenarios[0].overall.verdict == "slower"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo cannot go on >&2; exit 3", "cannot go on"),
        ("read -r _; echo cost 1; read -r _; echo gave up >&2; exit 3", "gave up"),
        ("while read -r _; do echo cost 1; echo cost 2; done", "exactly one line"),
        ("echo cost 1; while read -r _; do echo cost 1; done", "exactly one line"),
        ("while read -r _; do printf 'cost 1'; done", "flush"),
    ],
)
def test_one_that_breaks_the_rule_is_told_so(project, script, message):
    resident(project, script, "run: sh serve.sh", "timeout: 1")
    with pytest.raises(AbtestError, match=message):
        project.compare(project.series({"note": "new\n"}))


def test_a_scenario_that_replaces_the_command_is_not_resident(project):
    scenarios = "{same: {extends: wal_insert}, other: {extends: wal_insert, run: ./mine}, tpcb_like: {run: ./mine}}"
    project.write({"abtest.yaml": f"extends: postgres\nscenarios: {scenarios}\n"})
    assert [each.resident for each in suite.resolve(Request(), project.top).scenarios] == [True, False, False]


def test_one_that_imports_another_copy_of_the_project_is_refused(project, tmp_path):
    (tmp_path / "mylib.py").write_text("COST = 1\n")
    script = f"import sys\nsys.path.insert(0, '{tmp_path}')\nimport mylib\n"
    script += "for _ in sys.stdin:\n    print('cost', mylib.COST, flush=True)\n"
    project.commit({"mylib.py": "COST = 1\n", "serve.py": script, **config("resident: true", "run: python3 serve.py")})
    with pytest.raises(AbtestError, match="not its arm's own copy"):
        project.compare(project.series({"mylib.py": "COST = 2\n"}))
