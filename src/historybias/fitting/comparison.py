"""Models compared, with participants as the unit of uncertainty."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc, stdtr

from historybias.common.arrays import Floats
from historybias.common.stats import mean_interval, ratio
from historybias.common.tidy import Row


def criteria(nll: float, n_params: int, n_trials: int) -> Row:
    """A fit's negative log-likelihood, and Akaike's and the Bayesian information criterion."""
    return {"nll": nll, "aic": 2 * (nll + n_params), "bic": 2 * nll + n_params * np.log(n_trials)}


def likelihood_ratio(restricted_nll: float, full_nll: float, df: int) -> Row:
    """The test of a model against the same with `df` fewer free parameters."""
    statistic = max(2 * (restricted_nll - full_nll), 0.0)
    return {"chi_square": statistic, "df": df, "p_value": chdtrc(df, statistic)}


def rank(models: Sequence[str], losses: Floats, against: str | None = None) -> pd.DataFrame:
    """The models, best first, from each participant's (row's) loss under each, such as a held-out NLL.

    `delta` is how far the `total` is above that of the model `against`, by default the best. It has a 95%
    interval and a two-sided `p_value` across participants. `n_best` counts those for whom a model is best,
    and `n_better` those for whom it beats that one. The index is each model's place in `models`.
    """
    totals, count = losses.sum(axis=0), len(losses)
    differences = losses - losses[:, [totals.argmin() if against is None else list(models).index(against)]]
    mean = mean_interval(differences)
    varies = np.where(differences.any(axis=0), 1.0, np.nan)
    table = {
        "model": models,
        "total": totals,
        "delta": differences.sum(axis=0),
        "ci_low": mean.ci_low * count * varies,
        "ci_high": mean.ci_high * count * varies,
        "p_value": 2 * stdtr(max(count - 1, 1), -np.abs(ratio(mean.value, mean.error))),
        "n_participants": count,
        "n_best": np.bincount(losses.argmin(axis=1), minlength=len(models)),
        "n_better": np.count_nonzero(differences < 0, axis=0),
    }
    return pd.DataFrame(table).sort_values("total", kind="stable")
