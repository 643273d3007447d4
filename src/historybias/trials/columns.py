"""The named columns of a whole study, as numbers or labels, with the file and row of every cell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.trials.cells import is_empty, to_labels, to_numbers
from historybias.trials.choices import code_sides
from historybias.trials.formula import Formula
from historybias.trials.labels import merge
from historybias.trials.request import Request
from historybias.trials.sheet import Column


@dataclass
class Part:
    """The named columns of one table. `owner` is its participant if no column says."""

    name: str
    owner: str
    first_row: int
    cells: dict[str, Column]

    def __len__(self) -> int:
        return len(next(iter(self.cells.values())))

    def place(self, column: str, row: int) -> str:
        return f"{self.name}, row {self.first_row + row}, column {column!r}"


class Columns:
    """Every table's rows, end to end. `origin` says how many files were read, and which were skipped."""

    def __init__(
        self, parts: list[Part], formulas: Mapping[str, Formula], request: Request, origin: dict[str, object]
    ) -> None:
        self.parts, self.formulas, self.request, self.origin = parts, formulas, request, origin
        self.lengths = np.array([len(part) for part in parts])
        self.rows = int(self.lengths.sum())

    def part_numbers(self) -> Ints:
        """The table that each row came from."""
        return np.repeat(np.arange(len(self.parts)), self.lengths)

    def place(self, text: str, row: int) -> str:
        """Name the file, row and column of a cell."""
        part, inside = self._find(row)
        return part.place(text, inside)

    def written(self, name: str, strict: Bools | bool = False, truths: bool = False) -> Floats:
        """A column's numbers. Text is refused in the `strict` rows, and is NaN in the others."""
        words = (*self.request.words, name)  # files joined end to end repeat their header
        read = [to_numbers(part.cells[name], partial(part.place, name), words, truths) for part in self.parts]
        if (text := np.concatenate([text for _, text in read]) & strict).any():
            part, row = self._find(int(text.argmax()))
            cell = str(part.cells[name].iloc[row])[:60]
            raise InputError(
                f"{part.place(name, row)} holds {cell!r}, which is not a number. Correct it or, if it "
                f"stands for no value, declare it with missing={cell!r}."
            )
        return np.concatenate([numbers for numbers, _ in read])

    def numbers(self, role: str, text: str, strict: Bools | bool) -> Floats:
        """An option's value in each row, with NaN for the declared codes."""
        return self.evaluate(role, self.formulas[text], strict)

    def derived(self, name: str) -> Floats:
        """The error, or a role's values, for a `where` that names them."""
        if name == "error":
            with np.errstate(all="ignore"):
                return self.request.space.difference(self.derived("response"), self.derived("stimulus"))
        if name in ("choice", "feedback"):
            return self.coded(name, ~np.isnan(self.derived("stimulus")))[0]
        return self.numbers(name, self.request.texts(name)[0], strict=False)

    def sides(self) -> Floats:
        """Each stimulus relative to the boundary."""
        boundary = self.derived("boundary") if self.request.texts("boundary") else 0.0
        return self.request.space.wrap(self.derived("stimulus") - boundary)

    def coded(self, role: str, selected: Bools) -> tuple[Floats, dict[str, int]]:
        """The choice or the feedback as -1 and +1, and what the labels of the `selected` rows mean."""
        labels = self.labels(role, self.request.texts(role)[0], selected)
        return code_sides(role, labels, self.sides(), selected, self.request)

    def evaluate(self, role: str, formula: Formula, strict: Bools | bool) -> Floats:
        text = formula.text

        def column(name: str) -> Floats:
            values = self.written(name, strict, truths=role not in ("stimulus", "response"))
            if role in ("where", "trial") or not self.request.codes:
                return values
            return _without_codes(values, self.request.codes, always=role == "response")

        values = formula.evaluate(column, self._column_labels, self.derived)
        values = np.broadcast_to(values, self.rows)
        if (
            role != "where" and formula.columns and not formula.plain
        ):  # else "key == 'up'" makes no key a choice
            values = np.where(self.filled(text), values, np.nan)
        if (infinite := np.abs(values) > 1e100).any():
            if (wrong := infinite & strict).any():
                row = int(wrong.argmax())
                raise InputError(f"{self.place(text, row)} is {values[row]}. Correct it or leave it empty.")
            return np.where(infinite, np.nan, values)
        return values

    def filled(self, text: str) -> Bools:
        """The rows in which none of an option's columns is empty."""
        names, words = self.formulas[text].columns, self.request.words
        empty = [np.concatenate([is_empty(part.cells[name], words) for part in self.parts]) for name in names]
        return np.asarray(~np.any(empty, axis=0))

    def numeric(self, text: str) -> Bools:
        """The rows in which each of an option's columns holds a number, if only a code for none."""
        return np.asarray(np.all([~np.isnan(self.written(x)) for x in self.formulas[text].columns], axis=0))

    def labels(self, role: str, text: str, strict: Bools) -> pd.Categorical:
        """An option's label in each row."""
        formula = self.formulas[text]
        if formula.plain:
            return self._column_labels(formula.columns[0], verbatim=role == "participant")
        return merge([to_labels(pd.Series(self.numbers(role, text, strict)), verbatim=False)])

    def owners(self) -> pd.Categorical:
        """Each row's participant, where a file is a participant."""
        return merge([(self.part_numbers(), [part.owner for part in self.parts])])

    def _column_labels(self, name: str, verbatim: bool = True) -> pd.Categorical:
        return merge([to_labels(part.cells[name], verbatim) for part in self.parts])

    def _find(self, row: int) -> tuple[Part, int]:
        ends = np.cumsum(self.lengths)
        index = int(np.searchsorted(ends, row, side="right"))
        return self.parts[index], row - int(ends[index] - self.lengths[index])


def _without_codes(values: Floats, codes: Sequence[float], always: bool) -> Floats:
    """Blank the codes. Outside the response, a code such as 0 or -1 is a value unless it is far from all."""
    rest = values[np.isfinite(values) & ~np.isin(values, codes)]
    if not always and len(rest):
        low, high = rest.min(), rest.max()
        codes = [code for code in codes if max(low - code, code - high) > max(high - low, 1)]
    return np.where(np.isin(values, codes), np.nan, values)
