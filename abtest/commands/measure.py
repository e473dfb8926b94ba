"""`compare`, `bisect`, `verify` and `profile`. They differ only in their plan."""

from functools import partial
from pathlib import Path

from abtest.commands.shared import experiment
from abtest.planning import plan
from abtest.planning.request import Request
from abtest.progress import Listener
from abtest.result import Result


def run(command: str, request: Request, listener: Listener) -> Result:
    with experiment.begun(Path(request.repo), partial(plan.make, command, request)) as begun:
        return experiment.carry_out(begun, listener)
