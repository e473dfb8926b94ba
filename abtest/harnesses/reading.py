"""One number that a run printed."""

from dataclasses import dataclass
from decimal import Decimal

from abtest.model import Direction

# What a reader raises when an output is not as it expects.
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError, SyntaxError)


class Unreadable(Exception):
    """The output gives no usable number. The message goes on from "the run ..."."""


@dataclass(frozen=True)
class Reading:
    name: str
    value: float
    unit: str
    resolution: float = 0  # the worth of its last digit; 0 if it is exact
    origin: str = ""  # the package or program, of which a run may have several
    better: Direction | None = None  # if the output says
    error: str | None = None  # the benchmark failed with this message, and `value` means nothing
    benchmark: str = ""  # the name by which the harness can be asked for it
    is_repetition: bool = False  # of the last reading of this name
    is_cold: bool = False  # it is meant to be of the first call, which any warm-up would hide
    is_optional: bool = False  # it need not be a cost, so it is judged only if the config names it

    @property
    def source(self) -> str:
        """What makes it the same benchmark in two outputs."""
        return f"{self.origin}.{self.name}" if self.origin else self.name


def last_digit(number: str) -> float:
    """0.01 for `1.20`, and 10 for `1.25e3`."""
    exponent = Decimal(number).as_tuple().exponent
    return 10.0 ** min(exponent, 100) if isinstance(exponent, int) else 0


def usable(number: float) -> bool:
    """Effects are ratios, which must not overflow. NaN fails this too."""
    return number == 0 or 1e-100 < number < 1e100
