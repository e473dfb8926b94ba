"""A request, checked and pinned down: all that is needed to run the experiment, or to resume it."""

import random
import re
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Literal

from abtest.errors import AbtestError
from abtest.model import Hunk, Notice, Recipe, Scenario
from abtest.planning import (
    benchmark_code,
    dependencies,
    native_flags,
    options,
    policy,
    quantities,
    scripts,
    selection,
    settings,
    suite,
    sweeps,
    tools,
    variants,
)
from abtest.planning.benchmark_code import BenchmarkChange
from abtest.planning.policy import Policy
from abtest.planning.request import Request, several
from abtest.planning.review import Review
from abtest.planning.selection import Selection
from abtest.planning.variants import Variants
from abtest.result import Result
from abtest.series.git.lfs import Contents
from abtest.series.git.private import Private
from abtest.stats import claims

_THRESHOLD = 1.0  # percent


@dataclass(frozen=True)
class Plan:
    command: str
    repo: str
    variants: Variants
    recipe: Recipe
    scenarios: tuple[Scenario, ...]
    files: str  # a tree
    threshold: float = _THRESHOLD
    precision: float | None = None
    budget: float = 600
    seed: int = 0
    cpus: tuple[int, ...] = ()
    together: bool = True
    gate: bool = False
    profile: bool = False
    find: Literal["slower", "faster", "both", "hidden"] = "slower"
    claim: str | None = None
    notices: tuple[Notice, ...] = ()
    repeat: str = ""
    image_files: str | None = None  # a tree, if the image is made from a folder of the user's
    original: Result | None = None  # what a replay repeats
    until: Literal["decided", "found"] = "decided"
    explain: bool = False
    name: str | None = None
    points: tuple[int, ...] = ()  # of a history: the patches after which it is measured at first
    extends: str | None = None  # the earlier history whose trials it takes over
    tools: tuple[str, ...] | None = None  # those of the machine's that the project uses
    lanes: int = 1  # 0 for as many as fit
    cluster: str | None = None  # its scheduler's address
    absent: tuple[
        str, ...
    ] = ()  # files that Git LFS has not fetched; with a slash, submodules that are not checked out
    benchmark_change: BenchmarkChange | None = None  # until it is known whether the tip's benchmarks can go under all
    first_start: str | None = None  # the base's tree before that was decided, by which builds are known
    changed_code: tuple[Hunk, ...] = ()  # those that `Scenario.exercised` can name, without their text
    review: Review | None = None
    unexercised: tuple[Scenario, ...] = ()  # with the benchmarks that run none of the changed code, and are not timed
    selection: Selection | None = None  # until it is known what else those hunks need
    options: dict[str, Any] = field(default_factory=dict)  # as they were given, for an experiment that takes them over
    from_the_tip: tuple[str, ...] = ()  # the paths that the config puts under every build
    rechecks: str | None = None  # the experiment whose slow end is this one's rival

    @property
    def gaps(self) -> list[Notice]:
        """The notices that say that a part of the series is not measured. Each rules out a pass."""
        return [
            notice
            for notice in self.notices
            if notice.code in ("submodule_absent", "untracked_left_out", "benchmarks_differ")
        ]

    @property
    def policy(self) -> Policy:
        wants_every_figure = bool(self.precision or self.claim) or "slower" not in self.sought
        return policy.of(self.command, len(self.variants.patches), self.gate, wants_every_figure)

    @property
    def stages(self) -> tuple[Scenario, ...]:
        """The scenarios, and the families of workloads that a review may add to them."""
        return (*self.scenarios, *(self.review.families if self.review else ()))

    def claim_on(self, scenario: Scenario) -> str | None:
        return self.claim if self.review is None or scenario.name == self.review.likely_best else None

    @property
    def spans_images(self) -> bool:
        """Then each has an agent of its own, and the arms can only take whole runs in turn."""
        return any(setting.kind == "image" for setting in self.variants.all_settings)

    @property
    def may_share_a_core(self) -> bool:
        return self.together and not self.spans_images

    @property
    def is_parallel(self) -> bool:
        return self.lanes != 1 or self.cluster is not None

    @property
    def sought(self) -> tuple[str, ...]:
        """The verdicts that `bisect` is to explain."""
        return {"both": ("slower", "faster"), "hidden": ("slower",)}.get(self.find, (self.find,))


def make(command: str, request: Request, repo: Private) -> Plan:
    check(request)
    chosen = suite.resolve(request, repo.origin.top)
    notices: list[Notice] = []
    if settings.are_of_plain_commands(request, repo.origin.top):
        folder = str(Path(request.repo).resolve())
        chosen = replace(chosen, scenarios=tuple(replace(each, folder=folder) for each in chosen.scenarios))
        found = variants.of_settings(repo.origin.commit("HEAD"), repo.edited(None, {}), settings.of(request))
    else:
        found = gathered(command, request, repo, notices)
    return put_together(command, request, repo, chosen, found, notices)


def gathered(command: str, request: Request, repo: Private, notices: list[Notice]) -> Variants:
    return variants.gather(repo, request, notices, command in ("bisect", "history"), settings.of(request))


