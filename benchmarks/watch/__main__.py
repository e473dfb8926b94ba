"""`fleet` watches 60 branches in Docker, and `kills` kills a watch 30 times. Exits 1 if anything is amiss."""

import argparse
import sys

from benchmarks.common import scratch, show
from benchmarks.watch import kills
from benchmarks.watch.remote import Remote

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("case", choices=("fleet", "kills"))
parser.add_argument("--seed", type=int, default=0)
arguments = parser.parse_args()
with scratch() as folder:
    remote = Remote(folder)
    if arguments.case == "fleet":
        remote.fill(slow=5, broken=5, harmless=49, overwriting=1, seed=arguments.seed)
        show(folder, *remote.arguments())
        faults = remote.faults()
    else:
        remote.fill(slow=3, broken=2, harmless=3, seed=arguments.seed)
        faults = list(kills.faults(remote, kills=30, longest=8, seed=arguments.seed))
    print(*faults, f"{len(faults)} faults among {len(remote.states)} branches", sep="\n")
sys.exit(bool(faults))
