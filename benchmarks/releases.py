"""Find two real regressions, each given as the whole difference between two releases on PyPI."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.common import ABTEST, WORK, commit, git, scratch, show

_FASTAVRO = """
import io
from fastavro import parse_schema, writer

kinds = [
    {"type": "record", "name": f"Kind{n}", "fields": [{"name": f"f{n}_{m}", "type": "int"} for m in range(5)]}
    for n in range(6)
]
schema = parse_schema({"type": "record", "name": "Top", "fields": [{"name": "body", "type": kinds}]})
writer(io.BytesIO(), schema, [{"body": {f"f{n % 6}_{m}": n for m in range(5)}} for n in range(1500)])
"""
_JSONSCHEMA = """
from jsonschema import Draft7Validator

definitions = {f"d{n}": {"type": "object", "properties": {"a": {"type": "integer"}}} for n in range(50)}
schema = {"type": "array", "items": {"$ref": "#/definitions/d7"}, "definitions": definitions}
Draft7Validator(schema).validate([{"a": n} for n in range(3000)])
"""
# The two releases, the workload, and what it imports.
_CASES = {
    "fastavro": ("0.23.0", "0.23.1", _FASTAVRO, ["pytz"]),
    "jsonschema": ("3.2.0", "4.0.0", _JSONSCHEMA, ["attrs", "pyrsistent", "six"]),
}


_PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def _source(name: str, version: str) -> Path:
    folder = WORK / "releases" / f"{name}-{version}"
    if not folder.exists():
        subprocess.run(
            [*_PIP, "download", "--no-deps", "--no-binary", name, "-d", folder.parent, f"{name}=={version}"], check=True
        )
        shutil.unpack_archive(f"{folder}.tar.gz", folder.parent)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to abtest.")
    parser.add_argument("package", choices=_CASES)
    arguments, others = parser.parse_known_args()
    name = arguments.package
    old, new, workload, needs = _CASES[name]
    libraries = WORK / "releases" / f"for-{name}"
    if not libraries.exists():
        subprocess.run([*_PIP, "install", "--target", libraries, *needs], check=True)
    with scratch() as repo:
        for version in (old, new):
            if repo.exists():
                git(repo, "rm", "-rq", ".")
            shutil.copytree(_source(name, version), repo, dirs_exist_ok=True)
            (repo / ".gitignore").unlink(missing_ok=True)  # it hides the package's metadata
            commit(repo, f"{name} {version}")
        (repo.parent / "workload.py").write_text(workload)
        (repo / "abtest.yaml").write_text(f"env: {{PYTHONPATH: '{libraries}'}}\n")
        show(repo, "bisect", "HEAD~..", "--scenario", "../workload.py", *others)
        print(subprocess.check_output([*ABTEST, "hunks", "HEAD~.."], cwd=repo, text=True).splitlines()[0])


if __name__ == "__main__":
    main()
