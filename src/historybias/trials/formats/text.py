"""Delimited text: CSV, TSV and the like. Worksheets are read as such text too."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import median

import pandas as pd

from historybias.common.errors import InputError
from historybias.trials.cells import Column, as_number
from historybias.trials.sheet import SHORTEST_TABLE, Sheet, by_position, limit_rows

_TITLE_ROWS = 100
# In order of preference: a column's name may hold a comma, but hardly a tab.
_SEPARATORS = "\t;,|"
_COMMENT = re.compile(r"[#%]+ *(?=\w)")  # NumPy writes its header as one
_MARKUP = re.compile(r"\{[^{]*\}|<[^<]*>")  # cells of JSON or HTML may hold any word


def sheets(text: str, name: str, named: str, separator: str | None = None) -> Iterator[Sheet]:
    """The table that starts at the line holding the `named` columns, and one for each repeat of that line."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    lines = text[: 10**6].split("\n", _TITLE_ROWS)[:_TITLE_ROWS]
    row, headed = _find_header(lines, named)
    start, separator = sum(map(len, lines[:row])) + row, separator or _separator(lines[row])
    if not lines[row].strip():
        return
    if not headed:
        table = _Table(name, text[start:], separator, len(_cells(lines[row], separator)), row + 1)
        yield Sheet(name, by_position(table.width), table.load, row + 1, preview=lines[row : row + 3])
        return
    pieces = _pieces(text, start, separator)
    for i, (line, body, first_row) in enumerate(pieces):
        yield _sheet(f"{name}[{i + 1}]" if len(pieces) > 1 else name, line, body, separator, first_row)


def _find_header(lines: Sequence[str], named: str) -> tuple[int, bool]:
    """The line on which the table starts, and whether it is a header: the one with most of `named`."""
    wanted = _words(re.sub(r"'[^']*'|\"[^\"]*\"", "", named)) - {"column", "and", "or", "not", "in"}
    lines = [_MARKUP.sub("", line[:100_000]) for line in lines]
    hits = [len(wanted & _words(line)) for line in lines]
    most = max(hits)
    # A title may mention the columns too, but it fills fewer cells.
    rivals = (row for row, count in enumerate(hits) if count == most)
    best = max(rivals, key=lambda row: sum(1 for cell in re.split(r"[,;\t|]", lines[row]) if _words(cell)))
    if most:
        return best, True
    cells = [re.findall(r"[^,;\s|]+", line) for line in lines]
    for row, own in enumerate(cells):
        if _count_numbers(own) >= max(2, len(own) / 2):
            headed = row > 0 and len(cells[row - 1]) >= len(own) and lines[row - 1][:1] not in "%#"
            return row - headed, headed
    return best, True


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
    first = _line_at(text, start)[1]
    header = set(_cells(first, separator)) - {""}
    # Results that were appended with no line break have their header at the end of the row before.
    whole = re.escape(first[:1000])
    text = re.sub(rf'{whole}(?<=[\d"]{whole})$', r"\n\g<0>", text, flags=re.MULTILINE)
    # A later table's columns may differ a little, or come in another order.
    lines = dict([_line_at(text, start)])
    for word in sorted(header, key=lambda word: (-len(word), word))[:3]:
        whole_cell = rf'{re.escape(word)}(?<!\w{re.escape(word)})"? *(?:{re.escape(separator)}|$)'
        search, place = re.compile(whole_cell, re.MULTILINE).search, 0
        while found := search(text, place):
            place, line = _line_at(text, found.start())
            own = set(_cells(line, separator)) - {""}
            if len(own & header) >= max(2, min(len(own), len(header)) / 2):
                lines[place] = line
            place += len(line) + 1
    starts = sorted(lines)
    pieces, row = [], 2
    for above, begin, end in zip([0, *starts], starts, [*starts[1:], len(text)], strict=False):
        row += text.count("\n", above, begin)
        pieces.append((lines[begin], text[begin + len(lines[begin]) + 1 : end], row))
    if len(pieces) > 1 and median(body.count("\n") for _, body, _ in pieces) < SHORTEST_TABLE:
        alike = [list(group) for _, group in groupby(pieces, key=lambda piece: piece[0])]
        pieces = [(own[0][0], "\n".join(body for _, body, _ in own), own[0][2]) for own in alike]
    # A title may list the columns too, with no rows under it.
    return [piece for piece in pieces if piece[1] and not piece[1].isspace()] or pieces[:1]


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
        # The columns are numbered, with one more than the header has, to catch rows that are too long.
        content = f"{self.separator.join(map(str, range(self.width + 1)))}\n{self.body}".encode()
        lines = self.body.count("\n")
        limit_rows(lines, self.name)
        # Spaces may pad the columns. But if each row has one between its cells, two mark an empty cell.
        padded = self.separator != " " or self.body.count(" ") != (self.width - 1) * len(
            self.body.splitlines()
        )
        commas = self.separator != "," and bool(re.search(r"\d,\d", self.body[:100_000]))
        wanted = [*positions, self.width]
        try:
            frame = pd.read_csv(
                io.BytesIO(content),
                sep=self.separator,
                decimal="," if commas else ".",
                low_memory=not commas,  # in pieces, part of a column could be numbers and part text
                usecols=wanted,
                dtype={str(i): str for i in as_text},
                index_col=False,
                skipinitialspace=padded,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values={str(i): [""] if i in as_text else ["", "NA", "NaN"] for i in wanted},
            )
        except pd.errors.ParserError:
            self._refuse_open_quote()
            raise
        if len(frame) < lines:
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
            if not cell[2] or (len(following) == self.width and _count_numbers(following) >= 2):
                row = self.first_row + self.body.count("\n", 0, cell.start())
                raise InputError(
                    f"{self.name}, row {row} opens a quote that it does not close, which would swallow the "
                    "rows below. Remove the stray quote."
                )


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text.casefold()))


def _count_numbers(cells: Sequence[str]) -> int:
    return sum(as_number(cell) is not None for cell in cells)
