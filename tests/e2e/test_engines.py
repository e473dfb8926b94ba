"""The test's own engine behind a TLS front and an sshd, both on loopback; and clients that are set up otherwise."""

import getpass
import json
import os
import resource
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager

import pytest

from abtest.errors import AbtestError
from abtest.runners import container, images
from tests.project import c_program, config, shell_program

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


@pytest.mark.slow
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
def podman(engine):
    """Its socket. It has a store of its own, with the `c` image."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]  # Podman's default may be more than this host allows
    with tempfile.TemporaryDirectory() as folder:  # tmp_path is too long for a socket's name
        with open(f"{folder}/conf", "w") as conf:
            conf.write(f'[containers]\ndefault_ulimits = ["nofile={files}:{files}", "nproc=4096:4096"]\n')
        command = [
            "env",
            f"CONTAINERS_CONF={folder}/conf",
            "podman",
            f"--root={folder}/root",
            f"--runroot={folder}/run",
        ]
        with subprocess.Popen([*command, "system", "service", "--time=0", f"unix://{folder}/socket"]) as service:
            try:
                saved = b"".join(engine.api.get_image(images.resolve(engine, "c", print)))
                subprocess.run([*command, "load", "--quiet"], input=saved, check=True)
                yield f"unix://{folder}/socket"
            finally:
                service.terminate()
        subprocess.run(["umount", f"{folder}/root/overlay"], capture_output=True)


@pytest.mark.slow
@needs("podman")
@pytest.mark.skipif(os.getuid() != 0, reason="only Podman as root is tested")
def test_podman_profiles_and_no_command_holds_a_capability(project, engine, podman):
    loop = "volatile int n = 0; for (int i = 0; i < {}; i++) n++; return n / 100000;"
    powerless = "test $(grep -c 'Cap[EPA].*:.0*$' /proc/self/status) = 3"
    top = f"image: {images.resolve(engine, 'c', print)}\nbuild: cc main.c -o app"
    project.commit({**c_program(loop.format(10**6)), **config(f"run: {powerless} && ./app", top=top)})
    series = project.series(c_program(loop.format(2 * 10**7)))
    result = project.json("compare", series, "--explain", env={**os.environ, "DOCKER_HOST": podman})
    explanation = result["scenarios"][0]["explanation"]
    assert (
        result["status"] == 1
        and "f1" in [row["name"] for row in explanation["functions"]]
        and not explanation["missing"]
    )


@pytest.fixture
def dockerfile(project, engine):
    """Writes one on top of the `c` image, and returns its folder."""
    mark = f"abtest-test={uuid.uuid4()}"

    def write(lines):
        tag = engine.images.get(images.resolve(engine, "c", print)).tags[0]  # BuildKit would seek an id in a registry
        project.write({"image/Dockerfile": f"FROM {tag}\nLABEL {mark}\n{lines}\n"})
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
    folder = dockerfile("RUN \\\n --mount=type=tmpfs,target=/mnt touch /mnt/a /built")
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
        ({"Version": "20.10.24+dfsg1", "Components": [{"Name": "Engine"}]}, ["SYS_ADMIN"]),
        ({"Version": "28.1.0"}, ["PERFMON"]),
        ({"Version": "4.3.1", "Components": [{"Name": "Podman Engine"}]}, ["PERFMON", "SYS_ADMIN"]),
    ],
)
def test_what_each_engine_asks_for_perf(version, expected):
    assert container._capabilities_for_perf(version) == expected
