"""Delimited text: CSV, TSV and the like."""

import csv
import io
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

import chardet
import pandas as pd

from historybias.common.errors import InputError
from historybias.trials.sheet import TITLE_ROWS, Column, Sheet, header_row, limit_rows

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "gb18030", "cp932")
# In order of preference: a column's name may hold a comma or a space, but hardly a tab.
_SEPARATORS = "\t;,| "


def text_sheets(path: Path, name: str, named: str) -> Iterator[Sheet]:
    """The table that starts at the line holding the `named` columns."""
    text = _decode(path.read_bytes())
    limit_rows(text.count("\n") - TITLE_ROWS, name)
    lines = list(islice(re.finditer(r"([^\r\n]*)(?:\r*\n|\r|$)", text), TITLE_ROWS))
    row = header_row([line[1] for line in lines], named)
    if not (line := lines[row][1].strip(" ")):
        return
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    separator = sniffer.sniff(line[:1000].replace('"', "").replace("'", "") + " ", _SEPARATORS).delimiter
    header = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    # The columns are numbered, with one more than the header has, to catch rows that are too long.
    numbers = separator.join(map(str, range(len(header) + 1)))
    body = f"{numbers}\n{text[lines[row].end() :]}".encode()
    del text, lines
    table = _Table(name, _without_stray_quotes(body, separator, len(header)), separator, len(header), row + 2)
    yield Sheet(name, header, table.load, table.first_row)


def _decode(data: bytes) -> str:
    # Only words beyond ASCII tell encodings apart. Among thousands of numbers they are drowned out.
    lines = b"".join(islice((line for line in io.BytesIO(data) if not line.isascii()), 1000))
    words = {word: None for word in re.findall(rb"[A-Za-z\0\x80-\xff]+", lines) if not word.isascii()}
    encoding = chardet.detect(b" ".join(words), include_encodings=_ENCODINGS)["encoding"]
    return data.decode(encoding or "utf-8", errors="backslashreplace")


def _without_stray_quotes(body: bytes, separator: str, width: int) -> bytes:
    """An unmatched quote in a whole row, with another after it, would swallow the trials that follow."""
    if b'"' not in body:
        return body
    mark = separator.encode()
    lines = [*body.splitlines(), mark * width]
    for i, (line, following) in enumerate(pairwise(lines)):
        if line.count(b'"') % 2 and line.count(mark) == width - 1 <= following.count(mark):
            lines[i] = line.replace(b'"', b"")
    return b"\n".join(lines[:-1])


@dataclass(frozen=True)
class _Table:
    name: str
    body: bytes
    separator: str
    width: int
    first_row: int

    def load(self, positions: Sequence[int], as_text: Collection[int]) -> list[Column]:
        commas = self.separator != "," and bool(re.search(rb"\d,\d", self.body[:100_000]))
        wanted = [*positions, self.width]
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                io.BytesIO(self.body),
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
        if (surplus := frame[str(self.width)].notna().to_numpy()).any():
            raise InputError(
                f"{self.name}, row {self.first_row + surplus.argmax()} has more cells than the header's "
                f"{self.width}. Give every column a name, and quote any cell that holds {self.separator!r}."
            )
        return [frame[str(i)] for i in positions]
