"""Least squares on variables that may repeat each other, as they do when stimuli take few values.

Each row of an array is a variable, and each column a trial.
"""

import math

import numpy as np

from historybias.common.arrays import Bools, Floats
from historybias.common.compiled import kernel

_DEPENDENT = 1e-10  # The share of a variable's sum of squares below which the earlier ones explain it.


@kernel
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for trial in range(len(first)):
        total += first[trial] * second[trial]
    return total


@kernel
def remove(basis: Floats, variables: Floats) -> None:
    """Take from each of `variables`, in place, its projection on an orthonormal `basis`."""
    for row in range(len(variables)):
        variable = variables[row]
        # Four directions at a time where there are so many, since loading the variable costs the most.
        for index in range(0, len(basis) - 3, 4):
            a, b, c, d = basis[index], basis[index + 1], basis[index + 2], basis[index + 3]
            on_a = on_b = on_c = on_d = 0.0
            for trial in range(len(variable)):
                on_a += a[trial] * variable[trial]
                on_b += b[trial] * variable[trial]
                on_c += c[trial] * variable[trial]
                on_d += d[trial] * variable[trial]
            for trial in range(len(variable)):
                variable[trial] -= on_a * a[trial] + on_b * b[trial] + on_c * c[trial] + on_d * d[trial]
        for index in range(len(basis) - len(basis) % 4, len(basis)):
            direction = basis[index]
            coefficient = _dot(direction, variable)
            for trial in range(len(variable)):
                variable[trial] -= coefficient * direction[trial]


@kernel
def orthonormal(variables: Floats, included: Bools) -> Floats:
    """An orthonormal basis for `variables` on the `included` trials. It is zero on the others."""
    basis, rank = np.empty(variables.shape), 0
    for row in range(len(variables)):
        variable = basis[rank]
        for trial in range(len(variable)):
            variable[trial] = variables[row, trial] * included[trial]
        before = _dot(variable, variable)
        remove(basis[:rank], basis[rank : rank + 1])
        after = _dot(variable, variable)
        if after > _DEPENDENT * before and before > _DEPENDENT:
            scale = 1 / math.sqrt(after)
            for trial in range(len(variable)):
                variable[trial] *= scale
            rank += 1
    return basis[:rank]


@kernel
def cross_products(
    held: Floats,
    instruments: Floats,
    slow: Floats,
    curves: Floats,
    errors: Floats,
    included: Bools,
    out: Floats,
) -> None:
    """The sums of an instrumental-variables regression that holds the orthonormal `held` constant.

    `out` gets three square matrices: instruments by curves, and the sandwich variances of instruments and
    of `slow` by errors. The first two rows of its last one get instruments by errors and `slow` by errors.
    `slow` may be empty.
    """
    count, size = instruments.shape
    residuals, scores = np.empty((count + 1, size)), np.empty((2, count, size))
    for row in range(count + 1):
        variable = instruments[row] if row < count else errors
        for trial in range(size):
            residuals[row, trial] = variable[trial] * included[trial]
    remove(held, residuals)
    for row in range(count):
        for side in range(2 if len(slow) else 1):
            variable = slow[row] if side else residuals[row]
            out[3, side, row] = _dot(variable, residuals[count])
            for trial in range(size):
                scores[side, row, trial] = variable[trial] * residuals[count, trial]
            for other in range(row + 1):
                out[1 + side, row, other] = out[1 + side, other, row] = _dot(
                    scores[side, row], scores[side, other]
                )
        for other in range(count):
            out[0, row, other] = _dot(residuals[row], curves[other])
