"""The test's own engine behind a TLS front and an sshd, both on loopback; and clients that are set up otherwise."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import time
import uuid
from contextlib import contextmanager

import pytest

from abtest.errors import AbtestError
from abtest.runners import container, images
from tests.project import config, shell_program

pytestmark = pytest.mark.usefixtures("engine")
ENGINE = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"no {program}")


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def serving(port, *command):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield
        finally:
            server.terminate()


def status_through(project, **settings):
    """A large file goes there, and long answers come back."""
    chatty = "run: seq 20000; sh cost.sh"
    project.commit({**shell_program(0), "large": os.urandom(1 << 20), **config(chatty, top="image: c")})
    return project.json("compare", project.series(shell_program(500)), env={**os.environ, **settings})["status"]


@needs("socat")
def test_tls(project, tmp_path, port):
    key, certificate = tmp_path / "key.pem", tmp_path / "cert.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=engine -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    shutil.copy(certificate, tmp_path / "ca.pem")
    front = f"OPENSSL-LISTEN:{port},bind=127.0.0.1,fork,verify=1,key={key},cert={certificate},cafile={certificate}"
    with serving(port, "socat", front, "UNIX-CONNECT:" + ENGINE.removeprefix("unix://")):
        tls = {"DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": str(tmp_path), "REQUESTS_CA_BUNDLE": "/dev/null"}
        assert status_through(project, DOCKER_HOST=f"tcp://127.0.0.1:{port}", **tls) == 1


@needs("/usr/sbin/sshd")
@needs("docker")
def test_ssh(project, tmp_path, port):
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    if os.getuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    own = f"-F /dev/null -i {tmp_path}/user -oBatchMode=yes -oUserKnownHostsFile={tmp_path}/known"
    project.write({
        "../known": f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}",
        "../bin/ssh": f'#!/bin/sh\nexec {shutil.which("ssh")} {own} "$@"\n',
        "../sshd": f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\n"
        f"PidFile none\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nUsePAM yes\n"
        f"SetEnv DOCKER_HOST={ENGINE} PATH={os.path.dirname(shutil.which('docker'))}:/usr/bin:/bin\n",
    })  # fmt: skip
    (tmp_path / "bin/ssh").chmod(0o755)
    settings = {
        "DOCKER_HOST": f"ssh://{getpass.getuser()}@127.0.0.1:{port}",
        "PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
    }
    with serving(port, "/usr/sbin/sshd", "-D", "-f", tmp_path / "sshd"):
        assert status_through(project, **settings) == 1
    done = project.run("compare", "../series", env={**os.environ, **settings})
    assert done.returncode == 2 and "ssh must need no password" in done.stderr


@pytest.fixture
def dockerfile(project, engine):
    """Writes one on top of the `c` image, and returns its folder."""
    mark = f"abtest-test={uuid.uuid4()}"

    def write(lines):
        project.write({"image/Dockerfile": f"FROM {images.resolve(engine, 'c', print)}\nLABEL {mark}\n{lines}\n"})
        return str(project.top / "image")

    yield write
    for image in engine.images.list(filters={"label": mark}):
        image.remove(force=True)


def test_a_credential_helper_that_is_missing(project, dockerfile, tmp_path):
    project.write({"../docker/config.json": json.dumps({"credHelpers": {"registry.invalid": "absent"}})})
    project.commit({**shell_program(0), **config("run: sh cost.sh")})
    series, env = project.series(shell_program(500)), {**os.environ, "DOCKER_CONFIG": str(tmp_path / "docker")}
    done = project.run("compare", series, "--image", dockerfile(""), env=env)
    assert done.returncode == 2 and "docker-credential-absent" in done.stderr and "credHelpers" in done.stderr


def test_a_dockerfile_that_needs_buildkit(engine, dockerfile, monkeypatch):
    folder = dockerfile("RUN --network=none \\\n --mount=type=tmpfs,target=/mnt touch /mnt/a /built")
    with monkeypatch.context() as patch, pytest.raises(AbtestError, match="needs BuildKit, and there is no docker"):
        patch.setenv("PATH", "")
        images.resolve(engine, folder, print)
    try:
        image = images.resolve(engine, folder, print)
    except AbtestError as error:
        if "needs BuildKit" not in error.cause:
            raise
        pytest.skip(error.cause)
    assert engine.containers.run(image, "ls /built", remove=True, network_mode="none") == b"/built\n"


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ({"Version": "20.10.24+dfsg1", "Components": [{"Name": "Engine"}]}, False),
        ({"Version": "28.1.0"}, True),
        ({"Version": "4.3.1", "Components": [{"Name": "Podman Engine"}]}, True),
    ],
)
def test_which_engines_know_perfmon(version, expected):
    assert container._knows_perfmon(version) == expected
