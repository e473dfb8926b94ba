import fcntl
import gc
import os
import subprocess
import sys
import tempfile
from contextlib import closing, suppress

import pytest
from hypothesis import HealthCheck, settings

from abtest.errors import AbtestError
from abtest.measuring import scheduler
from tests.project import Project
from tests.relay import Relay

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# A version manager's `python3` is a script that takes longer than most of the tests' programs.
os.environ["PATH"] = os.pathsep.join([f"{sys.base_prefix}/bin", os.environ["PATH"]])


def pytest_collection_finish():
    gc.freeze()  # the libraries' objects need not be gone through at every collection


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Tests run side by side: none waits for another's turn, or sees its cache."""
    monkeypatch.setenv("ABTEST_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("ABTEST_LOCK", str(tmp_path / "lock"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "account"))  # for a loopback cluster's certificates
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    return tmp_path / "home"


@pytest.fixture
def project(tmp_path, monkeypatch):
    made = Project(tmp_path / "project")
    monkeypatch.chdir(made.top)
    return made


@pytest.fixture
def harnesses_at_hand(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # under which pytest-benchmark measures nothing
    # On a busy machine a harness can be so slow that each benchmark would get a trial of its own.
    monkeypatch.setattr(scheduler, "_LONGEST_RUN", 1000)


@pytest.fixture
def engine(home, tmp_path_factory):
    from docker.errors import NotFound

    from abtest.runners import container, images

    try:
        client = container.connect()
    except AbtestError:
        pytest.skip("no Docker engine answers")
    with open(tmp_path_factory.getbasetemp().parent / "image.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # two builds of it at once would give two ids
        images.resolve(client, "c", print)
    volume = container.volume_name()
    yield client
    assert client.containers.list(all=True, filters={"label": f"abtest={volume}"}) == []
    with suppress(NotFound):
        client.volumes.get(volume).remove()


@pytest.fixture
def relay(engine):
    # Not under tmp_path, which is too long for a socket's name.
    with tempfile.TemporaryDirectory() as folder, closing(Relay(f"{folder}/engine")) as made:
        yield made


@pytest.fixture
def busy_core():
    core = max(os.sched_getaffinity(0))
    spin = ["taskset", "-c", str(core), "sh", "-c", "while :; do :; done"]
    neighbours = [subprocess.Popen(spin, start_new_session=True) for _ in range(3)]  # Linux may share by session
    yield str(core)
    for neighbour in neighbours:
        neighbour.kill()
        neighbour.wait()
