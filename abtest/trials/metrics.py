"""A run becomes a positive number, or a reason why it does not."""

import re
from typing import Any

from abtest.model import Harness, Metric
from abtest.trials import harnesses

# The rest of a number such as 1,050 or 1.2e+06 or -5, of which a regex has caught a part.
_GOES_ON = re.compile(r"([,.]|[eE][-+]?)[0-9][0-9,.]*")
_BEGAN = re.compile(r"([0-9][0-9,.]*(['_,.]|[eE][-+]?)|(?<![\w-])-)\Z")


class NoValue(Exception):
    pass


def value(metric: Metric, run: dict[str, Any]) -> float:
    if not metric.printed:
        return max(float(run[metric.name]), 1e-6)  # the kernel can round a tiny CPU time to nothing
    if run["overflowed"]:
        raise NoValue("printed more than 64 MB, too much to search for the metric")
    if metric.format is None:
        return printed(metric.regex or "", run["stdout"], run["stderr"])
    try:
        number = offered(metric.format, run).get(metric)
    except harnesses.Unreadable as error:
        raise NoValue(str(error)) from None
    if number is None or not usable(number):
        raise NoValue(f"printed {'nothing' if number is None else number} for {metric.name}, not a number above zero")
    return number


def offered(harness: Harness, run: dict[str, Any]) -> dict[Metric, float]:
    return harnesses.read(harness, run["stdout"]) or harnesses.read(harness, run["stderr"])


def usable(number: float) -> bool:
    """Effects are ratios. NaN fails this too."""
    return 1e-100 < number < 1e100


def printed(regex: str, *outputs: str) -> float:
    """The last match in the first output that has one."""
    pattern = re.compile(regex, re.MULTILINE)
    matches = next(filter(None, (list(pattern.finditer(text.replace("\r\n", "\n"))) for text in outputs)), None)
    if not matches:
        raise NoValue(f"printed nothing that matches the metric's regex {regex}")
    last = matches[-1]
    text = last[pattern.groups] or ""
    start, end = last.span(pattern.groups)
    more = _GOES_ON.match(last.string, end) if end == last.end() else None
    lead = _BEGAN.search(last.string, max(0, start - 40), start) if start == last.start() else None
    if more or lead:
        whole = (lead[0] if lead else "") + text + (more[0] if more else "")
        raise NoValue(f"printed {whole!r}, of which the metric's regex takes only {text!r}")
    try:
        number = float(text)
    except ValueError:
        raise NoValue(f"printed {text!r} for the metric, which is not a plain number such as 1234.5") from None
    if not usable(number):
        raise NoValue(f"printed {text!r} for the metric, which must be a finite number above zero")
    return number
