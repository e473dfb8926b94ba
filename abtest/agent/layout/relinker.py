"""Give the binaries of a trial's arms their layout, each by the toolchain that linked it."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Mapping

from ..cache.area import Area
from ..protocol import CannotMove, LayoutSpec
from ..system import host
from .go import GoToolchain
from .native import NativeToolchain
from .toolchain import LayoutToolchain, Linked, LinkFolders, Records


class Relinker:
    def __init__(self, area: Area) -> None:
        self.workers = len(host.cores())
        self.folders = LinkFolders(area, self.workers)
        self.toolchains: dict[str, LayoutToolchain] = {
            "native": NativeToolchain(area, self.folders),
            "go": GoToolchain(area, self.folders),
        }

    def draw(self, records: Mapping[str, Records], layout: LayoutSpec) -> dict[tuple[str, str], Linked]:
        """`records` has the link of each binary by its path and blob, and so does the result."""
        with ThreadPoolExecutor(self.workers) as pool:
            linking = {
                (path, blob): future
                for path, by_blob in records.items()
                for blob, future in self._toolchain_of(path, by_blob).draw(path, by_blob, layout, pool).items()
            }
            return {key: future.result() for key, future in linking.items()}

    def _toolchain_of(self, path: str, records: Records) -> LayoutToolchain:
        name, *others = {record["toolchain"] for record in records.values()}
        if others:
            raise CannotMove(path, "its builds were linked by different toolchains")
        return self.toolchains[name]

    def discard(self) -> None:
        """What has been linked, before the system writes it to the disk during a measurement."""
        self.folders.discard()
