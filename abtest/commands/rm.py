"""`rm`: remove one experiment."""

from contextlib import closing
from pathlib import Path

from abtest import places
from abtest.errors import AbtestError
from abtest.experiments import lookup
from abtest.progress import Listener
from abtest.runners.machine_lock import turn
from abtest.store.database import Store


def run(name: str, listener: Listener) -> str:
    """Returns its id."""
    if not name:  # as from a script's empty variable. To other commands it means the latest
        raise AbtestError("No experiment was named.", "`abtest list --all` shows them.")
    stored = lookup.find(name, Path())
    with turn("abtest rm", listener), closing(Store(places.data())) as store:  # it may still be measuring
        store.remove(stored.id)
    return stored.id
