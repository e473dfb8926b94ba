"""Raw runs as CSV: one row for each run and metric."""

import csv
import io
from collections.abc import Sequence

from abtest.model import Trial
from abtest.report.words import printable
from abtest.result import Result

_HEADERS = ("scenario", "trial", "seed", "variant", "build", "layout", "round", "started", "metric", "value")


def render(result: Result, trials: Sequence[Trial]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    has_machines = any(trial.machine for trial in trials)
    writer.writerow((*_HEADERS, *("machine", "host") * has_machines))
    for number, trial in enumerate(trials, 1):
        where = (_text(trial.machine), _text(trial.host)) * has_machines
        first = min((start for row in trial.starts for start in row), default=0)
        for arm, (build, layout) in enumerate(zip(trial.builds, trial.layouts, strict=True)):
            about = (
                _text(trial.scenario),
                number,
                trial.seed,
                _text(result.variants.get(build, "")),
                "b" + build[:12],
                layout,
            )
            for turn, start in enumerate(trial.starts[arm]):
                for name, table in trial.values.items():
                    for value in table[arm][turn : turn + 1]:  # a percentile has one for the whole trial
                        writer.writerow((*about, turn + 1, round(start - first, 6), _text(name), value, *where))
    return out.getvalue()


def _text(text: str) -> str:
    """A spreadsheet would run it as a formula."""
    return "'" * text.lstrip().startswith(("=", "+", "-", "@")) + printable(text)
