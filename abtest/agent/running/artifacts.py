"""A build's files, and what every trial asks about them. Each answer is worked out once."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from ..cache.folders import FileList, listing_of
from . import own_code


class Artifacts:
    def __init__(self, manifest: dict[str, Any]) -> None:
        self.files: FileList = listing_of(manifest["files"])
        self.links: dict[str, Any] = manifest["links"]
        self.digest: str = manifest["digest"]
        self.fetch: str | None = manifest["fetch"]
        self._unlike: dict[Artifacts, set[str]] = {self: set()}

    @cached_property
    def modules(self) -> dict[str, str]:
        return own_code.python_modules(self.files)

    @cached_property
    def import_folders(self) -> list[str]:
        return own_code.import_folders(self.files, self.modules)

    def unlike(self, other: Artifacts) -> set[str]:
        """The paths at which the two differ, if only in a time."""
        if other not in self._unlike:
            paths = {path for path, entry in self.files.items() if other.files.get(path) != entry}
            self._unlike[other] = other._unlike[self] = paths | (other.files.keys() - self.files.keys())
        return self._unlike[other]

    def other_content(self, other: Artifacts) -> set[str]:
        return {path for path in self.unlike(other) if self._blob(path) != other._blob(path)}

    def _blob(self, path: str) -> str | None:
        return self.files[path].blob if path in self.files else None
