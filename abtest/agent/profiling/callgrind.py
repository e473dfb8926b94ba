"""callgrind's counts for each instruction become counts for each source function."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Dict, Iterable, NamedTuple

from .symbols import ArmSymbols, owner, plain_name

# Our name for each of callgrind's events that is used, and what one of it counts.
_EVENTS = {
    "Ir": [("instructions", 1.0)],
    **{name: [("near_misses", 1.0)] for name in ("I1mr", "D1mr", "D1mw")},
    **{name: [("far_misses", 1.0)] for name in ("ILmr", "DLmr", "DLmw")},
    **{name: [("mispredictions", 1.0)] for name in ("Bcm", "Bim")},
    "sysCount": [("system_calls", 1.0)],
    "sysTime": [("waiting", 1e-9)],
    "sysCpuTime": [("waiting", -1e-9)],
}
_DEEPEST_LIBRARY_CALL = 30

Counts = Dict[str, float]


class CodePlace(NamedTuple):
    binary: str
    symbol: str
    address: int


class CallSite(NamedTuple):
    place: CodePlace
    target: CodePlace
    calls: int
    instructions: int  # in all that those calls did


class Dumps:
    """Of all processes of one arm."""

    def __init__(self, texts: Iterable[str], symbols: ArmSymbols) -> None:
        self.symbols = symbols
        self.costs: dict[CodePlace, Counts] = defaultdict(lambda: defaultdict(float))
        self.sites: list[CallSite] = []
        for text in texts:
            self._read(text)
        places = [*self.costs, *(place for site in self.sites for place in site[:2] if isinstance(place, CodePlace))]
        for path in {place.binary for place in places}:
            if binary := symbols.of(path):
                binary.look_up(place.address for place in places if place.binary == path)

    def _read(self, text: str) -> None:
        """The format is in the "Callgrind Format Specification" of valgrind's manual."""
        named: dict[str, str] = {}
        events: list[str] = []
        call: list[str] = []
        for row in text.splitlines():
            if row.startswith("0x"):
                address, _, *numbers = row.split()
                place = CodePlace(named.get("ob", ""), named.get("fn", ""), int(address, 16))
                if call:
                    target = CodePlace(named.pop("cob", place.binary), named["cfn"], int(call[1], 16))
                    self.sites.append(CallSite(place, target, int(call[0]), int(numbers[0]) if numbers else 0))
                    call = []
                    continue
                for event, number in zip(events, numbers):
                    for name, worth in _EVENTS.get(event, ()) if number != "0" else ():
                        self.costs[place][name] += worth * int(number)
            elif row.startswith("calls="):
                call = row[len("calls=") :].split()
            elif row.startswith("events:"):
                events = row.split()[1:]
            else:
                key, _, value = row.partition("=")
                named[key] = value

    def owner_of(self, place: CodePlace) -> str | None:
        binary = self.symbols.of(place.binary)
        return owner(binary.frames[place.address]) if binary else None

    def by_function(self) -> dict[str, Counts]:
        """A library's work goes to those who called it, in proportion. What no function asked for has no name."""
        work: dict[str, Counts] = defaultdict(lambda: defaultdict(float))
        unowned: dict[tuple[str, str], Counts] = defaultdict(lambda: defaultdict(float))
        for place, counts in self.costs.items():
            name = self.owner_of(place)
            _add(work[name] if name else unowned[place[:2]], counts)
        callers: dict[tuple[str, str], Counter[str | tuple[str, str]]] = defaultdict(Counter)
        for site in self.sites:
            if site.place[:2] != site.target[:2] and site.instructions:
                callers[site.target[:2]][self.owner_of(site.place) or site.place[:2]] += site.instructions
        for _ in range(_DEEPEST_LIBRARY_CALL):
            passing, unowned = unowned, defaultdict(lambda: defaultdict(float))
            for function, counts in passing.items():
                shares = callers[function] or Counter([""])
                total = sum(shares.values())
                for caller, share in shares.items():
                    _add(work[caller] if isinstance(caller, str) else unowned[caller], counts, share / total)
                    if isinstance(caller, str):
                        work[caller]["in_libraries"] += counts["instructions"] * share / total
        for counts in unowned.values():
            _add(work[""], counts)
        return work

    def calls(self) -> dict[str, Counts]:
        """By callee and caller, of those that the project makes or gets."""
        found: dict[str, Counts] = defaultdict(lambda: defaultdict(float))
        for site in self.sites:
            caller, binary = self.owner_of(site.place), self.symbols.of(site.target.binary)
            callee = binary.frames[site.target.address][0][0] if binary else plain_name(site.target.symbol)
            is_a_part_of_itself = callee == caller and site.place.symbol != site.target.symbol  # such as f.part.0
            if (caller or self.owner_of(site.target)) and not is_a_part_of_itself:
                found[callee][caller or "a library"] += site.calls
        return found


def _add(total: Counts, counts: Counts, share: float = 1) -> None:
    for name, count in counts.items():
        total[name] += count * share
