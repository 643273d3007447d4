"""Models compared within each participant and summed over participants."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from historybias.common.arrays import Floats
from historybias.common.stats import mean_interval
from historybias.common.tidy import Row

_CRITERIA = ("aic", "bic", "cv_nll")


def with_deltas(fits: Sequence[Row], models: int) -> list[Row]:
    """Add to each participant's rows how far each criterion is above their best model's."""
    deltas = {
        f"delta_{name}": (values - values.min(axis=1, keepdims=True)).ravel()
        for name, values in _by_model(fits, models, _CRITERIA).items()
    }
    return [row | {name: values[i] for name, values in deltas.items()} for i, row in enumerate(fits)]


def compare(fits: Sequence[Row], models: int) -> pd.DataFrame:
    """Each model's summed criteria, best AIC first, and how far the participants agree."""
    columns = _by_model(fits, models, ("n_params", "nll", *_CRITERIA))
    order = np.argsort(columns["aic"].sum(axis=0), kind="stable")
    sums = {name: values.sum(axis=0)[order] for name, values in columns.items()}
    aic = columns["aic"][:, order]
    _, low, high, *_ = mean_interval(aic - aic[:, :1])
    low[0] = high[0] = np.nan
    return pd.DataFrame(
        {
            "model": [fits[index]["model"] for index in order],
            **sums,
            **{f"delta_{name}": sums[name] - sums[name].min() for name in _CRITERIA if name in sums},
            "delta_aic_ci_low": low * len(aic),
            "delta_aic_ci_high": high * len(aic),
            "n_participants": len(aic),
            "n_best": np.bincount(aic.argmin(axis=1), minlength=models),
            "n_better": np.count_nonzero(aic < aic[:, :1], axis=0),
        }
    )


def sum_tests(tests: pd.DataFrame) -> pd.DataFrame:
    """Each likelihood-ratio test summed over participants: does the parameter differ in any of them?"""
    if tests.empty:
        return pd.DataFrame()
    groups = tests.groupby(["model", "parameter"], sort=False)
    sums = groups[["chi_square", "df"]].sum().assign(n_participants=groups.size()).reset_index()
    return sums.assign(p_value=chdtrc(sums["df"].to_numpy(), sums["chi_square"].to_numpy()))


def _by_model(fits: Sequence[Row], models: int, names: Sequence[str]) -> dict[str, Floats]:
    """Those of these columns that the fits have, each as participants by models."""
    return {name: np.reshape([row[name] for row in fits], (-1, models)) for name in names if name in fits[0]}
