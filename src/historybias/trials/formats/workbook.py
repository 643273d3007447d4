"""Excel and OpenDocument workbooks."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from historybias.common.errors import InputError
from historybias.trials.formats import text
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
        written = io.StringIO()
        csv.writer(written, lineterminator="\n").writerows(page.to_python(skip_empty_area=False))
        # A whole number has no decimal mark, which could contradict the text in its column.
        content = written.getvalue().replace(".0,", ",").replace(".0\n", "\n")
        yield from text.sheets(content, f"{file.name}[{title}]" if len(pages) > 1 else file.name, named, ",")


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
