"""Subsets of hunks become trees and builds, and are tried out."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from abtest.errors import Untestable
from abtest.execution.jobs import BuildJob, Failure
from abtest.measuring.budget import SEARCH_SHARE
from abtest.measuring.builds import Builds
from abtest.measuring.outputs import Expected
from abtest.measuring.sampler import Sampler
from abtest.model import Build, Metric, Subset
from abtest.search.oracle import Broke
from abtest.stats.comparison import LogRatio

_ERROR_LINE = re.compile(r".*(error|undefined|undeclared|not defined|no attribute|cannot find|No such|No rule).*", re.I)
_QUOTED = re.compile(r"""[`'"\N{LEFT SINGLE QUOTATION MARK}](?:struct )?(?:[\w/]+/)?([A-Za-z_]\w*)""")


@dataclass(frozen=True)
class Target:
    """What a search looks for, and what the measuring of its step has shown."""

    metric: Metric
    sign: int  # +1 for a slowdown
    size: LogRatio = 0  # of the step's effect
    basis: str = "typical"  # of that. If the whole step times out, a subset that does is slow
    start: Subset = frozenset()  # the hunks of the earlier patches
    outputs: Sequence[Expected] = field(default_factory=list)
    doubts_builds: bool = False  # two builds of one tree differ, and were not shown to cost the same
    accident: float = 0  # by how much, as a log ratio
    most_builds: float = math.inf


class SubsetBuilds:
    """The search's `Tester`."""

    def __init__(self, builds: Builds, sampler: Sampler, tree: Callable[[Subset], str], target: Target) -> None:
        self._builds = builds
        self._sampler = sampler
        self._budget = sampler.budget
        self._tree = tree
        self._target = target
        self._is_patient = target.basis == "timeout"
        self._built: dict[Subset, Build] = {}
        self._tries = 0
        self._working: set[str] = set()  # digests
        self.misprinting: set[Subset] = set()

    def failure(self, subset: Subset, attempt: int = 0) -> frozenset[str] | None:
        self._budget.left(SEARCH_SHARE)
        self._tries += 1
        if self._tries > self._target.most_builds:
            raise Broke(subset)
        try:
            build = self._builds.get(self._job(subset, attempt=attempt))
            if build.digest not in self._working and not self._prints_as_expected(subset, build, attempt):
                self.misprinting.add(subset)
                return frozenset()
        except Untestable as error:
            return names_in(error.output)
        self._working.add(build.digest)
        return None

    def prepare(self, subsets: Sequence[Subset]) -> None:
        if self._sampler.pipeline.width == 1:
            return
        self._budget.left(SEARCH_SHARE)
        for build in self._builds.get_all([self._job(subset) for subset in subsets]):
            if not isinstance(build, Failure) and build.digest not in self._working:
                self._sampler.begin_try_out(self._seed(build, 0), build, self._is_patient, [self._target.metric])

    def of(self, subsets: Sequence[Subset]) -> list[Build]:
        """Of subsets that have worked."""
        new = [subset for subset in subsets if subset not in self._built]
        results = self._builds.get_all_with_two_tries(list(map(self._job, new))) if new else []
        for subset, result in zip(new, results, strict=True):
            if isinstance(result, Failure):
                raise Broke(subset)
            self._built[subset] = result
        return [self._built[subset] for subset in subsets]

    def subset_of(self, digest: str) -> Subset:
        return next(subset for subset, build in self._built.items() if build.digest == digest)

    def _job(self, subset: Subset, attempt: int = 0) -> BuildJob:
        earlier = self._target.start if subset > self._target.start else frozenset()
        own = subset - earlier
        label = ", ".join(sorted(own)) if 0 < len(own) <= 3 else f"a subset of {len(own)} hunks"
        label += " after the earlier patches" * bool(earlier)
        return BuildJob(self._tree(subset), label, attempt=attempt)

    def _seed(self, build: Build, attempt: int) -> int:
        outputs = self._target.outputs
        return (
            outputs[attempt % len(outputs)].seed
            if outputs
            else self._sampler.seed_of(("try-out", build.digest, attempt))
        )

    def _prints_as_expected(self, subset: Subset, build: Build, attempt: int) -> bool:
        """Raises Untestable if it does not even run."""
        target = self._target
        expected = target.outputs[attempt % len(target.outputs)] if target.outputs else None
        trial = self._sampler.try_out(self._seed(build, attempt), build, self._is_patient, [target.metric])
        return expected is None or expected.fits(trial, with_earlier_patches=subset >= target.start)


def names_in(output: str) -> frozenset[str]:
    """The identifiers that its last error messages quote."""
    errors = [line for line in output.splitlines()[-500:] if _ERROR_LINE.match(line)]
    return frozenset(name for line in errors for name in _QUOTED.findall(line))
