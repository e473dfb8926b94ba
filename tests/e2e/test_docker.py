"""Against the real engine. The `engine` fixture checks that no container is left."""

import hashlib
import json
import os

import pytest

from abtest.errors import AbtestError
from abtest.experiments import lookup
from abtest.runners import container
from tests.project import SHELL, C, c_program, config, ids, shell_program

pytestmark = pytest.mark.usefixtures("engine")


@pytest.mark.slow
def test_bisect_with_layouts_and_the_conditions(project):
    project.commit(c_program("return 0;", "return 0;"))
    core = max(os.sched_getaffinity(0))
    result = project.bisect(project.series(c_program("return 1;", "return 90;")), image="c", cpus=str(core), **C)
    (scenario,) = result.scenarios
    assert ids(scenario.findings[0].hunks) == ["0001#2"]
    assert (scenario.layouts.varied, scenario.affinity) == (["app"], [core])
    conditions = result.conditions
    assert conditions.image_id.startswith("sha256:") and "cc" in conditions.tools and "libc6" in conditions.packages


def test_the_same_tree_gives_the_same_bytes(project, engine, home):
    project.commit(c_program("return sizeof __FILE__ + __TIME__[7];"))
    series = project.series({"main.c": ("return", "return 500 +")})
    digests = []
    for _ in range(2):
        result = project.compare(series, image="c", build="cc -g -c main.c && cc main.o -o app", run="./app")
        assert result.cost.compiled == 2
        digests.append({build for trial in lookup.trials(result.id) for build in trial.builds})
        engine.volumes.get(container.volume_name()).remove()
    assert digests[0] == digests[1]


def test_a_container_sees_nothing_of_the_user(project, monkeypatch):
    monkeypatch.setenv("USERS_SECRET", "1")
    checks = [
        'test -z "$USERS_SECRET"',
        f"test ! -e {project.top}",
        "test $(id -u) != 0",
        'test "$(ls /sys/class/net)" = lo',
        "grep -q 'CapEff:.0*$' /proc/self/status",
        "grep -qx 4096 /sys/fs/cgroup/pids.max /sys/fs/cgroup/pids/pids.max",
        "grep -qx 1073741824 /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes",
    ]
    script = "set -ex\n" + "\n".join(checks)
    settings = config("run: sh cost.sh", "check: sh t", top="image: c\nbuild: sh t\ncontainer: {memory: 1g}")
    project.commit({**shell_program(0), "t": script, **settings})
    assert project.compare(project.series(shell_program(500))).status == 1


def test_only_fetch_has_a_network_and_what_it_brings_reaches_the_runs(project):
    top = 'image: c\nfetch: ls /sys/class/net >$ABTEST_DEPS/seen\nbuild: test "$(ls /sys/class/net)" = lo'
    project.commit({**shell_program(0), **config("run: sh cost.sh", "check: grep -vx lo $ABTEST_DEPS/seen", top=top)})
    assert project.compare(project.series(shell_program(500))).status == 1


def test_a_failed_build_and_a_timeout(project):
    project.commit({**shell_program(0), **config("run: setsid sleep 99 & sleep 99", "timeout: 0.3", top="image: c")})
    series = project.series(shell_program(500))
    with pytest.raises(AbtestError, match="timed out"):
        project.compare(series)
    with pytest.raises(AbtestError, match="no-such-tool: not found"):
        project.compare(series, build="no-such-tool")


def test_an_image_without_python3(project):
    project.commit({**shell_program(0), "image/Dockerfile": "FROM scratch\nCOPY Dockerfile /\n"})
    with pytest.raises(AbtestError, match="has no python3"):
        project.compare(project.series(shell_program(500)), image="image", **SHELL)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["DOCKER_HOST", "context"])
def test_a_remote_engine_needs_no_bind_mount(project, relay, tmp_path, way):
    env = {**os.environ, "DOCKER_HOST": relay.address}
    if way == "context":
        meta = {"Name": "lab", "Metadata": {}, "Endpoints": {"docker": {"Host": env.pop("DOCKER_HOST")}}}
        place = f"../docker/contexts/meta/{hashlib.sha256(b'lab').hexdigest()}/meta.json"
        project.write({place: json.dumps(meta), "../docker/config.json": '{"currentContext": "lab"}'})
        env["DOCKER_CONFIG"] = str(tmp_path / "docker")
    project.commit({**shell_program(0), **config("run: sh cost.sh", top="image: c")})
    series = project.series(shell_program(500))
    result = project.json("compare", series, env=env, preexec_fn=lambda: os.sched_setaffinity(0, [0]))
    assert result["status"] == 1 and len(result["conditions"]["host"]["cores"]) == os.cpu_count()  # the engine's
    assert b'"Type": "volume"' in relay.sent and b'"Type": "bind"' not in relay.sent and b'"Binds"' not in relay.sent


def test_an_experiment_keeps_its_bundled_image_when_a_release_changes_that(engine, monkeypatch):
    from abtest.runners import images

    earlier = images.resolve(engine, "c", print)
    monkeypatch.setattr(images, "_built", lambda *_: "another")
    assert [images.resolve(engine, "c", print, known) for known in (earlier, "sha256:" + "0" * 64)] == [
        earlier,
        "another",
    ]
