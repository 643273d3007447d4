"""The tables in a MATLAB file: tables, structs of vectors, struct arrays and loose vectors."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

# On import, mat-io sets this option for the whole program, and newer pandas warns of that.
with warnings.catch_warnings(action="ignore"), pd.option_context("future.infer_string", True):
    from matio import load_from_mat

# A variable's name, its vectors, and the single values beside them.
Table: TypeAlias = tuple[str, dict[str, Any], dict[str, Any]]


def matlab_tables(path: Path) -> Iterator[Table]:
    with warnings.catch_warnings(action="ignore"):  # about objects that it leaves unconverted
        variables = load_from_mat(path)
    return _tables("", {name: value for name, value in variables.items() if not name.startswith("__")}, {})


def _tables(name: str, fields: dict[str, Any], inherited: dict[str, Any]) -> Iterator[Table]:
    flat = {key: cells for key, value in fields.items() if (cells := _vector(value)) is not None}
    shared = inherited | {key: cells[0] for key, cells in flat.items() if len(cells) == 1}
    yield name, {key: cells for key, cells in flat.items() if len(cells) > 1}, shared
    for key, value in fields.items():
        yield from _inside(f"{name}.{key}".lstrip("."), value, shared)


def _inside(name: str, value: Any, shared: dict[str, Any]) -> Iterator[Table]:
    if isinstance(value, pd.DataFrame):
        yield from _tables(name, {str(key): value[key].to_numpy() for key in value}, shared)
    elif getattr(value, "classname", None) == "table":  # saved by an older MATLAB than mat-io converts
        names, columns = (value.properties[part].ravel() for part in ("varnames", "data"))
        yield from _tables(name, {key.item(): data for key, data in zip(names, columns, strict=True)}, shared)
    elif isinstance(value, np.ndarray) and value.dtype.names:
        yield from _struct(name, value.ravel(order="F"), shared)
    elif isinstance(value, np.ndarray) and value.dtype == object:
        for i, item in enumerate(value.ravel(order="F")):
            yield from _inside(f"{name}{{{i + 1}}}", item, shared)


def _struct(name: str, items: Any, shared: dict[str, Any]) -> Iterator[Table]:
    """A struct array may have an element for each trial, or a table in each element."""
    if len(items) > 1:
        yield from _tables(name, {key: items[key] for key in items.dtype.names}, shared)
    for i, item in enumerate(items):
        fields = {key: item[key] for key in items.dtype.names}
        if len(items) == 1 or any(np.size(value) > 1 for value in fields.values()):
            yield from _tables(f"{name}({i + 1})" if len(items) > 1 else name, fields, shared)


def _vector(value: Any) -> Any:
    """A row or column of numbers or text as a flat array, or None for anything else."""
    if not isinstance(value, np.ndarray | pd.Categorical):
        return None
    array = np.asarray(value)
    if array.dtype.names or array.size != max(array.shape, default=1):
        return None
    if array.dtype != object:
        return array.ravel()
    cells = [np.asarray(cell) for cell in array.ravel()]
    if any(cell.size > 1 or cell.dtype.names for cell in cells):
        return None
    return np.array([cell.item() if cell.size else None for cell in cells], dtype=object)
