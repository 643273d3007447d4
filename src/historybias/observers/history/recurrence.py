"""Series in which each trial depends on those before it, computed with whole arrays."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from historybias.common.arrays import Floats

_TOLERANCE = 1e-8


def in_time_order(
    respond: Callable[[slice, Sequence[Floats]], Floats], guess: Floats, lags: int = 1
) -> Floats:
    """The responses, where `respond(rows, earlier)` gives some from those 1 to `lags` trials before them.

    The trials are cut into stretches that advance side by side, each starting from a `guess` at the responses
    before it. Each then runs on into the next and corrects it, until that changes nothing.
    """
    count = len(guess)
    stretch = max(math.isqrt(count // 40), lags)
    padded = np.concatenate([np.full(lags, np.nan), guess])
    responses, unchanged = padded[lags:], 0
    for step in range(count):
        rows = slice(step, count, stretch)
        fresh = respond(rows, [padded[lags - lag :][rows] for lag in range(1, lags + 1)])
        settled = step >= stretch and not (np.abs(fresh - responses[rows]) > _TOLERANCE).any()
        responses[rows] = fresh
        unchanged = unchanged + 1 if settled else 0
        if unchanged == lags:
            break
    return responses


def autoregressive(innovations: Floats, persistence: Floats) -> Floats:
    """Each column of normal `innovations` as a series that keeps `persistence` of the row before."""
    kept = persistence[:, None].copy()
    series, reach = innovations * np.sqrt(1 - kept**2), 1
    # Each pass doubles the number of earlier rows that a row has taken in.
    while kept.max() > _TOLERANCE:
        series[reach:] += kept[reach:] * series[:-reach]
        kept[reach:] = kept[reach:] * kept[:-reach]
        reach *= 2
    return series
