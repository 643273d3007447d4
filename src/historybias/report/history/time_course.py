"""The section of the history report on earlier trials, and its panels."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from historybias.history.fades import fade
from historybias.history.result import HistoryResult
from historybias.history.verdict import SOURCES
from historybias.report import style
from historybias.report.history import figures
from historybias.report.history.figures import MARKS
from historybias.report.history.parts import estimate_columns
from historybias.report.lookup import rows
from historybias.report.page import Picture, Section, Table

_MOST_LAGS_APART = 9  # With more, the lags are drawn in bins on a logarithmic axis.
_TICKS = (1, 2, 3, 5, 10, 20, 40, 60)


def section(result: HistoryResult) -> Section:
    effects, title = result.effects[result.effects["source"].isin(SOURCES)], "Earlier trials"
    if effects["lag"].nunique() == 1:
        advice = (
            "Only the previous trial was analysed. The option lags (such as --lags 20) looks further back."
        )
        return Section(title, [advice], folded=True)
    caption = "Lag 1 is the previous trial. Vertical lines are 95% intervals."
    if _is_binned(result):
        caption += " Each point is the mean of a bin of lags, and beyond lag 1 it allows for their number."
    if len(result.fades):
        caption += " Curves are the fitted fades."
    pictures = [Picture("lags", "Amplitude by lag", partial(_panel, result=result, sources=SOURCES), caption)]
    pictures += [
        Picture(
            f"lags-{source}",
            f"The {source} effect at each lag",
            partial(_panel, result=result, sources=[source]),
            "The small dots are the single lags.",
        )
        for source in SOURCES
        if _is_binned(result)
    ]
    estimate = estimate_columns(result)
    bins = {"source": "Source", "first_lag": "From lag", "last_lag": "To lag"} | estimate
    fades = {
        "source": "Source",
        "direction": "Direction",
        "amplitude": f"At lag 1: {estimate['amplitude'].lower()}",
    }
    fades |= {"ci_low": "95% CI", "time_constant": "Time constant (trials)", "time_constant_ci_low": "95% CI"}
    each = {"lag": "Lag", "source": "Source"} | estimate
    return Section(
        title,
        [
            *pictures,
            Table(result.lag_bins, "Bins of lags, corrected for their number beyond lag 1", bins),
            Table(result.fades, "Fades: a pull falls to 37% in one time constant", fades),
            Table(effects.sort_values("lag", kind="stable"), "Each lag, uncorrected", each, folded=True),
        ],
    )


def _is_binned(result: HistoryResult) -> bool:
    return len(result.lag_bins) > 0 and result.settings["lags"] > _MOST_LAGS_APART


def _panel(axes: Axes, result: HistoryResult, sources: Sequence[str]) -> None:
    last, binned = result.settings["lags"], _is_binned(result)
    for source, offset in zip(sources, figures.offsets(len(sources)), strict=True):
        each, colour = rows(result.effects, source=source), MARKS[source][0]
        if binned:
            bins = rows(result.lag_bins, source=source)
            middles = np.sqrt(bins["first_lag"] * bins["last_lag"]).to_numpy()
            figures.estimates(axes, result, middles * 1.4**offset, bins, source)
        else:
            lags = each["lag"].to_numpy()
            figures.estimates(axes, result, lags + offset, each, source)
        if len(sources) == 1:
            axes.plot(each["lag"], each["amplitude"], ".", color=colour, markersize=3.5, alpha=0.45)
        if len(result.fades) and len(fades := rows(result.fades, source=source)):
            lags = np.geomspace(1, last, 80)
            fit = fade(lags[:, None], fades["time_constant"].to_numpy()) @ fades["amplitude"].to_numpy()
            axes.plot(lags, fit, color=colour, linewidth=1, zorder=1)
    ticks = [tick for tick in (_TICKS if last > _MOST_LAGS_APART else range(1, last + 1)) if tick <= last]
    if last > _MOST_LAGS_APART:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.set(xlabel="Lag (trials back)", ylabel=figures.amplitude_label(result))
    style.zero_line(axes)
    if len(sources) > 1:
        style.legend(axes)
