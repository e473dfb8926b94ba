"""A draft as a commented abtest.yaml."""

import json
import re
import textwrap
from collections.abc import Collection, Iterator

from abtest.projects.draft import Draft, Proposal

_OTHER_KEYS = """\
    # metric: {regex: '([\\d.]+) ops/s', unit: ops/s, better: higher}    # or cpu, rss, instructions, or a harness
    # setup: ./start-server      # once for each arm in each trial
    # prepare: rm -f out.dat     # before each run, not timed
    # check: ./self-test         # an arm that fails this is not measured
    # timeout: 60"""


def render(draft: Draft, image: str | None, failing: Collection[str] = ()) -> str:
    """The scenarios named in `failing` are commented out."""
    return "\n".join(_lines(draft, image, failing)) + "\n"


def _lines(draft: Draft, image: str | None, failing: Collection[str]) -> Iterator[str]:
    yield f"# How abtest builds and measures this {f'{draft.kind} project'.strip()}. Commands are shell lines.\n"
    yield "# Build and run in Docker: a bundled image, a folder with a Dockerfile, or an image reference."
    yield f"image: {_value(image)}" if image else f"# image: {draft.image}"
    yield "\n# Runs at the top of a clean copy of the committed files."
    yield f"build: {_value(draft.build)}" if draft.build else "# build: make"
    if draft.incremental:
        yield "# It tracks its dependencies, so only what a patch changes is built again.\nincremental: true"
    if draft.env:
        yield f"env: {json.dumps(draft.env)}"
    if draft.fetch:
        yield "\n# Runs once for each state of the files in `locks`. It is the only step with a network."
        yield f"fetch: {_value(draft.fetch)}\nlocks: {_list(draft.locks)}"
    yield "\n# What the scenarios need from the built tree. Default: all of it."
    yield f"artifacts: {_list(draft.artifacts)}" if draft.artifacts else "# artifacts: [app]"
    yield "\n# Inputs and scripts from beside this file, as $ABTEST_FILES/bench/. No patch can change them."
    yield "# files: [bench/]\n\nscenarios:"
    for scenario in draft.scenarios:
        yield textwrap.indent(_scenario(scenario), "  # " if scenario.name in failing else "  ")
    if not draft.scenarios:
        yield "  main:\n    # The command to measure. Runs of 10 to 100 ms give the tightest intervals for the time."
        yield "    # run: ./app input.dat\n    metric: wall"
    yield _OTHER_KEYS


def _scenario(scenario: Proposal) -> str:
    return f"{_value(scenario.name)}:\n  run: {_value(scenario.run, '    ')}\n  metric: {scenario.metric}"


def _list(items: tuple[str, ...]) -> str:
    written = (item if re.fullmatch(r"(?!null$)[A-Za-z][\w./-]*", item) else json.dumps(item) for item in items)
    return f"[{', '.join(written)}]"


def _value(text: str, indent: str = "  ") -> str:
    if "\n" in text and text == text.strip() and text.replace("\n", "").isprintable():
        return "|-\n" + textwrap.indent(text, indent)
    is_plain = re.fullmatch(r"""[\w./](?:[\w ./=$&"'<>;,-]|:(?! ))*""", text) and text.strip(" :") == text
    return text if is_plain and text.lower() != "null" else json.dumps(text, ensure_ascii=False)
