"""A benchmark's ratio under abtest is the one that the harness gives when it is run plainly on both ends."""

import json
import os
import re
import subprocess

import pytest

from tests import ecosystems
from tests.awkward import AWKWARD
from tests.project import config

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("harnesses_at_hand")]
# Each ratio is near 1 or near 10. One that is misread falls on the other side, and noise gets nowhere near that.
AGREEMENT = 3


def plainly(project, awkward, tmp_path):
    env = {**os.environ, "ABTEST_CACHE": str(tmp_path / "plain cache"), "CRITERION_HOME": "criterion"}
    building = "\n".join(awkward.config.get(step, "") for step in ("fetch", "build"))
    subprocess.run(building, shell=True, check=True, env=env, capture_output=True)
    env["HOME"] = str(tmp_path)  # where asv describes the machine
    output = subprocess.check_output(awkward.plainly, shell=True, env=env, text=True)
    project.git("clean", "-dfq", "--exclude=target", "--exclude=main.o")
    return awkward.read(output)


def by_word(rows):
    """Each word's ratios, in the harness's order."""
    ratios = {}
    for name, ratio in rows:
        ratios.setdefault(re.search("lazy|shared|prints|seldom|brief|fails", name)[0], []).append(ratio)
    return ratios


@pytest.mark.parametrize("awkward", AWKWARD.values(), ids=AWKWARD)
def test_ratios_agree_with_the_real_tool(project, tmp_path, awkward):
    if not ecosystems.is_present(awkward.recipe):
        pytest.skip("its tools are missing")
    project.commit({**awkward.files, "abtest.yaml": json.dumps(awkward.config), ".gitignore": "target\nmain.o\n"})
    before = plainly(project, awkward, tmp_path)
    project.write({name: ("1007", "10007") for name, text in awkward.files.items() if "1007" in text})
    after = plainly(project, awkward, tmp_path)
    truth = by_word((name, new / old) for (name, old), (_, new) in zip(before, after, strict=True))
    result = project.compare(budget="1ms", layouts=False, precision=100)  # which has all benchmarks timed
    found = by_word((s.metric.name, 1 + s.overall.percent / 100) for s in result.scenarios)
    assert truth["shared"][1] > AGREEMENT > truth["shared"][0] and result.status != 0
    assert found.keys() == truth.keys()
    if truth.pop("brief", None):  # so short a time has no steady ratio, but one cold iteration takes microseconds
        assert next(s.overall.before for s in result.scenarios if "brief" in s.metric.name) < 200
    for word, ratios in truth.items():
        for ours, theirs in zip(found[word], ratios, strict=True):
            assert 1 / AGREEMENT < ours / theirs < AGREEMENT, (word, found, truth)


def with_asv(project, benchmarks, lib, run="python3 -m asv run"):
    files = {"asv.conf.json": "{}", "benchmarks/__init__.py": "", "benchmarks/all.py": benchmarks, "lib.py": lib}
    project.commit({**files, **config(f"run: {run}", "metric: asv")})


def test_each_asv_benchmark_has_a_process_and_setup_cache_runs_once(project, tmp_path):
    benchmarks = f"""import lib, os
class Suite:
    params = [1, 2]
    def setup_cache(self):
        with open("{tmp_path}/log", "a") as log:
            print(os.getcwd(), os.stat(".").st_ctime_ns, os.getppid(), file=log)
        return len(b"x" * 400_000_000)
    def peakmem_it(self, cache, number):
        b"x" * lib.SIZE
"""
    with_asv(project, benchmarks, "SIZE = 50_000_000\n")
    result = project.compare(project.series({"lib.py": "SIZE = 200_000_000\n"}), budget="1ms")
    assert [scenario.overall.percent > 100 for scenario in result.scenarios] == [True, True]
    parents = [line.split()[-1] for line in (tmp_path / "log").read_text().splitlines()]
    assert len(parents) == len(set(parents))  # no run made it for each of its parameters


def test_an_asv_benchmarks_own_warm_up_stays(project):
    lib = "import time\nSTART = []\ndef work():\n    START[:] = START or [time.time()]\n"
    lib += "    time.sleep(0.001 if time.time() > START[0] + 0.4 else 0.03)\n"
    with_asv(project, "import lib\ndef time_it():\n    lib.work()\ntime_it.warmup_time = 0.5\n", lib)
    overall = project.compare(project.series({"lib.py": ("0.001", "0.01")}), budget="1ms").scenarios[0].overall
    assert overall.before < 0.005 and overall.percent > 100


def test_pyperf_may_time_a_command(project):
    run = "run: python3 -m pyperf command -p1 -n2 --loops 2 sh nap.sh"
    project.commit({"nap.sh": "sleep 0.01\n", **config(run, "metric: pyperf")})
    result = project.compare(project.series({"nap.sh": "sleep 0.1\n"}), budget="1ms")
    assert result.scenarios[0].overall.percent > 100
