"""Find or build the image that the user named."""

import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path

from docker import DockerClient
from docker.credentials.errors import StoreError
from docker.errors import APIError, DockerException, ImageNotFound

from abtest import places
from abtest.errors import AbtestError
from abtest.progress import Listener, Preparing

# Options and here-documents that the old builder lacks.
_FOR_BUILDKIT = re.compile(
    rb"(?im)^\s*(RUN\s+--|(COPY|ADD)\s+(--\S+\s+)*--(?!from=|chown=)|(RUN|COPY|ADD)\s.*<<-?[\"']?[a-z_]|FROM\s.*\$\{?BUILDPLATFORM)"
)


def resolve(client: DockerClient, name: str, listener: Listener, earlier_id: str | None = None) -> str:
    """The id of a bundled image, of one built from a folder with a Dockerfile, or of a reference."""
    if (
        earlier_id and name in places.bundled_images() and _id(client, earlier_id)
    ):  # a release may have changed it since
        return earlier_id
    try:
        return _found_or_made(client, name, listener)
    except (StoreError, DockerException) as error:
        if "credential" not in str(error).lower():
            raise
        raise AbtestError(
            f"The image {name!r} could not be had, since a credential helper failed: {error}",
            "Install that helper, or take it out of `credHelpers` and `credsStore` in ~/.docker/config.json.",
        ) from None


def _found_or_made(client: DockerClient, name: str, listener: Listener) -> str:
    folder = places.bundled("dockerfiles") / name  # an absolute name stays as it is
    if (folder / "Dockerfile").is_file():
        return _built(client, folder, listener)
    found = _id(client, name)
    if found is None:
        listener(Preparing(f"pulling {name}"))
        try:
            found = client.images.pull(name).id
        except APIError as error:
            bundled = ", ".join(places.bundled_images())
            raise AbtestError(
                f"The image {name!r} is not on the engine and could not be pulled: {error.explanation}",
                f"Name a bundled image ({bundled}), a folder with a Dockerfile, or an image that the engine has.",
            ) from None
    return str(found)


def _id(client: DockerClient, name: str) -> str | None:
    try:
        return client.images.get(name).id
    except (ImageNotFound, APIError):
        return None


def _built(client: DockerClient, folder: Path, listener: Listener) -> str:
    base = os.environ.get("ABTEST_BASE_IMAGE")
    digest = hashlib.sha256(f"{base} {base and _id(client, base)}".encode())
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        digest.update(os.fsencode(path.relative_to(folder)) + b"\0" + path.read_bytes())
    tag = f"abtest-image:{digest.hexdigest()[:16]}"
    if _id(client, tag) is None:
        listener(Preparing(f"building the image {folder.name}; this happens once"))
        arguments = {"BASE": base} if base else {}
        if _FOR_BUILDKIT.search((folder / "Dockerfile").read_bytes().replace(b"\\\n", b" ")):
            _build_with_the_command(folder, tag, arguments)
        else:
            _build(client, folder, tag, arguments)
    return str(_id(client, tag))


def _build(client: DockerClient, folder: Path, tag: str, arguments: dict[str, str]) -> None:
    log, labels = "", {"abtest": "image"}
    for event in client.api.build(
        str(folder), tag, buildargs=arguments, labels=labels, forcerm=True, rm=True, decode=True
    ):
        log += event.get("stream", "")
        if "error" in event:
            advice = "Correct its Dockerfile, or use --runner local."
            if folder.parent == places.bundled("dockerfiles"):
                advice = (
                    f"With no registry in reach, make a base image with `sh {folder.parent}/make-base.sh` "
                    "and set ABTEST_BASE_IMAGE to it. Or use --runner local."
                )
            raise AbtestError(f"The image {folder.name!r} did not build: {event['error']}{_tail(log)}", advice)


def _build_with_the_command(folder: Path, tag: str, arguments: dict[str, str]) -> None:
    """The SDK has only the engine's old builder."""
    advice = "Install docker with its buildx plugin; or build the image yourself, and name it with --image."
    if not shutil.which("docker"):
        raise AbtestError(f"The Dockerfile in {folder} needs BuildKit, and there is no docker command.", advice)
    options = [
        f"--tag={tag}",
        "--label=abtest=image",
        *(f"--build-arg={key}={each}" for key, each in arguments.items()),
    ]
    done = subprocess.run(
        ["docker", "build", *options, folder],
        env={**os.environ, "DOCKER_BUILDKIT": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if done.returncode and "buildx component" in done.stderr:
        raise AbtestError(f"The Dockerfile in {folder} needs BuildKit, and docker lacks its buildx plugin.", advice)
    if done.returncode:
        raise AbtestError(
            f"The image {folder.name!r} did not build with BuildKit:{_tail(done.stderr)}", "Correct its Dockerfile."
        )


def _tail(log: str) -> str:
    return "".join(f"\n    {line}" for line in log.strip().splitlines()[-10:])
