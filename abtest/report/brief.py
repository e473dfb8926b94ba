"""A reply of at most 30 lines."""

import shlex
from collections.abc import Iterator

from abtest.report import machines, notes, sentences, suite, tables, text, words
from abtest.report.columns import clipped, command, table, table_of_names, wrapped
from abtest.result import Result

_ROWS, _DIFF_LINES = 6, 10


def render(result: Result, lines: int = 30) -> str:
    """A block that does not fit is left out whole. Notes can change what a result means, so they are always counted."""
    count = len(list(notes.merged(result)))
    ending = f"`abtest report {result.id}` has the rest" + f", and {words.counted(count, 'note')}" * bool(count) + "."
    reply = text.opening_lines(result)
    for block in filter(None, _blocks(result)):
        if f"{reply}\n\n{block}\n\n{ending}".count("\n") < lines:
            reply += f"\n\n{block}"
    return f"{reply}\n\n{ending}\n"


def _blocks(result: Result) -> Iterator[str]:
    yield from (text.cases(result), text.what_ran(result) if result.review else "")
    for finding in [finding for scenario in suite.worst_first(result.scenarios) for finding in scenario.findings][:1]:
        yield "\n".join(wrapped(caveat.text) for caveat in finding.caveats)
        yield text.diff(finding.hunks[0], _DIFF_LINES)
        yield wrapped(finding.explanation.text, "Why: ", "") if finding.explanation else ""
    first = next(iter(result.scenarios), None)
    if len(result.scenarios) > 1:
        overview, rest = suite.overview(result, _ROWS)
        yield f"{table_of_names(overview)}\n{wrapped(rest)}".rstrip()
        yield "\n".join(map(wrapped, list(suite.flips(result))[:1]))
    elif first and not first.error:
        yield from map(table_of_names, machines.table(first.machines, first.metric))
        yield f"{wrapped(sentences.heading(first))}\n{table(tables.steps(first))}"
        yield wrapped(first.explanation.text, "Why: ", "") if first.explanation else ""
    yield "" if result.review else text.what_ran(result)
    yield clipped(dict(sentences.facts(result))["Host"])
    yield command(shlex.split(result.conditions.repeat))
