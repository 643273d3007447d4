"""Work out an option's value in each row. Nothing is run as code: only the operations listed here are done.

Text where a number is needed is refused in the rows that are marked `strict`, and is no value in the others.
"""

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from historybias.common.arrays import Bools, Floats
from historybias.common.errors import InputError
from historybias.common.wording import counted, listed
from historybias.trials.cells import fold, label, meaning, shown, to_labels
from historybias.trials.choices import code_sides
from historybias.trials.columns import Columns
from historybias.trials.extraction import numbers_inside
from historybias.trials.formula import FUNCTIONS, Formula, names_in, unreadable
from historybias.trials.labels import merge
from historybias.trials.request import LABEL_ROLES

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: lambda value: ~is_true(value),
    ast.And: lambda left, right: is_true(left) & is_true(right),
    ast.Or: lambda left, right: is_true(left) | is_true(right),
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}


def numbers(columns: Columns, role: str, formula: Formula, strict: Bools | bool = False) -> Floats:
    """A number for each row, with 1 for true and NaN for none."""
    with np.errstate(all="ignore"):
        values = np.broadcast_to(
            _Evaluation(columns, role, formula, strict).value(formula.tree), len(columns)
        )
    # Else "key == 'up'" would make a choice of no key.
    if role != "where" and formula.columns and not formula.plain:
        values = np.where(np.all([columns.filled(name) for name in formula.columns], axis=0), values, np.nan)
    infinite = np.abs(values) > 1e100
    if (wrong := infinite & strict).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{columns.place(row, formula.text)} is {values[row]}. Correct it or leave it empty."
        )
    return np.where(infinite, np.nan, values) if infinite.any() else values


def labels(columns: Columns, role: str, formula: Formula, strict: Bools | bool = False) -> pd.Categorical:
    """A label for each row."""
    if formula.plain:
        return columns.labels(formula.columns[0], verbatim=role == "participant")
    return merge([to_labels(pd.Series(numbers(columns, role, formula, strict)), verbatim=False)])


def values_of(columns: Columns, role: str, strict: Bools | bool = False) -> Floats:
    """The values of a role that has one column, such as the response, or the error."""
    if role == "error":
        with np.errstate(all="ignore"):
            response, stimulus = values_of(columns, "response"), values_of(columns, "stimulus")
            return columns.request.space.difference(response, stimulus)
    if role in ("choice", "feedback"):
        return coded(columns, role, ~np.isnan(values_of(columns, "stimulus")))[0]
    return numbers(columns, role, columns.formula(role), strict)


def selected(columns: Columns, strict: Bools | bool = False) -> Bools:
    """The rows for which `where` is true."""
    if not columns.formulas("where"):
        return np.ones(len(columns), dtype=bool)
    return is_true(values_of(columns, "where", strict))


def sides(columns: Columns) -> Floats:
    """Each stimulus relative to the boundary."""
    boundary = values_of(columns, "boundary") if columns.formulas("boundary") else 0.0
    return columns.request.space.wrap(values_of(columns, "stimulus") - boundary)


def coded(columns: Columns, role: str, strict: Bools) -> tuple[Floats, dict[str, int]]:
    """The choice or the feedback as -1 and +1, and what the labels of the `strict` rows mean."""
    written = labels(columns, role, columns.formula(role), strict)
    return code_sides(role, written, sides(columns), strict, columns.request)


def is_true(values: Floats) -> Bools:
    """Where values are neither zero nor missing."""
    return np.asarray(np.abs(values) > 0)


