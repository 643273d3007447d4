"""The format of result.json: strict JSON that keeps tables' types, NaN and infinities.

A table is {"$table": [column, ...]}, where a column has `name`, `dtype` and `values`, and null is a missing
value. Any other number that JSON lacks is {"$float": "inf" | "-inf" | "nan"}. Since format 2, "checksums" has
one for each table and for the settings.
"""

import json
import math
import zlib
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

FORMAT = 2
FILE_NAME = "result.json"


def encode(values: Mapping[str, object]) -> bytes:
    """The JSON of `values`, with a line for each."""
    plain = {key: _plain(item) for key, item in values.items()}
    plain["checksums"] = checksums(plain)
    lines = (f"{json.dumps(key)}: {json.dumps(item, allow_nan=False)}" for key, item in plain.items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def checksums(plain: Mapping[str, object]) -> dict[str, int]:
    """A checksum of each table and mapping. The file's spacing and line endings do not change it."""
    return {
        key: zlib.crc32(json.dumps(item).encode()) for key, item in plain.items() if isinstance(item, dict)
    }


def revive(value: Any) -> Any:
    """Turn parsed JSON back into tables and numbers."""
    if isinstance(value, list):
        return [revive(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"$float"}:
        return float(value["$float"])
    if value.keys() == {"$table"}:
        return _revive_table(value["$table"])
    return {key: revive(item) for key, item in value.items()}


def _plain(value: object) -> object:
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$float": str(value)}
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, pd.DataFrame):
        return {"$table": [_plain_column(column) for _, column in value.items()]}
    return str(value) if isinstance(value, PurePath) else value


def _plain_column(column: "pd.Series[Any]") -> dict[str, object]:
    values = np.where(column.isna(), None, column.to_numpy(dtype=object))  # type: ignore[call-overload]
    plain = {"name": column.name, "dtype": str(column.dtype), "values": _plain(values)}
    if isinstance(column.dtype, pd.CategoricalDtype):
        plain |= {"categories": _plain(column.cat.categories.tolist()), "ordered": bool(column.cat.ordered)}
    return plain


def _revive_table(columns: list[dict[str, Any]]) -> pd.DataFrame:
    if len({len(column["values"]) for column in columns}) > 1:
        raise ValueError("a table's columns differ in length")
    if not columns:
        return pd.DataFrame()
    return pd.DataFrame({column["name"]: _revive_column(revive(column)) for column in columns})


def _revive_column(column: dict[str, Any]) -> "pd.Series[Any]":
    dtype = column["dtype"]
    if dtype == "category":
        dtype = pd.CategoricalDtype(column["categories"], column["ordered"])
    revived: pd.Series[Any] = pd.Series(column["values"], dtype=dtype)
    return revived
