"""A gap is something that the measuring could not judge. A result with one does not pass, whatever its interval."""

from collections.abc import Iterator
from dataclasses import replace

from abtest.measuring.scenario import ScenarioMeasurement
from abtest.model import Effect, Notice
from abtest.planning.plan import Plan
from abtest.result import ScenarioResult
from abtest.stats import failures
from abtest.status import Status


def applied_to(result: ScenarioResult, plan: Plan, measured: ScenarioMeasurement) -> ScenarioResult:
    gaps = [*plan.gaps, *measured.scenario.gaps, *measured.long_trials.gaps(measured.steps.overall)]
    gaps += _of_failed_work(result, measured)
    if result.metric.format and result.overall.verdict == "faster":  # the benchmark may merely do less
        gaps += [notice for notice in plan.notices if notice.code == "benchmark_changed"]
    if result.metric.assumed and result.overall.verdict != "same" and result.status != Status.ERROR:
        text = f"nothing says whether a higher {result.metric.name} is better or worse."
        gaps.append(Notice("direction_unknown", f"{text} Give the metric `better: higher` or `better: lower`."))
        result = _without_verdicts(result)
    status = int(Status.UNDECIDED) if gaps and result.status == Status.PASSED else result.status
    return replace(result, status=status, gaps=gaps)


def _of_failed_work(result: ScenarioResult, measured: ScenarioMeasurement) -> Iterator[Notice]:
    trials = [trial for trial in measured.sampler.trials if trial.failed_work and set(result.ends) <= set(trial.builds)]
    before, after = (sum(trial.failed_work[trial.builds.index(end)] for trial in trials) for end in result.ends)
    if failures.more_work_fails(before, after):
        text = f"more of the work fails with the series. The runs reported {after:,} failures with it and {before:,}"
        yield Notice("failed_work", f"{text} without it, and work that fails is no speed.")


def _without_verdicts(result: ScenarioResult) -> ScenarioResult:
    def unjudged(effect: Effect) -> Effect:
        return effect if effect.verdict == "same" else replace(effect, verdict="inconclusive")

    return replace(
        result,
        status=int(Status.UNDECIDED),
        overall=unjudged(result.overall),
        patches=[
            replace(p, step=unjudged(p.step), cumulative=unjudged(p.cumulative), alone=p.alone and unjudged(p.alone))
            for p in result.patches
        ],
        rivals=[
            replace(r, effect=unjudged(r.effect), against_series=unjudged(r.against_series)) for r in result.rivals
        ],
        claim=result.claim and replace(result.claim, verdict="inconclusive"),
    )
