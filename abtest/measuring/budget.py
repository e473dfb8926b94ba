"""The seconds that a scenario's trials may take."""

from abtest.errors import OutOfBudget

# A search may use this share of what is left when it begins; the rest is kept for confirming.
SEARCH_SHARE = 0.75


class Budget:
    def __init__(self, seconds: float = 0) -> None:
        self.spent = 0.0
        self.allow(seconds)

    def allow(self, seconds: float) -> None:
        """From now on."""
        self._start, self._allowed = self.spent, seconds

    def spend(self, seconds: float) -> None:
        self.spent += seconds

    def left(self, share: float = 1.0) -> float:
        """Of that share of what was last allowed. Raises OutOfBudget if nothing is."""
        seconds = share * self._allowed - (self.spent - self._start)
        if seconds <= 0:
            raise OutOfBudget
        return seconds
