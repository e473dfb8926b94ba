"""Any input gives a result or a clean error, and an unruly scenario never gives a silent number."""

import gzip
import re
import resource
import zipfile
from functools import partial

import pytest

from abtest.errors import AbtestError
from abtest.planning import quantities
from tests.project import COST, codes, config, shell_program

DIFF = b"diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("run", "words"),
    [
        ("yes cost 1 | head -c 200000000; sleep 0.3", "more than 64 MB"),
        ("trap '' TERM; sleep 99", "timed out"),
        ("kill -SEGV $$", "signal 11"),
    ],
)
def test_a_scenario_that_floods_hangs_or_crashes(project, run, words):
    project.commit({**shell_program(0), **config(f"run: {run}", f"timeout: {1 if 'trap' in run else 60}")})
    with pytest.raises(AbtestError, match=words):
        project.compare(project.series(shell_program(1)))


def test_unequal_failure_rates_are_reported(project):
    project.commit(shell_program(0))
    flaky = 'echo >>"$ABTEST_STATE/t"; [ $(wc -l <"$ABTEST_STATE/t") != 3 ] && echo cost 2000\n'
    result = project.compare(project.series({"cost.sh": flaky}), run="sh cost.sh")
    assert "failed_runs" in codes(result)
    assert (
        "the base: 0 of" in result.warnings[-1].text
        and f"patch 0001: {result.cost.trials} of" in result.warnings[-1].text
    )


def test_limits_get_a_quick_refusal(project):
    project.commit({"a": "one\ntwo\n"})
    project.write(
        {
            "../bomb.gz": gzip.compress(bytes(1 << 20)) * 300,
            **{f"../many/{n:04}.patch": DIFF + b"#%d" % n for n in range(1, 2002)},
        }
    )
    assert "256 MB, the limit" in project.run("hunks", "../bomb.gz").stderr
    assert "the limit is 2000" in project.run("hunks", "../many").stderr
    assert quantities.size("1.5GB") == 3 << 29


def test_a_regex_that_would_take_hours_is_stopped_and_named(project):
    project.commit({"cost.sh": "head -c 100000 /dev/zero | tr '\\0' .; echo cost x; echo cost 1000\n"})
    series = project.series({"cost.sh": ("1000", "1500")})
    assert project.compare(series, run="sh cost.sh", metric=r".*cost (\d+)").status == 1
    with pytest.raises(AbtestError, match=re.escape(r"regex (?:.*\.)*cost (\d+) took more than")):
        project.compare(series, run="sh cost.sh", metric=r"(?:.*\.)*cost (\d+)")


@pytest.mark.parametrize("start", ["", "#!/bin/sh\n", "\ufeff#!/bin/sh\n"])
def test_a_scenario_script_that_was_saved_on_windows(project, start):
    script = f"{start}if true; then\n  sh cost.sh\nfi\n".replace("\n", "\r\n")
    project.commit({**shell_program(0), "bench.sh": script})
    series = project.series(shell_program(500))
    assert round(project.compare(series, scenario="bench.sh", metric=COST).scenarios[0].overall.percent) == 50
    with pytest.raises(AbtestError) as refusal:
        project.compare(series, run="sh ./bench.sh")
    assert "bench.sh has Windows line ends" in refusal.value.advice


@pytest.mark.slow
@pytest.mark.parametrize(
    ("run", "words"), [("yes cost 1", "more than 64 MB"), ("yes cost 1 | head -c 60000000", "more than 100,000")]
)
def test_a_flood_of_output_is_refused_before_the_timeout(project, run, words):
    project.commit({**shell_program(0), **config(f"run: {run}", "timeout: 1h")})
    with pytest.raises(AbtestError, match=words):
        project.compare(project.series(shell_program(1)))


def test_a_bundle_with_150_megabytes_of_json_is_refused(project, tmp_path):
    project.commit({"a": ""})
    with zipfile.ZipFile(tmp_path / "bundle.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        bundle.writestr("experiment.json", b"[" + b"0," * 75_000_000 + b"0]")
    assert "128 MB of JSON, the limit" in project.run("replay", tmp_path / "bundle.zip").stderr


def test_too_little_memory_is_an_error_and_not_a_slowdown(project):
    project.commit({**shell_program(0), **config("run: sh cost.sh")})
    limit = partial(resource.setrlimit, resource.RLIMIT_AS, (100 << 20, 100 << 20))
    done = project.run("compare", project.series(shell_program(1)), preexec_fn=limit)
    assert done.returncode == 2 and "memory" in done.stderr
