"""Jobs, their results and their errors as lines of JSON."""

import json
from dataclasses import asdict, is_dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from abtest.errors import AbtestError
from abtest.execution import jobs

_KINDS = {name: kind for name, kind in vars(jobs).items() if isinstance(kind, type) and is_dataclass(kind)}
_adapter = cache(TypeAdapter)


def encode(value: Any) -> str:
    if isinstance(value, AbtestError):
        return json.dumps({"kind": "AbtestError", "fields": {"cause": value.cause, "advice": value.advice}})
    return json.dumps({"kind": type(value).__name__, "fields": asdict(value)})


def decode(line: str) -> Any:
    message = json.loads(line)
    if message["kind"] == "AbtestError":
        return AbtestError(**message["fields"])
    return _adapter(_KINDS[message["kind"]]).validate_python(message["fields"])
