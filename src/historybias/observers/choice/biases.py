"""Biases that act before the choice. Each moves the sample's mean by its weight times a covariate."""

from collections.abc import Collection

import numpy as np

from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.fitting.parameters import Parameter
from historybias.observers.shapes import dog
from historybias.trials.table import Trials

# Cycles per period. The cardinal bias is 2 for orientation and 4 for direction.
HARMONICS = {f"stimulus_{wave}{k}": (wave, k) for k in (1, 2, 4) for wave in ("sin", "cos")}
POWERS = {"stimulus_linear": 1, "stimulus_square": 2, "stimulus_cube": 3}
SIDE, PREVIOUS_CHOICE, PREVIOUS_ESTIMATE = "side_bias", "previous_choice", "previous_estimate"
NAMES = (SIDE, *HARMONICS, *POWERS, PREVIOUS_CHOICE, PREVIOUS_ESTIMATE)

_PEAK_SHARE = 1 / 8  # of the period: where the pull of the previous estimate is strongest
_BUNCHED = 0.7  # the resultant length of stimuli that fill less than half of the circle


def stimulus_terms(trials: Trials) -> list[str]:
    """Harmonics if the stimuli go round the circle, or else powers of the distance from the boundary."""
    if not trials.space.circular:
        return list(POWERS)
    resultant = np.abs(np.nanmean(np.exp(1j * trials.space.phase(trials.values("stimulus")))))
    return list(POWERS if resultant > _BUNCHED else HARMONICS)


def weight(name: str, reach: float) -> Parameter:
    """A bias's parameter, which can move the sample about as far as the stimuli `reach`."""
    largest = reach ** (1 - POWERS.get(name, 0))
    return Parameter((-largest, largest), (0.0, 0.0))


def covariates(trials: Trials, relative: Floats, names: Collection[str]) -> Floats:
    """A row for each of these biases. `relative` are the stimuli from the boundary."""
    rows = [_covariate(trials, relative, name) for name in names]
    return np.nan_to_num(np.reshape(rows, (len(names), len(trials))))


def _covariate(trials: Trials, relative: Floats, name: str) -> Floats:
    space, stimulus = trials.space, trials.values("stimulus")
    if name == SIDE:
        return np.ones(len(trials))
    if name in POWERS:
        return np.asarray(relative ** POWERS[name])
    if name in HARMONICS:
        wave, k = HARMONICS[name]
        return np.asarray(getattr(np, wave)(k * space.phase(stimulus)))
    before = trials.neighbours(1)
    if name == PREVIOUS_CHOICE:
        if "choice" not in trials.table:
            raise InputError(
                "A bias from the previous choice needs choices. Name them with choice= (--choice)."
            )
        return np.where(before < 0, 0.0, trials.values("choice")[before])
    peak = _PEAK_SHARE * space.period if space.period else np.nanstd(space.position(stimulus))
    return np.where(before < 0, 0.0, dog(space.difference(trials.values("response")[before], stimulus), peak))
