"""Errors whose message is meant for the user."""

import re

NO_ROOM = re.compile("No space left on device|Disk quota exceeded")
# After this line of a parallel make come its other jobs, whose warnings would push the error out of sight.
_AFTER_THE_ERROR = re.compile(r"(?m)^.*: \*\*\* Waiting for unfinished jobs")


class AbtestError(Exception):
    """Nothing can be judged. `cause` says why and `advice` what to do next."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause}\n{advice}" if advice else cause)
        self.cause = cause
        self.advice = advice


class Untestable(AbtestError):
    """One variant does not build or run. Others may."""

    def __init__(self, phase: str, problem: str, output: str, *, build: str = "", log: str = "") -> None:
        up_to_the_error = _AFTER_THE_ERROR.split(output)[0]
        tail = "".join(f"\n    {line}" for line in up_to_the_error.strip().splitlines()[-20:])
        super().__init__(f"{phase} {problem}{tail}" + (f"\nFull log: {log}" if log else ""))
        self.phase = phase
        self.problem = problem
        self.output = output
        self.build = build  # its digest, if it was built
        self.log = log


class TimedOut(Untestable):
    """A run passed the scenario's timeout."""


class SeriesFails(AbtestError):
    """The series does not build or run, although the base does."""


class DiskFull(AbtestError):
    """No variant's fault, whichever met it."""

    def __init__(self, detail: str) -> None:
        super().__init__(f"The disk is full: {detail}", "Make room, perhaps with `abtest gc`; then `abtest resume`.")


class OutOfBudget(Exception):
    """The measuring time is used up."""
