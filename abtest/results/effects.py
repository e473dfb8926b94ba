"""What was measured of one scenario, as results: one for each metric."""

from collections import Counter
from dataclasses import replace
from itertools import islice
from statistics import fmean

from abtest.measuring.context import Context
from abtest.measuring.questions import Question
from abtest.measuring.scenario import ScenarioMeasurement
from abtest.model import UNMEASURED, Build, Effect, Metric
from abtest.planning import trees
from abtest.result import Layouts, Rival, Ruling, ScenarioResult, Step
from abtest.results import gaps, horizon, recovery
from abtest.stats import diagnostics, outlook
from abtest.stats.comparison import percent
from abtest.stats.stopping import ENOUGH_TRIALS, status, too_coarse
from abtest.status import Status

CLAIM_STATUS = {
    "confirmed": Status.PASSED,
    "overstated": Status.SLOWER,
    "refuted": Status.SLOWER,
    "inconclusive": Status.UNDECIDED,
}


def of(context: Context, measured: ScenarioMeasurement, metric: Metric) -> ScenarioResult:
    steps, variants, sampler = measured.steps, measured.variants, measured.sampler
    threshold, layouts = context.plan.threshold, context.layouts
    claim = None if context.plan.review else measured.goals.claim  # a review judges it on its best case
    overall = final(measured, steps.overall, metric, for_status=claim is None or claim.gain is None)
    result = ScenarioResult(
        measured.scenario.name,
        metric,
        overall,
        int(status(overall, threshold)),
        patches=_patches(context, measured, metric),
        rivals=_rivals(context, measured, metric),
        layouts=Layouts(layouts.varied(), layouts.fixed, *_layout_figures(measured, metric)),
        base_size=_size(variants.base),
        method="together" if _has_shared_a_core(measured, metric) else "alternating",
        ends=[variants.base.digest, variants.tip.digest],
        cpus=sorted({core for trial in sampler.trials for core in trial.cpus} or sampler.cpus),
        lanes=max(Counter(host for host, _ in {(t.host, tuple(t.cpus)) for t in sampler.trials}).values(), default=1)
        if context.has_lanes
        else 1,
        affinity=sorted({core for trial in sampler.trials for core in trial.affinity}),
    )
    if claim and measured.goals.is_claimed(metric):
        verdict = claim.judge(overall, metric, threshold)
        result = replace(result, claim=Ruling(claim.text, verdict, claim.bar(metric, threshold)))
        if result.status != Status.ERROR:
            result = replace(result, status=int(CLAIM_STATUS[verdict]))
    result = replace(result, horizon=horizon.of(measured.scenario, sampler.trials, result.ends))
    if context.plan.rechecks:
        result = recovery.added_to(result)
    return gaps.applied_to(result, context.plan, measured)


def final(measured: ScenarioMeasurement, question: Question, metric: Metric, for_status: bool = False) -> Effect:
    """With about how much longer it would take, if it is unanswered."""
    effect, goal = measured.questions.effect(question, metric), measured.context.goal
    undecided = for_status and not goal.decided(effect)
    if not effect.trials or too_coarse(effect) or not (undecided or effect.verdict in ("inconclusive", "not-slower")):
        return effect
    more = outlook.of(effect, question.comparison(metric).spread(), goal.threshold, undecided)
    recent = islice(
        (trial for trial in reversed(measured.sampler.trials) if metric.name in trial.values), ENOUGH_TRIALS
    )
    seconds = fmean(trial.seconds for trial in recent)
    fewest, likely, most = (trials and trials * seconds for trials in (more.fewest, more.likely, more.most))
    return replace(effect, more_seconds=likely, more_seconds_range=(fewest, most) if fewest else None)


def _has_shared_a_core(measured: ScenarioMeasurement, metric: Metric) -> bool:
    trials = measured.sampler.trials
    has_taken_turns = any(metric.name in trial.iterations for trial in trials)
    return any(trial.together for trial in trials) or (has_taken_turns and measured.scenario.turn_of(metric).at_once)


def _layout_figures(measured: ScenarioMeasurement, metric: Metric) -> tuple[float | None, float | None]:
    """The spread that layout causes, and what padding does to a build's level."""
    padding = [tally.by_metric[metric.name] for tally in measured.questions.padding.values()]
    unpadded = [question.as_built.by_metric[metric.name] for question in measured.questions.all()]
    level = [value for comparison in padding for value in comparison.typical]
    return diagnostics.layout_spread(padding, unpadded), percent(fmean(level)) if level else None


def _patches(context: Context, measured: ScenarioMeasurement, metric: Metric) -> list[Step]:
    questions, variants = measured.questions, measured.variants
    by_end = {last: (first, question) for (first, last), question in measured.steps.by_span().items()}
    rows = []
    plan, patches = context.plan, context.plan.variants.patches
    if not plan.policy.lists_every_patch or trees.is_by_reference(plan):  # too many to list those that were not visited
        listed = [patches[number - 1] for number in sorted({*by_end, *variants.broken})]
    else:
        listed = list(patches)
    for patch in listed:
        number = patch.number
        if number in by_end:
            (first, question), build = by_end[number], variants.points[number]
            step = final(measured, question, metric)
            cumulative = final(measured, questions.about(variants.base, build), metric)
            by_trial = [round(percent(value), 3) for value in question.comparison(metric).typical]
            row = Step(number, patch.title, step, cumulative, first, _size(build), by_trial=by_trial)
        else:
            row = Step(
                number, patch.title, UNMEASURED, UNMEASURED, number - 1, note=variants.broken.get(number, "not built")
            )
        if number in variants.alone:
            row = replace(row, alone=final(measured, questions.about(variants.base, variants.alone[number]), metric))
        before = patches[row.since - 1].commit if row.since else plan.variants.base
        row = replace(row, is_setting=bool(plan.variants.instead_of_a_series))
        rows.append(replace(row, commit=patch.commit, since_commit=patch.commit and before))
    return rows


def _rivals(context: Context, measured: ScenarioMeasurement, metric: Metric) -> list[Rival]:
    questions, variants = measured.questions, measured.variants
    rivals = []
    for (name, _), build in zip(
        context.plan.variants.rivals, variants.rivals, strict=False
    ):  # none if only the ends were built
        against_base = final(measured, questions.about(variants.base, build), metric)
        against_series = final(measured, questions.about(variants.tip, build), metric)
        rivals.append(Rival(name, against_base, against_series, _size(build)))
    for setting, (build, *_) in variants.by_setting.items():
        on_base, on_series, *others = (final(measured, each, metric) for each in measured.steps.of_setting(setting))
        rivals.append(Rival(setting.label, on_base, on_series, _size(build), *others))
    return rivals


def _size(build: Build) -> int | None:
    return sum(binary.size for binary in build.binaries.values()) or None
