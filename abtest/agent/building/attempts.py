"""Make one build: on top of the last one where that can be shown to be safe, and else in an emptied tree."""

from __future__ import annotations

import os
from functools import partial
from typing import Any, Callable

from ..cache import disk, pieces
from ..cache.folders import FileList, remove, sizes_and_times
from ..protocol import BuildInputs, BuildKeys, CommandFailed, CommandResult, Refusal, SurroundingsChanged
from ..shell.keeper import Keeper, Tracing
from ..system.fence import Fence
from ..system.processes import LINUX
from ..tracing import notes, outside, tracer
from ..tracing.trace import Process, Trace
from . import cargo, environment, go, manifests, shims, turn_drivers
from .steps import BuildSteps
from .surroundings import Surroundings
from .tree import BuildTree

_TIMEOUT = 6 * 3600

# In a smaller tree, making the library for notes would take longer than it saves.
_FILES_WORTH_NOTING = 100


def run(
    line: str,
    folder: str,
    env: dict[str, str],
    fence: Fence | None,
    tracing: Tracing | None,
    note_end: Callable[[Process], None] | None = None,
) -> tuple[CommandResult, Trace | None]:
    """Run a `build` or a `fetch`, and pass on its output as it comes."""
    keeper = Keeper(folder, env, (), env["TMPDIR"], fence, tracing, note_end=note_end)
    try:
        outcome = keeper.run(line, _TIMEOUT, ("stdout", "merged", "log"))
    finally:
        trace = keeper.end()
    disk.require_room(env["TMPDIR"])
    return outcome, trace


