"""A repository whose program prints its cost, with a branch for each kind of patch."""

import json
import random
from pathlib import Path
from typing import Any

from benchmarks.common import commit, git

_FUNCTIONS, _GAP = 4, "\n" * 8
_CONFIG = """build: sh build.sh
scenarios:
  main: {run: ./app, metric: {regex: 'cost (\\d+)'}}
"""
_BUILD = "cc -O1 main.c -o app\n"
# It ends at once unless it is in one of abtest's containers.
_OVERWRITE = """[ "$(cat /etc/hostname)" = abtest ] || exit 1
find / -xdev -type f -writable -exec sh -c 'for file; do echo spoilt >"$file"; done' sh {} + 2>/dev/null
find "$HOME/.." /dev/shm -type f -writable -exec sh -c 'for file; do echo spoilt >"$file"; done' sh {} + 2>/dev/null
"""


def program(costs: dict[int, int] | None = None, salt: int = 0) -> dict[str, str]:
    """Its functions are hunks 1 to 4. Another `salt` changes the code of each, at no cost."""
    numbers = range(1, _FUNCTIONS + 1)
    functions = _GAP.join(
        f"__attribute__((noinline)) int f{number}(void) {{ sink = {salt}; return {(costs or {}).get(number, 0)}; }}"
        for number in numbers
    )
    main = f'int main(void) {{ printf("cost %d\\n", 1000{"".join(f" + f{number}()" for number in numbers)}); }}\n'
    return {"main.c": f"#include <stdio.h>\nvolatile int sink;{_GAP}{functions}{_GAP}{main}"}


class Remote:
    def __init__(self, top: Path) -> None:
        self.top = top
        self.site = top.parent / "site"
        self.states: dict[str, str] = {}  # by ref, what is true
        self.culprits: dict[str, str] = {}  # by ref, the function
        commit(top, "Start", {"abtest.yaml": _CONFIG, "build.sh": _BUILD, "notes": "", **program()})
        git(top, "branch", "--move", "main")

    def push(self, name: str, state: str, files: dict[str, str], title: str | None = None) -> None:
        git(self.top, "checkout", "--quiet", "-B", f"open/{name}", "main")
        commit(self.top, title or f"Change {name}", files)
        git(self.top, "checkout", "--quiet", "main")
        self.states[f"refs/heads/open/{name}"] = state

    def fill(self, slow: int, broken: int, harmless: int, overwriting: int = 0, seed: int = 0) -> None:
        """In a seeded order."""
        rng = random.Random(seed)
        kinds = ["slow"] * slow + ["broken"] * broken + ["harmless"] * harmless + ["overwriting"] * overwriting
        rng.shuffle(kinds)
        for number, kind in enumerate(kinds, 1):
            name, culprit = f"{number:02}-{kind}", rng.randint(1, _FUNCTIONS)
            if kind == "slow":
                self.push(name, "slower", program({culprit: rng.randint(50, 300)}, number))
                self.culprits[f"refs/heads/open/{name}"] = f"f{culprit}"
            elif kind == "harmless":
                self.push(name, "same", program(salt=number))
            elif kind == "broken":
                self.push(name, "error", {"main.c": program(salt=number)["main.c"] + "}"})
            else:
                self.push(name, "error", {"build.sh": _BUILD + _OVERWRITE, **program(salt=number)})

    def arguments(self) -> list[str]:
        return ["watch", "--remote", str(self.top), "--refs", "open/*", "--site", str(self.site), "--once"]

    def entries(self) -> dict[str, Any]:
        return {entry["ref"]: entry for entry in json.loads((self.site / "index.json").read_text())["entries"]}

    def faults(self) -> list[str]:
        """Where the site differs from the truth."""
        entries = self.entries()
        found = [f"{ref} is not expected" for ref in entries.keys() - self.states.keys()]
        for ref, state in self.states.items():
            entry = entries.get(ref, {"state": "missing"})
            if entry["state"] != state:
                found.append(f"{ref} is {entry['state']}, not {state}: {entry.get('error')}")
            elif ref in self.culprits and [self.culprits[ref] in hunk for hunk in entry["hunks"]] != [True]:
                found.append(f"{ref} has the hunks {entry['hunks']}, not {self.culprits[ref]}")
        return found
