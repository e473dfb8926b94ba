"""The agent as a container's main process.

Everything passes through the Engine API and one volume, so nothing of the user's is mounted.
"""

import hashlib
import io
import os
import socket
import struct
import tarfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

import docker
from docker.constants import DEFAULT_DOCKER_API_VERSION
from docker.errors import APIError, DockerException, NotFound

from abtest import places
from abtest.agent import protocol
from abtest.confinement import Confinement
from abtest.errors import AbtestError
from abtest.model import Recipe
from abtest.progress import Listener
from abtest.runners import images
from abtest.runners.session import AGENT_FOLDER, Runner, Session, Use, agent_arguments

_NOBODY = 65534
_FRAME, _STDOUT = struct.Struct(">BxxxI"), 1  # a frame's channel and length
_ROOT, _CODE = "/abtest", "/opt/abtest"


def connect() -> docker.DockerClient:
    try:
        with closing(_client(DEFAULT_DOCKER_API_VERSION)) as first:
            return _client(first.version(api_version=False)["ApiVersion"])
    except (DockerException, OSError) as error:
        advice = "Start one"
        if os.environ.get("DOCKER_HOST", "").startswith("ssh://"):
            advice = "Check that `docker version` works: ssh must need no password, and that host a docker command"
        raise AbtestError(
            f"No Docker engine answers: {error}", f"{advice}, or measure on this host with --runner local."
        ) from None


def _client(version: str) -> docker.DockerClient:
    """With a version given, the SDK sends nothing until it is asked to."""
    client = docker.from_env(version=version, timeout=600, use_ssh_client=True)  # ssh, so that ~/.ssh/config counts
    if isinstance(client.api.verify, str):  # the engine's own ca.pem, which REQUESTS_CA_BUNDLE would override
        client.api.trust_env = False
    return client


def drop_copy(copy: str) -> None:
    client, name = connect(), volume_name(copy)
    for left in client.api.containers(all=True, filters={"volume": name}):
        _remove(client, left["Id"])
    with suppress(NotFound):
        client.api.remove_volume(name, force=True)


def _make_copy(client: docker.DockerClient, image: str, copy: str) -> None:
    """Unless it is there."""
    if any(volume.name == volume_name(copy) for volume in client.volumes.list(filters={"label": "abtest=cache"})):
        return
    mounts = [
        docker.types.Mount("/cache", _made_volume(client, volume_name()), read_only=True),
        docker.types.Mount(_ROOT, _made_volume(client, volume_name(copy))),
    ]
    try:
        command = ["cp", "-a", "/cache/.", _ROOT]
        client.containers.run(image, entrypoint=command, user="0", mounts=mounts, network_mode="none", remove=True)
    except DockerException as error:
        drop_copy(copy)
        raise AbtestError(f"The cache could not be copied: {error}", "Check that the disk has room.") from None


def volume_name(copy: str = "") -> str:
    """One build cache on the engine for each cache folder of each client, and its copies."""
    cache = hashlib.sha256(f"{socket.gethostname()} {places.cache()}".encode()).hexdigest()[:12]
    return f"abtest-{cache}-{copy}" if copy else f"abtest-{cache}"


def runner(
    recipe: Recipe, listener: Listener, earlier_id: str | None = None, confinement: Confinement | None = None
) -> Runner:
    assert recipe.image is not None
    client, volume = connect(), volume_name(confinement.copy if confinement else "")
    # An abtest that was killed between making a container and starting it has left it. It is this one's turn now.
    for left in client.api.containers(all=True, filters={"label": f"abtest={volume}", "status": "created"}):
        with suppress(DockerException):
            client.api.remove_container(left["Id"], force=True)
    image = images.resolve(client, recipe.image, listener, earlier_id)
    if confinement:
        _make_copy(client, image, confinement.copy)
    create = partial(_create, client, image, recipe, volume, confinement)
    info = client.info()
    engine = f"{info['ServerVersion']} on {info['OperatingSystem']}"
    return Runner("docker", info["Name"], partial(_start, client, recipe, create), recipe.image, image, engine)


def caretaker(image_ids: list[str], listener: Listener) -> Runner | None:
    """A way into the volume, if there is one: any image that an experiment has used."""
    client = connect()
    present = {image["Id"] for image in client.api.images(all=True)}
    for volume in client.volumes.list(filters={"name": volume_name(), "label": "abtest=cache"}):
        for image in filter(present.__contains__, image_ids):
            return runner(Recipe(image), listener)
        volume.remove()  # no image is left that its builds would fit
    return None