def check(request: Request) -> None:
    quantities.check_percent("threshold", request.threshold)
    quantities.check_percent("precision", request.precision)
    if request.find not in ("slower", "faster", "both", "hidden"):
        raise AbtestError(f"--find is slower, faster, both or hidden, not {request.find!r}.")
    if request.until not in ("decided", "found"):
        raise AbtestError(f"--until is decided or found, not {request.until!r}.")
    if request.name is not None and not re.fullmatch(r"(?![0-9a-f]+$)\w[\w.-]*", request.name):
        raise AbtestError(
            f"--name {request.name!r} cannot name an experiment.",
            "Use one word, such as crc-v2. With only 0-9 and a-f it would look like an id.",
        )
    if request.budget is not None:
        quantities.budget(request.budget)
    if request.time is not None:
        quantities.budget(request.time, "time")


def put_together(
    command: str, request: Request, repo: Private, chosen: suite.Suite, found: Variants, about_the_series: list[Notice]
) -> Plan:
    usual = request.time or {"bisect": "60m", "review": "24h"}.get(command, "10m")  # a review's follows from its time
    budget = quantities.budget(usual if request.budget is None else request.budget)
    threshold = request.threshold or _THRESHOLD
    settings.check(found.all_settings, chosen)
    if found.instead_of_a_series and command not in ("compare", "verify", "profile"):
        raise AbtestError(f"`abtest {command}` needs a series.", "Name one, or use `abtest compare` for two settings.")
    has_a_claim = command == "verify" or (command == "review" and request.claim is not None)
    if has_a_claim:
        claim = claims.parse(request.claim or "")
        for metric in (
            metric
            for scenario in chosen.scenarios + chosen.families
            for metric in scenario.metrics
            if not metric.format
        ):
            claim.bar(metric, threshold)
    notices = [*sweeps.about_repeats(request), *about_the_series]
    if from_tip := [*chosen.bench_from_tip, *several(request.bench_from_tip)]:
        found = variants.with_files_from_the_tip(repo, found, from_tip)
    files, contents = chosen.stored_files or repo.snapshot(chosen.files, scripts.for_the_shell), Contents(repo)
    contents.refuse_pointers(files)
    notices += _about_what_is_not_here(contents, found)
    notices += scripts.notices(repo, found.trees[-1], chosen.recipe, chosen.scenarios)
    recipes = [chosen.recipe, *(chosen.recipe.under(each) for each in found.all_settings if each.is_of_the_recipe)]
    paths, stages = repo.entries(found.trees[-1]), chosen.scenarios + chosen.families
    recipe = replace(
        chosen.recipe,
        is_native=any(native_flags.are_used(repo, each, [found.start, found.trees[-1]]) for each in recipes),
        fetches_anew=dependencies.differ_among(repo, chosen.recipe, found),
    )
    seed = random.randrange(10**6) if request.seed is None else request.seed
    again = replace(request, name=None, seed=seed)
    if not (request.from_ or found.instead_of_a_series):
        again = replace(again, series=found.pinned or request.series, base=found.base[:12])
    review = None
    if command == "review":
        bisect = replace(again, scenario=(), run=None, claim=None, time=None, budget=None, no_explain=False)
        review = Review(chosen.families, options.command_line("bisect", bisect), files, chosen.drafted)
    return Plan(
        command,
        str(repo.origin.top),
        found,
        recipe,
        chosen.scenarios,
        _with_tests(repo, files, found.trees[-1], chosen.tests),
        threshold,
        request.precision,
        budget,
        seed,
        quantities.cores(request.cpus) if request.cpus else (),
        request.together,
        request.gate,
        request.profile or command == "profile",
        "both" if command == "history" else request.find,
        request.claim if has_a_claim else None,
        tuple(notices),
        options.command_line(command, again),
        _image_files(Path(chosen.recipe.image or ""), repo),
        until="found" if review else request.until,
        explain=not request.no_explain if review else request.explain,
        name=request.name,
        lanes=quantities.lanes(request.lanes),
        tools=tuple(dict.fromkeys(tool for each in recipes for tool in tools.used(paths, each, stages))),
        absent=(*sorted(contents.absent), *repo.absent_submodules(found.start)),
        benchmark_change=benchmark_code.change_in(repo, found, chosen.scenarios) if request.same_benchmarks else None,
        first_start=found.start,
        review=review,
        selection=selection.of(request, repo, found),
        options=options.given(request),
        from_the_tip=tuple(chosen.bench_from_tip),
    )


def _with_tests(repo: Private, files: str, tip: str, patterns: list[str]) -> str:
    """The series' own version of them goes under every build."""
    entries = repo.entries(tip).items() if patterns else ()
    tests = {
        f"project/{path}": entry for path, entry in entries if any(fnmatch(path, f"{each}/*") for each in patterns)
    }
    return repo.edited(files, tests) if tests else files


def _about_what_is_not_here(contents: Contents, found: variants.Variants) -> list[Notice]:
    rivals = [tree for _, tree in found.rivals]
    contents.refuse_unfetched_changes([*found.trees, *rivals])
    notices = contents.notices([found.start, found.trees[-1], *rivals])
    unseen = {path for end in (found.trees[-1], *rivals) for path in contents.repo.unseen_submodules(found.start, end)}
    if unseen:
        text = f"The series changes a submodule that is not checked out. So {', '.join(sorted(unseen))}"
        notices.append(Notice("submodule_absent", f"{text} is not measured. `git submodule update --init` brings it."))
    return notices


def _image_files(folder: Path, repo: Private) -> str | None:
    if not folder.is_absolute():
        return None
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return repo.snapshot({name: path for name, path in files.items() if ".git" not in name.split("/")})
