"""What was measured of one scenario, as results: one for each metric."""

from dataclasses import replace

from abtest.experiments.findings import Findings
from abtest.experiments.lab import RealLab
from abtest.experiments.steps import Steps
from abtest.model import UNMEASURED, Build, Metric
from abtest.result import Layouts, Rival, Ruling, ScenarioResult, Step
from abtest.stats.comparison import percent
from abtest.stats.stopping import status

_CLAIM_STATUS = {"confirmed": 0, "overstated": 1, "refuted": 1, "inconclusive": 3}


def of(steps: Steps, found: Findings | None, lab: RealLab, metric: Metric) -> ScenarioResult:
    plan, survey, bench = steps.plan, steps.survey, steps.bench
    overall = survey.final(steps.overall, metric, for_status=steps.claim is None or steps.claim.gain is None)
    result = ScenarioResult(
        bench.scenario.name,
        metric,
        overall,
        status(overall, plan.threshold),
        patches=_patches(steps, metric),
        rivals=[
            Rival(
                name,
                survey.final(survey.ask(steps.base, build), metric),
                survey.final(survey.ask(steps.points[steps.last], build), metric),
                _size(build),
            )
            for (name, _), build in zip(plan.variants.rivals, steps.rivals, strict=False)
        ],
        layouts=Layouts(sorted(lab.varied - lab.fixed.keys()), lab.fixed, *survey.layout_figures(metric)),
        base_size=_size(steps.base),
        method="together" if any(trial.together for trial in bench.trials) else "alternating",
        ends=[steps.base.digest, steps.points[steps.last].digest],
        cpus=lab.cpus[bench.scenario.name],
        affinity=sorted({core for trial in bench.trials for core in trial.affinity}),
    )
    if steps.claim and steps.claimed(metric):
        verdict = steps.claim.judge(overall, metric, plan.threshold)
        ruling = Ruling(steps.claim.text, verdict, steps.claim.bar(metric, plan.threshold))
        result = replace(result, claim=ruling, status=2 if result.status == 2 else _CLAIM_STATUS[verdict])
    if found:
        findings, remainders = found.of(metric), found.remainders(metric)
        result = replace(
            result,
            findings=findings,
            remainders=remainders,
            series_without=found.series_without(),
            path=found.path(metric),
        )
    return result


def _patches(steps: Steps, metric: Metric) -> list[Step]:
    survey = steps.survey
    ends = {last: (first, question) for (first, last), question in steps.segments().items()}
    rows = []
    for patch in steps.plan.variants.patches:
        number, alone = patch.number, steps.alone.get(patch.number)
        row = Step(
            number,
            patch.title,
            UNMEASURED,
            UNMEASURED,
            number - 1,
            note=steps.broken.get(number, "not built"),
        )
        if number in ends:
            (first, question), build = ends[number], steps.points[number]
            cumulative = survey.final(survey.ask(steps.base, build), metric)
            by_trial = [round(percent(value), 3) for value in question.across.by_metric[metric.name].typical]
            row = Step(
                number, patch.title, survey.final(question, metric), cumulative, first, _size(build), by_trial=by_trial
            )
        rows.append(replace(row, alone=survey.final(survey.ask(steps.base, alone), metric)) if alone else row)
    return rows


def _size(build: Build) -> int | None:
    return sum(binary.size for binary in build.binaries.values()) or None
