"""Step 6: p-values and intervals that pay for having chosen the width from the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtr, stdtrit

from historybias.common.arrays import Floats
from historybias.common.stats import ALPHA


@dataclass(frozen=True)
class Profile:
    """Some quantities, a row each, at every candidate width, a column each.

    Attributes
    ----------
    variances
        From trials' noise alone.
    standard_error, df
        At the width that is reported, which is `best`.
    deficits, penalties
        How much worse than that one each width fits, in chi-square, and its penalty, which that includes.
    length
        The length of the test statistic's path over the widths, for Hotelling's tube formula.
    """

    values: Floats
    variances: Floats
    standard_error: Floats
    df: Floats
    deficits: Floats
    best: int
    length: Floats | float
    penalties: Floats | float = 0.0

    @cached_property
    def error(self) -> Floats:
        return np.where(self.standard_error > 0, self.standard_error, np.nan)

    @cached_property
    def dispersion(self) -> Floats:
        """How many times the variance is that from trials' noise alone."""
        return np.asarray(self.error**2 / self.variances[:, self.best])[:, None]

    @cached_property
    def errors(self) -> Floats:
        """The standard error at every width."""
        return np.asarray(np.sqrt(self.variances * self.dispersion))

    def scaled_deficits(self, most: Floats | float = math.inf) -> Floats:
        # That people differ in amplitude makes the width no less certain.
        return np.asarray(np.minimum(self.deficits, most) / np.minimum(self.dispersion, 1))

    def scaled(self, factors: Floats) -> "Profile":
        """The quantities times a factor for each width."""
        error = self.standard_error * factors[self.best]
        return replace(
            self, values=self.values * factors, variances=self.variances * factors**2, standard_error=error
        )


@dataclass(frozen=True)
class Inference:
    """Estimates with 95% intervals, which exclude zero just when the p-value is below 0.05.

    `p_value` and the interval are corrected for the size of a family of tests, and `p_uncorrected` is not.
    """

    value: Floats
    ci_low: Floats
    ci_high: Floats
    p_value: Floats
    p_uncorrected: Floats
    standard_error: Floats

    def columns(self, name: str = "amplitude") -> dict[str, Floats]:
        return {name: self.value, "ci_low": self.ci_low, "ci_high": self.ci_high, "p_value": self.p_value}


def infer(profile: Profile, family: int = 1, intervals: bool = True) -> Inference:
    """Equation 13, with Sidak's correction for a `family` of that many tests, and `intervals` if wanted."""
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.sqrt(
            np.fmin.reduce((profile.values / profile.errors) ** 2 + profile.scaled_deficits(), axis=1)
        )
        p_value = tube(statistic, profile.df, profile.length)
        ends = (
            _interval(profile, p_value, 1 - (1 - ALPHA) ** (1 / family))
            if intervals
            else (p_value * np.nan,) * 2
        )
        corrected = -np.expm1(family * np.log1p(-p_value))
    return Inference(profile.values[:, profile.best], *ends, corrected, p_value, profile.error)


def _interval(profile: Profile, p_value: Floats, alpha: float) -> tuple[Floats, Floats]:
    """Equation 14."""
    # An unusual width must not be shut out of the interval by the penalty alone.
    eased = profile.deficits - profile.penalties / 2
    deficits = profile.scaled_deficits(eased - eased.min())
    value, error = profile.values[:, profile.best], profile.error
    plain = np.asarray(-stdtrit(profile.df, alpha / 2), float)
    price = _critical(plain, alpha, profile.df, profile.length) - plain
    ends = np.zeros((2, len(value)))
    for _ in range(3):
        # The price is that of testing zero. An amplitude some way from zero fixes the width itself.
        critical = plain + price * np.exp(-np.abs(ends / error) / np.maximum(1, 2 * price))
        margins = profile.errors * np.sqrt(critical[:, :, None] ** 2 - deficits)
        ends[0] = np.fmin.reduce(profile.values - margins[0], axis=1)
        ends[1] = np.fmax.reduce(profile.values + margins[1], axis=1)
    # The interval reaches zero just when the test keeps zero.
    kept = p_value >= alpha
    near = np.sign(value) * np.maximum(np.abs(value) - (plain + price) * error, 1e-3 * error)
    low = np.where(kept, np.minimum(ends[0], 0), np.where((value > 0) & (ends[0] <= 0), near, ends[0]))
    high = np.where(kept, np.maximum(ends[1], 0), np.where((value < 0) & (ends[1] >= 0), near, ends[1]))
    return low, high


def tube(statistic: Floats, df: Floats, length: Floats | float) -> Floats:
    """The chance that the largest |t| along a path of this length exceeds `statistic` (Hotelling, 1939)."""
    crossings = length / math.pi * (1 + statistic**2 / df) ** (-df / 2)
    return np.asarray(np.minimum(2 * stdtr(df, -statistic) + crossings, 1))


def _critical(start: Floats, alpha: float, df: Floats, length: Floats | float) -> Floats:
    """Where `tube` equals alpha, by the secant method on logarithms, in which it is nearly straight."""
    previous, current = np.log(start), np.log(start) + 0.2
    previous_miss = np.log(tube(start, df, length) / alpha)
    for _ in range(3):
        miss = np.log(tube(np.exp(current), df, length) / alpha)
        step = np.where(miss != previous_miss, miss * (current - previous) / (miss - previous_miss), 0)
        previous, previous_miss, current = current, miss, current - step
    return np.asarray(np.exp(current))


def spanning(readings: Sequence[Inference]) -> Inference:
    """The first estimate, with an interval that holds every reading's. It finds what all find."""
    first, *others = readings
    if not others:
        return first
    agree = np.all([reading.value * first.value > 0 for reading in others], axis=0)
    p_value, p_uncorrected = (
        np.maximum(np.max([getattr(reading, name) for reading in readings], axis=0), ~agree)
        for name in ("p_value", "p_uncorrected")
    )
    low, high = np.min([r.ci_low for r in readings], axis=0), np.max([r.ci_high for r in readings], axis=0)
    return replace(first, ci_low=low, ci_high=high, p_value=p_value, p_uncorrected=p_uncorrected)
