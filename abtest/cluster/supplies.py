"""What the client gives its workers: trees, contents, and the builds that it keeps for them.

It keeps every build, so that none is lost with the worker that made it, and a resumed experiment gets the same.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from typing import IO, Any

from pydantic import TypeAdapter

from abtest import places
from abtest.agent.cache.area import Area
from abtest.agent.cache.content import Content
from abtest.cluster.messages import Kept, Opening
from abtest.errors import AbtestError
from abtest.execution.building.sources import BATCH
from abtest.execution.building.toolchain import digest
from abtest.execution.jobs import BuildJob, Built
from abtest.series.git.lfs import Contents


class Supplies:
    def __init__(self, opening: Opening, contents: Contents) -> None:
        self._opening = opening
        self._contents = contents
        self._files = lru_cache(maxsize=16)(contents.files)
        self._area = Area(str(places.cache()), scratch="")  # so that `gc` sees them as it does this host's own
        self._arriving: dict[str, IO[bytes]] = {}  # large blobs, by their transfer

    def answer(self, kind: str, question: Sequence[Any]) -> Any:
        """`kind` is that of the worker that asks."""
        match question:
            case ["opening"]:
                return self._opening
            case ["files", tree, known]:
                wanted, had = self._files(tree), self._files(known) if known else {}
                return {path: wanted.get(path) for path in {*wanted, *had} if wanted.get(path) != had.get(path)}
            case ["blobs", names]:
                return self._batch(names)
            case ["piece", name, start]:
                return self._area.blobs.get(name)[start : start + BATCH]
            case ["build", key]:
                return self._kept(kind, key)
            case ["lacking", names]:
                return self._area.blobs.missing(names)
            case ["keep_blobs", blobs]:
                for name, content in blobs.items():
                    self._area.blobs.put(content, name)
            case ["keep_piece", transfer, piece]:
                if transfer not in self._arriving:
                    self._arriving[transfer] = tempfile.TemporaryFile(dir=self._area.blobs.folder)  # noqa: SIM115
                self._arriving[transfer].write(piece)
            case ["keep_pieces_as", transfer, name]:
                with self._arriving.pop(transfer) as arrived:
                    arrived.seek(0)
                    self._area.blobs.put_file(arrived, name)
            case ["keep_build", kept]:
                # Its dependencies are on the workers. To `gc` here they would be missing.
                own = {"fetch": None, "fetched_there": kept.manifest["fetch"], "tree": kept.tree}
                self._area.write("builds", self._name(kind, kept.key), {**kept.manifest, **own})
        return None

    def _batch(self, names: Sequence[str]) -> dict[str, bytes]:
        """The first of them. None, if that one is too large for a message; it is then in the cache."""
        batch, size = {}, 0
        for name in names:
            data = self._source(name) if self._area.blobs.missing([name]) else self._area.blobs.get(name)
            size += len(data)
            if size > BATCH:
                break
            batch[name] = data[:]
        return batch

    def _source(self, name: str) -> Content:
        for _, file in self._contents.blobs([name]):
            if len(data := file.read(BATCH + 1)) <= BATCH:
                return data
            file.seek(0)
            self._area.blobs.put_file(file, name)
        return self._area.blobs.get(name)

    def _kept(self, kind: str, key: str) -> Kept:
        manifest = self._area.read("builds", self._name(kind, key))
        if manifest is None:
            raise AbtestError("A build has gone from this host's cache.", "`abtest resume` makes it again.")
        return Kept(key, manifest["tree"], {**manifest, "fetch": manifest["fetched_there"]})

    def note_built(self, kind: str, job: BuildJob, built: Built) -> None:
        self._area.write("cluster-builds", self._name(kind, *job.product), asdict(Built(built.build)))

    def built(self, kind: str, job: BuildJob) -> Built | None:
        record = self._area.read("cluster-builds", self._name(kind, *job.product))
        if record is None or self._area.read("builds", self._name(kind, record["build"]["key"])) is None:
            return None
        return (
            None
            if self._area.blobs.missing(self._kept(kind, record["build"]["key"]).blobs)
            else TypeAdapter(Built).validate_python(record)
        )

    def _name(self, kind: str, *about: object) -> str:
        return digest(self._opening.experiment, kind, *about)
