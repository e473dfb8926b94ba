"""Find two real regressions, each given as the whole difference between two releases on PyPI."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.common import WORK, commit, scratch, show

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


def _installed(*requirements: str) -> Path:
    folder = WORK / "releases" / "+".join(requirements)
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--no-cache-dir"]
        pure = {**os.environ, "FASTAVRO_USE_CYTHON": "", "CC": "true", "LDSHARED": "touch"}
        subprocess.run([*pip, "--target", folder, *requirements], check=True, env=pure)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to abtest.")
    parser.add_argument("package", choices=_CASES)
    arguments, others = parser.parse_known_args()
    name = arguments.package
    old, new, workload, needs = _CASES[name]
    with scratch() as repo:
        for version in (old, new):
            shutil.rmtree(repo / name, ignore_errors=True)
            source = _installed(f"{name}=={version}") / name
            shutil.copytree(source, repo / name, ignore=shutil.ignore_patterns("*.so", "__pycache__"))
            commit(repo, f"{name} {version}")
        # jsonschema asks for its own package metadata on import, so every arm gets the same.
        (metadata,) = _installed(f"{name}=={new}").glob("*.dist-info")
        shutil.copytree(metadata, repo.parent / "metadata" / metadata.name)
        os.environ["PYTHONPATH"] = os.pathsep.join(
            filter(None, [os.environ.get("PYTHONPATH"), str(_installed(*needs)), str(repo.parent / "metadata")])
        )
        (repo.parent / "workload.py").write_text(workload)
        show(repo, "bisect", "HEAD~..", "--scenario", "../workload.py", *others)


if __name__ == "__main__":
    main()
