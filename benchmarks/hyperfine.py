"""The tool that abtest is measured against, on the same core."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.common import CORE


def results(programs: list[Path], runs: int, image: str | None = None) -> list[dict[str, Any]]:
    """Its JSON for each program. An image's file system decides how long loading the C library takes."""
    tool = shutil.which("hyperfine")
    if not tool:
        raise SystemExit("This benchmark needs hyperfine on PATH.")
    with tempfile.NamedTemporaryFile() as out:
        mounts = [f"--volume={out.name}:{out.name}", *(f"--volume={path}:{path}:ro" for path in (tool, *programs))]
        inside = ["docker", "run", "--rm", "--network=none", *mounts, image] if image else []
        options = ["-N", f"--runs={runs}", f"--export-json={out.name}"]
        command = [*inside, "taskset", "-c", str(CORE), tool, *options, *programs]
        subprocess.run(command, check=True, capture_output=True)
        return json.load(out)["results"]


def means(before: Path, after: Path, runs: int, metric: str = "wall") -> tuple[float, float]:
    first, second = (
        row["mean"] if metric == "wall" else row["user"] + row["system"] for row in results([before, after], runs)
    )
    return first, second
