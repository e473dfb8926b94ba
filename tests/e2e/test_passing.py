"""Exit 0 means that all that was asked for was judged, and is not slower."""

import subprocess
import sys

import pytest

from abtest.errors import AbtestError
from abtest.experiments import lookup
from abtest.report import formats
from tests.project import SHELL, codes, config, shell_program


def counting(tmp_path, name="n"):
    """Shell code that numbers the runs of a whole experiment in $n."""
    return f"echo >>{tmp_path}/{name}; n=$(wc -l <{tmp_path}/{name})\n"


def compared(project, before, after, **options):
    project.commit({"cost.sh": before + "\n"})
    return project.compare(project.series({"cost.sh": after + "\n"}), **{**SHELL, **options})


@pytest.mark.slow
def test_a_better_typical_run_does_not_excuse_a_worse_mean(project, tmp_path):
    result = compared(project, "echo cost 100", counting(tmp_path) + "echo cost $((n % 10 ? 80 : 500))")
    overall = result.scenarios[0].overall
    assert result.status == 1 and overall.mean.percent == pytest.approx(22, abs=8)
    assert overall.typical.percent < -10 and "the typical run is -" in formats.render(result, "markdown")


@pytest.mark.slow
def test_slow_runs_on_one_side_only_are_not_the_same(project, tmp_path):
    result = compared(project, "echo cost 100", counting(tmp_path) + "echo cost $((n % 33 ? 100 : 200))")
    assert (result.status, result.scenarios[0].overall.verdict) == (1, "slower")


@pytest.mark.parametrize(("before", "after"), [("0.12", "0.12"), ("0.12", "0.13"), ("12 ms", "13 ms")])
def test_nothing_is_decided_within_the_last_printed_digit(project, before, after):
    result = compared(project, f"echo cost {before}", f"echo cost {after} # patched")
    assert (result.status, result.scenarios[0].overall.verdict) == (3, "inconclusive")
    assert "coarse_metric" in codes(result) and "budget" not in codes(result)
    assert "of measuring" not in formats.render(result, "markdown")


def test_a_change_of_many_last_digits_is_decided(project):
    assert compared(project, "echo cost 0.12", "echo cost 0.16").status == 1


@pytest.mark.parametrize("metric", [r"allocations (\d+)", r"{regex: '(\d+)', exact: true, better: lower}"])
def test_a_count_that_rises_from_zero_is_slower(project, metric):
    result = compared(project, "echo allocations 0", "echo allocations 1", metric=metric)
    overall = result.scenarios[0].overall
    assert (result.status, overall.before, overall.after) == (1, 0, 1) and "from_zero" in codes(result)


@pytest.mark.slow
def test_a_build_that_draws_its_cost_at_random_is_built_for_each_trial(project, tmp_path):
    # Fixed, so that the test is: the first builds of the base and of the patch differ by 8%.
    build = counting(tmp_path) + "echo $((n * n * 77 % 101)) >seed"
    program = "echo cost $((1000 + $(cat seed)))"
    result = compared(project, program, program + " # nothing", build=build, threshold=3, budget="15s")
    assert result.scenarios[0].overall.verdict not in ("slower", "faster") and result.status != 1
    assert "unrepeatable_build" in codes(result) and result.cost.repeated > 10


@pytest.mark.parametrize("build", ["date +%s%N >log; : >stamp", "date +%T.%N >stamp", "date +%s%N >stamp"])
def test_a_mere_timestamp_costs_one_more_build_of_each_end(project, build):
    result = compared(project, "echo cost 100", "echo cost 110", build=build, run=". ./cost.sh; : <stamp")
    assert (result.status, result.cost.repeated, result.cost.trials) == (1, 2, 5)
    assert "unrepeatable_build" not in codes(result)


@pytest.mark.slow
def test_an_idle_server_that_spins_is_charged_to_its_own_arm(project):
    work = "run: i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
    project.commit({"server.sh": "exec sleep 999\n", **config("setup: sh server.sh &", work, "metric: wall")})
    result = project.compare(project.series({"server.sh": "while :; do :; done\n"}), threshold=20)
    assert result.status == 1 and "idle_work" in codes(result)


@pytest.mark.parametrize(("one_in", "status"), [(6, 2), (10**6, 0)])
def test_a_rising_failure_rate_is_no_pass_but_one_failure_is_borne(project, tmp_path, one_in, status):
    result = compared(project, "echo cost 100", counting(tmp_path) + f"[ $((n % {one_in})) != 3 ] && echo cost 100")
    assert result.status == status and "failed_runs" in codes(result)
    assert ("so it does not pass" in formats.render(result, "markdown")) == bool(status)


def test_equal_failure_rates_pass(project, tmp_path):
    programs = (counting(tmp_path, name) + "[ $((n % 9)) != 3 ] && echo cost 100" for name in "ab")
    assert compared(project, *programs).status == 0


