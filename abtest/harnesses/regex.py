"""A number that the user's regex finds, with the unit that is printed after it."""

import re
from itertools import islice

import regex as interruptible

from abtest.errors import AbtestError
from abtest.harnesses import directions, units
from abtest.harnesses.reading import Reading, Unreadable, last_digit, usable
from abtest.model import Direction, Metric

# The rest of a number such as 1,050 or 1.2e+06 or -5, of which a regex has caught a part.
_GOES_ON = re.compile(r"([,.]|[eE][-+]?)[0-9][0-9,.]*")
_BEGAN = re.compile(r"([0-9][0-9,.]*(['_,.]|[eE][-+]?)|(?<![\w-])-)\Z")
_UNIT = re.compile(rf"[ \t]*({units.PATTERN})")
# A time such as 1m2.5s, as Go and the shell print it.
_IN_PARTS = re.compile(r"(?<![\w.])(?:(\d+)h ?)?(?:(\d+)m(?:in)? ?)?(?<=[hmn ])(\d+\.?\d*) ?s\b")
_SECONDS, _CHARACTERS_A_SECOND = 3, 2e6  # that a regex may take
_MOST_MATCHES = 100_000
_OF_TIME = re.compile(r"time|took|elapsed|latency|duration")


def _text(regex: str) -> tuple[str, str]:
    """The plain text before the regex's group, and after it."""
    plain = re.sub(r"(\\[A-Za-z()]|\[[^\]]*\]| )[*+?]*|\(\?<?[:=!]", " ", regex).replace("\\", "")
    before, _, rest = re.sub(" +", " ", plain).partition("(")
    return before, rest.partition(")")[2]


def direction(regex: str, unit: str) -> Direction | None:
    """As far as the config shows it: by its unit, else by the word after the number, else by those before."""
    before, after = _text(regex)
    return directions.of(unit, *re.findall(rf"(?:/ ?|per )?{units.PATTERN}", after)[:1], before, after)


def read(metric: Metric, *outputs: str) -> Reading:
    """The last match in the first output that has one."""
    found = _last_match(metric.regex or "", outputs)
    start, end = found.span(found.re.groups)
    text = _whole_number(found)
    try:
        number = float(text)
    except ValueError:
        raise Unreadable(f"printed {text!r} for the metric, which is not a plain number such as 1234.5") from None
    for parts in _IN_PARTS.finditer(found.string, max(0, start - 20), end + 30):
        if parts.start() <= start < parts.end() and (parts[1] or parts[2]):
            seconds = 3600 * int(parts[1] or 0) + 60 * int(parts[2] or 0) + float(parts[3])
            return _checked(metric, parts[0], Reading(metric.name, seconds, "s", last_digit(parts[3])))
    following = _UNIT.match(found.string, end)
    unit = following[1] if following else ""
    resolution = 0 if not usable(number) or _is_exact(metric, text.strip(), unit) else last_digit(text)
    return _checked(metric, text, Reading(metric.name, number, unit, resolution))


def without_numbers(metric: Metric, output: str) -> str:
    """The output less each number that the regex finds, and its unit."""
    kept, position = [], 0
    for found in _matches(metric.regex or "", output):
        start, end = found.span(found.re.groups)
        if start >= position:
            following = _UNIT.match(output, end)
            kept.append(output[position:start])
            position = following.end() if following and units.parse(following[1]) != units.Unit() else end
    return "".join([*kept, output[position:]])


def _matches(regex: str, output: str) -> list[interruptible.Match[str]]:
    """Python's own `re` cannot be stopped, and may take hours over one long line."""
    seconds = _SECONDS + len(output) / _CHARACTERS_A_SECOND
    try:
        matches = list(
            islice(interruptible.finditer(regex, output, interruptible.MULTILINE, timeout=seconds), _MOST_MATCHES + 1)
        )
    except TimeoutError:
        raise AbtestError(
            f"The metric's regex {regex} took more than {seconds:.0f} s over what a run printed.",
            "Begin it with plain words, not with `.*`, and repeat no group that repeats within itself.",
        ) from None
    except interruptible.error as error:
        raise AbtestError(f"The metric's regex {regex} cannot be used: {error}.") from None
    if len(matches) > _MOST_MATCHES:
        raise AbtestError(
            f"The metric's regex {regex} matches more than {_MOST_MATCHES:,} times in what a run printed.",
            "Only the last match counts. Make it match the summary alone.",
        )
    return matches


def _last_match(regex: str, outputs: tuple[str, ...]) -> interruptible.Match[str]:
    for output in outputs:
        if matches := _matches(regex, output.replace("\r\n", "\n")):
            return matches[-1]
    raise Unreadable(f"printed nothing that matches the metric's regex {regex}")


def _whole_number(found: interruptible.Match[str]) -> str:
    text = found[found.re.groups] or ""
    start, end = found.span(found.re.groups)
    more = _GOES_ON.match(found.string, end) if end == found.end() else None
    lead = _BEGAN.search(found.string, max(0, start - 40), start) if start == found.start() else None
    if more or lead:
        whole = (lead[0] if lead else "") + text + (more[0] if more else "")
        raise Unreadable(f"printed {whole!r}, of which the metric's regex takes only {text!r}")
    return text


def _is_exact(metric: Metric, number: str, unit: str) -> bool:
    """A whole number is a count, unless something says that it is a time or a rate."""
    if metric.exact is not None:
        return metric.exact
    words = [unit, metric.unit, *re.findall(units.PATTERN, _text(metric.regex or "")[0])[-1:]]
    timed = _OF_TIME.search(f"{metric.name} {metric.regex}".lower())
    return number.isdigit() and not timed and not any(units.parse(word).rounds for word in words)


def _checked(metric: Metric, text: str, reading: Reading) -> Reading:
    """A program that prints a cost of zero has most likely done nothing; a count may well be zero."""
    is_count = units.names_a_count(f"{metric.name} {metric.unit} {reading.unit} {metric.regex}")
    may_be_zero = metric.exact or (not reading.resolution and is_count)
    if not usable(reading.value) or not (reading.value or may_be_zero):
        advice = "; `exact: true` allows a count of zero" * (reading.value == 0)
        raise Unreadable(f"printed {text!r} for the metric, which must be a finite number above zero{advice}")
    return reading
