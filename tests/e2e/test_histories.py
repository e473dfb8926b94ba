"""Long ranges, merges, and `abtest history`."""

import pytest

import abtest
from abtest.errors import AbtestError
from abtest.experiments import lookup
from abtest.measuring.variants import next_point
from abtest.report import formats
from benchmarks.history import broken_commits, write_range
from tests.project import COST, SHELL, SPACER, codes, ids, shell_program


def history(project, count, cost, broken=()):
    def text(number):
        return f"# {number}{SPACER}echo cost {cost(number)}{SPACER}{'(' * (number in broken)}\n"

    return write_range(project.top, count, "cost.sh", text)


@pytest.mark.slow
def test_one_slow_commit_among_20000(project, tmp_path):
    slow, broken = broken_commits(20_000, seed=0, in_one_stretch=False)
    commits = history(project, 20_000, lambda number: 1500 if number >= slow else 1000, broken)
    result = project.bisect(f"{commits[0]}..main", build="sh -n cost.sh", until="found", **SHELL)
    (scenario,) = result.scenarios
    (finding,) = scenario.findings
    assert (finding.commit, finding.title, ids(finding.hunks)) == (commits[slow], f"Change {slow}", [f"{slow:04}#2"])
    assert result.cost.builds <= 30 and all(step.commit == commits[step.number] for step in scenario.patches)
    text = formats.render(result, "text")
    assert commits[slow][:12] in text.splitlines()[0] and f"commits, {commits[0][:12]}.." in text
    assert text.count("\n") < 110 and formats.render(result, "text", is_brief=True).count("\n") <= 30
    assert project.run("export", "-o", tmp_path / "bundle.zip").returncode == 0
    with pytest.raises(AbtestError, match="`bisect`, `history` and --squash take"):
        project.compare(f"{commits[0]}..main", **SHELL)


@pytest.mark.parametrize("in_one_stretch", [False, True])
def test_halving_steps_over_what_does_not_build(in_one_stretch):
    counts = []
    for seed in range(40):
        slow, broken = broken_commits(20_000, seed, in_one_stretch)
        first, last, failed, tried = 0, 20_000, [], 0
        while point := next_point(first, last, failed):
            tried += 1
            if point in broken:
                failed.append(point)
            else:
                first, last = (first, point) if point >= slow else (point, last)
        assert first < slow <= last and all(number in broken for number in range(first + 1, last))
        counts.append(tried)
    assert max(counts) <= 24


def merged_branch(project, *commits, on_main=None):
    base = project.commit({**shell_program(0, 0, 0), "other": ""})
    project.git("checkout", "--quiet", "-b", "topic")
    made = [project.commit(files, f"Side {number}") for number, files in enumerate(commits, 1)]
    project.git("checkout", "--quiet", "main")
    project.commit(on_main or {"cost.sh": ("total=1000", "total=800")}, "A gain on the main line")
    project.git("merge", "--quiet", "--no-ff", "--no-commit", "topic", check=False)
    return base, made


def test_a_guilty_merge_is_searched_commit_by_commit(project):
    side = [{"other": "1"}, shell_program(0, 1, 0), shell_program(0, 1, 400), {"other": "2"}]
    base, made = merged_branch(project, *side)
    merge = project.commit({}, "Merge")
    result = project.bisect(f"{base}..main", **SHELL)
    (finding,) = result.scenarios[0].findings
    assert (finding.patch, finding.commit, finding.merge, ids(finding.hunks)) == (2, made[2], merge, ["0002.3#1"])
    assert round(finding.effect.percent) == 50 and '"Side 3", merged by' in " ".join(
        formats.render(result, "text").split()
    )


def test_what_a_merge_itself_adds_is_laid_to_the_merge(project):
    base, _ = merged_branch(project, {"other": "1"}, shell_program(0, 1, 0))
    merge = project.commit({"cost.sh": ("0)) # term 3", "400)) # term 3")}, "Merge")
    (finding,) = project.bisect(f"{base}..main", **SHELL).scenarios[0].findings
    assert (finding.commit, finding.merge) == (merge, None)


def test_a_commit_that_conflicts_is_not_named(project):
    base, _ = merged_branch(project, shell_program(400, 0, 0), {"other": "1"}, on_main=shell_program(1, 0, 0))
    merge = project.commit(shell_program(401, 0, 0), "Merge")
    (finding,) = project.bisect(f"{base}..main", **SHELL).scenarios[0].findings
    assert (finding.commit, finding.merge) == (merge, None)


def test_a_step_under_the_threshold_names_one_that_narrows_it(project):
    commits = history(project, 2, lambda number: 1030 if number >= 2 else 1000)
    first = project.bisect(f"{commits[0]}..main", threshold=5, **SHELL)
    (note,) = [notice.text for notice in first.warnings if notice.code == "under_threshold"]
    assert f"`abtest resume {first.id} --threshold 2` narrows" in note
    seeds = {trial.seed for trial in lookup.trials(first.id)}
    stored = len(seeds)
    second = project.json("resume", "--threshold", "2")
    assert second["scenarios"][0]["findings"][0]["commit"] == commits[2] and second["conditions"]["threshold"] == 2
    assert (
        second["conditions"]["repeat"].endswith(" --threshold 2")
        and "--threshold 5" not in second["conditions"]["repeat"]
    )
    assert stored > 0 and first.scenarios[0].overall.percent == second["scenarios"][0]["overall"]["percent"]
    assert len({trial.seed for trial in lookup.trials(first.id)[stored:]} & seeds) <= 1  # a try-out has an earlier seed


@pytest.mark.slow
def test_history_shows_creep_and_steps_and_a_later_call_extends_it(project):
    commits = history(project, 18, lambda number: 1000 + 2 * number + 300 * (number >= 7))
    options = ["--run", "sh cost.sh", "--metric", COST, "--threshold", "10"]
    first = project.json("history", f"{commits[0]}..{commits[16]}", *options)
    steps = first["scenarios"][0]["patches"]
    assert [step["commit"] for step in steps if step["step"]["verdict"] == "slower"] == [commits[7]]
    assert all(
        step["cumulative"]["percent"] == pytest.approx(0.2 * step["number"] + 30 * (step["number"] >= 7))
        for step in steps
    )
    later = project.json("history", f"{commits[0]}..main", *options)
    assert later["cost"]["compiled"] == 1 and later["cost"]["runs"] < first["cost"]["runs"] / 2
    assert [step["step"]["trials"] for step in later["scenarios"][0]["patches"]][1:-2] == [
        s["step"]["trials"] for s in steps
    ][1:-1]
    assert project.run("rm", first["id"]).returncode == 0
    assert project.json("resume", "--budget", "20m")["cost"]["runs"] == later["cost"]["runs"]
    assert (
        commits[7][:8] in project.run("report", "--format", "html").stdout.partition("<svg")[2].partition("</svg>")[0]
    )


def test_a_history_of_another_scenario_is_not_extended(project):
    commits = history(project, 2, lambda number: 1000 + 500 * number)
    results = [abtest.history(f"{commits[0]}..main", run=run, metric=COST) for run in ("sh cost.sh", "sh  cost.sh")]
    assert lookup.find(results[1].id, project.top).plan["extends"] is None and "trials_not_reused" not in codes(
        results[1]
    )
