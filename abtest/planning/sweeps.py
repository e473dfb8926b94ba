"""A parameter with several values makes one scenario for each."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from abtest.errors import AbtestError
from abtest.model import Notice, Scenario, labelled
from abtest.planning.request import Request

_MOST = 256


def expanded(scenario: Scenario, params: Mapping[str, str | Sequence[str]]) -> list[Scenario]:
    lists = {name: list(dict.fromkeys(values)) for name, values in params.items() if not isinstance(values, str)}
    for name, values in lists.items():
        if not values or "" in values:
            raise AbtestError(f"The sweep of {name} has an empty value.", f"Write it as --sweep {name}=1,4,16.")
    if (count := math.prod(map(len, lists.values()))) > _MOST:
        raise AbtestError(f"The sweep of {scenario.name} has {count} settings; the limit is {_MOST}.", "Name fewer.")
    fixed = {name: value for name, value in params.items() if isinstance(value, str)}
    settings = [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]
    return [replace(scenario, name=labelled(scenario.name, each), params=fixed | each, swept=each) for each in settings]


def about_repeats(request: Request) -> list[Notice]:
    notices = []
    for name, values in request.set_twice.items():
        text = f"--set {name} was given {len(values)} times, and only {values[-1]} counts."
        notices.append(Notice("set_twice", f"{text} `--sweep {name}={','.join(values)}` measures each."))
    return notices
