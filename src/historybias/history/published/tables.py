"""The published analysis's fits, as the columns of tidy tables, with t-tests across participants."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import stdtr

from historybias.common.arrays import Floats
from historybias.common.stats import mean_interval, ratio
from historybias.common.tidy import Columns
from historybias.history.curves import folded_error
from historybias.history.published.fitting import CURVES, Fits
from historybias.history.published.preparation import Prepared
from historybias.history.result import DIFFERENCE
from historybias.trials.table import Trials

# The column of `Fits` that gives each source's effect.
SOURCES = {"overall": 0, "stimulus": 2, "response": 3}
_EFFECTS = list(SOURCES.values())
# Each test, as the columns of `Fits` to subtract from and to subtract. Column 4 stands for zero.
_TESTS = {
    DIFFERENCE: (3, 2),
    f"{DIFFERENCE}, independent fits": (1, 0),
    "stimulus, joint fit": (2, 4),
    "response, joint fit": (3, 4),
    "stimulus, independent fit": (0, 4),
    "response, independent fit": (1, 4),
}


def t_test(values: Floats, name: str) -> Columns:
    """The mean of each column under `name`, with its two-tailed test. NaN is ignored."""
    mean = mean_interval(values)
    # With one participant, or with all at one bound, there is no spread to test against.
    low, high = np.where(mean.error > 0, [mean.ci_low, mean.ci_high], np.nan)
    t = ratio(mean.value, mean.error)
    test = {"p_value": 2 * stdtr(mean.n - 1, -np.abs(t)), "t": t, "n_participants": mean.n}
    return {name: mean.value, "ci_low": low, "ci_high": high, **test}


def estimates(fits: Fits) -> Columns:
    """Each source's mean amplitude over participants."""
    return {"source": list(SOURCES), **t_test(fits.amplitude[:-1, _EFFECTS], "amplitude")}


def effects(lag: int, fits: Fits, data: Floats) -> Columns:
    """The estimates with their slopes. The width is that of the pooled fit."""
    slope = t_test(fits.slope[:-1, _EFFECTS], "slope")
    folded = [folded_error(distance, data[2], fits.space) for distance in data[:2]]
    return {
        "source": list(SOURCES),
        "lag": lag,
        **estimates(fits),
        "width": fits.width[-1, _EFFECTS],
        "peak_distance": fits.peak_distance[-1, _EFFECTS],
        "slope": slope["slope"],
        "slope_ci_low": slope["ci_low"],
        "slope_ci_high": slope["ci_high"],
        "baseline": np.nan,
        "folded_error": np.array([folded[0], *folded]),
        "n_trials": (fits.n_trials * ~np.isnan(fits.amplitude))[:-1, _EFFECTS].sum(axis=0),
        "n_at_bound": fits.at_bound[:-1, _EFFECTS].sum(axis=0),
    }


def tests(lag: int, fits: Fits) -> Columns:
    """The paired and one-sample t-tests."""
    amplitudes = np.column_stack([fits.amplitude, np.zeros(len(fits.amplitude))])[:-1]
    first, second = zip(*_TESTS.values(), strict=True)
    differences = amplitudes[:, first] - amplitudes[:, second]
    return {"test": list(_TESTS), "lag": lag, **t_test(differences, "difference")}


def participants(labels: Sequence[str], lag: int, fits: Fits) -> Columns:
    """Each participant's amplitudes, to which this method gives no interval."""
    return {
        "participant": np.array(labels, dtype=object)[:, None],
        "source": list(SOURCES),
        "lag": lag,
        "amplitude": fits.amplitude[:-1, _EFFECTS],
        **dict.fromkeys(["ci_low", "ci_high", "p_value"], np.nan),
        "width": fits.width[:-1, _EFFECTS],
        "at_bound": fits.at_bound[:-1, _EFFECTS],
    }


def fitted_curves(keys: Mapping[str, object], fits: Fits, rows: slice = slice(None)) -> Columns:
    """A row for each curve of each group in `rows`, after the columns `keys` that name the groups."""
    return {
        **keys,
        "fit": [fit for fit, _ in CURVES],
        "against": [against for _, against in CURVES],
        "amplitude": fits.amplitude[rows],
        "width": fits.width[rows],
        "peak_distance": fits.peak_distance[rows],
        "at_bound": fits.at_bound[rows],
        "n_trials": fits.n_trials[rows],
    }


def quality(trials: Trials, prepared: Prepared, fits: Fits) -> Columns:
    """Each participant's counts, and the SD of their errors before correction."""
    person, known = trials.codes("participant"), ~np.isnan(prepared.raw)
    errors = np.where(known, prepared.raw, 0)
    n, total, squares = (np.bincount(person, weights) for weights in (known, errors, errors**2))
    with np.errstate(divide="ignore", invalid="ignore"):
        error_sd = np.sqrt(np.maximum(squares - total**2 / n, 0) / (n - 1))
    return {
        "participant": trials.labels("participant"),
        "n_trials": np.diff(trials.starts()),
        "n_analysed": np.where(fits.unfitted, 0, fits.n_trials[:-1, 0]),
        "error_sd": error_sd,
        "guess_rate": np.nan,
        "note": np.where(fits.unfitted, "too few trials to fit", "").tolist(),
    }
