"""The JSON that harnesses print, among other lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

_ARM_FOLDER = re.compile(r"""(?<![^\s'"=])/[^\s'"]*/r\w\w/a\d{4}/""")


def each(output: str, first_keys: str = "context|machine_info|benchmarks") -> Iterator[Any]:
    """A run may start several programs, which print one document each."""
    opening = re.compile(rf'(?:^|(?<=[\]}}]))(\[\s*)?\{{\s*"({first_keys})"', re.MULTILINE)
    position = 0
    while start := opening.search(output, position):
        document, position = json.JSONDecoder().raw_decode(output, start.start())
        yield document


def without_arm_folder(command: str) -> str:
    """Each arm has a folder of its own, and a benchmark's name must be the same in all."""
    return _ARM_FOLDER.sub("", command)
