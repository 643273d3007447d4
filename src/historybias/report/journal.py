"""One picture as a file for a journal: of an exact size, with small type that stays editable."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from historybias.common.options import number, one_of
from historybias.report import style
from historybias.report.page import Picture

_MM_PER_INCH = 25.4
_FONT_SIZE = 8
_DOTS_PER_INCH = 600
_HEIGHT_SHARE = 0.85  # Of the picture's height in the report, whose type is larger.


def figure_file(picture: Picture, path: Path, width_mm: float, height_mm: float | None) -> bytes:
    """The contents of the file, in the format that its name ends with."""
    suffix = path.suffix.lower()
    one_of(f"The ending of {path.name}", suffix, (".pdf", ".svg", ".png", ".tif", ".tiff"))
    width = number("width_mm", width_mm, 40, 400) / _MM_PER_INCH
    height = _HEIGHT_SHARE * picture.height
    if height_mm is not None:
        height = number("height_mm", height_mm, 30, 400) / _MM_PER_INCH
    file = io.BytesIO()
    with style.applied(_FONT_SIZE):
        figure = Figure((width, height), layout="constrained")
        picture.draw(figure.add_subplot())
        figure.savefig(file, format=suffix[1:], dpi=_DOTS_PER_INCH)
    return file.getvalue()
