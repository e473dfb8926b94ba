"""`review` from end to end. Its workloads print their cost, but for the projects' own tests, which get a large one."""

import json
import shlex
import shutil
import time
from dataclasses import replace

import pytest

import abtest
from abtest import AbtestError
from abtest.model import UNMEASURED
from abtest.report import formats
from tests.project import COST, SPACER, codes, config, ids

FUNCTION = "__attribute__((noinline)) int {}(int size)\n{{\n\treturn {};\n}}"
PROGRAM = SPACER.join(
    [
        "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>",
        FUNCTION.format("parse", "1000 + 0 * size"),
        FUNCTION.format("print", "2000"),
        FUNCTION.format("sort", "3000"),
        FUNCTION.format("unused", "4000"),
        """int main(int argc, char **argv)
{
	int size = atoi(argv[2]);
	char *task = argv[1];
	printf("cost %d\\n", !strcmp(task, "parse") ? parse(size) : !strcmp(task, "print") ? print(size) : sort(size));
}
""",
    ]
)
ANSWERS = """import json, os
question = json.loads(os.environ["ABTEST_PARAM_QUESTION"])
if question["ask"] == "all":
    for task in ("parse", "print", "sort"):
        print(json.dumps({"name": task, "params": {"task": task}}))
    print(json.dumps({"name": "future", "left_out": "it needs a later version"}))
if question["ask"] == "derived":
    for params in question["workloads"]:
        if "size" not in params:
            large = {**params, "size": "100"}
            print(json.dumps({"name": params["task"] + " large", "params": large, "origin": "derived"}))
"""
CONFIG = f"""build: cc -O1 main.c -o app
files: [answers.py]
scenarios:
  tasks:
    run: ./app "$ABTEST_PARAM_TASK" "$ABTEST_PARAM_SIZE"
    workloads: python3 "$ABTEST_FILES/answers.py"
    params: {{task: "", size: 0}}
    metric: {{regex: '{COST}'}}
"""
SLOW_WHEN_LARGE = {"main.c": ("0 * size", "3 * size")}
FASTER = {"main.c": ("2000", "1600")}
NEVER_RUN = {"main.c": ("4000", "4001")}


@pytest.fixture
def family(project):
    project.commit({"main.c": PROGRAM, "answers.py": ANSWERS, "abtest.yaml": CONFIG})
    return project


def review(project, series, **options):
    return abtest.review(series, **{"repo": project.top, "seed": 1, "no_explain": True, **options})


def test_it_finds_the_worst_case_the_best_case_the_hunk_and_what_nothing_ran(family):
    report = family.json("review", family.series(SLOW_WHEN_LARGE, FASTER, NEVER_RUN), "--no-explain")
    by_name = {scenario["name"]: scenario for scenario in report["scenarios"]}
    assert report["status"] == 1 and report["uncovered"] == ["0003#1"]
    assert not any(name.startswith("sort") for name in by_name)
    worst = by_name["parse large"]
    assert (worst["origin"], round(worst["overall"]["percent"])) == ("derived", 30)
    assert [hunk["id"] for finding in worst["findings"] for hunk in finding["hunks"]] == ["0001#1"]
    assert worst["exercised"]["ran"] == ["0001#1"]
    again = family.json(*shlex.split(worst["repeat"])[1:])
    assert round(again["scenarios"][0]["overall"]["percent"]) == 30
    reply = " ".join(family.run("report", report["id"], "--brief").stdout.split())
    for part in ("Worst case: parse large, +30", "Best case: print", "-20", "0001#1 main.c", "0003#1 main.c"):
        assert part in reply
    assert "future is left out: it needs a later version" in family.run("report", report["id"]).stdout


@pytest.mark.parametrize(
    ("claim", "verdict", "status"), [("20% faster", "confirmed", 0), ("50% faster", "overstated", 1)]
)
def test_a_claim_is_judged_on_the_best_case(family, claim, verdict, status):
    result = review(family, family.series(FASTER), claim=claim)
    assert [each.claim.verdict for each in result.scenarios if each.claim] == [verdict]
    assert (result.status, result.uncovered) == (status, [])


def test_a_pass_says_that_it_holds_only_for_what_was_measured(family):
    result = review(family, family.series(FASTER))
    assert result.status == 0 and "holds only for what was measured" in " ".join(formats.render(result, "text").split())


