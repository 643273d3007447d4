"""Errors as the published analysis takes them: trimmed if asked, less each participant's own bias."""

from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np
import pandas as pd

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.common.options import one_of, whole_number
from historybias.trials.table import Trials

MOST_HARMONICS = 24
FEWEST_TRIALS = 8  # For a fit, beyond those that the correction uses up.
_RIDGE = 1e-10  # Few distinct stimuli make harmonics redundant. This picks one of the equal fits.


@dataclass(frozen=True)
class Prepared:
    """A value for each trial. `raw` and `errors` (corrected) are NaN for one that is not analysed.

    `responses` serve as history, whether or not their own trial is analysed. `leverage` is the share of
    its participant's trials that the correction used up.
    """

    raw: Floats
    errors: Floats
    responses: Floats
    left_out: dict[str, Bools]
    leverage: Floats | float = 0.0


def prepare(trials: Trials, harmonics: int, correct: str, trim: str | None) -> Prepared:
    """Trim the errors, drop participants with too few, and correct the rest."""
    space, person = trials.space, trials.codes("participant")
    if not space.circular:
        raise InputError(
            'The method "sheehan2023" is defined only for a circular feature, but period is "linear". '
            'Use the default, method="robust".'
        )
    whole_number("harmonics", harmonics, 1, MOST_HARMONICS)
    one_of("correct", correct, ("errors", "responses", "none"))
    stimulus, responses = trials.values("stimulus"), trials.values("response")
    raw = np.where(trials.usable(), space.difference(responses, stimulus), np.nan)
    outlying = trimmed(raw, person, trim)
    raw[outlying] = np.nan
    counts = np.bincount(person, ~np.isnan(raw))
    needed = FEWEST_TRIALS + (0 if correct == "none" else 2 * harmonics)
    if counts.max() < needed:
        raise InputError(
            f"No participant has more than {counts.max():.0f} usable trials, and this analysis needs "
            f"{needed}. Give more trials, or fewer harmonics."
        )
    too_few = (counts < needed)[person]
    raw[too_few] = np.nan
    left_out = {f"trimmed ({trim})": outlying, f"participant has under {needed} usable trials": too_few}
    if correct == "none":
        return Prepared(raw, raw, responses, left_out)
    bias = harmonic_bias(space.phase(stimulus), raw, trials.starts(), harmonics)
    responses = space.shift(responses, -bias) if correct == "responses" else responses
    leverage = 2 * harmonics / np.maximum(counts, needed)[person]
    return Prepared(raw, space.wrap(raw - bias), responses, left_out, leverage)


def trimmed(errors: Floats, participant_codes: Ints, rule: str | None) -> Bools:
    """Which errors are outliers among their participant's. NaN is ignored.

    "sd" is over 3 SD from the mean. "iqr" is over 1.5 interquartile ranges outside the quartiles.
    """
    one_of("trim", rule, (None, "sd", "iqr"))
    if rule is None:
        return np.zeros(len(errors), dtype=bool)
    groups = pd.Series(errors).groupby(participant_codes)
    if rule == "sd":
        low = high = groups.mean().to_numpy()
        allowance = 3 * groups.std().to_numpy()
    else:
        low, high = groups.quantile(0.25).to_numpy(), groups.quantile(0.75).to_numpy()
        allowance = 1.5 * (high - low)
    below = errors < (low - allowance)[participant_codes]
    above = errors > (high + allowance)[participant_codes]
    return np.asarray(below | above)


def harmonic_bias(phase: Floats, errors: Floats, starts: Ints, harmonics: int) -> Floats:
    """Each participant's least-squares fit of `errors` on cos(k phase) and sin(k phase), at every trial."""
    bias, ridge = np.empty(len(phase)), _RIDGE * np.eye(2 * harmonics)
    turns, known = np.exp(1j * phase[:, None]), ~np.isnan(errors)
    for own in starmap(slice, pairwise(starts.tolist())):
        # The real and imaginary parts of exp(i phase) to the power k.
        waves = turns[own].repeat(harmonics, axis=1).cumprod(axis=1).view(np.float64)
        terms = waves.compress(known[own], axis=0)
        normal = terms.T @ terms + (len(terms) + 1) * ridge
        bias[own] = waves @ np.linalg.solve(normal, errors[own][known[own]] @ terms)
    return bias
