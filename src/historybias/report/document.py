"""A Page as one self-contained HTML file, with no script and nothing to fetch."""

import base64
import platform
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import jinja2
import matplotlib
import numpy as np
import pandas as pd
import scipy

from historybias.common.wording import listed
from historybias.report import svg
from historybias.report.page import Block, Page, Picture, Table
from historybias.results import display
from historybias.results.result import Result

_MOST_ROWS_OPEN = 24
_MOST_ROWS = 300
_MOST_ITEMS = 12


@dataclass(frozen=True)
class _Grid:
    """A Table as text."""

    caption: str
    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    total: int
    folded: bool


def document(result: Result, page: Page) -> tuple[bytes, dict[str, bytes]]:
    """The HTML, and each picture's SVG under its file name."""
    drawn = svg.draw_all(picture for picture in page.pictures().values() if picture.on_page)
    sections = [(section, groups) for section in page.sections if (groups := _groups(section.blocks))]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = environment.get_template("template.html").render(
        result=result,
        page=page,
        reading=result.settings.get("data", {}).get("summary", []),
        sections=[(section, groups) for section, groups in sections if not section.folded],
        folded=[(section, groups) for section, groups in sections if section.folded],
        images={name: base64.b64encode(image).decode() for name, image in drawn.items()},
        settings=list(_flatten({**result.settings, "seed": result.seed})),
        versions=_versions(result),
    )
    return html.encode(errors="replace"), {f"{name}.svg": image for name, image in drawn.items()}


def _groups(blocks: Sequence[Block]) -> list[tuple[str, list[Any]]]:
    """Runs of blocks of one type, under the type's name."""
    return [
        (kind.__name__, [_grid(block) if isinstance(block, Table) else block for block in run])
        for kind, run in groupby(filter(_is_shown, blocks), type)
    ]


def _is_shown(block: Block) -> bool:
    if isinstance(block, Table):
        return not block.frame.empty
    return block.on_page if isinstance(block, Picture) else bool(block)


def _grid(table: Table) -> _Grid:
    frame = table.frame.head(_MOST_ROWS)
    if table.columns:
        upper_ends = [name.replace("ci_low", "ci_high") for name in table.columns if name.endswith("ci_low")]
        frame = frame.filter(items=list(dict.fromkeys([*table.columns, *upper_ends])))
    text = display.readable(frame)
    names = [name.replace(display.INTERVAL, "ci_low") for name in text.columns]
    return _Grid(
        caption=table.caption,
        headings=[
            table.columns.get(name) or _heading(shown)
            for name, shown in zip(names, text.columns, strict=True)
        ],
        numeric=[name in frame and pd.api.types.is_numeric_dtype(frame[name]) for name in names],
        rows=text.to_numpy().tolist(),
        total=len(table.frame),
        folded=table.folded or len(frame) > _MOST_ROWS_OPEN,
    )


def _heading(column: str) -> str:
    return "p" if column == "p_value" else column[:1].upper() + column[1:].replace("_", " ")


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each setting that was given, under its dotted name."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        elif isinstance(value, list | tuple):
            if value and name != "summary":  # That heads the page.
                yield f"{prefix}{name}", listed(value, _MOST_ITEMS, str)
        elif value is not None:
            yield f"{prefix}{name}", str(value)


def _versions(result: Result) -> str:
    libraries = {"NumPy": np, "SciPy": scipy, "pandas": pd, "Matplotlib": matplotlib}
    versions = ", ".join(f"{name} {module.__version__}" for name, module in libraries.items())
    return (
        f"Analysed with historybias {result.version}. "
        f"This page was written under Python {platform.python_version()}, {versions}."
    )