class Attempts:
    def __init__(self, tree: BuildTree, keys: BuildKeys, inputs: BuildInputs, listing: FileList) -> None:
        self.tree = tree
        self.area = tree.area
        self.keys = keys
        self.inputs = inputs
        self.listing = listing
        self.cache = os.path.join(tree.home, "cache")  # the recipe's own
        self._link_inputs = os.path.join(self.area.run, "inputs")  # the blobs that a build's linkers have saved
        self._notes = os.path.join(self.area.run, "notes")
        self._sought_outside: set[str] = set()  # by compilers

    def manifest(self) -> dict[str, Any]:
        """Raises a `Refusal` if the build fails. The tree must have been taken out."""
        if not self.area.is_contained and (path := Surroundings(self.area, self.keys["recipe"]).changed_file()):
            raise SurroundingsChanged(path)
        tree, debug = self.tree, self.inputs["debug"]
        try:
            files = self._on_top() if self._may_build_on_top() else None
            files = self._clean() if files is None else files
        except Refusal:
            tree.redo_the_change()
            raise
        contents = {**{path: entry.blob for path, entry in self.listing.items()}, **tree.provenance.digests}
        if debug and not tree.has_debug_information:  # later builds must not inherit it
            tree.redo_the_change()
        return {
            **manifests.of(self.area, files, tree.links, self.keys["fetch"]),
            "origin": tree.origin,
            "omitted": {path: digest[:16] for path, digest in contents.items() if path not in files},
            "missed": sorted(tree.ever_read.intersection(self.inputs["absent"])),
        }

    def _may_build_on_top(self) -> bool:
        tree, debug = self.tree, self.inputs["debug"]
        if not self.keys["incremental"] or (tree.has_debug_information and not debug):
            return False
        # A build with debug information is never measured, and is checked against the one that was.
        if tree.can_be_updated_to(self.listing) and tree.repeats is None and not debug:
            last_sources = (tree.listing[path].blob for path in tree.changed_by(self.listing))
            if self.area.blobs.missing(filter(None, last_sources)):  # those of a failed build have no blob
                return False  # the check writes the last build's sources again
            tree.repeats = self._repeats_on_top_of_itself()
        return tree.can_be_updated_to(self.listing)

    def _repeats_on_top_of_itself(self) -> bool:
        """Some builds leave a trace, as one that appends to a file does. Then each gives another result."""
        tree = self.tree
        if not all(entry.blob for entry in tree.listing.values() if entry.mtime):  # the last build has failed
            return False
        try:
            before = manifests.artifacts(tree.folder, self.inputs["artifacts"])
            tree.update_to(tree.listing, tree.changed_by(self.listing))
            self._build()
            return not manifests.differing(before, self._artifacts(), self.area.blobs)
        except Refusal:
            return False

    def _on_top(self) -> FileList | None:
        """None if the result cannot be trusted."""
        tree = self.tree
        tree.update_to(self.listing, tree.changed_by(self.listing))
        try:
            steps = self._build()
        except CommandFailed:
            if tree.has_stale_generated_file():  # which may be what the build has failed over
                tree.redo_the_change()
                return None
            raise
        if steps is None or tree.may_have_hidden_a_header() or tree.unread(steps) or not self._catches_up():
            tree.redo_the_change()
            return None
        return self._artifacts()

    def _catches_up(self) -> bool:
        """Have the build make again what it has left out of date. True once nothing is."""
        tree = self.tree
        while not tree.missed_a_product():
            if not tree.delete_stale_products():
                return not tree.provenance.stale
            try:
                if self._build() is None or tree.may_have_hidden_a_header():
                    return False
            except CommandFailed:
                return False
        return False

    def _clean(self) -> FileList:
        tree = self.tree
        tree.has_debug_information, tree.origin = self.inputs["debug"], self.keys["build"]
        changed = tree.changed_by(self.listing)
        tree.empty_to(self.listing)
        steps = self._build()
        is_cached_elsewhere = bool(steps and tree.unread(steps))
        while tree.may_have_hidden_a_header() or is_cached_elsewhere:  # the first cannot hold twice in a row
            # The recipe's own cache is emptied. One elsewhere that goes by times sees that these files are new.
            remove(self.cache)
            tree.empty_to(self.listing, fresh=tree.ever_read.intersection(changed))
            self._build()
            is_cached_elsewhere = False
        return self._artifacts()

    def _artifacts(self) -> FileList:
        return manifests.artifacts(self.tree.folder, self.inputs["artifacts"])

    def _build(self) -> BuildSteps | None:
        """None if it could not be traced."""
        area, tree = self.area, self.tree
        tree.begin_build()
        env = self._environment()
        environment.forget_byte_code(area.build, env)
        tracing: Tracing = "with probes" if self._needs_probes else "without probes"
        own = [area.folder(path) for path in (area.build, self.cache, tree.links, self._link_inputs, self._notes)]
        with area.fence(*own, *environment.writable(area, self.keys["fetch"])) as fence:
            outcome, trace = run(self.inputs["build"] or "", area.build, env, fence, tracing, self._note_end)
        self._store_link_inputs()
        steps = BuildSteps(trace, area.build) if trace else None
        tree.note_build(steps)
        if trace and steps:
            tree.ever_read |= trace.sought(area.build, self.inputs["absent"])
        if not area.is_contained:
            self._note_surroundings(trace, steps, env["PATH"])
        if outcome["status"]:
            raise CommandFailed(outcome)
        return steps

    @property
    def _needs_probes(self) -> bool:
        """In a container, the image's id stands for all that is outside the tree."""
        return not self.area.is_contained or bool(self.inputs["absent"])

    def _store_link_inputs(self) -> None:
        """A build does not write to the store itself, so it cannot change what another has made."""
        for path, (size, _) in sizes_and_times(self._link_inputs).items():
            self.area.blobs.put_pieces(partial(pieces.of, os.path.join(self._link_inputs, path)), size)
        remove(self._link_inputs)

    def _note_end(self, process: Process) -> None:
        """This runs in the tracer. ccache keeps what a compiler has made, even if the build is then cut short."""
        self.tree.includes.note_end(process)
        if self.area.is_contained or not process.is_under_ccache:
            return
        own = self.area.root, self.area.scratch
        paths = process.reads.keys() - self._sought_outside
        if new := {path for path in paths if not path.startswith(own)}:
            self._sought_outside |= new
            sought = Trace([Process(None, process.started, reads=dict.fromkeys(new, process.started))])
            Surroundings(self.area, self.keys["recipe"]).note(outside.used(sought, own, ""), set())

    def _note_surroundings(self, trace: Trace | None, steps: BuildSteps | None, search_path: str) -> None:
        area, own = self.area, (self.area.root, self.area.scratch)
        of_recipe, of_compilers = Surroundings(area, self.keys["recipe"]), Surroundings(area, self.keys["toolchain"])
        if trace is None or steps is None:
            of_recipe.distrust()
            return
        used, written = outside.used(trace, own, search_path), outside.written(trace, own)
        of_recipe.note(used, written)
        of_compilers.note(used & steps.compiler_files, written)

    def _environment(self) -> dict[str, str]:
        area, inputs, keys, tree = self.area, self.inputs, self.keys, self.tree
        env = environment.of_build(area, inputs, keys["fetch"])
        os.makedirs(self.cache, exist_ok=True)
        env["ABTEST_CACHE"] = self.cache
        # ccache itself sees neither what is behind a compiler's wrapper, nor the flags that the shims add there.
        epoch = "" if area.is_contained else Surroundings(area, keys["toolchain"]).epoch()
        env["CCACHE_NAMESPACE"] = f"{keys['toolchain']} {epoch} {inputs['layouts']} {inputs['debug']}"
        # ccache misses a new header that hides another. It hashes this variable, which no C or C++ compiler reads.
        env.setdefault("OBJCPLUS_INCLUDE_PATH", os.path.join(os.devnull, tree.includes.key))
        record_to = (self._link_inputs, tree.links, area.build) if inputs["layouts"] and LINUX else None
        folder = os.path.join(area.run, "shims")
        is_worth_noting = len(tree.listing) >= _FILES_WORTH_NOTING and tracer.is_available()
        if noting := notes.library_for(self._notes, env["PATH"]) if is_worth_noting else None:
            env[notes.VARIABLE] = self._notes
        # Without the preprocessor, ccache would not see an embedded file, and would have no hits after a change of key.
        trusts_lists = tracer.is_available() and not tree.embeds_files
        search_path = env["PATH"]
        key, linking = keys["toolchain"], turn_drivers.for_google_benchmark() if LINUX else ""
        env.update(shims.install(folder, env, key, record_to, inputs["debug"], noting, trusts_lists, linking))
        if noting and self._needs_probes:
            shims.install_for_make(folder, search_path, noting)
        env.update(go.install(folder, env, go.salts(tree.listing, area.blobs, keys["surroundings"]), record_to))
        if LINUX and cargo.has_crates(tree.listing):
            env.update(turn_drivers.for_cargo(folder, env))
        return env
