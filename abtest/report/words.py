"""Numbers and names in words, the same in every format."""

import re

from abtest import hunk_ids
from abtest.model import NO_HIGH, Effect, Hunk, Metric
from abtest.result import Probe, ScenarioResult, Step

# Control characters, the marks that reverse text, and bytes that were no text to begin with.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "ns/op": 1e-9}


def printable(text: str) -> str:
    """Titles, paths, diffs and logs are strangers' text, and must not drive a terminal."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def signed(percent: float) -> str:
    return f"{percent:+.{0 if abs(percent) >= 100 else 1}f}".replace("-0.0", "+0.0")


def change(effect: Effect) -> str:
    if effect.basis in ("identical", "unmeasured"):
        return "identical" if effect.basis == "identical" else "not measured"
    if effect.high >= NO_HIGH:
        return f"{signed(effect.percent)}% [too few trials]"
    if effect.basis == "timeout":
        return f"{signed(effect.percent)}% or more (timeout)"
    return f"{signed(effect.percent)}% [{signed(effect.low)}, {signed(effect.high)}]"


def judged(effect: Effect) -> str:
    return change(effect) if effect.basis == "unmeasured" else f"{change(effect)} {effect.verdict}"


def patched_value(base: float, effect: Effect, metric: Metric) -> float | None:
    """Computed from the value at the base, so that the two agree with the percentage that is shown beside them."""
    if effect.basis in ("unmeasured", "timeout"):
        return None
    if effect.from_zero:
        return effect.after
    ratio = 1 + effect.percent / 100
    return base * ratio if metric.better == "lower" else base / ratio


def change_in(name: str, effect: Effect, metric: Metric) -> str:
    """A rate that falls by 58% costs 140% more. Readers think of the rate, so that is what a headline gives."""
    if not _reads_as_a_rate(effect, metric) or effect.before is None:
        return f"{change(effect)} in {name}"
    values = f"from {amount(effect.before, metric)} to {amount(patched_value(effect.before, effect, metric), metric)}"
    if name != metric.unit:
        values += f" in {name}"
    return f"{values}, {change_of_the_number(effect, metric)}"


def change_of_the_number(effect: Effect, metric: Metric) -> str:
    """For a rate, its own change and not that of the cost."""
    if not _reads_as_a_rate(effect, metric):
        return change(effect)
    estimate, direction = _of_a_rate(effect.percent)
    if effect.high >= NO_HIGH or effect.low <= -100:
        return f"{estimate}% {direction} [too few trials]"
    ends = [_of_a_rate(end) for end in sorted((effect.low, effect.high), key=abs)]
    if ends[0][1] == ends[1][1]:
        return f"{estimate}% {direction} [{ends[0][0]}, {ends[1][0]}]"
    return f"{estimate}% {direction} [{', '.join(f'{size}% {way}' for size, way in ends)}]"


def _reads_as_a_rate(effect: Effect, metric: Metric) -> bool:
    has_values = effect.basis not in ("identical", "unmeasured", "timeout") and not effect.from_zero
    return metric.better == "higher" and has_values


def _of_a_rate(percent_of_cost: float) -> tuple[str, str]:
    """The size of the rate's change in percent, and its direction."""
    percent = 100 / (1 + percent_of_cost / 100) - 100
    return signed(percent)[1:], "fewer" if percent < 0 else "more"


def amount(value: float | None, metric: Metric) -> str:
    if value is None:
        return ""
    scales = {"s": ((1, "s"), (1e-3, "ms")), "bytes": ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"))}
    if metric.format and metric.unit in _SECONDS and value:  # a harness has one unit for times of any size
        seconds = value * _SECONDS[metric.unit]
        unit = next((unit for unit in ("s", "ms", "us") if seconds >= _SECONDS[unit]), "ns")
        return f"{number(seconds / _SECONDS[unit])} {unit}"
    choices = ((1, metric.unit),) if metric.printed else scales.get(metric.unit, ((1, ""),))
    scale, unit = next((choice for choice in choices if value >= choice[0]), choices[-1])
    return f"{number(value / scale)} {unit}".strip()


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.4g}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.0f} h"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def place(hunk: Hunk) -> str:
    if hunk.kind != "text":
        return f"{hunk.id} {hunk.file} ({hunk.kind})"
    return f"{hunk.id} {hunk.file}:{hunk.line}" + (f" in {hunk.function}()" if hunk.function else "")


def subject(scenario: ScenarioResult) -> str:
    """What is held against the base."""
    if scenario.recovered is not None:
        return "work tree"
    return "rival" if any(patch.is_setting for patch in scenario.patches) else "series"


def span(patch: Step) -> str:
    if patch.is_setting:
        return "rival"
    return f"{patch.since + 1:04}-{patch.number:04}" if patch.since + 1 < patch.number else f"{patch.number:04}"


def probed(probe: Probe) -> str:
    same_patch = probe.first.partition("#")[0] == probe.last.partition("#")[0]
    last = hunk_ids.within_patch(probe.last) if same_patch else probe.last
    return probe.first if probe.count == 1 else f"{probe.count} of {probe.first}..{last}"


def beside(scenario: ScenarioResult) -> list[tuple[str, Effect]]:
    alone = [(f"{patch.number:04} alone", patch.alone) for patch in scenario.patches if patch.alone]
    return alone + [(f"vs {number}", rival.effect) for number, rival in enumerate(scenario.rivals, 1)]


def named(scenario: ScenarioResult) -> list[tuple[str, Effect]]:
    steps = [(span(patch), patch.step) for patch in scenario.patches if not patch.note]
    return [*steps, *[("series", scenario.overall)] * (len(steps) > 1), *beside(scenario)]


def group(step: Step) -> str:
    """A step of several patches, by its range."""
    count = step.number - step.since
    if step.commit and step.since_commit:
        return f"{count:,} commits, {step.since_commit[:12]}..{step.commit[:12]}"
    return f"{count:,} patches, {step.since + 1:04} to {step.number:04}"