def test_a_workload_that_was_chosen_and_got_no_trial_does_not_count_as_measured(family):
    result = review(family, family.series(SLOW_WHEN_LARGE, FASTER))
    cut_short = [replace(each, overall=UNMEASURED) if "print" in each.name else each for each in result.scenarios]
    whole, cut = (
        " ".join(formats.render(replace(result, scenarios=each), "text").split())
        for each in (result.scenarios, cut_short)
    )
    assert "Every hunk of code ran in a measured workload" in whole and "but not measured" not in whole
    assert "1 more chosen, but not measured" in cut and "Every hunk" not in cut
    assert "Only workloads that were not measured ran this changed code: 0002#1" in cut


def test_code_that_nothing_runs_is_no_pass_in_any_format(family):
    result = review(family, family.series(NEVER_RUN))
    assert (result.status, result.scenarios, result.uncovered) == (3, [], ["0001#1"])
    assert "not_exercised" in codes(result)
    reports = {name: formats.render(result, name) for name in formats.EXTENSIONS.values()}
    assert all("Not exercised" in reports[name] for name in ("text", "markdown", "html", "junit"))
    assert "nothing measured" in family.run("list").stdout
    assert family.run("export").returncode == 0
    untimed = replace(result, uncovered=[], warnings=[], review=replace(result.review, unmeasured=["0001#1"]))
    assert formats.render(untimed, "text").startswith("Nothing was measured: the changed code ran")


def test_the_map_of_a_base_serves_the_next_series(family):
    heard = []
    for name in ("first", "second"):
        heard.append([])
        review(family, family.series({"main.c": ("4000", f"400{len(name)}")}, name=name), progress=heard[-1].append)
    assert [any("once for this base" in line for line in lines) for lines in heard] == [True, False]


def test_a_series_that_does_not_build_and_a_project_with_no_workload_are_named(family):
    with pytest.raises(AbtestError, match=r"On patch 0001, build failed"):
        review(family, family.series({"main.c": ("2000", "nonsense(")}))
    family.commit({"abtest.yaml": None, "answers.py": None})
    with pytest.raises(AbtestError, match="no workload to review with"):
        review(family, family.series(FASTER, name="other"))


def test_a_line_that_is_no_workload_is_named(family):
    family.commit({"answers.py": "print('Listing...')"})
    with pytest.raises(AbtestError, match="printed a line that is no workload"):
        review(family, family.series(FASTER))


def test_the_time_limit_ends_a_build_and_resume_goes_on(family, tmp_path):
    slow = tmp_path / "slow"
    slow.touch()
    family.commit({"abtest.yaml": ("build: cc", f"build: test ! -e {slow} || sleep 600; cc")})
    start = time.monotonic()
    done = family.run("review", family.series(SLOW_WHEN_LARGE), "--time", "3s", "--no-explain")
    assert done.returncode == 2 and "time ended" in done.stderr and time.monotonic() - start < 60
    slow.unlink()
    assert family.json("resume")["status"] == 1


@pytest.mark.slow
def test_the_time_limit_ends_the_measuring_with_a_report(family, tmp_path):
    """The scenario hangs from its first real trial on, which is known by its seed."""
    hang = tmp_path / "hang"
    hang.touch()
    run = f'run: test ! -e {hang} || test "$(printenv ABTEST_"SEED")" -lt 2 || sleep 50; ./app'
    family.commit({"abtest.yaml": ("run: ./app", run)})
    report = family.json("review", family.series(FASTER), "--time", "30s")
    assert report["status"] == 3 and "time" in {notice["code"] for notice in report["warnings"]}
    hang.unlink()
    assert family.json("resume")["status"] == 0


@pytest.mark.slow
def test_with_lanes(family):
    result = review(family, family.series(SLOW_WHEN_LARGE), lanes=2)
    assert ["0001#1"] in [ids(finding.hunks) for scenario in result.scenarios for finding in scenario.findings]


def test_only_the_configs_scenarios_that_run_changed_code_are_measured(project):
    scenarios = {name: {"run": f"./app {name} 1", "metric": {"regex": COST}} for name in ("parse", "sort")}
    project.commit(
        {"main.c": PROGRAM, "abtest.yaml": json.dumps({"build": "cc main.c -o app", "scenarios": scenarios})}
    )
    result = review(project, project.series({"main.c": ("3000", "3300")}))
    (scenario,) = result.scenarios
    assert (result.status, scenario.name, scenario.origin) == (1, "sort", "config")
    assert scenario.repeat.endswith("--scenario sort")


def test_a_change_of_data_alone_is_measured(project):
    project.commit({"cost.txt": "cost 1000\n", **config("run: cat cost.txt")})
    assert review(project, project.series({"cost.txt": "cost 1100\n"})).status == 1


def test_a_derived_workload_that_fails_with_the_series_is_no_pass(family):
    result = review(family, family.series({"main.c": ("1000 + 0 * size", "size ? *(volatile int *)0 : 1000")}))
    assert result.status == 3 and "workloads_fail" in codes(result)


