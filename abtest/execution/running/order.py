"""The order of runs, and what else is drawn anew for each trial."""

import random


def rounds(arms: list[int], count: int, rng: random.Random) -> list[list[int]]:
    """Each random order is followed by its mirror image, which cancels a steady drift and any gain from going first."""
    order: list[list[int]] = []
    while len(order) < count:
        shuffled = rng.sample(arms, len(arms))
        order += [shuffled, shuffled[::-1]]
    return order[:count]


def nuisance(seed: int) -> dict[str, str]:
    """Things that move a time by percents and that no patch is to blame for. The same for all arms of a trial."""
    rng = random.Random(f"nuisance {seed}")
    hash_seed = str(rng.randrange(1, 2**31))
    return {
        "ABTEST_SEED": str(seed),
        "PYTHONHASHSEED": hash_seed,
        "PERL_HASH_SEED": hash_seed,
        "ABTEST_PADDING": "x" * rng.randrange(4096),  # moves the stack
    }
