"""Whether a model describes the data at all, judged by the size of its miss.

With thousands of trials any model misses significantly. So trials are put into bins, and the size of a miss
is the root mean square of the bins' departures, less what chance alone gives. Unlike a test statistic, it
does not grow with the number of trials.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from historybias.common.arrays import Floats, Ints

_LEVEL = 0.01  # for each check, as a model faces several
_FEWEST_EXPECTED = 5
_PARTS = 8


class Miss(NamedTuple):
    """A miss's `size`, the chance of one as large under the model, and the bin that is `worst`."""

    size: float = 0.0
    p_value: float = 1.0
    worst: int = -1

    def exceeds(self, tolerance: float) -> bool:
        """Whether it is both large and more than chance."""
        return self.size > tolerance and self.p_value < _LEVEL


def mean_miss(residuals: Floats, variances: Floats | float, bins: Ints) -> Miss:
    """How far the bins' mean residuals are from zero, in the residuals' unit.

    A residual is a trial's value minus the model's mean for it, and its variance is the model's.
    """
    counts, sums = np.bincount(bins), np.bincount(bins, residuals)
    noise = np.bincount(bins, np.broadcast_to(variances, bins.shape))
    kept = np.flatnonzero(counts >= _FEWEST_EXPECTED)
    return _miss(sums[kept] ** 2 / counts[kept], noise[kept] / counts[kept], 1, kept, counts[kept].sum())


def distribution_miss(quantiles: Floats, bins: Ints) -> Miss:
    """Roughly the share of trials that would have to move for each bin to have the model's distribution.

    A quantile is the model's probability of a value below the trial's, so a true model's are uniform.
    The size is half of Cohen's w over eighths of the distribution, which bounds that share from above.
    """
    parts = np.clip((quantiles * _PARTS).astype(np.int64), 0, _PARTS - 1)
    counts = np.bincount(bins * _PARTS + parts, minlength=(bins.max(initial=0) + 1) * _PARTS).reshape(
        -1, _PARTS
    )
    kept = np.flatnonzero(counts.sum(axis=1) >= 2 * _PARTS)
    expected = counts[kept].mean(axis=1, keepdims=True)
    chi_squares = ((counts[kept] - expected) ** 2 / expected).sum(axis=1)
    return _miss(chi_squares / 4, np.full(len(kept), 1 / 4), _PARTS - 1, kept, counts[kept].sum())


def _miss(squares: Floats, scales: Floats, df: int, bins: Ints, trials: int) -> Miss:
    """From each bin's sum of squares, which under the model is its scale times a chi-square with `df`."""
    if not scales.any():
        return Miss()
    excess = squares - df * scales
    scale = (scales**2).sum() / scales.sum()  # Satterthwaite's, for a sum of unequal chi-squares
    p_value = chdtrc(df * scales.sum() / scale, squares.sum() / scale)
    return Miss(float(np.sqrt(max(excess.sum(), 0) / trials)), float(p_value), int(bins[excess.argmax()]))
