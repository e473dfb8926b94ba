"""`init`: write a first abtest.yaml from the project's own benchmarks, try it, and say what was seen."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from abtest.errors import AbtestError
from abtest.experiments.drafts import Seen, tried
from abtest.planning.request import Request
from abtest.planning.suite import CONFIG
from abtest.progress import Listener
from abtest.projects import config_text, project_types
from abtest.projects.checkout import Checkout
from abtest.projects.draft import Draft, Proposal
from abtest.report.words import counted
from abtest.series.git.origin import Origin

_NEXT = "`abtest compare` judges your uncommitted change, and `abtest compare SERIES` a series."


def write(request: Request, listener: Listener, tries: bool = True) -> str:
    """Returns what to tell the user."""
    origin = Origin(Path(request.repo))
    path = origin.top / CONFIG
    if path.exists():
        raise AbtestError(f"{path} exists already.", "Edit it, or move it away first.")
    trier = _Trier(
        partial(tried, origin=origin, image=request.image, listener=listener), tries and bool(origin.find("HEAD"))
    )
    tracked = origin.git.text("ls-files", "-z") or origin.git.text("ls-files", "-z", "--others", "--exclude-standard")
    checkout = Checkout(tracked.split("\0")[:-1], partial(_read, origin.top), trier.printed_by)
    seen = None if request.run or request.build else trier.best(project_types.with_benchmarks(checkout))
    if seen is None:
        draft = _as_requested(project_types.plain(checkout), request)
        seen = (trier.best([draft]) if draft.scenarios else None) or Seen(draft)
        if seen.failing and not request.run:  # the project's only program may well need arguments
            seen = replace(seen, draft=replace(seen.draft, scenarios=()))
    text = config_text.render(seen.draft, request.image, seen.failing if seen.working else ())
    path.write_text(text, encoding="utf-8", errors="replace")
    return "\n".join([f"Wrote {path}.", *_account(seen, trier.obstacle)])


def _read(top: Path, name: str) -> bytes:
    return (top / name).read_bytes() if (top / name).is_file() else b""


class _Trier:
    def __init__(self, try_draft: Callable[[Draft], Seen], may_try: bool) -> None:
        self._try_draft = try_draft
        self._may_try = may_try
        self.obstacle = ""  # what kept it from trying, or from asking a build system

    def _seen(self, draft: Draft) -> Seen:
        try:
            return self._try_draft(draft) if self._may_try else Seen(draft)
        except AbtestError as error:
            self.obstacle, self._may_try = str(error), False
            return Seen(draft)

    def printed_by(self, draft: Draft) -> str | None:
        seen = self._seen(draft)
        if seen.build_failure and not self.obstacle:
            self.obstacle = f"{draft.kind} could not be asked for the project's programs: {seen.build_failure}"
        return next((found.printed for found in seen.working.values()), None)

    def best(self, drafts: Iterable[Draft]) -> Seen | None:
        """The first of which a scenario works, or else the one that got farthest."""
        failed = []
        for draft in drafts:
            seen = self._seen(draft)
            if seen.failing and draft.artifacts:  # it may lack a file
                seen = max(seen, self._seen(replace(draft, artifacts=())), key=lambda each: len(each.working))
            if seen.working or not self._may_try:
                return seen
            failed.append(seen)
        return max(failed, key=lambda each: (each.build_failure is None, bool(each.draft.fetch)), default=None)


def _as_requested(draft: Draft, request: Request) -> Draft:
    if request.build is not None:
        draft = replace(draft, build=request.build, incremental=False)
    return replace(draft, scenarios=(Proposal("main", request.run),)) if request.run else draft


def _account(seen: Seen, obstacle: str) -> Iterator[str]:
    for scenario in (scenario for scenario in seen.draft.scenarios if scenario.name in seen.working):
        found = seen.working[scenario.name]
        if scenario.metric == "wall":
            yield f"{scenario.name}: `{scenario.run}` ran in {found.seconds:.3g} s, and that time is what is measured."
            yield "  If it runs for a fixed time or does other work than matters, change `metric` or `run`."
        else:
            names = {reading.benchmark or reading.name for reading in found.by_source.values()}
            count = counted(len(names), f"{scenario.metric} benchmark")
            yield f"{scenario.name}: {count} ran in {found.seconds:.1f} s, such as {min(names)}."
    for name, error in seen.failing.items():
        yield f"{name}{' is commented out' * bool(seen.working)}: its {error}"
    if seen.build_failure:
        yield f"At HEAD, its {seen.build_failure}"
    if obstacle and not seen.working:
        yield obstacle
    if not seen.draft.scenarios:
        yield "No benchmark was found that abtest can run. Which command should be measured? Set `run` to it."
    elif seen.working:
        yield _NEXT
    elif seen.failing or seen.build_failure:
        yield "So it does not work yet. Install what is missing, or correct it there; `abtest compare` tries it again."
    else:
        yield f"It has not been tried. It would measure: {'; '.join(each.run for each in seen.draft.scenarios)}"
