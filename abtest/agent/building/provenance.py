"""What each product in a build tree was made from, and so which of them are out of date. Build rules may not know."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Collection, Mapping

from .steps import BuildSteps

_ANYTHING = "/"  # among a product's inputs, if they are not known. No path in the tree is named so


@dataclass
class Provenance:
    inputs: dict[str, frozenset[str]] = field(default_factory=dict)  # by product
    digests: dict[str, str] = field(default_factory=dict)  # by product
    compiled: set[str] = field(default_factory=set)  # products that a compiler wrote
    stale: set[str] = field(default_factory=set)  # products whose inputs have changed since they were made
    known_to_compilers: set[str] = field(default_factory=set)  # files that a compiler has read

    def made_from(self, changed: Collection[str]) -> set[str]:
        reaching = {_ANYTHING, *changed} if changed else set()
        return {path for path, inputs in self.inputs.items() if not reaching.isdisjoint(inputs)}

    def only(self, kept: Collection[str]) -> Provenance:
        """Once all other products are gone."""
        known = [path for path in kept if path in self.inputs]
        return Provenance({path: self.inputs[path] for path in known}, {path: self.digests[path] for path in known})

    def note_build(
        self, steps: BuildSteps, sources: Collection[str], made: Mapping[str, str], present: Collection[str]
    ) -> None:
        """`sources` were changed before the build, and it wrote the files in `made`, which has their digests."""
        gone = {path for path in self.inputs if path not in present}
        rewritten = {path for path, digest in made.items() if self.digests.get(path, digest) != digest}
        self.stale = (self.stale | self.made_from({*sources, *rewritten, *gone})) - gone
        for path in gone:
            del self.inputs[path], self.digests[path]
        for path, digest in made.items():
            product = steps.product(path)
            if product is None and self.digests.get(path) == digest:  # it was only given a new time
                continue
            self.inputs[path], self.digests[path] = product.inputs if product else frozenset([_ANYTHING]), digest
            (self.compiled.add if product and product.is_compiled else self.compiled.discard)(path)
            came_too_early = product and any(
                steps.last_written(other) > product.time for other in rewritten & product.inputs
            )
            (self.stale.add if came_too_early else self.stale.discard)(path)
        self.compiled -= gone
        self.known_to_compilers |= steps.compiled

    def as_json(self) -> dict[str, Any]:
        """Each path is written once, and each list of inputs too."""
        paths = {path: number for number, path in enumerate(frozenset().union(*self.inputs.values()))}
        lists = {inputs: number for number, inputs in enumerate(set(self.inputs.values()))}
        return {
            "paths": list(paths),
            "lists": [[paths[path] for path in inputs] for inputs in lists],
            "products": {path: (lists[inputs], self.digests[path]) for path, inputs in self.inputs.items()},
            "sets": [list(each) for each in (self.compiled, self.stale, self.known_to_compilers)],
        }

    @classmethod
    def from_json(cls, plain: dict[str, Any]) -> Provenance:
        lists = [frozenset(map(plain["paths"].__getitem__, numbers)) for numbers in plain["lists"]]
        compiled, stale, known_to_compilers = map(set, plain["sets"])
        return cls(
            {path: lists[number] for path, (number, _) in plain["products"].items()},
            {path: digest for path, (_, digest) in plain["products"].items()},
            compiled,
            stale,
            known_to_compilers,
        )
