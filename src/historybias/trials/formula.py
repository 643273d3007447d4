"""Column options and `where`: a column's name, or a simple expression over columns.

Python parses an expression but never runs it. Only the operations listed here are carried out.
"""

import ast
import copy
import math
import re
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from historybias.common.arrays import Bools, Floats
from historybias.common.errors import InputError
from historybias.common.wording import listed
from historybias.trials.cells import as_number, fold, label, shown
from historybias.trials.extraction import numbers_inside
from historybias.trials.sheet import Sheet

MAX_LENGTH = 2000
_DEEPEST = 100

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
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_OF_ONE: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "sqrt": np.sqrt,
    "log": np.log,
    "exp": np.exp,
    "round": np.round,
    "degrees": np.degrees,
    "radians": np.radians,
}
_FUNCTIONS = (*_OF_ONE, "atan2", "number")
_CONSTANTS = {"pi": math.pi, "true": True, "false": False}
# As words these bind less tightly than a comparison, which is what users of pandas and R expect.
_SYMBOLS = {"&": "and", "&&": "and", "|": "or", "||": "or", "~": "not", "!": "not"}
_KEYWORDS = {"and", "or", "not", "in"}
_HELP = (
    "Use columns, numbers, quoted text, + - * / // % **, == != < <= > >=, in, and, or, not, pi and "
    f"{', '.join(_FUNCTIONS)}. Put an unusual column name in `backticks`."
)


class Reader(Protocol):
    """The ways in which an expression can read a column."""

    def numbers(self, name: str) -> Floats: ...
    def written(self, name: str) -> Floats: ...
    def without_codes(self, name: str, values: Floats) -> Floats: ...
    def labels(self, name: str) -> pd.Categorical: ...
    def text(self, name: str) -> pd.Categorical: ...
    def same(self, one: str, other: str) -> Bools: ...
    def derived(self, name: str) -> Floats: ...


@dataclass(frozen=True)
class Formula:
    """An option's text, the columns that it names, and its syntax tree, in which `_0` is the first column."""

    text: str
    columns: tuple[str, ...]
    tree: ast.expr

    @classmethod
    def column(cls, name: str) -> Self:
        return cls(name, (name,), ast.Name("_0"))

    @classmethod
    def parse(cls, text: str, sheet: Sheet, derived: Collection[str] = (), constant: bool = False) -> Self:
        """Read `text` as the name of one of the sheet's columns or, failing that, as an expression.

        It may use the `derived` names where no column has them. With `constant`, it may be a number.
        """
        if len(text) > MAX_LENGTH:
            raise InputError(f"An expression has {len(text):,} characters, and the limit is {MAX_LENGTH:,}.")
        if sheet.has(text):
            return cls.column(text)
        if constant and (number := as_number(text)) is not None:
            return cls(text, (), ast.Constant(number))
        if is_name(text):
            raise sheet.lacks(text)
        source, columns = _with_placeholders(text, sheet, derived)
        if not columns and not any(name in source for name in derived):
            raise sheet.lacks(text)
        try:
            with warnings.catch_warnings(action="ignore"):  # Python's remarks on odd syntax
                tree = ast.parse(source.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise _unreadable(text) from None
        known = {*derived, *_FUNCTIONS, *(f"_{i}" for i in range(len(columns)))}
        if any(node.id not in known for node in _names(tree)) or _depth(tree) > _DEEPEST:
            raise _unreadable(text)
        return cls(text, tuple(columns), tree)

    @property
    def plain(self) -> bool:
        """Whether this is a column as it stands."""
        return isinstance(self.tree, ast.Name) and bool(self.columns)

    @property
    def derived(self) -> list[str]:
        """The names in it that are neither columns nor functions."""
        return [node.id for node in _names(self.tree) if node.id[0] != "_" and node.id not in _FUNCTIONS]

    def criteria(self) -> list["Formula"]:
        """The parts that `and` joins."""
        if not (isinstance(self.tree, ast.BoolOp) and isinstance(self.tree.op, ast.And)):
            return [self]
        return [criterion for node in self.tree.values for criterion in self._part(node).criteria()]

    def _part(self, node: ast.expr) -> "Formula":
        shown, tree = copy.deepcopy(node), copy.deepcopy(node)
        columns: list[str] = []
        for written, placeholder in zip(_names(shown), _names(tree), strict=True):
            if written.id[0] == "_":
                written.id = self.columns[int(written.id[1:])]
                placeholder.id = f"_{len(columns)}"
                columns.append(written.id)
        return Formula(ast.unparse(shown), tuple(columns), tree)

    def evaluate(self, reader: Reader) -> Floats:
        """A number for each row, with 1 for true."""
        with np.errstate(all="ignore"):
            return _Evaluation(self, reader).value(self.tree)


def is_name(text: str) -> bool:
    """Whether an option can only be a column's name."""
    return bool(re.fullmatch(r"[\w. ]*", text)) and not _KEYWORDS & set(text.lower().split())


def is_true(values: Floats) -> Any:
    """Where values are neither zero nor missing."""
    return np.abs(values) > 0


def _depth(tree: ast.AST) -> int:
    level, depth = [tree], 0
    while level := [child for node in level for child in ast.iter_child_nodes(node)]:
        depth += 1
    return depth


def _names(tree: ast.expr) -> list[ast.Name]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Name)]


