"""Cargo.toml and pyproject.toml."""

import tomllib
from typing import Any

from abtest.errors import AbtestError
from abtest.projects.checkout import Checkout


def read(checkout: Checkout, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(checkout.text(path))
    except tomllib.TOMLDecodeError as error:
        raise AbtestError(f"{path} could not be read: {error}.", "Correct it, or write abtest.yaml by hand.") from None
