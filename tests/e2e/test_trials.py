"""What an arm sees and does during a trial."""

import os
import sqlite3
import subprocess
import sys
from collections import Counter

import pytest

from abtest.errors import AbtestError
from abtest.experiments import lookup
from abtest.model import QUEUED
from abtest.stats import diagnostics
from abtest.stats.rounds import RoundsRule
from tests.project import SHELL, codes, config, shell_program


@pytest.fixture
def series(project):
    project.commit(shell_program(0))
    return project.series(shell_program(500))


def test_phases_run_in_order_on_fresh_state(project, series, tmp_path):
    note = 'echo {0} >>"$ABTEST_STATE/log"'.format
    project.write(
        config(
            f'setup: test -z "$(ls -A "$ABTEST_STATE")" && {note("setup")}',
            f"prepare: {note('prepare')}",
            f"run: {note('run')}; sh cost.sh",
            f'teardown: echo $(cat "$ABTEST_STATE/log") >>{tmp_path}/all',
        )
    )
    result = project.compare(series)
    arms = [line.split() for line in (tmp_path / "all").open()][2:]  # after one traced run of each end
    assert len(arms) == 2 * result.cost.trials
    assert all(arm == ["setup", *["prepare", "run"] * (len(arm) // 2)] for arm in arms)
    assert sum(len(arm) // 2 - 1 for arm in arms) == result.cost.runs  # one run an arm is a warm-up


def test_rounds_are_planned_for_what_all_arms_take_together(project, monkeypatch):
    planned, count = [], RoundsRule.count

    def noting(rule, run, overhead):
        planned.append((rule.arms, run))
        return count(rule, run, overhead)

    monkeypatch.setattr(RoundsRule, "count", noting)
    project.commit(shell_program(0))
    slow = {"cost.sh": "sleep 0.1\n" + shell_program(500)["cost.sh"]}
    project.compare(project.series(shell_program(1), slow), **SHELL)
    with_all_three = [run for arms, run in planned if arms == 3]
    assert with_all_three and min(with_all_three) >= 0.1 / 3


def test_teardown_runs_after_a_failure(project, series, tmp_path):
    project.write(config("run: exit 7", f"teardown: touch {tmp_path}/torn"))
    with pytest.raises(AbtestError, match="On the base, run failed with status 7"):
        project.compare(series)
    assert (tmp_path / "torn").exists()


def test_nuisance_factors_vary_by_trial_and_not_by_arm(project, series, tmp_path):
    seen = "$ABTEST_SEED $PYTHONHASHSEED $(env | wc -c) ${#PWD}"
    project.write(config(f"setup: 'echo {seen} >>{tmp_path}/log'", "run: sh cost.sh"))
    trials = project.compare(series).cost.trials
    lines = Counter((tmp_path / "log").read_text().splitlines()[2:])  # after one traced run of each end
    assert list(lines.values()) == [2] * trials
    assert [len({line.split()[column] for line in lines}) > 2 for column in range(4)] == [True, True, True, False]


def test_servers_are_pinned_and_read_back(project, series, tmp_path):
    core = max(os.sched_getaffinity(0))
    server = f"setsid sleep 1000 & grep Cpus_allowed_list /proc/$!/status >{tmp_path}/cores; echo $! >{tmp_path}/pid"
    project.write(config(f"setup: {server}", "run: sh cost.sh"))
    assert project.compare(series, cpus=str(core)).scenarios[0].affinity == [core]
    assert (tmp_path / "cores").read_text().split()[1] == str(core)
    assert not os.path.exists(f"/proc/{(tmp_path / 'pid').read_text().strip()}")


def test_params_and_set(project):
    project.commit({"a": "1", **config("params: {size: 1}", "run: echo cost $(($(cat a) + ABTEST_PARAM_SIZE))")})
    result = project.json("compare", project.series({"a": "51"}), "--set", "size=99")
    assert result["scenarios"][0]["overall"]["percent"] == pytest.approx(50)


def test_a_falling_rate_is_a_rising_cost(project):
    project.commit({"a": "tps = 100\n"})
    metric = r"{regex: 'tps = (\d+)', unit: tps, better: higher}"
    overall = project.compare(project.series({"a": "tps = 80\n"}), run="cat a", metric=metric).scenarios[0].overall
    assert (overall.percent, overall.before, overall.after) == pytest.approx((25, 100, 80))


SPIN = "i=0; while [ $i -lt ${n}00 ]; do i=$((i + 1)); done"


@pytest.mark.parametrize(
    ("metric", "run", "method"),
    [
        ("wall", "sleep 0.$(printf %03d $n)", "alternating"),
        ("cpu", SPIN, "alternating"),  # so large an effect is not measured with both arms at once
        ("rss", f"exec {sys.executable} -S -c \"b'x' * ($n << 20)\"", "alternating"),
    ],
)
def test_built_in_metrics_see_a_fivefold_cost(project, metric, run, method):
    project.commit({"n": "n=20\n"})
    scenario = project.compare(
        project.series({"n": "n=100\n"}), run=f". ./n; {run}", metric=metric, threshold=20
    ).scenarios[0]
    assert (scenario.overall.verdict, scenario.method) == ("slower", method) and scenario.overall.percent > 100


GOOGLE = """#include <benchmark/benchmark.h>
#include <ctime>
#include <unistd.h>
static void Work(benchmark::State& state) {
    for (auto _ : state) {
        for (clock_t end = clock() + CLOCKS_PER_SEC / 100; clock() < end;) {}
        // nap
    }
}
BENCHMARK(Work);
BENCHMARK_MAIN();
"""


@pytest.mark.slow
def test_google_benchmarks_times_leave_out_waits_for_the_core_and_keep_a_sleep(project, busy_core):
    """With three neighbours, 10 ms of work take 40."""
    project.commit({"speed.cpp": GOOGLE})
    series = project.series({"speed.cpp": ("// nap", "usleep(40000);")})
    options = {"build": "c++ speed.cpp -lbenchmark -o speed", "run": "./speed", "metric": "google-benchmark"}
    overall = project.compare(series, cpus=busy_core, layouts=False, budget="1s", **options).scenarios[0].overall
    assert 10e6 <= overall.before < 20e6 and overall.after > 40e6


@pytest.mark.parametrize(("after", "taken_off"), [(f"{SPIN} ", True), (f"({SPIN}); true", False)])
def test_waits_for_a_busy_core_are_taken_off_wall_times_for_all_arms_or_none(project, busy_core, after, taken_off):
    project.commit({"work.sh": f"n=600; {SPIN}"})
    series = project.series({"work.sh": f"n=600; {after}"})
    result = project.compare(series, run="sh work.sh", metric="wall", cpus=busy_core, budget="1s")
    values = lookup.trials(result.id)[0].values
    assert (QUEUED in values) == taken_off
    for walls, cpus in zip(values["wall"], values["cpu"], strict=True):
        assert (sum(walls) < 2.5 * sum(cpus)) == taken_off  # with the waits, four times or more


LATECOMER = """
import os, time
from abtest.agent.shell import command
from abtest.agent.system import processes

waited = 0

def waitid(*arguments, wait=os.waitid):
    global waited
    wait(*arguments)
    time.sleep(0.2)
    waited += 0.2

def scheduled(pid, truly=processes.scheduled):
    running, queued = truly(pid)
    return running, queued + (waited if pid == os.getpid() else 0)

os.waitid, processes.scheduled = waitid, scheduled
for _ in range(5):
    run = command.execute("sleep 0.01", dict(os.environ), timeout=60, wanted=(), log=print)
    print(run["wall"] - run["queued"])
"""


def test_the_agents_own_wait_for_a_busy_core_is_not_part_of_a_run():
    """The agent sees each run end 0.2 s late, and the kernel is made to say that it was waiting for the core."""
    printed = subprocess.check_output([sys.executable, "-c", LATECOMER])
    assert 0.005 < min(map(float, printed.split())) < 0.1


DAWDLER = """
import os, time
from abtest.agent.shell import command

def waitid(*arguments, wait=os.waitid):
    until = time.process_time() + 0.02
    while time.process_time() < until:
        pass
    return wait(*arguments)

os.waitid = waitid
for _ in range(3):
    run = command.execute("sleep 0.2", dict(os.environ), timeout=60, wanted=(), log=print)
    print(run["wall"] - run["queued"])
"""


def test_sleep_stays_in_when_the_agent_loses_the_core_during_a_run(busy_core):
    printed = subprocess.check_output(["taskset", "-c", busy_core, sys.executable, "-c", DAWDLER])
    assert min(map(float, printed.split())) >= 0.2


HELPER = """#include <signal.h>
#include <unistd.h>
int main(void) {
    int helped = 0;
    signal(SIGCHLD, %s);
    long rounds = helped && !fork() ? 15000000 : 40000000;
    for (volatile long i = 0; i < rounds; i++) {}
}
"""


@pytest.mark.parametrize("on_child", ["SIG_DFL", "SIG_IGN"])
def test_a_wait_for_the_runs_own_helper_stays_in_its_wall_time(project, on_child):
    project.commit({"main.c": HELPER % on_child})
    series = project.series({"main.c": ("helped = 0", "helped = 1")})
    result = project.compare(series, build="cc main.c -o app", run="./app", metric="wall", layouts=False, budget="1s")
    assert {QUEUED in trial.values for trial in lookup.trials(result.id)} == {False}


def test_rss_leaves_out_the_agent(project, series):
    assert project.compare(series, run="exec true", metric="rss", threshold=50).scenarios[0].overall.before < 5e6


def test_cpu_covers_a_server(project):
    server = f"mkfifo $ABTEST_STATE/in $ABTEST_STATE/out; . ./n; while read _ <$ABTEST_STATE/in; do {SPIN}; "
    setup = f"setup: '{server}echo >$ABTEST_STATE/out; done &'"
    run = "run: echo >$ABTEST_STATE/in; read _ <$ABTEST_STATE/out"
    project.commit({"n": "n=20\n", **config(setup, run, "metric: cpu")})
    assert project.compare(project.series({"n": "n=100\n"})).scenarios[0].overall.percent > 100


@pytest.mark.parametrize(("options", "method"), [({}, "together"), ({"together": False}, "alternating")])
def test_cpu_runs_both_arms_at_once_unless_told_not_to(project, monkeypatch, options, method):
    monkeypatch.setattr(diagnostics, "LARGE", 10)  # on a busy machine, a few runs can seem to differ by too much
    project.commit({"n": "n=100\n"})
    series = project.series({"n": "n=100 \n"})
    result = project.compare(series, run=f". ./n; {SPIN}", metric="cpu", budget="1s", threshold=30, **options)
    assert result.scenarios[0].method == method


def test_more_threads_than_cores_is_a_warning(project, series):
    spin = f"(n=60; {SPIN}) &"
    assert "oversubscribed" in codes(project.compare(series, run=f"{spin} {spin} {spin} wait; sh cost.sh"))


def test_short_runs_are_a_warning(project, series):
    assert "short_runs" in codes(project.compare(series, run="true", metric="wall", budget="1s"))


def test_growing_state_is_a_warning(project, series):
    run = 'echo >>"$ABTEST_STATE/t"; . ./cost.sh >/dev/null; echo cost $((total * (5 + $(wc -l <"$ABTEST_STATE/t"))))'
    assert "trend" in codes(project.compare(project.series(shell_program(50), name="small"), run=run))


def test_rare_slow_runs_are_not_the_same(project):
    count = 'echo >>"$ABTEST_STATE/t"; n=$(wc -l <"$ABTEST_STATE/t")\n'
    project.commit({"cost.sh": count + "echo cost 100\n"})
    result = project.compare(project.series({"cost.sh": count + "echo cost $((n % 7 == 3 ? 150 : 100))\n"}), **SHELL)
    assert result.scenarios[0].overall.verdict == "slower" and "changed_tail" in codes(result)


def test_raw_samples_are_stored(project, series, home):
    result = project.compare(series, **SHELL)
    rows = sqlite3.connect(home / "data/abtest.sqlite").execute("SELECT samples FROM trials").fetchall()
    assert len(rows) == result.cost.trials and all("1500.0" in samples for (samples,) in rows)
