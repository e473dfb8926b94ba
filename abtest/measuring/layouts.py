"""Which binaries of a set of builds get fresh layouts."""

from collections.abc import Sequence

from abtest.model import Build


class LayoutPolicy:
    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self.fixed: dict[str, str] = {}  # binaries that have been in a trial and cannot vary, and why
        self._varied: set[str] = set()

    def varying(self, builds: Sequence[Build]) -> list[str]:
        """The binaries that layouts would relink in a trial of these builds."""
        unmoved = self.unmoved(builds)
        return [path for path in _differing(builds) if path not in unmoved]

    def unmoved(self, builds: Sequence[Build]) -> dict[str, str]:
        """The binaries that differ among these builds and cannot vary, and why."""
        reasons = {}
        for path in _differing(builds):
            own = [build.binaries[path].fixed for build in builds if path in build.binaries]
            reason = self.fixed.get(path) or next(filter(None, own), None)
            if reason or not self._enabled:
                reasons[path] = reason if reason and self._enabled else "--no-layouts was given"
        return reasons

    def varied(self) -> list[str]:
        return sorted(self._varied - self.fixed.keys())

    def note_trial(self, builds: Sequence[Build]) -> None:
        self.fixed.update(self.unmoved(builds))
        self._varied.update(self.varying(builds))

    def note_unmovable(self, path: str, reason: str) -> None:
        self.fixed[path] = reason


def _differing(builds: Sequence[Build]) -> list[str]:
    """A binary that is the same in every arm is placed the same in every arm, and can fake nothing."""
    differing = []
    for path in sorted({path for build in builds for path in build.binaries}):
        contents = {build.binaries[path].content if path in build.binaries else None for build in builds}
        if len(contents) > 1:
            differing.append(path)
    return differing
