"""Tables as CSV or JSON. orjson writes the numbers in full and Arrow joins them, far faster than pandas."""

import codecs
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_PARTS_IN_A_BATCH = 64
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
    layout = ["", *[","] * (table.shape[1] - 1), "\r\n"]
    files = (header + rows for rows in _parts(table, bounds, layout, _csv_cell, blank))
    # Excel needs the byte-order mark to read anything beyond ASCII.
    return [file if file.isascii() else codecs.BOM_UTF8 + file for file in files]


def json_parts(table: pd.DataFrame, bounds: Sequence[int]) -> list[bytes]:
    """A JSON list of the rows from each of `bounds` to the next, with an object for each row."""
    first, *others = map(json.dumps, table.columns)
    layout = [f"{{{first}: ", *(f", {name}: " for name in others), "},\n"]
    return [b"[\n" + rows[:-2] + b"\n]\n" for rows in _parts(table, bounds, layout, json.dumps, "null")]


def is_formula(text: str) -> bool:
    """Whether a spreadsheet would run this text."""
    return bool(_FORMULA.match(text)) and not _SIGNED_NUMBER.fullmatch(text)


def _csv_cell(value: object) -> str:
    text = f"'{value}" if isinstance(value, str) and is_formula(value) else str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _cells(column: "pd.Series[Any]", write: Callable[[Any], str], blank: str) -> Any:
    """A column as an Arrow array of text."""
    if column.dtype == np.float64 and not np.isinf(numbers := np.ascontiguousarray(column)).any():
        listed = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)
        texts = pc.split_pattern(pa.array([listed[1:-1]], _TEXT), ",").values
        return pc.if_else(np.isnan(numbers), blank, texts) if column.hasnans else texts
    codes, values = column.factorize()
    return pa.array([blank, *map(write, values.tolist())], _TEXT).take(codes + 1)


def _parts(
    table: pd.DataFrame, bounds: Sequence[int], layout: list[str], write: Callable[[Any], str], blank: str
) -> Iterator[bytes]:
    """The text of each part's rows. `layout` is what stands before each cell of a row, and after the last."""
    *befores, after, nothing = (pa.scalar(text, _TEXT) for text in (*layout, ""))
    # A batch at a time reuses its memory, where asking the system for more would take most of the time.
    for first in range(0, len(bounds) - 1, _PARTS_IN_A_BATCH):
        edges = np.array(bounds[first : first + _PARTS_IN_A_BATCH + 1])
        cells = [_cells(column, write, blank) for _, column in table.iloc[edges[0] : edges[-1]].items()]
        pieces = chain.from_iterable(zip(befores, cells, strict=True))
        _, offsets, text = pc.binary_join_element_wise(*pieces, after, nothing).buffers()
        ends = np.frombuffer(offsets, np.int64)[edges - edges[0]].tolist()
        yield from (text[start:stop].to_pybytes() for start, stop in pairwise(ends))
