"""Put a build's artifacts, in one layout, into an arm's folder."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from typing import Any

from ..cache.area import Area
from ..cache.folders import FileList, Folder, listing_of
from ..layout.relink import RelinkFailed, check_movement, relink
from ..protocol import CannotMove, LayoutSpec


class Artifacts:
    def __init__(self, manifest: dict[str, Any]) -> None:
        self.files: FileList = listing_of(manifest["files"])
        self.links: dict[str, Any] = manifest["links"]
        self.digest: str = manifest["digest"]
        self.fetch: str | None = manifest["fetch"]


class Placer:
    def __init__(self, area: Area) -> None:
        self.area = area
        self.folders: dict[int, Folder] = {}
        self.seen_to_move: set[str] = set()

    def place(self, slot: int, artifacts: Artifacts, layout: LayoutSpec | None, fresh: set[str]) -> str:
        """Only what differs from the slot's last use is written, and the files in `fresh`.

        A binary that stayed in the page cache would keep its physical pages, and with them an accident
        of speed, from trial to trial.
        """
        area = self.area
        folder = self.folders.setdefault(slot, Folder(area.slot("a", slot), area.blobs, area.build))
        padded = [path for path in layout["files"] if path in artifacts.links] if layout else []
        for path in fresh.intersection(artifacts.links):
            folder.written.pop(path, None)
        folder.become({path: entry for path, entry in artifacts.files.items() if path not in padded})
        for path in padded:
            assert layout is not None
            try:
                content = self._layout(slot, artifacts, path, layout)
            except RelinkFailed as error:
                raise CannotMove(path, str(error)) from None
            folder.write(path, artifacts.files[path]._replace(names_build_path=True), content)
        if sys.platform == "darwin":  # the new path inside them voids their signatures
            edited = [path for path in artifacts.links if artifacts.files[path].names_build_path]
            subprocess.run(["codesign", "--force", "--sign", "-", *edited], cwd=folder.path, capture_output=True)
        return folder.path

    def _layout(self, slot: int, artifacts: Artifacts, path: str, layout: LayoutSpec) -> bytes:
        blob, record = artifacts.files[path].blob, artifacts.links[path]
        seed, widest = f"{layout['seed']} {blob}", layout["widest"]
        kept = os.path.join(self.area.run, "layouts", hashlib.sha256(f"{seed} {widest}".encode()).hexdigest())
        if os.path.exists(kept):
            with open(kept, "rb") as file:
                return file.read()
        scratch = self.area.slot("l", slot)
        content = relink(self.area, record, scratch, seed, widest)
        if path not in self.seen_to_move:
            check_movement(content, relink(self.area, record, scratch, seed + " again", widest))
            self.seen_to_move.add(path)
        if layout["keep"]:
            os.makedirs(os.path.dirname(kept), exist_ok=True)
            with open(f"{kept}.{slot}", "wb") as partial:
                partial.write(content)
            shutil.move(partial.name, kept)
        return content
