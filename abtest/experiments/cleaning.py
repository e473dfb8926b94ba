"""Hold the build caches to a size. Experiments and their samples are never removed."""

from collections.abc import Iterator
from contextlib import suppress

from abtest.config import size
from abtest.errors import AbtestError
from abtest.experiments import history
from abtest.model import Progress
from abtest.runners import container, local
from abtest.runners.turns import turn


def collect(limit: str, progress: Progress) -> Iterator[tuple[str, int, int]]:
    """Each cache, and its bytes before and after."""
    most = size(limit)
    with turn("abtest gc", progress):
        runners = {"this host": local.runner()}
        images = [stored.conditions["image_id"] for stored in history.listed(None) if stored.conditions]
        with suppress(AbtestError):  # no engine, and so no cache on one
            if caretaker := any(images) and container.caretaker(list(filter(None, images)), progress):
                runners["the Docker engine"] = caretaker
        for place, runner in runners.items():
            with runner.start("measure") as session:
                before, after = session.call("collect", limit=most)
                yield place, before, after
