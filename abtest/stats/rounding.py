"""How far the rounding of a printed metric can move an arm's average."""

import math
from collections import Counter
from collections.abc import Iterable

# With noise of about one last digit or more, no value is printed more often than this, and rounding averages out.
_MOST_ALIKE = 0.5
_MANY_VALUES = 10


class Rounding:
    """All that one arm printed."""

    def __init__(self) -> None:
        self.printed: Counter[float] = Counter()
        self.resolution = math.inf

    def add(self, values: Iterable[float], resolution: float) -> None:
        """`resolution` is the worth of the last digit; 0 for a value that is exact."""
        self.resolution = min(self.resolution, resolution)  # some formats drop trailing zeros
        if self.resolution:
            self.printed.update(values)

    def bias(self) -> float:
        """At most, as a log ratio."""
        if not self.printed or not self.resolution:
            return 0.0
        ((usual, count),) = self.printed.most_common(1)
        neighbours = sum(0 < abs(value - usual) < 1.5 * self.resolution for value in self.printed)
        if count <= _MOST_ALIKE * self.printed.total() and (neighbours == 2 or len(self.printed) > _MANY_VALUES):
            return 0.0
        return -math.log1p(-self.resolution / 2 / max(usual, self.resolution))
