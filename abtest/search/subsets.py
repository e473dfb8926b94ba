"""Find subsets that build and run, when hunks depend on each other in ways only partly known."""

import random
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, islice

from abtest.hunk_ids import HunkId
from abtest.model import Relations, Subset
from abtest.search.needs import Needs
from abtest.search.oracle import Tester

# Up to this many hunks, every split is tried: 62 of them. Only then may they be called inseparable.
_EXHAUSTIVE = 6
# And up to this many, 254 splits, unless their identifiers already say that they belong together.
_EXHAUSTIVE_IF_UNRELATED = 8
# One way of finding a working subset is given up after so many builds.
_TRIES = 12
# A subset that has failed so often does not fail by chance.
MOST_ATTEMPTS = 3

# How likely each hunk is thought to be a culprit, against the others. One that is not listed weighs 1.
Weights = Mapping[HunkId, float]


def weight_of(hunks: Subset, weights: Weights) -> float:
    return sum(weights.get(unit, 1) for unit in hunks) if weights else len(hunks)


def _from_the_middle(first: int, last: int) -> Iterator[int]:
    """The numbers between two: the middle, then the middle of each half, and so on."""
    spans = deque([(first, last)])
    while spans:
        low, high = spans.popleft()
        if high - low > 1:
            yield (middle := (low + high) // 2)
            spans += [(low, middle), (middle, high)]


class Subsets:
    """Guesses only decide what is tried first. That a subset cannot work is known only by trying it."""

    def __init__(
        self,
        units: Sequence[HunkId],
        relations: Relations,
        oracle: Tester,
        rng: random.Random,
        working: Iterable[Subset] = (),
        commits: Sequence[Subset] = (),
    ) -> None:
        """`commits` are the hunks of each, in order. They are likelier to build whole, so they are halved first."""
        self.commits = commits
        self.place = {unit: index for index, unit in enumerate(units)}
        self._moved_from = relations.moved_from
        self.inert = relations.inert
        self.needs = Needs(relations)
        self.oracle = oracle
        self.rng = rng
        self.known: dict[Subset, bool] = dict.fromkeys(working, True)
        self.retries: Counter[Subset] = Counter()
        self.flaky = False
        self._inseparable: set[Subset] = set()  # no split of these has worked

    def ordered(self, units: Iterable[HunkId]) -> list[HunkId]:
        return sorted(units, key=self.place.__getitem__)

    def sources_of(self, group: Subset) -> Subset:
        """The hunks that remove code which the group adds."""
        return frozenset(source for unit in group for source in self._moved_from.get(unit, ())) - group

    def prepare(self, subsets: Sequence[Subset]) -> None:
        """Build them side by side, since they will be asked about."""
        unknown = [subset for subset in dict.fromkeys(subsets) if subset not in self.known]
        self.oracle.prepare([subset for subset in unknown if self.needs.can_be_spliced(subset)])

    def works(self, subset: Subset) -> bool:
        if subset not in self.known:
            if not self.needs.can_be_spliced(subset):
                return False
            self._record(subset, self.oracle.failure(subset))
        return self.known[subset]

    def works_when_retried(self, subset: Subset, thrice: bool = False) -> bool:
        """For a failure that a finding would rest on. Once a build has failed by chance, each gets a third try."""
        attempts = MOST_ATTEMPTS if thrice or self.flaky else 2
        while not self.works(subset) and subset in self.known and 1 + self.retries[subset] < attempts:
            self.retries[subset] += 1
            self._record(subset, self.oracle.failure(subset, attempt=self.retries[subset]))
            self.flaky = self.flaky or self.known[subset]
        return self.known.get(subset, False)

    def broke(self, subset: Subset, in_trials: bool) -> None:
        """One that fails only in trials is not retried, since it would pass a try-out again."""
        self.known[subset] = False
        if in_trials:
            self.retries[subset] = MOST_ATTEMPTS

    def _record(self, subset: Subset, names: frozenset[str] | None) -> None:
        self.known[subset] = names is None
        if names is None:
            self.needs.note_success(subset)
        else:
            self.needs.note_failure(subset, names)

    def between(self, low: Subset, high: Subset, weights: Weights | None = None) -> Subset | None:
        """A working subset strictly between two that work, as near the middle by weight as can be had."""
        if high - low in self._inseparable:
            return None
        candidates = self._candidates(low, high, weights or {})
        found = next((subset for subset in candidates if low < subset < high and self.works(subset)), None)
        if found is None:
            self._inseparable.add(high - low)
        return found

    def parting(self, low: Subset, high: Subset, hunks: Sequence[HunkId], is_worth_many_builds: bool) -> Subset | None:
        """A working subset strictly between two, which parts as many as possible of these hunks from the rest."""
        for subset in (self.needs.plus(low, hunks, high), self.needs.minus(high, hunks, low)):
            if low < subset < high and self.works(subset):
                return subset
        if not (is_worth_many_builds or self.can_try_every_split(high - low)):
            return None
        subset = self.largest(low.union(hunks), low)
        return subset if subset != low else self.between(low, high)

    def comes_apart(self, low: Subset, high: Subset) -> bool:
        """For hunks that are to be blamed as one: every split is tried three times."""
        if any(self.works_when_retried(split, thrice=True) for split in self.splits(low, high)):
            self._inseparable.discard(high - low)
            return True
        return False

    def cuts(self, low: Subset, high: Subset, parts: int, weights: Weights) -> list[Subset]:
        """Working subsets strictly between two, each within the next, that leave parts of about equal weight."""
        code = low | (high - self.inert)
        if low < code < high and self.works(code):  # documentation and tests are rarely to blame
            return [*self.cuts(low, code, parts, weights), code]
        groups = [free for commit in self.commits if (free := commit & high - low)]
        if len(groups) < 2:
            groups = [frozenset([unit]) for unit in self._heaviest_first(high - low, weights)]
        share, grown, weight = weight_of(high - low, weights) / parts, set(low), 0.0
        cuts: list[Subset] = []
        for group in groups if parts > 2 else []:
            new = self.needs.brought(grown, group, high)
            grown |= new
            weight += weight_of(new, weights)
            if weight >= share * (len(cuts) + 1) and new and grown != high:
                cuts.append(frozenset(grown))
        self.prepare(cuts)
        if working := list(filter(self.works, cuts)):
            return working
        middle = self.between(low, high, weights)
        return [middle] if middle else []

    def _working(self) -> list[Subset]:
        """Where hunks only need each other, the unions and intersections of these work too."""
        return [subset for subset, works in self.known.items() if works]

    def _candidates(self, low: Subset, high: Subset, weights: Weights) -> Iterator[Subset]:
        free, whole = self.ordered(high - low), weight_of(high - low, weights)
        # Those that are built come first. Each side must have at least half the weight of a half.
        likely = sorted((low | (each & high) for each in self._working()), key=lambda each: each not in self.known)
        yield from (each for each in likely if abs(2 * weight_of(each - low, weights) - whole) <= whole / 2)
        commits = [own for commit in self.commits if (own := commit & high - low)]
        for count in islice(_from_the_middle(0, len(commits)), _TRIES):
            yield low.union(*commits[:count])
        for _ in range(_TRIES):
            lessons = self.needs.lessons
            yield self.half(low, high - low, weights)
            if self.needs.lessons == lessons:
                break
        # The failures name nothing. A small group breaks few dependencies, and still makes progress.
        for attempt in range(2, _TRIES + 2):
            size = max(1, len(free) // (attempt + 1))
            start = self.rng.randrange(len(free) - size + 1)
            group = free[start : start + size]
            yield self.needs.minus(high, group, low) if attempt % 2 else self.needs.plus(low, group, high)
        some = self.ordered(self.rng.sample(free, min(_TRIES, len(free))))
        for guessing in (True, False):
            for unit in some:
                yield self.needs.plus(low, [unit], high, guessing)
                yield self.needs.minus(high, [unit], low, guessing)
        for unit in some:
            yield low.union(free[: free.index(unit)])
        if self.can_try_every_split(high - low):
            yield from self.splits(low, high)

    def can_try_every_split(self, group: Subset) -> bool:
        if len(group) <= _EXHAUSTIVE:
            return True
        if len(group) > _EXHAUSTIVE_IF_UNRELATED:
            return False
        return any(self.needs.plus(frozenset(), [unit], group) != group for unit in group)

    def splits(self, low: Subset, high: Subset) -> Iterator[Subset]:
        """Every subset strictly between two."""
        free = self.ordered(high - low)
        for size in range(1, len(free)):
            yield from map(low.union, combinations(free, size))

    def _heaviest_first(self, hunks: Subset, weights: Weights) -> list[HunkId]:
        return sorted(self.ordered(hunks), key=lambda unit: -weights.get(unit, 1))

    def half(self, low: Subset, hunks: Subset, weights: Weights) -> Subset:
        """`low` with the first or the heaviest of these hunks, and with those among them that they need."""
        half, weight, middle, high = set(low), 0.0, weight_of(hunks, weights) / 2, low | hunks
        for unit in self._heaviest_first(hunks, weights):
            new = self.needs.brought(half, [unit], high)
            grown, after = new | half, weight + weight_of(new, weights)
            # It ends as near the middle as it can. A hunk that has half the weight of a half is tried alone.
            if grown != high and (after - middle < middle - weight or not weight):
                half, weight = set(grown), after
                if weight >= middle or (weights and weights.get(unit, 1) >= middle / 2):
                    break
        return frozenset(half)

    def smallest(self, keep: Subset, working: Subset) -> Subset:
        """A working subset of `working` that holds `keep` and as little else as can be found."""
        # Guesses pile up in a large patch, where the errors alone lead to a far smaller set.
        grown = self.needs.plus(frozenset(), keep, working | keep, guessing=False)
        for _ in range(2 * _TRIES):
            if not self.works(grown):
                grown = self.needs.plus(grown, self.needs.missed[grown], working, guessing=False)
        return self._towards(self._towards(working, grown), keep)

    def without_false_needs(self, keep: Subset, working: Subset) -> Subset:
        """Each hunk of the result beyond `keep` has been shown more than once to be needed."""
        nothing: Subset = frozenset()
        smaller = [self.needs.plus(nothing, keep, working, guessing=False)]
        smaller += [self.needs.minus(working, [need], keep, guessing=False) for need in self.ordered(working - keep)]
        for subset in smaller:
            if subset != working and self.works_when_retried(subset):
                return self.without_false_needs(keep, self.smallest(keep, subset))
        return working

    def largest(self, within: Subset, working: Subset) -> Subset:
        """A working superset of `working` that holds as much of `within` as can be found."""
        return self._towards(working, within)

    def _towards(self, current: Subset, goal: Subset) -> Subset:
        """Move by groups, halving those that fail. Groups that need each other's move go in a later pass."""
        everything = current | goal
        shrinking = goal <= current
        # What the text itself requires is not worth a build.
        if shrinking:
            goal = self.needs.plus(frozenset(), goal, everything, guessing=False)
        else:
            goal = self.needs.minus(goal, self.place.keys() - goal, current, guessing=False)
        if self.known.get(goal):
            return goal
        limit = len(self.known) + _TRIES * (1 + len(everything).bit_length() / 2)

        def moved(group: list[HunkId], guessing: bool) -> Subset:
            if shrinking:
                return self.needs.minus(current, group, goal, guessing)
            return self.needs.plus(current, group, goal, guessing)

        def doubtful() -> Subset:
            if shrinking:
                return self.needs.plus(frozenset(), goal, current) - goal
            return goal - self.needs.minus(goal, self.place.keys() - goal, current)

        for _ in range(_TRIES):  # all but what is guessed to be in the way, for as long as failures teach more
            lessons, candidate = self.needs.lessons, goal ^ doubtful()
            if self.works(candidate):
                current = candidate
            if current == candidate or self.needs.lessons == lessons:
                break
        if shrinking:
            nearest = current.intersection(*(subset for subset in self._working() if subset >= goal))
        else:
            nearest = current.union(*(subset for subset in self._working() if subset <= goal))
        if self.works(nearest):
            current = nearest
        before = None
        while current != before:
            before = current
            # Large groups first, so that little is left should the limit come.
            groups = deque(map(self.ordered, ((current ^ goal) & self.inert, (current ^ goal) - self.inert)))
            while groups and len(self.known) < limit:
                group = [unit for unit in groups.popleft() if (unit in current) != (unit in goal)]
                tries = (moved(group, guessing) for guessing in (True, False)[: 2 if len(group) == 1 else 1])
                found = next(filter(self.works, tries), None) if group else current
                if found is not None:
                    current = found
                elif len(group) > 1:
                    groups += [group[: len(group) // 2], group[len(group) // 2 :]]
        return current
