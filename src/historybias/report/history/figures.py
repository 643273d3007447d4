"""The panels of the history report that show estimates. Each draws on the Axes that it is given."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from historybias.common.arrays import Floats
from historybias.history.result import HistoryResult, nearest_effects
from historybias.history.verdict import SOURCES
from historybias.report import style
from historybias.report.lookup import axis_unit, rows

# Each source's colour and marker. Inducers take the later ones, in turn.
MARKS = {"overall": (style.GREY, "D"), "stimulus": (style.BLUE, "o"), "response": (style.VERMILION, "s")}
_INDUCER_MARKS = list(zip(style.COLOURS[2:], style.MARKERS[3:], strict=True))
LONGEST_NAME = 18
_MOST_WITH_INTERVALS = 40
_SPREAD = 0.6  # The share of a row, or of a lag, over which its sources are set apart.


def inducers(result: HistoryResult) -> list[str]:
    return [source for source in result.effects["source"].unique() if source not in SOURCES]


def row_name(name: str) -> str:
    """A name on at most two short lines."""
    first, *rest = textwrap.wrap(name, LONGEST_NAME) or [""]
    return "\n".join(style.label(line, LONGEST_NAME) for line in (first, " ".join(rest)) if line)


def forest(axes: Axes, result: HistoryResult, table: pd.DataFrame, by: str) -> None:
    """A row for each value in the column `by`, with each source's amplitude and interval."""
    codes, names = pd.factorize(table[by])
    sources = table["source"].unique().tolist()
    shifts = np.zeros(len(sources)) if by == "source" else offsets(len(sources))
    for source, offset in zip(sources, shifts, strict=True):
        own = (table["source"] == source).to_numpy()
        estimates(axes, result, codes[own] + offset, table[own], source, horizontal=True)
    axes.set_yticks(range(len(names)), [row_name(name) for name in names])
    axes.tick_params(axis="y", length=0)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=amplitude_label(result))
    style.zero_line(axes, vertical=True)
    if by != "source":
        style.legend(axes, 3 if len(sources) <= 3 else 2)


def scatter(axes: Axes, result: HistoryResult) -> None:
    """The SD of errors in each range of distances, for the group and for each participant."""
    group, places = result.scatter, np.arange(len(result.scatter))
    each = result.participant_scatter["sd"].to_numpy().reshape(-1, len(group))
    if len(each) <= _MOST_WITH_INTERVALS:
        broken = np.column_stack([each, np.full(len(each), np.nan)]).ravel()
        axes.plot(np.tile([*places, np.nan], len(each)), broken, color=style.LIGHT_GREY, linewidth=0.7)
    style.points(axes, places, group["sd"], group["ci_low"], group["ci_high"], style.BLUE)
    ranges = group[["range", "distance_low", "distance_high"]].to_numpy()
    axes.set_xticks(places, [f"{name}, {low:.3g}\N{EN DASH}{high:.3g}" for name, low, high in ranges])
    axes.set(xlim=(-0.5, len(group) - 0.5), ylabel=f"SD of errors ({axis_unit(result)})")
    axes.set_xlabel(f"Distance to previous stimulus ({axis_unit(result)})")


def participants(axes: Axes, result: HistoryResult) -> None:
    """For each source, the participants in order of amplitude, over a line at the group's."""
    table, group = nearest_effects(result.participants), nearest_effects(result.effects)
    for place, (source, (colour, shape)) in enumerate(MARKS.items()):
        own = rows(table, source=source).dropna(subset="amplitude").sort_values("amplitude")
        positions = place + 0.85 * ((np.arange(len(own)) + 0.5) / max(len(own), 1) - 0.5)
        if len(own) <= _MOST_WITH_INTERVALS:
            ends = own.reindex(columns=["ci_low", "ci_high"]).to_numpy().T
            axes.vlines(positions, *ends, color=colour, linewidth=0.8, alpha=0.45)
        axes.plot(positions, own["amplitude"].to_numpy(), shape, color=colour, markersize=2.5)
        for amplitude in group.loc[group["source"] == source, "amplitude"]:
            axes.plot([place - 0.45, place + 0.45], [amplitude] * 2, color=style.INK, linewidth=1.1)
    axes.set_xticks(range(len(SOURCES)), SOURCES)
    axes.tick_params(axis="x", length=0)
    axes.set(xlabel="Participants, in order of amplitude", ylabel=amplitude_label(result))
    style.zero_line(axes)


def bootstrap(axes: Axes, result: HistoryResult, fit: str) -> None:
    """Histograms of the surrogate participants' amplitudes at lag 1."""
    table = rows(result.bootstrap, order="previous", lag=1).dropna(subset="amplitude")
    edges = np.histogram_bin_edges(table["amplitude"], 30)
    for against in SOURCES[1:]:
        amplitudes = rows(table, fit=fit, against=against)["amplitude"]
        counts, _ = np.histogram(amplitudes, edges)
        axes.stairs(
            counts, edges, color=MARKS[against][0], linestyle=dashes(against), linewidth=1.4, label=against
        )
    axes.set(xlabel=amplitude_label(result), ylabel="Surrogate participants")
    style.zero_line(axes, vertical=True)
    style.legend(axes)


def estimates(
    axes: Axes,
    result: HistoryResult,
    places: Floats,
    table: pd.DataFrame,
    source: str,
    horizontal: bool = False,
) -> None:
    values, low, high = (table[column].to_numpy() for column in ("amplitude", "ci_low", "ci_high"))
    name, (colour, shape) = style.label(source, LONGEST_NAME), mark(result, source)
    style.points(axes, places, values, low, high, colour, name=name, shape=shape, horizontal=horizontal)


def offsets(count: int) -> Floats:
    return _SPREAD * ((np.arange(count) + 0.5) / count - 0.5)


def mark(result: HistoryResult, source: str) -> tuple[str, str]:
    return MARKS.get(source) or _INDUCER_MARKS[inducers(result).index(source) % len(_INDUCER_MARKS)]


def dashes(source: str) -> str:
    return "--" if source == "stimulus" else "-"


def amplitude_label(result: HistoryResult) -> str:
    return f"Amplitude ({axis_unit(result)})"
