"""The one compiled pass over trials that a fit needs.

A *gram* holds the sums of products of these columns: RANK basis curves of the distance to the stimulus,
RANK of the distance to the response, and the error.
"""

import math

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.common.compiled import kernel

RANK = 16  # Enough to give the curve of every width to 2e-5 of its height.
ERROR = 2 * RANK
_COLUMNS = ERROR + 1
_BATCH = 112  # Trials whose columns fit in the first-level cache.
_OPPOSITE = math.pi - 1e-9


def sum_products(data: Floats, starts: Ints, basis: Floats) -> tuple[Floats, Floats]:
    """Each group's gram and count: first of the trials with both distances, then of all with the first.

    `data` has rows for the two distances, as phases, and the error.
    """
    grams, counts = np.empty((2, len(starts) - 1, _COLUMNS, _COLUMNS)), np.empty((2, len(starts) - 1))
    _sum_groups(data, starts, basis, np.empty((_COLUMNS, _BATCH)), np.zeros(grams.shape[2:]), grams, counts)
    return grams, counts


@kernel
def _sum_groups(
    data: Floats, starts: Ints, basis: Floats, columns: Floats, lower: Floats, grams: Floats, counts: Floats
) -> None:
    for group in range(len(starts) - 1):
        count = 0
        for stage in range(2):
            filled = 0
            for trial in range(starts[group], starts[group + 1]):
                if not math.isnan(data[0, trial] + data[2, trial]) and math.isnan(data[1, trial]) == stage:
                    _look_up(data, trial, basis, columns, filled)
                    filled += 1
                if filled == _BATCH or (filled and trial == starts[group + 1] - 1):
                    _add_products(columns, filled, lower)
                    count, filled = count + filled, 0
            counts[stage, group] = count
            for row in range(_COLUMNS):
                for column in range(row + 1):
                    grams[stage, group, row, column] = grams[stage, group, column, row] = lower[row, column]
        for row in range(_COLUMNS):
            for column in range(_COLUMNS):
                lower[row, column] = 0.0


@kernel
def _look_up(data: Floats, trial: int, basis: Floats, columns: Floats, slot: int) -> None:
    """Interpolate the basis curves, which are odd, at one trial's distances."""
    for source in range(2):
        # Half a period away, or missing, is in neither direction.
        phase = data[source, trial] if abs(data[source, trial]) < _OPPOSITE else 0.0
        place, sign = abs(phase) * ((len(basis) - 1) / math.pi), math.copysign(1.0, phase)
        cell = int(place)
        share = (place - cell) * sign
        for j in range(RANK):
            columns[source * RANK + j, slot] = (sign - share) * basis[cell, j] + share * basis[cell + 1, j]
    columns[ERROR, slot] = data[2, trial]


@kernel
def _add_products(columns: Floats, filled: int, lower: Floats) -> None:
    """Add to the lower triangle, four entries at a time so that fewer values are loaded."""
    for row in range(_COLUMNS):
        for first in range(0, min(row + 1, ERROR), 4):
            a = b = c = d = 0.0
            for slot in range(filled):
                value = columns[row, slot]
                a += value * columns[first, slot]
                b += value * columns[first + 1, slot]
                c += value * columns[first + 2, slot]
                d += value * columns[first + 3, slot]
            lower[row, first] += a
            lower[row, first + 1] += b
            lower[row, first + 2] += c
            lower[row, first + 3] += d
