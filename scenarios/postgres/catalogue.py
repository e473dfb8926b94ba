"""The workloads in `workloads/`, and the shapes that their data can take.

Each begins with a line `-- ## name: description`. Its set-up follows, and then the parts that are repeated, each under
`-- timed`, `-- untimed` or `-- timed, and rolled back`. A line `-- since 17: reason` leaves it out on older servers.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Iterator, NamedTuple

HERE = Path(__file__).parent
REPEAT = "-- abtest repeats all that follows, and adds up the times that psql prints."
_MARKS = {
    "-- timed": ("\\timing on", "\\timing off"),
    "-- timed, and rolled back": ("BEGIN;\n\\timing on", "\\timing off\nROLLBACK;"),
    "-- untimed": ("", ""),
}


class Dimension(NamedTuple):
    usual: str
    # Other values. Each comes with the factor by which the rows are cut down, so that a run stays short.
    others: dict[str, int]


SHAPE = {
    "rows": Dimension("5000", {}),
    "width": Dimension("0", {"100": 4}),
    "nulls": Dimension("0", {"0.3": 1, "0.95": 1}),
    # Code that takes 8 or 16 bytes at a time has another loop for the rest, and odd lengths run both.
    "length": Dimension("31", {"2": 1, "15": 1, "1001": 8}),
    "escapes": Dimension("false", {"true": 1}),
    "distinct": Dimension("1000", {"3": 1, "1000000": 1}),
    "partitions": Dimension("16", {"2": 1, "256": 1}),
    "items": Dimension("10", {"2": 1, "1000": 8}),
    # Of a workload for many clients: how many, their transactions in a turn, and those of a second if that is fixed.
    "clients": Dimension("8", {"2": 1, "32": 1}),
    "transactions": Dimension("64", {}),
    "rate": Dimension("0", {}),
}
_OF_THE_SAMPLE = ("rows", "width", "nulls", "length", "escapes", "distinct")
_OWN_VALUE = re.compile(rf"^\\set ({'|'.join(SHAPE)}) (\S+)\n", re.MULTILINE)


class Workload(NamedTuple):
    name: str
    description: str
    body: str

    @property
    def since(self) -> tuple[int, str]:
        """The first major version that can run it, and what the earlier ones lack."""
        found = re.search(r"^-- since (\d+): (.*)", self.body, re.MULTILINE)
        return (int(found[1]), found[2]) if found else (0, "")

    @property
    def uses_the_sample(self) -> bool:
        return bool(re.search(r"\b(sample\b|phrase\(|pick\()", self.body))

    @property
    def shape(self) -> dict[str, str]:
        """The dimensions that it has, with their usual values."""
        used = [name for name in SHAPE if f":{name}" in self.body or (self.uses_the_sample and name in _OF_THE_SAMPLE)]
        return {**{name: SHAPE[name].usual for name in used}, **dict(_OWN_VALUE.findall(self.body))}

    def variants(self, given: dict[str, str]) -> Iterator[dict[str, str]]:
        """Each differs from `given` in one more dimension."""
        shape = {**self.shape, **given}
        for name in (name for name in shape if name not in given):
            for value, factor in SHAPE[name].others.items():
                rows = {"rows": str(max(1, int(shape["rows"]) // factor))} if factor > 1 and "rows" in shape else {}
                yield {**given, name: value, **rows}

    def script(self, given: dict[str, str]) -> str:
        """For psql."""
        set_up, *parts = re.split(f"(?m)^({'|'.join(_MARKS)})\n", _OWN_VALUE.sub("", self.body))
        lines = [f"-- {self.name}: {self.description}"]
        lines += [f"\\set {name} {value}" for name, value in {**self.shape, **given}.items()]
        if self.uses_the_sample:
            lines += ["", (HERE / "sample.sql").read_text(encoding="utf-8")]
        lines += [set_up, REPEAT]
        for mark, statements in zip(parts[::2], parts[1::2]):
            lines += filter(None, [_MARKS[mark][0], statements.strip(), _MARKS[mark][1]])
        return "\n".join(lines) + "\n"


def workloads() -> dict[str, Workload]:
    found = {}
    for path in sorted((HERE / "workloads").glob("*.sql")):
        _, *parts = re.split(r"(?m)^-- ## (\w+): (.*)\n", path.read_text(encoding="utf-8"))
        found.update(
            {name: Workload(name, text, body) for name, text, body in zip(parts[::3], parts[1::3], parts[2::3])}
        )
    return found
