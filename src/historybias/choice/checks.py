"""Why a participant's choices and estimates cannot be fitted, if they cannot."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import ndtr

from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.observers.choice.observations import Observations
from historybias.trials.space import Space

FEWEST_TRIALS = 30

_LIKELY, _SURE = 2.0, 3.0  # standard errors
# People do compress their reports, often by half and sometimes by far more, and may stretch them a little.
_SMALLEST_SCALE, _LARGEST_SCALE, _STEEPEST_SLOPE = 0.07, 1.6, 1.25
_ERRORS_DUE = 10
_FAINT = 0.3
_NEARLY_HALF = 0.45
_ROUNDING = 1e-6
_ANGLES = (
    "Without a boundary column, stimulus and response must both be relative to the boundary; "
    "with one, both must be absolute"
)


def fault(trials: Observations, space: Space) -> str | None:
    """The cause and the mend, as the end of a sentence about the participant."""
    choices = partial(_choice_fault, space=space)
    checks = (length_fault, _stimulus_fault, _copy_fault, choices, _scale_fault, _estimate_fault)
    return next((found for check in checks if (found := check(trials))), None)


def all_round(trials: Observations, space: Space) -> bool:
    """Whether stimuli come near the point of a circle opposite the boundary."""
    return space.circular and trials.reach > _NEARLY_HALF * trials.span


def scale(trials: Observations) -> float:
    """How far from the boundary the estimates are, as a multiple of the stimuli's distance."""
    return float(np.median(np.abs(trials.estimate)) / np.abs(trials.stimulus).mean())


def length_fault(trials: Observations) -> str | None:
    if len(trials) >= FEWEST_TRIALS:
        return None
    return f"has {len(trials)} usable trials, and a fit needs at least {FEWEST_TRIALS}."


def require_own_choices(people: Sequence[Observations]) -> None:
    """Refuse choices that are taken for participants' own, though nobody ever erred near the boundary."""
    due = 0.0
    for trials in people:
        if not trials.chose or trials.kept == "correct" or (trials.choice * trials.stimulus < 0).any():
            return
        distances = np.abs(trials.stimulus[trials.stimulus != 0])
        due += ndtr(-2 * distances / trials.error_sd()).sum()
    if due > _ERRORS_DUE:
        raise InputError(
            "No choice is ever wrong, even for stimuli that are nearer the boundary than the estimates are "
            "precise. If the answer was given to participants, use given=True (--given). Otherwise name the "
            "column that holds their choice, not the correct answer. If wrong trials were removed, "
            "put them back, and leave them out with where if you must."
        )


def _stimulus_fault(trials: Observations) -> str | None:
    low, high = trials.stimulus.min(), trials.stimulus.max()
    if low < 0 < high:
        return None
    return f"has stimuli on one side of the boundary only, from {low:g} to {high:g}. {_ANGLES}."


def _copy_fault(trials: Observations) -> str | None:
    if np.ptp(trials.estimate - trials.stimulus) > _ROUNDING * np.ptp(trials.stimulus):
        return None
    return "has the same error on every trial. Check that the response column is not a copy of the stimulus."


def _choice_fault(trials: Observations, space: Space) -> str | None:
    if _agreement(trials.feedback, trials.stimulus)[0] < 0.5:
        return "was mostly told the wrong side. The higher feedback code must mean the positive side."
    if not trials.choice.any():
        return None
    if np.ptp(trials.choice) == 0:
        return "made the same choice on every trial. Check the choice column."
    share, _ = _agreement(trials.choice, trials.stimulus)
    correlation = np.corrcoef(trials.choice, trials.stimulus)[0, 1]
    z = correlation * np.sqrt(len(trials))
    # Angles from the wrong origin go all round the circle, and may keep a faint link with the choice.
    scrambled = all_round(trials, space) and (abs(correlation) < _FAINT or abs(z) < _SURE)
    if z < -_SURE and not scrambled:
        return (
            f"has choices that run against the stimulus: only {share:.0%} name its side of the boundary. "
            "The higher choice code must mean the positive side, so reverse the coding of the choice."
        )
    if scrambled or (z < _LIKELY and not trials.given):
        return (
            f"has choices that do not follow the stimulus: {share:.0%} name its side of the boundary. "
            f"They may be guesses, or the column may say whether the choice was correct. {_ANGLES}."
        )
    return None


def _scale_fault(trials: Observations) -> str | None:
    ratio = scale(trials)
    if ratio < _SMALLEST_SCALE:
        return (
            f"has estimates on another scale than the stimuli: they are {ratio:.2g} times as far from the "
            "boundary. Give both in the same unit."
        )
    # A choice adds a step between the two sides, but within a side no observer magnifies the stimulus.
    same_side = trials.stimulus * trials.estimate > 0
    stimulus, estimate = np.abs(trials.stimulus[same_side]), np.abs(trials.estimate[same_side])
    if ratio < _LARGEST_SCALE or len(np.unique(stimulus)) < 2:
        return None
    stimulus, estimate = stimulus - stimulus.mean(), estimate - estimate.mean()
    spread = stimulus @ stimulus
    slope = stimulus @ estimate / spread
    if slope - _SURE * np.std(estimate - slope * stimulus) / np.sqrt(spread) > _STEEPEST_SLOPE:
        return (
            f"has estimates on another scale than the stimuli: they grow {slope:.3g} times as fast. "
            "Give both in the same unit."
        )
    return None


def _estimate_fault(trials: Observations) -> str | None:
    share, z = _agreement(trials.side, trials.estimate)
    if z < -_SURE:
        return (
            f"has estimates that mostly contradict the choices: {1 - share:.0%} lie on the other side. "
            "Either the response is mirrored, or this is a task that these observers do not describe, such "
            "as one with new evidence after the choice."
        )
    if z < _SURE and _agreement(trials.stimulus, trials.estimate)[1] < _SURE:
        return (
            f"has estimates that follow neither choice nor stimulus: {share:.0%} lie on the chosen side. "
            f"They may be guesses, or on another scale than the stimuli. {_ANGLES}."
        )
    return None


def _agreement(first: Floats, second: Floats) -> tuple[float, float]:
    """The share of pairs with the same sign, and its distance from a half in standard errors."""
    signs = np.sign(first * second)
    count = max(int(np.count_nonzero(signs)), 1)
    return (1 + signs.sum() / count) / 2, signs.sum() / np.sqrt(count)
