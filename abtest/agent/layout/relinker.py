"""Give the binaries of a trial's arms their layout."""

from __future__ import annotations

import queue
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Iterator, Mapping, NamedTuple

from ..cache.area import Area
from ..protocol import CannotMove, LayoutSpec
from ..system import host
from .link import Paddings, RecordedLink, RelinkFailed
from .padding import Member
from .pairing import Pairing
from .survey import PAGE, Region, survey

# Where Linux on x86-64 would load a program, and how many bytes above that it may draw.
_LOWEST_ADDRESS, _RANGE = 0x5555_5560_0000, 1 << 40
# A search goes through many builds, and a large program's survey takes megabytes.
_SURVEYS_KEPT = 24


class Linked(NamedTuple):
    content: bytes
    has_address: bool  # it is a program, and loads at the trial's address


class Relinker:
    def __init__(self, area: Area) -> None:
        self.area = area
        self.parsed: dict[str, list[Member]] = {}
        self.surveys: dict[str, list[Region]] = {}  # by the binary's blob, the longest unused first
        self.pairings: dict[str, Pairing] = {}  # by path: that of the last trial
        self.folders: queue.Queue[str] = queue.Queue()
        self.workers = len(host.cores())
        for number in range(self.workers):
            self.folders.put(area.slot("l", number))

    def draw(self, records: Mapping[str, Mapping[str, Any]], layout: LayoutSpec) -> dict[tuple[str, str], Linked]:
        """`records` has the link of each binary by its path and blob, and so does the result."""
        links = {
            (path, blob): RecordedLink(self.area, record, self.parsed)
            for path, by_blob in records.items()
            for blob, record in by_blob.items()
        }
        with ThreadPoolExecutor(self.workers) as pool:
            surveys = dict(zip(links, pool.map(self._survey, links, links.values())))
            linking = {}
            for path, by_blob in records.items():
                alike = {blob: surveys[path, blob] for blob in by_blob}
                address = _address(alike, layout) if all(links[path, b].takes_an_address for b in alike) else None
                if path not in self.pairings or self.pairings[path].surveys.keys() != alike.keys():
                    self.pairings[path] = Pairing(alike)
                for blob, paddings in self.pairings[path].draw(layout).items():
                    linking[path, blob] = pool.submit(self._link, path, links[path, blob], paddings, address)
            linked = {key: future.result() for key, future in linking.items()}
        for blob in list(self.surveys)[:-_SURVEYS_KEPT]:
            del self.surveys[blob]
        return linked

    def _survey(self, key: tuple[str, str], link: RecordedLink) -> list[Region]:
        path, blob = key
        regions = self.surveys.pop(blob, None)
        if regions is None:
            with self._folder_for(path) as folder:
                regions = survey(link, folder)
        self.surveys[blob] = regions
        return regions

    def _link(self, path: str, link: RecordedLink, paddings: Paddings, address: int | None) -> Linked:
        with self._folder_for(path) as folder:
            return Linked(link.run(folder, paddings, address), address is not None)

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
