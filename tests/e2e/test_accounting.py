"""The findings and the remainder account for the step, and no innocent hunk is blamed."""

import pytest

from abtest.report import formats
from tests.project import SHELL, SPACER, C, c_program, codes, config, ids


def switches(count, cost, on=False, builds_if="true"):
    """Hunk n sets hn to 1. The program prints the shell expression `cost`, with noise of 0.3%."""
    lines = [f"h{number}={int(on)}" for number in range(1, count + 1)]
    return {
        "set.sh": SPACER.join(lines) + "\n",
        "build.sh": f". ./set.sh; {builds_if}\n",
        "cost.sh": f". ./set.sh; echo cost $((({cost}) * (99700 + $$ * 7919 % 600) / 1000))\n",
    }


def bisected(project, count, cost, builds_if="true", **options):
    project.commit(switches(count, cost, builds_if=builds_if))
    series = project.series(switches(count, cost, on=True, builds_if=builds_if))
    result = project.bisect(series, **{"build": "sh build.sh", **SHELL, **options})
    return result, result.scenarios[0].findings, result.scenarios[0].remainders[0]


def numbers(hunks):
    return [int(name.partition("#")[2]) for name in ids(hunks)]


@pytest.mark.slow
@pytest.mark.parametrize("taken_back", ["20 * h1 - 20 * h4", "20 * h1 * (1 - h4)"])
def test_a_cost_that_another_hunk_takes_back_explains_nothing(project, taken_back):
    _, (finding,), remainder = bisected(project, 4, f"100 + {taken_back} + 5 * h3", "[ $h3 -le $h1 ]")
    assert (numbers(finding.hunks), numbers(finding.needs)) == ([3], [1])
    assert (remainder.suspects, remainder.balanced) == ([], True) and abs(remainder.effect.percent) < 1


def test_a_cost_that_is_taken_back_only_in_part_stays_blamed(project):
    _, (finding,), remainder = bisected(project, 4, "100 + 20 * h1 - 12 * h4")
    assert numbers(finding.hunks) == [1] and remainder.effect.percent == pytest.approx(-12, abs=1)


@pytest.mark.slow
def test_where_a_saving_could_belong_to_either_cost_both_are_suspects(project):
    _, findings, remainder = bisected(project, 4, "100 + 8 * h1 + 8 * h2 - 8 * h4", "[ $h2 -le $h1 ]")
    assert (findings, numbers(remainder.suspects)) == ([], [1, 2])


def test_a_hunk_that_needs_a_culprit_is_still_searched(project):
    _, findings, remainder = bisected(project, 4, "100 + 10 * h1 + 6 * h3", "[ $h3 -le $h1 ]")
    assert [(numbers(f.hunks), numbers(f.needs)) for f in findings] == [([1], []), ([3], [1])]
    assert remainder.balanced and abs(remainder.effect.percent) < 1


@pytest.mark.slow
def test_hunks_that_build_only_together_are_told_from_another_such_set(project):
    _, (finding,), _ = bisected(project, 6, "100 + 10 * h1", "[ $h1$h2 = $h3$h4 -a $h1$h2 = $h5$h6 ]")
    assert (finding.kind, numbers(finding.hunks)) == ("inseparable", [1, 3, 5])


def test_too_many_hunks_to_try_every_split_are_only_suspects(project):
    all_or_none = "[ $(($(grep -c =1 set.sh) % 9)) = 0 ]"
    result, findings, remainder = bisected(project, 9, "100 + 10 * h1", all_or_none)
    assert (findings, len(remainder.suspects)) == ([], 9)
    assert "no smaller set" not in formats.render(result, "markdown")


def test_the_suspects_of_patches_that_were_measured_together_are_not_put_down_to_the_last(project):
    all_or_none = "[ $(($(grep -c =1 set.sh) % 9)) = 0 ]"
    off, on = (switches(9, "100 + 10 * h1", on=on, builds_if=all_or_none) for on in (False, True))
    project.commit(off)
    unbuildable = {"set.sh": off["set.sh"].replace("h1=0", "h1=1")}
    result = project.bisect(project.series(unbuildable, on), build="sh build.sh", **SHELL)
    assert "Remaining suspects in 0001-0002" in formats.render(result, "text")


@pytest.mark.slow
def test_findings_that_do_not_add_up_to_the_step_say_so(project):
    result, findings, remainder = bisected(project, 4, "100 + 20 * h1 + 20 * h3 - 10 * h1 * h3")
    assert sorted(numbers(finding.hunks) for finding in findings) == [[1], [3]]
    assert not remainder.balanced and remainder.suspects and "unbalanced" in codes(result)
    assert "do not add up" in formats.render(result, "markdown")


@pytest.mark.slow
def test_of_two_hunks_that_each_cause_the_slowdown_removing_one_will_not_help(project):
    result, findings, remainder = bisected(project, 4, "100 + 30 * (h1 || h3) + 8 * h4")
    caveats = {numbers(finding.hunks)[0]: [caveat.code for caveat in finding.caveats] for finding in findings}
    assert caveats == {1: ["redundant"], 3: ["redundant"], 4: []} and remainder.balanced
    assert formats.render(result, "text").splitlines()[2].startswith("Removing it alone will not help")


