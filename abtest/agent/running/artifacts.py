"""A build's files, and what every trial asks about them. Each answer is worked out once."""

from __future__ import annotations

from typing import Any

from ..cache.folders import FileList, listing_of


class Artifacts:
    def __init__(self, manifest: dict[str, Any]) -> None:
        self.files: FileList = listing_of(manifest["files"])
        self.links: dict[str, Any] = manifest["links"]
        self.digest: str = manifest["digest"]
        self.fetch: str | None = manifest["fetch"]
        self.omitted: dict[str, str] = manifest["omitted"]  # a digest of each other file of the built tree
        self.missed: list[str] = manifest["missed"]  # absent files that the build looked for
        self._unlike: dict[Artifacts, set[str]] = {self: set()}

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
