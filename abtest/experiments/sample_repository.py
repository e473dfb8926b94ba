"""Throw-away repositories, for the demo and the doctor."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from abtest.series.git.calls import Git


@contextmanager
def repository(source: Path | None) -> Iterator[Path]:
    """With `source` as its one commit, which has the same id everywhere."""
    with tempfile.TemporaryDirectory(prefix="abtest-") as temporary:
        folder = Path(temporary)
        if source:
            shutil.copytree(source, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        about = {"NAME": "abtest", "EMAIL": "abtest@example.invalid", "DATE": "2020-01-01T00:00:00Z"}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in about.items()}
        git = Git(folder, {**env, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"})
        git("init", "--quiet", "--template=")
        git("add", "--all")
        git("commit", "--quiet", "--allow-empty", "--message=Start")
        yield folder
