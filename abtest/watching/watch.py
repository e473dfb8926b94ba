"""The loop of `abtest watch`. Each step is saved before the next begins, so it can be killed at any moment."""

import fcntl
import hashlib
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from abtest import places
from abtest.commands import gc
from abtest.errors import AbtestError
from abtest.planning import plan, quantities
from abtest.planning.request import Request, several
from abtest.progress import Listener, Preparing
from abtest.watching import branches, entries, notifying, queue, remote, rows
from abtest.watching.entries import Entry
from abtest.watching.looks import Looks
from abtest.watching.site import Site

_LIFE_OF_A_BASE = 24 * 3600  # seconds
_SHARE_OF_A_SERIES = 1 / 4  # of --max-size, for what it writes during its looks
_WAIT_FOR_THE_LOCK = 10  # seconds, in which the processes of a watch that was killed have ended


@dataclass(frozen=True)
class Settings:
    """Each is the option of the same name."""

    refs: Sequence[str]
    site: str
    remote: str = "origin"
    branch: str | None = None
    once: bool = False
    notify: str | None = None
    every: str = "5m"
    max_size: str = "20g"
    allow_fetch: bool = False


def run(settings: Settings, request: Request, listener: Listener) -> None:
    plan.check(request)
    quota = int(_SHARE_OF_A_SERIES * quantities.size(settings.max_size))
    interval, site = quantities.budget(settings.every, "every"), Path(settings.site).expanduser().resolve()
    settings = replace(settings, refs=list(map(remote.full_pattern, settings.refs)))
    address = remote.address_of(settings.remote, Path(request.repo))
    folder = places.data() / "watches" / hashlib.sha256(bytes(site)).hexdigest()[:12]
    with _only_one(folder, site):
        clone = remote.Clone(folder / "clone", address)
        with closing(Looks(clone.folder, _from_any_folder(request), settings.allow_fetch, quota, listener)) as looks:
            watch = _Watch(settings, folder / "watched.json", clone, looks, Site(site, folder.name), listener)
            while True:
                until = time.monotonic() + interval
                try:
                    watch.poll()
                    while watch.take_turn() and (settings.once or time.monotonic() < until):
                        pass
                except AbtestError as error:
                    if settings.once:
                        raise
                    listener(Preparing(f"{error}\nIt is tried again at the next poll."))
                if settings.once:
                    return
                time.sleep(max(0, until - time.monotonic()))


def _from_any_folder(request: Request) -> Request:
    """Experiments run in the clone, so the paths that the operator has typed become absolute."""

    def absolute(name: str) -> str:
        return str(Path(name).resolve()) if Path(name).is_file() or Path(name, "Dockerfile").is_file() else name

    return replace(
        request,
        config=request.config and Path(request.config).resolve(),
        tls=request.tls and Path(request.tls).resolve(),
        image=request.image and absolute(request.image),
        scenario=[absolute(str(name)) for name in several(request.scenario)],
    )


