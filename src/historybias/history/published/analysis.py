"""The published analysis, from trials to a result's tables."""

from functools import lru_cache
from itertools import starmap

import numpy as np
import pandas as pd

from historybias.common.arrays import Bools, Floats
from historybias.common.errors import InputError
from historybias.common.options import one_of, whole_number
from historybias.common.tidy import stack
from historybias.history import curves
from historybias.history.description import Corrected, Description, Wanted
from historybias.history.published import tables
from historybias.history.published.fitting import Fits, fit_each, fit_groups, fit_surrogates, pairs
from historybias.history.published.preparation import FEWEST_TRIALS, Prepared, prepare
from historybias.trials.table import Trials

_MOST_SURROGATES = 20_000


def published_tables(
    trials: Trials,
    lags: int,
    rng: np.random.Generator,
    *,
    harmonics: int = 6,
    shape: str = "dovm",
    correct: str = "errors",
    trim: str | None = None,
    bootstrap: int = 0,
    wanted: Wanted | None = None,
    lean: bool = False,
) -> dict[str, pd.DataFrame]:
    """The tables of a `HistoryResult` for lags 1 to `lags`, by name. `lean` gives only effects and tests."""
    one_of("shape", shape, ("dovm", "dog"))
    whole_number("bootstrap", bootstrap, 0, _MOST_SURROGATES)
    prepared = prepare(trials, harmonics, correct, trim)
    space, starts, labels = trials.space, trials.starts(), trials.labels("participant")
    neighbours = {"previous": trials.neighbours(1)}
    if not lean:
        neighbours |= {"next": trials.neighbours(-1), "shuffled": curves.shuffled_neighbours(trials, rng)}
    # Later lags come last, so that no random draw depends on how many were asked for.
    asked = [(order, 1) for order in neighbours] + [("previous", lag) for lag in range(2, lags + 1)]

    @lru_cache(maxsize=len(neighbours))
    def paired(order: str, lag: int) -> Floats:
        return pairs(trials, prepared, neighbours[order] if lag == 1 else trials.neighbours(lag))

    fits = dict(zip(asked, fit_each(starmap(paired, asked), starts, shape, space), strict=True))
    effects, surrogates = [], []
    for (order, lag), fit in fits.items():
        if order == "previous":
            _require_a_fit(fit, lag)
            effects.append(tables.effects(lag, fit, paired(order, lag)))
        if bootstrap and not lean:
            keys = {"order": order, "lag": lag, "surrogate": np.arange(1, bootstrap + 1)[:, None]}
            drawn = fit_surrogates(paired(order, lag), bootstrap, shape, space, rng)
            surrogates.append(tables.fitted_curves(keys, drawn, slice(bootstrap)))
    by_lag = {lag: fit for (order, lag), fit in fits.items() if order == "previous"}
    found = {"effects": stack(effects), "tests": stack([tables.tests(*item) for item in by_lag.items()])}
    if lean:
        return found

    def fitted(source: str, distance: Floats, factor: str = "", level: str = "") -> Floats:
        return by_lag[1].reported_curve(tables.SOURCES[source], distance)

    errors, noise_scale = prepared.errors, (1 - prepared.leverage) ** -0.5
    corrected = Corrected(
        prepared.raw, errors, errors, errors, noise_scale, prepared.responses, keeps_guesses=True
    )
    description = Description(trials, corrected, fitted, wanted or Wanted())
    controls = [{"control": order, **tables.estimates(fits[order, 1])} for order in ("next", "shuffled")]
    return found | {
        "participants": stack([tables.participants(labels, *item) for item in by_lag.items()]),
        "quality": stack([tables.quality(trials, prepared, by_lag[1])]),
        "controls": stack(controls),
        **description.tables({order: neighbours[order] for order in ("next", "shuffled")}),
        "left_out": _left_out(trials, prepared, neighbours["previous"] < 0, by_lag[1]),
        "fits": _fits_table(labels, fits),
        "bootstrap": stack(surrogates),
    }


def participant_amplitudes(
    trials: Trials, harmonics: int = 6, shape: str = "dovm", correct: str = "errors", trim: str | None = None
) -> Floats:
    """The lag-1 amplitudes: a row for each participant and a column for each of `fitting.CURVES`."""
    data = pairs(trials, prepare(trials, harmonics, correct, trim), trials.neighbours(1))
    return fit_groups(data, trials.starts(), shape, trials.space).amplitude[:-1]


def _require_a_fit(fits: Fits, lag: int) -> None:
    if fits.unfitted.all():
        raise InputError(
            f"No participant has {FEWEST_TRIALS} usable trials with another trial {lag} before them in the "
            "same block. Check the block and trial columns, or ask for fewer lags."
        )


def _left_out(trials: Trials, prepared: Prepared, first_in_run: Bools, fits: Fits) -> pd.DataFrame:
    unfitted = fits.unfitted[trials.codes("participant")]
    reasons = {"no previous trial": first_in_run, "participant has too few trials in a row": unfitted}
    return trials.left_out(prepared.left_out | reasons)


def _fits_table(labels: list[str], fits: dict[tuple[str, int], Fits]) -> pd.DataFrame:
    names = np.array([*labels, ""], dtype=object)[:, None]
    groups = {"pooled": np.arange(len(names))[:, None] == len(labels), "participant": names}
    return stack(
        [tables.fitted_curves({"order": o, "lag": lag, **groups}, fit) for (o, lag), fit in fits.items()]
    )
