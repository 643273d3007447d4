"""The Figure that `plot()` makes when it is given none."""

import io
from importlib import import_module

from matplotlib import pyplot
from matplotlib.figure import Figure


class _ShownOnce(Figure):
    """A notebook shows both a cell's value and its open figures, which would show this one twice."""

    def _ipython_display_(self) -> None:
        png = io.BytesIO()
        self.savefig(png, format="png")
        pyplot.close(self)
        import_module("IPython.display").display_png(png.getvalue(), raw=True)


def new_figure(inches: tuple[float, float]) -> Figure:
    """A Figure that `pyplot.show()` and notebooks both show."""
    return pyplot.figure(figsize=inches, layout="constrained", FigureClass=_ShownOnce)
