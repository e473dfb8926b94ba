"""What a report says of the changed code that ran, and a review's summary."""

from collections.abc import Collection, Iterator

from abtest.hunk_ids import HunkId
from abtest.model import Hunk
from abtest.report import suite, words
from abtest.report.words import counted
from abtest.result import Result, ScenarioResult

# A sentence, and the hunks that are listed below it.
Listed = tuple[str, list[Hunk]]
_NAMES_SHOWN = 5


def is_unexercised(result: Result) -> bool:
    return any(notice.code == "not_exercised" for notice in result.warnings)


def what_ran(result: Result) -> Iterator[Listed]:
    """For all scenarios together."""
    if result.review:
        yield from _of_a_review(result)
        return
    seen = {each.label: each.exercised for each in result.scenarios if each.exercised and not each.is_left_out}
    ran = {hunk for each in seen.values() for hunk in each.ran}
    unknown = {hunk for each in seen.values() for hunk in each.unknown} - ran
    not_run = {hunk for each in seen.values() for hunk in each.not_run} - ran - unknown
    total = counted(len(ran | unknown | not_run), "hunk")
    if ran:
        shares = [(label, each.share) for label, each in seen.items() if each.ran and each.share is not None]
        label, share = max(shares, key=lambda pair: pair[1], default=("", None))
        time = "" if share is None else f", in functions that take {_percent(share)} of the time"
        where = f" of {label}" if time and len(seen) > 1 else ""
        yield f"Changed code that ran: {len(ran):,} of {total}{time}{where}.", []
    if not_run:
        yield "Changed code that did not run, and so was not measured:", _named(result, not_run)
    if unknown:
        listed = _named(result, unknown) if ran or not_run else []
        yield f"abtest cannot tell whether {len(unknown):,} of {total} ran{':' if listed else '.'}", listed
    if ran and (idle := [label for label, each in seen.items() if each.is_nothing]):
        others = " and others" if len(idle) > _NAMES_SHOWN else ""
        yield f"None of the changed code ran in {', '.join(idle[:_NAMES_SHOWN])}{others}.", []
    if left_out := {(each.label, each.metric.benchmark) for each in result.scenarios if each.is_left_out}:
        were = "was" if len(left_out) == 1 else "were"
        yield f"None of the changed code ran in {counted(len(left_out), 'benchmark')}, which {were} not timed.", []


def _of_a_review(result: Result) -> Iterator[Listed]:
    assert result.review is not None
    review, chosen = result.review, len({each.label for each in result.scenarios})
    measured = [each for each in result.scenarios if each.overall.basis != "unmeasured"]
    tried = f"Workloads: {review.considered:,} considered, {review.reaching:,} that run changed code and can be timed"
    if count := len({each.label for each in measured}):
        tried += f", {count:,} then measured on fresh trials"
    yield f"{tried}. {chosen - count:,} more chosen, but not measured." if chosen > count else f"{tried}.", []
    if result.uncovered:
        yield "No workload ran this changed code, so nothing is known of its speed:", _named(result, result.uncovered)
    if review.unknown:
        yield "abtest cannot tell whether any workload ran this changed code:", _named(result, review.unknown)
    if unmeasured := {*review.unmeasured, *(_run_by(result.scenarios) - _run_by(measured))}:
        yield "Only workloads that were not measured ran this changed code:", _named(result, unmeasured)
    if measured and not (result.uncovered or review.unknown or unmeasured):
        yield "Every hunk of code ran in a measured workload.", []


def _run_by(scenarios: list[ScenarioResult]) -> set[HunkId]:
    return {hunk for each in scenarios if each.exercised for hunk in each.exercised.ran}


def cases(result: Result) -> Iterator[tuple[str, str]]:
    """A review's worst and best case, and its claim."""
    measured = [each for each in result.scenarios if result.review and each.overall.trials and not each.error]
    if not measured:
        return
    worst = max(measured, key=lambda each: (each.overall.verdict == "slower", each.overall.percent))
    best = min(measured, key=lambda each: (each.overall.verdict != "faster", each.overall.percent))
    yield "Worst case", _case(result, worst)
    yield "Best case", "the same workload; no other was measured" if best is worst else _case(result, best)
    for claim in (each.claim for each in result.scenarios if each.claim):
        yield "Claim", f'"{claim.text}" is {claim.verdict}'


def _case(result: Result, scenario: ScenarioResult) -> str:
    name = suite.names(result)[id(scenario)] if len(result.scenarios) > 1 else scenario.label
    share = scenario.exercised.share if scenario.exercised else None
    in_changed_code = "" if share is None else f"; {_percent(share)} of its time is in changed functions"
    return f"{name}, {words.judged(scenario.overall)}{in_changed_code}"


def headline(result: Result) -> list[str] | None:
    """Where nothing ran that the series changes."""
    if not result.scenarios and result.review and result.review.unmeasured:
        return ["Nothing was measured: the changed code ran, but in no workload that could be timed."]
    if not is_unexercised(result):
        return None if result.scenarios else ["Nothing was measured: no workload was seen to run code that differs."]
    labels = list(dict.fromkeys(each.label for each in result.scenarios))
    who = labels[0] if len(labels) == 1 else "any of the scenarios" if labels else "any workload"
    lines = [f"Not exercised: none of the changed code ran in {who}."]
    if any(each.claim for each in result.scenarios):
        lines.append("So the claim is neither confirmed nor refuted.")
    else:
        lines.append("So this says nothing of the speed of that code.")
    if result.review:
        return [*lines, "Write a workload that runs it, and give it with --scenario or --run."]
    return [*lines, "`abtest review` looks for workloads that run it."]


def plans(scenario: ScenarioResult) -> Iterator[tuple[str, str]]:
    """Of several, with empty lines between them, those that both ends have are left out."""
    if scenario.plan:
        before, after = scenario.plan.before.split("\n\n"), scenario.plan.after.split("\n\n")
        for title, own, other in (("without", before, after), ("with", after, before)):
            yield f"The plan {title} the series:", "\n\n".join([plan for plan in own if plan not in other] or own)


def _percent(share: float) -> str:
    return "less than 1%" if share < 0.01 else f"about {share:.0%}"


def _named(result: Result, ids: Collection[HunkId]) -> list[Hunk]:
    return [hunk for hunk in result.changed_code if hunk.id in ids]
