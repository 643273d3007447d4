"""The slow baseline: what distant trials seem to do to an error, though they can do nothing."""

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.compiled import kernel
from historybias.history.robust.series import HARMONICS, sum_series

# The baseline averages two rings of trials on both sides. For lag 1, these are the distances at which
# the near ring starts, the far ring starts, and the far ring ends. Each further lag moves them out by one.
RINGS = (5, 21, 81)
# A bias that wanders fades with distance, so the baseline is carried from the far ring past the near one.
_EXTRAPOLATION = 0.3
_FULL_FAR_RING = 12
_FEWEST_NEAR = 4


def baseline_curves(
    values: Floats, stimulus: Floats, basis: Floats, members: Bools, stretches: Ints, lag: int
) -> tuple[Floats, Floats]:
    """As `series.curves`, but toward the mean of other trials' `values`. Only `members` count.

    The first result is for the mean of all the others, which cancels the small bias that comes from fitting
    a participant's own data. The second is what the rings add to that, and is zero where there is no room
    for them. `stretches` holds the first row and the end of each trial's stretch.
    """
    total, rings = _ring_means(values, members, stretches, lag)
    sines = np.empty((2, HARMONICS, len(members)))
    _fill_sines(values, stimulus, members, total, rings, sines)
    return sum_series(basis, sines[0]), sum_series(basis, sines[1])


def ring_waves(values: Floats, members: Bools, stretches: Ints, lag: int) -> Floats:
    """The mean of `values` over each trial's rings, as waves."""
    return np.ascontiguousarray(_ring_means(values, members, stretches, lag)[1][:, :-1].T).reshape(
        values.shape
    )


def _ring_means(values: Floats, members: Bools, stretches: Ints, lag: int) -> tuple[Floats, Floats]:
    totals = np.empty((len(members) + 1, 2 * HARMONICS + 1))
    rings = np.empty_like(totals[1:])
    _accumulate(values.reshape(-1, len(members)), members, totals)
    _average_rings(totals, stretches, lag, rings)
    return totals[-1], rings


@kernel
def _accumulate(variables: Floats, members: Bools, totals: Floats) -> None:
    """The members' running sums, a row for each trial, with their number in the last column."""
    count = len(variables)
    for column in range(count + 1):
        totals[0, column] = 0.0
    for trial in range(len(members)):
        member, before, after = 1.0 if members[trial] else 0.0, totals[trial], totals[trial + 1]
        for column in range(count):
            after[column] = before[column] + member * variables[column, trial]
        after[count] = before[count] + member


@kernel
def _average_rings(totals: Floats, stretches: Ints, lag: int, rings: Floats) -> None:
    """Each trial's weighted mean of its rings. The last column becomes 1, or 0 where it has none."""
    last = 2 * HARMONICS
    for trial in range(len(rings)):
        first, end, back, ahead = stretches[0, trial], stretches[1, trial], trial - lag + 2, trial + lag - 1
        # The rings' edges, in order of time.
        a, b = np.uint64(max(first, back - RINGS[2])), np.uint64(max(first, back - RINGS[1]))
        c, d = np.uint64(max(first, back - RINGS[0])), np.uint64(min(end, ahead + RINGS[0]))
        e, f = np.uint64(min(end, ahead + RINGS[1])), np.uint64(min(end, ahead + RINGS[2]))
        near = totals[c, last] - totals[b, last] + totals[e, last] - totals[d, last]
        far = totals[b, last] - totals[a, last] + totals[f, last] - totals[e, last]
        has_rings = 1.0 if near >= _FEWEST_NEAR else 0.0
        far_weight = -has_rings * _EXTRAPOLATION / max(far, _FULL_FAR_RING)
        near_weight = has_rings * (1 - far_weight * far) / max(near, 1.0)
        for i in range(totals.shape[1]):
            inner = totals[e, i] - totals[b, i]
            near, far = inner - totals[d, i] + totals[c, i], totals[f, i] - totals[a, i] - inner
            rings[trial, i] = near_weight * near + far_weight * far


@kernel
def _fill_sines(
    values: Floats, stimulus: Floats, members: Bools, total: Floats, rings: Floats, sines: Floats
) -> None:
    count = len(total) - 1
    as_member, as_other = 1 / max(total[count] - 1, 1.0), 1 / max(total[count], 1.0)
    for k in range(HARMONICS):
        real, imaginary, cos, sin = values[k, 0], values[k, 1], stimulus[k, 0], stimulus[k, 1]
        others, slow, total_real, total_imaginary = sines[0, k], sines[1, k], total[2 * k], total[2 * k + 1]
        for trial in range(len(members)):
            everyone = total_imaginary * cos[trial] - total_real * sin[trial]
            own = imaginary[trial] * cos[trial] - real[trial] * sin[trial]
            others[trial] = (everyone - own) * as_member if members[trial] else everyone * as_other
        for trial in range(len(members)):
            ring = rings[trial, 2 * k + 1] * cos[trial] - rings[trial, 2 * k] * sin[trial]
            slow[trial] = ring - rings[trial, count] * others[trial]
