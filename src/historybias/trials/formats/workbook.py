"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import pandas as pd

from historybias.common.errors import InputError
from historybias.trials.cells import label
from historybias.trials.formats.headers import TITLE_ROWS, by_position, find_header, repeats_header
from historybias.trials.formats.rehearsal import rehearsed
from historybias.trials.sheet import Sheet
from historybias.trials.sources import File, limited_archive

# The library lays out every cell from the first to the last, filled or not, and aborts if it cannot.
MAX_EMPTY_CELLS = 10_000_000
_FILLED_CELL = re.compile(rb'c (?:[^>]*? )?r="([A-Z]+)(\d+)"[^>/]*>(?!</)')


def sheets(file: File, named: str) -> Iterator[Sheet]:
    """A table for each worksheet, and one for each repeat of its header."""
    from python_calamine import CalamineWorkbook

    data = file.read()
    if data.startswith(b"PK"):
        _refuse_stray_cells(limited_archive(data, file.name), file.name)

    def load() -> dict[str, Any]:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return {title: book.get_sheet_by_name(title) for title in book.sheet_names}

    pages = load() if file.place.suffix.lower() in (".xlsx", ".xlsm") else rehearsed(load)
    for title, page in pages.items():
        if rows := page.to_python(skip_empty_area=False):
            yield from _tables(f"{file.name}[{title}]" if len(pages) > 1 else file.name, rows, named)


def _tables(name: str, rows: Sequence[Sequence[Any]], named: str) -> Iterator[Sheet]:
    lines = ["\t".join(map(label, row)) for row in rows[:TITLE_ROWS]]
    first, headed = find_header(lines, named)
    if not headed:
        yield _sheet(name, by_position(len(rows[0])), rows[first:], first + 1, lines[first : first + 3])
        return
    words = {cell for cell in rows[first] if isinstance(cell, str) and cell}
    again = (i for i in range(first + 1, len(rows)) if not words.isdisjoint(rows[i]))
    starts = [first, *(i for i in again if repeats_header(rows[i], words))]
    for i, (start, end) in enumerate(pairwise([*starts, len(rows)])):
        header = [label(cell) for cell in rows[start]]
        yield _sheet(
            f"{name}[{i + 1}]" if len(starts) > 1 else name, header, rows[start + 1 : end], start + 2
        )


def _sheet(
    name: str, header: list[str], rows: Sequence[Sequence[Any]], first_row: int, preview: Sequence[str] = ()
) -> Sheet:
    def column(i: int) -> "pd.Series[Any]":
        return pd.Series([_cell(row[i]) for row in rows])

    return Sheet(name, header, lambda positions, _: list(map(column, positions)), first_row, preview=preview)


def _cell(value: Any) -> Any:
    """A whole number has no decimal mark, which could contradict the text in its column."""
    return int(value) if type(value) is float and value.is_integer() else None if value == "" else value


def _refuse_stray_cells(archive: zipfile.ZipFile, name: str) -> None:
    for table in archive.read("content.xml").split(b"</table:table>") if name.endswith(".ods") else ():
        if gap := re.search(rb'rows-repeated="(\d{5,})"', table[: table.rfind(b"office:value-type") + 1]):
            raise InputError(f"{name} has a stray cell below {int(gap[1]):,} empty rows. Clear it.")
    for member in archive.namelist():
        if not (page := re.fullmatch(r"xl/worksheets/\D*(\d*)\.xml", member)):
            continue
        if cells := _FILLED_CELL.findall(archive.read(member)):
            right = max({letters for letters, _ in cells}, key=lambda letters: (len(letters), letters))
            width = sum((letter - ord("@")) * 26**i for i, letter in enumerate(reversed(right)))
            if width * int(cells[-1][1]) - len(cells) > max(MAX_EMPTY_CELLS, 5 * len(cells)):
                far = dict.fromkeys([next(cell for cell in cells if cell[0] == right), cells[-1]])
                raise InputError(
                    f"Worksheet {page[1]} of {name} is nearly all empty, yet reaches as far as cell "
                    f"{' and '.join(b''.join(cell).decode() for cell in far)}. Clear the stray cell."
                )
