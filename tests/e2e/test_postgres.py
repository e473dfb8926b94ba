"""The bundled suite's scripts, against the server that Debian installs."""

import contextlib
import os
import re
import socket
import subprocess
from pathlib import Path

import pytest

from abtest import AbtestError, places
from abtest.experiments import lookup
from abtest.planning import suite
from abtest.planning.request import Request
from abtest.stats import latency

SERVERS = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
pytestmark = pytest.mark.skipif(not SERVERS, reason="PostgreSQL is not installed")


@pytest.fixture
def measure(project):
    settings = f"extends: postgres\nbuild: 'true'\nartifacts: [a]\nenv: {{PG_BIN: {SERVERS[-1].parent}}}\n"
    project.commit({"a": "1\n", "abtest.yaml": settings + "params: {settings: work_mem = 77MB; max_connections = 9}\n"})
    series = project.series({"a": "2\n"})

    def one_trial(scenario, **options):
        (result,) = project.compare(series, scenario=scenario, runner="local", budget="0.1s", **options).scenarios
        assert result.overall.trials == 1
        return result

    return one_trial


@pytest.mark.slow
@pytest.mark.parametrize("name", ["wal_insert", "planner_join", "alloc_churn", "select_only", "tpcb_like"])
def test_bundled_scenarios(measure, name):
    result = measure(name, cpus="0")
    assert result.overall.before > 0 and result.affinity == [0]
    assert result.metric.unit == ("ms" if name == "alloc_churn" else "tps")


@pytest.mark.slow
def test_a_pgbench_script_with_its_set_up_and_clients(project, measure):
    project.write({"my.sql": "\ufeffSELECT * FROM mine;\r\n", "make.sql": "CREATE TABLE mine (a int);"})
    assert measure("my.sql", setup_script="make.sql", set={"clients": "2"}).metric.unit == "tps"


@pytest.mark.slow
def test_psql_reads_the_last_number_and_settings_reach_the_server(measure):
    query = "SELECT 1 AS x1, setting::int / 1024 AS mb FROM pg_settings WHERE name = 'work_mem'"
    assert measure("psql", set={"query": query}).overall.before == 77


@pytest.mark.slow
def test_server_and_client_are_pinned_apart(measure):
    query = r"SELECT 10 + substring(pg_read_file('/proc/self/status') FROM 'Cpus_allowed_list:\s*(\d+)\n')::int"
    assert measure("psql", set={"query": query}, cpus="1,0").overall.before == 11


def test_a_checkout_needs_no_config(project):
    chosen = suite.resolve(Request(scenario="wal_insert"), project.top)
    assert chosen.recipe.image == "postgres" and "--without-icu" in chosen.recipe.build


@pytest.mark.slow
def test_planner_join_plans_seven_tables(measure):
    """From 18 on, the planner drops a table that is joined to itself on a unique column."""
    query = (places.bundled("scenarios") / "postgres/planner_join.sql").read_text()
    assert not re.search(r"\.id = [a-g]\.id", query)
    count = f"""CREATE FUNCTION pg_temp.plan() RETURNS SETOF text LANGUAGE plpgsql
        AS $$ BEGIN RETURN QUERY EXECUTE $query$ {query} $query$; END $$;
        SELECT count(*) FROM pg_temp.plan() line WHERE line ~ 'Scan .*on wide [a-g] '"""
    assert measure("psql", set={"query": count, "setup": "postgres/planner_join.setup.sql"}).overall.before == 7


@pytest.mark.slow
def test_a_failing_statement_ends_the_experiment_with_the_server_s_words(project, measure):
    project.write({"my.sql": "SELECT * FROM absent;"})
    with pytest.raises(AbtestError, match='relation "absent" does not exist'):
        measure("my.sql")


@pytest.mark.slow
def test_short_turns_take_the_empty_statement_and_a_reset_with_vacuum(project, measure):
    project.write({"my.sql": ";\n", "my.setup.sql": "CREATE TABLE t (a text);"})
    settings = {
        "reset": "INSERT INTO t VALUES (';'); VACUUM t",
        "transactions": "5",
    }
    assert measure("my.sql", set=settings).overall.before > 0


def test_stopping_does_not_wait_for_a_server_that_is_dead(tmp_path):
    """It has left its files, and stays a zombie until its parent looks."""
    with subprocess.Popen(["true"]) as server, socket.socket(socket.AF_UNIX) as left:
        os.waitid(os.P_PID, server.pid, os.WEXITED | os.WNOWAIT)
        (tmp_path / "data").mkdir()
        (tmp_path / "data/postmaster.pid").write_text(f"{server.pid}\n")
        with contextlib.chdir(tmp_path):
            left.bind(".s.PGSQL.5432")
        env = {**os.environ, "ABTEST_STATE": str(tmp_path), "PG_BIN": str(SERVERS[-1].parent)}
        script = places.bundled("scenarios") / "postgres/pg.sh"
        assert subprocess.run(["sh", script, "stop"], env=env, timeout=20).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scenario", "params"),
    [
        ("wal_insert", {}),
        ("select_only", {"clients": "2", "rate": "2000"}),
        ("hot_rows", {"clients": "3", "rate": "500"}),
    ],
)
def test_latencies_are_those_of_single_transactions(project, measure, scenario, params):
    series = project.top.parent / "series"
    result = project.compare(series, scenario=scenario, runner="local", budget="0.1s", metric="p50", set=params)
    (trial,) = lookup.trials(result.id)
    assert min(trial.requests) > 2 * trial.turns * len(trial.values["wall"][0])
    assert 10e-6 < latency.Histogram(trial.latencies).at(50) < 1
