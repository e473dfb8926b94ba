"""A git checkout of PostgreSQL 15 for the benchmarks to patch."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.common import WORK, commit


def checkout(source: Path | None) -> Path:
    """From a copy of the folder `source`, or else from Debian."""
    repo = WORK / ("postgres-" + source.resolve().name if source else "postgres")
    if not (repo / ".git").exists():
        shutil.rmtree(repo, ignore_errors=True)
        repo.mkdir(parents=True)
        if source:
            shutil.copytree(source, repo, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git"))
        else:
            _from_debian(repo)
        commit(repo, "PostgreSQL")  # its .gitignore leaves out generated files, as in its own repository
    return repo


def _from_debian(target: Path) -> None:
    """With a source list of its own, so that the host's apt settings stay as they are."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lists/partial").mkdir(parents=True)
        (folder / "parts").mkdir()
        for path in [Path("/etc/apt/sources.list"), *Path("/etc/apt/sources.list.d").glob("debian.*")]:
            if path.exists():
                (folder / "parts" / path.name).write_text(
                    re.sub(r"(?m)^(Types: )?deb\b(?!-)", r"\1deb-src", path.read_text())
                )
        settings = {
            "Dir::Etc::sourcelist": "/dev/null",
            "Dir::Etc::sourceparts": folder / "parts",
            "Dir::State::lists": folder / "lists",
            "Dir::Cache::pkgcache": "",
            "Dir::Cache::srcpkgcache": "",
        }
        options = [f"-o{key}={value}" for key, value in settings.items()]
        subprocess.run(["apt-get", *options, "-qq", "update"], check=True)
        listed = subprocess.check_output(["apt-cache", *options, "showsrc", "postgresql-15"], text=True)
        for version in sorted(re.findall(r"(?m)^Version: (.*)", listed), reverse=True):  # a listed one can be missing
            fetch = ["apt-get", *options, "-qq", "source", "--download-only", f"postgresql-15={version}"]
            if subprocess.run(fetch, cwd=folder, stderr=subprocess.DEVNULL).returncode == 0:
                (archive,) = folder.glob("*.orig.tar.bz2")
                subprocess.run(["tar", "xf", archive, "--strip-components=1", "-C", target], check=True)
                return
    raise SystemExit("Debian's source of postgresql-15 is not to be had. Name a folder with --source.")
