"""Variables saved by MATLAB, NumPy and R: tables, structs, vectors side by side, and matrices."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from historybias.common.errors import InputError
from historybias.trials.cells import Column, label
from historybias.trials.formats.rehearsal import rehearsed
from historybias.trials.sheet import SHORTEST_TABLE, Sheet, by_position, limit_rows
from historybias.trials.sources import File, limited_archive

_LONGER_SIDE = "In matrices, the trials were taken to run along the longer side."


def matlab_sheets(file: File) -> Iterator[Sheet]:
    # Importing mat-io sets this option of pandas.
    with pd.option_context("future.infer_string", True), TemporaryDirectory() as folder:
        from matio import load_from_mat

        path = file.path
        if file.place != path:  # mat-io reads only from disk
            (path := Path(folder, "unpacked.mat")).write_bytes(file.read())
        variables = rehearsed(lambda: load_from_mat(path))
    return _tables(file.name, "", {key: x for key, x in variables.items() if not key.startswith("__")}, {})


def numpy_sheets(file: File) -> Iterator[Sheet]:
    data = file.read()
    if data.startswith(b"PK"):
        archive = limited_archive(data, file.name)
        parts = {name.removesuffix(".npy"): archive.read(name) for name in archive.namelist()}
    else:
        parts = {"": data}
    # An array's header, which is its first line, marks Python objects as 'O'.
    plain = {key: part for key, part in parts.items() if b"'|O'" not in part[10:].partition(b"\n")[0]}
    arrays = {key: np.lib.format.read_array(io.BytesIO(x), allow_pickle=False) for key, x in plain.items()}
    if parts and not arrays:
        raise InputError(never_unpickled(file.name))
    left = [never_unpickled("One of the arrays")] * (len(arrays) < len(parts))
    return (replace(x, assumed=[*x.assumed, *left]) for x in _tables(file.name, "", arrays, {}))


def never_unpickled(name: str) -> str:
    return (
        f"{name} is a pickle, which can run code as it loads, so it is never opened. If you trust it, load "
        "it in Python and export the trials: pandas.DataFrame(data).to_csv('trials.csv')."
    )


def r_sheets(file: File) -> Iterator[Sheet]:
    try:
        import rdata
    except ImportError:
        raise InputError(f"{file.name} is R data. To read it, run: pip install 'historybias[r]'") from None
    # As a plain list of columns, a data frame may hold matrices and dates.
    constructors = {**rdata.conversion.DEFAULT_CLASS_MAP, "data.frame": lambda columns, _: columns}
    constructors["lm"] = lambda *_: None  # a fitted model keeps a copy of its data
    parsed = rdata.parser.parse_data(file.read(), extension=file.place.suffix.lower())
    _forget_functions(parsed.object, rdata.parser.RObjectType)
    return _inside(file.name, "", rdata.conversion.convert(parsed, constructors), {})


def _forget_functions(node: Any, kinds: Any) -> None:
    """Blank the code in a saved workspace, which rdata may fail to convert."""
    pending = [node]
    while pending:
        node = pending.pop()
        if node.info.type in (kinds.CLO, kinds.ENV, kinds.LANG, kinds.BCODE, kinds.PROM):
            node.info = replace(node.info, type=kinds.NILVALUE, object=False)
            node.attributes = None
        elif node.info.type in (kinds.LIST, kinds.VEC):
            pending += node.value


def side_by_side(name: str, vectors: Mapping[str, Any], shared: Mapping[str, Any]) -> Iterator[Sheet]:
    """A table for each length of vector."""
    lengths: dict[int, list[str]] = {}
    for key, vector in vectors.items():
        lengths.setdefault(len(vector), []).append(key)
    for length in sorted(lengths.keys() - {0}, reverse=True):
        limit_rows(length, name)
        sheet = with_shared(name, lengths[length], lambda key: pd.Series(vectors[key]), length, shared)
        yield replace(sheet, vectors=length)


def with_shared(
    name: str, keys: Sequence[str], column: Callable[[str], Column], rows: int, shared: Mapping[str, Any]
) -> Sheet:
    """A table of columns, and of the single values that lie beside them."""
    own = set(keys)
    header = [*keys, *(key for key in shared if key not in own)]

    def load(positions: Sequence[int], _: object) -> list[Column]:
        return [
            column(header[i]) if i < len(keys) else pd.Series([shared[header[i]]] * rows) for i in positions
        ]

    return Sheet(name, header, load, repeated=header[len(keys) :])


def _tables(file: str, path: str, fields: Mapping[str, Any], inherited: dict[str, Any]) -> Iterator[Sheet]:
    """The tables that the fields of a struct make together, then those inside each."""
    name = f"{file}[{path}]" if path else file
    flat = {key: cells for key, value in fields.items() if (cells := _vector(value)) is not None}
    shared = inherited | {key: cells[0] for key, cells in flat.items() if len(cells) == 1}
    vectors = {key: cells for key, cells in flat.items() if len(cells) > 1}
    matrices = {key: cells for key, value in fields.items() if (cells := _matrix(value)) is not None}
    for shape in dict.fromkeys(matrix.shape for matrix in matrices.values()):
        alike = {key: matrix for key, matrix in matrices.items() if matrix.shape == shape}
        for j in range(shape[1] if len(alike) > 1 else 0):  # a block or a person in each column
            each = shared | {key: cells[j] for key, cells in vectors.items() if len(cells) == shape[1]}
            own = {key: matrix[:, j] for key, matrix in alike.items()}
            for sheet in side_by_side(f"{file}[{path}(:,{j + 1})]", own, each):
                yield replace(sheet, assumed=[_LONGER_SIDE])
    lengths = set(map(len, vectors.values()))
    beside = {key: matrix for key, matrix in matrices.items() if len(matrix) in lengths}
    vectors |= {f"{key}.{j + 1}": cells for key, matrix in beside.items() for j, cells in enumerate(matrix.T)}
    yield from side_by_side(name, vectors, shared)
    for key, value in fields.items():
        yield from _inside(file, f"{path}.{key}".strip("."), value, shared)


def _inside(file: str, path: str, value: Any, shared: dict[str, Any]) -> Iterator[Sheet]:
    if isinstance(value, pd.DataFrame):
        value = {key: value[key].to_numpy() for key in value}
    elif getattr(value, "classname", None) == "table":  # saved by an older MATLAB than mat-io converts
        names, columns = (value.properties[part].ravel() for part in ("varnames", "data"))
        value = {key.item(): data for key, data in zip(names, columns, strict=True)}
    if isinstance(value, dict):
        yield from _tables(file, path, {str(key): item for key, item in value.items()}, shared)
    elif isinstance(value, np.ndarray) and value.dtype.names:
        yield from _struct(file, path, value.ravel(order="F"), shared)
    elif (matrix := _matrix(value)) is not None:
        yield _bare(f"{file}[{path}]" if path else file, matrix, value)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for i, item in enumerate(value if isinstance(value, list) else value.ravel(order="F")):
            yield from _inside(file, f"{path}{{{i + 1}}}", item, shared)


def _struct(file: str, path: str, items: Any, shared: dict[str, Any]) -> Iterator[Sheet]:
    """A struct array may have an element for each trial, or a table in each element."""
    if len(items) > 1:
        yield from _tables(file, path, {key: items[key] for key in items.dtype.names}, shared)
    for i, item in enumerate(items if items.dtype.hasobject or len(items) == 1 else ()):
        fields = {key: item[key] for key in items.dtype.names}
        if len(items) == 1 or any(np.size(value) > 1 for value in fields.values()):
            yield from _tables(file, f"{path}({i + 1})" if len(items) > 1 else path, fields, shared)


def _bare(name: str, matrix: Any, saved: Any) -> Sheet:
    """A matrix with a row for each trial. R may have named its columns."""
    named = [
        list(map(str, x.values)) for x in getattr(saved, "coords", {}).values() if len(x) == len(matrix.T)
    ]
    header = named[-1] if named else by_position(matrix.shape[1])
    preview = [] if named else ["  ".join(map(label, row[:20])) for row in matrix[:3]]
    return Sheet(
        name,
        header,
        lambda at, _: [pd.Series(matrix[:, i]) for i in at],
        vectors=len(matrix),
        preview=preview,
    )


def _array(value: Any) -> Any:
    if isinstance(value, np.ma.MaskedArray):  # R's NA, among whole numbers
        return np.ma.filled(value.astype(float), np.nan)
    array = np.asarray(value) if hasattr(value, "__array__") and not isinstance(value, pd.DataFrame) else None
    return None if array is None or array.dtype.names else array


def _matrix(value: Any) -> Any:
    """A matrix of numbers, turned so that its longer side runs down, or None for anything else."""
    array = _array(value)
    if array is None or array.ndim != 2 or array.dtype.kind not in "biuf":
        return None
    if min(array.shape) < 2 or max(array.shape) < SHORTEST_TABLE:
        return None
    return array if len(array) >= len(array.T) else array.T


def _vector(value: Any) -> Any:
    """A row or column of numbers or text as a flat array, or None for anything else."""
    array = _array(value)
    if array is None or array.size != max(array.shape, default=1):
        return None
    if array.dtype != object:
        return array.ravel().astype(str) if array.dtype.kind == "S" else array.ravel()
    cells = [np.asarray(cell) for cell in array.ravel()]
    if any(cell.size > 1 or (cell.size and cell.dtype.names) for cell in cells):
        return None
    return np.array([cell.item() if cell.size else None for cell in cells], dtype=object)
