"""Build a draft of a config at HEAD, and run each of its scenarios once."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from abtest import places
from abtest.errors import Untestable
from abtest.execution import local
from abtest.execution.executor import Executor, Project, run
from abtest.execution.jobs import Benchmarks, BuildJob, DiscoveryJob, Failure, SiteJob
from abtest.planning import suite
from abtest.planning.request import Request
from abtest.preparing import asking
from abtest.progress import Listener, Preparing
from abtest.projects import config_text
from abtest.projects.draft import Draft
from abtest.runners.machine_lock import turn
from abtest.series.git.origin import Origin
from abtest.series.git.private import Private


@dataclass(frozen=True)
class Seen:
    draft: Draft
    build_failure: Untestable | None = None
    working: dict[str, Benchmarks] = field(default_factory=dict)  # by scenario
    failing: dict[str, Untestable] = field(default_factory=dict)


def tried(draft: Draft, origin: Origin, image: str | None, listener: Listener) -> Seen:
    """At HEAD. The build stays in the cache, where the first comparison finds it."""
    with tempfile.TemporaryDirectory() as folder, closing(Private(Path(folder, "trees"), origin)) as repo:
        return tried_on(draft, repo, repo.tree_of(origin.commit("HEAD")), image, listener)


def tried_on(draft: Draft, repo: Private, tree: str, image: str | None, listener: Listener) -> Seen:
    with _opened(draft, repo, tree, image, listener) as (executor, chosen):
        built = run(executor, BuildJob(tree, "HEAD"))
        if isinstance(built, Failure):
            return Seen(draft, built.error())
        seen, core = Seen(draft), run(executor, SiteJob(0)).idleness[-1][0]
        for scenario in chosen.scenarios:
            listener(Preparing(f"trying the scenario {scenario.name}"))
            harness = scenario.metrics[0].format
            _, found = asking.first_way(executor, DiscoveryJob(scenario, (core,), built.build, harness))
            if isinstance(found, Failure):
                seen.failing[scenario.name] = found.error()
            elif harness and all(reading.error for reading in found.by_source.values()):
                errors = "\n".join(reading.error or "" for reading in found.by_source.values())
                seen.failing[scenario.name] = Untestable("run", "gave a number for no benchmark", errors)
            else:
                seen.working[scenario.name] = found
    return seen


@contextmanager
def _opened(
    draft: Draft, repo: Private, tree: str, image: str | None, listener: Listener
) -> Iterator[tuple[Executor, suite.Suite]]:
    with tempfile.TemporaryDirectory() as folder:
        config, top = Path(folder, suite.CONFIG), repo.origin.top
        config.write_text(config_text.render(draft, None), encoding="utf-8", errors="replace")
        chosen = suite.resolve(Request(config=config, image=image), top)
        project = Project(chosen.recipe, tree, repo.snapshot({}), str(top), str(places.cache() / "init-logs"))
        project = replace(project, experiment=secrets.token_hex(4), absent=tuple(repo.absent_submodules(tree)))
        with turn("abtest init", listener), local.opened(project, repo, listener) as executor:
            yield executor, chosen
