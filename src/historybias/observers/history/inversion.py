"""From a report back to the sample that gave it, for any mechanism.

A report rises with the sample, so its density is the sample's, times the slope of sample on report. The pull
depends only on the distance to the past and on the noise, so one small table serves all trials.
"""

import math
from typing import Any

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.observers.history.mechanisms import Axis, Mechanism, Values

_STEP = 0.02  # Distances are evenly spaced in asinh(distance / knee): closely where curves are steep.
_KNEES_IN_SPAN = 2 * math.sinh(138.5 * _STEP)  # so that the far side of a circle lies midway between two
_LEVEL_STEP = 0.2  # between the table's noise levels, in log units
_MOST_LEVELS = 40


def undo_pull(
    mechanism: Mechanism,
    values: Values,
    axis: Axis,
    distance: Floats,
    noise_sd: Floats,
    gain: Any,
    share: Any,
) -> tuple[Floats, Floats]:
    """The pull that each trial received, and the slope of its error before the pull on its error after.

    Only `share` of the error is there when the pull acts. `distance` is from that share of the error after
    the pull, to the past. `gain` multiplies the pull.
    """
    knee = axis.span / _KNEES_IN_SPAN
    half = math.ceil(math.asinh(_KNEES_IN_SPAN * (0.75 if axis.space.circular else 20)) / _STEP)
    grid = knee * np.sinh(_STEP * np.arange(-half, half + 1))
    kind, (gain, share, *own) = kinds(len(noise_sd), gain, share, *(values[n] for n in mechanism.parameters))
    levels, level = _noise_levels(noise_sd) if mechanism.uses_noise else (np.ones(1), np.zeros(1))

    # Tables run over kinds of trial, noise levels and distances.
    own_values = dict(zip(mechanism.parameters, own, strict=True))
    forward = gain * mechanism.pull(grid[None, None], levels[:, None] * np.sqrt(share), own_values, axis)
    after = np.maximum.accumulate(grid - share * forward, axis=2)
    rows = (table.reshape(-1, len(grid)) for table in np.broadcast_arrays(after, forward))
    pulls = np.array([np.interp(grid, *row) for row in zip(*rows, strict=True)]).reshape(after.shape)
    slopes = np.maximum(1 + share * np.gradient(pulls, axis=2) / np.gradient(grid), 0)

    place = np.clip(np.arcsinh(axis.space.wrap(distance) / knee) / _STEP + half, 0, 2 * half - 1e-9)
    row = (kind if len(pulls) > 1 else 0) * len(pulls[0]) + level.astype(np.int64)
    cell = place.astype(np.int64)
    along, rise, cell = place - cell, level % 1, cell + row * len(grid)

    def look_up(table: Floats) -> Floats:
        flat, steps = table.ravel(), np.diff(table.ravel())
        lower: Floats = flat.take(cell) + along * steps.take(cell)
        if table.shape[1] == 1:
            return lower
        upper: Floats = flat[len(grid) :].take(cell) + along * steps[len(grid) :].take(cell)
        return lower + rise * (upper - lower)

    return look_up(pulls), look_up(slopes)


def kinds(count: int, *settings: Any) -> tuple[Ints, list[Floats]]:
    """Which kind each trial is, where trials of a kind have the same settings, and each kind's settings."""
    varied = [setting for setting in settings if np.ndim(setting)]
    firsts, kind = np.zeros(1, dtype=np.int64), np.zeros(1, dtype=np.int64)
    if varied:
        starts = np.flatnonzero(np.diff(varied, prepend=np.nan).any(axis=0))
        _, firsts, kind = np.unique(
            np.array(varied)[:, starts], axis=1, return_index=True, return_inverse=True
        )
        firsts, kind = starts[firsts], np.repeat(kind, np.diff(starts, append=count))
    return kind, [np.reshape(one[firsts] if np.ndim(one) else one, (-1, 1, 1)) for one in settings]


def _noise_levels(noise_sd: Floats) -> tuple[Floats, Floats]:
    """Noise levels that span the trials', and each trial's place among them."""
    logs = np.log(noise_sd)
    low, reach = logs.min(), np.ptp(logs) + 1e-6
    steps = min(math.ceil(reach / _LEVEL_STEP), _MOST_LEVELS)
    return np.exp(low + reach * np.arange(steps + 1) / steps), (logs - low) * (steps / reach)
