"""Figures and the HTML page. Nothing here computes a statistic.

Each kind of result has a module `report.<kind>` with `page(result) -> Page` and `plot(result, target)`.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from historybias.common.errors import InputError

if TYPE_CHECKING:
    from historybias.report.style import Target
    from historybias.results.result import Result


def render(result: "Result") -> tuple[bytes, dict[str, bytes]]:
    """The HTML page, and each of its figures as SVG under its file name."""
    from historybias.report.document import document

    return document(result, _module(result).page(result))


def plot(result: "Result", target: "Target | None") -> "Target":
    """Draw the result's main figure on `target`, or on a new Figure, and return that."""
    from historybias.report import style

    if target is None:
        from historybias.report.new_figure import new_figure

        target = new_figure()
    if not isinstance(target, style.Target):
        raise InputError(f"plot takes a Matplotlib Axes or Figure, not a {type(target).__name__}.")
    _module(result).plot(result, target)
    return target


def _module(result: "Result") -> ModuleType:
    return import_module(f"{__name__}.{result.kind}")
