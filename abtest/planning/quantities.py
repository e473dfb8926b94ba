"""Times, sizes and lists of cores, as users write them."""

import math
import re

from abtest.errors import AbtestError

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def seconds(text: object) -> float:
    """`90`, `90s`, `10m` or `1h30m`."""
    written = str(text).strip().lower()
    parts = re.findall(r"(\d+\.?\d*|\.\d+)\s*(?:(ms|s|m|h)(?:ec|in)?)?\s*", written)
    if not re.fullmatch(r"([\d.]+\s*(ms|s|sec|m|min|h)\s*)+|[\d.]+", written) or not any(float(n) for n, _ in parts):
        raise ValueError(f"{text!r} is not a time such as 90s, 10m or 1h")
    return sum(float(number) * _UNITS[unit or "s"] for number, unit in parts)


def budget(text: object, option: str = "budget") -> float:
    try:
        return seconds(text)
    except ValueError as error:
        raise AbtestError(f"--{option}: {error}.") from None


def size(text: str) -> int:
    """`500m` or `1.5GB`, in bytes."""
    found = re.fullmatch(r"(\d+\.?\d*) ?([kmgt]?)(i?b)?", text.strip().lower())
    if found is None:
        raise AbtestError(f"{text!r} is not a size such as 500m or 10g.")
    return int(float(found[1]) * (1 << 10 * " kmgt".index(found[2] or " ")))


def cores(text: str) -> tuple[int, ...]:
    """`2`, `0,1` or `4-7`."""
    parts = [re.fullmatch(r"\s*(\d{1,4})\s*(?:-\s*(\d{1,4})\s*)?", part) for part in text.split(",")]
    ranges = [range(int(part[1]), int(part[2] or part[1]) + 1) if part else range(0) for part in parts]
    if not all(ranges):
        raise AbtestError(f"--cpus {text!r} is not a list of cores.", "Write it as 2, 0,1 or 4-7.")
    return tuple(dict.fromkeys(core for each in ranges for core in each))


def check_percent(option: str, number: float | None) -> None:
    if number is not None and not (math.isfinite(number) and number > 0):
        raise AbtestError(f"--{option} must be a number of percent above zero, not {number:g}.")


def lanes(text: int | str) -> int:
    """`auto` is 0."""
    if not re.fullmatch(r"auto|[1-9]\d{0,3}", str(text)):
        raise AbtestError(f"--lanes {text!r} is not a number of lanes.", "Write it as 4, or as auto.")
    return 0 if text == "auto" else int(text)
