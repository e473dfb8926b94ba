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
    rests_on_a_finding: bool  # once a hunk is blamed, what shows little or no change gets only a few trials
    postpones_long_trials: bool  # a scenario gets one only when nothing else keeps it from passing
    asks_only_of_the_base: bool  # neither a rival against the series nor the unpadded builds get runs of their own


def of(command: str, patches: int, gate: bool, wants_every_figure: bool) -> Policy:
    locates, searches = command in ("bisect", "history", "review"), command in ("bisect", "review")
    is_brief = command == "review"  # it has minutes for several workloads, so it builds as little as it can
    return Policy(
        locates,
        searches,
        halves=locates and patches > (1 if is_brief else _LONG),
        expects_cancelling=searches and not gate and not is_brief,
        lists_every_patch=command != "history",
        leaves_suites_from=float("inf") if wants_every_figure else 1 if gate or searches else _LARGE_SUITE,
        rests_on_a_finding=is_brief,
        postpones_long_trials=is_brief,
        asks_only_of_the_base=command == "recheck",
    )
