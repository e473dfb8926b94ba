"""The one table of a result with several scenarios or benchmarks, and which of them get details."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from abtest.model import Effect
from abtest.report import machines, words
from abtest.report.tables import Table
from abtest.result import Result, ScenarioResult
from abtest.status import Status

_MOVED = ("slower", "faster")
_IN_WORDS = {"same": "the same", "not-slower": "not slower", "inconclusive": "with no verdict yet"}
_MOST_DETAILS = 5  # beyond those with findings
_FEWEST_ROWS, _ROWS_OF_A_SWEEP = 12, 36


def is_sweep(result: Result) -> bool:
    return any(scenario.params for scenario in result.scenarios)


def names(result: Result) -> dict[int, str]:
    """By each scenario's `id`: as much of its own name, its parameters and its metric as tells it from the rest."""
    several = len({scenario.name for scenario in result.scenarios}) > 1
    metrics = Counter(scenario.label for scenario in result.scenarios)
    named = {}
    for each in result.scenarios:
        own = each.label if several else each.label.removeprefix(each.name)
        metric = each.metric.name if each.metric.format or metrics[each.label] > 1 else ""
        named[id(each)] = f"{own} {metric}".strip() or each.name
    return named


def worst_first(scenarios: Sequence[ScenarioResult]) -> list[ScenarioResult]:
    """What has failed, what is slower, what is faster, and then the rest, whose estimates may be noise."""

    def badness(scenario: ScenarioResult) -> tuple[int, float]:
        effect = scenario.overall
        if scenario.status == Status.ERROR:
            return 0, 0
        if effect.verdict in _MOVED:
            return 1 + _MOVED.index(effect.verdict), -abs(effect.percent)
        return 4 if effect.basis == "unmeasured" else 3, -effect.percent

    return sorted(scenarios, key=badness)


def listed(result: Result) -> list[ScenarioResult]:
    """A sweep keeps its order. A rate that only repeats its benchmark's time is left out."""
    timed = {
        (s.label, s.metric.benchmark, s.overall.verdict) for s in result.scenarios if s.metric.unit in ("ns", "ns/op")
    }
    rates = ("MB/s", "items/s", "bytes/s")
    kept = [
        s
        for s in result.scenarios
        if s.findings
        or not (
            s.metric.benchmark and s.metric.unit in rates and (s.label, s.metric.benchmark, s.overall.verdict) in timed
        )
    ]
    return kept if is_sweep(result) and len(kept) <= _ROWS_OF_A_SWEEP else worst_first(kept)


def overview(result: Result, most: int | None) -> tuple[Table, str]:
    """With a sentence on the rows that it leaves out. Unless `most` limits it, all that have moved are shown."""
    scenarios, named = listed(result), names(result)
    notable = sum(s.overall.verdict in _MOVED or s.status == Status.ERROR for s in scenarios)
    count = max(_ROWS_OF_A_SWEEP if is_sweep(result) else _FEWEST_ROWS, notable)
    count = min(count, most or count, sum(not scenario.is_left_out for scenario in scenarios))
    rows = [_row(scenario, named[id(scenario)]) for scenario in scenarios[:count]]
    if mean := result.geometric_mean:
        rows.append([f"geometric mean of {mean.count:,}", "", "", words.change(mean.effect), mean.effect.verdict])
    rest = f"And {len(scenarios) - count:,} more: {tally(scenarios[count:])}." if scenarios[count:] else ""
    return _table(rows), rest


def whole(result: Result) -> Table:
    named = names(result)
    return _table([_row(scenario, named[id(scenario)]) for scenario in listed(result)])


def to_plot(result: Result) -> list[tuple[str, Effect]]:
    """Beside what has moved, the wide intervals of the hardly measured would only stretch the scale."""
    named, scenarios = names(result), [scenario for scenario in listed(result) if not scenario.is_left_out]
    moved = [scenario for scenario in scenarios if scenario.overall.verdict in _MOVED]
    shown = scenarios if len(scenarios) <= _FEWEST_ROWS or not moved else moved
    mean = [("geometric mean", result.geometric_mean.effect)] if result.geometric_mean else []
    return [(named[id(scenario)], scenario.overall) for scenario in shown[:20]] + mean


