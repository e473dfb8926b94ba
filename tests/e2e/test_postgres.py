"""The bundled suite's scripts, against the server that Debian installs."""

from pathlib import Path

import pytest

from abtest.planning import suite
from abtest.planning.request import Request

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


@pytest.mark.parametrize("name", ["wal_insert", "planner_join", "alloc_churn", "select_only", "tpcb_like"])
def test_bundled_scenarios(measure, name):
    result = measure(name, cpus="0")
    assert result.overall.before > 0 and result.affinity == [0]
    assert result.metric.unit == ("ms" if name == "alloc_churn" else "tps")


def test_a_pgbench_script_with_its_set_up_and_clients(project, measure):
    project.write({"my.sql": "\ufeffSELECT * FROM mine;\r\n", "make.sql": "CREATE TABLE mine (a int);"})
    assert measure("my.sql", setup_script="make.sql", set={"clients": "2"}).metric.unit == "tps"


def test_psql_reads_the_last_number_and_settings_reach_the_server(measure):
    query = "SELECT 1 AS x1, setting::int / 1024 AS mb FROM pg_settings WHERE name = 'work_mem'"
    assert measure("psql", set={"query": query}).overall.before == 77


def test_server_and_client_are_pinned_apart(measure):
    query = r"SELECT 10 + substring(pg_read_file('/proc/self/status') FROM 'Cpus_allowed_list:\s*(\d+)\n')::int"
    assert measure("psql", set={"query": query}, cpus="1,0").overall.before == 11


def test_a_checkout_needs_no_config(project):
    chosen = suite.resolve(Request(scenario="wal_insert"), project.top)
    assert chosen.recipe.image == "postgres" and "--without-icu" in chosen.recipe.build
