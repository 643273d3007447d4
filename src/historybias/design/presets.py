"""The papers' tasks. Angles are degrees of orientation, clockwise positive."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from historybias.common.arrays import Floats
from historybias.common.tidy import Columns
from historybias.design.sequences import evenly
from historybias.trials.space import Space

ORIENTATION = Space.parse(180)
CHOICE_STIMULI = tuple(range(-21, 22, 3))
_NOISE_LEVELS = (0, 6, 18)
_RINGS = {"outer": 16, "inner": 8}
# One cue in six is neutral, and four in five of the rest are valid.
_CUES = ("invalid", "neutral", "valid")
_CUES_OF_SIX = np.array([0, 1, 2, 2, 2, 2])


class Preset(NamedTuple):
    """A task's usual length, and the columns that it adds to drawn stimuli or puts in their place."""

    trials: int
    columns: Callable[[Floats, np.random.Generator], Columns]
    keeps_stimuli: bool


def _sheehan(stimuli: Floats, rng: np.random.Generator) -> Columns:
    shape = (stimuli.shape[0], stimuli.shape[1])
    side, kind = np.divmod(evenly(2 * len(_CUES_OF_SIX), shape, rng).ravel(), len(_CUES_OF_SIX))
    cue, probed, stimulus = _CUES_OF_SIX[kind], side + 1, stimuli.ravel()
    distractor, dial_start = 180 * rng.random((2, stimuli.size))
    return {
        "condition": pd.Categorical.from_codes(cue, pd.Index(_CUES)),
        "distractor": distractor,
        "orientation_1": np.where(probed == 1, stimulus, distractor),
        "orientation_2": np.where(probed == 2, stimulus, distractor),
        "cued_item": np.choose(cue, [3 - probed, 0, probed]),
        "probed_item": probed,
        "dial_start": dial_start,
    }


def _luu_stocker(experiment: int, stimuli: Floats, rng: np.random.Generator) -> Columns:
    # In Experiment 3 the cue's colour, and the answer at the boundary, are crossed with everything else.
    factors = (len(CHOICE_STIMULI), len(_NOISE_LEVELS), *((2, 2) if experiment == 3 else (1, 1)))
    cells = evenly(int(np.prod(factors)), (stimuli.shape[0], stimuli.shape[1]), rng).ravel()
    which, noise, colour, coin = np.unravel_index(cells, factors)
    stimulus, boundary = np.array(CHOICE_STIMULI, dtype=np.float64)[which], 180 * rng.random(len(cells))
    columns: Columns = {
        "stimulus": stimulus,
        "condition": pd.Categorical.from_codes(noise, pd.Index([str(level) for level in _NOISE_LEVELS])),
        "boundary_orientation": boundary,
        "orientation": ORIENTATION.shift(boundary, stimulus),
        "range_shown": int(experiment > 1),
    }
    if experiment == 3:
        columns["given_answer"] = np.where(stimulus == 0, 2 * coin - 1, np.sign(stimulus)).astype(np.int64)
        columns["cue_colour"] = pd.Categorical.from_codes(colour, pd.Index(["green", "red"]))
    for ring, count in _RINGS.items():
        for line in range(1, count + 1):
            scatter = np.array(_NOISE_LEVELS)[noise] * rng.standard_normal(len(cells))
            columns[f"{ring}_{line}"] = ORIENTATION.shift(columns["orientation"], scatter)
    return columns


PRESETS = {
    "sheehan2023": Preset(360, _sheehan, keeps_stimuli=True),
    **{f"luu-stocker-{n}": Preset(1800, partial(_luu_stocker, n), keeps_stimuli=False) for n in (1, 2, 3)},
}
