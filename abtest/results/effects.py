"""What was measured of one scenario, as results: one for each metric."""

from collections import Counter
from dataclasses import replace

from abtest.measuring.context import Context
from abtest.measuring.scenario import ScenarioMeasurement
from abtest.model import UNMEASURED, Build, Metric
from abtest.planning import trees
from abtest.result import Layouts, Rival, Ruling, ScenarioResult, Step
from abtest.results import gaps, horizon
from abtest.stats.comparison import percent
from abtest.stats.stopping import status
from abtest.status import Status

_CLAIM_STATUS = {
    "confirmed": Status.PASSED,
    "overstated": Status.SLOWER,
    "refuted": Status.SLOWER,
    "inconclusive": Status.UNDECIDED,
}


def of(context: Context, measured: ScenarioMeasurement, metric: Metric) -> ScenarioResult:
    steps, questions, variants, sampler = measured.steps, measured.questions, measured.variants, measured.sampler
    claim, threshold, layouts = measured.goals.claim, context.plan.threshold, context.layouts
    overall = questions.final(steps.overall, metric, for_status=claim is None or claim.gain is None)
    result = ScenarioResult(
        measured.scenario.name,
        metric,
        overall,
        int(status(overall, threshold)),
        patches=_patches(context, measured, metric),
        rivals=_rivals(context, measured, metric),
        layouts=Layouts(layouts.varied(), layouts.fixed, *questions.layout_figures(metric)),
        base_size=_size(variants.base),
        method="together" if any(trial.together for trial in sampler.trials) else "alternating",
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
            result = replace(result, status=int(_CLAIM_STATUS[verdict]))
    result = replace(result, horizon=horizon.of(measured.scenario, sampler.trials, result.ends))
    return gaps.applied_to(result, context.plan, measured)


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
            step = questions.final(question, metric)
            cumulative = questions.final(questions.about(variants.base, build), metric)
            by_trial = [round(percent(value), 3) for value in question.comparison(metric).typical]
            row = Step(number, patch.title, step, cumulative, first, _size(build), by_trial=by_trial)
        else:
            row = Step(
                number, patch.title, UNMEASURED, UNMEASURED, number - 1, note=variants.broken.get(number, "not built")
            )
        if number in variants.alone:
            row = replace(row, alone=questions.final(questions.about(variants.base, variants.alone[number]), metric))
        before = patches[row.since - 1].commit if row.since else plan.variants.base
        rows.append(replace(row, commit=patch.commit, since_commit=patch.commit and before))
    return rows


def _rivals(context: Context, measured: ScenarioMeasurement, metric: Metric) -> list[Rival]:
    questions, variants = measured.questions, measured.variants
    rivals = []
    for (name, _), build in zip(
        context.plan.variants.rivals, variants.rivals, strict=False
    ):  # none if only the ends were built
        against_base = questions.final(questions.about(variants.base, build), metric)
        against_series = questions.final(questions.about(variants.tip, build), metric)
        rivals.append(Rival(name, against_base, against_series, _size(build)))
    return rivals


def _size(build: Build) -> int | None:
    return sum(binary.size for binary in build.binaries.values()) or None
