"""The doctor, on this machine."""

import pytest


@pytest.mark.slow
def test_it_ends_with_what_the_machine_resolves(project):
    done = project.run("doctor")
    assert done.returncode == 0 and "In a minute this machine resolves" in " ".join(done.stdout.split())
    assert all(name in done.stdout for name in ("engine", "git", "compiler", "ccache", "perf", "turbo", "load"))
