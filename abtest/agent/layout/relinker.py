"""Give the binaries of a trial's arms their layout."""

from __future__ import annotations

import os
import queue
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Iterator, Mapping, NamedTuple

from ..cache import pieces
from ..cache.area import Area
from ..cache.folders import remove
from ..protocol import CannotMove, LayoutSpec
from ..system import host
from .link import Paddings, RecordedLink, RelinkFailed, is_gnu_linker
from .padding import Member
from .pairing import Pairing
from .survey import PAGE, Region, survey

# Where Linux on x86-64 would load a program, and how many bytes above that it may draw.
_LOWEST_ADDRESS, _RANGE = 0x5555_5560_0000, 1 << 40
# A search goes through many builds, and a large program's survey takes megabytes.
_SURVEYS_KEPT = 24
_LARGE = 2000  # functions


class Linked(NamedTuple):
    file: str  # until the relinker discards it
    folders: tuple[str, ...]  # that it may name in place of the build path
    has_address: bool  # it is a program, and loads at the trial's address

    def naming(self, build_path: str) -> Iterator[bytes]:
        data = pieces.of(self.file)
        for folder in (folder for folder in self.folders if folder != build_path):
            data = pieces.replaced(data, os.fsencode(folder), os.fsencode(build_path))
        return data


class _Surveyed(NamedTuple):
    link: RecordedLink
    regions: list[Region]


class Relinker:
    def __init__(self, area: Area) -> None:
        self.area = area
        self.outputs = os.path.join(area.run, "linked")
        self.parsed: dict[str, list[Member]] = {}
        self.surveys: dict[str, _Surveyed] = {}  # by the binary's blob, the longest unused first
        self.pairings: dict[str, Pairing] = {}  # by path: that of the last trial
        self.lld: dict[str, str | None] = {}  # by path, so that all arms have one linker
        self.folders: queue.Queue[str] = queue.Queue()
        self.workers = len(host.cores())
        for number in range(self.workers):
            self.folders.put(area.slot("l", number))

    def draw(self, records: Mapping[str, Mapping[str, Any]], layout: LayoutSpec) -> dict[tuple[str, str], Linked]:
        """`records` has the link of each binary by its path and blob, and so does the result."""
        keys = [(path, blob) for path, by_blob in records.items() for blob in by_blob]
        for path in records.keys() - self.lld.keys():
            self.lld[path] = self._lld_if_it_serves(path, next(iter(records[path].values())))
        with ThreadPoolExecutor(self.workers) as pool:
            surveying = {
                (path, blob): pool.submit(self._surveyed, path, blob, records[path][blob]) for path, blob in keys
            }
            surveyed = {key: future.result() for key, future in surveying.items()}
            linking = {}
            for path, by_blob in records.items():
                links = {blob: surveyed[path, blob].link for blob in by_blob}
                alike = {blob: surveyed[path, blob].regions for blob in by_blob}
                address = _address(alike, layout) if all(link.takes_an_address for link in links.values()) else None
                if path not in self.pairings or self.pairings[path].surveys != alike:
                    self.pairings[path] = Pairing(alike)
                for blob, paddings in self.pairings[path].draw(layout).items():
                    linking[path, blob] = pool.submit(self._link, path, links[blob], paddings, address)
            linked = {key: future.result() for key, future in linking.items()}
        for blob in list(self.surveys)[: -max(_SURVEYS_KEPT, len(keys))]:
            del self.surveys[blob]
        return linked

    def _lld_if_it_serves(self, path: str, record: dict[str, Any]) -> str | None:
        """It links a large program several times faster than GNU ld. It must keep the same sections."""
        lld = shutil.which("ld.lld")
        if not (lld and record["functions"] > _LARGE and is_gnu_linker(record["linker"])):
            return None
        kept = []
        for linker in (lld, None):
            try:
                with self._folder_for(path) as folder:
                    regions = survey(RecordedLink(self.area, record, self.parsed, linker), folder)
            except CannotMove:
                return None
            kept.append({piece.id for region in regions for piece in region.pieces if piece.name != b".init"})
        return lld if kept[0] == kept[1] else None

    def _surveyed(self, path: str, blob: str, record: dict[str, Any]) -> _Surveyed:
        """Two builds can make one binary from inputs of other names, so a survey stays with the link that it is of."""
        known = self.surveys.pop(blob, None)
        if known is None:
            link = RecordedLink(self.area, record, self.parsed, self.lld[path])
            with self._folder_for(path) as folder:
                known = _Surveyed(link, survey(link, folder))
        self.surveys[blob] = known
        return known

    def _link(self, path: str, link: RecordedLink, paddings: Paddings, address: int | None) -> Linked:
        with self._folder_for(path) as folder:
            kept = os.path.join(self.outputs, os.urandom(8).hex())
            os.makedirs(self.outputs, exist_ok=True)
            os.rename(link.run(folder, paddings, address), kept)
            return Linked(kept, (folder, link.tree), address is not None)

    def discard(self) -> None:
        """What has been linked, before the system writes it to the disk during a measurement."""
        remove(self.outputs)

    @contextmanager
    def _folder_for(self, path: str) -> Iterator[str]:
        folder = self.folders.get()
        try:
            yield folder
        except RelinkFailed as error:
            raise CannotMove(path, str(error)) from None
        finally:
            self.folders.put(folder)


def _address(surveys: dict[str, list[Region]], layout: LayoutSpec) -> int | None:
    if not layout["draws_addresses"]:
        return None
    step = max(PAGE, *(piece.align for regions in surveys.values() for each in regions for piece in each.pieces))
    return _LOWEST_ADDRESS + random.Random(f"address {layout['seed']}").randrange(0, _RANGE, step)
