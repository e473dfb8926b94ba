"""For a pull request or a job summary."""

import re
from collections.abc import Iterator, Sequence

from abtest.explanation import Explanation
from abtest.model import Hunk
from abtest.report import coverage, explanations, machines, notes, opening, sentences, suite, tables, words
from abtest.report.tables import Table
from abtest.result import Result, ScenarioResult

# Characters before the notes. GitHub takes 65,536 in a comment.
_ROOM = 50_000
_ROW_WITHOUT_ITS_NAME = 80
_FOLDED_FROM, _MOST_DIFF_LINES = 25, 150


def render(result: Result) -> str:
    first, *rest = map(_text, opening.lines(result))
    blocks = ["  \n".join([f"**{first}**", *rest])]
    blocks.append("\n".join(f"- {name}: {_text(text)}" for name, text in coverage.cases(result)))
    blocks += [f"{_text(text)} {_places(hunks[:20])}".rstrip() for text, hunks in coverage.what_ran(result)]
    if len(result.scenarios) > 1:
        longest_row = max(len(_text(name)) for name in suite.names(result).values()) + _ROW_WITHOUT_ITS_NAME
        overview, more = suite.overview(result, max(1, _ROOM // 2 // longest_row))
        blocks += [_table(overview), more, *map(_text, list(suite.flips(result))[:10])]
    for scenario in suite.in_detail(result):
        details = list(_scenario(result, scenario))
        if sum(map(len, [*blocks, *details])) > _ROOM:
            blocks.append(f"`abtest report {result.id}` has more than fits here.")
            break
        blocks += details
    blocks += map(_text, sentences.how_to_read(result))
    blocks += map(_table, tables.replay(result))
    blocks.append("\n".join(f"- **Note:** {_note(note)}" for note in notes.merged(result)))
    facts = "\n".join(f"- {name}: {_text(value)}" for name, value in sentences.facts(result))
    blocks += ["<details><summary>Conditions</summary>", facts, _code(result.conditions.repeat, "sh"), "</details>"]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _scenario(result: Result, scenario: ScenarioResult) -> Iterator[str]:
    yield f"### {_text(sentences.heading(scenario))}"
    yield from map(_table, machines.table(scenario.machines, scenario.metric))
    yield from map(_text, machines.remarks(scenario))
    if scenario.error:
        yield _code(scenario.error)
        return
    yield _text(opening.rest_of_the_answer(result, scenario))
    yield _table(tables.steps(scenario))
    yield "\n".join(f"- {name}: {_text(text)}" for name, text in tables.legend(scenario))
    yield from map(_table, tables.placement(scenario))
    yield from map(_text, sentences.remarks(scenario))
    for title, plan in coverage.plans(scenario):
        yield from (title, _code(plan))
    for finding in scenario.findings:
        yield f"**{_text(sentences.charge(finding))}**"
        for hunk in finding.hunks:
            yield from (_places([hunk]), _diff(hunk.diff))
        yield from (f"{title} {_places(hunks)}" for title, hunks in sentences.company(finding))
        yield from map(_table, machines.table(finding.machines, scenario.metric))
        if finding.explanation:
            yield from _explanation(finding.explanation)
    for remainder in scenario.remainders:
        yield from map(_text, sentences.remainder(remainder, scenario))
        yield from map(_table, tables.spread(remainder))
        yield _places(remainder.suspects[:20])
    if result.command in ("bisect", "review") and not scenario.findings:
        yield sentences.no_culprit(scenario)
    for look in scenario.hidden:
        yield from map(_text, sentences.look_inside(look))
        yield _places(look.suspects[:20])
    if scenario.explanation:
        yield from _explanation(scenario.explanation)
    if scenario.profile:
        yield from map(_text, sentences.profile(scenario.profile))
        yield from map(_table, tables.profile(scenario.profile))


def _explanation(found: Explanation) -> Iterator[str]:
    yield f"**Why:** {_text(found.text)}"
    yield from map(_table, explanations.tables(found))
    for sentence, diff in explanations.codes(found):
        yield from (_text(sentence), _code(diff, "diff"))
    yield "\n".join(f"- **Note:** {_text(text)}" for text in found.missing)


def _text(text: str) -> str:
    """Also keeps a title from mentioning a person, linking an issue or an address, or starting a list."""
    escaped = re.sub(r"[\\`*_\[\]<>|&~$!#]|^[-+=]|(?<=^\d)[.)]", r"\\\g<0>", " ".join(words.printable(text).split()))
    return re.sub(r"(?i)@|\\#(?=\d)|:(?=[/\w])|www(?=\.)", "\\g<0>\N{WORD JOINER}", escaped)


def _note(text: str) -> str:
    """What it has in backticks stays code."""
    parts = re.split(r"(?<!\S)(`[\w =:,./$-]+`)(?=[\s.,;:]|$)", text)
    spaced = (re.sub(r"\S(.*\S)?", lambda found: _text(found[0]), part, flags=re.DOTALL) for part in parts)
    return "".join(
        part if index % 2 else escaped for index, (part, escaped) in enumerate(zip(parts, spaced, strict=True))
    )


def _places(hunks: Sequence[Hunk]) -> str:
    return ", ".join(f"`{' '.join(words.printable(words.place(hunk)).replace('`', '?').split())}`" for hunk in hunks)


def _code(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{words.printable(text).rstrip()}\n{fence}"


def fenced(text: str) -> str:
    return _code(text) + "\n"


def _diff(diff: str) -> str:
    lines = diff.removesuffix("\n").split("\n")
    shown = lines if len(lines) <= _MOST_DIFF_LINES else [*lines[:_MOST_DIFF_LINES], "..."]
    code = _code("\n".join(shown), "diff")
    return (
        code if len(lines) < _FOLDED_FROM else f"<details><summary>{len(lines)} lines</summary>\n\n{code}\n\n</details>"
    )


def _table(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    rule = ["--:" if index in table.right else "---" for index in range(len(table.headers))]
    cells = ([_text(f"| {cell}").removeprefix("\\|").strip() for cell in row] for row in table.rows)
    return "\n".join(map(line, (table.headers, rule, *cells)))
