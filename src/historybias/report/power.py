"""The report and the figure of a power analysis."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from historybias.choice.verdict import CLEAR_AIC
from historybias.common.citations import SHEEHAN_2023
from historybias.planning.result import PowerResult
from historybias.planning.verdict import meaning
from historybias.report import style
from historybias.report.page import Page, Picture, Section, Table
from historybias.trials.space import Space

_MOST_PANELS = 36
_MOST_PLOTTED, _PANELS_ACROSS = 6, 3
_RATIO_FOR_LOG_AXIS = 15
_UNSAID = ("kind", "pilot", "cardinal_shape", "sittings")


def page(result: PowerResult) -> Page:
    tests = list(dict.fromkeys([result.settings["test"], *result.power["test"]]))
    meanings = pd.DataFrame({"test": tests, "an experiment counts if": list(map(meaning, tests))})
    headings = {name: name.replace("_", " ") for name in result.summary.columns}
    caption = "The chances at each solution" if len(result.solutions) else "The chances for each design"
    return Page(
        "Power analysis",
        [
            Section("Power", [*_pictures(result, tests), Table(result.summary, caption, headings)]),
            Section("The tests", [Table(meanings), Table(result.power, "Monte Carlo errors", folded=True)]),
        ],
        subtitle=_assumed(result.settings),
        methods=_methods(result),
        references=[SHEEHAN_2023] if _uses_paper(result.settings) else [],
    )


def plot(result: PowerResult, target: style.Target) -> None:
    """The main test. A grid of over two dimensions takes several panels, of which an Axes shows the first."""
    along, *others = _dimensions(result) or [""]
    if not along:
        _one_design(result, style.panels(target)[0])
        return
    rows = result.power[result.power["test"] == result.settings["test"]]
    groups = list(_groups(rows, others[1:]))[:_MOST_PLOTTED]
    if isinstance(target, Axes):
        panels = [target]
    else:
        across = len(groups) if len(groups) <= _PANELS_ACROSS else min(_PANELS_ACROSS, (len(groups) + 1) // 2)
        cells = target.add_gridspec(math.ceil(len(groups) / across), across)
        panels = [target.add_subplot(cells[index]) for index in range(len(groups))]
    for index, (axes, (name, group)) in enumerate(zip(panels, groups, strict=False)):
        _curves(result, group, along, others[:1], axes)
        if name:
            axes.set_title(style.label(name, 48), fontsize="small")
            if legend := axes.get_legend():
                legend.remove()
            if not index:
                axes.legend(fontsize="x-small", frameon=False)
        if len(panels) > 1:
            axes.label_outer()


def _dimensions(result: PowerResult) -> list[str]:
    """The settings that change, beginning with the one for the horizontal axis."""
    table, names = result.power, ["participants", "trials", *result.settings["vary"]]
    changing = [name for name in names if table[name].nunique(dropna=False) > 1]

    def merit(name: str) -> tuple[bool, bool, int]:
        return (
            name == result.settings["solve"],
            pd.api.types.is_numeric_dtype(table[name]),
            table[name].nunique(),
        )

    return sorted(changing, key=merit, reverse=True)


def _pictures(result: PowerResult, tests: Sequence[str]) -> Iterator[Picture | str]:
    along, *others = _dimensions(result) or [""]
    if not along:
        caption = "Lines are 95% Monte Carlo intervals."
        height = 0.8 + 0.28 * len(tests)
        yield Picture("power", "Each test", partial(_one_design, result), caption, height, left=1.6)
        return
    panels = [
        (test, name, rows)
        for test in tests
        for name, rows in _groups(result.power[result.power["test"] == test], others[1:])
    ]
    for index, (test, name, rows) in enumerate(panels[:_MOST_PANELS]):
        title = f"{test.capitalize()}: {name}" if name else test.capitalize()
        caption = f"The chance that {meaning(test)}." + " Bands are 95% Monte Carlo intervals." * (not index)
        yield Picture(f"power_{index + 1}", title, partial(_curves, result, rows, along, others[:1]), caption)
    if len(panels) > _MOST_PANELS:
        yield f"These are the first {_MOST_PANELS} of {len(panels):,} panels. The tables hold every design."


def _groups(rows: pd.DataFrame, names: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    if not names:
        yield "", rows
        return
    for values, group in rows.groupby(list(names), sort=False, dropna=False):
        yield ", ".join(f"{name} {_text(value)}" for name, value in zip(names, values, strict=True)), group


def _text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _curves(result: PowerResult, rows: pd.DataFrame, along: str, lines: Sequence[str], axes: Axes) -> None:
    numeric = pd.api.types.is_numeric_dtype(rows[along]) and rows[along].notna().all()
    groups = list(_groups(rows, lines))
    for index, (name, group) in enumerate(groups):
        group = group.sort_values(along) if numeric else group
        x = group[along] if numeric else [style.label(_text(value)) for value in group[along]]
        label = style.label(name, 48) if name else None
        axes.plot(
            x,
            group["power"],
            color=style.colour(index),
            marker=style.marker(index),
            markersize=4,
            label=label,
        )
        style.band(axes, x, group["ci_low"], group["ci_high"], style.colour(index))
    test, settings = rows["test"].iloc[0], result.settings
    if test == settings["test"] and settings["target"]:
        axes.axhline(settings["target"], color=style.GREY, linestyle="--", linewidth=0.8)
    if numeric and 0 < _RATIO_FOR_LOG_AXIS * rows[along].min() < rows[along].max():
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
    elif pd.api.types.is_integer_dtype(rows[along]):
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.set_yticks(np.linspace(0, 1, 6))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(xlabel=_axis_label(along, settings), ylabel=test.capitalize(), ylim=(-0.03, 1.03))
    longest = max(len(name) for name, _ in groups)
    style.legend(axes, max(1, 44 // (longest + 5)))


def _axis_label(name: str, settings: Mapping[str, Any]) -> str:
    if name.endswith(("_amplitude", "_sd", "_bias", "repulsion", "prior_width", "sigma")):
        space = Space.parse(*(settings["design"][key] for key in ("period", "log", "unit")))
        return style.label(f"{name} ({space.difference_unit})", 45)
    people = "Participants a group" if settings["design"]["between"] else "Participants"
    return {"participants": people, "trials": "Trials a participant"}.get(name, style.label(name, 45))


def _one_design(result: PowerResult, axes: Axes) -> None:
    rows = result.power
    places = np.arange(len(rows))
    style.points(axes, places, rows["power"], rows["ci_low"], rows["ci_high"], style.BLUE, horizontal=True)
    axes.set_yticks(places, rows["test"])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="Chance", xlim=(-0.03, 1.03), ylim=(len(rows) - 0.5, -0.5))


def _assumed(settings: Mapping[str, Any]) -> str:
    """The observer's parameters that are neither nil nor varied."""
    observers = settings["observer"]
    described = []
    for label, observer in ({"": observers} if isinstance(observers.get("kind"), str) else observers).items():
        stated = [
            f"{name} {_text(value)}"
            for name, value in observer.items()
            if value and name not in _UNSAID and not {name, f"{label}.{name}"} & settings["vary"].keys()
        ]
        kind = "like the pilot's participants" if "pilot" in observer else observer["kind"]
        described.append(f"{label or 'Observer'}: {', '.join([kind, *stated])}")
    return "; ".join(described)


