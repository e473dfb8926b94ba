"""The seconds that a scenario's trials may take."""

from abtest.errors import OutOfBudget

# A search may use this share; the rest is kept for confirming.
SEARCH_SHARE = 0.75


class Budget:
    def __init__(self, seconds: float = 0) -> None:
        self._limit = seconds
        self._spent = 0.0

    @property
    def spent(self) -> float:
        return self._spent

    def allow(self, seconds: float) -> None:
        """From now on."""
        self._limit = self._spent + seconds

    def spend(self, seconds: float) -> None:
        self._spent += seconds

    def left(self, share: float = 1.0) -> float:
        """Of that share of the whole. Raises OutOfBudget if nothing is."""
        if self._spent >= self._limit * share:
            raise OutOfBudget
        return self._limit * share - self._spent
