"""An experiment's result, cut down to what the queue and the index need."""

from dataclasses import replace

from abtest.hunk_ids import HunkId
from abtest.report import coverage, suite, words
from abtest.result import Result, ScenarioResult
from abtest.status import Status
from abtest.watching.entries import Case, Kind, Look, State


def of(kind: Kind, result: Result) -> Look:
    state, names = _state(result), suite.names(result)
    ordered = [each for each in suite.worst_first(result.scenarios) if each.overall.trials]
    ran, of_code = _hunks_of_code(result)
    look = Look(
        kind,
        state,
        result.conditions.base,
        experiment=result.id,
        error=next((each.error for each in result.scenarios if each.error and state == "error"), None),
        moved=tuple((each.label, each.metric.name) for each in ordered if each.overall.verdict == state),
        hunks=tuple(dict.fromkeys(words.place(h) for each in ordered for found in each.findings for h in found.hunks)),
        ran=len(ran),
        changed=len(of_code),
    )
    if not ordered:
        return look

    def case(scenario: ScenarioResult) -> Case:
        name = names[id(scenario)] if len(result.scenarios) > 1 else scenario.label
        return Case(name, words.judged(scenario.overall), scenario.overall.percent)

    worst = max(ordered, key=lambda each: (each.overall.verdict == "slower", each.overall.percent))
    best = min(ordered, key=lambda each: (each.overall.verdict != "faster", each.overall.percent))
    return replace(look, worst=case(worst), best=case(best))


def _hunks_of_code(result: Result) -> tuple[set[HunkId], set[HunkId]]:
    """Those that ran, and all. As in the report, comments, documents and tests do not count."""
    seen, review = [each.exercised for each in result.scenarios if each.exercised], result.review
    ran = {hunk for each in seen for hunk in each.ran}.union(review.unmeasured if review else ())
    others = {hunk for each in seen for hunk in (*each.not_run, *each.unknown)}
    return ran, ran.union(others, result.uncovered or (), review.unknown if review else ())


def _state(result: Result) -> State:
    verdicts = {each.overall.verdict for each in result.scenarios}
    if "slower" in verdicts:
        return "slower"
    if result.status == Status.ERROR:
        return "error"
    if coverage.is_unexercised(result):
        return "not-exercised"
    if "faster" in verdicts and not any(each.gaps for each in result.scenarios):
        return "faster"
    return "same" if result.status == Status.PASSED else "undecided"
