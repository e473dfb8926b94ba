"""A gap is something that the measuring could not judge. A result with one does not pass, whatever its interval."""

from collections.abc import Iterator
from dataclasses import replace

from abtest.measuring.scenario import ScenarioMeasurement
from abtest.model import Effect, Notice, Verdict
from abtest.planning.plan import Plan
from abtest.result import ScenarioResult
from abtest.stats import failures, latency
from abtest.status import Status


def applied_to(result: ScenarioResult, plan: Plan, measured: ScenarioMeasurement) -> ScenarioResult:
    gaps = [*plan.gaps, *measured.scenario.gaps, *measured.long_trials.gaps(measured.steps.overall)]
    failing = list(_of_failed_work(result, measured))
    gaps += [*failing, *_of_few_requests(result)]
    if failing:
        result = _without_verdicts(result, ("faster",), result.status)
    if result.metric.format and result.overall.verdict == "faster":  # the benchmark may merely do less
        gaps += [notice for notice in plan.notices if notice.code == "benchmark_changed"]
    if result.metric.assumed and result.overall.verdict != "same" and result.status != Status.ERROR:
        text = f"nothing says whether a higher {result.metric.name} is better or worse."
        gaps.append(Notice("direction_unknown", f"{text} Give the metric `better: higher` or `better: lower`."))
        result = _without_verdicts(result, ("slower", "faster", "not-slower"), int(Status.UNDECIDED))
    status = int(Status.UNDECIDED) if gaps and result.status == Status.PASSED else result.status
    return replace(result, status=status, gaps=gaps)


def _of_failed_work(result: ScenarioResult, measured: ScenarioMeasurement) -> Iterator[Notice]:
    trials = [trial for trial in measured.sampler.trials if trial.failed_work and set(result.ends) <= set(trial.builds)]
    before, after = (sum(trial.failed_work[trial.builds.index(end)] for trial in trials) for end in result.ends)
    if failures.more_work_fails(before, after):
        text = f"more of the work fails with the series. The runs reported {after:,} failures with it and {before:,}"
        yield Notice("failed_work", f"{text} without it, and work that fails is no speed.")


def _of_few_requests(result: ScenarioResult) -> Iterator[Notice]:
    if result.metric.percentile and result.overall.basis == "unmeasured":
        fewest = latency.fewest(result.metric.percentile)
        text = f"{result.metric.name} gets no verdict. A trial needs {fewest:,} requests for each build,"
        yield Notice(
            "few_requests", f"{text} and nearly all must succeed. Raise --budget, or choose a lower percentile."
        )


def _without_verdicts(result: ScenarioResult, verdicts: tuple[Verdict, ...], status: int) -> ScenarioResult:
    def unjudged(effect: Effect) -> Effect:
        return replace(effect, verdict="inconclusive") if effect.verdict in verdicts else effect

    return replace(
        result,
        status=status,
        overall=unjudged(result.overall),
        patches=[
            replace(p, step=unjudged(p.step), cumulative=unjudged(p.cumulative), alone=p.alone and unjudged(p.alone))
            for p in result.patches
        ],
        rivals=[
            replace(r, effect=unjudged(r.effect), against_series=unjudged(r.against_series)) for r in result.rivals
        ],
        claim=result.claim
        and (result.claim if status == Status.SLOWER else replace(result.claim, verdict="inconclusive")),
    )
