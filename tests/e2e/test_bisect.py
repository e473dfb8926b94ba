"""Real series, built and searched."""

from pathlib import Path

import pytest

from abtest.report import formats, opening
from tests.project import SHELL, SPACER, C, c_program, codes, config, ids, shell_program


def only(result):
    (finding,) = result.scenarios[0].findings
    return finding


@pytest.mark.slow
def test_the_json_names_the_hunk_its_file_and_its_function(project):
    project.commit(c_program(*["return 0;"] * 6))
    bodies = [f"return {number} - {number};" for number in range(6)]
    series = project.series(c_program(*bodies[:3], "return 80;", *bodies[4:]), c_program(*["return 0 * 2;"] * 6))
    result = project.json("bisect", series, "--build", C["build"], "--run", "./app", "--metric", r"cost (\d+)")
    (scenario,) = result["scenarios"]
    assert [patch["step"]["verdict"] for patch in scenario["patches"]] == ["slower", "faster"]
    assert (scenario["overall"]["verdict"], result["status"]) == ("same", 0)
    (finding,) = scenario["findings"]
    (hunk,) = finding["hunks"]
    assert (finding["patch"], finding["kind"], finding["needs"]) == (1, "single", [])
    assert (hunk["id"], hunk["file"], hunk["function"]) == ("0001#4", "main.c", "f4")
    assert "+\treturn 80;" in hunk["diff"] and finding["effect"]["percent"] == pytest.approx(8)


def test_no_slowdown_means_no_culprit(project):
    project.commit(shell_program(0, 0))
    result = project.bisect(project.series(shell_program(1, 2)), **SHELL)
    assert (result.scenarios[0].findings, result.status) == ([], 0)


@pytest.mark.slow
@pytest.mark.parametrize(("before", "after"), [((1, 200), (200, 2)), ((200, 1), (2, 200))])
def test_work_that_only_moves_is_not_blamed(project, before, after):
    project.commit(shell_program(*before, 3, 4))
    finding = only(project.bisect(project.series(shell_program(*after, 5, 60)), **SHELL))
    assert ids(finding.hunks) == ["0001#4"]


@pytest.mark.slow
def test_what_the_culprit_needs_is_not_blamed(project):
    project.commit(c_program("return 0;", "return 0;", "return 0;"))
    helper = "int helper(void) { return 90; }"
    finding = only(
        project.bisect(project.series(c_program("return 1;", "return helper();", "return 2;", top=helper)), **C)
    )
    assert (finding.kind, ids(finding.hunks), ids(finding.needs)) == ("single", ["0001#3"], ["0001#1"])


@pytest.mark.slow
def test_a_need_that_shows_only_as_a_crash(project):
    project.commit(c_program("return 0;", "return 0;", "return 0;", top="int x = 90, *volatile p;"))
    after = c_program("p = &x; return 0;", "return 1;", "return *p;", top="int x = 90, *volatile p;")
    finding = only(project.bisect(project.series(after), **C))
    assert (ids(finding.hunks), ids(finding.needs)) == (["0001#3"], ["0001#1"])


@pytest.mark.slow
def test_hunks_that_do_not_come_apart(project):
    top = "int a(void), b(void);"
    project.commit({**c_program("return a();", "return 0;", top=top), "x.h": "int a(void) { return 0; }\n"})
    after = {**c_program("return b();", "return 1;", top=top), "x.h": "int b(void) { return 90; }\n"}
    finding = only(project.bisect(project.series(after), build="cc -include x.h main.c -o app", run="./app"))
    assert (finding.kind, ids(finding.hunks)) == ("inseparable", ["0001#1", "0001#3"])


def test_hunks_are_inseparable_if_a_split_runs_once_and_then_fails(project):
    def program(a, b):
        damage = (
            'if [ $a != $b ]; then echo >>"$ABTEST_STATE/runs"; [ $(wc -l <"$ABTEST_STATE/runs") -lt 3 ] || exit 1; fi'
        )
        return {"cost.sh": f"a={a}{SPACER}b={b}{SPACER}{damage}\necho cost $((1000 + a + $$ % 3))\n"}

    project.commit(program(0, 0))
    finding = only(project.bisect(project.series(program(200, 200)), **SHELL))
    assert (finding.kind, ids(finding.hunks)) == ("inseparable", ["0001#1", "0001#2"])


def product(a, b, c):
    return {"cost.sh": f"a={a}{SPACER}c={c}{SPACER}b={b}{SPACER}echo cost $((1000 + a * b + c))\n"}


def test_slow_only_together(project):
    project.commit(product(0, 0, 0))
    finding = only(project.bisect(project.series(product(9, 9, 1)), **SHELL))
    assert (finding.kind, ids(finding.hunks)) == ("interaction", ["0001#1", "0001#3"])


def test_a_partner_in_an_earlier_patch(project):
    project.commit(product(0, 0, 0))
    finding = only(project.bisect(project.series(product(9, 0, 1), product(9, 9, 2)), **SHELL))
    assert (finding.patch, finding.kind, ids(finding.hunks)) == (2, "interaction", ["0001#1", "0002#2"])


