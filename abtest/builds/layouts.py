"""Which binaries of a set of builds get fresh layouts, and how much padding."""

from collections.abc import Mapping, Sequence

from abtest.model import Build

# All gaps of one binary together stay near this, so that padding changes the level little.
_ROOM = 64 << 10


def differing(builds: Sequence[Build]) -> list[str]:
    """A binary that is the same in every arm is placed the same in every arm, and can fake nothing."""
    paths = {path for build in builds for path in build.binaries}
    return sorted(
        path for path in paths if len({b.binaries[path].content if path in b.binaries else None for b in builds}) > 1
    )


def fixed(builds: Sequence[Build], learned: Mapping[str, str]) -> dict[str, str]:
    """The differing binaries whose layout cannot vary, and why."""
    reasons = {
        path: learned.get(path)
        or next(filter(None, (b.binaries[path].fixed for b in builds if path in b.binaries)), "")
        for path in differing(builds)
    }
    return {path: reason for path, reason in reasons.items() if reason}


def widest_gap(builds: Sequence[Build], paths: Sequence[str]) -> int:
    """One value for all arms. A small program gets wide gaps, or two functions would have few distances."""
    functions = max((b.binaries[p].functions for b in builds for p in paths if p in b.binaries), default=1)
    return max(64, min(4096, 1 << (_ROOM // max(1, functions)).bit_length() >> 1))
