"""`demo`: bisect the bundled C program's two-patch series."""

from dataclasses import replace

from abtest import places
from abtest.commands import measure
from abtest.experiments import sample_repository
from abtest.planning.request import Request
from abtest.progress import Listener
from abtest.result import Result


def run(request: Request, listener: Listener) -> Result:
    folder = places.bundled("demo")
    runner = request.runner or ("docker" if request.image else "local")
    with sample_repository.repository(folder / "project") as repo:
        chosen = replace(
            request,
            series=folder / "series",
            repo=repo,
            runner=runner,
            threshold=3,
            budget=request.budget or "90s",
        )
        result = measure.run("bisect", chosen, listener)
    repeat = f"abtest demo --runner {runner} --seed {result.conditions.seed}"
    return replace(result, conditions=replace(result.conditions, series="the demo's series", repeat=repeat))
