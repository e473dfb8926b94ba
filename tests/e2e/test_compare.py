"""compare and verify, from the command line."""

import json
import shlex

import pytest

from tests.project import COST, C, c_program, codes, config, shell_program


@pytest.fixture(autouse=True)
def base(project):
    project.commit({**shell_program(0, 0), **config("run: sh cost.sh")})


def test_steps_cumulative_effects_and_values(project, tmp_path):
    series = project.series(shell_program(100, 0), shell_program(100, 110))
    done = project.run("compare", series, "--output", tmp_path / "r.json")
    patches = json.loads((tmp_path / "r.json").read_text())["scenarios"][0]["patches"]
    assert [(round(p["step"]["percent"]), round(p["cumulative"]["percent"])) for p in patches] == [(10, 10), (10, 21)]
    assert done.returncode == 1 and all(value in done.stdout for value in ("1,000", "1,100", "1,210"))
    assert "trial 1" in done.stderr and "trial 1" not in done.stdout


@pytest.mark.parametrize(("cost", "status"), [(-100, 0), (20, 0), (40, 1)])
def test_the_exit_status_rests_on_the_threshold(project, cost, status):
    assert project.run("compare", project.series(shell_program(cost, 0)), "--threshold", "3").returncode == status


def test_undecided_says_what_it_rules_out_and_what_would_settle_it(project):
    noisy = {"cost.sh": "echo cost $((1000 + ABTEST_SEED % 400 - 200))\n"}
    done = project.run("compare", project.series(noisy), "--budget", "3s", "--seed", "3")
    text = " ".join(done.stdout.split())
    assert done.returncode == 3 and "so far rule out" in text and "A verdict " in text


def test_rivals_share_the_trials_and_show_their_size(project):
    project.commit(c_program("return 0;"))
    big = c_program("static volatile char t[50000] = {50}; return t[0];")
    series, rival = project.series(c_program("return 100;")), project.series(big, name="rival")
    result = project.compare(series, vs=rival, **C)
    (scenario,) = result.scenarios
    (other,) = scenario.rivals
    assert [round(e.percent, 1) for e in (scenario.overall, other.effect, other.against_series)] == [10, 5, -4.5]
    assert other.effect.trials == scenario.overall.trials == result.cost.trials
    assert other.size - scenario.base_size > 45_000


def test_a_prerequisite_lies_under_every_arm(project):
    under = project.series(shell_program(1000, 0), name="under")
    overall = project.compare(project.series(shell_program(0, 100)), on=under).scenarios[0].overall
    assert (overall.before, overall.after) == pytest.approx((2000, 2100))


def test_alone(project):
    series = project.series(shell_program(1000, 0), shell_program(1000, 100), shell_program(500, 100))
    result = project.compare(series, alone=True)
    assert [p.alone and round(p.alone.percent) for p in result.scenarios[0].patches] == [100, 10, None]
    assert "not_alone" in codes(result) and "--vs" in result.warnings[0].text


@pytest.mark.parametrize(
    ("cost", "claim", "verdict", "status"),
    [
        (-50, "5% faster", "confirmed", 0),
        (-500, "2x faster", "confirmed", 0),
        (-20, "5% faster", "overstated", 1),
        (20, "5% faster", "refuted", 1),
        (2, "no slowdown", "confirmed", 0),
        (50, "no slowdown", "refuted", 1),
    ],
)
def test_claims(project, cost, claim, verdict, status):
    result = project.json("verify", project.series(shell_program(cost, 0)), "--claim", claim)
    assert (result["scenarios"][0]["claim"]["verdict"], result["status"]) == (verdict, status)


def test_one_correction_covers_patches_scenarios_and_metrics(project):
    series = project.series(shell_program(100, 0), shell_program(100, 100))
    metrics = r"metric: [{name: a, regex: 'cost (\d+)'}, {name: b, regex: 'cost (\d+)', better: higher}]"
    project.write({"abtest.yaml": config("run: sh cost.sh", metrics)["abtest.yaml"] + "  again: {extends: main}\n"})
    scenarios = project.compare(series).scenarios
    assert [s.overall.verdict for s in scenarios] == ["slower", "faster"] * 2
    assert 1 - scenarios[0].overall.confidence == pytest.approx(0.05 / (3 * 4))


@pytest.mark.slow
def test_the_reply_fits_a_mail_and_its_command_repeats_it(project):
    long = "a long name " * 9
    series = project.series({**shell_program(100, 1), f"{long}.txt": long * 3}, name=long)
    text = project.run("bisect", series).stdout
    assert max(map(len, text.splitlines())) <= 72 and "\x1b" not in text
    assert all(f"\n{label}:" in text for label in ("Base", "Image", "Host"))
    again = project.json(*shlex.split(text.partition("Repeat with:\n")[2].replace("\\\n", ""))[1:])
    assert again["scenarios"][0]["findings"][0]["hunks"][0]["file"] == "cost.sh"


def test_report_and_list_show_it_again(project):
    done = project.run("compare", project.series(shell_program(100, 0)))
    again = project.run("report")
    assert (again.returncode, again.stdout) == (1, done.stdout)
    assert project.json("report")["id"] in project.run("list").stdout


def test_a_script_is_a_scenario(project, tmp_path):
    (tmp_path / "my load.sh").write_text("sh cost.sh\n")
    result = project.compare(project.series(shell_program(100, 0)), scenario=tmp_path / "my load.sh", metric=r"(\d+)")
    assert round(result.scenarios[0].overall.percent) == 10


def test_a_claim_of_speed_is_not_held_against_memory(project):
    project.commit(config("run: sh cost.sh", r"metric: [{regex: 'cost (\d+)'}, {regex: 'cost (\d)\d+', unit: bytes}]"))
    result = project.json("verify", project.series(shell_program(999, 0), name="up"), "--claim", "5% faster")
    assert [(s["claim"] and s["claim"]["verdict"], s["status"]) for s in result["scenarios"]] == [
        ("refuted", 1),
        (None, 0),
    ]


def test_a_closed_pipe_changes_neither_the_status_nor_the_files(project, tmp_path):
    process = project.start("compare", project.series(shell_program(-500, 0)), "--output", tmp_path / "r.txt")
    process.stdout.close()
    assert process.wait() == 0 and "faster" in (tmp_path / "r.txt").read_text()


def test_the_opening_gives_the_size_of_the_step_that_it_names(project):
    project.commit(shell_program(0))
    series = project.series(shell_program(100), shell_program(650))
    first, second, *_ = project.run("compare", series, "--run", "sh cost.sh", "--metric", COST).stdout.splitlines()
    assert "patch 0002" in first and second.startswith("The series: +65.0%") and second.endswith("step +50.0%")
