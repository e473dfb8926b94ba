"""An executor in another process. Jobs reach it as lines of JSON, and it takes the newest first."""

import json
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter

from abtest import progress
from abtest.errors import AbtestError
from abtest.execution import local
from abtest.execution.executor import Project
from abtest.series.git.origin import Origin
from abtest.series.git.private import Private
from tests.serialising import decode, encode


class OtherProcess:
    def __init__(self):
        self.waiting, self.submitted, self.finished = [], [], []
        self.arrived = threading.Semaphore(0)

    @contextmanager
    def opened(self, project, repo, listener):
        command = [sys.executable, "-m", __name__, json.dumps(asdict(project)), repo.folder]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=Path(__file__).parents[1], **pipes) as worker:
            threading.Thread(target=self._serve, args=(worker,), daemon=True).start()
            yield self

    def submit(self, job):
        future = Future()
        self.submitted.append(job)
        self.waiting.append((job, future))
        self.arrived.release()
        return future

    def _serve(self, worker):
        while self.arrived.acquire():
            time.sleep(0.02)  # for the rest of a batch
            job, future = self.waiting.pop()
            print(encode(job), file=worker.stdin, flush=True)
            result = decode(worker.stdout.readline() or encode(AbtestError("The worker has died.")))
            self.finished.append(job)
            (future.set_exception if isinstance(result, Exception) else future.set_result)(result)


def main():
    project = TypeAdapter(Project).validate_json(sys.argv[1])
    repo = Private(Path(sys.argv[2]), Origin(Path(project.checkout)))
    with local.opened(project, repo, progress.ignore) as executor:
        for line in sys.stdin:
            future = executor.submit(decode(line))
            print(encode(future.exception() or future.result()), flush=True)


if __name__ == "__main__":
    main()
