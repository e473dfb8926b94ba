"""A config that has not been tried yet."""

from dataclasses import dataclass, field

# Where drafts put what they build.
OUT = "abtest-out"
MOST_SCENARIOS = 12


@dataclass(frozen=True)
class Proposal:
    """A scenario."""

    name: str
    run: str
    metric: str = "wall"


@dataclass(frozen=True)
class Draft:
    kind: str
    image: str  # the bundled one that fits
    build: str | None = None
    scenarios: tuple[Proposal, ...] = ()
    artifacts: tuple[str, ...] = ()
    incremental: bool = False
    fetch: str | None = None
    locks: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
