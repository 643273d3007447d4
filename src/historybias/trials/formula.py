"""Column options and `where`: a column's name, or a simple expression over columns.

Python parses an expression but never runs it. Only the operations listed here are carried out.
"""

import ast
import copy
import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
import pandas as pd

from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.common.wording import listed
from historybias.trials.cells import as_number, label
from historybias.trials.sheet import Sheet

MAX_LENGTH = 2000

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
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "sqrt": np.sqrt,
    "log": np.log,
    "exp": np.exp,
    "round": np.round,
    "degrees": np.degrees,
    "radians": np.radians,
}
_CONSTANTS = {"pi": math.pi, "true": 1.0, "false": 0.0}
# As words these bind less tightly than a comparison, which is what users of pandas and R expect.
_SYMBOLS = {"&": "and", "&&": "and", "|": "or", "||": "or", "~": "not", "!": "not"}
_KEYWORDS = {"and", "or", "not", "in"}
_HELP = (
    "Use columns, numbers, quoted text, + - * / // % **, == != < <= > >=, in, and, or, not, pi and "
    f"{', '.join(_FUNCTIONS)}. Put an unusual column name in `backticks`."
)


@dataclass(frozen=True)
class Formula:
    """An option's text, the columns that it names, and its syntax tree, in which `_0` is the first column."""

    text: str
    columns: tuple[str, ...]
    tree: ast.expr

    @classmethod
    def parse(cls, text: str, sheet: Sheet, derived: Collection[str] = (), constant: bool = False) -> Self:
        """Read `text` as the name of one of the sheet's columns or, failing that, as an expression.

        It may use the `derived` names where no column has them. With `constant`, it may be a number.
        """
        if sheet.matches(text):
            return cls(text, (text,), ast.Name("_0"))
        if constant and (number := as_number(text)) is not None:
            return cls(text, (), ast.Constant(number))
        if re.fullmatch(r"[\w. ]*", text) and not _KEYWORDS & set(text.split()):
            raise sheet.lacks(text)
        if len(text) > MAX_LENGTH:
            raise InputError(f"An expression has {len(text):,} characters, and the limit is {MAX_LENGTH:,}.")
        source, columns = _with_placeholders(text, sheet, derived)
        if not columns and not any(name in source for name in derived):
            raise sheet.lacks(text)
        try:
            return cls(text, tuple(columns), ast.parse(source.strip(), mode="eval").body)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise _unreadable(text) from None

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

    def evaluate(
        self,
        numbers: Callable[[str], Floats],
        labels: Callable[[str], pd.Categorical],
        derived: Callable[[str], Floats],
    ) -> Floats:
        """A number for each row, with 1 for true, given the means to read a column either way."""
        try:
            with np.errstate(all="ignore"):
                return _Evaluation(self, numbers, labels, derived).value(self.tree)
        except RecursionError:
            raise _unreadable(self.text) from None


def is_true(values: Floats) -> Any:
    """Where values are neither zero nor missing."""
    return np.abs(values) > 0


def _names(tree: ast.expr) -> list[ast.Name]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Name)]


def _with_placeholders(text: str, sheet: Sheet, derived: Collection[str]) -> tuple[str, list[str]]:
    """Swap each column's name, which may hold dots or spaces, for one that Python can parse."""
    odd = [name.strip() for name in sheet.header if re.search(r"[^\W\d]", name) and not name.isidentifier()]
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
        if not sheet.matches(name):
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
    numbers: Callable[[str], Floats]
    labels: Callable[[str], pd.Categorical]
    derived: Callable[[str], Floats]

    def value(self, node: ast.expr) -> Floats:
        return np.asarray(self._carry_out(node), dtype=np.float64)

    def _carry_out(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() as constant):
                return float(str(constant))
            case ast.Name(id=name) if name.startswith("_"):
                return self.numbers(self.formula.columns[int(name[1:])])
            case ast.Name(id=name) if name not in _FUNCTIONS:
                return self.derived(name)
            case ast.UnaryOp(op=op, operand=operand):
                return self._operator(op)(self.value(operand))
            case ast.BinOp(left=left, op=op, right=right):
                return self._operator(op)(self.value(left), self.value(right))
            case ast.BoolOp(op=op, values=values):
                return reduce(self._operator(op), map(self.value, values))
            case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in _FUNCTIONS:
                return _FUNCTIONS[name](self.value(argument))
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
        match left, right:
            case (ast.Name(id=name), ast.Constant(value=str(text))) | (
                ast.Constant(value=str(text)),
                ast.Name(id=name),
            ) if name.startswith("_"):
                return self._has_label(self.formula.columns[int(name[1:])], text)
            case ast.Name(id=one), ast.Name(id=other) if one.startswith("_") and other.startswith("_"):
                first, second = (self.labels(self.formula.columns[int(x[1:])]) for x in (one, other))
                codes = np.append(first.categories.get_indexer(second.categories), -1)[second.codes]
                return (first.codes == codes) & (codes >= 0)
        return self.value(left) == self.value(right)

    def _has_label(self, column: str, text: str) -> Any:
        labels = self.labels(column)
        if not text:
            return labels.isna()
        if label(text) not in labels.categories:  # else a typing slip in `who != 'P4'` would keep P4
            raise InputError(
                f"In {self.formula.text!r}: column {column!r} never holds {text!r}. "
                f"It holds {listed(list(labels.categories))}."
            )
        return labels == label(text)
