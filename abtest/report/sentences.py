"""What a report says, the same in every format."""

import re
from collections.abc import Iterator

from abtest.model import NO_HIGH, Effect, Hunk
from abtest.report.words import change, counted, duration, judged, named, place, span, subject
from abtest.result import Finding, LookInside, Profile, Remainder, Result, ScenarioResult
from abtest.status import Status

# A range of times whose ends are further apart than this factor tells a reader nothing.
_WIDEST_ESTIMATE = 20
_DIFFERENCES = {
    "slower": "The series costs more with that setting",
    "faster": "The series costs less with that setting",
    "same": "The setting does not change what the series costs",
}
_NO_DIFFERENCE_SHOWN = "The two effects are not shown to differ"


def heading(scenario: ScenarioResult) -> str:
    return f"{scenario.label}: {scenario.metric.name}, {scenario.metric.better} is better" + (
        " (assumed)" * scenario.metric.assumed
    )


def _overall(effect: Effect, threshold: float, who: str) -> str:
    if effect.basis == "identical":
        return f"The {who} changes no artifact, so there was nothing to measure."
    opening = {
        "slower": f"The {who} is slower",
        "faster": f"The {who} is faster",
        "same": f"The {who} as a whole is the same, within {threshold:g}%",
        "not-slower": f"The {who} is not slower by {threshold:g}% or more",
        "inconclusive": "The result is inconclusive",
    }[effect.verdict]
    return f"{opening}: {change(effect)}."


def failing(effect: Effect) -> str:
    before, after = effect.failures
    return f"Runs failed {counted(after, 'time')} with the series and {before} without it, so it does not pass."


def answer(result: ScenarioResult, threshold: float, is_in_the_headline: bool = False) -> str:
    """The series as a whole, in a few sentences. What the report's headline has said already is left out."""
    effect, sentences = result.overall, []
    if claim := result.claim:
        if not is_in_the_headline:
            sentences.append(f'The claim "{claim.text}" is {claim.verdict}.')
        reason = ", which is four fifths of the claimed gain" if claim.needed < 0 else ""
        sentences.append(f"To confirm the claim, the whole interval must lie below {claim.needed:+.1f}%{reason}.")
    if not is_in_the_headline:
        sentences.append(_overall(effect, threshold, subject(result)))
    if result.status in (Status.ERROR, Status.UNDECIDED) and effect.failures[1] > effect.failures[0]:
        sentences.insert(0, failing(effect))
    elif result.gaps and result.status == Status.UNDECIDED:
        sentences.append(f"The {subject(result)} does not pass: {result.gaps[0].text}")
    elif effect.few_seeds and effect.high < threshold:
        sentences.append(f"The scenario reads its seed, and {counted(effect.trials, 'seed')} are too few for a pass.")
    elif effect.verdict == "not-slower" and result.status != Status.UNDECIDED:
        sentences.append(_ruled_out(effect))
    elif effect.verdict in ("inconclusive", "not-slower"):
        sentences.append(doubt(effect))
    elif result.status == Status.UNDECIDED and effect.high < threshold and not result.claim:
        sentences.append(f"{counted(effect.runs, 'run')} of each build are too few for a pass.")
    elif result.status == Status.UNDECIDED and not result.claim:
        sentences.append(
            f"It is not yet certain that the change is over the {threshold:g}% threshold. {outlook(effect)}"
        )
    return " ".join(sentences)


def doubt(effect: Effect) -> str:
    if effect.high >= NO_HIGH:
        return f"The trials are too few to rule anything out. {outlook(effect)}"
    return f"{_ruled_out(effect)} {outlook(effect)}"


def _ruled_out(effect: Effect) -> str:
    if effect.high - effect.low < 0.05:
        return "The runs are too few to rule out rare slow ones."
    bounds = [f"a slowdown of more than {effect.high:.1f}%" if effect.high > 0 else "any slowdown"]
    bounds.append(f"a speedup of more than {-effect.low:.1f}%" if effect.low < 0 else "any speedup")
    return f"The trials so far rule out {' and '.join(bounds)}."


def outlook(effect: Effect) -> str:
    if effect.more_seconds is None and effect.rounding > (effect.high - effect.low) / 4:
        return "The metric is printed with too few digits for a verdict."
    if effect.more_seconds is None:
        return "The change is so near the threshold that a verdict may take very long." if effect.trials else ""
    if effect.more_seconds_range is None:
        return f"A verdict may need about another {duration(effect.more_seconds)} of measuring."
    fewest, most = effect.more_seconds_range
    if most is None or most > _WIDEST_ESTIMATE * fewest:
        return f"A verdict needs at least another {duration(fewest)} of measuring, and may need far more."
    needed = " to ".join(dict.fromkeys(map(duration, (fewest, most))))
    return f"A verdict probably needs another {needed} of measuring."


