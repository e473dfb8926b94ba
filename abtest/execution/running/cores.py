"""Choose the cores that arms are pinned to."""

from collections.abc import Sequence

from abtest.errors import AbtestError
from abtest.planning import quantities


def choose(wanted: int, given: Sequence[int], idle: dict[int, float], siblings: Sequence[str]) -> list[int]:
    """The quietest, from the top down since core 0 takes most interrupts, and on separate physical cores."""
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

    def merit(core: int) -> tuple[bool, float, int]:
        family = next((group for group in groups if core in group), {core})
        return family.isdisjoint(chosen), round(min(idle.get(member, 1) for member in family) * 4), core

    while len(chosen) < min(wanted, len(idle)):
        chosen.append(max(set(idle) - set(chosen), key=merit))
    return sorted(chosen)


def variables(cpus: Sequence[int]) -> dict[str, str]:
    half = (len(cpus) + 1) // 2
    shares = {
        "ABTEST_CPUS": cpus,
        "ABTEST_SERVER_CPUS": cpus[:half],
        "ABTEST_CLIENT_CPUS": cpus[half:] or cpus,
    }
    return {name: ",".join(map(str, share)) for name, share in shares.items()}
