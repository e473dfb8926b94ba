"""Cut a series down to the hunks that the user has chosen. Building and running it shows what else those need."""

from dataclasses import replace

from abtest.errors import AbtestError
from abtest.execution.jobs import BuildJob, DiscoveryJob, Failure
from abtest.measuring.context import Context
from abtest.measuring.subset_builds import names_in
from abtest.measuring.variants import BASE, fatal
from abtest.model import Notice, Subset
from abtest.planning.plan import Plan
from abtest.planning.selection import Selection
from abtest.planning.splitter import Splitter
from abtest.planning.variants import Variants
from abtest.preparing import asking
from abtest.search.needs import Needs
from abtest.series.git.private import Private
from abtest.series.hunks.series_hunks import SeriesHunks


def applied(context: Context, repo: Private) -> Plan:
    plan, selection, change = context.plan, context.plan.selection, context.plan.benchmark_change
    if selection is None:
        return plan
    candidates = [change.variants, plan.variants] if change and change.variants else [plan.variants]
    for variants in candidates:  # the series' benchmarks go under every build if they work at the base
        if (on_the_base := _failure(context, variants.start, BASE)) is None:
            break
    else:
        assert on_the_base is not None
        raise fatal(BASE, on_the_base.error())
    kept, notices = _with_needs(context, _hunks(repo, variants), selection)
    if change and change.variants:
        change = replace(change, variants=_cut_down(repo, change.variants, kept, selection))
    return replace(
        plan,
        variants=_cut_down(repo, plan.variants, kept, selection),
        benchmark_change=change,
        notices=(*plan.notices, *notices),
        selection=None,
    )


def _hunks(repo: Private, variants: Variants) -> SeriesHunks:
    return Splitter(repo, variants)((0, len(variants.patches)))


def _with_needs(context: Context, hunks: SeriesHunks, selection: Selection) -> tuple[Subset, list[Notice]]:
    """A need that is only guessed counts once the series has failed without it."""
    needs, everything, nothing = Needs(hunks.relations), frozenset(hunks.hunks), Subset()

    def completed(guessing: bool) -> Subset:
        if selection.are_kept:
            return needs.plus(nothing, selection.hunks, everything, guessing)
        return needs.minus(everything, selection.hunks, nothing, guessing)

    kept, label = completed(guessing=False), f"the series {selection.label}"
    while failure := _failure(context, hunks.tree(kept), label):
        needs.note_failure(kept, names_in(failure.output))
        if completed(guessing=True) == kept:
            advice = "that they need" if selection.are_kept else "that need them"
            raise AbtestError(f"On {label}, {failure.error().cause}", f"Also name the hunks {advice}.")
        kept = completed(guessing=True)
    others = (kept if selection.are_kept else everything - kept).difference(selection.hunks)
    text = f"The series is measured {selection.label}."
    if names := ", ".join(hunk.id for hunk in hunks.named(others)):
        text += (
            f" Added, since they are needed: {names}."
            if selection.are_kept
            else f" Also left out, since they need those: {names}."
        )
    return kept, [Notice("hunks_chosen", text)]


def _failure(context: Context, tree: str, label: str) -> Failure | None:
    """A run that times out is slow, and does not lack anything."""
    (build,) = context.builds.get_all([BuildJob(tree, label)])
    if isinstance(build, Failure):
        return build
    for scenario in context.plan.scenarios:
        job = DiscoveryJob(scenario, context.cpus_of(scenario), build, scenario.metrics[0].format)
        _, found = asking.first_way(context.executor, job)
        if isinstance(found, Failure) and not found.timed_out:
            return found
    return None


def _cut_down(repo: Private, variants: Variants, kept: Subset, selection: Selection) -> Variants:
    hunks = _hunks(repo, variants)
    patches = (
        replace(patch, tree=hunks.tree(kept & hunks.through(patch.number)), is_merge=False)
        for patch in variants.patches
    )
    return replace(
        variants,
        name=f"{variants.name} {selection.label}",
        patches=tuple(patches),
        as_given=variants.as_given or tuple(variants.trees),
    )
