import pytest

from abtest.watching import queue, rows
from abtest.watching.entries import Entry, Look


def entry(*looks, ref="ref", arrived=0):
    """Each look is its kind, its state and the workloads that have moved."""
    words = [look.split() for look in looks]
    made = [
        Look(kind, state, experiment="id", moved=tuple((name, "wall") for name in moved))
        for kind, state, *moved in words
    ]
    return Entry(ref, "commit", "series", "fingerprint", "title", arrived=arrived, looks=made)


@pytest.mark.parametrize(
    ("looks", "state"),
    [
        (["quick slower a"], "queued"),
        (["quick slower a b", "second slower b"], "slower"),
        (["quick faster a", "second faster a"], "faster"),
        (["quick slower a", "second same"], "queued"),
        (["quick slower a", "second same", "long same"], "same"),
        (["quick undecided", "long slower a"], "queued"),
        (["quick undecided", "long slower a", "second slower b"], "undecided"),
        (["quick undecided", "long slower a", "second faster a"], "undecided"),
        (["quick undecided", "long slower a", "second same"], "undecided"),
        (["quick undecided", "long slower a", "second error"], "undecided"),
        (["quick error"], "error"),
    ],
)
def test_a_change_in_speed_is_published_only_when_two_experiments_agree(looks, state):
    assert queue.published(entry(*looks))[0] == state


def test_a_second_look_gets_as_long_as_the_one_that_it_checks():
    assert not queue.is_long(entry("quick slower a"), "second")
    assert queue.is_long(entry("quick undecided", "long slower a"), "second")


def test_a_second_look_without_a_verdict_is_not_said_to_disagree():
    assert "without a verdict" in rows.one(entry("long slower a", "second undecided")).error
    assert "did not bear that out" in rows.one(entry("long slower a", "second same")).error


def test_all_get_a_quick_look_before_any_gets_a_long_one_and_the_newest_is_first():
    entries = [
        entry("quick undecided", ref="long", arrived=9),
        entry(ref="older", arrived=1),
        entry("quick same", ref="done"),
        entry(ref="newer", arrived=2),
        entry("quick slower a", ref="second"),
    ]
    assert [each.ref for each in queue.waiting(entries)] == ["second", "newer", "older", "long"]
