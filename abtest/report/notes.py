"""Warnings as a report lists them: those of one kind as one."""

from collections import defaultdict
from collections.abc import Iterator

from abtest.result import Result

_NAMES_SHOWN = 3
_MOST_OF_A_KIND = 2


def merged(result: Result) -> Iterator[str]:
    labels = {scenario.label for scenario in result.scenarios}
    by_code: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))  # then by text: its scenarios
    for notice in result.warnings:
        label, _, text = notice.text.partition(": ")
        by_code[notice.code][text if label in labels else notice.text] += [label] * (label in labels)
    for texts in by_code.values():
        shown = list(texts) if len(texts) <= _MOST_OF_A_KIND else list(texts)[:1]
        for text in shown:
            more = len(texts) - len(shown)
            yield _prefix(texts[text]) + text + f" The JSON has {more:,} more notes of this kind." * bool(more)


def _prefix(labels: list[str]) -> str:
    more = len(labels) - _NAMES_SHOWN
    return ", ".join(labels[:_NAMES_SHOWN]) + f" and {more} more" * (more > 0) + ": " * bool(labels)
