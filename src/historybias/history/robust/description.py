"""The tables that describe a study without testing anything: curves, participants' quality, rows left out."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from historybias.common.arrays import Floats, Ints
from historybias.common.stats import ratio
from historybias.history.curves import POINTS, bias_curves, stimulus_bias
from historybias.history.robust.errors import FEWEST_TRIALS, Errors
from historybias.history.robust.study import Study
from historybias.observers.shapes import dog, dovm

_MOSTLY_GUESSES = 0.5
_GUESSING = "responses are unrelated to the stimulus"
_NO_VARIATION = "the error never varies"
_TOO_FEW = f"fewer than {FEWEST_TRIALS} usable trials"
_TOO_ALIKE = 0.9


def errors_before_and_after(study: Study) -> tuple[Floats, Floats]:
    """Errors with and without the stimulus-specific bias, NaN where a trial is not analysed."""
    trials, space = study.trials, study.trials.space
    errors = space.difference(trials.values("response"), trials.values("stimulus"))
    before = np.where(study.errors.cells >= 0, errors, np.nan)
    return before, space.wrap(before - study.errors.bias)


def curve_tables(
    study: Study, before: Floats, after: Floats, orders: Mapping[str, Ints]
) -> dict[str, pd.DataFrame]:
    inducer_lag = study.inducer_pairing.lag if study.trials.inducers else None
    curves = bias_curves(study.trials, after, orders, inducer_lag=inducer_lag)
    apart, means, highs = (
        curves[name].to_numpy().reshape(-1, POINTS) for name in ("distance", "mean", "ci_high")
    )
    curves["fit"] = np.concatenate(
        [_fitted(study, *curve) for curve in zip(apart, means, highs, strict=True)]
    )
    return {"curves": curves, "stimulus_bias": stimulus_bias(study.trials, before, after)}


def _fitted(study: Study, apart: Floats, means: Floats, highs: Floats) -> Floats:
    """The candidate curve that passes closest to a sliding mean, to guide the eye."""
    seen = highs > means
    if not np.any(seen & (np.abs(apart) > apart[-1] * 1e-9)):
        return np.full(len(apart), np.nan)
    space, widths = study.trials.space, study.sources[0].candidates.widths[:, None]
    shapes = dovm(space.phase(apart), widths) if space.circular else dog(apart, widths)
    margins = highs[seen] - means[seen]
    weights = 1 / (margins**2 + np.median(margins) ** 2)
    products, squares = shapes[:, seen] @ (weights * means[seen]), shapes[:, seen] ** 2 @ weights + 1e-300
    best = np.argmax(products**2 / squares)
    return np.asarray(shapes[best] * products[best] / squares[best])


def accounting(study: Study, analysed: Ints) -> dict[str, pd.DataFrame]:
    """The tables `quality` and `left_out`, given how many of each participant's trials were used."""
    trials, errors = study.trials, study.errors
    people = trials.codes("participant")
    error_sd, guess_rate = (
        _over_cells(values, errors, people) for values in (errors.error_sd, errors.guess_rate)
    )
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
        "note": notes.astype(object),
    }
    reasons = {f"participant left out: {cause}": applies[people] for cause, applies in causes.items()}
    reasons["too few trials, or only guesses, in the condition"] = errors.cells < 0
    reasons["no previous trial (start of a participant or block, or a gap)"] = study.neighbours[0] < 0
    return {"quality": pd.DataFrame(quality), "left_out": trials.left_out(reasons)}


def _over_cells(values: Floats, errors: Errors, people: Ints) -> Floats:
    """Each participant's mean of a value for each of their cells, by the cells' trials."""
    values = values.reshape(-1, errors.n_cells)
    used = errors.cells >= 0
    sizes = np.bincount(people[used] * errors.n_cells + errors.cells[used], minlength=values.size)
    # A cell of guesses has no trials in use, and still counts if it is all there is.
    weights = (sizes.reshape(values.shape) + 1e-9) * ~np.isnan(values)
    return ratio((np.nan_to_num(values) * weights).sum(axis=1), weights.sum(axis=1))


def sequence_notes(study: Study) -> list[str]:
    """Say where a linear feature's stimuli are too alike to tell history from central tendency."""
    trials, previous = study.trials, study.neighbours[0]
    if trials.space.circular:
        return []
    paired = trials.usable() & (previous >= 0)
    subsets = {"Successive stimuli": paired}
    if "condition" in trials.table:
        for code, level in enumerate(trials.labels("condition")):
            subsets[f"In condition {level}, successive stimuli"] = paired & (
                trials.codes("condition") == code
            )
    position, people = trials.space.position(trials.values("stimulus")), trials.codes("participant")
    notes = []
    for subject, rows in subsets.items():
        now, before = (_centred(position[which], people[rows]) for which in (rows, previous[rows]))
        size = np.sqrt((now @ now) * (before @ before))
        if size > 0 and abs(correlation := now @ before / size) > _TOO_ALIKE:
            notes.append(
                f"{subject} correlate {correlation:.2f}, which leaves too little to separate a pull "
                "toward the previous stimulus from central tendency. Independent stimuli can measure it."
            )
    return notes


def _centred(values: Floats, groups: Ints) -> Floats:
    return np.asarray(values - (np.bincount(groups, values) / np.maximum(np.bincount(groups), 1))[groups])
