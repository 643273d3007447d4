"""The panels that show errors against a distance or the stimulus. Each draws on the Axes that it is given."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from historybias.history.result import HistoryResult
from historybias.history.verdict import SOURCES
from historybias.report import style
from historybias.report.history.figures import LONGEST_NAME, MARKS, dashes, mark
from historybias.report.lookup import axis_unit, rows, space_of

# Blue and vermilion come last, since they stand for the stimulus and the response.
_LEVEL_COLOURS = (*style.COLOURS[2:], *style.COLOURS[:2])
_DIFFERENCE_COLOURS = (style.INK, *style.COLOURS[4:], *style.COLOURS[:4])
_LEGEND_LETTERS = 52


def effect(
    axes: Axes,
    result: HistoryResult,
    source: str,
    factor: str = "",
    folded: bool = False,
    differences: bool = False,
) -> None:
    """A source's sliding means with their bands and fits: for all trials, or at each level of a factor."""
    table = rows(result.effect_curves, source=source, factor=factor, folded=folded, is_difference=differences)
    table = _as_planned(table, result, factor) if differences else table
    levels = table.groupby("level", sort=False)
    names = [style.label(level, _LEGEND_LETTERS - 8) for level, _ in levels]
    for place, (_, curve) in enumerate(levels):
        colours = _DIFFERENCE_COLOURS if differences else _LEVEL_COLOURS
        colour = colours[place % len(colours)] if factor else mark(result, source)[0]
        _sliding_mean(axes, curve, colour, names[place] if factor else "sliding mean", "-")
        _fit(axes, curve, colour if factor else style.INK)
    if table["fit"].notna().any():
        _fit(axes, table[:0], style.INK, "fit")
    quantity = "Difference" if differences else "Attraction" if folded else "Corrected error"
    # The sources' curves over all trials stand side by side, so they share a scale.
    scaled = table if factor else rows(result.effect_curves, factor=factor, folded=folded)
    axes.set(ylim=_limits(scaled, ["mean", "fit"], not folded), ylabel=f"{quantity} ({axis_unit(result)})")
    _distance_axis(axes, result, _against(source), folded)
    style.legend(axes, max(1, _LEGEND_LETTERS // (max(map(len, names), default=0) + 6)))


def free(axes: Axes, result: HistoryResult, source: str) -> None:
    """A source's free curve with its band, beside the fitted shape."""
    curve = rows(result.free_curves, source=source).rename(columns={"height": "mean"})
    colour = MARKS[source][0]
    _sliding_mean(axes, curve, colour, "free curve", "-")
    axes.plot(*curve.loc[curve["lobe"], ["distance", "mean"]].to_numpy().T, "o", color=colour, markersize=4)
    if result.settings["shape"] != "free":
        _fit(axes, curve, style.INK, "fit")
    axes.set(ylim=_limits(curve, ["mean", "fit"], False), ylabel=f"Attraction ({axis_unit(result)})")
    _distance_axis(axes, result, _against(source), folded=True)
    style.legend(axes)


def both_sources(axes: Axes, result: HistoryResult, order: str) -> None:
    """Sliding means against another trial's stimulus and response. Every order has the same scale."""
    for against in SOURCES[1:]:
        curve = rows(result.curves, order=order, against=against)
        _sliding_mean(axes, curve, MARKS[against][0], against, dashes(against))
    axes.set(ylim=_limits(result.curves, ["mean"]), ylabel=f"Corrected error ({axis_unit(result)})")
    _distance_axis(axes, result, f"{order} trial", folded=False)
    style.legend(axes)


def stimulus_bias(axes: Axes, result: HistoryResult) -> None:
    """Mean error against the current stimulus, before and after correction."""
    table, space = result.stimulus_bias, space_of(result)
    stimulus = table["stimulus"].to_numpy()
    for name, colour, line in (("before", style.ORANGE, "--"), ("after", style.GREEN, "-")):
        style.band(axes, stimulus, table[f"{name}_ci_low"], table[f"{name}_ci_high"], colour)
        axes.plot(stimulus, table[name].to_numpy(), color=colour, linestyle=line, label=f"{name} correction")
    if space.period:
        _ticks(axes, 0.0, space.period, 5)
    axes.set_ylim(_limits(table, ["before", "after"]))
    axes.set(xlabel=f"Stimulus ({style.label(space.unit, 12)})", ylabel=f"Mean error ({axis_unit(result)})")
    style.zero_line(axes)
    style.legend(axes)


def _as_planned(table: pd.DataFrame, result: HistoryResult, factor: str) -> pd.DataFrame:
    """The differences between levels, each turned round if a planned comparison names it the other way."""
    planned = [text.replace(" ", "") for text in result.planned.get("comparison", [])]
    levels = rows(result.effect_curves, factor=factor, is_difference=False)["level"].unique()
    table = table.copy()
    for first, second in combinations(levels, 2):
        if any(f"{factor}[{first} - {second}]".replace(" ", "") in text for text in planned):
            own = table["level"] == f"{second} - {first}"
            turned = -table.loc[own, ["mean", "fit", "ci_high", "ci_low"]].to_numpy()
            table.loc[own, ["mean", "fit", "ci_low", "ci_high"]] = turned
            table.loc[own, "level"] = f"{first} - {second}"
    return table


def _sliding_mean(axes: Axes, curve: pd.DataFrame, colour: str, name: str, line: str) -> None:
    # With few distinct stimuli, neighbouring windows hold the same trials or none. Each run is one point.
    runs = curve[["distance", "mean", "ci_low", "ci_high"]].dropna(subset="mean").to_numpy()
    firsts = np.flatnonzero(~np.isclose(runs[:, 1], np.append(np.inf, runs[:, 1])[:-1], 1e-9, 1e-12))
    distance, mean, low, high = (np.add.reduceat(runs, firsts) / np.diff([*firsts, len(runs)])[:, None]).T
    style.band(axes, distance, low, high, colour)
    axes.plot(distance, mean, color=colour, linestyle=line, label=name)


def _fit(axes: Axes, curve: pd.DataFrame, colour: str, name: str | None = None) -> None:
    axes.plot(
        curve["distance"].to_numpy(), curve["fit"].to_numpy(), "--", color=colour, linewidth=1.1, label=name
    )


def _against(source: str) -> str:
    """What a source's distances are measured to."""
    if source not in SOURCES:
        return style.label(source, LONGEST_NAME)
    return f"previous {'stimulus' if source == 'overall' else source}"


def _limits(table: pd.DataFrame, lines: list[str], symmetric: bool = True) -> tuple[float, float]:
    """Vertical limits that hold zero and the `lines`, but not the wild bands of windows with few trials."""
    inner, outer = (
        np.nan_to_num(part, posinf=0, neginf=0) for part in (table[lines], table.filter(like="ci_"))
    )
    usual = np.quantile(np.abs(outer), 0.75) if outer.size else 0
    room = max(0.7 * np.abs(inner).max(initial=0), 1.5 * usual)
    low = np.clip(outer.min(initial=0), inner.min(initial=0) - room, inner.min(initial=0))
    high = np.clip(outer.max(initial=0), inner.max(initial=0), inner.max(initial=0) + room)
    if symmetric:
        low, high = min(low, -high), max(high, -low)
    margin = 0.03 * (high - low) or 1.0
    return low - margin, high + margin


def _distance_axis(axes: Axes, result: HistoryResult, other: str, folded: bool) -> None:
    if period := space_of(result).period:
        _ticks(axes, 0.0 if folded else -period / 2, period / 2, 4 if folded else 5)
    label = (
        f"Distance to {other}"
        if folded
        else f"{other[:1].upper()}{other[1:]} \N{MINUS SIGN} current stimulus"
    )
    axes.set_xlabel(f"{label} ({axis_unit(result)})")
    style.zero_line(axes)
    if not folded:
        style.zero_line(axes, vertical=True)


def _ticks(axes: Axes, start: float, stop: float, count: int) -> None:
    ticks = np.linspace(start, stop, count)
    digits = max(3, math.ceil(math.log10(stop - start)) + 1)
    axes.set_xticks(ticks, [f"{tick:.{digits}g}".replace("-", "\N{MINUS SIGN}") for tick in ticks])
    axes.set_xlim(start, stop)
