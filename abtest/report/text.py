"""The text report: 72 columns, no colour, ready to paste into a reply."""

import shlex
from collections.abc import Iterator

from abtest.model import Effect, Hunk
from abtest.report import words
from abtest.report.columns import clipped, command, table, wrapped
from abtest.report.words import amount, change, counted, judged
from abtest.result import Diagnosis, Finding, Listing, Profile, Remainder, Result, ScenarioResult

_DIFF_LINES = 60
_NAMES_SHOWN = 10
_FUNCTIONS_SHOWN = 12


def render(result: Result) -> str:
    blocks = [block for scenario in result.scenarios for block in _scenario(result, scenario)]
    blocks.append("\n".join(wrapped(notice.text, "Note: ", "  ") for notice in result.warnings))
    cost = result.cost
    spent = f"{counted(cost.builds, 'build')}, {counted(cost.trials, 'trial')}, {counted(cost.runs, 'run')}"
    facts = [
        ("Cost", f"{spent} in {words.duration(cost.seconds)}; experiment {result.id}"),
        *words.setting(result.conditions),
    ]
    blocks.append("\n".join(wrapped(value, f"{name + ':':7}") for name, value in facts if value))
    blocks.append("Repeat with:\n" + command(shlex.split(result.conditions.repeat)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _scenario(result: Result, scenario: ScenarioResult) -> Iterator[str]:
    metric = scenario.metric
    title = clipped(f"{scenario.name}: {metric.name}, {metric.better} is better")
    yield f"{title}\n{'=' * len(title)}"
    if scenario.error:
        yield "\n".join(wrapped(line) for line in scenario.error.splitlines())
        return
    if claim := scenario.claim:
        yield wrapped(f'The claim "{claim.text}" is {claim.verdict}. It needs an interval below {claim.needed:+.1f}%.')
    yield wrapped(words.answer(scenario, result.conditions.threshold))
    yield from _steps(scenario)
    yield from _placement(scenario)
    for finding in scenario.findings:
        yield from _finding(finding)
    for remainder in scenario.remainders:
        yield from _remainder(remainder, any(finding.patch <= remainder.patch for finding in scenario.findings))
    if result.command == "bisect" and not scenario.findings:
        yield "No hunk is blamed."
    if scenario.series_without and scenario.findings:
        yield "The series without the slow hunks:\n" + command([scenario.series_without])
    if scenario.profile:
        yield from _profile(scenario.profile)


def _steps(scenario: ScenarioResult) -> Iterator[str]:
    metric, patches = scenario.metric, scenario.patches
    others = [(f"{p.number:04} alone", p.alone) for p in patches if p.alone]
    others += [(f"vs {number}", rival.effect) for number, rival in enumerate(scenario.rivals, 1)]
    effects = [scenario.overall, *(p.cumulative for p in patches), *(effect for _, effect in others)]
    base = next((effect.before for effect in effects if effect.before is not None), None)

    def level(effect: Effect) -> str:
        """From the one base value, so that the column agrees with the percentages."""
        if base is None or effect.basis in ("unmeasured", "timeout"):
            return ""
        return amount(base * (1 + effect.percent / 100) ** (1 if metric.better == "lower" else -1), metric)

    rows = [["base", amount(base, metric), "", "", ""]]
    for patch in (patch for patch in patches if patch.note != "not built"):
        label = f"{patch.since + 1:04}-{patch.number:04}" if patch.since + 1 < patch.number else f"{patch.number:04}"
        total = change(patch.cumulative) if len(patches) > 1 and not patch.note else ""
        rows.append(
            [
                label,
                level(patch.cumulative),
                change(patch.step),
                "" if patch.note else patch.step.verdict,
                total,
            ]
        )
    rows += [[label, level(effect), change(effect), effect.verdict, ""] for label, effect in others]
    yield table(rows, ["", "value", "step", "verdict", "cumulative"], right=[1])

    def size(value: int | None) -> str:
        return f" (size {value - scenario.base_size:+,} B)" if value and scenario.base_size else ""

    legend = [wrapped(f"size {scenario.base_size:,} B of native binaries", "base  ")] if scenario.base_size else []
    legend += [wrapped(p.title + size(p.size), f"{p.number:04}  ") for p in patches if p.note != "not built"]
    for number, rival in enumerate(scenario.rivals, 1):
        text = f"{rival.name}{size(rival.size)}; against the series {judged(rival.against_series)}"
        legend.append(wrapped(text, f"vs {number}  "))
    yield "\n".join(legend)
    open_steps = [p for p in patches if p.step.verdict == "inconclusive" and p.step.trials and len(patches) > 1]
    yield "\n".join(wrapped(f"{p.number:04} is inconclusive. {words.doubt(p.step)}") for p in open_steps)
    if scenario.overall.trials:
        how = "at once on" if scenario.method == "together" else "in turn on"
        cpus = f"core{'s' * (len(scenario.cpus) > 1)} {','.join(map(str, scenario.cpus))}"
        yield wrapped(f"Percentages are cost: + is worse. All intervals hold together at 95%. Arms ran {how} {cpus}.")


def _placement(scenario: ScenarioResult) -> Iterator[str]:
    named = [(f"{patch.number:04}", patch.step) for patch in scenario.patches]
    named += [(f"vs {number}", rival.effect) for number, rival in enumerate(scenario.rivals, 1)]
    named += [("series", scenario.overall)] * (len(scenario.patches) > 1)
    rows = [[name, change(effect), judged(effect.as_built)] for name, effect in named if effect.as_built]
    layouts = scenario.layouts
    if rows and layouts:
        yield table(rows, ["", "across layouts", "as built"])
        if layouts.spread is not None:
            yield wrapped(f"Layout alone moves one build by {layouts.spread:.1f}% (standard deviation).")
    yield from (wrapped(words.placement(name.capitalize(), effect)) for name, effect in named if effect.placement)


def _finding(finding: Finding) -> Iterator[str]:
    yield wrapped(words.charge(finding))
    for hunk in finding.hunks:
        yield wrapped(words.place(hunk), indent="  ") + "\n" + _diff(hunk)
    yield _names("Needed to build or run, and not to blame:", finding.needs)
    yield _names("The effect shows only on top of:", finding.given)
    files = (("As a patch", finding.patch_file), ("On top of", finding.needs_file))
    yield "\n".join(f"{label}:\n{command([path])}" for label, path in files if path)


def _diff(hunk: Hunk) -> str:
    rows = list(enumerate(hunk.diff.removesuffix("\n").split("\n")))
    start = max(0, min(min(hunk.marked, default=0) - 10, len(rows) - _DIFF_LINES))
    shown = [
        clipped(f"{'=>' if row in hunk.marked else '  '}  {line}") for row, line in rows[start : start + _DIFF_LINES]
    ]
    return "\n".join(shown + [f"    ... {len(rows) - len(shown)} more lines"] * (len(rows) > len(shown)))


def _names(heading: str, hunks: list[Hunk]) -> str:
    lines = [wrapped(words.place(hunk), "  ", "    ") for hunk in hunks[:_NAMES_SHOWN]]
    more = [f"  and {len(hunks) - len(lines)} more"] * (len(hunks) > len(lines))
    return "\n".join([heading, *lines, *more]) if hunks else ""


def _remainder(remainder: Remainder, after_findings: bool) -> Iterator[str]:
    effect = remainder.effect
    if effect.basis != "identical" and (after_findings or not remainder.suspects):
        yield wrapped(f"Unexplained remainder of {remainder.patch:04}: {judged(effect)}.")
    if remainder.spread:
        yield wrapped("It is spread thinly over many hunks, and no one of them is to blame. By file:")
        rows = [[share.file, str(share.hunks), judged(share.effect)] for share in remainder.spread[:20]]
        yield table(rows, ["file", "hunks", "effect"], right=[1])
    yield _names(f"Remaining suspects in {remainder.patch:04}, none of them confirmed:", remainder.suspects)


def _profile(profile: Profile) -> Iterator[str]:
    yield wrapped(
        f"Profile of {profile.of}, in runs of its own: {profile.samples[0]:,} and {profile.samples[1]:,} samples."
    )
    rows = [
        [
            clipped(f.name if "(" not in f.name[:1] else f"({f.binary})", 40),
            f"{f.before:.1f}%",
            f"{f.after:.1f}%",
            f"{f.after - f.before:+.1f}",
        ]
        for f in profile.functions[:_FUNCTIONS_SHOWN]
    ]
    if rows:
        yield table(rows, ["function", "before", "after", "change"], right=[1, 2, 3])
    rows = [
        [
            c.name,
            words.number(c.before),
            words.number(c.after),
            f"{100 * (c.after / c.before - 1):+.1f}%" if c.before else "",
        ]
        for c in profile.counters
        if c.before or c.after
    ]
    if rows:
        yield table(rows, ["counter, per run", "before", "after", "change"], right=[1, 2, 3])
    if profile.missing_counters:
        advice = " --metric instructions counts them with valgrind." * ("instructions" in profile.missing_counters)
        yield wrapped(f"This machine lacks the counters {', '.join(profile.missing_counters)}.{advice}")


def render_listing(listing: Listing) -> str:
    lines = []
    for patch in listing.patches:
        lines.append(wrapped(f"{patch.title} ({counted(len(patch.hunks), 'hunk')})", f"{patch.number:04}  "))
        lines += ["  " + words.printable(words.place(hunk)) for hunk in patch.hunks]
    lines += [wrapped(notice.text, "Note: ", "  ") for notice in listing.warnings]
    return "\n".join(lines) + "\n"


def render_diagnosis(diagnosis: Diagnosis) -> str:
    lines = []
    for check in diagnosis.checks:
        lines.append(wrapped(check.state, f"{'ok' if check.ok else 'FIX':4}{check.name:14}"))
        lines += [f"    $ {check.fix}"] * bool(check.fix)
    effect = diagnosis.against_itself
    summary = (
        f"A program against itself, in {effect.trials} trials: {change(effect)}. In a minute this machine resolves an "
        f"effect of about {diagnosis.resolves_in_a_minute:.2g}%. Layouts add their own spread for native code."
    )
    return "\n".join([*lines, "", wrapped(summary)]) + "\n"
