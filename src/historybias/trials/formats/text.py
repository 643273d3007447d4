"""Delimited text: CSV, TSV and the like."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median

import chardet
import pandas as pd

from historybias.common.errors import InputError
from historybias.trials.cells import Column, as_number
from historybias.trials.formats.headers import (
    SHORTEST_TABLE,
    TITLE_ROWS,
    by_position,
    find_header,
    repeats_header,
)
from historybias.trials.sheet import Sheet, limit_rows
from historybias.trials.sources import File

# Unicode shows itself. The older encodings cannot be told apart by a few words among numbers.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
# In order of preference: a column's name may hold a comma, but hardly a tab.
_SEPARATORS = "\t;,|"
_COMMENT = re.compile(r"[#%]+ *(?=\w)")  # NumPy writes its header as one


def decode(file: File, encoding: str | None) -> tuple[str, list[str]]:
    """A file's text, and a sentence on its encoding if that had to be assumed."""
    data = file.read()
    used = encoding or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    try:
        text = data.decode(used or "cp1252", errors="strict" if encoding else "backslashreplace")
    except (UnicodeError, LookupError):
        raise InputError(f"{file.name} cannot be read with encoding={used!r}. Name another.") from None
    doubt = (
        "Text was assumed to be Western (cp1252). If labels look wrong, give its encoding, such as cp1250."
    )
    return text.removeprefix("\ufeff"), [doubt] * (not encoding and "1252" in (used or ""))


def sheets(text: str, name: str, named: str) -> Iterator[Sheet]:
    """The table that starts at the line holding the `named` columns, and one for each repeat of that line."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    limit_rows(text.count("\n") - TITLE_ROWS, name)
    lines = text[: 10**6].split("\n", TITLE_ROWS)[:TITLE_ROWS]
    row, headed = find_header(lines, named)
    start, separator = sum(map(len, lines[:row])) + row, _separator(lines[row])
    if not lines[row].strip():
        return
    if not headed:
        table = _Table(name, text[start:], separator, len(_cells(lines[row], separator)), row + 1)
        yield Sheet(name, by_position(table.width), table.load, row + 1, preview=lines[row : row + 3])
        return
    # Results that were appended with no line break have their header at the end of the row before.
    header = re.escape(lines[row][:1000])
    pieces = _pieces(re.sub(rf'{header}(?<=[\d"]{header})$', r"\n\g<0>", text, flags=re.M), start, separator)
    for i, (line, body, first_row) in enumerate(pieces):
        yield _sheet(f"{name}[{i + 1}]" if len(pieces) > 1 else name, line, body, separator, first_row)


def _separator(line: str) -> str:
    counts = {mark: re.sub(r'"[^"]*"', "", line).count(mark) for mark in _SEPARATORS}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else " "


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:100_000].strip(" ")], delimiter=separator, skipinitialspace=True), [])


def _line_at(text: str, place: int) -> tuple[int, str]:
    start, end = text.rfind("\n", 0, place) + 1, text.find("\n", place)
    return start, text[start : end if end >= 0 else None]


def _pieces(text: str, start: int, separator: str) -> list[tuple[str, str, int]]:
    """Each header line, the rows under it, and the number of the first of those."""
    lines = dict([_line_at(text, start)])
    header = _cells(lines[start], separator)
    for word in sorted(set(header) - {""}, key=lambda word: (-len(word), word))[:3]:
        whole_cell = rf'{re.escape(word)}(?<!\w{re.escape(word)})"? *(?:{re.escape(separator)}|$)'
        search, place = re.compile(whole_cell, re.MULTILINE).search, 0
        while found := search(text, place):
            place, line = _line_at(text, found.start())
            if place not in lines and repeats_header(_cells(line, separator), header):
                lines[place] = line
            place += len(line) + 1
    starts = sorted(lines)
    pieces, row = [], text.count("\n", 0, starts[0]) + 2
    for begin, end in pairwise([*starts, len(text)]):
        pieces.append((lines[begin], text[begin + len(lines[begin]) + 1 : end], row))
        row += pieces[-1][1].count("\n") + 1
    if len(pieces) > 1 and median(body.count("\n") for _, body, _ in pieces) < SHORTEST_TABLE:
        alike = [list(group) for _, group in groupby(pieces, key=lambda piece: piece[0])]
        pieces = [(own[0][0], "\n".join(body for _, body, _ in own), own[0][2]) for own in alike]
    # A title may list the columns too, with no rows under it.
    return [piece for piece in pieces if piece[1].strip()] or pieces[:1]


def _sheet(name: str, line: str, body: str, separator: str, first_row: int) -> Sheet:
    rows = [row for row in body[:100_000].split("\n", 20)[:-1] if row.strip()]
    comment = _COMMENT.match(line)
    header = _cells(line[comment.end() if comment else 0 :], separator)
    if comment and rows and separator not in rows[0]:
        separator = _separator(rows[0])
    assumed = []
    if _has_row_names(header, rows, separator):
        header, assumed = ["", *header], ["The first column has no name, and was taken for R's row names."]
    table = _Table(name, body, separator, len(header), first_row)
    return Sheet(name, header, table.load, first_row, assumed=assumed)


def _has_row_names(header: list[str], rows: list[str], separator: str) -> bool:
    """R's write.table starts each row with a name, and the header with none."""
    cells = [_cells(row, separator) for row in rows]
    if {len(row) for row in cells} != {len(header) + 1} or not any(row[-1] for row in cells):
        return False
    # Unquoted, they could be the trial numbers, with a decimal comma or a nameless column further on.
    ambiguous = rows[0][0] != '"' and (separator == "," or "trial" in header[0].lower())
    return len({row[0] for row in cells}) == len(cells) > 2 and not ambiguous


