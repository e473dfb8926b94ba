"""Which way a number is better, as far as the words beside it say."""

import re

from abtest.harnesses import units
from abtest.model import Direction

_HIGHER = re.compile(r"throughput|score|speed|rate|bandwidth|[kmg]?nps|tpm[a-z]?|nopm|[kmg]ips|[kmgt]flops?")
_LOWER = re.compile(
    r"cost|time|runtime|took|elapsed|latency|duration|delay|real|wall|cpu|size|mem|memory|rss|heap|peak|steps|work|ticks"
)
_PER_TIME = re.compile(r"(?i)(\bper[ _-]?|/ ?)(s|sec|second|min|minute|h|hour)\b")
# Of these, a higher rate is worse.
_BAD_RATE = re.compile(r"(?i)(error|miss|fail|fault|alloc|drop|loss)\w*[ _-]rate")


def of(*texts: str) -> Direction | None:
    """By the first text that says. Within a text, a rate comes before a word, and a later word before an earlier."""
    for text in texts:
        if _BAD_RATE.search(text):
            return "lower"
        if _PER_TIME.search(text):
            return "higher"
        for word in reversed(re.findall(units.PATTERN, text)):
            if better := units.parse(word).better or _of_word(word.lower()):
                return better
    return None


def _of_word(word: str) -> Direction | None:
    return "higher" if _HIGHER.fullmatch(word) else "lower" if _LOWER.fullmatch(word) else None
