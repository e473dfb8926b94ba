"""Any config gives scenarios or a clean error."""

from contextlib import suppress

from hypothesis import given, settings

from abtest.errors import AbtestError
from abtest.planning import suite
from abtest.planning.request import Request
from tests.damage import damaged

CONFIGS = [
    b"extends: postgres\nenv: &e {A: 1}\nscenarios:\n  a: {extends: psql, params: *e, timeout: 1m}\n",
    b"files: []\nscenarios:\n  a:\n    run: x\n    cores: 2\n"
    b"    metric: [cpu, {regex: '(\\d)'}, {format: go, file: f}]\n",
]


@settings(max_examples=200)
@given(
    damaged(
        CONFIGS, [b"\n", b": ", b"- ", b"[", b"{", b"!!int ", b"!!set ", b"*e", b"null", b"? ", b"<<: ", b"''", b"**a"]
    )
)
def test_the_config_reader(project, data):
    project.write({"abtest.yaml": data})
    with suppress(AbtestError):
        assert all(scenario.run and scenario.metrics for scenario in suite.resolve(Request(), project.top).scenarios)
