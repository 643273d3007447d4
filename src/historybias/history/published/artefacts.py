"""Two ways in which errors seem drawn to a response that cannot have drawn them."""

import numpy as np
import pandas as pd

from historybias.common.options import resolve_seed
from historybias.common.tidy import stack
from historybias.history import curves
from historybias.history.published.preparation import prepare
from historybias.trials.table import Trials


def predict_artefacts(trials: Trials, harmonics: int = 6, seed: int | None = 0) -> pd.DataFrame:
    """The two artefacts of Sheehan and Serences (2023) in these trials, each beside its prediction.

    "next response": if responses attract, the next response carries this trial's error, so the corrected
    error seems drawn to it. The prediction is mean|e| (P(e > 0 | dR) - P(e < 0 | dR)).

    "cardinal": a stimulus-specific bias piles responses up, so the uncorrected error seems drawn to any other
    trial's response, here a shuffled one. The prediction is the sum over s of P(s | dR) bias(s).

    Parameters
    ----------
    trials
        From `read_trials` or `simulate`, on a circular feature.
    harmonics
        The sine and cosine pairs that describe each participant's stimulus-specific bias.
    seed
        For the shuffle.

    Returns
    -------
    pandas.DataFrame
        For each `artefact` and `distance` to the response: the `observed` sliding mean error with `ci_low`
        and `ci_high` (95%), and the `predicted` one.
    """
    prepared = prepare(trials, harmonics, "errors", None)
    raw, corrected = prepared.raw, prepared.errors
    shuffled = curves.shuffled_neighbours(trials, np.random.default_rng(resolve_seed(seed)))
    # Each prediction is the arithmetic mean, at each distance, of one value a trial.
    cases = {
        "next response": (
            trials.neighbours(-1),
            corrected,
            np.nanmean(np.abs(corrected)) * np.sign(corrected),
        ),
        "cardinal": (shuffled, raw, trials.space.wrap(raw - corrected)),
    }
    blocks = []
    for artefact, (rows, values, predictors) in cases.items():
        averager = curves.Averager(trials, 1.0 - np.isnan(values))
        distance = curves.distances(prepared.responses, rows, trials.values("stimulus"), trials.space)
        windows = curves.Windows.over_distances(distance, None, trials.space)
        observed = averager.along(values, windows).interval("observed")
        predicted = windows.means(np.nan_to_num(predictors), averager.weights)
        blocks.append({"artefact": artefact, "distance": windows.points, **observed, "predicted": predicted})
    return stack(blocks)