def _table(rows: Sequence[Sequence[str]]) -> Table:
    return Table(["", "base", "patched", "cost change", "verdict"], rows, right=[1, 2]).filled()


def _row(scenario: ScenarioResult, name: str) -> list[str]:
    effect = scenario.overall
    verdict = scenario.claim.verdict if scenario.claim and not scenario.origin else effect.verdict
    base = words.amount(effect.before, scenario.metric)
    after = None
    if effect.before is not None and (effect.from_zero or scenario.metric.better == "higher"):
        after = words.patched_value(effect.before, effect, scenario.metric)  # which the percentage does not make plain
    change = "" if effect.from_zero or scenario.is_left_out else words.change(effect)
    name = name.removesuffix(f" {scenario.metric.unit}") if base else name
    name += f" on {scenario.machine}" * (len(scenario.machines) > 1)
    return [
        name,
        base,
        words.amount(after, scenario.metric),
        change,
        _standing(scenario) or verdict,
    ]


def _standing(scenario: ScenarioResult) -> str | None:
    """What stands in the place of a verdict."""
    return "failed" if scenario.status == Status.ERROR else "not exercised" if scenario.is_left_out else None


def tally(scenarios: Sequence[ScenarioResult]) -> str:
    counts = Counter(_standing(scenario) or scenario.overall.verdict for scenario in scenarios)
    kinds = ("failed", "slower", "faster", "same", "not-slower", "inconclusive", "not exercised")
    return ", ".join(f"{counts[kind]:,} {_IN_WORDS.get(kind, kind)}" for kind in kinds if counts[kind])


def in_detail(result: Result) -> list[ScenarioResult]:
    """Those of which there is more to say than their row does."""
    if len(result.scenarios) == 1:
        return result.scenarios
    failed = {scenario.label: scenario for scenario in reversed(result.scenarios) if scenario.error}
    searched = [s for s in worst_first(result.scenarios) if s.findings or s.explanation or s.profile or s.hidden]
    if result.review and any(s.findings for s in searched):  # a hunk is shown once, where it costs most
        by_hunks = {tuple(hunk.id for f in s.findings for hunk in f.hunks): s for s in reversed(searched)}
        return [*(s for s in searched if any(s is each for each in by_hunks.values())), *failed.values()]
    others = [s for s in worst_first(listed(result)) if _has_more(s) and not any(s is each for each in searched)]
    return [*searched, *list(failed.values())[:_MOST_DETAILS], *others[:_MOST_DETAILS]]


def _has_more(scenario: ScenarioResult) -> bool:
    effects = [effect for _, effect in words.named(scenario)]
    if (
        scenario.remainders
        or scenario.plan
        or machines.disagreement(scenario.machines)
        or any(row.error for row in scenario.machines)
    ):
        return True
    if any(effect.placement or effect.mean or effect.failures[1] for effect in effects):
        return True
    effects += [rival.series_effect for rival in scenario.rivals if rival.series_effect]
    return len(effects) > 1 and any(effect.verdict in _MOVED for effect in effects)


def with_latencies(result: Result) -> list[ScenarioResult]:
    """One for each scenario that has a percentile."""
    return list({each.label: each for each in result.scenarios if each.metric.percentile}.values())[:_MOST_DETAILS]


def sweeps(result: Result) -> list[list[ScenarioResult]]:
    """Each holds one metric of one scenario, at each of its settings."""
    swept = sorted((s for s in result.scenarios if s.params), key=lambda s: (s.name, s.metric.name))
    return [list(group) for _, group in groupby(swept, key=lambda s: (s.name, s.metric.name))]


def flips(result: Result) -> Iterator[str]:
    named = names(result)
    for sweep in sweeps(result):
        moved = [scenario for scenario in sweep if scenario.overall.verdict in _MOVED]
        for first, second in pairwise(moved):
            if first.overall.verdict != second.overall.verdict:
                one, other = (f"{s.overall.verdict} at {named[id(s)]}" for s in (first, second))
                yield f"The sign flips: {one}, and {other}."
                break
