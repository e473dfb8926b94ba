"""Run abtest, and note each tree that it builds and the costs that it measures for that build.

This file is run as a script, so that it can watch another version of abtest than its own. Its arguments are a folder to
write to, and abtest's command line. It leaves an archive of each tree there, and `seen.json`.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

from abtest.cli.main import main
from abtest.execution.jobs import BuildJob, Built
from abtest.execution.journal import Journal
from abtest.model import Trial

folder = Path(sys.argv.pop(1))
builds: list[tuple[str, str | None]] = []  # a tree, and the digest of its build unless that failed
costs: dict[str, list[float]] = defaultdict(list)  # by digest
submit = Journal.submit


def note(job: Any, done: Future[Any]) -> None:
    result = None if done.cancelled() or done.exception() else done.result()
    if isinstance(job, BuildJob) and result:
        builds.append((job.tree, result.build.digest if isinstance(result, Built) else None))
    if isinstance(result, Trial):
        for digest, row in zip(result.builds, result.values["cost"], strict=True):
            costs[digest] += row


def watched(journal: Journal, job: Any) -> Future[Any]:
    if isinstance(job, BuildJob):
        objects = os.pathsep.join(map(str, Path(os.environ["ABTEST_HOME"]).glob("**/objects")))
        archiving = ["git", "archive", "--output", f"{folder}/{job.tree}.tar", job.tree]
        subprocess.run(archiving, check=True, env={**os.environ, "GIT_ALTERNATE_OBJECT_DIRECTORIES": objects})
    future = submit(journal, job)
    future.add_done_callback(partial(note, job))
    return future


Journal.submit = watched  # type: ignore[method-assign]
try:
    main()
finally:
    (folder / "seen.json").write_text(json.dumps({"builds": builds, "costs": costs}))
