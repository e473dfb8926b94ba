"""What a command asks of the measuring. Below planning, nothing looks at a command's name."""

from dataclasses import dataclass

# A longer series is halved, rather than built patch by patch.
_LONG = 8
# Once one of so many benchmarks is slower, settling all others would take hours, and could not change the exit status.
_LARGE_SUITE = 50


@dataclass(frozen=True)
class Policy:
    locates: bool  # it asks where in the series the cost has changed, and not only by how much
    searches: bool  # a step that has moved is searched for its hunks, and a timeout counts as a slow run
    halves: bool  # only the steps that move are divided further
    expects_cancelling: bool  # where no step has moved, two patches within one may still cancel
    lists_every_patch: bool  # even those that were never built
    leaves_suites_from: float  # a suite of so many benchmarks is left unsettled once one of them is slower


def of(command: str, patches: int, gate: bool, wants_every_figure: bool) -> Policy:
    locates, searches = command in ("bisect", "history"), command == "bisect"
    return Policy(
        locates,
        searches,
        halves=locates and patches > _LONG,
        expects_cancelling=searches and not gate,
        lists_every_patch=command != "history",
        leaves_suites_from=float("inf") if wants_every_figure else 1 if gate or searches else _LARGE_SUITE,
    )
