"""A real scheduler and real workers on loopback, each with a home of its own."""

import json
import os
import random
import shutil
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from distributed import Client

import abtest
from abtest import places
from abtest.errors import AbtestError
from abtest.execution.building.sources import BATCH
from abtest.experiments import lookup
from abtest.report import formats
from benchmarks.cluster import faults
from benchmarks.cluster.hosts import Hosts
from tests.project import SHELL, c_program, codes, config, ids, shell_program


@pytest.fixture
def hosts(tmp_path):
    with closing(Hosts(tmp_path / "hosts")) as made:
        yield made
        assert made.left_behind() == []


@pytest.mark.slow
def test_two_kinds_disagree_and_the_search_goes_where_it_is_slower(project, hosts):
    hosts.add("--label", "big")
    hosts.add("--label", "small")
    project.commit(shell_program(0, 0))
    only_there = {"cost.sh": shell_program(1, "80 * $(test $ABTEST_MACHINE = small && echo 1 || echo 0)")["cost.sh"]}
    result = project.bisect(project.series(only_there), cluster=hosts.address, **SHELL)
    (scenario,) = result.scenarios
    assert [(row.kind, row.overall.verdict, row.status) for row in scenario.machines] == [
        ("big", "same", 0),
        ("small", "slower", 1),
    ]
    (finding,) = scenario.findings
    assert (result.status, scenario.machine, ids(finding.hunks)) == (1, "small", ["0001#2"])
    assert [(row.kind, round(row.overall.percent)) for row in finding.machines] == [("big", 0), ("small", 8)]
    assert formats.render(result, "text").splitlines()[2] == "The machines disagree: slower on small, the same on big."
    assert "| big |" in formats.render(result, "markdown") and "By machine" in formats.render(result, "html")
    assert scenario.overall.confidence == pytest.approx(0.975)
    assert project.run("report", "--format", "csv").stdout.splitlines()[0].endswith(",value,machine,host")
    listed = project.run("doctor", "--cluster", hosts.address).stdout
    assert "label big" in listed and listed.count("idle") == 2


@pytest.mark.slow
def test_a_kind_that_was_not_searched_is_not_passed_over(project, hosts):
    hosts.add("--label", "big")
    hosts.add("--label", "small")
    project.commit(shell_program(0, 0))
    on = "{} * $(test $ABTEST_MACHINE = {} && echo 1 || echo 0)".format
    series = project.series(shell_program(on(200, "big"), on(80, "small")))
    result = project.bisect(series, cluster=hosts.address, **SHELL)
    assert "The findings do not explain small's slowdown." in " ".join(formats.render(result, "text").split())
    series = project.series(shell_program(on(-200, "big"), on(80, "small")), name="signs")
    result = project.bisect(series, cluster=hosts.address, find="faster", **SHELL)
    assert (result.status, result.scenarios[0].machine) == (1, "big")
    assert formats.render(result, "text").startswith("Slower on small.\n+8.0%")
    assert 'message="Slower on small."' in formats.render(result, "junit")
    assert list(json.loads(formats.render(result, "bencher"))) == ["run/printed/big", "run/printed/small"]


def test_a_build_is_made_once_and_runs_with_layouts_on_hosts_of_other_paths(project, hosts, tmp_path):
    hosts.add(count=2)
    build = f"echo >>{tmp_path}/builds; cc -O1 -g -shared -fPIC work.c -o libwork.so"
    build += ' && cc main.c -o app -L. -lwork -Wl,-rpath,"$PWD"'
    main = '#include <stdio.h>\nint work(void);\nint main(void) { printf("cost %d\\n", work()); }\n'
    work = "int other(void) { return 1; }\nint work(void) { return 1000; }\n"
    project.commit({"main.c": main, "work.c": work, **config("run: ./app", top=f"build: {json.dumps(build)}")})
    result = project.compare(project.series({"work.c": ("1000", "1500")}), cluster=hosts.address)
    assert round(result.scenarios[0].overall.percent) == 50 and "libwork.so" in result.scenarios[0].layouts.varied
    assert codes(result).isdisjoint({"layouts_fixed", "unrepeatable_build", "worker_set_aside"})
    assert len({trial.host for trial in lookup.trials(result.id)}) == 2
    assert (tmp_path / "builds").read_text() == "\n" * 4  # each end, and its twin


