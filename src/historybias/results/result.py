"""What every result shares."""

import html
import textwrap
from collections.abc import Collection, Mapping
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, overload

import pandas as pd

from historybias.common import json_format
from historybias.common.version import __version__
from historybias.results import display, output
from historybias.results.table_text import csv_bytes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

Target = TypeVar("Target", bound="Axes | Figure | SubFigure")

REPORT_NAME = "report.html"

_WRITER = "report"
_MOST_ROWS_SHOWN = 40
_LINE_LENGTH = 100


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """A finished analysis. A subclass adds fields that are tidy tables or JSON values.

    `kind` names the subclass in result.json and its module in `historybias.report`. `headline` names the
    table that is shown under the verdict, and `headline_columns` may narrow it.
    """

    kind: ClassVar[str]
    headline: ClassVar[str]
    headline_columns: ClassVar[tuple[str, ...]] = ()

    verdict: str
    notes: tuple[str, ...] = ()
    settings: dict[str, Any]
    seed: int
    version: str = field(default=__version__)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table, under its attribute's name."""
        return {name: value for name, value in self._values().items() if isinstance(value, pd.DataFrame)}

    def figures(self) -> dict[str, str]:
        """The name and title of each figure in the report, for `plot` and `save_figure`."""
        from historybias import report

        return report.figures(self)

    @overload
    def plot(self, target: None = None, figure: str | None = None) -> "Figure": ...
    @overload
    def plot(self, target: Target, figure: str | None = None) -> Target: ...
    def plot(self, target: Any = None, figure: str | None = None) -> Any:
        """Draw on a Matplotlib Axes or Figure, or on a new Figure, and return that.

        `figure` is one of the names in `figures()`. Without it, this draws the main figure.
        """
        from historybias import report

        return report.plot(self, target, figure)

    def save_figure(
        self, figure: str, path: str | Path, *, width_mm: float = 85, height_mm: float | None = None
    ) -> Path:
        """Save one figure for a journal, in 8-point type that stays editable, and return its path.

        A file that historybias did not write, or that was edited since, is never overwritten.

        Parameters
        ----------
        figure
            One of the names in `figures()`.
        path
            A file name that ends in .pdf, .svg, .png or .tiff.
        width_mm
            The width in millimetres. One column of a journal is about 85, and two are about 175.
        height_mm
            The height in millimetres. Without it, the figure has its usual height.
        """
        from historybias import report

        content = report.figure_file(self, figure, Path(path), width_mm, height_mm)
        return output.write_file(path, content, "figure")

    def save(self, folder: str | Path, *, inputs: Collection[str | Path] = ()) -> Path:
        """Write report.html, result.json, each table as CSV and each figure as SVG, and return the folder.

        An earlier result there is replaced. Any other file, one that was edited since, and the paths in
        `inputs` are never overwritten.
        """
        return save_together(folder, {"": self}, inputs)

    def _files(self) -> dict[str, bytes]:
        """What `save` writes, by the file's name."""
        from historybias import report

        tables = {name: table for name, table in self.tables().items() if len(table.columns)}
        files = {f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
        files[REPORT_NAME], figures = report.render(self)
        header = {"format": json_format.FORMAT, "kind": self.kind}
        files[json_format.FILE_NAME] = json_format.encode(header | self._values())
        return files | figures

    @classmethod
    def check_folder(cls, folder: str | Path, inputs: Collection[str | Path] = ()) -> None:
        """Refuse, before long work, a folder in which such a result could not be saved."""
        always_there = (item for item in fields(cls) if item.default_factory is MISSING)
        tables = [f"{item.name}.csv" for item in always_there if item.type is pd.DataFrame]
        output.check_folder(folder, [REPORT_NAME, json_format.FILE_NAME, *tables], _WRITER, inputs)

    @classmethod
    def from_format_1(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Today's fields, from those that format 1 saved.

        A kind overrides this to add a column or setting that it now needs. A new field needs only a default.
        """
        return values

    def _rehearse(self) -> None:
        """Print and save the result to no destination, so that what would fail does so now."""
        repr(self)
        self._files()

    def __repr__(self) -> str:
        tables, remarks = self._summary()
        verdict, *remarks = (
            textwrap.fill(display.printable(text), _LINE_LENGTH) for text in (self.verdict, *remarks)
        )
        grids = [table.to_string(index=False) for table in tables if len(table)]
        return "\n\n".join([verdict, *grids, *remarks])

    def _repr_html_(self) -> str:
        tables, remarks = self._summary()
        grids = "".join(table.to_html(index=False) for table in tables if len(table))
        paragraphs = "".join(f"<p>{html.escape(remark)}</p>" for remark in remarks)
        body = f"<p><strong>{html.escape(self.verdict)}</strong></p>{grids}{paragraphs}"
        # Without these classes a notebook reads dollar signs in users' names as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'

    def _summary(self) -> tuple[list[pd.DataFrame], list[str]]:
        """The tables to show under the verdict, as text, and the remarks beneath them."""
        shown = self._shown()
        cut = [name for name, table in shown.items() if len(table) > _MOST_ROWS_SHOWN]
        remarks = [f"The table `{name}` has all {len(getattr(self, name)):,} rows." for name in cut]
        tables = [display.readable(table.head(_MOST_ROWS_SHOWN)) for table in shown.values()]
        return tables, remarks + [f"Note: {note}" for note in self.notes]

    def _shown(self) -> dict[str, pd.DataFrame]:
        """What to show of each table in a terminal or notebook, by the table's name."""
        table: pd.DataFrame = getattr(self, self.headline)
        return {self.headline: table.filter(items=self.headline_columns) if self.headline_columns else table}

    def _values(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}


def save_together(folder: str | Path, results: Mapping[str, Result], inputs: output.Inputs = ()) -> Path:
    """Save results by subfolder, "" being `folder` itself. The next save there replaces them all."""
    files = {
        Path(subfolder, name).as_posix(): content
        for subfolder, result in results.items()
        for name, content in result._files().items()
    }
    return output.write_folder(folder, files, _WRITER, inputs)
