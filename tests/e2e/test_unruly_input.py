"""Any input gives a result or a clean error, and an unruly scenario never gives a silent number."""

import gzip

import pytest

from abtest.errors import AbtestError
from abtest.planning import quantities
from tests.project import codes, config, shell_program

DIFF = b"diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"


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
