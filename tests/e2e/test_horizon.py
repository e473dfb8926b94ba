"""A pass has looked far enough: at late and rare costs, at every seed, at every command, and at all of the series."""

import os
import shutil
import subprocess

import pytest

from abtest.execution.running import trials
from abtest.measuring import sampler
from abtest.stats import rounds
from tests.project import SHELL, Project, codes, config, gaps, shell_program

SERVING = "while read -r _; do\n    turn=$((turn + 1))\n    echo cost $((100 + 0))\ndone\n"
COUNTING = "echo >>$ABTEST_STATE/runs\nrun=$(wc -l <$ABTEST_STATE/runs)\necho cost $((100 + 0))\n"


@pytest.fixture
def long_trials_of_full_length(monkeypatch):
    """A trial's length depends on the machine's speed. This keeps short trials short, and long ones long."""
    monkeypatch.setattr(rounds, "_MOST", 20)
    monkeypatch.setattr(trials, "_MOST_TURNS", 8)
    monkeypatch.setattr(sampler, "SLOW_SCENARIO", 600)
    monkeypatch.setattr(sampler, "_SHARE_OF_A_LONG_TRIAL", 1)


@pytest.mark.parametrize(
    "lines",
    [
        ["resident: true", "run: while read -r _; do sh work.sh | cat >/dev/null; echo cost 1; done"],
        ['run: "sh work.sh\\necho cost 1"'],
        ["run: for n in 1 2; do sh work.sh $n; echo cost 1; done"],
        ["run: sh outer.sh"],
    ],
    ids=["a resident's pipeline", "the first line", "a loop", "a script that goes on"],
)
def test_a_crash_anywhere_in_a_run_is_an_error(project, lines):
    project.commit({"work.sh": "true\n", "outer.sh": "sh work.sh\necho cost 1\n", **config(*lines)})
    done = project.run("compare", project.series({"work.sh": "kill -SEGV $$\n"}))
    assert done.returncode == 2 and "0001" in done.stdout + done.stderr


def test_a_client_that_dies_of_a_broken_pipe_is_an_error(project):
    failing = "import sys\nsys.exit('BrokenPipeError: [Errno 32] Broken pipe')\n"
    project.commit({"client.py": "", **config("run: python3 -S client.py | cat; echo cost 1")})
    assert project.run("compare", project.series({"client.py": failing})).returncode == 2


@pytest.mark.slow
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core")
@pytest.mark.parametrize(("removed", "verdict"), [(True, "slower"), (False, "faster")])
def test_a_program_with_threads_gets_cores(project, monkeypatch, removed, verdict):
    """Its cost is the work of its busiest thread, and OpenMP starts a thread for each core that it has."""
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)  # which a Dask cluster of an earlier test sets in this process
    serial = """#include <omp.h>
#include <stdio.h>
#include <time.h>
int main(void) {
    int threads = 1;
    // here
    { threads = omp_get_num_threads(); for (clock_t until = clock() + 20000; clock() < until;) {} }
    printf("cost %d\\n", 1200 / threads);
}
"""
    sources = [serial.replace("// here", "#pragma omp parallel"), serial][:: 1 if removed else -1]
    project.commit({"main.c": sources[0]})
    result = project.compare(project.series({"main.c": sources[1]}), build="cc -fopenmp main.c -o app", run="./app")
    assert result.scenarios[0].overall.verdict == verdict and result.scenarios[0].horizon.cores > 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "extra"),
    [
        (SERVING, "(turn % 500 ? 0 : 25000)"),
        (SERVING, "(turn % 2000 ? 0 : 100000)"),
        (SERVING, "(turn > 2000 ? 50 : 0)"),
        (COUNTING, "(run % 50 ? 0 : 2500)"),
    ],
    ids=["every 500th turn", "every 2000th turn", "after 2000 turns", "every 50th run"],
)
def test_a_periodic_or_late_cost_is_no_pass(project, long_trials_of_full_length, script, extra):
    project.commit({"cost.sh": script, **config("run: sh cost.sh", f"resident: {script is SERVING}")})
    result = project.compare(project.series({"cost.sh": ("+ 0", f"+ {extra}")}), gate=True, budget="20m")
    assert result.status == 1 and result.scenarios[0].overall.percent > 25 and "long_trials" in codes(result)


def test_a_leak_is_no_pass(project):
    script = "import sys\nkept = []\nfor _ in sys.stdin:\n    made = b'x' * 9000\n    print('cost 100', flush=True)\n"
    project.commit({"serve.py": script, **config("run: python3 -S serve.py", "resident: true")})
    result = project.compare(project.series({"serve.py": ("    print", "    kept.append(made + b'y')\n    print")}))
    assert (result.status, gaps(result)) == (3, {"memory_grows"})


def test_a_wait_that_has_moved_behind_the_answer_is_no_pass(project):
    script = "import sys, time\nfor _ in sys.stdin:\n    time.sleep(0.001)\n    print(flush=True)\n"
    project.commit({"serve.py": script, **config("run: python3 -S serve.py", "resident: true", "metric: wall")})
    series = project.series({"serve.py": script.replace("    time.sleep(0.001)\n", "") + "    time.sleep(0.004)\n"})
    assert project.compare(series, gate=True).status == 1


