"""An arm's folder, from trial to trial. In a large one, only what has changed is looked at."""

from __future__ import annotations

import os
import stat
from typing import Collection

from ..cache.folders import Folder
from ..system import inotify
from .artifacts import Artifacts

# To look at so many files takes about as long as the rest of a trial's set-up.
_FEW_FILES = 2000


class Slot:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.held: Artifacts | None = None
        self.scenario = ""  # that has run in it since
        self.watch: inotify.Watch | None = None
        self.folders: set[str] = set()  # that are watched
        # By scenario and build: whether the watch saw all that their first trial changed. It misses writes through a
        # hard link.
        self.is_seen: dict[tuple[str, str], bool] = {}

    def fill(self, artifacts: Artifacts, scenario: str, fresh: Collection[str], left_out: Collection[str]) -> None:
        """`fresh` paths are written anew. `left_out` ones are the caller's to write."""
        paths = self._differing(artifacts)
        self.held = None  # should this be cut short
        for path in fresh:
            self.folder.written.pop(path, None)
        if paths is None:
            self.folder.become({path: entry for path, entry in artifacts.files.items() if path not in left_out})
            self._watch_anew(artifacts)
        else:
            paths.update(fresh, left_out)
            self.folder.mend(
                {p: artifacts.files[p] for p in paths if p in artifacts.files and p not in left_out}, paths
            )
            self._watch_folders(artifacts, paths)
        self.held, self.scenario = artifacts, scenario

    def _differing(self, artifacts: Artifacts) -> set[str] | None:
        """From what the folder is to hold; None if any path may."""
        changed = self.watch.seen() if self.watch else None
        if changed is None or self.held is None:
            return None
        last = self.scenario, self.held.digest
        if last not in self.is_seen:
            self.is_seen[last] = all(map(self.folder.is_untouched, self.folder.written.keys() - changed))
        if not (self.is_seen[last] and changed.isdisjoint(self.folders)):
            return None
        paths = changed | self.held.unlike(artifacts)
        self.folders -= paths  # those that only the last build had
        return paths

    def _watch_anew(self, artifacts: Artifacts) -> None:
        if self.watch:
            self.watch.end()
        self.watch = inotify.Watch(inotify.CHANGED, self.folder.path) if len(artifacts.files) > _FEW_FILES else None
        self.folders = set()
        self._watch_folders(artifacts, artifacts.files)

    def _watch_folders(self, artifacts: Artifacts, paths: Collection[str]) -> None:
        """Those of these paths. What has been written here so far is no change."""
        if self.watch is None:
            return
        for path in (path for path in paths if path in artifacts.files):
            folder = path if stat.S_ISDIR(artifacts.files[path].mode) else os.path.dirname(path)
            while folder not in self.folders:
                self.folders.add(folder)
                self.watch.add(folder)
                folder = os.path.dirname(folder)
        self.watch.seen()
