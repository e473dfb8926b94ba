"""Warnings as a report lists them: those that differ only in a scenario or in their numbers, as one."""

import re
from collections import defaultdict
from collections.abc import Iterator

from abtest.result import Result

_NAMES_SHOWN = 3
_MOST_OF_A_KIND = 3


def merged(result: Result) -> Iterator[str]:
    labels = {scenario.label for scenario in result.scenarios}
    by_code: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))  # then by text: its scenarios
    for notice in (each for each in result.warnings if each.code != "not_exercised"):  # the headline says that
        label, _, text = notice.text.partition(": ")
        by_code[notice.code][text if label in labels else notice.text] += [label] * (label in labels)
    for texts in by_code.values():
        unlike = list({re.sub(r"\b[\da-f]*\d\w*", "", text): text for text in reversed(texts)}.values())[::-1]
        *others, last = unlike[:_MOST_OF_A_KIND]
        more = len(texts) - len(others) - 1
        yield from (_prefix(texts[text]) + text for text in others)
        yield _prefix(texts[last]) + last + f" The JSON has {more:,} more like it." * bool(more)


def _prefix(labels: list[str]) -> str:
    more = len(labels) - _NAMES_SHOWN
    return ", ".join(labels[:_NAMES_SHOWN]) + f" and {more} more" * (more > 0) + ": " * bool(labels)
