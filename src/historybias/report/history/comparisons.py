"""The sections of the history report on conditions and moderators."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from historybias.history.result import HistoryResult, nearest_effects
from historybias.report import style
from historybias.report.history import curves
from historybias.report.history.parts import (
    INTERVAL,
    SLOPE,
    difference_heading,
    estimate_columns,
    forest_picture,
    source_names,
)
from historybias.report.lookup import rows, space_of
from historybias.report.page import Block, Picture, Section, Table

_MOST_LEVELS_DRAWN = 16
# The ending of a picture's name and title, and its caption, by whether it has differences and is folded.
_CURVES = {
    (False, False): ("", "", "Sliding means with 95% bands. Dashed lines are the fits in the tables."),
    (False, True): ("-folded", ", folded", "The same with both sides averaged. Positive is attraction."),
    (True, False): ("-difference", ": differences", ""),
    (True, True): (
        "-difference-folded",
        ": differences, folded",
        "Each 95% band holds for one distance at a time.",
    ),
}
_LEVELS_CAPTION = "Amplitudes at lag 1, with 95% intervals."


def planned(result: HistoryResult) -> Section:
    if result.planned.empty:
        return Section("Planned tests", [])
    per_unit = ", or in that for each unit of its moderator" * bool(result.planned["moderator"].any())
    reading = (
        "These comparisons were named beforehand, so their intervals and p allow for their own number "
        f"alone. Each estimate is in {space_of(result).difference_unit}{per_unit}."
    )
    columns = {
        "comparison": "Comparison",
        "estimate": "Estimate",
        **INTERVAL,
        "p_uncorrected": "Uncorrected p",
    }
    return Section("Planned tests", [reading, Table(result.planned, columns=columns)])


def sections(result: HistoryResult) -> list[Section]:
    return [_conditions(result), _moderators(result)]


def _conditions(result: HistoryResult) -> Section:
    levels = _levels(result, of_moderators=False)
    if levels.empty:
        return Section("Conditions", [])
    reading = (
        "Read a difference from the contrasts. An effect that is found in one condition and not in another "
        "need not differ between them. The contrasts' intervals and p are corrected for their number. "
        "A level is the plain mean of its cells, which are its crossings with the levels of other factors."
    )
    columns = {"contrast": "Contrast", "source": "Source"}
    columns |= {"difference": difference_heading(result), **INTERVAL, "p_uncorrected": "Uncorrected p"}
    contrasts = _by_lag(result.contrasts, "Contrasts of", columns, folded=len(result.planned) > 0)
    return Section("Conditions", [reading, *_level_blocks(result, levels, "condition", contrasts)])


def _moderators(result: HistoryResult) -> Section:
    if result.moderators.empty:
        return Section("Moderators", [])
    unit = space_of(result).difference_unit
    reading = (
        "A trend is the change in amplitude for each unit of the moderator. It is fitted across bins, each "
        "named by its mean value. The trends' intervals and p are corrected for their number."
    )
    columns = {
        "source": "Source",
        "change": f"Change ({unit} per unit)",
        **INTERVAL,
    }
    trends = _by_lag(result.moderators, "Trend with", columns)
    levels = _levels(result, of_moderators=True)
    return Section("Moderators", [reading, *_level_blocks(result, levels, "moderator", trends)])


def _levels(result: HistoryResult, of_moderators: bool) -> pd.DataFrame:
    """The rows of `conditions` that are moderators' bins, or those that are not."""
    if result.conditions.empty:
        return result.conditions
    binned = result.conditions["factor"].isin(result.moderators.get("moderator", []))
    return result.conditions[binned == of_moderators]


def _level_blocks(result: HistoryResult, levels: pd.DataFrame, name: str, tests: list[Table]) -> list[Block]:
    """A picture for each factor, then the `tests` between levels, then the levels' own numbers."""
    pictures: list[Picture] = []
    for place, (factor, own) in enumerate(nearest_effects(levels).groupby("factor", sort=False), 1):
        if own["level"].nunique() <= _MOST_LEVELS_DRAWN:
            pictures += _curves(result, f"{name}-{place}", str(factor))
            pictures.append(
                forest_picture(result, f"{name}-{place}", f"By {factor}", own, "level", _LEVELS_CAPTION)
            )
    columns = {"level": "Level", "source": "Source", **estimate_columns(result), **SLOPE}
    # A linear feature's slopes are in no picture, so they stay in view.
    folded = space_of(result).circular
    return [*pictures, *tests, *_by_lag(levels, "The effect at each level of", columns, folded)]


def _curves(result: HistoryResult, name: str, factor: str) -> Iterator[Picture]:
    """Each source's curves at the levels of a factor. The page shows the source that was asked about."""
    if result.effect_curves.empty or (table := rows(result.effect_curves, factor=factor)).empty:
        return
    asked = result.planned["source"].iloc[0] if len(result.planned) else "overall"
    few = table.loc[~table["is_difference"], "level"].nunique() <= len(style.COLOURS)
    for source, label in source_names(result).items():
        for (differences, folded), (ending, title, caption) in _CURVES.items():
            if not differences or table["is_difference"].any():
                draw = partial(curves.effect, result=result, source=source, factor=factor)
                yield Picture(
                    f"{name}-{label}{ending}",
                    f"The {source} effect by {factor}{title}",
                    partial(draw, folded=folded, differences=differences),
                    caption,
                    on_page=few and source == asked and (folded or not differences),
                )


def _by_lag(table: pd.DataFrame, caption: str, columns: dict[str, str], folded: bool = False) -> list[Table]:
    """A table for each factor at the nearest lag, and any later lags folded away."""
    if table.empty:
        return []
    nearest, key = nearest_effects(table), "factor" if "factor" in table else "moderator"
    tables = [
        Table(own, f"{caption} {name}", columns, folded)
        for name, own in nearest.groupby(key, sort=False, observed=True)
    ]
    later = {"lag": "Lag", key: key.capitalize()} | columns
    return [*tables, Table(table.drop(nearest.index), "The same at later lags", later, folded=True)]
