"""The JSON that harnesses print, among other lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

_START = re.compile(r'(?:^|(?<=\}))\{\s*"(context|machine_info|benchmarks)"', re.MULTILINE)


def each(output: str) -> Iterator[Any]:
    """A run may start several programs, which print one document each."""
    position = 0
    while start := _START.search(output, position):
        document, position = json.JSONDecoder().raw_decode(output, start.start())
        yield document