@contextmanager
def _only_one(folder: Path, site: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("a") as lock:
        deadline = time.monotonic() + _WAIT_FOR_THE_LOCK
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise AbtestError(f"Another `abtest watch` is writing {site}.", "Let it finish.") from None
                time.sleep(0.1)
        yield


class _Watch:
    def __init__(
        self, settings: Settings, path: Path, clone: remote.Clone, looks: Looks, site: Site, listener: Listener
    ) -> None:
        self._settings = settings
        self._path = path
        self._clone = clone
        self._looks = looks
        self._site = site
        self._listener = listener
        self._watched = entries.load(path)
        self._undelivered: set[str | None] = set()  # pages, until the next poll

    def poll(self) -> None:
        watched, known = self._watched, self._watched.entries
        commits = self._clone.fetch(self._settings.refs, self._settings.branch)
        now = time.time()
        current = {ref: self._current(known.get(ref), ref, commit, now) for ref, commit in commits.items()}
        watched.entries = {ref: entry for ref, entry in current.items() if entry}
        is_old = now > watched.base_chosen + _LIFE_OF_A_BASE or not self._clone.is_before(watched.base, self._clone.tip)
        if is_old:
            watched.base, watched.base_chosen = self._clone.tip, now
        watched.branch = watched.branch if self._settings.branch else None
        self._undelivered.clear()
        self._publish()

    def _current(self, known: Entry | None, ref: str, commit: str, now: float) -> Entry | None:
        if known and known.commit == commit:
            return known
        found = self._clone.entry(ref, commit)
        if found and known and found.fingerprint == known.fingerprint:
            return replace(known, commit=commit, series=found.series, title=found.title)
        return found and replace(found, version=known.version + 1 if known else 1, arrived=now)

    def take_turn(self) -> bool:
        """False if nothing is waiting. The main branch comes after the quick looks, and before the long ones."""
        watched, name = self._watched, self._settings.branch
        entry = next(iter(queue.waiting(watched.with_steps)), None)
        kind = entry and queue.next_look(entry)
        has_branch_moved = name and (watched.branch is None or watched.branch.tip != self._clone.tip)
        if not (kind or has_branch_moved):
            return False
        self._prepare_the_base()
        with self._looks.with_the_machine():
            if name and has_branch_moved and kind in (None, "long"):
                self._listener(Preparing(f"{name}: measuring its new commits"))
                watched.branch = branches.followed(watched.branch, name, self._clone, self._looks)
            elif entry and kind:
                self._listener(Preparing(f"{entry.ref}: a {kind} look"))
                entry.looks.append(look := self._looks.take(entry, kind, watched.base))
                self._listener(Preparing(f"{entry.ref}: {look.state}, after {look.seconds:.0f} s"))
        self._publish()
        self._looks.keep_only(self._experiments())
        self._shrink_the_cache()
        return True

    def _shrink_the_cache(self) -> None:
        """It shares with its copy what the clone, the experiments, the site and the next series leave of the size."""
        folders = places.data(), Path(self._settings.site).expanduser().resolve()
        total = subprocess.run(["du", "-cks", *folders], capture_output=True).stdout.splitlines()[-1]
        used = 1024 * int(total.split()[0])
        left = int((1 - _SHARE_OF_A_SERIES) * quantities.size(self._settings.max_size)) - used
        if left < 0:
            raise AbtestError(
                f"The clone, the experiments and the site take {used / 2**20:,.1f} MB, "
                "which is more than --max-size leaves them.",
                "Raise --max-size, or watch fewer refs.",
            )
        list(gc.run(str(left // 2 if self._looks.has_a_copy else left), self._listener))

    def _prepare_the_base(self) -> None:
        self._clone.check_out(self._watched.base)
        try:
            self._looks.prepare(self._watched.base)
        except AbtestError:
            self._watched.base_chosen = 0  # so that the next poll takes the branch's tip, which may have mended it
            entries.save(self._watched, self._path)
            raise

    def _experiments(self) -> set[str | None]:
        of_looks = {look.experiment for each in self._watched.with_steps for look in each.looks}
        return of_looks | {self._watched.branch.history if self._watched.branch else None}

    def _publish(self) -> None:
        """A result is announced once it is on the site. A kill in between has it announced again."""
        watched, command = self._watched, self._settings.notify
        entries.save(watched, self._path)
        self._site.write(watched)
        for entry in (entry for entry in watched.with_steps if not entry.is_announced):
            row = rows.one(entry)
            if row.state == "queued" or row.page in self._undelivered:
                continue
            is_news = entry.ref in watched.entries or row.state in queue.MOVED
            if command and is_news and not notifying.delivered(command, row):
                self._listener(Preparing(f"{entry.ref}: --notify has failed, and is run again at the next poll"))
                self._undelivered.add(row.page)
                continue
            entry.is_announced = True
            entries.save(watched, self._path)