def test_a_claim_is_not_refuted_while_code_is_uncovered(family):
    result = review(family, family.series(FASTER, NEVER_RUN), claim="50% faster")
    assert (result.status, [each.claim.verdict for each in result.scenarios if each.claim]) == (3, ["inconclusive"])


# Each has a test of `double`, into which a sleep of 20 ms is planted, and a test of something else.
PROJECTS = {
    "ctest": (
        {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.14)\nproject(small C)\nenable_testing()\n"
            "add_executable(check check.c work.c)\nadd_test(NAME doubles COMMAND check x)\n"
            "add_test(NAME other COMMAND check)\n",
            "work.c": "#include <unistd.h>\nint twice(int x)\n{\n\treturn 2 * x;\n}\n",
            "check.c": "int twice(int);\nint main(int argc, char **argv)\n{\n\treturn argc > 1 && twice(2) != 4;\n}\n",
        },
        {"work.c": ("\treturn", "\tusleep(20000);\n\treturn")},
        "doubles",
    ),
    "pytest": (
        {
            "work.py": "import time\n\n\ndef twice(x):\n    return 2 * x\n",
            "test_work.py": "import work\n\n\ndef test_doubles():\n    assert work.twice(2) == 4\n\n\n"
            "def test_other():\n    pass\n",
        },
        {"work.py": ("    return", "    time.sleep(0.02)\n    return")},
        "test_work.py::test_doubles",
    ),
    "go": (
        {
            "go.mod": "module example\n\ngo 1.18\n",
            "work.go": 'package work\n\nimport "time"\n\nvar Pause = time.Sleep\n\n'
            "func Twice(x int) int {\n\treturn 2 * x\n}\n",
            "work_test.go": 'package work\n\nimport (\n\t"testing"\n\t"time"\n)\n\n'
            "func TestDoubles(t *testing.T) {\n"
            "\tPause(time.Millisecond)\n\tif Twice(2) != 4 {\n\t\tt.Fail()\n\t}\n}\n\n"
            "func TestOther(t *testing.T) {}\n",
        },
        {"work.go": ("\treturn", "\tPause(10 * time.Millisecond)\n\treturn")},
        "TestDoubles",
    ),
    "cargo": (
        {
            "Cargo.toml": '[package]\nname = "small"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": f"pub fn twice(x: u64) -> u64 {{\n    2 * x\n}}{SPACER}"
            # With a constant, the compiler would make both tests one empty function.
            "#[test]\nfn doubles() {\n    assert_eq!(twice(std::hint::black_box(2)), 4);\n}\n\n"
            "#[test]\nfn other() {}\n",
        },
        {"src/lib.rs": ("    2 * x", "    std::thread::sleep(std::time::Duration::from_millis(20));\n    2 * x")},
        "doubles",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("harness", PROJECTS)
def test_a_projects_own_tests_serve_where_it_has_no_benchmark(project, harnesses_at_hand, harness):
    if not shutil.which(harness):
        pytest.skip(f"{harness} is not installed")
    files, slowdown, test = PROJECTS[harness]
    project.commit(files)
    result = review(project, project.series(slowdown))
    (scenario,) = result.scenarios
    assert (result.status, scenario.name, scenario.origin) == (1, test, "test")
    assert [ids(finding.hunks) for finding in scenario.findings] == [["0001#1"]]
    assert scenario.file in scenario.repeat
    if harness in ("ctest", "pytest"):
        assert project.run(*shlex.split(scenario.repeat)[1:], "--until", "found").returncode == 1


# Microseconds of work, which the start of a process would drown, or pytest's own hooks.
BRIEF_SLOWDOWNS = {
    "pytest": {"work.py": ("    return", "    sum(range(2000))\n    return")},
    "ctest": {"work.c": ("\treturn", "\tfor (volatile int i = 0; i < 2000; i++);\n\treturn")},
    "cargo": {"src/lib.rs": ("    2 * x", "    (0..2000).for_each(|i| _ = std::hint::black_box(i));\n    2 * x")},
}


@pytest.mark.slow
@pytest.mark.parametrize("harness", BRIEF_SLOWDOWNS)
def test_a_slowdown_shows_in_a_test_that_takes_microseconds(project, harnesses_at_hand, harness, monkeypatch):
    if not shutil.which(harness):
        pytest.skip(f"{harness} is not installed")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--verbose")  # the user's, which must not reach a review's pytest
    project.commit(PROJECTS[harness][0])
    (scenario,) = review(project, project.series(BRIEF_SLOWDOWNS[harness])).scenarios
    assert scenario.overall.verdict == "slower" and scenario.overall.after > 2 * scenario.overall.before


@pytest.mark.slow
def test_a_test_that_the_series_makes_slower_is_not_held_against_the_code(project, harnesses_at_hand):
    project.commit(PROJECTS["pytest"][0])
    changes = {"work.py": ("2 * x", "x * 2"), "test_work.py": ("    assert", "    work.time.sleep(0.02)\n    assert")}
    (scenario,) = review(project, project.series(changes), threshold=50, budget="3s").scenarios
    assert scenario.overall.verdict != "slower" and scenario.overall.before > 20_000


@pytest.mark.slow
def test_the_changed_codes_share_is_of_a_tests_body_and_not_of_pytests_own_work(project, harnesses_at_hand):
    """Were the hook counted, which takes ten times as long as the body, the share would be under a tenth."""
    files = PROJECTS["pytest"][0]
    hook = "import time\n\n\ndef pytest_runtest_setup():\n    time.sleep(0.2)\n"
    work = files["work.py"].replace("    return", "    time.sleep(0.02)\n    return")
    project.commit({**files, "conftest.py": hook, "work.py": work})
    (scenario,) = review(project, project.series({"work.py": ("2 * x", "x * 2")}), budget="1ms").scenarios
    assert scenario.exercised.share > 0.3


# One function serves every task, and one of them takes a further path for a large size.
INTERPRETER = """#include <stdio.h>
#include <stdlib.h>
volatile int cost;
int main(int argc, char **argv)
{
	int task = atoi(argv[1]), size = atoi(argv[2]);
	cost = 1000;
	if (task == 19) {
		cost += 5;
		if (size > 50)
			cost *= 17;
	}
	printf("cost %d\\n", cost);
}
"""


@pytest.mark.slow
def test_workloads_are_derived_from_the_one_that_comes_nearest_to_a_changed_branch(project):
    answers = ANSWERS.replace('("parse", "print", "sort")', "map(str, range(20))")
    project.commit({"main.c": INTERPRETER, "answers.py": answers, "abtest.yaml": CONFIG})
    result = review(project, project.series({"main.c": ("17", "33")}))
    assert [(each.name, each.overall.verdict) for each in result.scenarios] == [("19 large", "slower")]


WITH_A_TEST = """import json, os
ask = json.loads(os.environ["ABTEST_PARAM_QUESTION"])["ask"]
if ask == "all":
    print(json.dumps({"name": "small", "params": {"task": "parse"}}))
if ask == "tests":
    print(json.dumps({"name": "large", "params": {"task": "parse", "size": "100"}, "origin": "test"}))
"""


@pytest.mark.slow
def test_the_tests_are_tried_though_a_workload_has_run_every_hunk_if_it_shows_nothing(project):
    project.commit({"main.c": PROGRAM, "answers.py": WITH_A_TEST, "abtest.yaml": CONFIG})
    result = review(project, project.series(SLOW_WHEN_LARGE))
    assert result.status == 1 and "large" in [each.name for each in result.scenarios]


@pytest.mark.slow
def test_workloads_are_derived_from_more_and_more_others_until_one_is_slower(project):
    program = INTERPRETER.replace("if (task == 19) {", "{").replace("size > 50", "task * size > 850")
    answers = ANSWERS.replace('("parse", "print", "sort")', "map(str, range(10))")
    project.commit({"main.c": program, "answers.py": answers, "abtest.yaml": CONFIG})
    result = review(project, project.series({"main.c": program.replace("17", "33").replace("+= 5", "+= 6")}))
    assert result.status == 1 and "9 large" in [each.name for each in result.scenarios]


WITH_A_TEST_THAT_GROWS = """import json, os
question = json.loads(os.environ["ABTEST_PARAM_QUESTION"])
if question["ask"] == "tests":
    print(json.dumps({"name": "size 1", "params": {"task": "parse", "size": "1"}, "origin": "test"}))
if question["ask"] == "derived":
    for params in question["workloads"]:
        size = str(4 * int(params["size"]))
        print(json.dumps({"name": f"size {size}", "params": {**params, "size": size}, "origin": "derived"}))
"""


@pytest.mark.slow
def test_a_test_is_enlarged_until_a_slowdown_is_clear_and_no_further(project):
    project.commit({"main.c": PROGRAM, "answers.py": WITH_A_TEST_THAT_GROWS, "abtest.yaml": CONFIG})
    result = review(project, project.series({"main.c": ("0 * size", "size * size * size / 1000")}))
    worst = max(result.scenarios, key=lambda each: each.overall.percent)
    assert (result.status, worst.name, result.review.considered) == (1, "size 64", 4)