def _uses_paper(settings: Mapping[str, Any]) -> bool:
    return settings["method"] == "sheehan2023" or "HistoryObserver" in str(settings["observer"])


def _methods(result: PowerResult) -> str:
    settings = result.settings
    sentences = [
        f"Power was estimated with historybias {result.version} (seed {result.seed}), for the observer and "
        "design listed under Settings."
    ]
    if settings["calculation"] == "effect-size":
        sentences.append(
            f"Following Sheehan and Serences (2023), {settings['sample']:,} participants were simulated for "
            "each design and fitted by the published method. Cohen's d of their amplitudes gave the power of "
            f"a two-tailed t-test at alpha {settings['alpha']:g}. Intervals carry the sampling error of d."
        )
    else:
        sentences.append(
            f"For each design, {settings['experiments']:,} experiments were simulated. {_analysis(settings)} "
            "Power is the share in which a test came out, with Wilson's 95% interval."
        )
    if settings["solve"]:
        sentences.append(
            "The smallest design was found by bisection, with fewer experiments for a design whose power was "
            "clearly above or below the target."
        )
    return " ".join(sentences)


def _analysis(settings: Mapping[str, Any]) -> str:
    if settings["alpha"] is None:
        return (
            "Each participant was fitted by maximum likelihood under the true observer and its rivals. One "
            f"observer clearly beat another if its summed AIC was lower by more than {CLEAR_AIC:g}."
        )
    if settings["method"] == "mechanisms":
        return (
            "Each was fitted with history observers, which were compared by held-out likelihood. One "
            "clearly beat another if the 95% interval of its advantage across participants lay above zero."
        )
    published = settings["method"] == "sheehan2023"
    method = "the method of Sheehan and Serences (2023)" if published else "the package's default method"
    options = "".join(f", with {name} {value}" for name, value in settings["analysis"].items())
    return f"Each was analysed at lag 1 by {method}, at alpha {settings['alpha']:g}{options}."
