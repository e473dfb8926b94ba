"""Print the tables of docs/performance.md. Exits 1 if a row misses its target."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import fmean, median

from benchmarks.simulation import audit, fleets, judge, percentiles, searches, suites, verdicts

_TRIES = {"verdicts": 1000, "searches": 200, "worlds": 5000, "suites": 200, "percentiles": 200, "fleets": 800}


def _worlds(pool: ProcessPoolExecutor, seeds: range, find: str, lanes: int) -> bool:
    audits = list(pool.map(partial(audit.of_seed, find=find, lanes=lanes), seeds, chunksize=10))
    counts = {}
    for ruling in (*judge.FAULTS, judge.HIDDEN, judge.MISTAKEN, judge.UNSEEN_MOVE):
        failing = [each.seed for each in audits if ruling in each.rulings]
        counts[ruling] = len(failing)
        print(f"{len(failing):5} of {len(seeds)} {ruling}", failing[:12] or "")
    wrong = sum(bool(each.rulings & {judge.INNOCENT, judge.MISTAKEN}) for each in audits)
    print(f"{wrong:5} of {len(seeds)} blames an innocent hunk or moved work")
    searched = [each for each in audits if each.remainders]
    print(
        f"{len(searched)} were searched: {sum(bool(each.findings) for each in searched)} have findings and",
        f"{sum(bool(each.remainders[0].suspects) for each in searched)} suspects;",
        f"they name {sum(each.named for each in searched)} of {sum(each.culprits for each in searched)} culprits",
    )
    for cost in ("builds", "trials", "seconds"):
        of_searched, of_all = ([getattr(each, cost) for each in some] for some in (searched, audits))
        print(
            f"{cost}: {median(of_searched):.0f} in the median of those, {fmean(of_searched):.1f} in their mean,",
            f"{fmean(of_all):.1f} in the mean of all",
        )
    return counts[judge.INNOCENT] <= len(seeds) / 1000 and not counts[judge.MISSED]


def _suites(pool: ProcessPoolExecutor, seeds: range) -> bool:
    right, holds, shares = zip(*pool.map(suites.one_among_200, seeds), strict=True)
    print(f"one of 200: alone slower in {sum(right)} of {len(seeds)}; the mean's interval holds in {sum(holds)};")
    print(f"  {median(shares):.2f} of the runs in the median, and over a fifth in {sum(s > 0.2 for s in shares)}")
    ranges = [each for each in pool.map(suites.outlook_holds, range(5 * len(seeds))) if each is not None]
    print(f"the time still needed lies in its range in {sum(ranges)} of {len(ranges)}")
    return sum(right) >= 0.95 * len(seeds) and median(shares) <= 0.2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=_TRIES)
    parser.add_argument("--tries", type=int, help="per row; default: 1000 verdicts, 5000 worlds, 800 fleets, else 200")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--find", choices=("slower", "hidden"), default="slower", help="for worlds")
    parser.add_argument("--lanes", type=int, default=1, help="for worlds")
    arguments = parser.parse_args()
    tries = arguments.tries or _TRIES[arguments.table]
    seeds = range(arguments.first_seed, arguments.first_seed + tries)
    met = []
    with ProcessPoolExecutor() as pool:
        if arguments.table == "worlds":
            met.append(_worlds(pool, seeds, arguments.find, arguments.lanes))
        if arguments.table == "suites":
            met.append(_suites(pool, seeds))
        for row in verdicts.ROWS if arguments.table == "verdicts" else ():
            share = 100 * sum(pool.map(row.event, seeds, chunksize=5)) / tries
            met.append(row.at_least <= share <= row.at_most)
            print(f"{row.text:76}{share:6.1f}%", "" if met[-1] else "MISSED", flush=True)
        for case in percentiles.ROWS if arguments.table == "percentiles" else ():
            share = 100 * sum(pool.map(partial(percentiles.covers, case), seeds, chunksize=50)) / tries
            met.append(share >= 95)
            print(f"{case.text:52}{share:6.1f}% covered", "" if met[-1] else "MISSED", flush=True)
        if arguments.table == "fleets":
            raised, published = map(sum, zip(*pool.map(fleets.alarms, seeds, chunksize=10), strict=True))
            met.append(published <= tries / 400)
            print(f"of {tries} harmless series, {raised} raised an alarm and {published} published one")
        for text, (plant, right, builds) in searches.ROWS.items() if arguments.table == "searches" else ():
            done = list(pool.map(partial(searches.attempt, plant), seeds, chunksize=5))
            share, took = 100 * sum(t.right for t in done) / tries, median(t.builds for t in done)
            met.append(share >= right and took <= builds)
            print(
                f"{text:32}{share:6.1f}% right, {sum(t.innocent_blamed for t in done)} blamed an innocent,",
                f"{took:g} builds, {median(t.seconds for t in done):.0f} s",
                "" if met[-1] else "MISSED",
                flush=True,
            )
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
