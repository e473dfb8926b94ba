"""How a report's chance of error is divided."""

# For all intervals of a report's steps, series and rivals together.
ALPHA = 0.05
# For all its findings together.
_ALPHA_OF_FINDINGS = 0.01
# A series that is halved is measured after no more of its patches than this.
MOST_POINTS = 128


def per_interval(patches: int, halved: bool, rivals: int, alone: int, metrics: float) -> float:
    """An equal share for every interval that the report can hold."""
    if halved:  # which points are built depends on earlier trials, but each new pair has only later ones
        patches = min(patches, MOST_POINTS)
    # Each patch has a step and a cumulative effect, which are one and the same for the first.
    pairs = 2 * patches - 1
    if halved:  # steps over several patches were looked at on the way
        pairs += patches
    pairs += 2 * rivals  # against the base and against the series
    pairs += max(0, alone - 1)  # the first patch is alone anyway
    return ALPHA / pairs / metrics


class ConfirmationAlpha:
    """Each attempt to confirm gets half of what is left, so that any number of them stays within the whole."""

    def __init__(self) -> None:
        self.left = _ALPHA_OF_FINDINGS

    def spend(self) -> float:
        self.left /= 2
        return self.left
