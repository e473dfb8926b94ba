"""Choose the cores that arms are pinned to."""

from collections.abc import Mapping, Sequence
from typing import Any

from abtest.errors import AbtestError
from abtest.planning import quantities

_MOST_LANES = 256  # a lane's folder has two hexadecimal digits in its name


def choose(
    wanted: int, given: Sequence[int], idle: dict[int, float], siblings: Sequence[str], kinds: Sequence[list[int]] = ()
) -> list[int]:
    """Of the fastest kind, and on separate physical cores: the quietest, from the top since core 0 takes interrupts."""
    if not set(given) <= set(idle):
        allowed = ",".join(map(str, idle))
        raise AbtestError(
            f"--cpus names core {min(set(given) - set(idle))}, which is not available.",
            f"Choose from {allowed}.",
        )
    if given:
        return list(given)
    groups = [set(quantities.cores(group)) for group in siblings]
    chosen: list[int] = []

    def merit(core: int) -> tuple[int, bool, float, int]:
        family = next((group for group in groups if core in group), {core})
        rank = next((rank for rank, kind in enumerate(kinds) if core in kind), 0)
        return -rank, family.isdisjoint(chosen), round(min(idle.get(member, 1) for member in family) * 4), core

    while len(chosen) < min(wanted, len(idle)):
        chosen.append(max(set(idle) - set(chosen), key=merit))
    return sorted(chosen)


def lanes(
    wanted: int, size: int, given: Sequence[int], idle: dict[int, float], host: Mapping[str, Any]
) -> tuple[tuple[int, ...], ...]:
    """Each has `size` physical cores of its own, and all are of one kind. With `wanted` 0, as many as fit."""
    allowed = set(choose(0, given, idle, ()) or idle)
    kind = next(filter(None, (allowed.intersection(kind) for kind in host["core_kinds"])), allowed)
    families = [set(quantities.cores(group)) for group in host["siblings"]]
    physical = {min(next((family for family in families if core in family), {core})): core for core in sorted(kind)}
    fitting = min(_MOST_LANES, max(1, len(physical) // size))
    if wanted > fitting:
        raise AbtestError(
            f"--lanes {wanted}: only {fitting} fit on {len(physical)} physical cores of one kind, at {size} for each.",
            "Give fewer, or `auto`.",
        )
    quietest = choose((wanted or fitting) * size, (), {core: idle[core] for core in physical.values()}, ())
    return tuple(tuple(quietest[start : start + size]) for start in range(0, len(quietest), size))


def variables(cpus: Sequence[int]) -> dict[str, str]:
    half = (len(cpus) + 1) // 2
    shares = {
        "ABTEST_CPUS": cpus,
        "ABTEST_SERVER_CPUS": cpus[:half],
        "ABTEST_CLIENT_CPUS": cpus[half:] or cpus,
    }
    return {name: ",".join(map(str, share)) for name, share in shares.items()}
