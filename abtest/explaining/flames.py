"""Stacks as the boxes of a differential flame graph, and as a file for speedscope."""

import json
from collections import defaultdict
from collections.abc import Mapping

from abtest.explanation import Flame

_NARROWEST = 0.002  # of a whole run
Stacks = Mapping[tuple[str, ...], tuple[float, float]]


def boxes(stacks: Stacks) -> list[Flame]:
    sums: dict[tuple[str, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
    for names, (before, after) in stacks.items():
        for depth in range(len(names) + 1):
            sums[names[:depth]][0] += max(0, before)
            sums[names[:depth]][1] += max(0, after)
    least = _NARROWEST * sum(sums[()])
    return [
        Flame(len(names), names[-1] if names else "a whole run", *sums[names])
        for names in sorted(sums)
        if sum(sums[names]) > least
    ]


def for_speedscope(stacks: Stacks) -> str:
    numbers = {name: number for number, name in enumerate(sorted({name for names in stacks for name in names}))}
    profiles = []
    for side, title in enumerate(("before", "after")):
        weights = {names: pair[side] for names, pair in sorted(stacks.items()) if pair[side] > 0}
        profiles.append(
            {
                "type": "sampled",
                "name": title,
                "unit": "seconds",
                "startValue": 0,
                "endValue": sum(weights.values()),
                "samples": [[numbers[name] for name in names] for names in weights],
                "weights": list(weights.values()),
            }
        )
    return json.dumps(
        {
            "$schema": "https://www.speedscope.app/file-format-schema.json",
            "shared": {"frames": [{"name": name} for name in numbers]},
            "profiles": profiles,
        }
    )
