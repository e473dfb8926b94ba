"""Rivals that differ in a setting, with no series or beside one."""

import pytest

from abtest.errors import AbtestError
from abtest.runners import images
from tests.project import COST, config

TUNED = {
    "main.c": "#include <stdio.h>\n#ifndef MORE\n#define MORE 0\n#endif\n"
    'int main(void) { printf("cost %d", 100 + MORE); }\n'
}


def percents(*effects):
    return [round(effect.percent) for effect in effects]


@pytest.mark.parametrize(
    "rival",
    [
        {"vs_env": "FLAGS=-DMORE=50"},
        {"vs_env": {"LATER": "50"}},
        {"vs_set": "more=50"},
        {"vs_build": "cc -DMORE=50 main.c -o app"},
        {"vs_run": "echo cost 150"},
    ],
    ids=str,
)
def test_with_no_series_one_rival_is_the_overall_effect(project, rival):
    run = "run: echo cost $(($(./app | cut -c6-) + ${LATER:-0} + $ABTEST_PARAM_MORE))"
    project.commit({**TUNED, **config(run, "params: {more: 0}", top="build: cc $FLAGS main.c -o app")})
    result = project.compare(layouts=False, **rival)
    (scenario,) = result.scenarios
    assert (result.status, percents(scenario.overall), scenario.overall.before, scenario.rivals) == (1, [50], 100, [])


def test_the_report_names_the_rival_and_its_command_repeats_it(project):
    project.commit({"a": "1", **config("run: echo cost ${N:-100}")})
    project.write({"a": "2"})
    done = project.run("compare", "--vs-env", "N=80")
    assert done.returncode == 0 and done.stdout.startswith("Faster: the rival, N=80\nThe rival: -20.0%")
    assert (
        "Both sides have the uncommitted change" in done.stdout and "--base" not in done.stdout.partition("Repeat")[2]
    )


def test_several_settings_are_each_a_rival(project):
    project.commit(config("run: echo cost ${N:-100}"))
    (scenario,) = project.compare(vs_env=["N=120", "N=90"]).scenarios
    assert [(rival.name, round(rival.effect.percent)) for rival in scenario.rivals] == [("N=120", 20), ("N=90", -10)]


def test_a_series_is_shown_under_each_setting_with_the_difference(project):
    project.commit({"n": "0", **config("run: echo cost $((${LEVEL:-100} + ${WEIGHT:-1} * $(cat n)))")})
    series = project.series({"n": "20"})
    result = project.bisect(series, vs_env=["WEIGHT=0", "UNUSED=1"])
    (scenario,), (cured, unmoved) = result.scenarios, result.scenarios[0].rivals
    assert result.status == 1 and scenario.findings and percents(scenario.overall) == [20]
    assert percents(cured.effect, cured.against_series, cured.series_effect, cured.difference) == [0, -17, 0, -17]
    assert (cured.difference.verdict, unmoved.difference.verdict) == ("faster", "same")
    assert "The series costs less with that setting" in " ".join(project.run("report").stdout.split())


def test_each_value_of_a_parameter_has_its_own_template(project):
    lines = "template: echo $ABTEST_PARAM_N >$ABTEST_STATE/n", "reuse_template: true", "params: {n: 100}"
    project.commit(config(*lines, "run: echo cost $(cat $ABTEST_STATE/n)"))
    assert percents(project.compare(vs_set="n=130").scenarios[0].overall) == [30]


def test_a_rival_command_is_asked_as_a_harness_too(project):
    project.commit({"b.sh": 'case "$*" in *benchtime*) echo "BenchmarkA 1 $1 ns/op" ;; esac'})
    result = project.compare(run="sh b.sh 1000.0", vs_run="sh b.sh 2000.0", metric="go", threshold=10)
    assert percents(result.scenarios[0].overall) == [100]


@pytest.mark.parametrize("has_a_repository", [False, True])
def test_two_commands_run_in_the_users_folder(project, tmp_path, has_a_repository):
    project.commit({"a": ""})
    if not has_a_repository:
        project.top = tmp_path / "elsewhere"
    project.write({"untracked.sh": "echo cost $1"})
    report = project.json(
        "compare", "--run", "sh untracked.sh 100", "--vs-run", "sh untracked.sh 125", "--metric", COST
    )
    assert (report["status"], round(report["scenarios"][0]["overall"]["percent"])) == (1, 25)
    assert project.json("report")["id"] == report["id"]
    assert (
        round(
            project.json("compare", "--from", report["id"], "--vs-run", "sh untracked.sh 50")["scenarios"][0][
                "overall"
            ]["percent"]
        )
        == -50
    )
    assert "whose files abtest does not keep" in project.run("export").stderr


def test_a_bundle_keeps_the_rival(project, tmp_path):
    project.commit(config("run: echo cost ${N:-100}"))
    project.compare(vs_env="N=110")
    project.run("export", "-o", tmp_path / "b.zip")
    assert (
        round(project.json("replay", tmp_path / "b.zip", "--runner", "local")["scenarios"][0]["overall"]["percent"])
        == 10
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vs_env": "N"}, "NAME=VALUE"),
        ({"vs_set": "sise=2"}, "Did you mean 'size'"),
        ({"vs_run": " "}, "--vs-run is empty"),
        ({"vs_run": "exit 3"}, "On the rival run: exit 3, run failed with status 3"),
        ({"vs_build": "false"}, "On the rival build: false, build failed"),
        ({"vs_image": "c"}, "needs an image for the base too"),
    ],
)
def test_bad_rivals(project, options, message):
    project.commit(config("run: echo cost 1", "params: {size: 1}"))
    with pytest.raises(AbtestError, match=message):
        project.compare(**options)


def test_there_is_nothing_to_bisect_without_a_series(project):
    project.commit(config("run: echo cost 1"))
    with pytest.raises(AbtestError, match="needs a series"):
        project.bisect(vs_env="N=1")


@pytest.mark.slow
def test_each_arm_is_built_and_run_in_its_own_image(project, engine, tmp_path):
    usual = images.resolve(engine, "c", print)
    (tmp_path / "other").mkdir()
    (tmp_path / "other/Dockerfile").write_text(f"FROM {usual}\nRUN echo 25 >/etc/more\n")
    more = "$(cat /etc/more 2>/dev/null || echo 0)"
    project.commit(
        config(f"run: echo cost $((100 + $(cat built) + {more}))", top=f"image: c\nbuild: echo {more} >built")
    )
    result = project.compare(vs_image=str(tmp_path / "other"))
    assert (result.status, percents(result.scenarios[0].overall)) == (1, [50])