@dataclass(frozen=True)
class _Table:
    name: str
    body: str
    separator: str
    width: int
    first_row: int

    def load(self, positions: Sequence[int], as_text: Collection[int]) -> list[Column]:
        commas = self.separator != "," and bool(re.search(r"\d,\d", self.body[:100_000]))
        wanted = [*positions, self.width]
        # The columns are numbered, with one more than the header has, to catch rows that are too long.
        numbers = self.separator.join(map(str, range(self.width + 1)))
        try:
            frame = pd.read_csv(
                io.BytesIO(f"{numbers}\n{self.body}".encode()),
                sep=self.separator,
                decimal="," if commas else ".",
                low_memory=not commas,  # in pieces, part of a column could be numbers and part text
                usecols=wanted,
                dtype={str(i): str for i in as_text},
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values={str(i): [""] if i in as_text else ["", "NA", "NaN"] for i in wanted},
            )
        except pd.errors.ParserError:
            self._refuse_open_quote()
            raise
        if len(frame) < self.body.count("\n"):
            self._refuse_open_quote()
        if (surplus := frame[str(self.width)].notna().to_numpy()).any():
            raise InputError(
                f"{self.name}, row {self.first_row + surplus.argmax()} has more cells than the header's "
                f"{self.width}. Give every column a name, and quote any cell that holds {self.separator!r}."
            )
        return [frame[str(i)] for i in positions]

    def _refuse_open_quote(self) -> None:
        """A quoted cell may hold line breaks, but one that holds rows of numbers has swallowed trials."""
        quoted = rf'"(?<![^\n {re.escape(self.separator)}]")((?:[^"]++|"")*+)("?)'
        for cell in re.finditer(quoted, self.body):
            if "\n" not in cell[1] and cell[2]:
                continue
            following = _line_at(self.body, cell.start(1) + cell[1].find("\n") + 1)[1].split(self.separator)
            if not cell[2] or (len(following) == self.width and sum(map(_is_number, following)) >= 2):
                row = self.first_row + self.body.count("\n", 0, cell.start())
                raise InputError(
                    f"{self.name}, row {row} opens a quote that it does not close, which would swallow the "
                    "rows below. Remove the stray quote."
                )


def _is_number(cell: str) -> bool:
    return as_number(cell) is not None
