"""Catch2's XML reporter, of versions 2 and 3."""

import re
import shlex
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from abtest.harnesses import commands
from abtest.harnesses.reading import Reading, last_digit

_DOCUMENT = re.compile(r"^<(Catch|Catch2TestRun)\b.*?^</\1>", re.MULTILINE | re.DOTALL)
_LENGTHS = (
    {"--benchmark-samples": "20", "--benchmark-resamples": "10", "--benchmark-warmup-time": "5"},
    {"--benchmark-resamples": "10"},  # resampling gives only the bounds, and is all that takes long by default
    {"--benchmark-resamples": "10"},
)
# Test cases with these tags run only when they are named.
_HIDDEN = "'[!benchmark],[benchmark]'"


def read(output: str) -> Iterator[Reading]:
    for document in _DOCUMENT.finditer(output):
        for case in ElementTree.fromstring(document[0]).iter("TestCase"):
            yield from _within(case, [case.attrib["name"]])


def _within(element: ElementTree.Element, names: list[str]) -> Iterator[Reading]:
    for child in element:
        path = [*names, child.get("name", "")]
        if child.tag == "Section":
            yield from _within(child, path)
        elif child.tag == "BenchmarkResults" and (mean := child.find("mean")) is not None:
            number = mean.attrib["value"]
            yield Reading("/".join(path), float(number), "ns", last_digit(number), benchmark=names[0])
        elif child.tag == "BenchmarkResults":
            message = next((failed.get("message", "") for failed in child.iter("failed")), "it failed")
            yield Reading("/".join(path), 0, "ns", error=message, benchmark=names[0])


def ways_to_ask(run: str, benchmarks: Sequence[str], length: int) -> list[str]:
    options = commands.unless_given(run, _LENGTHS[length]) + ["-r xml"] * (
        not commands.has_option(run, "r", "reporter")
    )
    chosen = shlex.quote(",".join(re.sub(r"""[\\,\[\]*~"]""", r"\\\g<0>", name) for name in benchmarks))
    # Every test case that is not hidden, and those hidden as benchmarks; or only the latter; or what `run` says.
    choices = [chosen] * 3 if benchmarks else [f"'~[.],'{_HIDDEN}", _HIDDEN, ""]
    if re.search(r"""\s['"]?~?\[""", run):  # the user has chosen by tags
        choices = choices[-1:]
    # What a benchmark prints with C's own functions would land in the middle of the XML.
    to_file = commands.unless_given(run, {"--out -o": commands.FILE})
    lines = (commands.given(run, [choice, *options, *to_file], through_a_file=bool(to_file)) for choice in choices)
    return [line for found in lines for line in found]
