import os
import shutil
import subprocess

import pytest

import abtest
from abtest.execution.running import profiles
from tests.project import COST, config

SERVER = """#include <stdio.h>
volatile long sink;
__attribute__((noinline)) void steady(void) { for (long i = 0; i < ROUNDS; i++) sink++; }
__attribute__((noinline)) void grown(void) { for (long i = 0; i < ROUNDS * 0; i++) sink++; }
int main(int count, char **words)
{
	for (;;) {
		FILE *in = fopen(words[1], "r");
		fgetc(in), fclose(in);
		sink = 0, steady(), grown();
		FILE *out = fopen(words[2], "w");
		fprintf(out, "cost %ld\\n", sink), fclose(out);
	}
}
"""
AS_NOBODY = "setpriv --reuid=65534 --securebits=+no_setuid_fixup --inh-caps=+dac_override --ambient-caps=+dac_override"


def served(project, rounds, wrapper="env"):
    """The server starts as from a wrapper script: after some execs, and with a child that it never reaps."""
    pipes = "$ABTEST_STATE/in $ABTEST_STATE/out"
    setup = f"mkfifo {pipes}; (sleep 0.1 & exec env {wrapper} ./app {pipes}) &"
    lines = [f"setup: {setup}", "run: echo >$ABTEST_STATE/in; cat $ABTEST_STATE/out"]
    project.commit({"main.c": SERVER, **config(*lines, top=f"build: cc -O1 -DROUNDS={rounds} main.c -o app")})
    return project.series({"main.c": ("ROUNDS * 0", "ROUNDS * 1")})


@pytest.mark.slow
@pytest.mark.parametrize("image", [None, "c"])
def test_a_servers_function_grows(project, request, monkeypatch, image):
    if image:
        request.getfixturevalue("engine")
    elif not shutil.which("perf") or subprocess.run(["perf", "stat", "true"], capture_output=True).returncode:
        pytest.skip("perf is missing or not allowed")
    monkeypatch.setattr(profiles, "_CYCLES", (0.1,))
    profile = abtest.profile(served(project, 5_000_000), image=image, metric=COST).scenarios[0].profile
    grown = next(function for function in profile.functions if function.name == "grown")
    assert grown.before < 1 and grown.after > 20
    rows = [row.name for row in profile.explanation.functions if row.name != "(waiting)"]  # as for a busy core
    assert rows[0] == "grown" and not profile.explanation.missing
    events = [counter.name for counter in profile.counters] + profile.missing_counters
    assert {"task-clock", "cache-misses", "stalled-cycles-frontend"} <= set(events)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("valgrind"), reason="no valgrind")
@pytest.mark.parametrize("wrapper", ["env", *[AS_NOBODY] * (os.getuid() == 0)], ids=lambda wrapper: wrapper.split()[0])
def test_instructions_cover_a_server(project, wrapper):
    overall = project.compare(served(project, 2_000_000, wrapper), metric="instructions", budget="1s", layouts=False)
    effect = overall.scenarios[0].overall
    assert effect.after - effect.before == pytest.approx(6 * 2_000_000, rel=0.35)