def remarks(scenario: ScenarioResult) -> Iterator[str]:
    yield from (_placement(name.capitalize(), effect) for name, effect in named(scenario) if effect.placement)
    for name, effect in named(scenario):
        if effect.typical and effect.mean:
            yield f"{name.capitalize()}: the typical run is {change(effect.typical)}, the mean {change(effect.mean)}."
    for rival in scenario.rivals:
        if rival.series_effect and rival.difference:
            outcome = _DIFFERENCES.get(rival.difference.verdict, _NO_DIFFERENCE_SHOWN)
            yield (
                f"With {rival.name}, the series is {judged(rival.series_effect)}; without it, "
                f"{judged(scenario.overall)}. {outcome}: {change(rival.difference)}."
            )
    unsettled = [patch for patch in scenario.patches if patch.step.verdict == "inconclusive" and patch.step.trials]
    for patch in unsettled if len(scenario.patches) > 1 and len(unsettled) <= 2 else ():
        yield f"{span(patch)} is inconclusive. {doubt(patch.step)}"
    # Few trials have the unpadded builds, so to see no spread in them is not to show that there is none.
    if (layouts := scenario.layouts) and layouts.varied and layouts.spread and layouts.spread >= 0.05:
        yield f"Where the linker places the code changes the speed by about {layouts.spread:.1f}% (standard deviation)."


def how_to_read(result: Result) -> Iterator[str]:
    for scenario in [scenario for scenario in result.scenarios if scenario.overall.trials][:1]:
        how = "side by side on" if scenario.method == "together" else "in turn on"
        cpus = f"core{'s' * (len(scenario.cpus) > 1)} {','.join(map(str, scenario.cpus))}"
        cpus += _kind_of_cores(scenario.cpus, result.conditions.host["core_kinds"])
        yield f"{_direction(result)} {_confidence(result)} The builds were measured {how} {cpus}."
        yield from _horizon(result)
        if scenario.lanes > 1:
            yield f"Trials ran side by side in {scenario.lanes} lanes, which share their host's caches and memory."


def _direction(result: Result) -> str:
    if all(scenario.metric.better == "lower" for scenario in result.scenarios):
        return "A + means worse."
    return "A + means worse: signed percentages are changes in cost, so a rate that halves shows as +100%."


def _horizon(result: Result) -> Iterator[str]:
    """Of several scenarios, the one that was followed least far speaks."""
    horizons = [scenario.horizon for scenario in result.scenarios if scenario.horizon]
    if not horizons:
        return
    least = min(horizons, key=lambda horizon: horizon.longest)
    seen = f"{counted(least.longest, least.unit)} in a row and {counted(least.seeds, 'seed')}"
    text = f"Horizon: {seen} on {counted(least.cores, 'core')}; a cost that comes later or more rarely is not seen."
    if least.start_up and len({scenario.label for scenario in result.scenarios}) == 1:
        before, after = least.start_up
        text += f" Start-up is not judged: it took {before:.2g} s without the {subject(result.scenarios[0])},"
        text += f" and {after:.2g} s with it."
    yield text


def _kind_of_cores(cpus: list[int], kinds: list[list[int]]) -> str:
    names = dict.fromkeys(
        "efficiency" if rank else "performance" for rank, kind in enumerate(kinds) if {*kind} & {*cpus}
    )
    return f" ({' and '.join(names)} cores)" if names else ""


def _confidence(result: Result) -> str:
    """The 5% is divided among the typical effects of steps, series and rivals, and among no others."""
    joint = []
    for scenario in result.scenarios:
        joint += [scenario.overall, *(e for p in scenario.patches for e in (p.step, p.cumulative, p.alone) if e)]
        joint += [effect for rival in scenario.rivals for effect in (rival.effect, rival.against_series)]
    if any(effect.mean or effect.basis in ("means", "timeout") for effect in joint):
        return "Brackets are 95% confidence intervals; those of means are approximate."
    if any(effect.as_built for effect in joint) or result.geometric_mean or any(s.remainders for s in result.scenarios):
        return "Brackets are 95% confidence intervals; those of patches and of the series are widened to hold at once."
    return "Brackets are 95% confidence intervals, widened so that all of them hold at once."


def _placement(subject: str, effect: Effect) -> str:
    assert effect.as_built is not None
    return (
        f"{subject} differs as built, {change(effect.as_built)}, but not across layouts, {change(effect)}. "
        "That is placement, not code: an accident of where functions land, which any edit can make or undo."
    )


