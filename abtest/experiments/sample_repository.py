"""Repositories of abtest's own: for the demo, the doctor, and commands that are compared outside any project."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from abtest import places
from abtest.errors import AbtestError
from abtest.series.git.calls import Git
from abtest.series.git.origin import Origin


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


def top_around(folder: Path) -> Path | None:
    """Of the user's repository, if there is one with a commit."""
    try:
        origin = Origin(folder)
    except AbtestError:
        if folder.is_dir():
            return None
        raise
    return origin.top if origin.find("HEAD") else None


def stand_in() -> Path:
    """An empty one that stays. The experiments outside any repository belong to it."""
    folder = places.stand_in_repository()
    if not folder.exists():
        with repository(None) as made, tempfile.TemporaryDirectory(dir=folder.parent) as beside:
            copy = Path(shutil.copytree(made, Path(beside, "copy")))
            with suppress(OSError):  # another abtest has just made it
                copy.rename(folder)
    return folder
