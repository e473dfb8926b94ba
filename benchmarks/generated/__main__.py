"""Do abtest's builds of generated projects cost what plain clean builds cost?"""

import argparse
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.generated.checking import TODAY, check

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--first-seed", type=int, default=0)
parser.add_argument("--projects", type=int, default=300)
parser.add_argument("--also", type=Path, action="append", default=[], help="a checkout of another version to check")
options = parser.parse_args()
versions = (TODAY, *(path.resolve() for path in options.also))
wrong = {version: Counter[str]() for version in versions}
trees = 0
with ThreadPoolExecutor(os.cpu_count()) as pool:
    seeds = range(options.first_seed, options.first_seed + options.projects)
    for checked in pool.map(partial(check, versions=versions), seeds):
        trees += checked.trees
        print(f"{checked.seed} {checked.kind}, {checked.trees} trees: {checked.changes}", flush=True)
        for version, faults in checked.faults.items():
            if faults:
                wrong[version][checked.kind] += 1
                print(f"    {version.name}: {'; '.join(faults)}", flush=True)
print(f"{options.projects} projects, {trees} trees")
for version, by_kind in wrong.items():
    print(f"{version.name} gets {by_kind.total()} projects wrong: {dict(by_kind)}")
raise SystemExit(bool(wrong[TODAY]))
