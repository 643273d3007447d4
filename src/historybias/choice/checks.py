"""Why a participant's choices and estimates cannot be fitted, if they cannot."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from historybias.choice.sample import Sample
from historybias.common.arrays import Floats
from historybias.common.errors import InputError

FEWEST_TRIALS = 30

_LIKELY, _SURE = 2.0, 3.0  # standard errors
_SMALLEST_SCALE, _STEEPEST_SLOPE = 0.2, 1.25
_ERRORS_DUE = 10
_FAINT = 0.3
_ROUNDING = 1e-6
_ANGLES = (
    "Without a boundary column, stimulus and response must both be relative to the boundary; "
    "with one, both must be absolute"
)


def fault(sample: Sample) -> str | None:
    """The cause and the mend, as the end of a sentence about the participant."""
    checks = (length_fault, _stimulus_fault, _copy_fault, _choice_fault, _scale_fault, _estimate_fault)
    return next((found for check in checks if (found := check(sample))), None)


def length_fault(sample: Sample) -> str | None:
    if len(sample) >= FEWEST_TRIALS:
        return None
    return f"has {len(sample)} usable trials, and a fit needs at least {FEWEST_TRIALS}."


def require_own_choices(samples: Sequence[Sample]) -> None:
    """Refuse choices that are taken for participants' own, though nobody ever erred near the boundary."""
    due = 0.0
    for sample in samples:
        if sample.given or (sample.choice * sample.stimulus < 0).any():
            return
        distances = np.abs(sample.stimulus[sample.stimulus != 0])
        due += ndtr(-2 * distances / sample.error_sd()).sum()
    if due > _ERRORS_DUE:
        raise InputError(
            "No choice is ever wrong, even for stimuli that are nearer the boundary than the estimates are "
            "precise. If the answer was given to participants, use given=True (--given). Otherwise name the "
            "column that holds their choice, not the correct answer."
        )


def _stimulus_fault(sample: Sample) -> str | None:
    low, high = sample.stimulus.min(), sample.stimulus.max()
    if low < 0 < high:
        return None
    return f"has stimuli on one side of the boundary only, from {low:g} to {high:g}. {_ANGLES}."


def _copy_fault(sample: Sample) -> str | None:
    if np.ptp(sample.estimate - sample.stimulus) > _ROUNDING * np.ptp(sample.stimulus):
        return None
    return "has the same error on every trial. Check that the response column is not a copy of the stimulus."


def _choice_fault(sample: Sample) -> str | None:
    if np.ptp(sample.choice) == 0:
        return "made the same choice on every trial. Check the choice column."
    share, _ = _agreement(sample.choice, sample.stimulus)
    correlation = np.corrcoef(sample.choice, sample.stimulus)[0, 1]
    z = correlation * np.sqrt(len(sample))
    # Angles from the wrong origin go all round the circle, and may keep a faint link with the choice.
    scrambled = sample.all_round and (abs(correlation) < _FAINT or abs(z) < _SURE)
    if z < -_SURE and not scrambled:
        return (
            f"has choices that run against the stimulus: only {share:.0%} name its side of the boundary. "
            "The higher choice code must mean the positive side, so reverse the coding of the choice."
        )
    if scrambled or (z < _LIKELY and not sample.given):
        return (
            f"has choices that do not follow the stimulus: {share:.0%} name its side of the boundary. "
            f"They may be guesses, or the column may say whether the choice was correct. {_ANGLES}."
        )
    return None


def _scale_fault(sample: Sample) -> str | None:
    ratio = np.median(np.abs(sample.estimate)) / np.abs(sample.stimulus).mean()
    if ratio < _SMALLEST_SCALE:
        return (
            f"has estimates on another scale than the stimuli: they are {ratio:.2g} times as far from the "
            "boundary. Give both in the same unit."
        )
    # A choice adds a step between the two sides, but within a side no observer magnifies the stimulus.
    same_side = sample.stimulus * sample.estimate > 0
    stimulus, estimate = np.abs(sample.stimulus[same_side]), np.abs(sample.estimate[same_side])
    if len(np.unique(stimulus)) < 2:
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


def _estimate_fault(sample: Sample) -> str | None:
    share, z = _agreement(sample.choice, sample.estimate)
    if z < -_SURE:
        return (
            f"has estimates that mostly contradict the choices: {1 - share:.0%} lie on the other side. "
            "Either the response is mirrored, or this is a task that these observers do not describe, such "
            "as one with feedback or new evidence after the choice."
        )
    if z < _SURE and _agreement(sample.stimulus, sample.estimate)[1] < _SURE:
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
