"""What a printed unit measures, on which scale, and which way is better."""

import re
from dataclasses import dataclass

from abtest.model import Direction

_TIME, _SIZE, _RATE = "time", "size", "rate"
_SECONDS = {
    1e-12: "ps",
    1e-9: "ns nsec nanos nanosecond",
    1e-6: "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s usec micros microsecond",
    1e-3: "ms msec millis millisecond",
    1: "s sec second",
    60: "m min minute",
    3600: "h hr hour",
}
_SECONDS_BY_NAME = {name: seconds for seconds, names in _SECONDS.items() for name in names.split()}
_PREFIXES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_BYTES = re.compile(r"([kmgt]?)(i?)(?:b|bytes?)")
_RATES = re.compile(r"([kmg]?)([tqrfbi]ps|iops|flops|hz)")
_THINGS = re.compile(r"([kmg]?)(op|it|req|msg|row|bit)s?")
_WORK = re.compile(r"(alloc|allocation|malloc|call|syscall|instruction)s?")
_COUNTED = re.compile(r"(alloc|allocation|malloc|call|syscall|cycle|instruction|miss|fault|error|quer(y|ie))(e?s)?")

# A unit as it follows a number: `ms`, `k ops/s`, `rows per second`.
PATTERN = rf"(?:(?:{'|'.join(_MULTIPLES)}) )?[^\W\d_]+(?:(?: ?/ ?| per )[^\W\d_]+)?"


@dataclass(frozen=True)
class Unit:
    """Two numbers can be compared if their kinds are equal. A word that is no known unit has no kind."""

    kind: tuple[str, ...] = ()  # what is measured, and per what
    scale: float = 1

    @property
    def better(self) -> Direction | None:
        if not self.kind:
            return None
        if self.kind[0] == _TIME:
            return "lower"
        if self.kind[0] == _RATE or self.kind[1:] == (_TIME,):
            return "higher"
        return "lower" if self.kind[0] == _SIZE or _COUNTED.fullmatch(self.kind[0].lower()) else None

    @property
    def is_time(self) -> bool:
        return self.kind == (_TIME,)

    @property
    def is_timed(self) -> bool:
        """It is a time or a rate."""
        return _TIME in self.kind or _RATE in self.kind

    @property
    def rounds(self) -> bool:
        """Even a whole number of these has been rounded."""
        return self.scale != 1 or self.is_timed


def names_work(text: str) -> bool:
    """Unlike cycles, misses or faults, these counts do not depend on the machine's state."""
    return any(map(_WORK.fullmatch, re.findall("[a-z]+", text.lower())))


def names_a_count(text: str) -> bool:
    return any(map(_COUNTED.fullmatch, re.findall("[a-z]+", text.lower())))


def parse(text: str) -> Unit:
    multiple, _, rest = text.partition(" ")
    if multiple in _MULTIPLES and not rest.startswith(("/", "per ")):
        unit = parse(rest)
        return Unit(unit.kind, unit.scale * _MULTIPLES[multiple])
    top, *bottom = (_word(word) for word in re.split(" ?/ ?| per ", text, maxsplit=1))
    if bottom:
        return Unit((*top.kind, *bottom[0].kind), top.scale / bottom[0].scale)
    return top if top.better or top.scale != 1 else Unit()


def _word(word: str) -> Unit:
    if word in _MULTIPLES:
        return Unit(("",), _MULTIPLES[word])
    word = word.lower()
    seconds = _SECONDS_BY_NAME.get(word) or _SECONDS_BY_NAME.get(word.removesuffix("s"))
    if seconds:
        return Unit((_TIME,), seconds)
    if found := _BYTES.fullmatch(word):
        return Unit((_SIZE,), 1024 ** list(_PREFIXES).index(found[1]) if found[2] else _PREFIXES[found[1]])
    if found := _RATES.fullmatch(word):
        return Unit((_RATE, found[2]), _PREFIXES[found[1]])
    if found := _THINGS.fullmatch(word):
        return Unit((found[2],), _PREFIXES[found[1]])
    return Unit((word.removesuffix("s"),))
