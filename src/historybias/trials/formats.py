"""The tables in a file, by its format. Each format's library is imported when it is needed."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from historybias.common.errors import InputError
from historybias.trials.sheet import TITLE_ROWS, Sheet, header_row, limit_rows


def _text(path: Path, name: str, named: str) -> Iterator[Sheet]:
    from historybias.trials.text import text_sheets

    return text_sheets(path, name, named)


def _workbook(path: Path, name: str, named: str) -> Iterator[Sheet]:
    pages = pd.read_excel(
        path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    for title, cells in pages.items():
        if not cells.empty:
            row = header_row(["\t".join(map(str, line)) for line in cells[:TITLE_ROWS].to_numpy()], named)
            table = cells[row + 1 :].set_axis(list(cells.iloc[row]), axis="columns")
            yield Sheet.of(f"{name}[{title}]" if len(pages) > 1 else name, table, first_row=row + 2)


def _parquet(path: Path, name: str, named: str) -> Iterator[Sheet]:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        limit_rows(file.metadata.num_rows, name)
        header = file.schema_arrow.names
        yield Sheet(name, header, lambda wanted, _: [file.read([header[i]])[0].to_pandas() for i in wanted])


def _json(path: Path, name: str, named: str) -> Iterator[Sheet]:
    return _json_tables(json.loads(path.read_bytes()), name, {})


def _json_lines(path: Path, name: str, named: str) -> Iterator[Sheet]:
    lines = path.read_bytes().splitlines()
    return _json_tables([json.loads(line) for line in lines if line.strip()], name, {})


def _json_tables(value: Any, name: str, outer: dict[str, Any]) -> Iterator[Sheet]:
    """Lists of records and objects of columns, however deep. A record's nested keys are joined by dots.

    `outer` holds the single values of the enclosing objects, such as a participant's code.
    """
    if isinstance(value, list):
        if value and all(isinstance(item, dict) for item in value):
            yield _with_shared(name, pd.json_normalize(value), outer)
        for i, item in enumerate(value):
            if isinstance(item, list) or (isinstance(item, dict) and list in map(type, item.values())):
                yield from _json_tables(item, f"{name}[{i + 1}]", outer)
    elif isinstance(value, dict):
        # pandas saves each column as an object keyed by row.
        fields = {
            key: list(item.values()) if isinstance(item, dict) and all(map(str.isdigit, item)) else item
            for key, item in value.items()
        }
        shared = outer | {key: item for key, item in fields.items() if not isinstance(item, list | dict)}
        yield from _side_by_side(name, {key: item for key, item in fields.items() if _is_flat(item)}, shared)
        for key, item in fields.items():
            yield from _json_tables(item, f"{name}[{key}]", shared)


def _is_flat(value: Any) -> bool:
    return isinstance(value, list) and not any(isinstance(item, dict) for item in value)


def _side_by_side(name: str, vectors: dict[str, Any], shared: dict[str, Any]) -> Iterator[Sheet]:
    """A table for each length of vector."""
    for length in sorted({len(vector) for vector in vectors.values()} - {0}, reverse=True):
        columns = {key: vector for key, vector in vectors.items() if len(vector) == length}
        yield _with_shared(name, pd.DataFrame(columns), shared)


def _with_shared(name: str, table: pd.DataFrame, shared: dict[str, Any]) -> Sheet:
    extra = pd.DataFrame({key: value for key, value in shared.items() if key not in table}, index=table.index)
    whole = table if extra.empty else pd.concat([table, extra], axis="columns")
    return replace(Sheet.of(name, whole), repeated=set(extra.columns))


def _matlab(path: Path, name: str, named: str) -> Iterator[Sheet]:
    from historybias.trials.matlab import matlab_tables

    for variable, vectors, shared in matlab_tables(path):
        yield from _side_by_side(f"{name}[{variable}]" if variable else name, vectors, shared)


def _r(path: Path, name: str, named: str) -> Iterator[Sheet]:
    try:
        import rdata
    except ImportError:
        raise InputError(f"{name} is R data. To read it, run: pip install 'historybias[r]'") from None
    content = rdata.read_rds(path) if path.suffix.lower() == ".rds" else rdata.read_rda(path)
    for variable, value in (content if isinstance(content, dict) else {"": content}).items():
        if isinstance(value, pd.DataFrame):
            yield Sheet.of(f"{name}[{variable}]" if variable else name, value)


READERS: dict[str, Callable[[Path, str, str], Iterator[Sheet]]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".dat"], _text),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], _workbook),
    **dict.fromkeys([".parquet", ".pq"], _parquet),
    ".json": _json,
    **dict.fromkeys([".jsonl", ".ndjson"], _json_lines),
    ".mat": _matlab,
    **dict.fromkeys([".rds", ".rda", ".rdata"], _r),
}


def file_sheets(path: Path, name: str, named: str) -> Iterator[Sheet]:
    """Each table in a file. `named` holds the user's column names, by which a header is known."""
    if not path.stat().st_size:
        return iter(())
    return READERS.get(path.suffix.lower(), _text)(path, name, named)
