"""Rules for the package as a whole that import-linter cannot hold."""

import ast
from pathlib import Path

import abtest

SOURCES = {path: path.read_text() for path in Path(abtest.__file__).parent.rglob("*.py")}


def test_the_agent_is_written_in_python_3_8():
    agent = [text for path, text in SOURCES.items() if "agent" in path.parts]
    assert len(agent) > 20 and all(ast.parse(text, feature_version=(3, 8)) for text in agent)