def _with_placeholders(text: str, sheet: Sheet, derived: Collection[str]) -> tuple[str, list[str]]:
    """Swap each column's name, which may hold dots or spaces, for one that Python can parse."""
    used = [name for name in map(str.strip, sheet.header) if name.lower() in text.lower()]
    odd = [name for name in used if re.search(r"[^\W\d]", name) and not name.isidentifier()]
    names = "".join(f"{re.escape(name)}(?![\\w.])|" for name in sorted(odd, key=len, reverse=True))
    tokens = rf"""'[^']*'|"[^"]*"|`[^`]*`|(?<![\w.])(?:{names}[^\W\d][\w.]*)|&&?|\|\|?|~|!(?!=)"""
    columns: list[str] = []

    def swap(token: re.Match[str]) -> str:
        word = token.group()
        called = word in _FUNCTIONS and text[token.end() :].lstrip().startswith("(")
        if word[0] in "'\"" or called:
            return word
        if word in _SYMBOLS or word.lower() in _KEYWORDS:
            return f" {_SYMBOLS.get(word, word.lower())} "
        if word.lower() in _CONSTANTS and word not in sheet.header:
            return repr(_CONSTANTS[word.lower()])
        name = word.strip("`")
        if not sheet.has(name):
            if name in derived:
                return name
            raise InputError(f"In {text!r}: {sheet.lacks(name)} Text to compare with goes in quotes.")
        if name not in columns:
            columns.append(name)
        return f"_{columns.index(name)}"

    return re.sub(tokens, swap, text, flags=re.IGNORECASE), columns


def _unreadable(text: str) -> InputError:
    return InputError(f"{text!r} is neither a column nor an expression that can be worked out. {_HELP}")


@dataclass(frozen=True)
class _Evaluation:
    formula: Formula
    reader: Reader

    def value(self, node: ast.expr) -> Floats:
        return np.asarray(self._carry_out(node), dtype=np.float64)

    def _column(self, node: ast.expr) -> str:
        """The name of the column that a node is, or nothing."""
        is_column = isinstance(node, ast.Name) and node.id[0] == "_"
        return self.formula.columns[int(ast.unparse(node)[1:])] if is_column else ""

    def _carry_out(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() as constant):
                return float(constant) if abs(constant) < 1e300 else math.inf
            case ast.Name(id=name) if name not in _FUNCTIONS:
                return (
                    self.reader.numbers(self._column(node)) if name[0] == "_" else self.reader.derived(name)
                )
            case ast.UnaryOp(op=op, operand=operand):
                return self._operator(op)(self.value(operand))
            case ast.BinOp(left=left, op=op, right=right):
                return self._operator(op)(self.value(left), self.value(right))
            case ast.BoolOp(op=op, values=values):
                return reduce(self._operator(op), map(self.value, values))
            case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in _OF_ONE:
                return _OF_ONE[name](self.value(argument))
            case ast.Call(func=ast.Name(id="atan2"), args=[y, x], keywords=[]):
                return np.arctan2(self.value(y), self.value(x))
            case ast.Call(func=ast.Name(id="number"), args=[cells, *rest], keywords=[]) if self._column(
                cells
            ):
                match rest:
                    case [ast.Constant(value=str(after))]:
                        return self._number_inside(self._column(cells), after)
                    case []:
                        return self._number_inside(self._column(cells), None)
            case ast.Compare(left=left, ops=ops, comparators=rights):
                return reduce(np.logical_and, map(self._compare, [left, *rights], ops, rights))
        raise _unreadable(self.formula.text)

    def _operator(self, op: ast.AST) -> Callable[..., Any]:
        if type(op) not in _OPERATORS:
            raise _unreadable(self.formula.text)
        return _OPERATORS[type(op)]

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
        column = self._column(left)
        if column and self._column(right):
            return self.reader.same(column, self._column(right))
        if column and isinstance(right, ast.Constant) and isinstance(right.value, str):
            return self._has_label(column, right.value)
        if column and not _names(right):  # so that "rt != -1" still finds a declared code
            return self.reader.written(column) == self.value(right)
        return self.value(left) == self.value(right)

    def _has_label(self, column: str, text: str) -> Any:
        if not text:
            return self.reader.labels(column).isna()
        cells, wanted = self.reader.text(column), fold(label(text))
        self.reader.labels(column)  # refuses spellings that may be meant to differ
        found = np.array([*(fold(name) == wanted for name in cells.categories), False])
        if not found.any():  # else a typing slip in `who != 'P4'` would keep P4
            raise InputError(
                f"In {self.formula.text!r}: column {column!r} never holds {text!r}. "
                f"It holds {listed([shown(name) for name in cells.categories])}."
            )
        return found[cells.codes]

    def _number_inside(self, column: str, after: str | None) -> Floats:
        cells = self.reader.text(column)
        values = np.append(numbers_inside(list(cells.categories), column, after), np.nan)
        return self.reader.without_codes(column, values[cells.codes])
