"""What abtest is doing, as events. The command line shows them, and `progress=` gets their text."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Preparing:
    """Something that takes a while before a build can start: an image, dependencies, or another abtest."""

    text: str


@dataclass(frozen=True)
class Building:
    label: str
    is_twin: bool = False
    log: str = ""  # it grows while the build runs
    last_seconds: float | None = None  # that the last such build took

    @property
    def text(self) -> str:
        again = " again, to see how two builds of it differ" if self.is_twin else ""
        last = "" if self.last_seconds is None else f" (the last such build took {self.last_seconds:.0f} s)"
        return f"building {self.label}{again}{last}" + f"; log: {self.log}" * bool(self.log)


@dataclass(frozen=True)
class BuildFailed:
    label: str
    problem: str
    log: str

    @property
    def text(self) -> str:
        return f"the build of {self.label} {self.problem}" + f"; log: {self.log}" * bool(self.log)


@dataclass(frozen=True)
class TrialStarted:
    scenario: str
    number: int  # among the trials that serve this purpose
    purpose: str = ""
    so_far: str = ""

    @property
    def text(self) -> str:
        parts = (self.purpose, f"trial {self.number}", self.so_far)
        return f"{self.scenario}: {', '.join(part for part in parts if part)}"


@dataclass(frozen=True)
class Profiling:
    scenario: str
    subject: str

    @property
    def text(self) -> str:
        return f"{self.scenario}: profiling {self.subject}"


@dataclass(frozen=True)
class TimeLimited:
    seconds: float  # from now

    @property
    def text(self) -> str:
        return f"at most {max(0, self.seconds):.0f} s are left"


Event = TimeLimited | Preparing | Building | BuildFailed | TrialStarted | Profiling
Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    pass