@pytest.mark.slow
@pytest.mark.parametrize("command", ["compare", "bisect"])
@pytest.mark.parametrize(("cost", "status"), [(100, 0), (110, 1)])
def test_one_stray_timeout_is_one_slow_run(project, tmp_path, command, cost, status):
    project.commit({"cost.sh": "echo cost 100\n", **config("run: sh cost.sh", "timeout: 2")})
    series = project.series({"cost.sh": counting(tmp_path) + f"[ $n != 7 ] || sleep 99; echo cost {cost}\n"})
    result = getattr(project, command)(series)
    overall = result.scenarios[0].overall
    assert (result.status, overall.basis, round(overall.percent)) == (status, "typical", cost - 100)


def test_few_arms_share_a_core(project):
    spin = "i=0; while [ $i -lt 5000 ]; do i=$((i + 1)); done"
    project.commit({"work.sh": spin})
    series = project.series(*({"work.sh": f"{spin} # {number}"} for number in range(6)))
    result = project.compare(series, run="sh work.sh", metric="cpu", budget="3s")
    assert max(len(trial.builds) for trial in lookup.trials(result.id) if trial.together) <= 4


def test_too_few_runs_are_no_pass(project):
    result = compared(project, "sleep 0.1; echo cost 100", "sleep 0.1; echo cost 50", budget="4s")
    assert result.scenarios[0].overall.runs < 30 and result.status == 3


@pytest.mark.slow
@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-", "2>&1 | head -1", ">/dev/full 2>&1", ">&- 2>&-"])
@pytest.mark.parametrize(("options", "status"), [("--build false", 2), ("--build false --git-bisect", 128), ("-x", 2)])
def test_an_error_is_never_exit_1_whatever_happens_to_the_streams(project, redirection, options, status):
    project.commit({**shell_program(0), **config("run: sh cost.sh")})
    line = f"{sys.executable} -m abtest compare {project.series(shell_program(1))} {options} {redirection}"
    assert subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True).returncode == status


def test_a_report_that_cannot_be_written_is_an_error(project):
    project.commit({**shell_program(0), **config("run: sh cost.sh")})
    with open("/dev/full", "w") as full:
        done = project.run("compare", project.series(shell_program(500)), stdout=full)
    assert done.returncode == 2 and "could not be written" in done.stderr


FILL = "cat /dev/zero >filler 2>/dev/null"


@pytest.mark.skipif(subprocess.run("unshare -rm true", shell=True).returncode, reason="no mount namespaces")
@pytest.mark.parametrize(
    ("build", "run"),
    [("true", f"echo warm-up cost 100; {FILL}; echo final cost 130"), (f"{FILL}; cp cost.sh app; true", "sh cost.sh")],
)
def test_a_full_disk_is_named_though_the_command_succeeds(project, home, build, run):
    project.commit({**shell_program(0), **config(f"run: {run}", top=f"build: {build}")})
    (home / "cache").mkdir(parents=True)
    abtest = f"{sys.executable} -m abtest compare {project.series(shell_program(1))}"
    line = f"mount -t tmpfs -o size=4m none {home}/cache && {abtest}"
    done = subprocess.run(["unshare", "-rm", "sh", "-c", line], capture_output=True, text=True)
    assert done.returncode == 2 and "The disk is full" in done.stderr, done.stderr


@pytest.mark.parametrize("run", ["sh cost.sh | cat", "yes | sh cost.sh | cat", "(sh cost.sh | cat) && true"])
def test_a_failure_inside_a_pipeline_is_a_failed_run(project, run):
    with pytest.raises(AbtestError, match="On patch 0001, run failed with status 1"):
        compared(project, "echo cost 100", "echo cost 19; exit 1", run=run)


@pytest.mark.parametrize("first", ["yes", f"{sys.executable} -S -c 'while 1: print(1)'"])
def test_a_writer_that_loses_its_reader_has_not_failed(project, first):
    result = compared(project, "echo cost 100", "echo cost 150", run=f"{first} | head -1 && sh cost.sh")
    assert result.status == 1 and "failed_runs" not in codes(result)


@pytest.mark.parametrize("run", ["sh cost.sh &", "dash -c 'sh cost.sh &> /dev/null'", "setsid -f sh cost.sh"])
def test_a_run_that_leaves_its_work_running_is_an_error(project, run):
    with pytest.raises(AbtestError, match="left its work running"):
        compared(project, "sleep 0.3", "sleep 0.6", run=run, metric="wall")


def test_a_daemon_that_the_first_run_starts_is_no_leftover(project):
    run = "mkdir $ABTEST_STATE/up && { sleep 999 >/dev/null & }; sh cost.sh"
    assert compared(project, "echo cost 100", "echo cost 150", run=run).status == 1


def test_only_intervals_that_hold_together_are_said_to(project):
    project.commit(shell_program(0, 0))
    series = project.series(shell_program(1, 90))
    texts = [formats.render(command(series, **SHELL), "markdown") for command in (project.compare, project.bisect)]
    assert ["all of them hold at once" in " ".join(text.split()) for text in texts] == [True, False]
