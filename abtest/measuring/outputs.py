"""What the builds print besides their metrics. A subset that prints something else is not doing the same job."""

from collections.abc import Sequence
from dataclasses import dataclass

from abtest.errors import Untestable
from abtest.measuring.sampler import Sampler
from abtest.model import Build, Trial

Digests = list[str | None]  # of stdout and stderr


def _printed(trial: Trial, build: Build) -> Digests | None:
    if build.digest not in trial.builds or not trial.outputs:
        return None
    arm = trial.builds.index(build.digest)
    return None if arm in trial.timed_out else trial.outputs[arm]


@dataclass(frozen=True)
class Expected:
    """What both ends of a step printed under one seed."""

    seed: int
    streams: tuple[int, ...]  # those on which they agreed in every trial
    ends: Digests
    base: Digests | None

    def fits(self, trial: Trial, with_earlier_patches: bool) -> bool:
        """Without the earlier patches, a subset may also print what the base does."""
        if trial.timed_out or not trial.outputs:
            return True
        allowed = [self.ends] if with_earlier_patches or self.base is None else [self.ends, self.base]
        return all(any(trial.outputs[0][stream] == each[stream] for each in allowed) for stream in self.streams)


def expected(trials: Sequence[Trial], before: Build, after: Build, base: Build) -> list[Expected]:
    """One for each trial that had both ends. None if they ever printed differently on both streams."""
    both = [(trial, a, b) for trial in trials if (a := _printed(trial, before)) and (b := _printed(trial, after))]
    streams = tuple(stream for stream in (0, 1) if all(a[stream] and a[stream] == b[stream] for _, a, b in both))
    return [Expected(trial.seed, streams, a, _printed(trial, base)) for trial, a, _ in both if streams]


def changed(sampler: Sampler, before: Build, after: Build) -> bool:
    """Whether `before` prints the same whenever it gets the same seed, and `after` something else."""
    both = [
        (trial, a, b) for trial in sampler.trials if (a := _printed(trial, before)) and (b := _printed(trial, after))
    ]
    differing = [stream for stream in (0, 1) if len(both) > 1 and all(a[stream] != b[stream] for _, a, b in both)]
    if any(len({a[stream] for _, a, _ in both}) == 1 for stream in differing):
        return True
    if not differing:
        return False
    trial, first, _ = both[0]
    try:
        again = _printed(sampler.try_out(trial.seed, before, patient=True), before)
    except Untestable:
        return False
    return again is not None and any(again[stream] == first[stream] for stream in differing)
