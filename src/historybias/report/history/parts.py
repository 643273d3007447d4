"""The headings and the forest plot that several sections of the history report share."""

from functools import partial

import pandas as pd

from historybias.history.result import HistoryResult
from historybias.history.verdict import SOURCES
from historybias.report.history import figures
from historybias.report.lookup import space_of
from historybias.report.page import Picture

SLOPE = {"slope": "Slope at zero", "slope_ci_low": "95% CI"}
INTERVAL = {"ci_low": "95% CI", "p_value": "p"}


def source_names(result: HistoryResult) -> dict[str, str]:
    """What stands for each source in a picture's name, which never holds users' text."""
    inducers = {name: f"inducer-{place}" for place, name in enumerate(figures.inducers(result), 1)}
    return {source: source for source in SOURCES} | inducers


def estimate_columns(result: HistoryResult) -> dict[str, str]:
    return {"amplitude": f"Amplitude ({space_of(result).difference_unit})"} | INTERVAL


def difference_heading(result: HistoryResult) -> str:
    return f"Difference ({space_of(result).difference_unit})"


def lag_column(table: pd.DataFrame) -> dict[str, str]:
    return {"lag": "Lag"} if "lag" in table and (table["lag"] != 1).any() else {}


def forest_picture(
    result: HistoryResult, name: str, title: str, table: pd.DataFrame, by: str, caption: str
) -> Picture:
    """A forest plot as tall as its rows, and with a margin as wide as their names."""
    draw = partial(figures.forest, result=result, table=table, by=by)
    names = [figures.row_name(name) for name in table[by].unique()]
    longest = max((len(line) for name in names for line in name.splitlines()), default=0)
    height = 0.85 + 0.2 * len(names) + 0.13 * len(table)
    return Picture(name, title, draw, caption, height, left=0.25 + 0.075 * longest)
