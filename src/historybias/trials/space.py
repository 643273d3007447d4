"""The feature space, circular or linear. No other code wraps or differences values in users' units."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from historybias.common.arrays import Floats
from historybias.common.errors import InputError

_NAMED_PERIODS = {"pi": math.pi, "2pi": math.tau, "linear": None}
_UNITS = {180.0: "deg", 360.0: "deg", math.pi: "rad", math.tau: "rad"}


@dataclass(frozen=True)
class Space:
    """Where stimuli and responses live.

    Attributes
    ----------
    period
        The length of the circle in the user's units, or None for a linear feature.
    log
        Whether differences of a linear feature are natural-log ratios.
    unit
        The name of the user's unit, for axes and sentences.
    """

    period: float | None
    log: bool = False
    unit: str = "units"

    @classmethod
    def parse(cls, period: float | str, log: bool = False, unit: str | None = None) -> Self:
        """Make a space from a period as users give it: a positive number, "pi", "2pi" or "linear"."""
        length = _parse_period(period)
        if log and length is not None:
            raise InputError(f'log needs period="linear", but period is {period!r}.')
        return cls(length, log, unit or _UNITS.get(length or 0.0, "units"))

    @property
    def circular(self) -> bool:
        return self.period is not None

    @property
    def difference_unit(self) -> str:
        """The unit of errors, distances and amplitudes."""
        return "log units" if self.log else self.unit

    @property
    def per_radian(self) -> float:
        """The user's units in one radian, where a whole period is 2 pi."""
        if self.period is None:
            raise InputError("This needs a circular feature, but the period is 'linear'.")
        return self.period / math.tau

    def same_scale(self, other: "Space") -> bool:
        """Whether values mean the same in both, whatever their units are called."""
        return (self.period, self.log) == (other.period, other.log)

    def phase(self, values: ArrayLike) -> Floats:
        """Circular values as radians, where a whole period is 2 pi."""
        return np.asarray(values, dtype=np.float64) / self.per_radian

    def position(self, values: ArrayLike) -> Floats:
        """Where values lie on the axis along which differences are taken: [0, period) on a circle."""
        numbers = np.asarray(values, dtype=np.float64)
        if self.period is None:
            return np.log(numbers) if self.log else numbers
        return numbers - self.period * np.floor(numbers / self.period)

    def wrap(self, differences: ArrayLike) -> Floats:
        """Bring differences into [-period / 2, period / 2). Linear ones stay as they are."""
        numbers = np.asarray(differences)
        if self.period is None:
            return numbers
        # In place, since fresh arrays cost more than the arithmetic.
        turns = np.array(numbers / self.period, copy=None, ndmin=1)
        turns += 0.5
        np.floor(turns, out=turns)
        turns *= -self.period
        turns += numbers
        return turns.reshape(numbers.shape)

    def difference(self, values: ArrayLike, references: ArrayLike) -> Floats:
        """Values minus references: the short way round a circle, or the log ratio on a log scale."""
        if self.log:
            return self.position(values) - self.position(references)
        return self.wrap(np.subtract(values, references, dtype=np.float64))

    def shift(self, values: ArrayLike, differences: ArrayLike) -> Floats:
        """Move values by differences: the inverse of `difference`."""
        if self.log:
            return np.asarray(np.multiply(values, np.exp(differences)), dtype=np.float64)
        return self.position(np.add(values, differences, dtype=np.float64))

    def settings(self) -> dict[str, float | str | bool]:
        """The arguments of `parse` that make this space again."""
        return {"period": self.period or "linear", "log": self.log, "unit": self.unit}


def _parse_period(period: float | str) -> float | None:
    name = str(period).strip().lower()
    if name in _NAMED_PERIODS:
        return _NAMED_PERIODS[name]
    try:
        length = float(name)
    except ValueError:
        length = math.nan
    if not 0 < length < math.inf:
        raise InputError(
            f"period is {period!r}. Give a positive number (180 for orientation, 360 for direction or "
            "colour), 'pi', '2pi', or 'linear'."
        )
    return length
