"""Find or build the image that the user named."""

import hashlib
import os
from pathlib import Path

from docker import DockerClient
from docker.errors import APIError, ImageNotFound

from abtest import places
from abtest.errors import AbtestError
from abtest.progress import Listener, Preparing


def resolve(client: DockerClient, name: str, listener: Listener, earlier_id: str | None = None) -> str:
    """The id of a bundled image, of one built from a folder with a Dockerfile, or of a reference."""
    if (
        earlier_id and name in places.bundled_images() and _id(client, earlier_id)
    ):  # a release may have changed it since
        return earlier_id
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
        log = ""
        for event in client.api.build(
            path=str(folder),
            tag=tag,
            buildargs={"BASE": base} if base else {},
            labels={"abtest": "image"},
            forcerm=True,
            rm=True,
            decode=True,
        ):
            log += event.get("stream", "")
            if "error" in event:
                tail = "".join(f"\n    {line}" for line in log.strip().splitlines()[-10:])
                raise AbtestError(
                    f"The image {folder.name!r} did not build: {event['error']}{tail}",
                    f"With no registry in reach, make a base image with `sh {places.bundled('dockerfiles')}"
                    "/make-base.sh` and set ABTEST_BASE_IMAGE to it. Or use --runner local.",
                )
    return str(_id(client, tag))
