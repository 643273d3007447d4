"""Building tidy tables."""

from collections.abc import Container, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

Row: TypeAlias = dict[str, Any]
# Several rows: each column is an array, or one value for all of them.
Columns: TypeAlias = dict[str, Any]


def stack(blocks: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """One table from blocks of rows. Within a block, the columns are broadcast against each other."""
    parts = [_spread(block) for block in blocks]
    if not parts:
        return pd.DataFrame()
    return pd.DataFrame(
        {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}, copy=False
    )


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


def _spread(block: Mapping[str, Any]) -> Columns:
    arrays = {name: np.asarray(values) for name, values in block.items()}
    shape = np.broadcast(*arrays.values()).shape
    # pandas keeps text as objects, and converting it is cheaper before it is repeated.
    return {
        name: np.full(shape, array.astype(object) if array.dtype.kind == "U" else array).ravel()
        for name, array in arrays.items()
    }