def test_a_question_that_is_asked_before_the_client_listens_is_asked_again(project, hosts, monkeypatch):
    subscribe = Client.subscribe_topic
    monkeypatch.setattr(Client, "subscribe_topic", lambda *given: threading.Timer(1.5, subscribe, given).start())
    hosts.add()
    project.commit(shell_program(0))
    assert project.compare(project.series(shell_program(500)), cluster=hosts.address, **SHELL).status == 1


@pytest.mark.slow
def test_large_files_travel_in_pieces(project, hosts):
    hosts.add(count=2)
    check = f"cmp large made -n {2 * BATCH + 2} && test $(wc -c <made) = {4 * BATCH + 4}"
    settings = config("run: sh cost.sh", f"check: {check}", top="build: cat large large >made")
    project.commit({**shell_program(0), "large": random.Random(1).randbytes(2 * BATCH + 2), **settings})
    result = project.compare(project.series(shell_program(500)), cluster=hosts.address)
    assert round(result.scenarios[0].overall.percent) == 50 and "worker_set_aside" not in codes(result)
    assert len({trial.host for trial in lookup.trials(result.id)}) == 2


@pytest.mark.slow
@pytest.mark.parametrize("phase", ["build", "run"])
def test_a_broken_host_is_set_aside_and_makes_no_hunk_untestable(project, hosts, phase):
    hosts.add(env={"BROKEN": phase})
    hosts.add()
    project.commit(shell_program(0, 0, 0, 0))
    commands = {"build": 'test "$BROKEN" != build', "run": 'test "$BROKEN" != run && sh cost.sh'}
    # The patches between the ends are built at the same time, and so on both.
    series = project.series(*(shell_program(cost, 0, 0, 0) for cost in (1, 2, 3)), shell_program(3, 1, 500, 1))
    result = project.bisect(series, cluster=hosts.address, until="found", **commands)
    assert [(ids(f.hunks), f.needs) for f in result.scenarios[0].findings] == [(["0004#2"], [])]
    (note,) = [notice.text for notice in result.warnings if notice.code == "worker_set_aside"]
    assert "tls://127.0.0.1:" in note and f"{phase} failed with status 1" in note


@pytest.mark.slow
def test_a_worker_that_joins_late_takes_part(project, hosts):
    hosts.add()
    project.commit(shell_program(0))
    series, late = project.series({"cost.sh": ("1000", "$((1000 + ABTEST_SEED % 100))")}), []

    def hear(text):
        if "trial 3" in text and not late:
            late.extend(hosts.add())

    result = project.compare(series, cluster=hosts.address, precision=0.01, budget="15s", progress=hear, **SHELL)
    assert len({trial.host for trial in lookup.trials(result.id)}) == 2


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(len(faults.FAULTS)), ids=faults.FAULTS)
def test_faults(tmp_path, seed):
    assert faults.attempt(seed, tmp_path / "repo") is None


@pytest.mark.slow
def test_other_commands_on_a_cluster(project, hosts, tmp_path):
    hosts.add(count=2)
    there = ["--cluster", hosts.address]
    loop = "volatile int n = 0; for (int i = 0; i < {}; i++) n++; return n / 10000;"
    project.commit({**c_program(loop.format(10**6)), **config("run: ./app", top="build: cc main.c -o app")})
    project.commit(c_program(loop.format(10**7)))
    assert project.json("history", "HEAD~..", *there)["status"] == 1
    assert project.json("verify", "HEAD", "--claim", "no slowdown", *there)["status"] == 1
    assert project.json("compare", "HEAD", "--budget", "1ms", *there)["status"] == 3
    assert project.json("resume", "--budget", "2m")["status"] == 1
    assert project.json("explain")["scenarios"][0]["explanation"]["functions"][0]["name"] == "f1"
    project.run("export", "-o", tmp_path / "bundle.zip")
    assert project.json("replay", tmp_path / "bundle.zip", "--runner", "local", *there)["status"] == 1
    project.json("compare", "HEAD", "--budget", "1ms")
    moved = project.json("resume", "--budget", "2m", *there)
    assert moved["status"] == 1 and "trials_not_reused" in [notice["code"] for notice in moved["warnings"]]
    project.json("compare", "HEAD")
    assert "has a verdict from this host" in project.run("resume", "--budget", "20m", *there).stderr
    assert project.json("explain", *there)["scenarios"][0]["explanation"]["functions"][0]["name"] == "f1"


