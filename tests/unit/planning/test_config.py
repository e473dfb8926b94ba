"""A config as people save it, and with their mistakes."""

import pytest

from abtest.errors import AbtestError
from abtest.planning import config as settings

CONFIG = "build: make\nscenarios:\n  main:\n    run: ./app  # größer\n    params: {fsync: off, version: 1.10}\n"


@pytest.mark.parametrize(
    "saved", [b"\xef\xbb\xbf" + CONFIG.encode(), CONFIG.replace("\n", "\r\n").encode(), CONFIG.encode("utf-16")]
)
def test_a_config_reads_the_same_however_it_was_saved(saved):
    read = settings.parse(saved, "abtest.yaml")
    assert read == settings.parse(CONFIG.encode(), "abtest.yaml")
    assert read.scenarios["main"].params == {"fsync": "off", "version": "1.10"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CONFIG + "    timout: 5\n", "line 6: unknown key 'timout'. Did you mean 'timeout'"),
        ("biuld: make\n", "line 1: unknown key 'biuld'. Did you mean 'build'"),
        (CONFIG.replace("run: ", "run:\xa0"), "line 4: a no-break space"),
        ("run: ./app\n", "belongs to a scenario"),
        (CONFIG + "build: other\n", "line 6: 'build' is given twice"),
        (CONFIG + "\tcores: 2\n", "line 6"),
        (CONFIG + "    metric: {regex: '('}\n", "not a regular expression"),
        ("artifacts: [../up]\n", "relative path"),
    ],
)
def test_a_mistake_in_a_config_gets_its_line(text, message):
    with pytest.raises(AbtestError) as caught:
        settings.parse(text.encode(), "abtest.yaml")
    assert message in str(caught.value)


@pytest.mark.parametrize("shape", ["{{{}}}", "{{<<: [{}]}}"])
def test_aliases_that_multiply_are_refused(shape):
    def uses(level):
        return ", ".join(f"{'' if '<<' in shape else f'k{n}: '}*a{level}" for n in range(9))

    text = "a0: &a0 {k: v}\n" + "".join(f"a{n + 1}: &a{n + 1} {shape.format(uses(n))}\n" for n in range(12))
    with pytest.raises(AbtestError, match="its aliases stand for more than"):
        settings.parse(text.encode(), "abtest.yaml")
