"""`schema`: JSON Schemas, made from the models."""

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from abtest.errors import AbtestError
from abtest.planning.config import Settings
from abtest.result import Result

_MODELS: dict[str, type] = {"result": Result, "config": Settings}


def of(name: str) -> dict[str, Any]:
    if name not in _MODELS:
        raise AbtestError(f"There is no schema {name!r}.", f"Schemas: {', '.join(_MODELS)}.")
    return {"$schema": GenerateJsonSchema.schema_dialect, **TypeAdapter(_MODELS[name]).json_schema()}
