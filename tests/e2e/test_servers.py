"""Servers on loopback, under the real load tools. Each change is severalfold."""

import os
import re
import shutil
from pathlib import Path

import pytest

from abtest.errors import AbtestError
from abtest.experiments import lookup
from tests.project import SPACER, codes, config, gaps

SERVER = f"""import http.server, itertools, os, time
NAP = 0.001{SPACER}FAILS_EVERY = 10**9{SPACER}numbers = itertools.count(1)
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def do_GET(self):
        fails = next(numbers) % FAILS_EVERY == 0
        time.sleep(0 if fails else NAP)
        self.send_response_only(500 if fails else 200)
        self.send_header("Content-Length", "0")
        self.end_headers()
time.sleep(0.2)
http.server.ThreadingHTTPServer(("127.0.0.1", int(os.environ["ABTEST_PORT"])), Handler).serve_forever()
"""
SETUP, URL = "setup: python3 server.py &", "http://127.0.0.1:$ABTEST_PORT/"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def by_name(result):
    return {each.metric.name: each.overall for each in result.scenarios}


def test_each_arm_has_its_own_port_and_its_server_is_waited_for(project):
    server = "sleep 0.2; echo $ABTEST_PORT >$ABTEST_STATE/up; sleep 600"
    run = f"run: echo $(cat $ABTEST_STATE/up) $(cat n) >>{project.top.parent}/ports; echo $ABTEST_PORT cost $(cat n)"
    project.commit({"n": "100", **config(f"setup: ({server}) &", "ready: test -s $ABTEST_STATE/up", run)})
    result = project.compare(project.series({"n": "150"}), budget="1s")
    last_round = {tuple(line.split()) for line in (project.top.parent / "ports").read_text().splitlines()[-4:]}
    assert len(last_round) == len(dict(last_round)) == 2 and "output_changed" not in codes(result)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core")
def test_server_and_client_get_separate_cores(project):
    cores = "grep Cpus_allowed_list /proc/self/status"
    lines = f"setup: {cores} >$ABTEST_STATE/s; sleep 600 &", "ready: 'true'"
    project.commit(
        {"n": "1", **config(*lines, f'run: test "$({cores})" != "$(cat $ABTEST_STATE/s)"; echo cost $(cat n)')}
    )
    assert len(project.compare(project.series({"n": "2"}), budget="1ms").scenarios[0].cpus) > 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ("(sleep 0.1; echo cannot bind $ABTEST_PORT) &", r"(?s)cannot bind \d+.*No server of `setup` is running"),
        ("sleep 600 $ABTEST_PORT &", "has not come up"),
        ("sleep 600 $ABTEST_PORT", "End a server's command with `&`"),
    ],
)
def test_a_server_that_does_not_come_up(project, setup, message):
    timeout = 10 if "bind" in setup else 0.2
    project.commit({"n": "1", **config(f"setup: {setup}", "run: echo cost 1", f"timeout: {timeout}")})
    with pytest.raises(AbtestError, match=message):
        project.compare(project.series({"n": "2"}))


