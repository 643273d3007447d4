"""Pictures as SVG. Margins are fixed and text stays text, because measuring and outlining it is slow."""

import io
import warnings
from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from historybias.report import style
from historybias.report.page import Picture

_WIDTH, _RIGHT, _BOTTOM, _TOP = 3.8, 0.15, 0.5, 0.1  # inches
_NO_METADATA = dict.fromkeys(["Date", "Creator", "Format", "Type"])


def draw_all(pictures: Iterable[Picture]) -> dict[str, bytes]:
    """Each picture's SVG by its name, untouched by the user's Matplotlib settings."""
    with style.applied(font_size=9.5), warnings.catch_warnings():
        # The reader's browser draws the text, with fonts that Matplotlib may lack.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        return {picture.name: _draw(picture) for picture in pictures}


def _draw(picture: Picture) -> bytes:
    figure = Figure((_WIDTH, picture.height), dpi=72)
    canvas = FigureCanvasSVG(figure)
    axes = figure.add_axes((0, 0, 1, 1))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    picture.draw(axes)
    headroom = _make_room_above(axes, picture.left)
    width, height = _WIDTH - picture.left - _RIGHT, picture.height - _BOTTOM - _TOP - headroom
    axes.set_position(
        (picture.left / _WIDTH, _BOTTOM / picture.height, width / _WIDTH, height / picture.height)
    )
    axes.xaxis.set_label_coords(0.5, -0.3 / height)
    axes.yaxis.set_label_coords((0.18 - picture.left) / width, 0.5)
    svg = io.BytesIO()
    canvas.print_svg(svg, metadata=_NO_METADATA)  # type: ignore[no-untyped-call]
    return svg.getvalue()


def _make_room_above(axes: Axes, left: float) -> float:
    """The inches that a title or a legend above the Axes needs. A wide legend starts in the `left` margin."""
    legend = axes.get_legend()
    if legend is None or legend.get_bbox_to_anchor().y0 < axes.bbox.y1:
        return 0.15 if axes.get_title() else 0.0
    width, height = (float(length) / axes.figure.dpi for length in legend.get_window_extent().size)
    start = max(min(left, _WIDTH - _RIGHT - width), 0)
    legend.set_bbox_to_anchor(((start - left) / (_WIDTH - left - _RIGHT), 1))
    return height
