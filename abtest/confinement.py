"""What keeps a stranger's series from spoiling the cache, from filling the disk, and from the network."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Confinement:
    copy: str  # the name of a copy of the cache, which containers get in its place. It is made if it is not there
    allows_fetch: bool
    quota: int  # bytes that the series may add to that copy


_of_this_process: Confinement | None = None


def impose(confinement: Confinement) -> None:
    """On all experiments that this process runs from now on."""
    global _of_this_process
    _of_this_process = confinement


def current() -> Confinement | None:
    return _of_this_process
