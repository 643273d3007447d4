"""Numbers rounded for reading, the same in the terminal, a notebook and the report."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import pandas as pd

MISSING = "n/a"
INTERVAL = "95% CI"

_P_VALUES = ("p_mean", "p_scatter", "p_value", "p_uncorrected", "p_heterogeneity", "p_free", "p_misfit")
_MOST_DECIMALS = 8


def number(value: float, decimals: int | None = None) -> str:
    """A number to three significant digits, or to `decimals` places."""
    if math.isnan(value):
        return MISSING
    if decimals is None:
        decimals = decimals_for(abs(value))
    return f"{value:z,.{decimals}f}" if abs(value) < 1e12 else f"{value:.3g}"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else number(value, 3)


def p_statement(value: float) -> str:
    """A p-value for a sentence: "p = 0.032" or "p < 0.001"."""
    return "p < 0.001" if value < 0.001 else f"p = {p_value(value)}"


def estimate(row: Mapping[Any, Any], unit: str, column: str = "amplitude") -> str:
    """An estimate for a sentence: "2.10 deg, 95% CI 1.20 to 3.00, p < 0.001"."""
    if math.isnan(row["p_value"]):
        return "not testable"
    return f"{interval(row, unit, column)}, {p_statement(row['p_value'])}"


def interval(row: Mapping[Any, Any], unit: str, column: str) -> str:
    """The same without its p-value."""
    decimals = decimals_for(max(abs(row["ci_low"]), abs(row["ci_high"])))
    value, low, high = (number(row[name], decimals) for name in (column, "ci_low", "ci_high"))
    return f"{value} {unit}, 95% CI {low} to {high}"


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """A table as text. Each pair of columns `*ci_low` and `*ci_high` becomes one, `*95% CI`."""
    columns = {str(name): column for name, column in table.items()}
    text = {name: _readable_column(column) for name, column in columns.items()}
    intervals = {}
    for before, low in pairwise(["", *columns]):
        high = low.replace("ci_low", "ci_high")
        if low.endswith("ci_low") and high in columns:
            ends = table[[low, high]].to_numpy(dtype=float)
            decimals = _shared_decimals(ends.ravel().tolist())
            text[low] = [_interval(start, end, decimals) for start, end in ends.tolist()]
            intervals[low] = low.replace("ci_low", INTERVAL)
            del text[high]
            # The estimate stands before its interval, and is rounded like it.
            if decimals and before in text and pd.api.types.is_float_dtype(columns[before]):
                text[before] = _readable_column(columns[before], decimals)
    return pd.DataFrame(text, dtype=object).rename(columns=intervals)


def printable(text: str) -> str:
    """Text on one line, without the control characters that a terminal would obey and SVG forbids."""
    return "".join(character if character.isprintable() else " " for character in text)


def _readable_column(column: "pd.Series[Any]", decimals: int | None = None) -> list[str]:
    if str(column.name).endswith(_P_VALUES):
        return [p_value(value) for value in column.astype(float)]
    if pd.api.types.is_float_dtype(column):
        values = column.astype(float).tolist()
        decimals = decimals or _shared_decimals(values)
        return [number(value, decimals) for value in values]
    return [_readable_cell(value) for value in column.tolist()]


def _readable_cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if pd.isna(value) is True:
        return ""
    return number(value) if isinstance(value, float) else printable(str(value))


def _interval(low: float, high: float, decimals: int) -> str:
    return MISSING if math.isnan(low) else f"[{number(low, decimals)}, {number(high, decimals)}]"


def _shared_decimals(values: list[float]) -> int:
    """The decimals that give a column's larger values three digits, so that its points line up."""
    sizes = sorted(abs(value) for value in values if math.isfinite(value))
    if all(size.is_integer() for size in sizes):
        return 0
    sizes = [size for size in sizes if size]
    return max(decimals_for(sizes[len(sizes) * 3 // 4]), decimals_for(sizes[len(sizes) // 4]) - 2, 1)


def decimals_for(size: float) -> int:
    """The decimals that show a number of this size to three digits."""
    if not 0 < size < math.inf:
        return 0
    return min(max(2 - math.floor(math.log10(size)), 0), _MOST_DECIMALS)
