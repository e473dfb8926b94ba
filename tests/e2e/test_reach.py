"""Benchmarks that run none of the changed code are not timed."""

import json

import pytest

from abtest.experiments import lookup
from abtest.report import formats
from tests.project import SPACER, config

# It prints as Go does, and takes Go's options. A run that is not brief has more iterations.
HARNESS = r"""#include <regex.h>
#include <stdio.h>
#include <string.h>
int common(void), rare(void), filling(void);
int main(int count, char **words)
{
    regex_t chosen;
    int iterations = 100, data = 0;
    for (int i = 1; i < count; i++) {
        if (!strncmp(words[i], "-test.bench=", 12)) regcomp(&chosen, words[i] + 12, REG_EXTENDED);
        if (!strcmp(words[i], "-test.benchtime=1ms")) iterations = 1;
    }
    for (int number = 0; number < 12; number++) {
        char name[20];
        sprintf(name, "BenchmarkB%d", number);
        if (regexec(&chosen, name, 0, 0, 0)) continue;
        if (number == 8 || number == 9) data = data ? data : filling();
        int cost = 1000 + (number == 2 ? common() : number == 9 ? data : 0);
        if (number == 5 && iterations > 50) cost += rare();
        printf("%s\t9\t%d.00 ns/op\n", name, cost);
    }
}
"""
LIBRARY = SPACER.join(f"int {name}(void)\n{{\n\treturn 1; // {name}\n}}\n" for name in ("common", "rare", "filling"))


@pytest.fixture
def slower(project, monkeypatch):
    """Makes a series under which some functions cost more."""
    monkeypatch.setattr("abtest.preparing.reach._SECONDS_IN_TURNS", 1000)  # so that a busy machine does not end it
    settings = config("run: ./app", "metric: go", top="build: cc -O1 main.c library.c -o app")
    project.commit({"main.c": HARNESS, "library.c": LIBRARY, **settings})
    return lambda *names: project.series(
        {"library.c": LIBRARY.replace("1; // " + names[0], "501;").replace("1; // " + names[-1], "501;")}
    )


def timed(result):
    return {each.metric.benchmark.removeprefix("Benchmark") for each in result.scenarios if each.overall.trials}


@pytest.mark.slow
def test_only_what_the_patch_reaches_is_timed_and_shares_the_chance_of_error(project, slower):
    result = project.compare(slower("common"))
    assert timed(result) == {"B2"} and result.status == 1
    assert all(trial.values.keys() == {"BenchmarkB2 ns/op", "wall", "cpu"} for trial in lookup.trials(result.id))
    first, *others = result.scenarios
    assert first.overall.confidence == 0.95
    assert [(each.status, each.exercised.ran, each.exercised.not_run) for each in others] == [(0, [], ["0001#1"])] * 11
    text = " ".join(formats.render(result, "text").split())
    assert "12 benchmarks: 1 slower, 11 not exercised." in text and "Changed code that ran: 1 of 1 hunk" in text
    assert "None of the changed code ran in 11 benchmarks, which were not timed." in text
    for name in ("markdown", "html", "junit", "csv", "json"):
        assert project.run("report", "--format", name).returncode == 1
    assert len(json.loads(project.run("resume", "--budget", "1h", "--format", "json").stdout)["scenarios"]) == 12


@pytest.mark.slow
def test_a_rare_path_and_a_shared_set_up_count_as_reached(project, slower):
    result = project.compare(slower("rare", "filling"), budget="1ms")
    assert {each.metric.benchmark[9:] for each in result.scenarios if not each.is_left_out} == {"B5", "B8", "B9"}


def test_precision_has_all_of_them_timed(project, slower):
    result = project.compare(slower("common"), precision=1, budget="1ms")
    assert [each.is_left_out for each in result.scenarios] == [False] * 12


def test_a_scenario_that_was_left_out_is_neither_explained_nor_exported(project, slower):
    lines = ("run: ./app -test.bench=B2", "metric: go")
    settings = config(*lines, top="build: cc -O1 main.c library.c -o app")
    (name,) = settings
    settings[name] += "  idle:\n    run: ./app -test.bench=B3\n    metric: go\n"
    project.commit(settings)
    result = project.compare(slower("common"), budget="1ms", explain=True)
    assert [(each.is_left_out, bool(each.explanation)) for each in result.scenarios] == [(False, True), (True, False)]
    for name in ("go", "bencher"):
        printed = project.run("report", "--format", name).stdout
        assert "BenchmarkB2" in printed and "BenchmarkB3" not in printed
