"""The least-squares fit of one curve, or of the sum of two, at the optimum within the bounds.

For given widths the best amplitudes have a closed form, so only widths are searched: the whole of a coarse
grid, then ever finer windows around each of its promising peaks. A fit's *gain* is how much it lowers the
sum of squares. A width is an index into `PEAKS`, and an amplitude lies from -1 to 1.

A curve changes so smoothly with its width that it is a fixed mixture of the curves at a few widths, the
*nodes*. So the search needs only a *gram*: the sums over trials of the products of the first source's node
curves, the second's, and the error.
"""

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from historybias.common.arrays import Bools, Floats, Ints
from historybias.observers.shapes import WIDEST_DOVM, dovm_peak

NODES = 20  # Enough to give the curve of every width to 5e-5 of its height.
LAST_WIDTH = 8192
FIRST, SECOND, ERROR = slice(NODES), slice(NODES, 2 * NODES), 2 * NODES

_NARROWEST_DOVM = 100.0
_COARSE_STEP = 256
_WINDOW = np.array([0, -1, 1, -2, 2, -3, 3, -4, 4])  # In steps. The centre is first, so that it wins a tie.
_PROMISING = 0.9  # Of the best gain on the coarse grid.

# The phase at which each width peaks, from the narrowest to the widest of the published bounds.
PEAKS = np.geomspace(dovm_peak(_NARROWEST_DOVM), dovm_peak(WIDEST_DOVM), LAST_WIDTH + 1)
NODE_PEAKS = PEAKS[0] * (PEAKS[-1] / PEAKS[0]) ** ((chebpts1(NODES) + 1) / 2)
MIXTURES = chebvander(np.linspace(-1, 1, len(PEAKS)), NODES - 1) @ np.linalg.inv(
    chebvander(chebpts1(NODES), NODES - 1)
)


def best_curves(grams: Floats, penalties: Floats, sources: tuple[bool, bool]) -> tuple[Floats, Ints]:
    """The amplitudes and widths that fit each gram best, with a column for each of the two sources.

    `sources` says which of them the fit has. `penalties`, one a gram, weigh each squared amplitude.
    """
    grid = np.arange(0, LAST_WIDTH + 1, _COARSE_STEP)
    coarse = [grid[None] if fitted else grid[None, :1] for fitted in sources]
    group, *cell = np.nonzero(_promising_peaks(_fit(grams, penalties, coarse, sources)[0]))
    widths, steps = grid[np.column_stack(cell)], np.full(len(group), _COARSE_STEP // 4)
    amplitudes, gains = np.zeros(widths.shape), np.full(len(group), -1.0)
    while len(active := np.flatnonzero(steps)):
        offsets = steps[active, None] * _WINDOW
        tried = [
            np.clip(widths[active, source, None] + (offsets if fitted else 0), 0, LAST_WIDTH)
            for source, fitted in enumerate(sources)
        ]
        gain, a, b = _fit(grams[group[active]], penalties[group[active]], tried, sources)
        i, j = np.unravel_index(gain.reshape(len(active), -1).argmax(axis=1), gain.shape[1:])
        rows = np.arange(len(active))
        # From the edge of its window the search walks on. From inside it, it closes in.
        walks = (np.maximum(i, j) >= len(_WINDOW) - 2) & (gain[rows, i, j] > gains[active])
        steps[active] //= np.where(walks, 1, 4)
        widths[active] = np.column_stack([tried[0][rows, i], tried[1][rows, j]])
        amplitudes[active] = np.column_stack([a[rows, i, j], b[rows, i, j]])
        gains[active] = gain[rows, i, j]
    order = np.lexsort((-gains, group))
    best = order[np.searchsorted(group, np.arange(len(grams)))]
    return amplitudes[best], widths[best]


def _fit(
    grams: Floats, penalties: Floats, widths: list[Ints], sources: tuple[bool, bool]
) -> tuple[Floats, Floats, Floats]:
    """The gain and amplitudes of `e = a f + b g`, for each gram and each pair of widths of f and g."""
    f, g = (MIXTURES[tried] * fitted for tried, fitted in zip(widths, sources, strict=True))
    f_with, g_with = f @ grams[:, FIRST], g @ grams[:, SECOND]
    fe, ge = f_with[:, :, None, ERROR], g_with[:, None, :, ERROR]
    ff = (np.vecdot(f_with[..., FIRST], f) + penalties[:, None])[:, :, None]
    gg = (np.vecdot(g_with[..., SECOND], g) + penalties[:, None])[:, None, :]
    fg = f_with[..., SECOND] @ g.mT
    # The loss is convex, so clipping one amplitude of an optimum and refitting the other gives the optimum
    # under that bound too. Bound b, then a.
    b = ((ge * ff - fe * fg) / (ff * gg - fg**2)).clip(-1, 1)
    a = ((fe - fg * b) / ff).clip(-1, 1)
    b = ((ge - fg * a) / gg).clip(-1, 1)
    return a * (2 * fe - a * ff) + b * (2 * (ge - a * fg) - b * gg), a, b


def _promising_peaks(gains: Floats) -> Bools:
    """The cells of each grid that no neighbour beats, and that come near its best. A plateau counts once."""
    peaks = gains >= _PROMISING * gains.max(axis=(1, 2), keepdims=True).clip(0) - 1e-12
    for axis in (1, 2):
        rises = np.diff(gains, axis=axis, prepend=-np.inf, append=-np.inf) > 0
        peaks &= np.delete(rises, -1, axis) & ~np.delete(rises, 0, axis)
    return np.asarray(peaks)
