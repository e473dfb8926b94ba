from collections import Counter

import pytest

from abtest.explaining import waits
from abtest.explanation import Explanation
from abtest.model import Effect

UNEXPLAINED = Explanation("unexplained", "Not explained.", [])


@pytest.mark.parametrize(
    ("after", "percent", "text"),
    [
        (
            {"running": 450, "Lock:a": 550},
            100,
            "With the change, sessions wait longer for Lock:a: 55% of their time, against 10%.",
        ),
        ({"running": 900, "Lock:a": 100}, 100, "Not explained."),
        ({"running": 4, "Lock:a": 6}, 100, "Not explained."),
        ({"running": 1000}, -10, "Not explained."),
    ],
    ids=["it has grown", "all is slower alike", "too few samples", "within the noise"],
)
def test_a_wait_is_named_if_it_accounts_for_most_of_the_change(after, percent, text):
    effect = Effect("slower" if percent > 0 else "faster", percent, percent - 1, percent + 1, 0.95)
    found = waits.added_to(UNEXPLAINED, Counter({"running": 900, "Lock:a": 100}), Counter(after), effect)
    assert (found.text, found.cause == "waiting", found.waits[0].before) == (text, "Lock" in text, 10)
