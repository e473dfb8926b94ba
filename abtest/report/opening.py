"""A report's headline of three sentences: who, how much, and how sure."""

from abtest.model import NO_HIGH, Effect
from abtest.report import coverage, machines, recheck, sentences, suite, words
from abtest.report.words import change, counted
from abtest.result import Finding, Result, ScenarioResult, Step
from abtest.status import Status, rank


def lines(result: Result) -> list[str]:
    if (unexercised := coverage.headline(result)) and not any(each.gaps for each in result.scenarios):
        return unexercised
    worst = _deciding(result)
    name = suite.names(result)[id(worst)] if len(result.scenarios) > 1 else ""
    if worst.error:
        return [f"The scenario {worst.label} failed.", worst.error.partition("\n")[0]]
    for row in (row for row in worst.machines if row.error):
        return [f"The scenario {worst.label} failed on {row.kind}.", str(row.error).partition("\n")[0]]
    elsewhere = machines.deciding_elsewhere(worst)
    if worst.status == Status.ERROR:
        return [machines.outcome(worst, elsewhere) if elsewhere else sentences.failing(worst.overall)]
    if elsewhere:
        return [
            machines.outcome(worst, elsewhere),
            f"{change(elsewhere.overall)} on {elsewhere.kind}" + f" in {name}" * bool(name),
            machines.disagreement(worst.machines) or _certainty(elsewhere.overall),
        ]
    if worst.findings and not worst.claim:
        who, how_much, how_sure = _of_finding(result, worst, worst.findings[0], name)
    elif result.command == "recheck":
        who, how_much, how_sure = *recheck.headline(worst, name, result.conditions.threshold), _how_sure(result, worst)
    elif _is_suite_with_no_slowdown(result):
        who, how_much, how_sure = *_of_suite(result), _how_sure(result, worst)
    else:
        who, how_much, how_sure = _who(result, worst), _how_much(worst, name), _how_sure(result, worst)
    if len(worst.machines) > 1:
        effect = worst.findings[0].effect if worst.findings and not worst.claim else worst.overall
        how_much = f"{change(effect)} on {worst.machine}" + f" in {name}" * bool(name)
        how_sure = machines.disagreement(worst.machines) or how_sure
    if result.review and result.status == Status.PASSED and not any(each.claim for each in result.scenarios):
        how_sure = "But that holds only for what was measured. Other input to the changed code can be slower."
    for notice in [*worst.gaps, *(each for each in result.warnings if each.code == "benchmark_changed")][:1]:
        first_sentence = notice.text.partition(". ")[0].rstrip(".")
        first_sentence = (
            first_sentence.replace("The ", "the ", 1) if first_sentence.startswith("The ") else first_sentence
        )
        if notice in worst.gaps and worst.status == Status.UNDECIDED and not worst.findings:
            who = f"No pass: {first_sentence}."
        else:
            how_sure = f"But {first_sentence}."
    if result.status == Status.PASSED and any(each.code == "client_bound" for each in result.warnings):
        how_sure = "But the client is the bottleneck, so a slower server may not show."
    if result.uncovered and result.status != Status.SLOWER:
        how_sure = f"But no workload ran {counted(len(result.uncovered), 'hunk')} of the changed code."
    return [who, how_much, how_sure]


def rest_of_the_answer(result: Result, scenario: ScenarioResult) -> str:
    """The headline of a report with one scenario on one machine has given that scenario's verdict."""
    is_in_the_headline = (
        len(result.scenarios) == 1
        and len(scenario.machines) <= 1
        and not scenario.gaps
        and not coverage.is_unexercised(result)
        and scenario.status != Status.ERROR
    )
    return sentences.answer(scenario, result.conditions.threshold, is_in_the_headline)


def _is_suite_with_no_slowdown(result: Result) -> bool:
    if len(result.scenarios) == 1 or all(each.overall.basis == "identical" for each in result.scenarios):
        return False
    return not any(
        each.claim
        or each.gaps
        or len(each.machines) > 1
        or each.overall.verdict == "slower"
        or _steps_that_are("slower", each)
        for each in result.scenarios
    )


def _of_suite(result: Result) -> tuple[str, str]:
    """What is known. The highest estimate among those with no verdict is mostly noise, and so is not named."""
    listed, threshold = suite.listed(result), result.conditions.threshold
    undecided = [each for each in result.scenarios if each.status == Status.UNDECIDED]
    doubtful = [each for each in listed if each.status == Status.UNDECIDED and each.overall.verdict != "faster"]
    faster = [each for each in suite.worst_first(listed) if each.overall.verdict == "faster"]
    if doubtful:
        who = f"Undecided: no slowdown is shown, but {len(doubtful):,} of {_counted(listed)} may have one."
    elif undecided:
        who = "Undecided: no slowdown is shown, but the runs are too few for a pass."
    elif faster:
        who = f"Faster in {len(faster):,} of {_counted(listed)}, and none is slower by {threshold:g}% or more."
    elif result.review:
        who = f"None of {_counted(listed)} is slower by {threshold:g}% or more."
    else:
        who = f"Nothing is slower by {threshold:g}% or more."
    if faster:
        return who, f"The largest gain: {_how_much(faster[0], suite.names(result)[id(faster[0])])}"
    if result.geometric_mean and result.geometric_mean.effect.basis != "unmeasured":
        return who, f"On average (the geometric mean): {change(result.geometric_mean.effect)}"
    return who, "Nothing is shown to be faster."


def _counted(scenarios: list[ScenarioResult]) -> str:
    return counted(len(scenarios), "benchmark" if any(each.metric.benchmark for each in scenarios) else "measurement")


