"""Building tidy tables."""

import math
from collections.abc import Container, Iterable, Mapping
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Row: TypeAlias = dict[str, Any]
# Several rows: each column is an array, or one value for all of them.
Columns: TypeAlias = dict[str, Any]


def stack(blocks: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """One table from blocks of rows. Within a block, the columns are broadcast against each other."""
    parts = [{name: _array(values) for name, values in block.items()} for block in blocks]
    if not parts:
        return pd.DataFrame()
    shapes = [np.broadcast(*part.values()).shape for part in parts]
    ends = [0, *accumulate(map(math.prod, shapes))]
    places = [
        (part, slice(*span), shape) for part, span, shape in zip(parts, pairwise(ends), shapes, strict=True)
    ]
    columns = {}
    for name in parts[0]:
        dtypes = {part[name].dtype for part in parts}
        column = columns[name] = np.empty(
            ends[-1], dtypes.pop() if len(dtypes) == 1 else np.result_type(*dtypes)
        )
        for part, rows, shape in places:
            column[rows].reshape(shape)[...] = part[name]
    return pd.DataFrame(columns, copy=False)


def records(table: pd.DataFrame) -> list[Row]:
    """The same as `table.to_dict("records")`, several times faster."""
    names = table.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in table.to_numpy(dtype=object).tolist()]


def merged_names(rows: Iterable[Iterable[str]]) -> list[str]:
    """Every name in the rows. One that earlier rows lack goes before the name that follows it in its own."""
    names: list[str] = []
    for row in dict.fromkeys(map(tuple, rows)):
        place = len(names)
        for name in reversed(row):
            if name in names:
                place = names.index(name)
            else:
                names.insert(place, name)
    return names


def unused_name(name: str, taken: Container[str]) -> str:
    """The user's name for a column, with an underscore after it if one of our own columns has that name."""
    return unused_name(f"{name}_", taken) if name in taken else name


def _array(values: Any) -> NDArray[Any]:
    """pandas takes text as objects, and converting it is cheaper before it is repeated."""
    array = np.asarray(values)
    return array.astype(object) if array.dtype.kind == "U" else array
