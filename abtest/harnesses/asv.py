"""airspeed velocity's result files, which agent/programs/abtest_asv.py prints too."""

import math
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import product

from abtest.harnesses import commands, documents
from abtest.harnesses.reading import Reading

_COMMAND = re.compile(r"(?:(\S*python[\d.]*) +-m +asv|(?<![^\s;&(])((?:\S*/)?asv)) +(?:run|dev)\b")
# A result file has no units. These are those of the start of a function's name.
_UNITS = {"time": "s", "timeraw": "s", "mem": "bytes", "peakmem": "bytes"}


def read(output: str) -> Iterator[Reading]:
    for document in documents.each(output, "commit_hash|result_columns|results|env_name"):
        for name, row in document["results"].items():
            columns = dict(zip(document["result_columns"], row, strict=False))
            kind = re.match(r"[A-Z]?[a-z]*", name.rpartition(".")[2])
            unit = columns.get("unit") or _UNITS.get(kind[0].lower() if kind else "", "unit")
            settings = list(product(*columns.get("params") or []))
            for params, value in zip(settings, columns["result"] or [None] * len(settings), strict=True):
                full = f"{name}({', '.join(params)})" if params else name
                if value is None:
                    yield Reading(full, 0, unit, error=str(columns.get("error") or "it failed"), benchmark=full)
                elif not math.isnan(value):  # else it is skipped
                    yield Reading(full, float(value), unit, benchmark=full)


def ways_to_ask(run: str, benchmarks: Sequence[str], length: int) -> list[str]:
    """`asv run` takes seconds to start, wants a repository, and prints three digits. So its runner is called."""
    found = _COMMAND.search(run)
    if found is None:
        return []
    # The first line of the `asv` script names the Python that has it.
    python = found[1] or f"""$(sed -n '1s/^#!//p' "$(command -v {found[2]})")"""
    line = f'{run[: found.start()]}{python} "$ABTEST_PROGRAMS/abtest_asv.py"{run[found.end() :]}'
    return commands.given(line, [f"--length={length}", *(f"--only={shlex.quote(name)}" for name in benchmarks)])
