"""JMH's JSON."""

import re
from collections.abc import Iterator, Sequence

from abtest.harnesses import commands, documents
from abtest.harnesses.reading import Reading

# One fork, and a second for the JIT compiler. With less it would be the interpreter that is measured.
_LENGTHS: tuple[dict[str, str], ...] = (
    {"-f": "1", "-wi": "4", "-w": "250ms", "-i": "1", "-r": "250ms"},
    {"-f": "1", "-wi": "5", "-w": "1s", "-i": "2", "-r": "1s"},
    {},
)
_SINGLE_SHOT = re.compile(r"(?i)-bm[ =]?\S*\b(ss|SingleShotTime|all)\b")
# These are totals over a fixed time, so faster code has more of them. The slowest sample is whatever the machine did.
_NO_COST = re.compile(r"gc\.(?!.*\.norm$).*|(.*\W)?p(0\.00|0\.999+|1\.00)|stack|jfr|async")
# abtest sees to it that nothing else runs on the cores. JMH's own lock would refuse a second lane.
_SETTINGS = 'export JAVA_TOOL_OPTIONS="${JAVA_TOOL_OPTIONS:+$JAVA_TOOL_OPTIONS }-Djmh.ignoreLock=true"'


def read(output: str) -> Iterator[Reading]:
    for document in documents.each(output, "jmhVersion|benchmark"):
        for row in document:
            params = ", ".join(f"{name}={value}" for name, value in row.get("params", {}).items())
            name = f"{row['benchmark']}({params})" if params else str(row["benchmark"])
            secondary = {key.lstrip("\N{MIDDLE DOT}"): each for key, each in row.get("secondaryMetrics", {}).items()}
            for key, score in {"": row["primaryMetric"], **secondary}.items():
                yield Reading(
                    f"{name} {row['mode']} {key}".strip(),
                    float(score["score"]),
                    str(score["scoreUnit"]),
                    benchmark=str(row["benchmark"]),
                    is_cold=row["mode"] == "ss",
                    is_optional=bool(_NO_COST.fullmatch(key)),
                )


def ways_to_ask(run: str, benchmarks: Sequence[str], length: int) -> list[str]:
    to_file = commands.unless_given(run, {"-rff": commands.FILE})
    shortened = {} if _SINGLE_SHOT.search(run) else _LENGTHS[length]
    options = [*commands.unless_given(run, {**shortened, "-foe": "true", "-rf": "json"}), *to_file]
    chosen = [commands.any_of(benchmarks)] if benchmarks else []
    return commands.given(run, [*chosen, *options], _SETTINGS, through_a_file=bool(to_file))
