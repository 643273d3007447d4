"""P-values and intervals that pay for having chosen the width from the data."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from historybias.common.arrays import Floats
from historybias.common.stats import ALPHA

# The price of choosing falls by a factor e for each this much chi-square of evidence that fixes the width.
_FADE = 12.0
# The reported width need not fit best. A deficit below any critical value keeps it in the interval.
_ALWAYS_PLAUSIBLE = 3.0


@dataclass(frozen=True)
class Profile:
    """Some quantities, a row each, at every candidate width, a column each.

    Attributes
    ----------
    variances
        Up to a factor for each quantity.
    error, freedom
        The standard error at the chosen width, and its degrees of freedom.
    deficits
        How much worse than the best one each width fits, in chi-square. `best` is the one reported.
    length
        The length of the test statistic's path over the widths, for Hotelling's tube formula.
    elsewhere
        The chi-square with which the data fix the width even if the quantity is zero.
    """

    values: Floats
    variances: Floats
    error: Floats
    freedom: Floats
    deficits: Floats
    best: int
    length: float
    elsewhere: Floats

    def scaled(self, factors: Floats) -> "Profile":
        """The quantities times a factor for each width."""
        error = self.error * factors[self.best]
        return replace(self, values=self.values * factors, variances=self.variances * factors**2, error=error)


@dataclass(frozen=True)
class Inference:
    """Estimates with 95% intervals, which exclude zero just when the p-value is below 0.05."""

    value: Floats
    ci_low: Floats
    ci_high: Floats
    p_value: Floats
    p_uncorrected: Floats

    def columns(self, name: str = "amplitude") -> dict[str, Floats]:
        return {name: self.value, "ci_low": self.ci_low, "ci_high": self.ci_high, "p_value": self.p_value}


def infer(profile: Profile, family: int = 1) -> Inference:
    """Test each quantity and find its interval, with Sidak's correction for a `family` of that many."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        error = np.where(profile.error > 0, profile.error, np.nan)
        dispersion = (error**2 / profile.variances[:, profile.best])[:, None]
        errors = np.sqrt(profile.variances * dispersion)
        deficits = profile.deficits / np.minimum(dispersion, 1)
        deficits[:, profile.best] = np.minimum(deficits[:, profile.best], _ALWAYS_PLAUSIBLE)
        statistic = np.sqrt(np.fmin.reduce((profile.values / errors) ** 2 + deficits, axis=1))
        length = profile.length * np.exp(-profile.elsewhere / _FADE)
        p_value = np.minimum(_tail(statistic, profile.freedom, length), 1)

        alpha = 1 - (1 - ALPHA) ** (1 / family)
        plain = -stdtrit(profile.freedom, alpha / 2)
        price = _critical(plain, alpha, profile.freedom, length) - plain
        # Once zero is ruled out, a rival fit of the other sign at some far width does not bring it back in.
        opposite = profile.values * profile.values[:, [profile.best]] < 0
        deficits = np.where(opposite & (p_value < alpha)[:, None], np.inf, deficits)
        ends = np.zeros((2, len(error)))
        for _ in range(3):
            # The price is that of testing zero. An amplitude some way from zero fixes the width itself.
            critical = plain + price * np.exp(-np.abs(ends / error) / np.maximum(1, 2 * price))
            margins = errors * np.sqrt(critical[:, :, None] ** 2 - deficits)
            ends[0] = np.fmin.reduce(profile.values - margins[0], axis=1)
            ends[1] = np.fmax.reduce(profile.values + margins[1], axis=1)
        ends = np.where(p_value >= alpha, [np.minimum(ends[0], 0), np.maximum(ends[1], 0)], ends)
        corrected = -np.expm1(family * np.log1p(-p_value))
    return Inference(profile.values[:, profile.best], ends[0], ends[1], corrected, p_value)


def _tail(statistic: Floats, freedom: Floats, length: Floats) -> Floats:
    """The chance that the largest |t| along a path of this length exceeds `statistic` (Hotelling, 1939)."""
    crossings = length / math.pi * (1 + statistic**2 / freedom) ** (-freedom / 2)
    return np.asarray(2 * stdtr(freedom, -statistic) + crossings)


def _critical(start: Floats, alpha: float, freedom: Floats, length: Floats) -> Floats:
    """Where `_tail` equals alpha, by the secant method on logarithms, in which it is nearly straight."""
    previous, current = np.log(start), np.log(start) + 0.2
    previous_miss = np.log(_tail(start, freedom, length) / alpha)
    for _ in range(4):
        miss = np.log(_tail(np.exp(current), freedom, length) / alpha)
        step = np.where(miss != previous_miss, miss * (current - previous) / (miss - previous_miss), 0)
        previous, previous_miss, current = current, miss, current - step
    return np.asarray(np.exp(current))
