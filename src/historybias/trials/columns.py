"""The named columns of a whole study, as numbers or labels, with the file and row of every cell."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.common.wording import counted
from historybias.trials.cells import (
    as_number,
    fold,
    is_empty,
    shown,
    text_advice,
    to_labels,
    to_numbers,
)
from historybias.trials.choices import code_sides
from historybias.trials.formula import Formula
from historybias.trials.labels import categorical, merge, one_spelling
from historybias.trials.parts import Part
from historybias.trials.request import Request


class Columns:
    """Every table's rows, end to end.

    `origin` says how many files were read and which were skipped. `notes` gathers what was assumed.
    """

    def __init__(
        self,
        parts: list[Part],
        formulas: Mapping[str, Formula],
        request: Request,
        origin: dict[str, object],
        notes: list[str],
    ) -> None:
        self.parts, self.formulas, self.request, self.origin, self.notes = (
            parts,
            formulas,
            request,
            origin,
            notes,
        )
        self.lengths = np.array([len(part) for part in parts])
        self.rows = int(self.lengths.sum())
        self.tables: Ints = np.repeat(np.arange(len(parts)), self.lengths)
        self.people: Ints | None = None
        self._picks: Mapping[str, Ints] = {}
        self._read: dict[tuple[object, ...], Any] = {}

    def joined(self, picks: Mapping[str, Ints], main: Ints) -> Self:
        """A row for each trial: each column's cell from the row that is picked for it, or none at -1."""
        view = copy.copy(self)
        view._picks, view.rows, view.tables = {**picks, "": main}, len(main), self.tables[main]
        view.people = None if self.people is None else self.people[main]
        return view

    def place(self, text: str, row: int) -> str:
        """Name the file, row and column of a cell."""
        part, inside = self._find(text, row)
        return part.place(text, inside)

    def numbers(self, role: str, text: str, strict: Bools | bool) -> Floats:
        """An option's value in each row. Text is refused in the `strict` rows, and is NaN in the others."""
        return self.evaluate(role, self.formulas[text], strict)

    def evaluate(self, role: str, formula: Formula, strict: Bools | bool) -> Floats:
        values = np.broadcast_to(formula.evaluate(_Reader(self, role, strict)), self.rows)
        # Else "key == 'up'" would make a choice of no key.
        if role != "where" and formula.columns and not formula.plain:
            values = np.where(np.all([self.filled(name) for name in formula.columns], axis=0), values, np.nan)
        if (infinite := np.abs(values) > 1e100).any():
            if (wrong := infinite & strict).any():
                row = int(wrong.argmax())
                place = self.place(formula.text, row)
                raise InputError(f"{place} is {values[row]}. Correct it or leave it empty.")
            return np.where(infinite, np.nan, values)
        return values

    def labels(self, role: str, text: str, strict: Bools | bool) -> pd.Categorical:
        """An option's label in each row."""
        formula = self.formulas[text]
        if formula.plain:
            return self.column_labels(formula.columns[0], verbatim=role == "participant")
        return merge([to_labels(pd.Series(self.numbers(role, text, strict)), verbatim=False)])

    def derived(self, name: str) -> Floats:
        """The error, or the values of a role such as the response."""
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

    def written(self, name: str, strict: Bools | bool = False, truths: bool = False) -> Floats:
        """A column's numbers as the file has them, codes and all."""
        words = (*self.request.words_for(name), name)  # tables joined end to end repeat their header

        def read() -> tuple[Floats, Bools]:
            each = [to_numbers(x.cells[name], partial(x.place, name), words, truths) for x in self.parts]
            return np.concatenate([x for x, _ in each]), np.concatenate([x for _, x in each])

        numbers, text = self._once(read, "numbers", name, truths)
        if (wrong := self._picked(name, text, False) & strict).any():
            part, row = self._find(name, int(wrong.argmax()))
            if np.isnan(numbers).all():  # then a cell with a number inside says more
                digits = part.cells[name].astype(str).str.contains(r"^[^<]*\d", na=False).to_numpy()
                row = int(digits.argmax()) if digits.any() else row
            cell, rare = str(part.cells[name].iloc[row]), bool(wrong.sum() < np.sum(~np.isnan(numbers)))
            raise InputError(
                f"{part.place(name, row)} holds {shown(cell)!r}, which is not a number. "
                + text_advice(cell, name, rare)
            )
        return np.asarray(self._picked(name, numbers, np.nan))

    def filled(self, name: str) -> Bools:
        """The rows in which a column is not empty."""
        words = self.request.words_for(name)
        empty = self._once(lambda: np.concatenate([is_empty(x.cells[name], words) for x in self.parts]), name)
        return np.asarray(~self._picked(name, empty, True))

    def text(self, name: str, verbatim: bool = True) -> pd.Categorical:
        """A column's cells as they are spelled."""
        cells: pd.Categorical = self._once(
            lambda: merge([to_labels(part.cells[name], verbatim) for part in self.parts]), name, verbatim
        )
        return categorical(self._picked(name, cells.codes, -1), cells.categories) if self._picks else cells

    def column_labels(self, name: str, verbatim: bool = True) -> pd.Categorical:
        """A column's labels, with one spelling of each, and none where it holds a code of its own."""
        sessions = self.tables if self.people is None else self.people * len(self.parts) + self.tables
        labels = one_spelling(self.text(name, verbatim), sessions, name, self.notes)
        own = self.request.own_codes(name)
        codes = [x for x in labels.categories if x in own or as_number(x) in own] if own else []
        return labels.remove_categories(codes) if codes else labels

    def _once(self, read: Callable[[], Any], *key: object) -> Any:
        if key not in self._read:
            self._read[key] = read()
        return self._read[key]

    def _picked(self, name: str, values: Any, none: object) -> Any:
        if not self._picks:
            return values
        return np.where(self._picks[name] < 0, np.array(none, dtype=values.dtype), values[self._picks[name]])

    def _find(self, name: str, row: int) -> tuple[Part, int]:
        if self._picks:
            row = max(int(self._picks.get(name, self._picks[""])[row]), 0)
        ends = np.cumsum(self.lengths)
        index = int(np.searchsorted(ends, row, side="right"))
        return self.parts[index], row - int(ends[index] - self.lengths[index])


