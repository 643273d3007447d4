"""What reports look up in a result."""

import numpy as np
import pandas as pd

from historybias.report import style
from historybias.results.result import Result
from historybias.trials.space import Space


def rows(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows that have these values."""
    return table[np.all([table[column].to_numpy() == value for column, value in values.items()], axis=0)]


def space_of(result: Result) -> Space:
    """The feature space of the trials that were analysed."""
    return Space.parse(**result.settings["space"])


def axis_unit(result: Result) -> str:
    """The unit of errors and amplitudes, safe for a figure."""
    return style.label(space_of(result).difference_unit, 12)