@pytest.mark.slow
@pytest.mark.parametrize("draw", ["$ABTEST_SEED", "$(od -An -N2 -tu2 /dev/urandom)"])
def test_a_random_template_is_drawn_anew_for_each_trial(project, draw):
    cost = "100 + $(cat $ABTEST_STATE/n) % 13 + 20 * h5"
    project.commit(config(f"template: echo {draw} >$ABTEST_STATE/n", "run: sh cost.sh"))
    _, (finding,), _ = bisected(project, 6, cost, build=None, run=None, metric=None, threshold=5)
    assert (finding.kind, numbers(finding.hunks)) == ("single", [5])


@pytest.mark.parametrize(
    ("lines", "kept"),
    [(["date +%N"], False), (["echo 1"], True), (["date +%N", "reuse_template: true"], True)],
)
def test_a_costly_template_is_kept_only_if_it_repeats_or_is_said_to(project, tmp_path, lines, kept):
    template = f"template: sleep 0.55; echo >>{tmp_path}/log; {lines[0]} >$ABTEST_STATE/n"
    project.commit({"cost.sh": "echo cost 100\n", **config(template, "run: sh cost.sh", *lines[1:])})
    result = project.compare(project.series({"cost.sh": "echo cost 150\n"}))
    assert ((tmp_path / "log").read_text().count("\n") < 2 * result.cost.trials) == kept
    assert ("template_redrawn" in codes(result)) != kept


WRITER = "100 - 30 * (h1 - h2) * (h1 - h2) - 10 * h3"  # quick but wrong with only one of the first two


@pytest.mark.slow
@pytest.mark.parametrize("checksum", ["$((h1 - h2))", "$((h1 - h2 + ABTEST_SEED))"])
def test_a_subset_that_prints_another_checksum_is_untestable(project, checksum):
    run = f". ./cost.sh; echo checksum {checksum}"
    result, (finding,), _ = bisected(project, 3, WRITER, run=run, find="faster")
    assert numbers(finding.hunks) == [3] and "output_changed" not in codes(result)
    assert "output_differs" in codes(result)


def test_a_scenario_can_allow_other_output(project):
    project.commit(config("run: . ./cost.sh; echo checksum $((h1 - h2))", "compare_output: false"))
    result, findings, _ = bisected(project, 2, "100 + 10 * h1", run=None, metric=None)
    assert [(numbers(f.hunks), f.needs) for f in findings] == [([1], [])] and "output_differs" not in codes(result)


@pytest.mark.parametrize(("more", "noted"), [("$h1", True), ("$h1 $ABTEST_SEED", True), ("$(date +%N)", False)])
def test_a_series_that_changes_a_steady_output_gets_a_note(project, more, noted):
    result, (finding,), _ = bisected(project, 2, "100 + 10 * h1", run=f". ./cost.sh; echo sum {more}")
    assert numbers(finding.hunks) == [1] and ("output_changed" in codes(result)) == noted


def test_a_build_that_fails_by_chance_makes_no_false_need(project, tmp_path):
    fails_once = f"[ $h1$h2$h3$h4 != 0001 ] || ! mkdir {tmp_path}/failed"
    _, (finding,), _ = bisected(project, 4, "100 + 10 * h4", fails_once)
    assert (tmp_path / "failed").exists() and (numbers(finding.hunks), finding.needs) == ([4], [])


def test_a_middle_patch_is_tried_again_at_once_and_on_resuming(project, tmp_path):
    build = f"grep -q 110 cost.sh || exit 0; echo >>{tmp_path}/tries; test -e {tmp_path}/mended"
    project.commit({"cost.sh": "echo cost 100\n"})
    series = project.series({"cost.sh": "echo cost 110\n"}, {"cost.sh": "echo cost 120\n"})
    assert "stepped_over" in codes(project.compare(series, build=build, **SHELL))
    assert (tmp_path / "tries").read_text() == "\n\n"
    (tmp_path / "mended").touch()
    patches = project.json("resume", "--budget", "5m")["scenarios"][0]["patches"]
    assert [round(patch["step"]["percent"]) for patch in patches] == [10, 9]


@pytest.mark.slow
def test_a_finding_made_after_a_relink_has_failed_says_that_placement_is_not_excluded(project, tmp_path):
    project.write({"../bin/ld": '#!/bin/sh\ncase "$*" in *.abtest-linked*) exit 1;; esac\nexec /usr/bin/ld "$@"\n'})
    (tmp_path / "bin/ld").chmod(0o755)
    project.commit(c_program("return 0;", "return 0;"))
    series = project.series(c_program("return 1;", "return 90;"))
    result = project.bisect(series, build=f"cc -B{tmp_path}/bin main.c -o app", run="./app")
    (finding,) = result.scenarios[0].findings
    assert "placement is not excluded" in finding.caveats[0].text
    assert "fresh trials. Code placement is not excluded" in " ".join(formats.render(result, "text").split())
    assert project.bisect(series, **C).scenarios[0].findings[0].caveats == []


@pytest.mark.slow
def test_work_that_has_moved_is_not_blamed_in_the_place_of_new_work(project):
    _, findings, remainder = bisected(project, 6, "100 + 10 * h1 + 10 * h4 + 10 * (1 - h6)")
    blamed = [number for finding in findings for number in numbers(finding.hunks)]
    assert blamed == [4] or (not blamed and {1, 4} <= set(numbers(remainder.suspects)))
