"""The compiled search for the least-squares curves, on grams alone.

A width is an index into a family's `mixtures`, and amplitudes lie from -1 to 1. For given widths the best
amplitudes have a closed form, so only widths are searched: the whole of a coarse grid, then ever finer
steps from each of its promising peaks. A fit's *gain* is how much it lowers the sum of squares.
"""

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.common.compiled import kernel
from historybias.history.published.sums import ERROR, RANK

LAST_WIDTH = 8192

_LONGEST_STEP, _SHORTEST_STEP = 512, 16  # Of the coarse grid.
_PROMISING = 0.9  # Of the best gain on the coarse grid.
_RIDGE = 1e-9  # Among widths that fit equally well, this picks the smallest amplitude.


def best_curves(grams: Floats, counts: Floats, mixtures: Floats, stimulus: bool, response: bool) -> Floats:
    """For each gram and source, the amplitude and width of the best sum of the chosen sources' curves."""
    steps = _joint_steps(grams, mixtures[-1]) if stimulus and response else np.full(len(grams), _LONGEST_STEP)
    size, out = LAST_WIDTH // steps.min() + 1, np.empty((len(grams), 2, 2))
    widths, work = np.empty((2, size), dtype=np.int64), np.empty((4 + RANK, size))
    surfaces = np.empty((2, 3, size, size))
    _search(grams, counts, mixtures, steps, int(stimulus), int(response), widths, work, surfaces, out)
    return out


def _joint_steps(grams: Floats, widest: Floats) -> Ints:
    """Precise responses make the two curves alike and the gain's peaks narrow, which needs a finer grid."""
    pair = np.zeros((2, ERROR + 1))
    pair[0, :RANK] = pair[1, RANK:ERROR] = widest
    (ff, fg), (_, gg) = (pair @ grams @ pair.T).transpose(1, 2, 0)
    unlikeness = np.sqrt(np.abs(1 - fg**2 / (ff * gg + _RIDGE)))
    steps = np.clip(unlikeness * 2 * _LONGEST_STEP, _SHORTEST_STEP, _LONGEST_STEP)
    return np.asarray(2 ** np.log2(steps).astype(np.int64))


@kernel
def _search(
    grams: Floats,
    counts: Floats,
    mixtures: Floats,
    steps: Ints,
    stimulus: int,
    response: int,
    widths: Ints,
    work: Floats,
    surfaces: Floats,
    out: Floats,
) -> None:
    coarse, fine = surfaces[0], surfaces[1]
    for group in range(len(grams)):
        gram, ridge, cells = grams[group], _RIDGE * (counts[group] + 1), LAST_WIDTH // steps[group]
        rows, columns = 1 + stimulus * cells, 1 + response * cells
        for k in range(cells + 1):
            widths[0, k] = widths[1, k] = k * steps[group]
        top_row, top_column = _evaluate(gram, ridge, mixtures, widths, rows, columns, work, coarse)
        promising, best = _PROMISING * coarse[0, top_row, top_column], -1.0
        for row in range(rows):
            for column in range(columns):
                if coarse[0, row, column] < promising or not _is_peak(coarse, row, column, rows, columns):
                    continue
                first, second, step = row * steps[group], column * steps[group], steps[group] // 2
                gain = -1.0
                while step:
                    for k in range(3):
                        widths[0, k] = min(max(first + (k + 1) % 3 * step - step, 0), LAST_WIDTH)
                        widths[1, k] = min(max(second + (k + 1) % 3 * step - step, 0), LAST_WIDTH)
                    i, j = _evaluate(gram, ridge, mixtures, widths, min(rows, 3), min(columns, 3), work, fine)
                    if i + j == 0 or not fine[0, i, j] > gain:
                        step //= 2
                    first, second, gain = widths[0, i], widths[1, j], fine[0, i, j]
                    if gain > best:
                        best = gain
                        out[group, 0, 0], out[group, 0, 1] = fine[1, i, j], first
                        out[group, 1, 0], out[group, 1, 1] = fine[2, i, j], second


@kernel
def _is_peak(surface: Floats, row: int, column: int, rows: int, columns: int) -> bool:
    """Whether no neighbour has a higher gain. A plateau counts once, at its first cell."""
    for i in range(max(row - 1, 0), min(row + 2, rows)):
        for j in range(max(column - 1, 0), min(column + 2, columns)):
            rise = surface[0, i, j] - surface[0, row, column]
            if rise > 0 or (rise == 0 and i * columns + j < row * columns + column):
                return False
    return True


@kernel
def _evaluate(
    gram: Floats,
    ridge: float,
    mixtures: Floats,
    widths: Ints,
    rows: int,
    columns: int,
    work: Floats,
    out: Floats,
) -> tuple[int, int]:
    """Fill `out` with the gain and two amplitudes at each pair of `widths`, and return the best pair.

    A source with only one width is left out of the fit. `work` has a column for each width, with its curve's
    products with the error and itself, for each source, and then the response's mixture.
    """
    rank = mixtures.shape[1]  # A constant here would unroll the dot products in place of vectorising them.
    for source in range(2):
        size, offset = columns if source else rows, source * RANK
        for i in range(size):
            width, with_error, with_itself = widths[source, i], 0.0, ridge
            for j in range(RANK if size > 1 else 0):
                own = 0.0
                for k in range(rank):
                    own += gram[offset + j, offset + k] * mixtures[width, k]
                with_itself += own * mixtures[width, j]
                with_error += gram[ERROR, offset + j] * mixtures[width, j]
                work[4 + j, i] = mixtures[width, j]
            work[2 * source, i], work[2 * source + 1, i] = with_error, with_itself
    best, best_pair = -1.0, (0, 0)
    for i in range(rows):
        for j in range(columns):
            out[0, i, j] = 0.0
        for term in range(RANK if rows > 1 and columns > 1 else 0):
            crossed = 0.0
            for k in range(rank):
                crossed += gram[RANK + term, k] * mixtures[widths[0, i], k]
            for j in range(columns):
                out[0, i, j] += crossed * work[4 + term, j]
        fe, ff = work[0, i], work[1, i]
        for j in range(columns):
            out[0, i, j], out[1, i, j], out[2, i, j] = _solve(fe, ff, work[2, j], work[3, j], out[0, i, j])
        for j in range(columns):
            if out[0, i, j] > best:
                best, best_pair = out[0, i, j], (i, j)
    return best_pair


@kernel
def _solve(fe: float, ff: float, ge: float, gg: float, fg: float) -> tuple[float, float, float]:
    """The gain and bounded amplitudes of curves f and g, from the products of f, g and the error e."""
    # The loss is convex, so clipping one amplitude of an optimum and refitting the other gives the optimum
    # under that bound too. Bound b, then a.
    b = min(max((ge * ff - fe * fg) / (ff * gg - fg * fg), -1.0), 1.0)
    a = min(max((fe - fg * b) / ff, -1.0), 1.0)
    b = min(max((ge - fg * a) / gg, -1.0), 1.0)
    return a * (2 * fe - a * ff) + b * (2 * (ge - a * fg) - b * gg), a, b
