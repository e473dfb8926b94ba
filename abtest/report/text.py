"""The text report: 72 columns, no colour, ready to paste into a reply."""

import shlex
from collections.abc import Iterator

from abtest.explanation import Explanation
from abtest.model import Hunk
from abtest.report import bars, coverage, explanations, machines, notes, opening, sentences, suite, tables, words
from abtest.report.columns import WIDTH, clipped, command, folded, table, table_of_names, wrapped
from abtest.report.words import change, counted
from abtest.result import Diagnosis, Finding, Listing, Result, ScenarioResult

_DIFF_LINES = 40
_NAMES_SHOWN = 10
_MOST_BARS = 10
_LONGEST_HEADLINE = 5 * WIDTH  # room for any real path and function, but not for a title that is a whole mail


def render(result: Result) -> str:
    blocks = [opening_lines(result), cases(result), what_ran(result)]
    if len(result.scenarios) > 1:
        overview, rest = suite.overview(result, None)
        blocks += [table_of_names(overview), wrapped(rest), *map(wrapped, list(suite.flips(result))[:_NAMES_SHOWN])]
    blocks += [of_scenario(result, scenario) for scenario in suite.in_detail(result)]
    blocks += map(wrapped, sentences.how_to_read(result))
    blocks += map(table, tables.replay(result))
    blocks.append("\n".join(wrapped(note, "Note: ", "  ") for note in notes.merged(result)))
    blocks.append("\n".join(wrapped(value, f"{name + ':':7}") for name, value in sentences.facts(result)))
    blocks.append(_workloads(result))
    blocks.append("Repeat with:\n" + command(shlex.split(result.conditions.repeat)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def opening_lines(result: Result) -> str:
    return "\n".join(wrapped(clipped(line, _LONGEST_HEADLINE), indent="  ") for line in opening.lines(result))


def cases(result: Result) -> str:
    return "\n".join(wrapped(text, f"{name + ':':12}") for name, text in coverage.cases(result))


def what_ran(result: Result) -> str:
    return "\n".join(
        line for text, hunks in coverage.what_ran(result) for line in (wrapped(text), _names(hunks)) if line
    )


def _workloads(result: Result) -> str:
    files = list(dict.fromkeys(each.file for each in suite.worst_first(result.scenarios) if each.file))
    return "\n".join(["The workloads, to read, run or attach:", *(command([path]) for path in files)]) if files else ""


def of_scenario(result: Result, scenario: ScenarioResult) -> str:
    return "\n\n".join(filter(None, _scenario(result, scenario)))


def _scenario(result: Result, scenario: ScenarioResult) -> Iterator[str]:
    title = wrapped(sentences.heading(scenario))
    yield f"{title}\n{'=' * min(len(title), WIDTH)}"
    yield from map(table_of_names, machines.table(scenario.machines, scenario.metric))
    yield from map(wrapped, machines.remarks(scenario))
    if scenario.error:
        yield "\n".join(wrapped(line) for line in scenario.error.splitlines())
        return
    yield wrapped(opening.rest_of_the_answer(result, scenario))
    yield table(tables.steps(scenario))
    if len(words.named(scenario)) <= _MOST_BARS:
        yield bars.render(words.named(scenario), result.conditions.threshold)
    yield "\n".join(wrapped(text, f"{name}  ") for name, text in tables.legend(scenario))
    yield from map(table, tables.placement(scenario))
    yield from map(wrapped, sentences.remarks(scenario))
    for title, plan in coverage.plans(scenario):
        yield "\n".join([title, *(folded("  ", line) for line in plan.split("\n"))])
    for finding in scenario.findings:
        yield from _finding(finding)
        yield from map(table_of_names, machines.table(finding.machines, scenario.metric))
    for remainder in scenario.remainders:
        yield from map(wrapped, sentences.remainder(remainder, scenario))
        yield from map(table, tables.spread(remainder))
        yield _names(remainder.suspects)
    if result.command in ("bisect", "review") and not scenario.findings:
        yield sentences.no_culprit(scenario)
    for look in scenario.hidden:
        yield from map(wrapped, sentences.look_inside(look))
        yield _names(look.suspects)
    if scenario.explanation:
        yield from _explanation(scenario.explanation)
    if scenario.series_without and scenario.findings:
        yield "The series without the slow hunks:\n" + command([scenario.series_without])
    if scenario.profile:
        yield from map(wrapped, sentences.profile(scenario.profile))
        yield from map(table, tables.profile(scenario.profile))


def _finding(finding: Finding) -> Iterator[str]:
    yield wrapped(sentences.charge(finding))
    for hunk in finding.hunks:
        yield wrapped(words.place(hunk), indent="  ") + "\n" + diff(hunk, _DIFF_LINES)
    yield from (f"{title}\n{_names(hunks)}" for title, hunks in sentences.company(finding))
    files = (("As a patch", finding.patch_file), ("On top of", finding.needs_file))
    yield "\n".join(f"{label}:\n{command([path])}" for label, path in files if path)
    if finding.explanation:
        yield from _explanation(finding.explanation)


def _explanation(found: Explanation) -> Iterator[str]:
    yield wrapped(found.text, "Why: ", "")
    yield from map(table_of_names, explanations.tables(found))
    yield "\n".join(folded(f"{cost:>10}  ", line.text) for cost, line in explanations.lines(found))
    for sentence, code in explanations.codes(found):
        yield "\n".join([wrapped(sentence), *(_diff_line("    ", row) for row in code.split("\n"))])
    yield "\n".join(wrapped(text, "Note: ", "  ") for text in found.missing)
    for path in found.files[:1]:
        yield "Raw profiles, for speedscope and KCachegrind:\n" + command([path.rpartition("/")[0]])


def diff(hunk: Hunk, most: int) -> str:
    rows = list(enumerate(hunk.diff.removesuffix("\n").split("\n")))
    start = max(0, min(min(hunk.marked, default=0) - most // 4, len(rows) - most))
    shown = [_diff_line("=>  " if row in hunk.marked else "    ", line) for row, line in rows[start : start + most]]
    return "\n".join(shown + [f"    ... {len(rows) - len(shown)} more lines"] * (len(rows) > len(shown)))


def _diff_line(margin: str, line: str) -> str:
    """Only a line of context may be cut short."""
    return folded(margin, line) if line.startswith(("+", "-")) else clipped(margin + line)


def _names(hunks: list[Hunk]) -> str:
    lines = [wrapped(words.place(hunk), "  ", "    ") for hunk in hunks[:_NAMES_SHOWN]]
    return "\n".join(lines + [f"  and {len(hunks) - len(lines)} more"] * (len(hunks) > len(lines)))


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
    return "\n".join([*lines, *["", wrapped(summary)] * bool(effect.trials)]) + "\n"
