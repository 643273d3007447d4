"""The command `historybias figure`."""

from pathlib import Path

import historybias as hb
from historybias.cli.options import Arguments, OptionsOf, takes
from historybias.cli.outline import outline

_SAVE_FIGURE = outline("save_figure", "historybias.results.result")


@takes(size=OptionsOf(_SAVE_FIGURE, "The size", without=["self", "figure", "path"]))
def figure(folder: Path, name: str, /, *, size: Arguments, out: Path | None = None) -> None:
    """Save one figure of a saved result for a journal.

    Parameters
    ----------
    folder
        The folder that the result was saved in.
    name
        The figure, named like its SVG file in that folder.
    out
        The file to write, ending in .pdf, .svg, .png or .tiff. Without it, NAME.pdf.
    """
    name = name.removesuffix(".svg")
    print(f"Figure: {hb.load(folder).save_figure(name, out or f'{name}.pdf', **size)}")