@pytest.mark.slow
@pytest.mark.parametrize("resident", [False, True])
def test_a_dearer_start_is_reported(project, resident):
    script = "true\n" + SERVING if resident else "[ -e $ABTEST_STATE/on ] || true\n: >$ABTEST_STATE/on; echo cost 100\n"
    project.commit({"cost.sh": script, **config("run: sh cost.sh", f"resident: {resident}")})
    result = project.compare(project.series({"cost.sh": ("true", "sleep 0.5")}), threshold=50)
    assert "slow_start" in codes(result) and result.scenarios[0].horizon.start_up[1] > 0.5


@pytest.mark.slow
@pytest.mark.parametrize(("metric", "one_in", "times"), [("cost", 10, 3), ("allocations", 3, 4)])
def test_a_scenario_that_reads_its_seed_gets_enough_seeds(project, metric, one_in, times):
    project.commit({"cost.sh": f"echo $((100 * 1)) {metric} # $ABTEST_SEED\n"})
    series = project.series({"cost.sh": ("* 1", f"* (ABTEST_SEED % {one_in} ? 1 : {times})")})
    result = project.compare(series, run="sh cost.sh", metric=rf"(\d+) {metric}", gate=True, budget="10s")
    assert result.status != 0 and result.scenarios[0].horizon.seeds > 10


def test_the_report_states_its_horizon(project, long_trials_of_full_length):
    project.commit({"cost.sh": SERVING, **config("run: sh cost.sh", "resident: true")})
    result = project.compare(project.series({"cost.sh": ("+ 0", "- 0")}))
    assert result.status == 0 and result.scenarios[0].horizon.longest >= 6000
    assert "turns in a row" in " ".join(project.run("report").stdout.split())


def test_an_untracked_file_of_the_uncommitted_change_is_measured(project):
    project.commit({"cost.sh": "echo cost 100\n"})
    project.write({"cost.sh": "echo cost $((100 + $(cat extra || echo 0)))\n", "extra": "50\n"})
    assert round(project.compare(**SHELL).scenarios[0].overall.percent) == 50


def test_a_slow_part_in_a_submodule_that_is_not_checked_out_is_no_pass(project, tmp_path):
    part = Project(tmp_path / "part").commit({"extra": "50\n"})
    (project.top / "part").mkdir()
    project.git("update-index", "--add", "--cacheinfo", f"160000,{part},part")
    project.commit({"cost.sh": "echo cost 100\n"})
    series = project.series({"cost.sh": "echo cost $((100 + $(cat part/extra || echo 0)))\n"})
    result = project.compare(series, build="test -d part", **SHELL)  # as autoreconf needs its empty folder
    assert (result.status, gaps(result)) == (3, {"input_absent"})


def test_a_slow_part_that_git_lfs_has_not_fetched_is_no_pass(project):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'1' * 64}\nsize 9\n"
    project.commit({".gitattributes": "*.bin filter=lfs\n", "extra.bin": pointer, "cost.sh": "echo cost 100\n"})
    result = project.compare(project.series({"cost.sh": "echo cost $((100 + $(cat extra.bin || echo 0)))\n"}), **SHELL)
    assert (result.status, gaps(result)) == (3, {"input_absent"})


@pytest.mark.skipif(not shutil.which("tmux"), reason="no tmux")
def test_cpu_with_a_server_in_a_running_tmux_is_no_pass(project, tmp_path_factory):
    tmux = ["tmux", "-S", str(tmp_path_factory.mktemp("t") / "s")]
    subprocess.run([*tmux, "new-session", "-d", "sleep 600"], check=True)
    try:
        setup = f"setup: {' '.join(tmux)} new-window -d 'sleep 5'"
        project.commit({**shell_program(0), **config(setup, "run: sh cost.sh", "metric: cpu")})
        result = project.compare(project.series(shell_program(1)), threshold=500)
    finally:
        subprocess.run([*tmux, "kill-server"], check=True)
    assert (result.status, gaps(result)) == (3, {"servers_unseen"})


@pytest.mark.parametrize(
    ("after", "claim", "verdict"),
    [(120, "10x faster", "overstated"), (556, "2.0x faster", "overstated"), (505, "2.0x faster", "confirmed")],
)
def test_a_claim_is_held_to_its_digits(project, after, claim, verdict):
    project.commit({"cost.sh": "echo cost 1000\n"})
    result = project.verify(project.series({"cost.sh": f"echo cost {after}\n"}), claim, **SHELL)
    assert result.scenarios[0].claim.verdict == verdict


def test_a_timeout_is_not_charged_to_a_count(project):
    project.commit({"cost.sh": "echo 100 allocations\n", **config("run: sh cost.sh", "timeout: 1s", "metric: wall")})
    series = project.series({"cost.sh": "sleep 60\n"})
    (scenario,) = project.bisect(series, metric=r"(\d+) allocations").scenarios
    assert scenario.status in (2, 3) and scenario.overall.verdict == "inconclusive" and not scenario.findings
