"""In Docker, a patch's commands cannot write where the agent does."""

import io
import pickle

import pytest

from abtest.agent.shell.keeper import _PlainData
from tests.project import c_program, config, shell_program

# It fails if any of these can be opened for writing, and changes nothing. In a timed run, the parent is the keeper.
PROBE = """set -e
[ "$(cat /etc/hostname)" = abtest ]
echo own >own; mkdir -p sub; mv own sub/; rm -r sub; echo printed >/dev/stderr; touch "$HOME/own" /tmp/own
for file in /proc/1/fd/0 /proc/1/fd/1 /proc/1/mem $(find /abtest/blobs /abtest/builds /abtest/run/files -type f); do
    if (: >>"$file") 2>/dev/null; then echo "$file can be written" >&2; exit 1; fi
done
for folder in /abtest /abtest/blobs /abtest/builds /abtest/run /abtest/run/a0* /abtest/abtest-*/*/s; do
    case $folder in "$PWD"|"$ABTEST_STATE") continue ;; esac
    if mkdir "$folder/new" 2>/dev/null; then echo "$folder can be written" >&2; exit 1; fi
done
"""


@pytest.mark.usefixtures("engine")
def test_a_command_writes_only_to_its_own_folders(project):
    top = "image: c\nfiles: [probe]\nfetch: sh probe && touch $ABTEST_DEPS/own\n"
    top += "build: sh probe && touch $ABTEST_CACHE/own"
    steps = "run: sh probe && sh cost.sh", "setup: sh probe && touch $ABTEST_STATE/own"
    project.commit({**shell_program(0), "probe": PROBE, **config(*steps, top=top)})
    result = project.compare(project.series(shell_program(500)))
    assert result.status == 1 and result.scenarios[0].overall.percent == pytest.approx(50)


@pytest.mark.usefixtures("engine")
def test_a_timed_run_cannot_open_its_keeper_and_a_traced_one_finds_nothing_of_the_agents(project):
    script = """if grep -q 'TracerPid:.0$' /proc/self/status; then ! (: >>/proc/$PPID/mem) 2>/dev/null || exit 1
else [ "$(readlink /proc/$PPID/fd/0 /proc/$PPID/fd/1 | uniq)" = /dev/null ] || exit 1; fi
. ./cost.sh
"""
    project.commit({**shell_program(0), "run.sh": script, **config("run: sh run.sh", top="image: c")})
    assert project.compare(project.series(shell_program(500))).status == 1


@pytest.mark.usefixtures("engine")
def test_a_link_that_is_repeated_for_a_layout_cannot_write_there_either(project):
    linker = '#!/bin/sh\n! mkdir /abtest/new 2>/dev/null && exec /usr/bin/ld "$@"\n'
    build = "mkdir -p ~/bin && install linker ~/bin/ld && cc -B$HOME/bin/ -O1 main.c -o app"
    project.commit({**c_program("return 0;"), "linker": linker})
    result = project.compare(project.series(c_program("return 500;")), image="c", build=build, run="./app")
    assert (result.status, result.scenarios[0].layouts.varied) == (1, ["app"])


def test_a_keepers_answer_cannot_name_code():
    with pytest.raises(pickle.UnpicklingError, match=r"builtins\.print"):
        _PlainData(io.BytesIO(pickle.dumps(print))).load()
