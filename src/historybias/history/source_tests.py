"""Tests of the source of a history bias that trust no mechanism."""

import pandas as pd

from historybias.history.analysis import estimate
from historybias.trials.table import Trials


def source_tests(trials: Trials) -> pd.DataFrame:
    """For the previous stimulus and the previous response, the `p_value` of an effect of its own."""
    effects = estimate(trials).effects
    own = effects[effects["source"].isin(["stimulus", "response"])]
    return own[["source", "p_value"]].reset_index(drop=True)
