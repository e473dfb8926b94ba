"""wrk's summary, and the latencies that abtest's script has it print."""

import re
from collections.abc import Iterator

from abtest.harnesses import commands
from abtest.harnesses.load import Load, printed_latencies

PROGRAM = "wrk"
_SCRIPT = re.compile(r"""\s(?:-s\s*|--script[=\s]\s*)((?:"[^"]*"|'[^']*'|[^\s;&|])+)""")


def read(output: str) -> Iterator[Load]:
    for summary in re.split(r"(?m)^(?=Running .* test @ )", output):
        answered = re.search(r"(?m)^ *(\d+) requests in ", summary)
        rate = re.search(r"(?m)^Requests/sec: *(\S+)", summary)
        if not (answered and rate):
            continue
        # The first two kinds are among those that were answered.
        refused, late, *lost = (
            sum(map(int, re.findall(rf"{label} (\d+)", summary)))
            for label in ("Non-2xx or 3xx responses:", ", timeout", "errors: connect", ", read", ", write")
        )
        succeeded = max(0, int(answered[1]) - refused - late)
        yield Load(
            "requests",
            float(rate[1]) * succeeded / max(1, int(answered[1])),
            "req/s",
            succeeded,
            failed=refused + late + sum(lost),
            resolution=0.01,
            latencies=printed_latencies(summary),
            latency_step=1e-6,
        )


def asked(before: str, after: str) -> list[str]:
    """It takes no duration below a second."""
    options = ['-s "$ABTEST_PROGRAMS/abtest_wrk.lua"', *commands.unless_given(after, {"-d --duration": "1s"})]
    own_script = _SCRIPT.search(after)
    lead = f"export ABTEST_WRK_SCRIPT={own_script[1]}\n" if own_script else ""
    return [f"{lead}{before} {' '.join(options)}{_SCRIPT.sub('', after, count=1)}"]
