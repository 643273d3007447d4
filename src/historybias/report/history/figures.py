"""The panels of the history report. Each draws on the Axes that it is given."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from historybias.common.arrays import Floats
from historybias.history.result import HistoryResult, nearest_effects
from historybias.history.verdict import SOURCES
from historybias.report import style
from historybias.report.lookup import axis_unit, rows, space_of

# Each source's colour and marker. Inducers take the later ones, in turn.
MARKS = {"overall": (style.GREY, "D"), "stimulus": (style.BLUE, "o"), "response": (style.VERMILION, "s")}
_INDUCER_MARKS = list(zip(style.COLOURS[2:], style.MARKERS[3:], strict=True))
_LONGEST_NAME = 18
_MOST_WITH_INTERVALS = 40
_SPREAD = 0.6  # The share of a row, or of a lag, over which its sources are set apart.


def inducers(result: HistoryResult) -> list[str]:
    return [source for source in result.effects["source"].unique() if source not in SOURCES]


def row_name(name: str) -> str:
    """A name on at most two short lines."""
    first, *rest = textwrap.wrap(name, _LONGEST_NAME) or [""]
    return "\n".join(style.label(line, _LONGEST_NAME) for line in (first, " ".join(rest)) if line)


def forest(axes: Axes, result: HistoryResult, table: pd.DataFrame, by: str) -> None:
    """A row for each value in the column `by`, with each source's amplitude and interval."""
    codes, names = pd.factorize(table[by])
    sources = table["source"].unique().tolist()
    offsets = np.zeros(len(sources)) if by == "source" else _offsets(len(sources))
    for source, offset in zip(sources, offsets, strict=True):
        own = (table["source"] == source).to_numpy()
        _estimates(axes, result, codes[own] + offset, table[own], source, horizontal=True)
    axes.set_yticks(range(len(names)), [row_name(name) for name in names])
    axes.tick_params(axis="y", length=0)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=_amplitude_label(result))
    style.zero_line(axes, vertical=True)
    if by != "source":
        style.legend(axes, 3 if len(sources) <= 3 else 2)


def curves(axes: Axes, result: HistoryResult, order: str, againsts: Sequence[str]) -> None:
    """Sliding means with their bands, and fitted curves. Every such panel has the same vertical scale."""
    for against in againsts:
        curve, (colour, _) = rows(result.curves, order=order, against=against), _mark(result, against)
        distance = curve["distance"].to_numpy()
        style.band(axes, distance, curve["ci_low"].to_numpy(), curve["ci_high"].to_numpy(), colour)
        name = style.label(against) if len(againsts) > 1 else "sliding mean"
        axes.plot(distance, curve["mean"].to_numpy(), color=colour, linestyle=_dashes(against), label=name)
        if len(againsts) == 1 and curve["fit"].notna().any():
            axes.plot(distance, curve["fit"].to_numpy(), color=style.INK, linewidth=1.1, label="fit")
    limits = _error_limits(result.curves[["mean", "fit"]], result.curves.filter(like="ci_"))
    axes.set(ylim=limits, ylabel=f"Corrected error ({axis_unit(result)})")
    _distance_axis(axes, result, order, againsts)
    style.zero_line(axes)
    style.zero_line(axes, vertical=True)
    style.legend(axes)


def scatter(axes: Axes, result: HistoryResult) -> None:
    """The SD of errors against the distance to the previous stimulus and response."""
    for against in SOURCES[1:]:
        curve = rows(result.curves, order="previous", against=against)
        line = curve["distance"].to_numpy(), curve["scatter"].to_numpy()
        axes.plot(*line, color=MARKS[against][0], linestyle=_dashes(against), label=against)
    # From zero, so that noise does not look like structure.
    axes.set(ylim=(0, 1.1 * axes.get_ylim()[1]), ylabel=f"SD of errors ({axis_unit(result)})")
    _distance_axis(axes, result, "previous", SOURCES[1:])
    style.legend(axes)


