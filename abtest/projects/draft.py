"""A config that has not been tried yet."""

from dataclasses import dataclass, field
from typing import Any

# Where drafts put what they build.
OUT = "abtest-out"
MOST_SCENARIOS = 12


@dataclass(frozen=True)
class Proposal:
    """A scenario."""

    name: str
    run: str
    metric: str = "wall"
    more: dict[str, Any] = field(default_factory=dict)  # further keys of the config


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

    def as_config(self) -> dict[str, Any]:
        """With no image."""
        scenarios = {each.name: {"run": each.run, "metric": each.metric, **each.more} for each in self.scenarios}
        build = {
            "build": self.build,
            "incremental": self.incremental,
            "artifacts": list(self.artifacts),
            "env": self.env,
        }
        return {**build, "fetch": self.fetch, "locks": list(self.locks), "scenarios": scenarios}
