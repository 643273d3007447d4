"""Step 6: p-values and intervals that pay for having chosen the width from the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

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


def infer(profile: Profile, family: int = 1) -> Inference:
    """Equation 13 and Equation 14, with Sidak's correction for a `family` of that many tests."""
    with np.errstate(divide="ignore", invalid="ignore"):
        error = np.where(profile.standard_error > 0, profile.standard_error, np.nan)
        dispersion = (error**2 / profile.variances[:, profile.best])[:, None]
        errors = np.sqrt(profile.variances * dispersion)
        # That people differ in amplitude makes the width no less certain.
        deficits = profile.deficits / np.minimum(dispersion, 1)
        statistic = np.sqrt(np.fmin.reduce((profile.values / errors) ** 2 + deficits, axis=1))
        p_value = tube(statistic, profile.df, profile.length)

        alpha = 1 - (1 - ALPHA) ** (1 / family)
        # An unusual width must not be shut out of the interval by the penalty alone.
        eased = profile.deficits - profile.penalties / 2
        deficits = np.minimum(profile.deficits, eased - eased.min()) / np.minimum(dispersion, 1)
        margins = errors * np.sqrt(stdtrit(profile.df, alpha / 2)[:, None] ** 2 - deficits)
        low, high = (
            np.fmin.reduce(profile.values - margins, axis=1),
            np.fmax.reduce(profile.values + margins, axis=1),
        )
        value = profile.values[:, profile.best]
        # The interval reaches zero just when the test, which also pays for the search, keeps zero.
        kept, near = p_value >= alpha, value - np.sign(value) * margins[:, profile.best]
        low = np.where(kept, np.minimum(low, 0), np.where((value > 0) & (low <= 0), near, low))
        high = np.where(kept, np.maximum(high, 0), np.where((value < 0) & (high >= 0), near, high))
        corrected = -np.expm1(family * np.log1p(-p_value))
    return Inference(value, low, high, corrected, p_value, error)


def tube(statistic: Floats, df: Floats, length: Floats | float) -> Floats:
    """The chance that the largest |t| along a path of this length exceeds `statistic` (Hotelling, 1939)."""
    crossings = length / math.pi * (1 + statistic**2 / df) ** (-df / 2)
    return np.asarray(np.minimum(2 * stdtr(df, -statistic) + crossings, 1))


def spanning(readings: Sequence[Inference]) -> Inference:
    """The first estimate, with an interval that holds every reading's. It finds what all find."""
    first = readings[0]
    agree = np.all([reading.value * first.value > 0 for reading in readings[1:]], axis=0)
    p_value, p_uncorrected = (
        np.maximum(np.max([getattr(reading, name) for reading in readings], axis=0), ~agree)
        for name in ("p_value", "p_uncorrected")
    )
    low, high = np.min([r.ci_low for r in readings], axis=0), np.max([r.ci_high for r in readings], axis=0)
    return replace(first, ci_low=low, ci_high=high, p_value=p_value, p_uncorrected=p_uncorrected)
