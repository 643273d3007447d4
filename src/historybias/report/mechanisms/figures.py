"""The figures of `fit_history`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from historybias.mechanisms.predictions import DATA
from historybias.mechanisms.result import MechanismResult
from historybias.report import style
from historybias.report.lookup import axis_unit, rows


def curve(result: MechanismResult, source: str, measure: str, axes: Axes) -> None:
    """The "mean" or "scatter" of the errors against the distance to a source."""
    table, unit = rows(result.curves, against=source), axis_unit(result)
    for own, marks in _models(result, table):
        axes.plot(own["distance"], own[measure], **marks)
    data = rows(table, model=DATA)
    low, high = data[f"{measure}_ci_low"], data[f"{measure}_ci_high"]
    style.points(axes, data["distance"], data[measure], low, high, style.INK)
    axes.set_xlabel(f"Distance to the previous {source} ({unit})")
    axes.set_ylabel(f"Attraction ({unit})" if measure == "mean" else f"SD of errors ({unit})")
    axes.set_xlim(left=0)
    style.legend(axes)


def distribution(result: MechanismResult, source: str, name: str, excess: bool, axes: Axes) -> None:
    """The density of errors in one range of distances, or its `excess` over that of no history."""
    table, unit = rows(result.distributions, against=source, range=name), axis_unit(result)
    base = rows(table, model="none")["density"].to_numpy() * excess
    for own, marks in _models(result, table):
        axes.plot(own["error"], own["density"] - base, **marks)
    data = rows(table, model=DATA)
    axes.plot(data["error"], data["density"] - base, "o", color=style.INK, markersize=3.5)
    low, high = data[["from_distance", "to_distance"]].iloc[0]
    axes.set_xlabel(f"Error toward a {source} {low:.3g} to {high:.3g} {unit} away")
    axes.set_ylabel("Excess density" if excess else "Density")
    axes.locator_params(axis="y", nbins=5)
    style.zero_line(axes, vertical=True)
    style.legend(axes)


def comparison(result: MechanismResult, axes: Axes) -> None:
    table, places = result.comparison, np.arange(len(result.comparison))
    for mechanism, colour in _colours(result).items():
        own = rows(table, mechanism=mechanism)
        low, high = own["behind_ci_low"], own["behind_ci_high"]
        style.points(axes, own.index, own["behind"], low, high, colour, horizontal=True)
    axes.set_yticks(places, [style.label(name, 36) for name in table["model"]])
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.set_xlabel("Log-likelihood")
    style.zero_line(axes, vertical=True)


def strengths(result: MechanismResult, axes: Axes) -> None:
    table = result.participants.sort_values("strength")
    style.points(
        axes, np.arange(len(table)), table["strength"], table["ci_low"], table["ci_high"], style.BLUE
    )
    axes.axhline(1, color=style.GREY, linewidth=0.8, linestyle="--", zorder=0)
    axes.set(xticks=[], xlabel="Participants, in order of strength", ylabel="Strength")
    style.zero_line(axes)


def _colours(result: MechanismResult) -> dict[str, str]:
    """In the order of fitting, so that a mechanism keeps its colour between studies."""
    mechanisms = result.comparison.set_index("model")["mechanism"][result.settings["models"]].unique()
    return {name: style.colour(index - 1) if index else style.GREY for index, name in enumerate(mechanisms)}


def _models(result: MechanismResult, table: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    """Each drawn model's rows and line."""
    colours = _colours(result)
    for model, mechanism in zip(result.comparison["model"], result.comparison["mechanism"], strict=True):
        if len(own := rows(table, model=model)):
            line = {
                "linestyle": "--" if mechanism == "none" else "-",
                "linewidth": 2.2 if model == result.best else 1.1,
            }
            yield own, {"color": colours[mechanism], "label": style.label(mechanism, 14), **line}