def test_a_client_that_is_the_bottleneck_is_named_even_on_a_busy_core(project, busy_core):
    spin = "run: i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done; . ./n; echo cost $n"
    project.commit({"n": "n=1", **config("setup: sleep 600 &", "ready: 'true'", spin)})
    assert "client_bound" in codes(project.compare(project.series({"n": "n=2"}), budget="1s"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "run",
    [
        pytest.param(f"wrk -t1 -c2 -s own.lua {URL}", marks=needs("wrk")),
        pytest.param(f"oha -n 40 -c 2 {URL}", marks=needs("oha")),
    ],
)
def test_http_load(project, run):
    metric = f"metric: [{run.split()[0]}, p50]"
    own_script = f'io.open("{project.top.parent}/loaded", "w")'
    project.commit({"server.py": SERVER, "own.lua": own_script, **config(SETUP, f"run: {run}", metric)})
    found = by_name(project.compare(project.series({"server.py": ("0.001", "0.04")}), budget="8s"))
    assert found["requests"].percent > 200 and found["p50"].before >= 1 and found["p50"].after > 3 * found["p50"].before
    assert (project.top.parent / "loaded").exists() == run.startswith("wrk")


@pytest.mark.slow
@pytest.mark.parametrize(
    "run",
    [
        pytest.param(f"wrk -t1 -c1 {URL}", marks=needs("wrk")),
        pytest.param(f"oha -n 100 -c 1 {URL}", marks=needs("oha")),
    ],
)
def test_requests_that_fail_are_no_speed(project, run):
    """Half of them fail at once, so the tool itself reports twice the rate."""
    server = SERVER.replace("0.001", "0.01")
    project.commit({"server.py": server, **config(SETUP, f"run: {run}", f"metric: {run.split()[0]}")})
    result = project.compare(project.series({"server.py": ("10**9", "2")}), budget="1s")
    assert "failed_work" in gaps(result) and result.status != 0 and result.scenarios[0].overall.percent > -35


@pytest.mark.slow
@needs("redis-server")
def test_the_recipe_for_redis(project):
    page = (Path(__file__).parents[2] / "docs/servers.md").read_text()
    recipe = re.search(r"(?ms)^```yaml\n(.*?)^```", page)[1]
    assert len(recipe.splitlines()) <= 6
    rules = "all:\n\tinstall -D server.sh src/redis-server\n\tln -s $$(command -v redis-benchmark) src\n"
    project.commit({"abtest.yaml": recipe, "Makefile": rules, "server.sh": '#!/bin/sh\nexec redis-server "$@"\n'})
    series = project.series({"server.sh": ('"$@"', '"$@" --hz 11')})
    assert set(by_name(project.compare(series, budget="1s"))) == {"SET", "GET"}
    result = project.compare(series, metric="p99", budget="1s")
    assert result.scenarios[0].overall.before > 0 and min(lookup.trials(result.id)[0].requests) >= 40_000


@pytest.mark.slow
@needs("memtier_benchmark")
def test_memtier(project):
    load = "run: memtier_benchmark -s 127.0.0.1 -p $ABTEST_PORT -t 1 -c 2"
    setup = "setup: redis-server --bind 127.0.0.1 --port $ABTEST_PORT $(cat options) &"
    project.commit({"options": "", **config(setup, load, "metric: [memtier, p50]")})
    result = project.compare(project.series({"options": "--maxmemory 1"}), budget="1s")  # so that each SET fails
    assert "failed_work" in gaps(result) and by_name(result)["p50"].before > 0
    with pytest.raises(AbtestError, match="when it was due"):
        project.compare(project.top.parent / "series", run=f"{load[5:]} --rate-limiting 100", metric="p99")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("run", "rate", "sizes"),
    [
        pytest.param(
            "sysbench cpu --events=40 --cpu-max-prime=$(cat n) run",
            "events",
            ("2000", "30000"),
            marks=needs("sysbench"),
        ),
        pytest.param(
            "fio --name=a --rw=read --directory=$ABTEST_STATE --size=32m --invalidate=0 --bs=$(cat n)",
            "a read",
            ("4k", "1m"),
            marks=needs("fio"),
        ),
    ],
)
def test_tools_that_need_no_server(project, run, rate, sizes):
    project.commit({"n": sizes[0], **config(f"run: {run}", f"metric: [{run.split()[0]}, p50]")})
    found = by_name(project.compare(project.series({"n": sizes[1]}), budget="2s"))
    assert set(found) == {rate, "p50"} and all(effect.percent > 300 for effect in found.values())


@pytest.mark.slow
def test_an_explanation_shows_what_the_server_waits_for(project):
    lines = "run: echo cost $((100 + $(cat n)))", "waits: echo 1000 running; echo $(cat n)0 Lock:a"
    project.commit({"n": "1", **config(*lines)})
    project.compare(project.series({"n": "100"}), explain=True, budget="5s")
    report = " ".join(project.run("report").stdout.split())
    assert "sessions wait longer for Lock:a: 50% of their time, against 1%" in report and "Lock:a 1% 50%" in report
