from abtest.agent.programs import abtest_tests


def test_a_brief_test_is_repeated_though_its_first_run_was_stalled(tmp_path, monkeypatch):
    monkeypatch.setattr(abtest_tests, "_SECONDS", 0.08)
    monkeypatch.setattr(abtest_tests, "_LONGEST_STALL", 60)
    monkeypatch.setattr(abtest_tests, "_MOST_REPEATS", 2)
    assert abtest_tests._repeats(lambda count: f"! mkdir {tmp_path}/stalled || sleep 0.5") == 2


def test_a_brief_test_is_repeated_though_every_run_is_held_up(monkeypatch):
    monkeypatch.setattr(abtest_tests, "_SECONDS", 0.4)
    monkeypatch.setattr(abtest_tests, "_MOST_REPEATS", 2)
    assert abtest_tests._repeats(lambda count: "sleep 0.5") == 2