def test_another_abtest_is_refused(project, hosts, tmp_path):
    shutil.copytree(Path(abtest.__file__).parent, tmp_path / "other/abtest")
    (tmp_path / "other/abtest/new.py").write_text("NEW = 1\n")
    hosts.add(env={"PYTHONPATH": str(tmp_path / "other")})
    project.commit(shell_program(0))
    with pytest.raises(AbtestError, match=r"Its abtest is 0\.\S+, and this one is 0\.\S+ Install the same"):
        project.compare(project.series(shell_program(500)), cluster=hosts.address, **SHELL)


def test_with_tls_only_the_certificate_lets_a_client_in(project, tmp_path):
    ours, theirs = (tmp_path / name for name in ("ours", "theirs"))
    assert [project.run("cluster", "init", folder).returncode for folder in (ours, theirs, ours)] == [0, 0, 2]
    assert (ours / "member.key").stat().st_mode & 0o077 == 0
    shutil.copy(ours / "authority.pem", theirs)  # so that it is the scheduler that refuses
    project.commit(shell_program(0))
    series = project.series(shell_program(500))
    with closing(Hosts(tmp_path / "hosts", "tls", ("--tls", str(ours)))) as hosts:
        hosts.add()
        assert project.compare(series, cluster=hosts.address, tls=ours, **SHELL).status == 1
        with pytest.raises(AbtestError, match="has no authority"):
            project.compare(series, cluster=hosts.address, tls=tmp_path, **SHELL)
        plain = hosts.address.replace("tls", "tcp")
        for options in ({"cluster": hosts.address, "tls": theirs}, {"cluster": hosts.address}, {"cluster": plain}):
            with pytest.raises(AbtestError, match="has refused"):
                project.compare(series, **options, **SHELL)


@pytest.mark.parametrize("command", ["worker", "cluster start", "doctor --cluster", "compare --cluster"])
def test_beyond_loopback_there_is_no_way_without_tls(project, command, monkeypatch):
    """The address is refused by its text. Should that fail, no socket could be made to reach it."""
    monkeypatch.setattr("socket.socket.__init__", None)
    done = project.run(*command.split(), "tcp://example.invalid:8786")
    assert done.returncode == 2 and "--let-anyone-run-code" in done.stderr


@pytest.mark.slow
def test_the_python_api_takes_a_client_of_plain_dask_workers(project, tmp_path):
    from distributed import Client, LocalCluster

    project.commit(shell_program(0))
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **where) as cluster, Client(cluster) as client:
        result = project.compare(project.series(shell_program(500)), cluster=client, **SHELL)
        assert client.status == "running"
    assert result.status == 1 and ", tools " in result.scenarios[0].machines[0].kind


@pytest.mark.slow
def test_in_docker(project, hosts, engine):
    hosts.add("--runner", "docker", count=2)
    project.commit(
        {**c_program("return 0;", "return 0;"), **config("run: ./app", top="image: c\nbuild: cc main.c -o app")}
    )
    result = project.bisect(project.series(c_program("return 1;", "return 500;")), cluster=hosts.address)
    assert ids(result.scenarios[0].findings[0].hunks) == ["0001#2"] and result.conditions.runner == "docker"
    with pytest.raises(AbtestError, match="started with --runner docker"):
        project.compare(project.series(c_program("return 1;"), name="other"), runner="local", cluster=hosts.address)
    for volume in engine.volumes.list(filters={"label": "abtest=cache"}):
        if str(hosts.folder) in volume.attrs["Labels"].get("abtest.client", ""):
            volume.remove()


