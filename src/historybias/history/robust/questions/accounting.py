"""Who and what was analysed: each participant's quality, and the rows that were left out."""

import numpy as np
import pandas as pd

from historybias.common.arrays import Floats, Ints
from historybias.common.tidy import stack
from historybias.history.robust.preparation.influence import FEWEST_TRIALS
from historybias.history.robust.preparation.study import Study

_MOSTLY_GUESSES = 0.5
_GUESSING = "responses are unrelated to the stimulus"
_NO_VARIATION = "the error never varies"
_TOO_FEW = f"fewer than {FEWEST_TRIALS} usable trials"


def errors_before_and_after(study: Study) -> tuple[Floats, Floats]:
    """Errors with and without the stimulus-specific bias, NaN where a trial is not analysed."""
    trials, space = study.trials, study.trials.space
    errors = space.difference(trials.values("response"), trials.values("stimulus"))
    before = np.where(study.errors.cells >= 0, errors, np.nan)
    return before, space.wrap(before - study.errors.bias)


def tables(study: Study, analysed: Ints) -> dict[str, pd.DataFrame]:
    """The tables `quality` and `left_out`, given how many of each participant's trials were used."""
    trials, errors = study.trials, study.errors
    people = trials.codes("participant")
    error_sd, guess_rate = errors.error_sd, errors.guess_rate
    causes = {
        _GUESSING: guess_rate == 1,
        _NO_VARIATION: error_sd == 0,
        f"{_TOO_FEW}, or stimuli too alike": analysed == 0,
    }
    mostly_guessing = guess_rate > _MOSTLY_GUESSES
    notes = np.select(
        [*causes.values(), mostly_guessing],
        [*(f"left out: {c}" for c in causes), "over half of the responses look like guesses"],
        "",
    )
    quality = {
        "participant": trials.labels("participant"),
        "n_trials": np.diff(trials.starts()),
        "n_analysed": analysed,
        "error_sd": error_sd,
        "guess_rate": guess_rate,
        "note": notes,
    }
    reasons = {f"participant left out: {cause}": applies[people] for cause, applies in causes.items()}
    reasons["too few trials, or only guesses, in the condition"] = errors.cells < 0
    reasons["no previous trial (start of a participant or block, or a gap)"] = trials.neighbours(1) < 0
    return {"quality": stack([quality]), "left_out": trials.left_out(reasons)}
