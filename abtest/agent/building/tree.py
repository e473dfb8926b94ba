"""One recipe's build tree, from build to build. Whatever it holds after a build, a clean build would have made too."""

from __future__ import annotations

import glob
import hashlib
import os
import stat
import time
from typing import Collection

from ..cache import pieces
from ..cache.area import Area
from ..cache.folders import FileList, Folder, listing_of, remove, sizes_and_times, walk
from ..tracing import tracer
from . import cargo
from .includes import IncludeSearch
from .provenance import Provenance
from .steps import BuildSteps

_STATE = "state"
_NEVER_BUILT = ""  # in the place of a source's blob, so that the next build takes it for changed


class BuildTree:
    """It is at one fixed path while it is built, and is parked in its home between builds."""

    def __init__(self, area: Area, key: str) -> None:
        self.area = area
        self.home = area.folder("workspaces", key)
        self.links = os.path.join(self.home, "links")  # the record of each link
        self.folder = Folder(area.build, area.blobs, area.stored_build)
        state = area.read(self.home, _STATE) or {}
        self.listing = listing_of(state.get("listing", {}))
        self.provenance = Provenance.from_json(state["provenance"]) if state else Provenance()
        self.sizes: dict[str, list[int]] = state.get("sizes", {})  # of the files, as the last build left them
        self.ever_read: set[str] = set(state.get("ever_read", ()))
        self.includes = IncludeSearch(area, self.home)
        self.embeds_files: bool = state.get("embeds_files", False)  # a source has had the assembler's `.incbin`
        # Whether building on top of a clean build has been seen to repeat it. None if that has not been tried.
        self.repeats: bool | None = state.get("repeats")
        self.has_debug_information: bool = state.get("has_debug_information", False)
        self.origin: str = state.get("origin", "")  # the key of its last clean build
        self._changed: list[str] = []  # sources, before the build that is under way
        self._deleted: set[str] = set()  # products, likewise
        self._is_change_built = False  # the build command has run since those sources were changed

    def take_out(self) -> None:
        """A build that is cut short never parks its tree, so its half-made files are never built upon."""
        parked = os.path.join(self.home, "tree")
        is_intact = os.path.isdir(parked) and self.sizes == sizes_and_times(parked)
        if not (is_intact and all(map(self.area.load, glob.glob(glob.escape(self.links) + "/*.json")))):
            self.provenance = Provenance()
        os.makedirs(self.area.run, exist_ok=True)
        remove(self.area.build)
        if os.path.isdir(parked):
            os.rename(parked, self.area.build)

    def park(self) -> None:
        state = {
            "listing": self.listing,
            "provenance": self.provenance.as_json(),
            "sizes": self.sizes,
            "ever_read": list(self.ever_read),
            "embeds_files": self.embeds_files,
            "repeats": self.repeats,
            "has_debug_information": self.has_debug_information,
            "origin": self.origin,
        }
        self.area.write(self.home, _STATE, state)
        os.rename(self.area.build, os.path.join(self.home, "tree"))

    def changed_by(self, listing: FileList) -> list[str]:
        known = self.listing
        return [path for path, entry in listing.items() if path not in known or known[path][:2] != entry[:2]]

    def holds(self, listing: FileList) -> bool:
        """Its last build was of just these sources, and can be measured."""
        is_usable = bool(self.provenance.inputs) and not self.has_debug_information
        return is_usable and listing.keys() == self.listing.keys() and not self.changed_by(listing)

    def can_be_updated_to(self, listing: FileList) -> bool:
        """A changed file must have been read by a compiler, or by nothing, and the build must not write to it."""
        provenance = self.provenance
        if not provenance.inputs or self.repeats is False or listing.keys() != self.listing.keys():
            return False
        return all(
            (path in provenance.known_to_compilers or self._is_unused(path))
            and path not in provenance.inputs
            and listing[path].mode == self.listing[path].mode
            for path in self.changed_by(listing)
        )

    def _is_unused(self, path: str) -> bool:
        """As a document is. What is read through a link is known by another name."""
        if path in self.ever_read or path not in self.sizes:
            return False
        return os.lstat(os.path.join(self.folder.path, path)).st_nlink == 1

    def update_to(self, listing: FileList, changed: list[str]) -> None:
        """What a compiler has made of the changed files is deleted, since the build's rules may not know of it."""
        self._begin(listing, changed)
        self._deleted = (self.provenance.made_from(changed) & self.provenance.compiled) - listing.keys()
        for path in self._deleted:
            remove(os.path.join(self.folder.path, path))
        self._write_anew(changed)

    def delete_stale_products(self) -> bool:
        """Rules often do not say that a program rests on a library. True if a further build may mend that."""
        stale = self.provenance.stale
        if not stale or not stale <= self.provenance.compiled - self._deleted - self.listing.keys():
            return False
        self._deleted |= stale
        for path in stale:
            remove(os.path.join(self.folder.path, path))
        return True

    def empty_to(self, listing: FileList, fresh: Collection[str] = ()) -> None:
        """The files in `fresh` get the present time, and all others the time that they are listed with."""
        changed = self.changed_by(listing)
        spared = cargo.built_dependencies(self.folder.path, self.sizes if self.provenance.inputs else ())
        if not spared.isdisjoint(self.provenance.made_from(changed) | self.provenance.stale):
            spared = set()
        self.repeats = self.repeats if self.can_be_updated_to(listing) else None  # then the build's rules are the same
        self._begin(listing, changed)
        self.provenance, self._deleted = self.provenance.only(spared), set()
        remove(self.links)
        self.folder.become(listing, spared)
        if fresh:
            self._write_anew(fresh)

    def _begin(self, listing: FileList, changed: list[str]) -> None:
        self.includes.note_sources(listing)
        blobs = (listing[path].blob for path in changed if stat.S_ISREG(listing[path].mode))
        texts = (piece for blob in blobs for piece in self.area.blobs.in_pieces(blob))
        self.embeds_files = self.embeds_files or any(b"incbin" in text or b"INCBIN" in text for text in texts)
        self.listing, self._changed, self._is_change_built = listing, changed, False

    def _write_anew(self, paths: Collection[str]) -> None:
        for path in paths:
            self.folder.write(path, self.listing[path]._replace(mtime=time.time_ns()))
        time.sleep(0.02)  # file times lag the clock by up to a tick, and products must come out newer

    def begin_build(self) -> None:
        os.makedirs(self.links, exist_ok=True)
        # Without a tracer, nothing records what a build has sought, and one that is cut short cannot say so.
        if not tracer.is_available():
            self.includes.start_over()
        self.sizes = sizes_and_times(self.folder.path)

    def note_build(self, steps: BuildSteps | None) -> None:
        """With no steps, nothing is known of this build, and so nothing will be built on top of it."""
        before, self.sizes = self.sizes, sizes_and_times(self.folder.path)
        made = [
            path for path in self.sizes if self.sizes[path] != before.get(path) or (steps and steps.last_written(path))
        ]
        if steps is None:
            self.includes.start_over()
            self.provenance = Provenance(digests={path: self._digest(path) for path in made})
            return
        changed = [] if self._is_change_built else self._changed  # a further build finds the sources as the first did
        self._is_change_built = True
        self.provenance.note_build(steps, changed, {path: self._digest(path) for path in made}, self.sizes)
        self.includes.note_build()
        self.ever_read |= (steps.compiled | steps.interpreted) & self.listing.keys()

    def may_have_hidden_a_header(self) -> bool:
        """The build that has just succeeded has made a file that its own hits in ccache may have overlooked."""
        return self.includes.note_products(self._files_within_reach() - self.listing.keys())

    def _files_within_reach(self) -> set[str]:
        """With those in each folder to which the build has made a symbolic link."""
        paths = set()
        for path, about in walk(self.folder.path):
            paths.add(path)
            full = os.path.join(self.folder.path, path)
            if stat.S_ISLNK(about.st_mode) and path not in self.listing and os.path.isdir(full):
                paths.update(f"{path}/{name}" for _, _, names in os.walk(full) for name in names)
        return paths

    def _digest(self, path: str) -> str:
        """Lanes build at different paths, and that is no difference."""
        digest, own = hashlib.sha1(), os.fsencode(self.folder.path)
        for piece in pieces.replaced(pieces.of(os.path.join(self.folder.path, path)), own, self.folder.build_path):
            digest.update(piece)
        return digest.hexdigest()

    def missed_a_product(self) -> bool:
        """The build did not make again all that was deleted. rustc names its own caches anew each time."""
        return any(path not in self.sizes and "/incremental/" not in path for path in self._deleted)

    def has_stale_generated_file(self) -> bool:
        """A program other than a compiler has read a changed source, and has not run since."""
        return bool(self.provenance.stale & self.provenance.made_from(self._changed))

    def unread(self, steps: BuildSteps) -> list[str]:
        """The changed sources that earlier builds have read, and this one has not. Some cache may stand in for them."""
        return sorted(self.ever_read.intersection(self._changed) - steps.compiled - steps.interpreted)

    def redo_the_change(self) -> None:
        """The next build will take this one's changed sources for changed again."""
        changed = (path for path in self._changed if not stat.S_ISDIR(self.listing[path].mode))
        self.listing = {**self.listing, **{path: self.listing[path]._replace(blob=_NEVER_BUILT) for path in changed}}
