"""Bisect the bundled C program's two-patch series."""

from dataclasses import replace

from abtest import places
from abtest.experiments import conduct, samples
from abtest.experiments.request import Request
from abtest.result import Result


def run(request: Request) -> Result:
    folder = places.bundled("demo")
    runner = request.runner or ("docker" if request.image else "local")
    with samples.repository(folder / "project") as repo:
        chosen = replace(
            request,
            series=folder / "series",
            repo=repo,
            runner=runner,
            threshold=3,
            budget=request.budget or "90s",
        )
        result = conduct.start("bisect", chosen)
    repeat = f"abtest demo --runner {runner} --seed {result.conditions.seed}"
    return replace(result, conditions=replace(result.conditions, series="the demo's series", repeat=repeat))
