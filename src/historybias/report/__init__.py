"""Figures and the HTML page. Nothing here computes a statistic.

Each kind of result has a module `report.<kind>` with `page(result) -> Page` and `plot(result, target)`.
Every Picture of its page can also be drawn alone, or saved for a journal, by its name.
"""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from historybias.common.errors import InputError
from historybias.common.options import one_of

if TYPE_CHECKING:
    from historybias.report.page import Page, Picture
    from historybias.report.style import Target
    from historybias.results.result import Result


def render(result: "Result") -> tuple[bytes, dict[str, bytes]]:
    """The HTML page, and each of its figures as SVG under its file name."""
    from historybias.report.document import document

    return document(result, _page(result))


def figures(result: "Result") -> dict[str, str]:
    """The name and title of each figure of the report."""
    return {name: picture.title for name, picture in _page(result).pictures().items()}


def plot(result: "Result", target: "Target | None", figure: str | None = None) -> "Target":
    """Draw the named figure, or the main one, on `target` or on a new Figure, and return that."""
    from historybias.report import style

    picture = None if figure is None else _picture(result, figure)
    if target is None:
        from historybias.report.new_figure import new_figure

        target = new_figure((4.8, 1.25 * picture.height) if picture else (9, 3.6))
    if not isinstance(target, style.Target):
        hint = f" To name a figure, write figure={target!r}." if isinstance(target, str) else ""
        raise InputError(f"plot takes a Matplotlib Axes or Figure, not a {type(target).__name__}.{hint}")
    if picture:
        picture.draw(style.panels(target)[0])
    else:
        _module(result).plot(result, target)
    return target


def figure_file(result: "Result", figure: str, path: Path, width_mm: float, height_mm: float | None) -> bytes:
    """The named figure as a file for a journal."""
    from historybias.report import journal

    return journal.figure_file(_picture(result, figure), path, width_mm, height_mm)


def _picture(result: "Result", name: str) -> "Picture":
    pictures = _page(result).pictures()
    one_of("figure", name, pictures)
    return pictures[name]


def _page(result: "Result") -> "Page":
    page: Page = _module(result).page(result)
    return page


def _module(result: "Result") -> ModuleType:
    return import_module(f"{__name__}.{result.kind}")
