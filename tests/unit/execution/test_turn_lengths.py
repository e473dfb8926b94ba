from abtest.execution.running import turn_lengths


def test_turns_that_are_mostly_too_cheap_and_once_too_dear_do_not_agree_with_a_long_run():
    assert not turn_lengths._is_within([8.3, 8.3, -2.2], 0.08)
    assert turn_lengths._is_within([0.15, -0.12], 0.08) and turn_lengths._is_within([0.5, 0.02], 0.08)
