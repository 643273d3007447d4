"""The colours and marks that all figures share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from numpy.typing import ArrayLike

from historybias.results.display import printable

Target = Axes | Figure | SubFigure

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
)
INK, GREY, LIGHT_GREY = "#1F2933", "#6B7580", "#C5CBD3"
MARKERS = ("o", "s", "D", "^", "v", "P", "X")

_SETTINGS: dict[Any, Any] = {
    # Text stays text, which a drawing program can edit.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "svg.hashsalt": "historybias",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "legend.fontsize": "medium",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK),
    **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], GREY),
}


@contextmanager
def applied(font_size: float) -> Iterator[None]:
    """Our own Matplotlib settings in place of the user's, for the figures that we write to files."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS | {"font.size": font_size})
        yield


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def label(text: object, longest: int = 28) -> str:
    """Make a name from the data safe for a figure: short, never mathematics, never hidden from a legend."""
    shown = printable(str(text))
    if len(shown) > longest:
        shown = f"{shown[: longest // 2]}\N{HORIZONTAL ELLIPSIS}{shown[-((longest - 1) // 2) :]}"
    return ("\N{ZERO WIDTH SPACE}" if shown.startswith("_") else "") + shown.replace("$", r"\$")


def panels(target: Target, count: int = 1) -> Sequence[Axes]:
    """`count` Axes in a row of a Figure. An Axes gives only itself, so put the main panel first."""
    if isinstance(target, Axes):
        return [target]
    return list(target.subplots(1, count, squeeze=False)[0])


def band(axes: Axes, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str) -> None:
    """Shade an interval along a curve."""
    axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)


def points(
    axes: Axes,
    positions: ArrayLike,
    values: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    colour: str,
    *,
    name: str | None = None,
    shape: str = "o",
    horizontal: bool = False,
) -> None:
    """Estimates with their intervals. Unlike `errorbar`, an interval may be NaN or miss its estimate."""
    positions = np.asarray(positions, dtype=np.float64)
    stems = np.repeat(positions, 3), np.column_stack([low, high, np.full(len(positions), np.nan)]).ravel()
    dots = positions, np.asarray(values, dtype=np.float64)
    order = -1 if horizontal else 1
    axes.plot(*stems[::order], color=colour, linewidth=1.4)
    axes.plot(*dots[::order], color=colour, linestyle="", marker=shape, markersize=5, label=name)


def zero_line(axes: Axes, vertical: bool = False) -> None:
    (axes.axvline if vertical else axes.axhline)(0, color=LIGHT_GREY, linewidth=0.8, zorder=0)


def legend(axes: Axes, columns: int = 3) -> None:
    """A legend above the Axes, where it hides no data. A report's panel makes room for it."""
    if axes.get_legend_handles_labels()[0]:
        axes.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=columns,
            frameon=False,
            borderaxespad=0,
            borderpad=0.2,
            handlelength=1.4,
            handletextpad=0.4,
            columnspacing=1.0,
        )
