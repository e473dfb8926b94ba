"""`gc`: hold the build caches to a size. Experiments and their samples are never removed."""

from collections.abc import Iterator
from contextlib import suppress

from abtest import places
from abtest.agent.protocol import ShrinkCache
from abtest.errors import AbtestError
from abtest.experiments import lookup
from abtest.planning import quantities
from abtest.progress import Listener
from abtest.runners import container, local
from abtest.runners.machine_lock import turn


def run(limit: str, listener: Listener) -> Iterator[tuple[str, int, int]]:
    """Each cache, and its bytes before and after."""
    most = quantities.size(limit)
    with turn("abtest gc", listener):
        runners = {"this host": local.runner()}
        if places.has_portable_cache():
            runners["this host's worker"] = local.runner(portable=True)
        conditions = [stored.conditions for stored in lookup.listed(None) if stored.conditions]
        images = [each["image_id"] for each in conditions if each["image_id"]]
        with suppress(AbtestError):  # no engine, and so no cache on one
            if images and (caretaker := container.caretaker(images, listener)):
                runners["the Docker engine"] = caretaker
        for place, runner in runners.items():
            with runner.start("measure", 0) as session:
                before, after = session.call(ShrinkCache(most))
                yield place, before, after
