"""A run becomes numbers in one unit, or a reason why it does not."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, harmonic_mean

from abtest.agent.protocol import BETWEEN_TURNS, CommandResult, WarmedUp
from abtest.harnesses import formats, regex, units
from abtest.harnesses.reading import Reading, Unreadable
from abtest.model import Metric


def reading(metric: Metric, run: CommandResult) -> Reading:
    if not metric.printed:
        observed = {"wall": run["wall"], "cpu": run["cpu"], "rss": run["rss"], "instructions": run["instructions"]}
        # The kernel can round a tiny CPU time to nothing.
        return Reading(metric.name, max(float(observed[metric.name]), 1e-6), metric.unit)
    return formats.read(metric, *whole_output(run))


def average_of_turns(metric: Metric, run: CommandResult, unit: str) -> Reading:
    """A resident scenario's run has one answer for each turn. It is their costs that are averaged."""
    answers = run["stdout"].removesuffix(BETWEEN_TURNS).split(BETWEEN_TURNS)
    readings = [converted(formats.read(metric, answer, ""), unit) for answer in answers]
    values = [each.value for each in readings]
    average = harmonic_mean(values) if _is_rate(metric, unit) else fmean(values)
    return replace(readings[0], value=average, resolution=max(each.resolution for each in readings))


def _is_rate(metric: Metric, unit: str) -> bool:
    return (
        (units.parse(unit).better or metric.better) if metric.assumed or metric.by_a_word else metric.better
    ) == "higher"


def whole_output(run: CommandResult) -> tuple[str, str]:
    if run["overflowed"]:
        raise Unreadable(f"printed more than {run['overflowed'] >> 20} MB, too much to search for the metric")
    return run["stdout"], run["stderr"]


def converted(found: Reading, unit: str) -> Reading:
    given, wanted = units.parse(found.unit), units.parse(unit)
    if any(given.kind + wanted.kind) and given.kind != wanted.kind:
        raise Unreadable(f"printed {found.name} in {found.unit or 'no unit'!r}, where it was in {unit or 'no unit'!r}")
    factor = given.scale / wanted.scale
    return replace(found, value=found.value * factor, resolution=found.resolution * factor, unit=unit)


def common_unit(metric: Metric, first: Reading) -> str:
    """The metric's own, if what is printed can be converted to it."""
    kind = units.parse(metric.unit).kind
    return metric.unit if kind and kind == units.parse(first.unit).kind else first.unit


def output_digests(metrics: Sequence[Metric], warm_up: WarmedUp) -> list[str | None]:
    """Of stdout and stderr, less the metrics. None where that cannot be told, as in a harness's output."""
    run = warm_up["run"]
    if run["overflowed"] or any(metric.format for metric in metrics):
        return [None, None]
    if not any(metric.regex for metric in metrics):
        return list(run["digests"])
    digests: list[str | None] = []
    for text in (run["stdout"], run["stderr"]):
        text = text.replace("\r\n", "\n")
        for word in warm_up["own_words"]:
            text = text.replace(word, "")
        for metric in metrics:
            text = regex.without_numbers(metric, text) if metric.regex else text
        words = " ".join(text.split())  # a number's width can move the columns
        digests.append(hashlib.sha256(words.encode(errors="replace")).hexdigest()[:16])
    return digests
