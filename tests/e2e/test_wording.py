"""Reports that a reader with no manual can understand."""

from dataclasses import replace

from abtest.report import formats
from tests.project import SHELL, config, shell_program


def on_one_line(text):
    return " ".join(text.split())


def test_a_fall_in_a_rate_is_given_as_one(project):
    project.commit({"rate.sh": "echo 1000.00 rps\n"})
    result = project.compare(project.series({"rate.sh": ("1000", "420")}), run="sh rate.sh", metric=r"([\d.]+) rps")
    headline = on_one_line(formats.render(result, "text").partition("\n\n")[0])
    assert (
        all(part in headline for part in ("from 1,000", "to 420", "58.0% fewer [58.0, 58.0]"))
        and "+138" not in headline
    )
    (scenario,) = result.scenarios
    assert round(scenario.overall.percent) == 138
    unbounded = replace(scenario, overall=replace(scenario.overall, low=-100))
    assert "58.0% fewer [too few trials]" in on_one_line(formats.render(replace(result, scenarios=[unbounded]), "text"))


def test_the_verdict_is_in_one_sentence(project):
    project.commit(shell_program(0))
    result = project.compare(project.series(shell_program(500)), **SHELL)
    for name in ("text", "markdown"):
        sentences = [
            line for line in formats.render(result, name).lower().splitlines() if "[" not in line or "is " in line
        ]
        assert sum("slower" in line for line in sentences) == 1


def test_long_names_and_changed_lines_are_whole(project):
    path, function = "src/backend/access/transam/" + "deep/" * 6 + "cost.sh", "a_function_with_a_name_of_some_length"
    line = "echo cost $((1000 + " + "0 + " * 30 + "{}))"
    project.commit({path: line.format("0") + "\n"})
    result = project.bisect(project.series({path: line.format("567") + "\n"}), run=f"sh {path}")
    (finding,) = result.scenarios[0].findings
    finding.hunks[0] = replace(finding.hunks[0], function=function)
    for text in (formats.render(result, "text"), formats.render(result, "text", is_brief=True)):
        headline = text.partition("\n\n")[0]
        assert path in headline and function in headline and "567))" in text
        assert f"{result.scenarios[0].label}: printed, lower is better" in text
        assert max(map(len, text.splitlines())) <= 72


def test_an_undecided_suite_does_not_open_with_its_noisiest_row(project):
    harness = "echo BenchmarkSteady 9 1000.00 ns/op; echo BenchmarkNoisy 9 1000.00 ns/op"
    project.commit({"bench.test": harness, **config("run: sh bench.test", "metric: go")})
    result = project.compare(project.series({"bench.test": ("Steady 9 1000", "Steady 9 0800")}), same_benchmarks=False)
    steady, noisy = result.scenarios
    doubtful = replace(noisy.overall, verdict="inconclusive", percent=40, low=-30, high=180)
    result = replace(result, scenarios=[steady, replace(noisy, overall=doubtful, status=3)], status=3)
    headline = on_one_line(formats.render(result, "text").partition("\n\n")[0])
    assert headline.startswith("Undecided: no slowdown is shown, but 1 of 2 benchmarks may have one.")
    assert "-20.0%" in headline and "Steady" in headline and "Noisy" not in headline
