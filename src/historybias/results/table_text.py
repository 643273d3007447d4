"""Tables as CSV or JSON. Arrow formats the numbers, in full and ten times as fast as pandas."""

import json
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_TEXT = pa.large_string()


def csv_bytes(table: pd.DataFrame) -> bytes:
    """A table as CSV, with an apostrophe before any text that a spreadsheet would run as a formula."""
    return csv_parts(table, [0, len(table)])[0]


def csv_parts(table: pd.DataFrame, bounds: Sequence[int]) -> list[bytes]:
    """A CSV file of the rows from each of `bounds` to the next."""
    header = (",".join(map(_csv_cell, table.columns)) + "\r\n").encode()
    if table.empty:
        return [header] * (len(bounds) - 1)
    blank = '""' if table.shape[1] == 1 else ""  # Readers skip a line with nothing on it.
    pieces = [piece for _, column in table.items() for piece in (",", _cells(column, _csv_cell, blank))]
    files = (header + rows for rows in _joined([*pieces[1:], "\r\n"], bounds))
    # Excel needs the byte-order mark to read anything beyond ASCII.
    return [file if file.isascii() else b"\xef\xbb\xbf" + file for file in files]


def json_parts(table: pd.DataFrame, bounds: Sequence[int]) -> list[bytes]:
    """A JSON list of the rows from each of `bounds` to the next, with an object for each row."""
    pieces = [
        piece
        for name, column in table.items()
        for piece in (", ", f"{json.dumps(name)}: ", _cells(column, json.dumps, "null"))
    ]
    return [b"[\n" + rows[:-2] + b"\n]\n" for rows in _joined(["{", *pieces[1:], "},\n"], bounds)]


def is_formula(text: str) -> bool:
    """Whether a spreadsheet would run this text."""
    return bool(_FORMULA.match(text)) and not _SIGNED_NUMBER.fullmatch(text)


def _csv_cell(value: object) -> str:
    text = f"'{value}" if isinstance(value, str) and is_formula(value) else str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _cells(column: "pd.Series[Any]", write: Callable[[Any], str], blank: str) -> Any:
    """A column as an Arrow array of text."""
    # Whole numbers go the other way, which writes 2.0 and not 2, so that they are read back as floats.
    if column.dtype == np.float64 and (np.modf(column.to_numpy())[0] ** 2 > 0).any():
        return pa.array(column, from_pandas=True).cast(_TEXT).fill_null(blank)
    codes, values = column.factorize()
    texts = [blank, *map(write, values.tolist())]
    return pa.array(texts, _TEXT).take(codes + 1)


def _joined(pieces: list[Any], bounds: Sequence[int]) -> list[bytes]:
    """Make each row from `pieces`, which are columns or fixed text, and join the rows of each part."""
    arrays = [pa.scalar(piece, _TEXT) if isinstance(piece, str) else piece for piece in (*pieces, "")]
    _, offsets, text = pc.binary_join_element_wise(*arrays).buffers()
    ends = np.frombuffer(offsets, np.int64)[list(bounds)]
    return [text[start:stop].to_pybytes() for start, stop in pairwise(ends.tolist())]
