"""The search starts where the cost is, and nothing is spent on what was not asked."""

import pytest

from abtest.execution.running import clues
from abtest.experiments import lookup
from tests.project import SHELL, SPACER, c_program, config, ids, shell_program

# The printed cost is exact. The loop gives the profile something to see.
SPIN = "for (volatile int i = 0; i < STEPS; i++);"


def c_patch(project, guilty, spinning):
    bodies = [f"return {number % 2};" for number in range(40)]
    project.commit(c_program(*bodies, top="#define STEPS 3000000"))
    bodies = [f"volatile int spare = 0; return spare + {number % 2};" for number in range(40)]
    bodies[guilty] = "return 101;"
    bodies[spinning] = SPIN + bodies[spinning]
    return project.bisect(
        project.series(c_program(*bodies, top="#define STEPS 3000000")), build="cc -O1 main.c -o app", run="./app"
    )


@pytest.mark.slow
@pytest.mark.parametrize(("spinning", "most_builds"), [(27, 5), (4, 13)])
def test_the_hunk_whose_function_grew_is_tried_first_and_a_wrong_clue_costs_only_builds(project, spinning, most_builds):
    result = c_patch(project, 27, spinning)
    (finding,) = result.scenarios[0].findings
    assert [hunk.function for hunk in finding.hunks] == ["f28"] and result.cost.builds <= most_builds


@pytest.mark.slow
def test_python_lines_that_never_ran_are_searched_last(project):
    def module(*costs):
        functions = SPACER.join(f"def f{n}():\n    return {cost}" for n, cost in enumerate(costs))
        return {"app.py": f"{functions}{SPACER}print('cost', 1000 + f27())\n"}

    project.commit(module(*[0] * 40))
    result = project.bisect(project.series(module(*[100] * 40)), run="python3 app.py")
    assert ids(result.scenarios[0].findings[0].hunks) == ["0001#28"] and result.cost.builds <= 5


@pytest.mark.slow
def test_where_all_python_hunks_run_their_lines_are_counted(project, monkeypatch):
    def module(*costs):
        functions = SPACER.join(f"def f{n}():\n    return {cost}" for n, cost in enumerate(costs))
        calls = " + ".join(f"f{n}()" for n in range(len(costs)))
        return {"app.py": f"{functions}{SPACER}print('cost', 1000 + {calls} + sum(f0() for _ in range(99)))\n"}

    gathered, gather = [], clues.gather
    monkeypatch.setattr(clues, "gather", lambda *arguments: gathered.append(gather(*arguments)) or gathered[-1])
    project.commit(module(*[0] * 12))
    result = project.bisect(project.series(module(1, *["0 * 1"] * 11)), run="python3 app.py")
    assert ids(result.scenarios[0].findings[0].hunks) == ["0001#1"]
    assert gathered[0].lines["app.py"]["2"] == 100


def test_until_found_leaves_the_status_as_it_stands(project):
    noisy = "sh cost.sh | awk '{ srand(ENVIRON[\"ABTEST_SEED\"] + $2); print $1, $2 + int(20 * rand()) }'"
    project.commit(shell_program(0, 0))
    result = project.bisect(project.series(shell_program(300, 0), shell_program(300, -290)), run=noisy, until="found")
    assert ids(result.scenarios[0].findings[0].hunks) == ["0001#1"]
    assert result.status == 3 and result.scenarios[0].overall.trials < 15


@pytest.mark.parametrize(("more", "status"), [(0, 0), (5, 0), (30, 1)])
def test_an_exact_count_settles_in_two_trials(project, more, status):
    metric = "metric: {regex: 'cost (\\d+)', unit: allocations}"
    project.commit({**shell_program(0), **config("run: sh cost.sh", metric)})
    result = project.compare(project.series(shell_program(f"0 + {more}")))
    assert (result.status, result.cost.trials) == (status, 2)
    assert result.scenarios[0].overall.percent == pytest.approx(more / 10)


@pytest.mark.parametrize(("unit", "more"), [("allocations", "100 + $$ % 7"), ("cycles", "100")])
def test_a_count_that_varies_or_that_could_does_not(project, unit, more):
    metric = f"metric: {{regex: 'cost (\\d+)', unit: {unit}}}"
    project.commit({**shell_program(0), **config("run: sh cost.sh", metric)})
    assert project.compare(project.series(shell_program(more))).cost.trials >= 5


@pytest.mark.slow
def test_both_ends_are_in_every_trial_of_a_long_series(project):
    project.commit(shell_program(0))
    result = project.compare(project.series(*(shell_program(100 * n) for n in range(1, 15))), **SHELL)
    assert result.scenarios[0].overall.trials == len(lookup.trials(result.id)) > 5


def test_a_long_series_that_is_faster_is_not_halved(project):
    project.commit(shell_program(0))
    result = project.bisect(project.series(*(shell_program(-10 * n) for n in range(1, 15))), **SHELL)
    assert (result.status, result.cost.builds) == (0, 2)


def test_a_hunk_of_two_lines_is_not_narrowed(project):
    project.commit(shell_program(0))
    result = project.bisect(project.series(shell_program("100))\nspare=$((1")), **SHELL)
    assert result.scenarios[0].findings and result.cost.builds == 2