@contextmanager
def _start(
    client: docker.DockerClient, recipe: Recipe, create: Callable[[Use, int], str], purpose: Use, lane: int
) -> Iterator[Session]:
    try:
        container = create(purpose, lane)
    except DockerException as error:
        raise AbtestError(f"The engine refused the container: {error}", "Check `container:` in the config.") from None
    try:
        client.api.put_archive(container, "/", _agent_archive())
        try:
            # The engine closes the agent's stdin when this connection ends, however abtest dies.
            stream: Any = client.api.attach_socket(container, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
            wire = getattr(stream, "_sock", stream)
            wire.settimeout(None)
            client.api.start(container)
        except APIError as error:
            if "python3" not in str(error):
                raise AbtestError(f"The container did not start: {error.explanation}") from None
            raise AbtestError(
                f"The image {recipe.image!r} has no python3, which abtest's agent needs.",
                "Install python3 (3.8 or later) in it, or use a bundled image such as `c`.",
            ) from None
        errors = bytearray()
        try:
            yield Session(wire.sendall, _lines(wire, errors), lambda: errors.decode(errors="replace"))
        finally:
            with suppress(OSError, DockerException):  # let it tear down, and empty its part of the volume
                client.api.kill(container, "SIGTERM")
                client.api.wait(container, timeout=30)
            with suppress(OSError):  # ssh has ended with the container
                wire.close()
            with suppress(OSError):  # left to the garbage collector, it would print an error from Python 3.13 on
                getattr(stream, "_response", wire).close()
    finally:
        _remove(client, container)


def _remove(client: docker.DockerClient, container: str) -> None:
    with suppress(OSError, DockerException):
        client.api.remove_container(container, force=True)
    with suppress(OSError, DockerException):  # the engine may be removing it already
        client.api.wait(container, timeout=30, condition="removed")


def _made_volume(client: docker.DockerClient, name: str) -> str:
    labels = {"abtest": "cache", "abtest.client": f"{socket.gethostname()}:{places.cache()}"}
    return str(client.volumes.create(name, labels=labels).name)


def _create(
    client: docker.DockerClient,
    image: str,
    recipe: Recipe,
    volume: str,
    confinement: Confinement | None,
    purpose: Use,
    lane: int,
) -> str:
    is_online = purpose == "fetch" and (confinement is None or confinement.allows_fetch)
    quota = {protocol.QUOTA: str(confinement.quota)} if confinement else {}
    host_config = client.api.create_host_config(
        auto_remove=True,
        mounts=[docker.types.Mount(_ROOT, _made_volume(client, volume))],
        network_mode=None if is_online else "none",
        cap_drop=["ALL"],
        cap_add=_capabilities_for_perf(client.version()) if purpose == "profile" else None,
        security_opt=["no-new-privileges"],
        shm_size=recipe.shm,
        mem_limit=recipe.memory,
        pids_limit=4096,
        log_config=docker.types.LogConfig(type="none"),
    )
    created = client.api.create_container(
        image,
        entrypoint=["python3"],
        command=[*agent_arguments(_CODE, _ROOT, _ROOT, purpose, lane), "contained"],
        user=f"{_NOBODY}:{_NOBODY}",
        hostname="abtest",
        working_dir="/",
        environment={"HOME": f"{_ROOT}/home", **quota},
        stdin_open=True,
        labels={"abtest": volume},
        healthcheck={"test": ["NONE"]},
        use_config_proxy=is_online,
        host_config=host_config,
    )
    return str(created["Id"])


def _capabilities_for_perf(version: dict[str, Any]) -> list[str]:
    """The engine's seccomp profile allows perf_event_open only to containers that list these.

    No command holds them: the agent is not root, gives up any that it is handed, and cannot gain privileges.
    """
    if any("Podman" in part["Name"] for part in version.get("Components") or ()):
        return ["PERFMON", "SYS_ADMIN"]  # its releases until late 2025 ask for both
    return ["PERFMON" if int(version["Version"].split(".")[0]) >= 23 else "SYS_ADMIN"]


def _agent_archive() -> bytes:
    """The agent's code, which only root may change, and the volume, handed to the agent's user."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for folder in (_ROOT, f"{_ROOT}/home"):
            entry = tarfile.TarInfo(folder[1:])
            entry.type, entry.mode, entry.uid, entry.gid = tarfile.DIRTYPE, 0o755, _NOBODY, _NOBODY
            archive.addfile(entry)
        for path in sorted(
            path for ending in ("py", "c", "go", "rs", "lua") for path in AGENT_FOLDER.rglob(f"*.{ending}")
        ):
            entry = tarfile.TarInfo(f"{_CODE[1:]}/agent/{path.relative_to(AGENT_FOLDER)}")
            content = path.read_bytes()
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def _lines(wire: Any, errors: bytearray) -> Iterator[bytes]:
    """Replies, from the engine's stream of stdout and stderr frames.

    The SDK's own reader first polls the socket, and so waits for ever for what TLS has received already.
    """
    line = bytearray()
    while len(header := _received(wire, _FRAME.size)) == _FRAME.size:
        channel, length = _FRAME.unpack(header)
        chunk = _received(wire, length)
        (line if channel == _STDOUT else errors).extend(chunk)
        if channel == _STDOUT and b"\n" in chunk:
            *whole, line = line.split(b"\n")
            yield from map(bytes, whole)


def _received(wire: Any, length: int) -> bytes:
    """Fewer bytes only at the end."""
    data = b""
    while len(data) < length and (more := wire.recv(length - len(data))):
        data += more
    return data
