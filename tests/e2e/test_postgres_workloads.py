"""The workloads that `review` chooses from, and its questions about them, against the server that Debian installs."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from abtest import places
from abtest.planning import config
from abtest.report import formats
from tests.e2e.test_postgres import SERVERS

pytestmark = [pytest.mark.skipif(not SERVERS, reason="PostgreSQL is not installed"), pytest.mark.slow]
SCRIPT = "src/test/regress/sql/small.sql"
STATEMENTS = """-- A comment; with a semicolon.
CREATE TABLE t (a text);
COPY t FROM stdin;
one
\\.
SET enable_seqscan = off;
CREATE FUNCTION f() RETURNS int LANGUAGE plpgsql AS $$
BEGIN
  RETURN 1;
END $$;
SELECT 1 / 0;
INSERT INTO t SELECT 'x;' FROM t WHERE f() / (SELECT (count(*) = 1)::int FROM t) = 1;
SELECT lpad('hi', 5, 'xy'), lpad(nonsense, 1, 'z'), '1 day'::interval, 'never'::interval;
CREATE FUNCTION slow(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN PERFORM nextval(''calls''); RETURN 1; END';
CREATE SEQUENCE calls;
SELECT slow(1) AS one; -- a constant
SELECT slow(length(a)) FROM t ORDER BY 1;
SELECT /* it's */ 'don''t' AS "'", $$'$$, '', E'\\'', '{1,"a"}'::text[], 'a fourth';
INSERT INTO t SELECT jsonb_array_length('[1, 2]');
"""


@pytest.fixture(scope="module")
def pg():
    """Runs `pg.sh` with these parameters, as an arm would."""
    scenarios = config.load(config.suites()["postgres"]).scenarios
    usual = {**scenarios["pgbench"].params, **scenarios["workload"].params, "settings": ""}
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "files")
        shutil.copytree(places.bundled("scenarios") / "postgres", files / "postgres")
        (files / "project" / SCRIPT).parent.mkdir(parents=True)
        (files / "project" / SCRIPT).write_text(STATEMENTS)
        env = {**os.environ, "ABTEST_STATE": folder, "ABTEST_FILES": str(files), "PG_BIN": str(SERVERS[-1].parent)}
        env |= dict.fromkeys(("ABTEST_CPUS", "ABTEST_SERVER_CPUS", "ABTEST_CLIENT_CPUS"), "0")

        def run(action, params=(), turns=0, output=subprocess.PIPE):
            own = {f"ABTEST_PARAM_{name.upper()}": str(value) for name, value in {**usual, **dict(params)}.items()}
            command = ["sh", files / "postgres/pg.sh", action]
            return subprocess.run(
                command, env=env | own, input="\n" * turns, stdout=output, stderr=output, text=True, cwd="/"
            )

        run("create-for-workloads").check_returncode()
        run("start", output=None).check_returncode()  # the server would keep a pipe open
        yield run
        run("stop")


def ask(pg, what, **facts):
    question = {"ask": what, "workloads": [], "functions": [], "added_lines": {}, **facts}
    done = pg("answer", {"question": json.dumps(question)})
    assert done.returncode == 0, done.stderr
    return {each["name"]: each for each in map(json.loads, done.stdout.splitlines())}


def failures(pg, workloads):
    runs = {name: pg("workload", each["params"], turns=2) for name, each in workloads.items()}
    return {name: done.stderr for name, done in runs.items() if len(re.findall(r"time = [\d.]+ ms", done.stdout)) != 2}


def test_every_workload_can_be_repeated_or_says_why_not(pg):
    workloads = ask(pg, "all")
    left_out = {name: each["left_out"] for name, each in workloads.items() if each["left_out"]}
    assert len(workloads) - len(left_out) >= 160 and all("cannot run it, since" in why for why in left_out.values())
    assert failures(pg, {name: each for name, each in workloads.items() if name not in left_out}) == {}


def test_each_shape_of_data_works(pg):
    variants = ask(
        pg, "derived", workloads=[{"workload": "partition_pruning"}, {"workload": "gin_scan", "nulls": "0.3"}]
    )
    assert {"partition_pruning partitions=256", "gin_scan items=1000 nulls=0.3"} <= variants.keys()
    assert failures(pg, variants) == {}


def test_review_is_offered_the_workloads_for_many_clients(pg):
    usual = ask(pg, "all")["hot_rows"]
    variants = ask(pg, "derived", workloads=[usual["params"]])
    assert usual["is_parallel"] and variants.keys() == {"hot_rows clients=2", "hot_rows clients=32"}


def test_the_waits_of_many_clients_are_sampled(pg):
    script = "\\set clients 4\n\\set transactions 8\n"
    script += "-- abtest repeats all that follows, and adds up the times that psql prints.\n"
    done = pg("workload-waits", {"sql": f"{script}\\timing on\nSELECT pg_advisory_xact_lock(1), pg_sleep(0.02);\n"})
    counts = {name: int(count) for count, name in map(str.split, done.stdout.splitlines())}
    assert counts["Lock:advisory"] > counts["Timeout:PgSleep"] > 0


def test_a_changed_function_is_called_with_the_arguments_of_the_tests(pg):
    calls = ask(pg, "derived", functions=["lpad", "interval_in", "no_such_function"])
    assert calls.keys() == {"lpad(text, int4, text)", "interval_in(cstring, oid, int4)"}
    assert "'hi'" in calls["lpad(text, int4, text)"]["params"]["sql"]
    assert "nonsense" not in calls["lpad(text, int4, text)"]["params"]["sql"]
    assert "never" not in calls["interval_in(cstring, oid, int4)"]["params"]["sql"]
    assert failures(pg, calls) == {}


def test_a_function_of_any_type_is_called_with_each_common_one(pg):
    calls = ask(pg, "derived", functions=["array_append"])
    title = "array_append(anycompatiblearray, anycompatible)"
    assert {f"{title} of {name}" for name in ("bool", "text", "jsonb")} <= calls.keys() and len(calls) >= 8
    assert failures(pg, calls) == {}


def test_a_statement_of_a_script_runs_in_its_state_and_is_rolled_back(pg):
    (whole,) = ask(pg, "tests", functions=["lpad"], files=["src/backend/utils/adt/oracle_compat.c"]).values()
    assert whole["is_group"] and whole["name"] == "small.sql:2-19"
    assert all(name.startswith("small.sql:") for name in ask(pg, "parts", workloads=[whole["params"]]))
    added = {name: each for name, each in ask(pg, "all", added_lines={SCRIPT: [6, 11, 12]}).items() if ":" in name}
    assert added.keys() == {"small.sql:11", "small.sql:12"}
    assert failures(pg, added) == {"small.sql:11": "ERROR:  division by zero\n"}


@pytest.mark.parametrize(("line", "calls"), [(16, 2000), (17, 20)])
def test_a_query_of_a_script_is_run_many_times_within_one_statement(pg, line, calls):
    query = ask(pg, "all", added_lines={SCRIPT: [line]})[f"small.sql:{line}"]
    (derived,) = ask(pg, "derived", workloads=[query["params"]]).values()
    (written,) = ask(pg, "files", names=[derived["name"]], workloads=[derived["params"]]).values()
    assert derived["name"] == f"small.sql:{line} over many rows"
    check = f"SELECT 1 / (last_value >= {calls})::int FROM calls;"
    assert failures(pg, {"checked": {"params": {"sql": written["file"]["text"] + check}}}) == {}


def longer_variants(pg, params):
    return {name: each for name, each in ask(pg, "derived", workloads=[params]).items() if "longer" in name}


def timed_part(pg, workload):
    (written,) = ask(pg, "files", names=[workload["name"]], workloads=[workload["params"]]).values()
    return written["file"]["text"].partition("-- abtest repeats")[2]


def test_each_of_a_statements_first_literals_is_made_longer(pg):
    variants = longer_variants(pg, ask(pg, "all", added_lines={SCRIPT: [18]})["small.sql:18"]["params"])
    assert list(variants) == [f"small.sql:18 over many rows literal={number} longer=4" for number in (1, 2, 3)]
    expected = [
        """/* it's */ 'don''tdon''tdon''tdon''t' AS "'", $$'$$, '', E'\\'', '{1,"a"}'::text[],""",
        """/* it's */ 'don''t' AS "'", $$'$$, '', E'\\'\\'\\'\\'', '{1,"a"}'::text[],""",
        """/* it's */ 'don''t' AS "'", $$'$$, '', E'\\'', '{1,"a",1,"a",1,"a",1,"a"}'::text[],""",
    ]
    for variant, text in zip(variants.values(), expected, strict=True):
        assert text in timed_part(pg, variant)
    assert failures(pg, variants) == {}