@pytest.mark.slow
def test_several_culprits_are_ranked_with_a_remainder(project):
    project.commit(shell_program(*[0] * 8))
    scenario = project.bisect(project.series(shell_program(1, 40, 1, 1, 120, 1, 70, 1)), **SHELL).scenarios[0]
    assert [ids(finding.hunks) for finding in scenario.findings] == [["0001#5"], ["0001#7"], ["0001#2"]]
    assert scenario.remainders[0].effect.percent == pytest.approx(0.5)


@pytest.mark.slow
def test_a_thin_spread_is_reported_by_file(project):
    def program(cost):
        return {name: shell_program(*[cost] * 12)["cost.sh"] for name in ("a.sh", "b.sh")}

    project.commit(program(0))
    run = "echo cost $(($(sh a.sh | cut -c6-) + $(sh b.sh | cut -c6-)))"
    scenario = project.bisect(project.series(program(8)), run=run).scenarios[0]
    assert scenario.findings == []
    assert [(s.file, s.hunks, s.effect.verdict) for s in scenario.remainders[0].spread] == [
        ("a.sh", 12, "slower"),
        ("b.sh", 12, "slower"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("find", "expected"), [("faster", ["0002#2"]), ("both", ["0001#1", "0002#2"])])
def test_steps_that_cancel_are_each_explained(project, find, expected):
    project.commit(shell_program(0, 0, 100))
    series = project.series(shell_program(100, 1, 100), shell_program(100, 2, 0))
    result = project.bisect(series, find=find, **SHELL)
    assert sorted(hunk.id for finding in result.scenarios[0].findings for hunk in finding.hunks) == expected
    assert opening.lines(result)[1].endswith("] same")


@pytest.mark.slow
def test_a_long_series_is_halved_and_a_broken_patch_stepped_over(project):
    project.commit(shell_program(0, 0))
    patches = [shell_program(f"0 * {n}" if n != 16 else "(", 90 * (n >= 21)) for n in range(1, 33)]
    result = project.bisect(project.series(*patches), build="sh cost.sh", **SHELL)
    assert ids(only(result).hunks) == ["0021#2"] and "stepped_over" in codes(result)
    assert result.cost.builds < 16


@pytest.mark.slow
def test_a_patch_that_times_out(project):
    project.commit({**shell_program(0, 0, 0), **config("run: sh cost.sh", "timeout: 0.5", "metric: wall")})
    result = project.bisect(project.series(shell_program(1, "$(sleep 100)", 1)), threshold=100)
    assert ids(only(result).hunks) == ["0001#2"] and only(result).effect.basis == "timeout"


def test_docs_and_tests_cost_no_measurement(project):
    project.commit(shell_program(0, 0))
    costs = [
        project.bisect(project.series({**shell_program(1, 90), **more}, name=f"s{len(more)}"), **SHELL).cost.trials
        for more in ({}, {f"{folder}/{n}.txt": "words\n" for folder in ("docs", "tests") for n in range(20)})
    ]
    assert costs[1] <= costs[0] + 1


def test_the_costly_line_is_marked_and_the_patches_can_be_checked_by_hand(project):
    project.commit({"cost.sh": f"t=1000\n{SPACER}echo cost $t\n", "other": "a\n"})
    lines = "t=1000\nt=$((t + 1))\nt=$((t + 90))\nt=$((t + 2))\n"
    result = project.bisect(project.series({"cost.sh": ("t=1000\n", lines), "other": "b\n"}), **SHELL)
    (hunk,) = only(result).hunks
    assert [hunk.diff.split("\n")[row] for row in hunk.marked] == ["+t=$((t + 90))"]
    assert "=>  +t=$((t + 90))" in formats.render(result, "text")
    project.git("apply", only(result).patch_file)
    assert project.git("diff", "--name-only") == "cost.sh\n"
    project.git("apply", *Path(result.scenarios[0].series_without).iterdir())
    project.git("add", "--all")
    assert project.git("write-tree").strip() == project.trees[0]


def test_fast_because_wrong_is_untestable(project):
    def program(old, new):
        return {"cost.sh": f"old={old}{SPACER}new={new}{SPACER}echo cost $((100 + 90 * old + 50 * new))\n"}

    project.commit({**program(1, 0), **config("run: sh cost.sh", "check: . ./cost.sh; test $((old + new)) != 0")})
    finding = only(project.bisect(project.series(program(0, 1)), find="faster"))
    assert (ids(finding.hunks), ids(finding.needs)) == (["0001#1"], ["0001#2"])


def test_a_timeout_says_nothing_of_memory(project):
    project.commit({**shell_program(0, 0), **config("run: sh cost.sh", "timeout: 0.3", "metric: rss")})
    result = project.bisect(project.series(shell_program(1, "$(sleep 100)")))
    assert (result.status, result.scenarios[0].findings, result.scenarios[0].overall.basis) == (3, [], "unmeasured")


def test_subsets_that_hang_use_up_the_budget(project):
    hang = {"cost.sh": ("echo", "[ $total = 1000 -o $total = 1800 ] || sleep 100; echo")}
    project.commit({**shell_program(*[0] * 8), **config("run: sh cost.sh", "timeout: 3")})
    project.commit(hang)
    result = project.bisect(project.series({"cost.sh": ("+ 0", "+ 100")}), budget="8s")
    assert "budget" in codes(result) and result.cost.builds <= 5
