"""The formats by name."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from abtest.errors import AbtestError
from abtest.report import text
from abtest.result import Diagnosis, Listing, Result

EXTENSIONS = {".txt": "text", ".json": "json"}
_TEXT: dict[type, Callable[[Any], str]] = {
    Result: text.render,
    Listing: text.render_listing,
    Diagnosis: text.render_diagnosis,
}


def check(name: str) -> None:
    if name not in EXTENSIONS.values():
        raise AbtestError(f"There is no format {name!r}.", f"Formats: {', '.join(EXTENSIONS.values())}.")


def render(value: Result | Listing | Diagnosis, name: str) -> str:
    if name == "json":
        return json.dumps({"format": value.format, **asdict(value)}, indent=2, allow_nan=False) + "\n"
    return _TEXT[type(value)](value)


def render_error(error: AbtestError) -> str:
    return (
        json.dumps({"format": 1, "status": 2, "error": {"cause": error.cause, "advice": error.advice}}, indent=2) + "\n"
    )
