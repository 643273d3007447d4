"""Load the columns that the options name from one table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from historybias.common.errors import InputError
from historybias.trials.cells import Column, field_of, is_empty, label
from historybias.trials.formula import Formula
from historybias.trials.request import Request
from historybias.trials.sheet import Sheet, name_key

_COUNTS_TRIALS = re.compile(r"trials?(n|no|nr|num|number|count|counter)?|ntrial|(.*\.)?thisn")
COUNTER = "{counter}"


@dataclass
class Part:
    """The named columns of one table.

    `counter` names a column that seems to count its trials, which is kept under COUNTER. `owner` is its
    participant if no column says.
    """

    name: str
    first_row: int
    cells: dict[str, Column]
    counter: str
    owner: str = "1"

    def __len__(self) -> int:
        return len(self.cells[COUNTER])

    def place(self, column: str, row: int) -> str:
        return f"{self.name}, row {self.first_row + row}, column {column!r}"


def load_part(
    sheet: Sheet,
    fields: Mapping[str, str],
    formulas: Mapping[str, Formula],
    request: Request,
    notes: list[str],
) -> Part:
    """The `fields` of the table's name stand in for columns that it lacks."""
    names = dict.fromkeys(name for formula in formulas.values() for name in formula.columns)
    places = {name: sheet.locate(name)[0] for name in names}
    if absent := [name for name in names if not places[name] and name not in fields]:
        raise sheet.lacks(absent[0])
    counters = [] if request.texts("trial") else _counters(sheet)
    positions = sorted({*counters, *(i for own in places.values() for i in own)})
    as_text = {i for text in request.label_texts() for name in formulas[text].columns for i in places[name]}
    loaded = dict(zip(positions, sheet.load(positions, as_text), strict=True))
    rows = len(loaded[positions[0]])
    cells = {
        name: _cells(sheet, name, [loaded[i] for i in own], request, notes)
        if own
        else constant(fields[name], rows)
        for name, own in places.items()
    }
    if not counters:
        return Part(sheet.name, sheet.first_row, cells | {COUNTER: pd.Series(np.full(rows, np.nan))}, "")
    finest = max(counters, key=lambda i: loaded[i].astype(str).nunique()) if counters[1:] else counters[0]
    return Part(sheet.name, sheet.first_row, cells | {COUNTER: loaded[finest]}, sheet.header[finest])


def constant(value: str, rows: int) -> Column:
    return pd.Series(
        pd.Categorical.from_codes(np.zeros(rows, dtype=np.int8), pd.Index([value]), validate=False)
    )


def _counters(sheet: Sheet) -> list[int]:
    return [i for i, name in enumerate(sheet.header[:1000]) if _COUNTS_TRIALS.fullmatch(name_key(name))][:8]


def _cells(sheet: Sheet, name: str, found: Sequence[Column], request: Request, notes: list[str]) -> Column:
    """One column from those of a name, which must agree, and then any field inside its cells."""
    places, inner = sheet.locate(name)
    column = found[0]
    if len(found) > 1:
        last, *others = (
            x.astype(object).mask(is_empty(x, ())).map(label, na_action="ignore") for x in found[::-1]
        )
        if any((last.notna() & other.notna() & (last != other)).any() for other in others):
            # PsychoPy adds its own participant after that of a list, and each is the same throughout.
            if name not in request.texts("participant") or last.nunique() > 1:
                raise InputError(
                    f"{sheet.name} has {len(found)} columns named {name!r}, which differ. Name the one that "
                    f"you mean by its position: {' or '.join(f'column{i + 1}' for i in places)}."
                )
            notes.append(f"Of the columns named {name!r}, the last was taken.")
        column = reduce(lambda one, other: one.astype(object).where(one.notna(), other), others, last)
    if inner and len(column) and (column := field_of(column, inner)).isna().all():
        raise InputError(f"{sheet.lacks(name)} No cell holds a field {'.'.join(inner)!r} either.")
    return column