@dataclass(frozen=True)
class _Evaluation:
    columns: Columns
    role: str
    formula: Formula
    strict: Bools | bool

    def value(self, node: ast.expr) -> Floats:
        return np.asarray(self._carry_out(node), dtype=np.float64)

    def _carry_out(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() as constant):
                return float(constant) if abs(constant) < 1e300 else math.inf
            case ast.Name(id=name) if self._column(node):
                return self._without_codes(name, self._written(name))
            case ast.Name(id=name) if name not in FUNCTIONS:
                return values_of(self.columns, name)
            case ast.UnaryOp(op=op, operand=operand):
                return self._operator(op)(self.value(operand))
            case ast.BinOp(left=left, op=op, right=right):
                return self._operator(op)(self.value(left), self.value(right))
            case ast.BoolOp(op=op, values=values):
                return reduce(self._operator(op), map(self.value, values))
            case ast.Compare(left=left, ops=ops, comparators=rights):
                return reduce(np.logical_and, map(self._compare, [left, *rights], ops, rights))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in FUNCTIONS:
                return self._call(name, arguments)
        raise unreadable(self.formula.text)

    def _operator(self, op: ast.AST) -> Callable[..., Any]:
        if type(op) not in _OPERATORS:
            raise unreadable(self.formula.text)
        return _OPERATORS[type(op)]

    def _call(self, name: str, arguments: list[ast.expr]) -> Any:
        match name, arguments:
            case "number", [cells] if self._column(cells):
                return self._number_inside(self._column(cells), None)
            case "number", [cells, ast.Constant(value=str(after))] if self._column(cells):
                return self._number_inside(self._column(cells), after)
            case "atan2", [y, x]:
                return np.arctan2(self.value(y), self.value(x))
            case _, [argument] if name not in ("number", "atan2"):
                return getattr(np, name)(self.value(argument))
        raise unreadable(self.formula.text)

    def _column(self, node: ast.expr) -> str:
        """The name of the column that a node is, or nothing."""
        return node.id if isinstance(node, ast.Name) and node.id in self.formula.columns else ""

    def _written(self, name: str) -> Floats:
        return self.columns.written(name, self.strict, truths=self.role not in ("stimulus", "response"))

    def _number_inside(self, name: str, after: str | None) -> Floats:
        cells = self.columns.text(name)
        values = np.append(numbers_inside(list(cells.categories), name, after), np.nan)
        return self._without_codes(name, values[cells.codes])

    def _without_codes(self, name: str, values: Floats) -> Floats:
        request = self.columns.request
        general, own = ([x for x in request.codes(column) if isinstance(x, float)] for column in ("", name))
        codes = own + self._applicable(name, values, general) if general else own
        for code in dict.fromkeys(own + general) if self.strict is not False else ():
            if not (count := int(np.count_nonzero(values == code))):
                continue
            cells = f"in {counted(count, 'cell')} of {name!r}"
            if code in codes:
                self.columns.notes.append(f"{code:.10g} stands for no value {cells}.")
            elif self.role == "stimulus":
                mend = f'If it is not, give missing="{name}={code:.10g}".'
                self.columns.notes.append(f"{code:.10g} was taken for a real stimulus {cells}. {mend}")
        return np.where(np.isin(values, codes), np.nan, values) if codes else values

    def _applicable(self, name: str, values: Floats, codes: list[float]) -> list[float]:
        """A 0 or -1 that was declared with the responses in mind is a real stimulus, block or side."""
        planned = ("stimulus", "boundary", "trial")
        rest = values[np.isfinite(values) & ~np.isin(values, codes)]
        if self.role in planned or name in self.columns.request.texts(*planned, "participant", "block"):
            low, high = (rest.min(), rest.max()) if len(rest) else (np.inf, -np.inf)
            return [code for code in codes if max(low - code, code - high) > max((high - low) / 2, 1)]
        two_sided = self.role in LABEL_ROLES and len(np.unique(values[np.isfinite(values)])) <= 2
        return [] if two_sided else codes

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Any:
        match op, right:
            case ast.Eq() | ast.NotEq(), _:
                same = self._equal(left, right)
            case ast.In() | ast.NotIn(), ast.List(elts=items) | ast.Tuple(elts=items) if items:
                same = reduce(np.logical_or, (self._equal(left, item) for item in items))
            case _:
                return self._operator(op)(self.value(left), self.value(right))
        return same if isinstance(op, ast.Eq | ast.In) else ~same

    def _equal(self, left: ast.expr, right: ast.expr) -> Any:
        if self._column(right) and not self._column(left):
            left, right = right, left
        name = self._column(left)
        if name and self._column(right):
            return self._agree(name, self._column(right))
        if name and isinstance(right, ast.Constant) and isinstance(right.value, str):
            return self._has_label(name, right.value)
        # Beside a plain number a column is taken as written, so that "rt != -1" still finds a declared code.
        one = self._written(name) if name and not names_in(right) else self.value(left)
        other = self.value(right)
        # Software saves 0.3 as 0.30000000000000004, or in single precision as 0.30000001.
        return (one == other) | (np.abs(one - other) < np.minimum(1e-7 * np.abs(other), 0.01))

    def _agree(self, one: str, other: str) -> Any:
        """Where two columns hold the same. A choice and its feedback may be coded in different ways."""
        if self.role == "where" and {one, other} == set(self.columns.request.texts("choice", "feedback")):
            return values_of(self.columns, "choice") == values_of(self.columns, "feedback")
        first, second = self.columns.labels(one), self.columns.labels(other)
        codes = {meaning(name): i for i, name in enumerate(first.categories)}
        theirs = np.array([*(codes.get(meaning(name), -1) for name in second.categories), -1])[second.codes]
        ours = np.array([*(codes[meaning(name)] for name in first.categories), -1])[first.codes]
        return (ours == theirs) & (theirs >= 0)

    def _has_label(self, name: str, text: str) -> Any:
        labelled = self.columns.labels(name)  # which refuses spellings that may be meant to differ
        if not text:
            return labelled.isna()
        cells, wanted = self.columns.text(name), fold(label(text))
        found = np.array([*(fold(own) == wanted for own in cells.categories), False])
        if not found.any():  # else a typing slip in `who != 'P4'` would keep P4
            raise InputError(
                f"In {self.formula.text!r}: column {name!r} never holds {text!r}. "
                f"It holds {listed([shown(own) for own in cells.categories])}."
            )
        return found[cells.codes]