@dataclass(frozen=True)
class _Reader:
    """The columns as the expression of one role sees them."""

    columns: Columns
    role: str
    strict: Bools | bool

    def written(self, name: str) -> Floats:
        return self.columns.written(name, self.strict, truths=self.role not in ("stimulus", "response"))

    def numbers(self, name: str) -> Floats:
        return self.without_codes(name, self.written(name))

    def without_codes(self, name: str, values: Floats) -> Floats:
        request = self.columns.request
        codes = [code for code in request.own_codes(name) if isinstance(code, float)]
        if self._is("stimulus", "boundary", "trial", name=name) or self.role in (
            "stimulus",
            "boundary",
            "trial",
        ):
            codes += _far_outside(values, request.codes)  # so that missing=0 leaves a stimulus of 0 alone
        else:
            codes += request.codes
        if not codes:
            return values
        for code in codes if self.strict is not False else ():
            if count := int(np.count_nonzero(values == code)):
                self.columns.notes.append(
                    f"{code:.10g} stands for no value in {counted(count, 'cell')} of {name!r}."
                )
        return np.where(np.isin(values, codes), np.nan, values)

    def _is(self, *roles: str, name: str) -> bool:
        return name in self.columns.request.texts(*roles)

    def labels(self, name: str) -> pd.Categorical:
        return self.columns.column_labels(name)

    def text(self, name: str) -> pd.Categorical:
        return self.columns.text(name)

    def derived(self, name: str) -> Floats:
        return self.columns.derived(name)

    def same(self, one: str, other: str) -> Bools:
        """Where two columns agree. A choice and its feedback may be coded in different ways."""
        if self.role == "where" and {one, other} == set(self.columns.request.texts("choice", "feedback")):
            return np.asarray(self.derived("choice") == self.derived("feedback"))
        first, second = (self.labels(name) for name in (one, other))
        codes = {fold(name): i for i, name in enumerate(first.categories)}
        theirs = np.array([*(codes.get(fold(name), -1) for name in second.categories), -1])[second.codes]
        return np.asarray((first.codes == theirs) & (theirs >= 0))


def _far_outside(values: Floats, codes: tuple[float, ...]) -> list[float]:
    rest = values[np.isfinite(values) & ~np.isin(values, codes)] if codes else values[:0]
    if not len(rest):
        return list(codes)
    low, high = rest.min(), rest.max()
    return [code for code in codes if max(low - code, code - high) > max((high - low) / 2, 1)]