def charge(finding: Finding) -> str:
    verb = "Slower" if finding.effect.percent > 0 else "Faster"
    who = {
        "single": "by one hunk",
        "interaction": "only by these hunks together",
        "inseparable": "by these hunks, of which no smaller set builds and runs",
    }[finding.kind]
    confirmed = f"{verb} {who}: {change(finding.effect)}, confirmed on {finding.effect.trials} fresh trials."
    if finding.commit:
        merged = f", merged by {finding.merge[:12]}" if finding.merge else ""
        confirmed += f' In commit {finding.commit[:12]}, "{finding.title}"{merged}.'
    return " ".join([confirmed, *(caveat.text for caveat in finding.caveats)])


def no_culprit(scenario: ScenarioResult) -> str:
    suspects = [hunk for remainder in scenario.remainders for hunk in remainder.suspects]
    if len(suspects) == 1:
        return f"{place(suspects[0])} is the only suspect, but fresh trials have not confirmed it."
    return "No hunk is blamed."


def company(finding: Finding) -> list[tuple[str, list[Hunk]]]:
    groups = (
        ("Needed to build or run, and not to blame:", finding.needs),
        ("The effect shows only on top of:", finding.given),
    )
    return [(title, hunks) for title, hunks in groups if hunks]


def remainder(left: Remainder, scenario: ScenarioResult) -> Iterator[str]:
    after_findings = any(finding.patch <= left.patch for finding in scenario.findings)
    if left.effect.basis != "identical" and (after_findings or not left.suspects):
        yield f"The effect of {span(scenario.step_with(left.patch))} without any blamed hunks: {judged(left.effect)}."
    if left.cancelling:
        yield f"These cost and save alike, and so explain nothing: {', '.join(map(place, left.cancelling[:6]))}."
    if not left.balanced:
        yield "The findings and the remainder do not add up to the step: some hunks change what others cost."
    if left.spread:
        yield "It is spread thinly over many hunks, and no one of them is to blame. By file:"
    if left.suspects:
        yield f"Remaining suspects in {span(scenario.step_with(left.patch))}, none of them confirmed:"


def look_inside(look: LookInside) -> Iterator[str]:
    step = f"{look.since + 1:04}-{look.patch:04}" if look.since + 1 < look.patch else f"{look.patch:04}"
    for moved in look.moved:
        costs, saves = (", ".join(map(place, hunks[:3])) for hunks in (moved.costs, moved.saves))
        yield f"Work has moved, and is not blamed: {costs} costs what {saves} saves."
    if look.would_see is None:
        yield f"The search inside {step} did not get to its end, so it may still hide a slowdown."
    else:
        yield (
            f"Inside {step}, a further slowdown of {look.would_see:.1f}% or more that one other hunk hides would "
            f"have been seen, with a chance of about {look.chance:.0%}. What cancels within one hunk is not seen."
        )
    if look.suspects:
        yield f"Part of {step} is slower, but none of its hunks was confirmed:"


def profile(taken: Profile) -> Iterator[str]:
    yield f"Profile of {taken.of}, in runs of its own: {taken.samples[0]:,} and {taken.samples[1]:,} samples."
    if taken.missing_counters:
        advice = " --metric instructions counts them with valgrind." * ("instructions" in taken.missing_counters)
        yield f"This machine lacks the counters {', '.join(taken.missing_counters)}.{advice}"


def facts(result: Result) -> list[tuple[str, str]]:
    """What a reader needs in order to weigh the result, or to repeat it."""
    conditions, cost, host = result.conditions, result.cost, result.conditions.host
    spent = f"{counted(cost.builds, 'build')}, {counted(cost.trials, 'trial')}, {counted(cost.runs, 'run')}"
    debian = re.fullmatch(r"(\d+)(\.\d+)?(\+deb\d+u\d+)?", conditions.packages.get("base-files", ""))
    system = f" on Debian {debian[1]}" if debian else ""
    where = f"{conditions.image} {(conditions.image_id or '')[:19]}{system}, Docker {conditions.engine}"
    used = ("cc", "rustc", "go", "python3") if conditions.tools_used is None else conditions.tools_used
    state = [
        f"{host['cpu']}, {counted(len(host['cores']), 'core')}",
        host["system"],
        f"turbo {host['turbo']}",
        f"governor {'/'.join(host['governors']) or 'unknown'}",
        f"SMT {'on' if host['siblings'] else 'off'}",
        f"load {host['load']:.1f}",
    ]
    if "Desktop" in (conditions.engine or ""):
        state.append("pinned to a virtual core only")
    return [
        ("Cost", f"{spent} in {duration(cost.seconds)}; experiment {result.id}"),
        (
            "Base",
            (conditions.base[:12] or "none (run in the current folder)")
            + "".join(f" + {name}" for name in conditions.on),
        ),
        ("Image", where if conditions.image else "none (local runner)"),
        ("Tools", "; ".join(filter(None, map(conditions.tools.get, used))) or "none"),
        ("Host", ", ".join(state)),
    ]
