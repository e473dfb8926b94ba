"""A series that comes from commits, and experiments that are kept."""

import pytest

from abtest.errors import AbtestError
from abtest.report import formats
from tests.project import SHELL, codes, config, shell_program


@pytest.mark.parametrize("written", ["HEAD", "HEAD^!", "main"])
def test_one_commit(project, written):
    project.commit(shell_program(0, 0))
    parent = project.commit(shell_program(500, 0))
    commit = project.commit(shell_program(500, 150))
    result = project.bisect(written, **SHELL)
    (scenario,) = result.scenarios
    assert round(scenario.overall.percent) == 10
    assert [scenario.patches[0].commit, scenario.findings[0].commit] == [commit, commit]
    assert f"{parent[:12]}..{commit[:12]}" in result.conditions.repeat and "one_commit" not in codes(result)


def test_a_branch_of_several_commits_gets_a_note(project):
    project.commit(shell_program(0))
    project.git("checkout", "--quiet", "-b", "topic")
    project.commit(shell_program(100))
    project.commit(shell_program(200))
    project.git("checkout", "--quiet", "main")
    assert "one_commit" in codes(project.compare("topic", **SHELL))
    assert project.compare("main..topic", squash=True, **SHELL).scenarios[0].patches[0].commit is None
    with pytest.raises(AbtestError, match="no parent"):
        project.compare("main", **SHELL)


def test_the_series_own_benchmark_runs_on_the_old_code(project):
    project.commit(shell_program(1000))
    series = project.series({**shell_program(0), "bench/new.sh": "sh cost.sh\n"})
    result = project.compare(series, run="sh bench/new.sh", bench_from_tip="bench/")
    assert round(result.scenarios[0].overall.percent) == -50
    with pytest.raises(AbtestError, match="no such file or folder"):
        project.compare(series, run="sh bench/new.sh", bench_from_tip="ben")


def test_a_named_experiment_is_listed_found_and_removed(project, home):
    project.commit({**shell_program(0), **config("run: sh cost.sh")})
    series = project.series(shell_program(100))
    first, second = (project.json("compare", series, *name)["id"] for name in (["--name", "crc-v2"], []))
    assert project.json("report", "crc-v2")["id"] == first and "crc-v2" in project.run("list").stdout
    assert "already" in project.run("compare", series, "--name", "crc-v2").stderr
    assert "look like an id" in project.run("compare", series, "--name", "cafe").stderr
    assert [project.run("rm", name).returncode for name in ("", "crc-v2", "crc-v2")] == [2, 0, 2]
    assert [folder.name for folder in (home / "data/experiments").iterdir()] == [second]
    assert project.run("report", second, "--format", "csv").stdout.count("\n") > 10


def test_a_notes_code_stays_code_in_markdown(project):
    project.commit(shell_program(0))
    project.write({**shell_program(100), "a*b*c": bytes(65 << 20)})
    page = formats.render(project.compare(**SHELL), "markdown")
    assert r"(a\*b\*c). `git add` those" in page
