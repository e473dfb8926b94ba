"""The requests or transactions that a load tool says have failed. It exits 0 all the same, and failing is quick."""

import re

_COUNTS = re.compile(
    # As pgbench, ab and wrk write it: a label, and then a whole number.
    r"(?im)^[^\n:=]{0,40}\b(?:failed|failures|errors?|timeouts|rejected|non-2xx)\b[^\n:=]{0,30}[:=] *(\d+)(?!\.?\d)"
    r"|(?<![\w.])(\d+) (?:errors|failed|failures|timeouts)\b(?![:=])"
    r"|^\s*\[[45]\d\d\]\s+(\d+) responses"  # oha and hey
)
_OF_WRK = re.compile(r"(?m)^\s*Socket errors:(.*)")
_SEARCHED = 1 << 16  # characters at the end, where a summary is


def count(*outputs: str) -> int:
    text = "\n".join(output[-_SEARCHED:] for output in outputs)
    numbers = [found[found.lastindex or 0] for found in _COUNTS.finditer(text)]
    numbers += re.findall(r"\d+", " ".join(_OF_WRK.findall(text)))
    return sum(int(number) for number in numbers if len(number) < 19)
