"""Run the user's --notify command for a result."""

import json
import subprocess
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from abtest.errors import AbtestError
from abtest.experiments import lookup
from abtest.report import brief, formats
from abtest.watching.rows import Row

_SECONDS = 120


def delivered(command: str, row: Row) -> bool:
    """Its input has the entry of index.json, and if there is an experiment, that one's JSON and its reply."""
    message = asdict(row)
    with suppress(AbtestError):  # the user may have removed it
        if row.id:
            result = lookup.result_of(lookup.find(row.id, Path()))
            message = {**json.loads(formats.render(result, "json")), "reply": brief.render(result), **message}
    try:
        return not subprocess.run(
            command, shell=True, input=json.dumps(message).encode() + b"\n", timeout=_SECONDS
        ).returncode
    except subprocess.TimeoutExpired:
        return False