def test_a_literal_grows_in_steps_up_to_a_limit_also_in_a_statement_that_is_no_query(pg):
    workload, members = ask(pg, "all", added_lines={SCRIPT: [19]})["small.sql:19"], []
    while variants := longer_variants(pg, workload["params"]):
        (workload,) = variants.values()
        members.append(timed_part(pg, workload).count("1, 2"))
        assert failures(pg, variants) == {}
    assert members == [4, 16, 64, 256]


def test_a_workloads_file_can_be_given_as_a_scenario_and_both_plans_are_shown(pg, project):
    (written,) = ask(pg, "files", names=["merge join"], workloads=[{"workload": "merge_join"}]).values()
    assert written["file"]["name"] == "merge-join.pgsql"
    # The series stands in for a change of the planner.
    text = written["file"]["text"].replace("SET enable_nestloop = off;", "\\i planner.sql")
    settings = f"extends: postgres\nbuild: 'true'\nartifacts: [planner.sql]\nenv: {{PG_BIN: {SERVERS[-1].parent}}}\n"
    project.commit({"planner.sql": "SET enable_nestloop = off;\n", "abtest.yaml": settings, "my.pgsql": text})
    series = project.series({"planner.sql": "SET enable_mergejoin = off;\n"})
    result = project.compare(series, scenario="my.pgsql", runner="local", budget="0.1s")
    plan = result.scenarios[0].plan
    assert "Merge Join" in plan.before and "Nested Loop" in plan.after and "cost=" not in plan.before
    assert "The plan with the series:\n  Aggregate" in formats.render(result, "text")
