"""The series step by step, with its rivals: which trees are measured, and when to stop."""

from itertools import pairwise

from abtest.errors import AbtestError, SeriesFails, TimedOut, Untestable
from abtest.experiments.bench import Bench
from abtest.experiments.plan import Plan
from abtest.experiments.survey import Question, Survey
from abtest.model import Build, Effect, Metric, Notice
from abtest.stats import claims, failures
from abtest.stats.stopping import ALPHA, Goal, too_coarse, well_sampled

# bisect halves a series longer than this, rather than build every patch.
_LONG = 8
# It looks for steps that cancel at no more than this many points.
_MOST_POINTS = 33


def alpha(plan: Plan) -> float:
    """One correction over every interval that the report can hold."""
    variants = plan.variants
    count = len(variants.patches)
    pairs = (3 if _halved(plan) else 2) * count - 1 + 2 * len(variants.rivals) + max(0, len(variants.alone) - 1)
    return ALPHA / pairs / sum(len(scenario.metrics) for scenario in plan.scenarios)


def _halved(plan: Plan) -> bool:
    return plan.command == "bisect" and len(plan.variants.patches) > _LONG


class Steps:
    def __init__(self, plan: Plan, bench: Bench) -> None:
        self.plan = plan
        self.bench = bench
        self.survey = Survey(bench, Goal(plan.threshold, plan.precision), alpha(plan), plan.command == "bisect")
        self.claim = claims.parse(plan.claim) if plan.claim else None
        self.last = len(plan.variants.patches)
        self.points: dict[int, Build] = {}  # by the number of patches applied
        self.broken: dict[int, str] = {}
        self.failed_once: set[str] = set()  # digests
        self.alone: dict[int, Build] = {}
        self.rivals: list[Build] = []
        self.notices: list[Notice] = []
        self.confirmed: list[str] = []  # by a bisection, for the progress line

    def build(self) -> None:
        variants = self.plan.variants
        for number in (0, self.last) if _halved(self.plan) else range(self.last + 1):
            self._add(number)
        for name, tree in variants.rivals:
            try:
                self.rivals.append(self.bench.lab.build(tree, name))
            except Untestable as error:
                raise fatal(name, error) from None
        for number, alone in enumerate(variants.alone, 1):
            try:
                if alone:
                    self.alone[number] = self.bench.lab.build(alone, f"{number:04} alone")
            except Untestable as error:
                self._not_alone(number, error)

    def _add(self, number: int) -> bool:
        build = self.bench.lab.build if number in (0, self.last) else self.bench.lab.build_patch
        try:
            self.points[number] = build(self.plan.variants.trees[number], self._label(number))
        except Untestable as error:
            self._drop(number, error)
        return number in self.points

    def _label(self, number: int) -> str:
        return f"patch {number:04}" if number else "the base"

    def _drop(self, number: int, error: Untestable) -> None:
        if number in (0, self.last):
            raise fatal(self._label(number), error) from None
        self.points.pop(number, None)
        self.broken[number] = f"{error.phase} {error.problem}"
        text = f"Patch {number:04} is stepped over, and measured with the next: its {self.broken[number]}."
        self.notices.append(Notice("stepped_over", text + (f" Log: {error.log}" if error.log else "")))

    def _not_alone(self, number: int, error: Untestable) -> None:
        self.alone.pop(number, None)
        text = (
            f"On the base alone, the {error.phase} of patch {number:04} {error.problem}. Give a port of it with --vs."
        )
        self.notices.append(Notice("not_alone", text))

    @property
    def base(self) -> Build:
        return self.points[0]

    @property
    def overall(self) -> Question:
        return self.survey.ask(self.base, self.points[self.last])

    def segments(self) -> dict[tuple[int, int], Question]:
        for build in self.points.values():
            self.survey.ask(self.base, build)
        return {(a, b): self.survey.ask(self.points[a], self.points[b]) for a, b in pairwise(sorted(self.points))}

    def divisible(self, first: int, last: int) -> bool:
        return any(number not in self.broken for number in range(first + 1, last))

    def waiting(self) -> list[Question]:
        """The questions that need more trials."""
        survey, metrics = self.survey, self.bench.scenario.metrics
        beside = [survey.ask(self.base, build) for build in (*self.rivals, *self.alone.values())]
        beside += [survey.ask(self.points[self.last], rival) for rival in self.rivals]
        waiting = [question for question in (*self.segments().values(), *beside) if survey.is_open(question)]
        if failures.rose(survey.effects(self.overall)[0]):
            return []
        if not all(self._decided(survey.effect(self.overall, metric), metric) for metric in metrics):
            return [self.overall, *waiting]
        return [] if self.plan.gate else waiting

    def claimed(self, metric: Metric) -> bool:
        """A claim of speed says nothing of the memory that is measured beside it."""
        return not metric.is_memory or all(other.is_memory for other in self.bench.scenario.metrics)

    def _decided(self, overall: Effect, metric: Metric) -> bool:
        if self.overall.across.by_metric[metric.name].blind:
            return True
        if self.claim is None or self.claim.gain is None or not self.claimed(metric):
            return self.survey.goal.decided(overall)
        # Whether there is any gain tells "overstated" from "refuted".
        verdict = self.claim.judge(overall, metric, self.plan.threshold)
        if verdict == "inconclusive":
            return too_coarse(overall) and not failures.may_have_risen(overall)
        ruled = verdict != "confirmed" or well_sampled(overall)
        return ruled and (self.plan.gate or self.survey.goal.settled(overall))

    def advance(self, share: float = 1.0) -> bool:
        """Halve a step or run one trial. False when nothing is left to learn."""
        waiting = self.waiting()
        if self._halve(everywhere=not waiting):
            return True
        if not waiting:
            return False
        self.bench.lab.progress(self._state(waiting))
        try:
            self.survey.measure(waiting, (self.base, self.points[self.last]), share)
        except Untestable as error:
            self._lose(error)
        last_two = self.bench.trials[-2:]
        if sum(self.base.digest in (trial.builds[arm] for arm in trial.timed_out) for trial in last_two) == 2:
            raise fatal("the base", TimedOut("run", f"timed out: `timeout` is {last_two[0].timeout:g} s", ""))
        return True

    def _halve(self, everywhere: bool) -> bool:
        """Steps that changed the number; and if none did, all of them, since two inside one may cancel."""
        segments = self.segments()
        moved = [
            span
            for span, q in segments.items()
            if any(e.verdict in ("slower", "faster") for e in self.survey.effects(q))
        ]
        blind = everywhere and not moved and not self.plan.gate and len(segments) * 2 < _MOST_POINTS
        spans = [span for span in (segments if blind else moved) if self.divisible(*span)]
        for first, last in spans:
            inner = sorted(set(range(first + 1, last)) - set(self.broken), key=lambda n: abs(2 * n - first - last))
            any(map(self._add, inner))
        return bool(spans)

    def _lose(self, error: Untestable) -> None:
        ends = self.base.digest, self.points[self.last].digest
        if error.build not in (*ends, *self.failed_once):  # no patch is stepped over for one failure
            self.failed_once.add(error.build)
            return
        for (name, _), rival in zip(self.plan.variants.rivals, self.rivals, strict=True):
            if rival.digest == error.build:
                raise fatal(name, error) from None
        for number in [number for number, build in sorted(self.points.items()) if build.digest == error.build]:
            if number == self.last:  # if the scenario fails everywhere, the base is the one to name
                try:
                    self.bench.try_out(self.base, patient=False, share=float("inf"))
                except Untestable as on_base:
                    self._drop(0, on_base)
            self._drop(number, error)
        for number in [number for number, build in self.alone.items() if build.digest == error.build]:
            self._not_alone(number, error)

    def _state(self, waiting: list[Question]) -> str:
        effect = self.survey.effects(self.overall)[0]
        bounds = f" [{effect.low:+.1f}, {effect.high:+.1f}]" if effect.high < 1e6 else ""
        found = f"; found {', '.join(self.confirmed)} (Ctrl-C reports)" if self.confirmed else ""
        so_far = f", overall {effect.percent:+.1f}%{bounds}" if effect.trials else ""
        return (
            f"{self.bench.scenario.name}: trial {len(self.bench.trials) + 1}{so_far}, {len(set(waiting))} open{found}"
        )


def fatal(label: str, error: Untestable) -> AbtestError:
    if isinstance(error, TimedOut):
        advice = (
            "Raise the scenario's `timeout`." + (label != "the base") * " `abtest bisect` can find a hunk that slow."
        )
    elif label != "the base":
        advice = "Fix the series, or check that --base is the commit that it was written for."
    else:
        advice = f"Check `{error.phase}` in the config or options. It runs outside git, on committed files; "
        advice += "give others under `files`, or a script as --scenario PATH."
    return (AbtestError if label == "the base" else SeriesFails)(f"On {label}, {error.cause}", advice)
