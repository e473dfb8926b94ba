"""The builds that a scenario compares: the series after each patch, its rivals, and each patch alone."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from abtest.errors import AbtestError, SeriesFails, TimedOut, Untestable
from abtest.execution.executor import run
from abtest.execution.jobs import BuildJob, Failure, WidthJob
from abtest.measuring.builds import Builds
from abtest.measuring.context import Context
from abtest.model import Build, Notice, Setting
from abtest.planning.variants import Variants
from abtest.stats.alpha import MOST_POINTS

BASE = "the base"
_RIVAL = "the rival "
# Commits between two broken ones are usually broken too, so a long stretch of them is tried in about so many places.
_TRIES_AMONG_THE_BROKEN = 8


def label(patches: int) -> str:
    return f"patch {patches:04}" if patches else BASE


def end_jobs(variants: Variants) -> tuple[BuildJob, BuildJob]:
    """For the base and the whole series, or the setting that takes its place."""
    tip = BuildJob(variants.trees[-1], label(len(variants.patches)))
    if variants.instead_of_a_series:
        tip = _under(variants.instead_of_a_series, variants.start)
    return BuildJob(variants.start, BASE), tip


def _under(setting: Setting, tree: str, with_the_series: bool = False) -> BuildJob:
    return BuildJob(tree, _RIVAL + setting.label + (" with the series" if with_the_series else ""), setting=setting)


def built_ends(context: Context) -> tuple[Build, Build]:
    """The builds of the base and of the whole series."""
    plan, jobs = context.plan, end_jobs(context.plan.variants)
    # On one host, or on top of each other, later builds gain more from the first than from going beside it.
    is_apart = plan.cluster and plan.recipe.build and not plan.recipe.incremental
    if is_apart and run(context.executor, WidthJob("", 0)).lanes >= 2 * len(jobs):
        context.builds.get_all([*jobs, *(replace(job, copy=1) for job in jobs)])  # with their twins
    base, tip = (required(context.builds, job) for job in jobs)
    return base, tip


def required(builds: Builds, job: BuildJob) -> Build:
    try:
        return builds.get(job)
    except Untestable as error:
        raise fatal(job.label, error) from None


def next_point(first: int, last: int, broken: Iterable[int]) -> int | None:
    """Where to halve a step of several patches: in the widest gap beside either end, or else among the broken ones."""
    tried = [first, *sorted(number for number in broken if first < number < last), last]
    gaps = [(low, high) for low, high in pairwise(tried) if high - low > 1]
    outer = [(low, high) for low, high in gaps if low == first or high == last]
    # In a short step, every patch is tried.
    narrowest = 0 if last - first <= _TRIES_AMONG_THE_BROKEN**2 else (last - first) / _TRIES_AMONG_THE_BROKEN
    if outer:  # a few that do not build may be chance, and the change lie between them
        are_few = len(tried) - 2 <= _TRIES_AMONG_THE_BROKEN / 2
        narrowest = 2 * max(high - low for low, high in outer) if are_few else last - first
    candidates = outer + [(low, high) for low, high in gaps if high - low > narrowest]
    return sum(max(candidates, key=lambda gap: gap[1] - gap[0])) // 2 if candidates else None


class BuiltVariants:
    def __init__(self, variants: Variants, builds: Builds) -> None:
        self._variants = variants
        self._builds = builds
        self.last = len(variants.patches)
        self.points: dict[int, Build] = {}  # by the number of patches applied
        self.broken: dict[int, str] = {}  # likewise, with the reason
        self.alone: dict[int, Build] = {}
        self.rivals: list[Build] = []
        self.by_setting: dict[Setting, list[Build]] = {}  # the base under each, and then the series if there is one
        self._needed: dict[str, str] = {}  # by digest: the labels of those without which nothing can be judged
        self.notices: list[Notice] = []

    @property
    def base(self) -> Build:
        return self.points[0]

    @property
    def tip(self) -> Build:
        return self.points[self.last]

    def build_ends(self) -> None:
        self.points[0], self.points[self.last] = map(self._add_needed, end_jobs(self._variants))

    def build_rivals(self) -> None:
        """And each patch alone."""
        rivals = [BuildJob(tree, name) for name, tree in self._variants.rivals]
        self._builds.get_all(rivals)  # side by side, where there are lanes
        built = list(map(self._add_needed, rivals))
        for setting in self._variants.settings:
            jobs = [_under(setting, self._variants.start)]
            if not self._variants.instead_of_a_series:
                jobs.append(_under(setting, self._variants.trees[-1], with_the_series=True))
            self.by_setting[setting] = list(map(self._add_needed, jobs))
        alone = {n: BuildJob(tree, f"{n:04} alone") for n, tree in enumerate(self._variants.alone, 1) if tree}
        for number, result in zip(alone, self._builds.get_all(list(alone.values())), strict=True):
            if isinstance(result, Failure):
                self._drop_alone(number, result.error())
            else:
                self.alone[number] = result
        self.rivals = built

    def _add_needed(self, job: BuildJob) -> Build:
        build = required(self._builds, job)
        self._needed.setdefault(build.digest, job.label)
        return build

    def add_points(self, numbers: Sequence[int]) -> None:
        """Between the ends. One that does not build is stepped over."""
        trees = self._variants.trees
        jobs = [BuildJob(trees[number], self._label(number), retry_on_resume=True) for number in numbers]
        for number, result in zip(numbers, self._builds.get_all_with_two_tries(jobs), strict=True):
            if isinstance(result, Failure):
                self._drop_point(number, result.error())
            else:
                self.points[number] = result

    def next_between(self, first: int, last: int) -> int | None:
        """None if this step cannot be halved."""
        return next_point(first, last, self.broken) if len(self.points) <= MOST_POINTS else None

    def _label(self, number: int) -> str:
        commit = self._variants.patches[number - 1].commit if number and self._variants.is_history else None
        return label(number) + (f" ({commit[:12]})" if commit else "")

    def drop(self, error: Untestable) -> None:
        """Each variant whose build has failed in a trial. Without an end or a rival, nothing can be judged."""
        if error.build in self._needed:
            raise fatal(self._needed[error.build], error) from None
        for number, build in sorted(self.points.items()):
            if build.digest == error.build:
                self._drop_point(number, error)
        for number, build in list(self.alone.items()):
            if build.digest == error.build:
                self._drop_alone(number, error)

    def _drop_point(self, number: int, error: Untestable) -> None:
        self.points.pop(number, None)
        self.broken[number] = f"{error.phase} {error.problem}"
        name = self._label(number).capitalize()
        text = f"{name} is stepped over, and measured with the next: its {self.broken[number]}."
        self.notices.append(Notice("stepped_over", text + (f" Log: {error.log}" if error.log else "")))

    def _drop_alone(self, number: int, error: Untestable) -> None:
        self.alone.pop(number, None)
        text = f"On the base alone, the {error.phase} of patch {number:04} {error.problem}."
        self.notices.append(Notice("not_alone", f"{text} Give a port of it with --vs."))


def fatal(variant: str, error: Untestable) -> AbtestError:
    if isinstance(error, TimedOut):
        advice = "Raise the scenario's `timeout`."
        if error.phase == "setup":
            advice = "End a server's command with `&`, or raise the scenario's `timeout`."
        elif variant != BASE and not variant.startswith(_RIVAL):
            advice += " `abtest bisect` can find a hunk that slow."
    elif variant.startswith(_RIVAL):
        advice = "Check the option that gives the rival its setting."
    elif variant != BASE and error.problem.startswith("printed"):
        advice = "Check that the scenario's `metric` fits what the series prints, too."
    elif variant != BASE:
        advice = "Fix the series, or check that --base is the commit that it was written for."
    else:
        advice = f"Check `{error.phase}` in the config or options. It runs outside git, on committed files; "
        advice += "give others under `files`, or a script as --scenario PATH."
        if error.phase == "run":
            advice += " Every command in it must succeed; put `|| true` after one that need not."
    return (AbtestError if variant == BASE else SeriesFails)(f"On {variant}, {error.cause}", advice)
