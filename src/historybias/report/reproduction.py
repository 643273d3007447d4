"""The report of a reproduction. Its tables say what to draw, so nothing here knows one paper from another."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MultipleLocator, NullLocator, ScalarFormatter

from historybias.papers.result import Reproduction
from historybias.report import style
from historybias.report.page import Block, Page, Picture, Section, Table

_OUTCOME_COLUMNS = {"holds": "Holds", "value": "Our number", "measure": "What that number is"}
_SHOWN_PANELS = 3
_LEGEND_LETTERS = 43  # In one row, counting each key as five.
_LEGEND_POINTS = 34
_DODGE = 0.14


def page(result: Reproduction) -> Page:
    lead = "The paper's claims, in our words. Every number and every yes or no was computed in this run."
    ours = "The paper does not claim these, so one that fails is no failure to reproduce it."
    own = _by_section(result.own_tests, "Test")
    sections = [_section(result, row["section"], row["text"]) for row in result.sections.to_dict("records")]
    return Page(
        result.title,
        [
            Section("The paper's claims", [lead, *_by_section(result.claims, "Claim")]),
            Section("Our own further tests", [ours, *own] if own else []),
            *sections,
        ],
        methods=result.methods,
        references=result.references,
    )


def plot(result: Reproduction, target: style.Target) -> None:
    """The first figures of the last section."""
    panels = result.panels
    shown = panels[panels["section"] == panels["section"].iloc[-1]].head(_SHOWN_PANELS).to_dict("records")
    for axes, panel in zip(style.panels(target, len(shown)), shown, strict=False):
        _draw(panel, result.series, axes)
        axes.set_title(panel["title"], loc="left", pad=_LEGEND_POINTS)


def _by_section(claims: pd.DataFrame, heading: str) -> list[Table]:
    columns = {"figure": "Figure", "claim": heading, **_OUTCOME_COLUMNS}
    groups = claims.groupby("section", sort=False) if len(claims) else ()
    return [Table(rows, str(section), columns) for section, rows in groups]


def _section(result: Reproduction, title: str, text: str) -> Section:
    panels, estimates = (table[table["section"] == title] for table in (result.panels, result.estimates))
    blocks: list[Block] = [text]
    for panel in panels.to_dict("records"):
        draw = partial(_draw, panel, result.series)
        blocks.append(Picture(panel["panel"], panel["title"], draw, panel["caption"]))
    for caption, rows in estimates.groupby("table", sort=False):
        blocks.append(Table(rows.drop(columns=["section", "table"]).dropna(axis=1, how="all"), str(caption)))
    return Section(title, blocks)


def _draw(panel: Mapping[Any, Any], series: pd.DataFrame, axes: Axes) -> None:
    rows = series[series["panel"] == panel["panel"]]
    categories = pd.Index([category for category in rows["category"].unique() if category])
    if len(categories):
        rows = rows.assign(x=categories.get_indexer(pd.Index(rows["category"])))
    dodged = list(rows.loc[rows["mark"] == "points", "series"].unique())
    for number, part in rows.groupby("series"):
        shift = (dodged.index(number) - (len(dodged) - 1) / 2) * _DODGE if number in dodged else 0.0
        _draw_series(axes, part, 0.0 if panel["log_x"] else shift)
    if len(categories):
        axes.set_xticks(range(len(categories)), list(categories))
        axes.set_xlim(-0.5, len(categories) - 0.5)
    else:
        _number_axis(axes, rows["x"], panel["log_x"])
    if not np.isnan(panel["y_low"]):
        axes.set_ylim(panel["y_low"], panel["y_high"])
    if axes.get_ylim()[0] < 0:
        style.zero_line(axes)
    axes.set(xlabel=panel["x_label"], ylabel=panel["y_label"])
    names = [name for name in rows["name"].unique() if name]
    style.legend(axes, len(names) if sum(len(name) + 5 for name in names) <= _LEGEND_LETTERS else 2)


def _draw_series(axes: Axes, rows: pd.DataFrame, shift: float) -> None:
    mark, name, number = rows[["mark", "name", "colour"]].iloc[0]
    x, y, low, high = rows[["x", "y", "low", "high"]].to_numpy(dtype=np.float64).T
    colour = style.GREY if number < 0 else style.colour(number)
    if mark == "points":
        style.points(axes, x + shift, y, low, high, colour, name=name or None, shape=style.marker(number))
    elif mark == "dots":
        axes.plot(x, y, ".", color=colour, markersize=4, alpha=0.5, label=name or None)
    else:
        if not np.isnan(low).all():
            style.band(axes, x, low, high, colour)
        axes.plot(x, y, color=colour, linestyle="--" if mark == "dashed" else "-", label=name or None)


def _number_axis(axes: Axes, x: "pd.Series[float]", log: bool) -> None:
    if log:
        axes.set_xscale("log", base=2)
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_locator=NullLocator())
    elif 170 <= x.max() - x.min() <= 180:
        axes.xaxis.set_major_locator(MultipleLocator(45))
    elif x.nunique() <= 8 and (x % 1 == 0).all():
        axes.set_xticks(x.unique())