def _deciding(result: Result) -> ScenarioResult:
    """Of those that decide the exit status, the worst; one with a finding first."""
    scenarios = suite.worst_first(result.scenarios)
    if result.review:  # a workload that it has found and that fails decides nothing, and a claim can
        scenarios = [each for each in scenarios if each.status != Status.ERROR or each.origin == "config"] or scenarios
        if all(each.status != Status.SLOWER for each in scenarios):
            scenarios = [each for each in scenarios if each.claim] or scenarios
    return min(scenarios, key=lambda s: (s.status != Status.ERROR, not s.findings, rank(s.status)))


def _of_finding(result: Result, scenario: ScenarioResult, finding: Finding, name: str) -> list[str]:
    others = len(finding.hunks) - 1
    who = words.place(finding.hunks[0]) + f" with {counted(others, 'more hunk')}" * bool(others)
    verdict = "Slower" if finding.effect.percent > 0 else "Faster"
    more = sum(len(each.findings) for each in suite.in_detail(result)) - 1
    sure = f"Confirmed on {finding.effect.trials} fresh trials"
    if finding.caveats:
        is_fixed = any(caveat.code == "layouts_fixed" for caveat in finding.caveats)
        sure += "; placement is not excluded" if is_fixed else ", with a caveat"
    if any(caveat.code == "redundant" for caveat in finding.caveats):
        sure = "Removing it alone will not help"
    return [
        f"{verdict}: {f'commit {finding.commit[:12]}, ' if finding.commit else ''}{who}",
        _size_of_finding(scenario, finding, name),
        f"{sure}." + (f" {counted(more, 'more finding')} below." if more else ""),
    ]


def _size_of_finding(scenario: ScenarioResult, finding: Finding, name: str) -> str:
    """With the series' own effect beside it, unless a suite's table has that."""
    metric, overall = scenario.metric, scenario.overall
    if not name and metric.better == "lower":
        return f"It costs {change(finding.effect)}; the series {words.judged(overall)}"
    own = f"Its effect: {words.change_in(name or metric.name, finding.effect, metric)}"
    return own if name else f"{own}. The whole series: {words.change_of_the_number(overall, metric)} {overall.verdict}"


def _who(result: Result, scenario: ScenarioResult) -> str:
    effect, threshold = scenario.overall, result.conditions.threshold
    if scenario.claim:
        return f'The claim "{scenario.claim.text}" is {scenario.claim.verdict}.'
    if all(each.overall.basis == "identical" for each in result.scenarios):
        return f"The same: the {words.subject(scenario)} changes no artifact."
    has_moved = effect.verdict in ("slower", "faster")
    steps = _steps_that_are(effect.verdict if has_moved else "slower", scenario)
    largest = max(steps, key=lambda step: abs(step.step.percent), default=None)
    if not has_moved:
        verdicts = {"same": f"The same, within {threshold:g}%", "not-slower": f"Not slower by {threshold:g}% or more"}
        return verdicts.get(effect.verdict, "Undecided") + (f", though slower in {_step(largest)}." if largest else ".")
    verdict = effect.verdict.capitalize()
    suspects = [hunk for remainder in scenario.remainders for hunk in remainder.suspects]
    if len(suspects) == 1:
        return f"{verdict}. Sole suspect, not confirmed: {words.place(suspects[0])}"
    if largest is None:
        return f"{verdict}: the series as a whole. No single patch is shown to be."
    return f"{verdict}{' most of all' * (len(steps) > 1)}: {_step(largest, titled=True)}"


def _steps_that_are(verdict: str, scenario: ScenarioResult) -> list[Step]:
    return [step for step in scenario.patches if step.step.verdict == verdict]


def _step(step: Step, titled: bool = False) -> str:
    if step.is_setting:
        return f"the rival, {step.title}"
    if step.number - step.since > 1:
        return words.group(step)
    who = f"commit {step.commit[:12]}" if step.commit else f"patch {step.number:04}"
    return f"{who}, {step.title}" if titled else who


def _how_much(scenario: ScenarioResult, name: str) -> str:
    if name:
        return words.change_in(name, scenario.overall, scenario.metric)
    whole = f"The {words.subject(scenario)}: {words.change_in(scenario.metric.name, scenario.overall, scenario.metric)}"
    verdict = scenario.overall.verdict
    if verdict not in ("slower", "faster") or len(scenario.patches) < 2 or scenario.metric.better == "higher":
        return whole
    # The line above names one step, which need not account for all of it.
    largest = max((step.step.percent for step in _steps_that_are(verdict, scenario)), key=abs, default=None)
    return whole if largest is None else f"{whole}; its largest step {largest:+.1f}%"


def _how_sure(result: Result, scenario: ScenarioResult) -> str:
    effect = scenario.overall
    is_fixed = bool(scenario.layouts and scenario.layouts.fixed and not effect.exact)
    if len(result.scenarios) > 1:
        listed = suite.listed(result)
        caveat = "Placement is not excluded. " if is_fixed else ""
        return f"{caveat}{_counted(listed)}: {suite.tally(listed)}."
    if effect.basis == "identical":
        return "There was nothing to measure."
    if scenario.status == Status.UNDECIDED and not scenario.gaps:
        if is_fixed:
            return f"Undecided after {counted(effect.trials, 'trial')}. Code placement is not excluded."
        return f"Undecided after {counted(effect.trials, 'trial')}, at a threshold of {result.conditions.threshold:g}%."
    if is_fixed:
        return f"From {counted(effect.trials, 'trial')}. Code placement is not excluded."
    return _certainty(effect)


def _certainty(effect: Effect) -> str:
    if effect.exact:
        return "An exact count, the same in every run."
    if effect.high >= NO_HIGH or effect.basis != "typical":
        return f"From {counted(effect.trials, 'trial')}; the interval is approximate."
    return f"At least 95% sure of that interval, from {counted(effect.trials, 'trial')}."
