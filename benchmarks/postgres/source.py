"""A git checkout of PostgreSQL for the benchmarks to patch."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.common import WORK, commit

# Each Debian suite has the source of one major version.
SUITES = {15: "bookworm", 17: "trixie", 18: "sid"}
NEWEST = max(SUITES)
_MIRROR = "http://deb.debian.org/debian"
_KEYS = "/usr/share/keyrings/debian-archive-keyring.gpg"


def checkout(version: int, source: Path | None) -> Path:
    """From a copy of the folder `source`, or else from Debian."""
    repo = WORK / f"postgres-{source.resolve().name if source else version}"
    if not (repo / ".git").exists():
        shutil.rmtree(repo, ignore_errors=True)
        repo.mkdir(parents=True)
        if source:
            shutil.copytree(source, repo, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git"))
        else:
            _from_debian(version, repo)
        commit(repo, "PostgreSQL")  # its .gitignore leaves out generated files, as in its own repository
    return repo


def version_of(repo: Path) -> int:
    return int(re.findall(r"AC_INIT\(\[PostgreSQL\], \[(\d+)", (repo / "configure.ac").read_text())[0])


def _from_debian(version: int, target: Path) -> None:
    """With a source list of its own, so that the host's apt settings stay as they are."""
    package = f"postgresql-{version}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lists/partial").mkdir(parents=True)
        (folder / "sources.list").write_text(f"deb-src [signed-by={_KEYS}] {_MIRROR} {SUITES[version]} main\n")
        settings = {
            "Dir::Etc::sourcelist": folder / "sources.list",
            "Dir::Etc::sourceparts": "/dev/null",
            "Dir::State::lists": folder / "lists",
            "Dir::Cache::pkgcache": "",
            "Dir::Cache::srcpkgcache": "",
        }
        options = [f"-o{key}={value}" for key, value in settings.items()]
        subprocess.run(["apt-get", *options, "-qq", "update"], check=True)
        listed = subprocess.check_output(["apt-cache", *options, "showsrc", package], text=True)
        for release in sorted(re.findall(r"(?m)^Version: (.*)", listed), reverse=True):  # a listed one can be missing
            fetch = ["apt-get", *options, "-qq", "source", "--download-only", f"{package}={release}"]
            if subprocess.run(fetch, cwd=folder, stderr=subprocess.DEVNULL).returncode == 0:
                (archive,) = folder.glob("*.orig.tar.bz2")
                subprocess.run(["tar", "xf", archive, "--strip-components=1", "-C", target], check=True)
                return
    raise SystemExit(f"Debian's source of {package} is not to be had. Name a folder with --source.")
