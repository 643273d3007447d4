"""The least-squares fit of one curve, or of the sum of two, at the optimum within the bounds.

For given widths the best amplitudes have a closed form, so only widths are searched: the whole of a coarse
grid, then ever finer windows around each of its promising peaks. A fit's *gain* is how much it lowers the
sum of squares. A width is an index into `PEAKS`, and an amplitude lies from -1 to 1.

A curve changes so smoothly with its width that it is a fixed mixture of the curves at a few widths, the
*nodes*. So the search needs only a *gram*: the sums over trials of the products of the first source's node
curves, the second's, and the error. The gram of a single source lacks the second's.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from historybias.common.arrays import Bools, Floats, Ints
from historybias.observers.shapes import WIDEST_DOVM, dovm_peak

NODES = 20  # Enough to give the curve of every width to 5e-5 of its height.
LAST_WIDTH = 8192
FIRST, SECOND, ERROR = slice(NODES), slice(NODES, 2 * NODES), -1

_NARROWEST_DOVM = 100.0
_COARSE_STEP = 256
_WINDOW = np.array([0, -1, 1, -2, 2, -3, 3, -4, 4])  # In steps. The centre is first, so that it wins a tie.
_PROMISING = 0.9  # Of the best gain on the coarse grid.
_CELLS_AT_ONCE = 16_000  # In cells, so that the work stays in the processor's cache.

# The phase at which each width peaks, from the narrowest to the widest of the published bounds.
PEAKS = np.geomspace(dovm_peak(_NARROWEST_DOVM), dovm_peak(WIDEST_DOVM), LAST_WIDTH + 1)
NODE_PEAKS = PEAKS[0] * (PEAKS[-1] / PEAKS[0]) ** ((chebpts1(NODES) + 1) / 2)
MIXTURES = chebvander(np.linspace(-1, 1, len(PEAKS)), NODES - 1) @ np.linalg.inv(
    chebvander(chebpts1(NODES), NODES - 1)
)


# From grams, their penalties, and a row of widths to try for each source: the gain and each source's
# amplitude, with an axis for the grams and one for each source's widths.
_Fit: TypeAlias = Callable[[Floats, Floats, Ints], tuple[Floats, ...]]


def best_curves(grams: Floats, penalties: Floats) -> tuple[Floats, Ints]:
    """The amplitudes and widths that fit each gram best, with a column for each of its sources.

    `penalties`, one a gram, weigh each squared amplitude.
    """
    n_sources = grams.shape[1] // NODES
    fit: _Fit = _fit_one if n_sources == 1 else _fit_two
    group, widths = _coarse_peaks(fit, grams, penalties, n_sources)
    amplitudes, gains = np.zeros(widths.shape), np.full(len(group), -1.0)
    steps = np.full(len(group), _COARSE_STEP // 4)
    while len(active := np.flatnonzero(steps)):
        tried = (widths[active].T[:, :, None] + steps[active, None] * _WINDOW).clip(0, LAST_WIDTH)
        gain, *heights = fit(grams[group[active]], penalties[group[active]], tried)
        rows = np.arange(len(active))
        places = np.unravel_index(gain.reshape(len(active), -1).argmax(axis=1), gain.shape[1:])
        best = (rows, *places)
        # From the edge of its window the search walks on. From inside it, it closes in.
        walks = (np.max(places, axis=0) >= len(_WINDOW) - 2) & (gain[best] > gains[active])
        steps[active] //= np.where(walks, 1, 4)
        gains[active] = gain[best]
        for source, place in enumerate(places):
            widths[active, source], amplitudes[active, source] = (
                tried[source, rows, place],
                heights[source][best],
            )
    winners = np.lexsort((-gains, group))[np.searchsorted(group, np.arange(len(grams)))]
    return amplitudes[winners], widths[winners]


def _coarse_peaks(fit: _Fit, grams: Floats, penalties: Floats, n_sources: int) -> tuple[Ints, Ints]:
    """Where the search starts: for each promising peak of the coarse grid, its gram and its widths."""
    grid = np.arange(0, LAST_WIDTH + 1, _COARSE_STEP)
    tried, count = np.tile(grid, (n_sources, 1, 1)), _CELLS_AT_ONCE // len(grid) ** n_sources
    parts = [slice(first, first + count) for first in range(0, len(grams), count)]
    peaks = np.concatenate([_promising_peaks(fit(grams[part], penalties[part], tried)[0]) for part in parts])
    group, *cell = np.unravel_index(np.flatnonzero(peaks), peaks.shape)
    return group, grid[np.column_stack(cell)]


def _products(
    grams: Floats, nodes: slice, mixtures: Floats, penalties: Floats
) -> tuple[Floats, Floats, Floats]:
    """The sums of products of one source's curves with every term, with the error, and with themselves."""
    products = mixtures @ grams[:, nodes]
    return products, products[..., ERROR], np.vecdot(products[..., nodes], mixtures) + penalties[:, None]


def _fit_one(grams: Floats, penalties: Floats, widths: Ints) -> tuple[Floats, ...]:
    """The gain and amplitude of `e = a f`."""
    _, fe, ff = _products(grams, FIRST, MIXTURES.take(widths[0], axis=0), penalties)
    a = (fe / ff).clip(-1, 1)
    return a * (2 * fe - a * ff), a


def _fit_two(grams: Floats, penalties: Floats, widths: Ints) -> tuple[Floats, ...]:
    """The gain and amplitudes of `e = a f + b g`."""
    f, g = MIXTURES.take(widths, axis=0)
    f_with, fe, ff = _products(grams, FIRST, f, penalties)
    _, ge, gg = _products(grams, SECOND, g, penalties)
    fg = f_with[..., SECOND] @ g.mT
    # Whole arrays are quicker to combine than short rows and columns.
    fe, ff = (part[:, :, None].repeat(fg.shape[2], axis=2) for part in (fe, ff))
    ge, gg = (part[:, None, :].repeat(fg.shape[1], axis=1) for part in (ge, gg))
    # The loss is convex, so clipping one amplitude of an optimum and refitting the other gives the optimum
    # under that bound too. Bound b, then a.
    b = ((ge * ff - fe * fg) / (ff * gg - fg**2)).clip(-1, 1)
    a = ((fe - fg * b) / ff).clip(-1, 1)
    b = ((ge - fg * a) / gg).clip(-1, 1)
    return a * (2 * fe - a * ff) + b * (2 * (ge - a * fg) - b * gg), a, b


def _promising_peaks(gains: Floats) -> Bools:
    """The cells of each grid that no neighbour beats, and that come near its best. A plateau counts once."""
    axes = tuple(range(1, gains.ndim))
    peaks = gains >= _PROMISING * gains.max(axis=axes, keepdims=True).clip(0) - 1e-12
    for axis in axes:
        along, marks = gains.swapaxes(1, axis), peaks.swapaxes(1, axis)
        rises = along[:, 1:] > along[:, :-1]
        marks[:, 1:] &= rises
        marks[:, :-1] &= ~rises
    return np.asarray(peaks)
