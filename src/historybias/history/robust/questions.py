"""What can be asked of a study's trials."""

from dataclasses import dataclass

from historybias.common.arrays import Ints
from historybias.history.robust.errors import Errors

SOURCES = ("overall", "stimulus", "response")
RIVALS = {"stimulus": "response", "response": "stimulus"}


@dataclass(frozen=True, eq=False)
class Strata:
    """A code for each trial. A baseline is drawn from trials with the same code as the neighbour."""

    codes: Ints


@dataclass(frozen=True, eq=False)
class Pairing:
    """Which other trial each trial is paired with.

    Attributes
    ----------
    neighbours
        The other trial's row, or -1.
    lag
        How far back it is: -1 for the next trial, and None for a shuffle, which has no slow baseline.
    nearer
        The pairings whose pull is held constant: nearer lags, or lag 1 for an inducer.
    """

    neighbours: Ints
    lag: int | None
    strata: Strata | None
    nearer: tuple["Pairing", ...] = ()

    @property
    def is_control(self) -> bool:
        return self.lag is None or self.lag < 0

    @property
    def reach(self) -> int:
        """The lag that the baseline must stay clear of."""
        return abs(self.lag or 1)


@dataclass(frozen=True, eq=False)
class Question:
    """How did `source`, which is one of SOURCES or an inducer's column, pull on these errors?"""

    source: str
    pairing: Pairing
    errors: Errors
