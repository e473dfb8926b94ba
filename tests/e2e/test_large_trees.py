"""In a large tree a trial looks only at what has changed. It must still start from the build, as it was made."""

import json

import pytest

from abtest.agent.cache import pieces
from benchmarks import sizes
from tests.project import SHELL, config, ids, shell_program

MANY = {f"many/{number // 500}/{number}": f"{number}\n" for number in range(2100)}


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        "echo 9 >>many/0/1",
        "rm many/0/1; mkdir many/0/1",
        "chmod +x many/0/1",
        "mkdir -p many/new/deep; touch many/new/deep/file many/1/new",
        "mv many/1 many/new",
        "ln many/0/1 ../link$$; echo 9 >>../link$$; rm ../link$$",
    ],
)
def test_what_a_trial_leaves_in_the_tree_is_gone_in_the_next(project, change):
    clean = 'test "$(cat many/0/1)" = 1 -a ! -x many/0/1 -a ! -e many/new -a ! -e many/1/new -a -f many/1/500'
    project.commit({**shell_program(0), **MANY, **config(f"setup: {clean} && ({change})", "run: sh cost.sh")})
    result = project.compare(project.series(shell_program("500 + ABTEST_SEED % 9")))
    assert result.status == 1 and result.cost.trials > 3 and result.scenarios[0].overall.failures == (0, 0)


@pytest.mark.slow
def test_arms_with_other_files_take_turns_in_a_folder(project):
    counted = "for part in parts/*/*; do total=$((total + $(cat $part))); done; echo cost $total\n"
    project.commit({"cost.sh": counted, "parts/a/base": "1000\n", "parts/gone/x": "1\n", **MANY})
    change = {"parts/gone/x": None, "parts/b/new": "2\n", "parts/c/slow": "200\n", "parts/a/base": "1001\n"}
    (finding,) = project.bisect(project.series(change), **SHELL).scenarios[0].findings
    assert [hunk.file for hunk in finding.hunks] == ["parts/c/slow"] and round(finding.effect.percent) == 20


def test_files_of_several_pieces(project):
    """One is committed, and one is built with its folder's name across the end of a piece."""
    build = f"head -c {pieces.SIZE - 9} /dev/zero >made; pwd >>made; chmod +x made"
    check = f'test "$(tail -c +{pieces.SIZE - 8} made)" = "$PWD" -a $(wc -c <large) = 30000000'
    settings = config("run: sh cost.sh", f"check: {check}", top=f"build: {build}")
    project.commit({**shell_program(0), "large": b"abc" * 10**7, **settings})
    assert ids(project.bisect(project.series(shell_program(500))).scenarios[0].findings[0].hunks) == ["0001#1"]


@pytest.mark.slow
def test_a_write_through_a_hard_link_by_one_build_alone(project):
    linking = "ln many/0/1 ../link$$; echo 9 >>../link$$; rm ../link$$\n"
    settings = config('setup: test "$(cat many/0/1)" = 1 && sh setup.sh', "run: sh cost.sh")
    project.commit({**shell_program(0), **MANY, "setup.sh": ":\n", **settings})
    series = project.series(shell_program("300 + ABTEST_SEED % 9"), {"setup.sh": linking, **shell_program(600)})
    result = project.compare(series)
    assert result.cost.trials > 3 and result.scenarios[0].overall.failures == (0, 0)
    assert [round(patch.step.percent, -1) for patch in result.scenarios[0].patches] == [30, 20]


@pytest.mark.slow
def test_a_large_binary_gets_layouts_and_is_never_held_whole(project):
    printed, _, megabytes = sizes.large_program(project.top, 128 << 20)
    (scenario,) = json.loads(printed)["scenarios"]
    assert round(scenario["overall"]["percent"]) == 20 and scenario["layouts"]["varied"] == ["app"]
    assert megabytes < 200
