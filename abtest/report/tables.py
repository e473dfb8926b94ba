"""The report's tables as cells, the same in every format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from abtest.model import NO_HIGH, Effect
from abtest.report import words
from abtest.report.words import amount, change, judged
from abtest.result import Profile, Remainder, Result, ScenarioResult, Step

_FUNCTIONS_SHOWN = 12
_FILES_SHOWN = 20
_BROKEN_SHOWN = 2


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    right: Sequence[int] = ()

    def filled(self) -> "Table":
        """Without its empty columns."""
        kept = [index for index in range(len(self.headers)) if any(row[index] for row in self.rows)]
        return Table(
            [self.headers[index] for index in kept],
            [[row[index] for index in kept] for row in self.rows],
            [place for place, index in enumerate(kept) if index in self.right],
        )


def steps(scenario: ScenarioResult) -> Table:
    metric, patches = scenario.metric, scenario.patches
    others = words.beside(scenario)
    effects = [scenario.overall, *(p.cumulative for p in patches), *(effect for _, effect in others)]
    base = next((effect.before for effect in effects if effect.before is not None), None)

    def level(effect: Effect) -> str:
        return "" if base is None else amount(words.patched_value(base, effect, metric), metric)

    rows = [["base", amount(base, metric), "", "", ""]]
    for patch in _listed(scenario):
        total = change(patch.cumulative) if len(patches) > 1 and not patch.note else ""
        verdict = "" if patch.note else patch.step.verdict
        rows.append([words.span(patch), level(patch.cumulative), change(patch.step), verdict, total])
    rows += [[label, level(effect), change(effect), effect.verdict, ""] for label, effect in others]
    return Table(["", "value", "cost change", "verdict", "since base"], rows, right=[1]).filled()


def _listed(scenario: ScenarioResult) -> list[Step]:
    """Patches that do not build have rows of their own only while they are few."""
    visited = [patch for patch in scenario.patches if patch.note != "not built"]
    working = [patch for patch in visited if not patch.note]
    return visited if len(visited) - len(working) <= _BROKEN_SHOWN else working


def legend(scenario: ScenarioResult) -> Iterator[tuple[str, str]]:
    def size(value: int | None) -> str:
        return f" (size {value - scenario.base_size:+,} B)" if value and scenario.base_size else ""

    if scenario.base_size:
        yield "base", f"size {scenario.base_size:,} B of native binaries"
    for patch in _listed(scenario):
        title = f"{patch.commit[:12]} {patch.title}" if patch.commit else patch.title
        yield words.span(patch), (words.group(patch) if patch.number - patch.since > 1 else title) + size(patch.size)
    for number, rival in enumerate(scenario.rivals, 1):
        against = "with the series applied" if rival.series_effect else f"against the {words.subject(scenario)}"
        yield f"vs {number}", f"{rival.name}{size(rival.size)}; {against} {judged(rival.against_series)}"


def placement(scenario: ScenarioResult) -> Iterator[Table]:
    def briefly(as_built: Effect) -> str:
        """One that agrees with the layouts is given up before it has an interval."""
        return judged(as_built) if as_built.high < NO_HIGH else f"about {words.signed(as_built.percent)}%"

    rows = [[name, change(e), briefly(e.as_built)] for name, e in words.named(scenario) if e.as_built]
    if rows:
        yield Table(["", "code placed at random", "code placed as built"], rows)


def spread(remainder: Remainder) -> Iterator[Table]:
    rows = [[share.file, str(share.hunks), judged(share.effect)] for share in remainder.spread[:_FILES_SHOWN]]
    if rows:
        yield Table(["file", "hunks", "effect"], rows, right=[1])


def profile(taken: Profile) -> Iterator[Table]:
    functions = [
        [
            f"({f.binary})" if f.name.startswith("(") else f.name,
            f"{f.before:.1f}%",
            f"{f.after:.1f}%",
            words.signed(f.after - f.before),
        ]
        for f in taken.functions[:_FUNCTIONS_SHOWN]
    ]
    counters = [
        [
            c.name,
            words.number(c.before),
            words.number(c.after),
            words.signed(100 * (c.after / c.before - 1)) + "%" if c.before else "",
        ]
        for c in taken.counters
        if c.before or c.after
    ]
    for subject, rows in (("function, share of samples", functions), ("counter, per run", counters)):
        if rows:
            yield Table([subject, "before", "after", "change"], rows, right=[1, 2, 3])


def replay(result: Result) -> Iterator[Table]:
    if result.replay is None:
        return
    headers = [f"original ({result.replay.id})", "here"]
    for there in sorted(result.replay.scenarios, key=lambda s: s.overall.verdict != "slower")[:_FILES_SHOWN]:
        for here in (s for s in result.scenarios if (s.label, s.metric.name) == (there.label, there.metric.name)):
            before, after = _outline(there), _outline(here)
            rows = [[name, before.get(name, ""), after.get(name, "")] for name in {**before, **after}]
            yield Table([f"{here.label}: {here.metric.name}", *headers], rows)
    differences = [[item.name, item.original, item.here] for item in result.replay.differences]
    yield Table(["conditions", *headers], differences or [["all", "the same", "the same"]])


def _outline(scenario: ScenarioResult) -> dict[str, str]:
    outline = {"base": amount(scenario.overall.before, scenario.metric)}
    outline.update({name: judged(effect) for name, effect in words.named(scenario)})
    if scenario.findings:
        outline["to blame"] = ", ".join(hunk.id for finding in scenario.findings for hunk in finding.hunks)
    return outline | ({"claim": scenario.claim.verdict} if scenario.claim else {})
