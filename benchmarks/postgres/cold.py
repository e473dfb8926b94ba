"""What a cold build of PostgreSQL takes with no abtest and no ccache."""

import subprocess
import time
from pathlib import Path

from abtest.runners import container, images
from benchmarks.common import git, scratch

_OPTIONS = "--enable-depend --without-icu --without-readline --without-zlib"
_INSTALL = "make -s -j$(nproc) install"
_BUILD = f"./configure -q --prefix=$PWD/installed {_OPTIONS} && {_INSTALL} && {_INSTALL} -C contrib"


def seconds(repo: Path, in_docker: bool) -> float:
    """Of the suite's configure and make, on the host or in the suite's image."""
    with scratch() as copy:
        git(repo, "clone", "--quiet", ".", copy)
        command = ["sh", "-c", _BUILD]
        if in_docker:
            image = images.resolve(container.connect(), "postgres", print)
            command = ["docker", "run", "--rm", "--network=none", f"--volume={copy}:/pg", "-w", "/pg", image, *command]
        start = time.monotonic()
        subprocess.run(command, cwd=copy, check=True, stdout=subprocess.DEVNULL)
        return time.monotonic() - start
