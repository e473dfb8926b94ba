"""Layouts for Go: each function is declared longer than it is, and Go's own linker leaves the gap."""

from __future__ import annotations

import os
import random
from concurrent.futures import Executor, Future
from typing import Any, Mapping

from ..cache.area import Area
from ..cache.folders import remove
from ..protocol import LayoutSpec
from . import go_objects
from .link import run_linker
from .survey import rounded_up
from .toolchain import Linked, LinkFolders, Records

_ALIGNMENT = 32  # of Go's functions on x86-64, and a multiple of that elsewhere

Sizes = Mapping[bytes, int]  # by function


class GoToolchain:
    def __init__(self, area: Area, folders: LinkFolders) -> None:
        self.area = area
        self.folders = folders

    def draw(self, path: str, records: Records, layout: LayoutSpec, pool: Executor) -> dict[str, Future[Linked]]:
        """A function gets the room of its largest version and the same gap in every arm, so that accidents cancel."""
        largest: dict[bytes, int] = {}
        for blob in {record["inputs"][name] for record in records.values() for name in record["padded"]}:
            for function in go_objects.functions(self.area.blobs.get(blob)[:]):
                largest[function.name] = max(function.size, largest.get(function.name, 0))
        rng = random.Random(f"go {layout['seed']}")
        sizes = {
            name: rounded_up(size, _ALIGNMENT) + rng.randrange(0, layout["widest"], _ALIGNMENT)
            for name, size in sorted(largest.items())
        }
        return {blob: pool.submit(self._link, path, record, sizes) for blob, record in records.items()}

    def _link(self, path: str, record: Mapping[str, Any], sizes: Sizes) -> Linked:
        with self.folders.one_for(path) as folder:
            remove(folder)
            os.makedirs(folder)
            files = {name: self._archive(record, name, sizes, folder) for name in record["inputs"]}
            main, settings, output = files.pop(""), os.path.join(folder, "importcfg"), os.path.join(folder, "linked")
            with open(settings, "wb") as file:
                lines = [*(f"packagefile {name}={file}" for name, file in files.items()), *record["settings"]]
                file.write(os.fsencode("\n".join(lines) + "\n"))
            command = [record["linker"], "-o", output, "-importcfg", settings, *record["arguments"], "-w", main]
            run_linker(self.area, folder, command, folder, record["env"])
            return Linked(self.folders.keep(output), (record["tree"],), has_address=False)

    def _archive(self, record: Mapping[str, Any], package: str, sizes: Sizes, folder: str) -> str:
        """The path of a package's archive. Go's linker goes by the ending of its name."""
        blob = record["inputs"][package]
        path = os.path.join(folder, blob + ".a")
        if os.path.lexists(path):  # the main package has two names
            return path
        if package not in record["padded"]:
            os.symlink(self.area.blobs.path(blob), path)
            return path
        archive = bytearray(self.area.blobs.get(blob)[:])
        for function in list(go_objects.functions(bytes(archive))):
            go_objects.set_size(archive, function, sizes[function.name])
        with open(path, "wb") as file:
            file.write(archive)
        return path
