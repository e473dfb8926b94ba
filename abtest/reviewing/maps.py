"""Which functions each workload enters at the base, and where its time goes. It is kept for the next series."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

from abtest import places
from abtest.coverage import Watched
from abtest.execution.executor import run_all
from abtest.execution.jobs import CoverageJob, Failure
from abtest.exercising.series_code import words_of
from abtest.measuring.context import Context
from abtest.measuring.variants import built_ends
from abtest.model import Scenario
from abtest.reviewing.choice import Candidate
from abtest.reviewing.families import Workload

_SECONDS = 0.08  # of sampling, for each workload


@dataclass(frozen=True)
class Footprint:
    entered: list[str] | None  # symbols, and Python's files. None if it could not be traced
    samples: dict[str, int]  # by symbol

    def touches(self, changed: Collection[str]) -> bool:
        return self.entered is None or any(name in changed for name in self.entered)

    def share_of(self, changed: Collection[str]) -> float:
        return sum(count for name, count in self.samples.items() if name in changed) / max(
            1, sum(self.samples.values())
        )


class BaseMap:
    """Of one family. It is a file of the cache, with a line for each workload."""

    def __init__(self, context: Context, family: Scenario) -> None:
        assert context.plan.review is not None
        self._context = context
        self._family = family
        self._base = built_ends(context)[0]
        about = json.dumps([self._base.digest, context.plan.review.own_files, asdict(family)], sort_keys=True)
        self._path = places.cache() / "maps" / hashlib.sha256(about.encode()).hexdigest()[:32]
        self._path.parent.mkdir(exist_ok=True)
        self._path.touch()  # `abtest gc` drops the longest unused
        self._known: dict[str, Footprint] = {}
        for line in self._path.read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # a kill may have cut it short
                key, fields = json.loads(line)
                self._known[key] = Footprint(**fields)

    def of(self, workload: Workload) -> Footprint | None:
        return self._known.get(_key(workload))

    def add(self, batches: Sequence[Sequence[Workload]]) -> list[tuple[Workload, Failure]]:
        """Each batch shares a set-up, and has a lane of its own. Returns the workloads that do not run on the base."""
        cpus, failed = self._context.cpus_of(self._family), []
        jobs = [
            CoverageJob(self._family, cpus, self._base, None, Watched(), tuple(each.params for each in batch), _SECONDS)
            for batch in batches
        ]
        for batch, found in zip(batches, run_all(self._context.executor, jobs), strict=True):
            observed = [found] * len(batch) if isinstance(found, Failure) else found.observed
            for workload, seen in zip(batch, observed, strict=True):
                if isinstance(seen, Failure):
                    failed.append((workload, seen))
                elif isinstance(found, Failure) or found.used is None:
                    self._known[_key(workload)] = Footprint(None, {})
                else:
                    self._keep(_key(workload), Footprint([*seen.entered, *seen.python], seen.samples))
        return failed

    def _keep(self, key: str, footprint: Footprint) -> None:
        self._known[key] = footprint
        with self._path.open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps([key, vars(footprint)]))


def likeliest_first(footprints: Mapping[Candidate, Footprint], signs: set[str], words: set[str]) -> list[Candidate]:
    """Those that enter one of `signs`: in turn the largest share in them, and the most like the hunks' `words`.

    Nearly all workloads enter an interpreter's main function. Which part of it they run shows in the rarer names.
    """
    touching = [each for each, footprint in footprints.items() if footprint.touches(signs)]
    by_share = sorted(touching, key=lambda each: -footprints[each].share_of(signs))
    # A workload's own name says most of what it is about, then where its time goes, and then what it merely enters.
    texts = [
        {each: each.workload.name for each in touching},
        {each: " ".join(footprints[each].samples) for each in touching},
        {each: " ".join(footprints[each].entered or ()) for each in touching},
    ]
    likeness = dict.fromkeys(touching, 0.0)
    for weight, by_candidate in zip((4, 2, 1), texts, strict=True):
        own = {each: words_of(text) for each, text in by_candidate.items()}
        counts = Counter(word for each in own.values() for word in each)
        shared = {word for word in counts if any(other.startswith(word) for other in words)}
        for each in touching:
            likeness[each] += weight * sum(math.log(len(touching) / counts[word]) for word in own[each] & shared)
    return in_turn(sorted(by_share, key=lambda each: -likeness[each]), by_share)


def in_turn(first: Sequence[Candidate], second: Sequence[Candidate]) -> list[Candidate]:
    """Two orders of the same candidates become one."""
    return list(dict.fromkeys(each for pair in zip(first, second, strict=True) for each in pair))


def _key(workload: Workload) -> str:
    return json.dumps([workload.name, workload.params], sort_keys=True)
