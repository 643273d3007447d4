"""The figures of a choice analysis. Data are points or bars, and observers are lines."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from historybias.choice.curves import DATA
from historybias.choice.result import ChoiceResult
from historybias.report import style
from historybias.report.lookup import axis_unit, rows

MOST_LINES = 12

_DASHES = ("-", "--", ":", "-.")
_MODEL_COLOURS = (style.INK, style.PURPLE, style.ORANGE, style.SKY)


def side(result: ChoiceResult) -> str:
    """The side toward which biases count."""
    if result.settings["feedback"]:
        return "the fed-back side"
    return "the chosen side" if len(result.psychometric) else "the stimulus's side"


def bias(axes: Axes, result: ChoiceResult, curves: pd.DataFrame, model: str, dashes: str = "-") -> None:
    """One experiment's or participant's rows of the bias curves, with a model over them."""
    style.zero_line(axes)
    _curves(axes, result, curves, model, "distance", "bias", dashes)
    axes.set_xlabel(f"Distance from the boundary ({axis_unit(result)})")
    axes.set_ylabel(f"Bias toward {side(result).removeprefix('the ')} ({axis_unit(result)})")


def selection(axes: Axes, result: ChoiceResult, curves: pd.DataFrame) -> None:
    """The raw bias, and as dashed lines what it would be with no push."""
    data = rows(curves, source=DATA)
    bias(axes, result, pd.concat([data, data.assign(source="", bias=data["selection"])]), "", "--")


def push(axes: Axes, result: ChoiceResult, experiment: str) -> None:
    """The push over all trials and in each condition, with each participant's."""
    means = rows(result.pushes, experiment=experiment).head(MOST_LINES + 1)
    means = means.head(1) if len(means) == 2 else means
    style.zero_line(axes)
    for place, condition in enumerate(means["condition"]):
        each = rows(result.participant_pushes, experiment=experiment, condition=condition, status="measured")
        spread = place + np.linspace(0.12, 0.3, len(each))
        axes.plot(spread, each["push"], "o", color=style.LIGHT_GREY, markersize=3.5)
    style.points(axes, range(len(means)), means["push"], means["ci_low"], means["ci_high"], style.INK)
    names = [style.label(name, 10) for name in means["condition"]]
    axes.set_xticks(range(len(means)), names, rotation=0 if len("".join(names)) < 30 else 30)
    axes.set(xlabel="Condition", ylabel=f"Push ({axis_unit(result)})", xlim=(-0.5, len(means) - 0.3))


def psychometric(axes: Axes, result: ChoiceResult, curves: pd.DataFrame, model: str) -> None:
    style.zero_line(axes, vertical=True)
    _curves(axes, result, curves, model, "stimulus", "p_cw")
    axes.set_xlabel(f"Stimulus from the boundary ({axis_unit(result)})")
    axes.set(ylabel="Share of clockwise choices", ylim=(-0.04, 1.04))


def distribution(axes: Axes, result: ChoiceResult, densities: pd.DataFrame) -> None:
    """One noise level's estimates on correct or on incorrect trials."""
    data = rows(densities, source=DATA)
    axes.fill_between(
        data["estimate"], data["density"], step="mid", color=style.LIGHT_GREY, lw=0, label="data"
    )
    for model in result.settings["model"]:
        line = rows(densities, source=model)
        axes.plot(line["estimate"], line["density"], label=style.label(model), **_model_style(result, model))
    axes.axvline(0, color=style.GREY, linewidth=0.8)
    axes.set_xlabel(f"Estimate toward {side(result)} ({axis_unit(result)})")
    axes.set_ylabel(f"Share of trials per {axis_unit(result)}")
    axes.set_ylim(bottom=0)
    style.legend(axes, 2)


def priors(axes: Axes, result: ChoiceResult, curves: pd.DataFrame, unsure: set[str]) -> None:
    """Each participant's prior, dashed for those in `unsure`."""
    people = list(curves["participant"].unique()[:MOST_LINES])
    for index, who in enumerate(people):
        line = rows(curves, participant=who)
        name = style.label(who, 10) if len(people) <= len(style.COLOURS) else None
        dashes = "--" if who in unsure else "-"
        axes.plot(line["stimulus"], line["density"], dashes, color=style.colour(index), label=name)
    axes.set_xlabel(f"Stimulus from the boundary ({axis_unit(result)})")
    axes.set_ylabel(f"Prior density per {axis_unit(result)}")
    axes.set_ylim(bottom=0)
    style.legend(axes, 3 if any(len(who) > 2 for who in people) else 6)


def comparison(axes: Axes, result: ChoiceResult) -> None:
    """Each participant's AIC above their best model."""
    people = list(result.participants["participant"].unique()[: 2 * MOST_LINES])
    style.zero_line(axes, vertical=True)
    for index, model in enumerate(result.settings["model"]):
        deltas = rows(result.participants, model=model)["delta_aic"][: len(people)]
        colour = _model_style(result, model)["color"]
        axes.plot(
            deltas, range(len(people)), style.marker(index), color=colour, ms=5, label=style.label(model)
        )
    axes.set_xscale("symlog", linthresh=10, linscale=0.5)
    largest = max(result.participants["delta_aic"].max(), 10)
    ticks = [0, *(10**power for power in range(1, int(np.log10(largest)) + 2))]
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.set_xticks([], minor=True)
    axes.set_yticks(range(len(people)), [style.label(who, 8) for who in people])
    axes.set(xlabel="AIC above the best observer", ylabel="Participant", xlim=(-2, 1.6 * largest))
    axes.set_ylim(len(people) - 0.5, -0.5)
    style.legend(axes, 2)


def _curves(
    axes: Axes, result: ChoiceResult, curves: pd.DataFrame, model: str, x: str, y: str, dashes: str = "-"
) -> None:
    data = rows(curves, source=DATA)
    levels = [level for level in result.settings["levels"] if level in set(data["condition"])][:MOST_LINES]
    factor = result.settings["data"].get("condition") or "noise"
    factor = factor[0] if isinstance(factor, list) and len(factor) == 1 else factor
    # A t interval from two people is so wide that it would flatten the curves.
    spread = "ci_low" in data and result.summary["n_participants"].min() > 2
    gap = np.ptp(data[x].to_numpy()) / 25 / max(len(levels), 3)
    for index, level in enumerate(levels):
        points, line = rows(data, condition=level), rows(curves, source=model, condition=level)
        low, high = (points[end] if spread else np.full(len(points), np.nan) for end in ("ci_low", "ci_high"))
        name = (
            style.label(f"{factor} {level}" if len(f"{factor} {level}") <= 12 else level, 12)
            if level
            else None
        )
        # Side by side, so that one level's interval does not hide another's.
        positions = points[x] + gap * (index - (len(levels) - 1) / 2) * (spread and y == "bias")
        style.points(
            axes, positions, points[y], low, high, style.colour(index), name=name, shape=style.marker(index)
        )
        axes.lines[-2].set(linewidth=0.8, alpha=0.45)
        axes.lines[-1].set_markersize(4)
        axes.plot(line[x], line[y], dashes, color=style.colour(index))
    # The same limits whichever model is drawn, so that neighbouring panels compare by eye.
    axes.update_datalim(curves[[x, y]].to_numpy())
    axes.autoscale_view()
    style.legend(axes)


def _model_style(result: ChoiceResult, model: str) -> dict[str, Any]:
    index = result.settings["model"].index(model) % len(_DASHES)
    return {"color": _MODEL_COLOURS[index], "linestyle": _DASHES[index]}
