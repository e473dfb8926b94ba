"""Layouts for gcc, clang and rustc: sections of the objects are lengthened, and the system's linker links them."""

from __future__ import annotations

import random
import shutil
from concurrent.futures import Executor, Future
from typing import Any, Mapping, NamedTuple

from ..cache.area import Area
from ..protocol import CannotMove, LayoutSpec
from .link import Paddings, RecordedLink, is_gnu_linker
from .padding import Member
from .pairing import Pairing
from .survey import PAGE, Region, survey
from .toolchain import Linked, LinkFolders, Records

# Where Linux on x86-64 would load a program, and how many bytes above that it may draw.
_LOWEST_ADDRESS, _RANGE = 0x5555_5560_0000, 1 << 40
# A search goes through many builds, and a large program's survey takes megabytes.
_SURVEYS_KEPT = 24
_LARGE = 2000  # functions


class _Surveyed(NamedTuple):
    link: RecordedLink
    regions: list[Region]


class NativeToolchain:
    def __init__(self, area: Area, folders: LinkFolders) -> None:
        self.area = area
        self.folders = folders
        self.parsed: dict[str, list[Member]] = {}
        self.surveys: dict[str, _Surveyed] = {}  # by the binary's blob, the longest unused first
        self.pairings: dict[str, Pairing] = {}  # by path: that of the last trial
        self.lld: dict[str, str | None] = {}  # by path, so that all arms have one linker

    def draw(self, path: str, records: Records, layout: LayoutSpec, pool: Executor) -> dict[str, Future[Linked]]:
        if path not in self.lld:
            self.lld[path] = self._lld_if_it_serves(path, next(iter(records.values())))
        surveying = {blob: pool.submit(self._surveyed, path, blob, record) for blob, record in records.items()}
        surveyed = {blob: future.result() for blob, future in surveying.items()}
        alike = {blob: each.regions for blob, each in surveyed.items()}
        address = _address(alike, layout) if all(each.link.takes_an_address for each in surveyed.values()) else None
        if path not in self.pairings or self.pairings[path].surveys != alike:
            self.pairings[path] = Pairing(alike)
        for blob in list(self.surveys)[: -max(_SURVEYS_KEPT, len(records) * len(layout["files"]))]:
            del self.surveys[blob]
        return {
            blob: pool.submit(self._link, path, surveyed[blob].link, paddings, address)
            for blob, paddings in self.pairings[path].draw(layout).items()
        }

    def _lld_if_it_serves(self, path: str, record: Mapping[str, Any]) -> str | None:
        """It links a large program several times faster than GNU ld. It must keep the same sections."""
        lld = shutil.which("ld.lld")
        if not (lld and record["functions"] > _LARGE and is_gnu_linker(record["linker"])):
            return None
        kept = []
        for linker in (lld, None):
            try:
                with self.folders.one_for(path) as folder:
                    regions = survey(RecordedLink(self.area, record, self.parsed, linker), folder)
            except CannotMove:
                return None
            kept.append({piece.id for region in regions for piece in region.pieces if piece.name != b".init"})
        return lld if kept[0] == kept[1] else None

    def _surveyed(self, path: str, blob: str, record: Mapping[str, Any]) -> _Surveyed:
        """Two builds can make one binary from inputs of other names, so a survey stays with the link that it is of."""
        known = self.surveys.pop(blob, None)
        if known is None:
            link = RecordedLink(self.area, record, self.parsed, self.lld[path])
            with self.folders.one_for(path) as folder:
                known = _Surveyed(link, survey(link, folder))
        self.surveys[blob] = known
        return known

    def _link(self, path: str, link: RecordedLink, paddings: Paddings, address: int | None) -> Linked:
        with self.folders.one_for(path) as folder:
            kept = self.folders.keep(link.run(folder, paddings, address))
            return Linked(kept, (folder, link.tree), address is not None)


def _address(surveys: dict[str, list[Region]], layout: LayoutSpec) -> int | None:
    if not layout["draws_addresses"]:
        return None
    step = max(PAGE, *(piece.align for regions in surveys.values() for each in regions for piece in each.pieces))
    return _LOWEST_ADDRESS + random.Random(f"address {layout['seed']}").randrange(0, _RANGE, step)
