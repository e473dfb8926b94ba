"""A request's options as plain values, which can be stored, and as a command line."""

import shlex
from dataclasses import fields
from typing import Any

from abtest.planning.request import Request, address_of, several

_NOT_OPTIONS = ("progress", "set_twice", "tls", "insecure")
_USUAL = Request()


def given(request: Request) -> dict[str, Any]:
    """Those that are not the defaults."""
    options: dict[str, Any] = {}
    for name in (field.name for field in fields(request) if field.name not in _NOT_OPTIONS):
        value, usual = getattr(request, name), getattr(_USUAL, name)
        if value == usual or value is None:
            continue
        if name == "cluster":
            options[name] = address_of(value)
        elif name == "set":
            options[name] = {parameter: str(each) for parameter, each in value.items()}
        elif name == "sweep":
            options[name] = {parameter: list(map(str, values)) for parameter, values in value.items()}
        elif isinstance(value, int | float):
            options[name] = value
        elif usual != ():
            (options[name],) = several(value)
        elif several(value):
            options[name] = several(value)
    return options


def command_line(command: str, request: Request) -> str:
    options = given(request)
    words = ["abtest", command, *options.pop("series", ())]
    for name, value in options.items():
        option = "--" + name.strip("_").replace("_", "-")
        if isinstance(value, bool):
            words.append(option if value else "--no-" + option[2:])
            continue
        if name == "sweep":
            value = {parameter: ",".join(values) for parameter, values in value.items()}
        texts = [str(value).removesuffix(".0")] if isinstance(value, int | float) else several(value)
        words += [word for text in texts for word in (option, text)]
    return shlex.join(words)