def stimulus_bias(axes: Axes, result: HistoryResult) -> None:
    """Mean error against the current stimulus, before and after correction."""
    table, space = result.stimulus_bias, space_of(result)
    stimulus = table["stimulus"].to_numpy()
    for name, colour, dashes in (("before", style.ORANGE, "--"), ("after", style.GREEN, "-")):
        style.band(axes, stimulus, table[f"{name}_ci_low"], table[f"{name}_ci_high"], colour)
        axes.plot(
            stimulus, table[name].to_numpy(), color=colour, linestyle=dashes, label=f"{name} correction"
        )
    if space.period:
        _quarter_ticks(axes, space.period, 0.0)
    axes.set_ylim(_error_limits(table[["before", "after"]], table.filter(like="ci_")))
    axes.set(xlabel=f"Stimulus ({style.label(space.unit, 12)})", ylabel=f"Mean error ({axis_unit(result)})")
    style.zero_line(axes)
    style.legend(axes)


def lags(axes: Axes, result: HistoryResult) -> None:
    """Each source's amplitude against the lag."""
    for source, offset in zip(SOURCES, _offsets(len(SOURCES)), strict=True):
        own = rows(result.effects, source=source)
        _estimates(axes, result, own["lag"].to_numpy() + offset, own, source)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    axes.set(xlabel="Lag (trials back)", ylabel=_amplitude_label(result))
    style.zero_line(axes)
    style.legend(axes)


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
    axes.set(xlabel="Participants, in order of amplitude", ylabel=_amplitude_label(result))
    style.zero_line(axes)


def bootstrap(axes: Axes, result: HistoryResult, fit: str) -> None:
    """Histograms of the surrogate participants' amplitudes at lag 1."""
    table = rows(result.bootstrap, order="previous", lag=1).dropna(subset="amplitude")
    edges = np.histogram_bin_edges(table["amplitude"], 30)
    for against in SOURCES[1:]:
        amplitudes = rows(table, fit=fit, against=against)["amplitude"]
        counts, _ = np.histogram(amplitudes, edges)
        axes.stairs(
            counts, edges, color=MARKS[against][0], linestyle=_dashes(against), linewidth=1.4, label=against
        )
    axes.set(xlabel=_amplitude_label(result), ylabel="Surrogate participants")
    style.zero_line(axes, vertical=True)
    style.legend(axes)


def _estimates(
    axes: Axes,
    result: HistoryResult,
    places: Floats,
    table: pd.DataFrame,
    source: str,
    horizontal: bool = False,
) -> None:
    values, low, high = (table[column].to_numpy() for column in ("amplitude", "ci_low", "ci_high"))
    name, (colour, shape) = style.label(source, _LONGEST_NAME), _mark(result, source)
    style.points(axes, places, values, low, high, colour, name=name, shape=shape, horizontal=horizontal)


def _error_limits(lines: pd.DataFrame, bands: pd.DataFrame) -> tuple[float, float]:
    """Vertical limits that hold the `lines`, but not the wild `bands` of windows with few trials."""
    top, outer = (float(np.nan_to_num(part.abs(), posinf=0).max(initial=0)) for part in (lines, bands))
    reach = 1.05 * float(np.clip(outer, top, 1.7 * top)) or 1.0
    return -reach, reach


def _distance_axis(axes: Axes, result: HistoryResult, order: str, againsts: Sequence[str]) -> None:
    period = space_of(result).period
    if period:
        _quarter_ticks(axes, period, -period / 2)
    if len(againsts) > 1:
        other = f"{order.capitalize()} trial"
    else:
        other = (
            f"Previous {againsts[0]}" if againsts[0] in SOURCES else style.label(againsts[0], _LONGEST_NAME)
        )
    axes.set_xlabel(f"{other} \N{MINUS SIGN} current stimulus ({axis_unit(result)})")


def _quarter_ticks(axes: Axes, period: float, start: float) -> None:
    ticks = start + np.linspace(0, period, 5)
    digits = max(3, math.ceil(math.log10(period)) + 1)
    axes.set_xticks(ticks, [f"{tick:.{digits}g}".replace("-", "\N{MINUS SIGN}") for tick in ticks])
    axes.set_xlim(start, start + period)


def _offsets(count: int) -> Floats:
    return _SPREAD * ((np.arange(count) + 0.5) / count - 0.5)


def _mark(result: HistoryResult, source: str) -> tuple[str, str]:
    return MARKS.get(source) or _INDUCER_MARKS[inducers(result).index(source) % len(_INDUCER_MARKS)]


def _dashes(source: str) -> str:
    return "--" if source == "stimulus" else "-"


def _amplitude_label(result: HistoryResult) -> str:
    return f"Amplitude ({axis_unit(result)})"
