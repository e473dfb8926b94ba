"""A generated project, and the changes that can be made to it.

Its program prints its cost, which is a sum of terms. Each term reaches the program by another road: a source file, a
header, a compiler's flag, the input of a generator, a file that the build finds by itself.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

GAP = "\n" * 8  # keeps two changes in separate hunks
LINK = "-> "  # a file whose text starts so is a symbolic link


class Terms:
    """The numbers of one tree. Those that have not been changed have their first values."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._values: dict[str, int] = {}
        self._earlier: dict[str, int] = {}
        self._switches: set[str] = set()

    def __getitem__(self, name: str) -> int:
        """All have three digits, so that a change keeps a file's length."""
        return self._values.setdefault(name, self._rng.randrange(100, 500))

    def is_on(self, name: str) -> bool:
        self._switches.add(name)
        return bool(self._values.setdefault(name, self._rng.random() < 0.3))

    def change_one(self) -> str:
        """Sometimes it goes back to an earlier value, which a cache may still know."""
        if self._earlier and self._rng.random() < 0.15:
            name = self._rng.choice(sorted(self._earlier))
            value = self._earlier[name]
        else:
            name = self._rng.choice(sorted(self._values))
            value = 1 - self._values[name] if name in self._switches else self._rng.randrange(500, 1000)
        self._earlier[name], self._values[name] = self._values[name], value
        return name


@dataclass(frozen=True)
class Kind:
    files: Callable[[Terms], dict[str, str]]
    build: str
    run: str
    artifacts: list[str]
    env: dict[str, str] = field(default_factory=dict)


def optional(is_there: bool, files: dict[str, str]) -> dict[str, str]:
    return files if is_there else {}
