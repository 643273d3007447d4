"""The named columns of a whole study, as numbers or labels, with the file and row of every cell."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.trials.cells import (
    Column,
    as_number,
    fold,
    is_empty,
    meaning,
    shown,
    text_advice,
    to_labels,
    to_numbers,
)
from historybias.trials.formula import Formula
from historybias.trials.labels import categorical, merge, one_spelling
from historybias.trials.request import Request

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

    def place(self, row: int, column: str = "") -> str:
        return f"{self.name}, row {self.first_row + row}" + (f", column {column!r}" if column else "")


@dataclass(frozen=True, eq=False)
class Columns:
    """Some rows of the `parts`, whose rows are numbered end to end.

    Attributes
    ----------
    parsed
        The formula of each option's text.
    notes
        What was assumed, as sentences. Reading a column may add to them.
    rows
        The number of each row.
    tables, sessions
        Each row's part, and a number for its participant's rows in that part.
    picks
        For columns whose cells come from other rows, the numbers of those rows, or -1 for no cell.
    """

    parts: list[Part]
    request: Request
    parsed: Mapping[str, Formula]
    notes: list[str]
    rows: Ints
    tables: Ints
    sessions: Ints
    picks: Mapping[str, Ints] = field(default_factory=dict)
    _read: dict[tuple[object, ...], Any] = field(default_factory=dict)

    @classmethod
    def of(cls, parts: list[Part], request: Request, parsed: Mapping[str, Formula], notes: list[str]) -> Self:
        tables = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        return cls(parts, request, parsed, notes, np.arange(len(tables)), tables, tables)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Ints) -> Self:
        """These rows, in this order."""
        picks = {name: own[rows] for name, own in self.picks.items()}
        return replace(
            self, rows=self.rows[rows], tables=self.tables[rows], sessions=self.sessions[rows], picks=picks
        )

    def with_participants(self, participants: pd.Categorical) -> Self:
        return replace(self, sessions=participants.codes.astype(np.int64) * len(self.parts) + self.tables)

    def formulas(self, *roles: str) -> list[Formula]:
        return [self.parsed[text] for text in self.request.texts(*roles)]

    def formula(self, role: str) -> Formula:
        return self.formulas(role)[0]

    def measured(self, *roles: str) -> dict[str, Formula]:
        """The formulas of roles that hold numbers, by the names of their columns in `Trials`."""
        return {
            f"{role}_{i}" if role in ("moderator", "inducer") else role: formula
            for role in roles
            for i, formula in enumerate(self.formulas(role), start=1)
        }

    def part(self, row: int) -> Part:
        return self.parts[int(self.tables[row])]

    def place(self, row: int, column: str = "") -> str:
        """Name the file, row and column of a cell."""
        return self.part(row).place(self._inside_part(row, column), column)

    def written(self, name: str, strict: Bools | bool = False, truths: bool = False) -> Floats:
        """A column's numbers as the file has them, codes and all. Text is refused in the `strict` rows."""
        words = (*self.request.words(name), name)  # tables joined end to end repeat their header

        def read() -> tuple[Floats, Bools]:
            each = [
                to_numbers(x.cells[name], partial(x.place, column=name), words, truths) for x in self.parts
            ]
            numbers, text = zip(*each, strict=True)
            return np.concatenate([*numbers, [np.nan]]), np.concatenate([*text, [False]])

        numbers, text = self._once(read, "numbers", name, truths)
        if text.any() and (wrong := self._picked(name, text) & strict).any():
            raise self._not_a_number(name, wrong, int(np.sum(~np.isnan(numbers))), truths)
        return np.asarray(self._picked(name, numbers))

    def filled(self, name: str) -> Bools:
        """The rows in which a column is not empty."""

        def read() -> Bools:
            each = (~is_empty(part.cells[name], self.request.words(name)) for part in self.parts)
            return np.concatenate([*each, [False]])

        return np.asarray(self._picked(name, self._once(read, "filled", name)))

    def text(self, name: str, verbatim: bool = True) -> pd.Categorical:
        """A column's cells as they are spelled."""

        def read() -> pd.Categorical:
            each = (to_labels(part.cells[name], verbatim) for part in self.parts)
            return merge([*each, (np.array([0]), [None])])

        cells = self._once(read, "text", name, verbatim)
        return categorical(self._picked(name, cells.codes), cells.categories)

    def labels(self, name: str, verbatim: bool = True) -> pd.Categorical:
        """A column's labels, with one spelling of each, and none where it holds a code of its own."""
        # 0.5 and 0.50 are one level of a condition, but 1.1 and 1.10 may be two people or blocks.
        key = meaning if name in self.request.texts("condition") else fold
        labels = one_spelling(self.text(name, verbatim), self.sessions, name, self.notes, key)
        own = self.request.codes(name)
        codes = [x for x in labels.categories if x in own or as_number(x) in own] if own else []
        return labels.remove_categories(codes) if codes else labels

    def _once(self, read: Callable[[], Any], *key: object) -> Any:
        if key not in self._read:
            self._read[key] = read()
        return self._read[key]

    def _picked(self, name: str, values: Any) -> Any:
        """`values` has one for each row of the parts, and last that of no cell."""
        return values[self.picks.get(name, self.rows)]

    def _inside_part(self, row: int, column: str) -> int:
        picked = self.picks.get(column, self.rows)[row]
        before = sum(map(len, self.parts[: self.tables[row]]))
        return int(picked if picked >= 0 else self.rows[row]) - before

    def _not_a_number(self, name: str, wrong: Bools, numbers: int, truths: bool) -> InputError:
        first = int(wrong.argmax())
        part, row = self.part(first), self._inside_part(first, name)
        if not numbers:  # then a cell with a number inside says more
            digits = part.cells[name].astype(str).str.contains(r"^[^<]*\d", na=False).to_numpy()
            row = int(digits.argmax()) if digits.any() else row
        cell = str(part.cells[name].iloc[row])
        return InputError(
            f"{part.place(row, name)} holds {shown(cell)!r}, which is not a number. "
            + text_advice(cell, name, rare=bool(wrong.sum() < numbers), truths=truths and not numbers)
        )