def test_bundles_that_are_mailed_back_make_the_same_table(project, tmp_path, monkeypatch):
    project.commit(shell_program(0))
    series = project.series(shell_program("${SLOW:-0}"))
    project.compare(series, **SHELL)
    project.run("export", "-o", tmp_path / "mine.zip")
    monkeypatch.setenv("SLOW", "80")
    project.run("replay", tmp_path / "mine.zip", "--runner", "local")
    project.run("export", "-o", tmp_path / "yours.zip")
    merged = project.json("report", "--merge", tmp_path / "mine.zip", tmp_path / "yours.zip")
    rows = merged["scenarios"][0]["machines"]
    assert [(row["overall"]["verdict"], row["overall"]["confidence"]) for row in rows] == [
        ("same", 0.975),
        ("slower", 0.975),
    ]
    assert merged["status"] == 1
    assert "twice" in project.run("report", "--merge", tmp_path / "mine.zip", merged["id"]).stderr
    project.run("resume", "--threshold", "20")
    project.run("export", "-o", tmp_path / "lax.zip")
    assert "threshold" in project.run("report", "--merge", tmp_path / "lax.zip", tmp_path / "mine.zip").stderr
    project.compare(project.series(shell_program(1), name="other"), budget="1ms", **SHELL)
    project.run("export", "-o", tmp_path / "other.zip")
    assert (
        "differ in their base or series"
        in project.run("report", "--merge", tmp_path / "mine.zip", tmp_path / "other.zip").stderr
    )


def test_with_no_cluster_dask_is_not_imported(project):
    project.commit(shell_program(0))
    project.write(shell_program(500))
    code = "import abtest, sys; abtest.compare(run='true', budget='1ms'); print('dask' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.slow
def test_another_account_cannot_use_a_cluster_on_loopback(project, hosts, tmp_path, monkeypatch):
    hosts.add()
    project.commit(shell_program(0))
    series, options = project.series(shell_program(500)), {"cluster": hosts.address, "build": f"touch {tmp_path}/ran"}
    assert places.loopback_certificates().parent.stat().st_mode & 0o077 == 0
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "another account"))
    with pytest.raises(AbtestError, match="has refused"):
        project.compare(series, **options, **SHELL)
    with pytest.raises(OSError):
        Client(hosts.address.replace("tls", "tcp"), timeout=2)
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_runs_do_not_get_the_settings_of_dasks_nanny(project):
    from distributed import LocalCluster

    project.commit({"cost.sh": "echo cost 100\n"})
    series = project.series({"cost.sh": "echo cost 110$MALLOC_TRIM_THRESHOLD_$OMP_NUM_THREADS\n"})
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **where) as cluster, Client(cluster) as client:
        assert client.submit(os.getenv, "MALLOC_TRIM_THRESHOLD_").result()
        assert project.compare(series, cluster=client, **SHELL).scenarios[0].overall.after == pytest.approx(110)


@pytest.mark.slow
def test_a_scheduler_that_restarts_as_the_client_starts(project, hosts, monkeypatch):
    def restarted_after(client, *given):
        subscribe(client, *given)
        if len(hosts.started) == 2:
            hosts.scheduler.kill()
            hosts.scheduler.wait()
            hosts.start_scheduler()

    subscribe = Client.subscribe_topic
    monkeypatch.setattr(Client, "subscribe_topic", restarted_after)
    hosts.add()
    project.commit(shell_program(0))
    try:
        assert project.compare(project.series(shell_program(500)), cluster=hosts.address, **SHELL).status == 1
    except AbtestError as error:  # which of the two depends on whether a job was under way
        assert "scheduler" in error.cause
    assert len(hosts.started) == 3


@pytest.mark.parametrize("other", ["build: 'true'", "better: higher"])
def test_experiments_that_measure_different_things_are_not_merged(project, other):
    project.commit(shell_program(0))
    series, names = project.series(shell_program(500)), []
    for setting in ("", other):
        metric = f"metric: {{regex: 'cost (\\d+)', {setting if 'better' in setting else 'better: lower'}}}"
        project.write(config("run: sh cost.sh", metric, top=setting * ("build" in setting)))
        names.append(project.compare(series).id)
    done = project.run("report", "--merge", *names)
    assert done.returncode == 2 and f"differ in their {'build' if 'build' in other else 'metrics'}" in done.stderr
