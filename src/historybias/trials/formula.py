"""Parse an option: a column's name, or an expression over columns. `evaluation.py` works it out."""

import ast
import math
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from historybias.common.errors import InputError
from historybias.trials.cells import as_number
from historybias.trials.sheet import Sheet

MAX_LENGTH = 2000
_DEEPEST = 100

FUNCTIONS = ("abs", "sqrt", "log", "exp", "round", "degrees", "radians", "atan2", "number")
_CONSTANTS = {"pi": math.pi, "true": True, "false": False}
# As words these bind less tightly than a comparison, which is what users of pandas and R expect.
_SYMBOLS = {"&": "and", "&&": "and", "|": "or", "||": "or", "~": "not", "!": "not"}
_KEYWORDS = {"and", "or", "not", "in"}


@dataclass(frozen=True)
class Formula:
    """An option's text, its syntax tree, and which of the names in that are columns."""

    text: str
    tree: ast.expr
    columns: tuple[str, ...]

    @classmethod
    def column(cls, name: str) -> Self:
        return cls(name, ast.Name(name), (name,))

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
            return cls(text, ast.Constant(number), ())
        if is_name(text):
            raise sheet.lacks(text)
        source, placeholders = _with_placeholders(text, sheet, derived)
        if not placeholders and not any(name in source for name in derived):
            raise sheet.lacks(text)
        try:
            with warnings.catch_warnings(action="ignore"):  # Python's remarks on odd syntax
                tree = ast.parse(source.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise unreadable(text) from None
        if _depth(tree) > _DEEPEST or not names_in(tree) <= {*placeholders, *derived, *FUNCTIONS}:
            raise unreadable(text)
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                node.id = placeholders.get(node.id, node.id)
        return cls(text, tree, tuple(placeholders.values()))

    @property
    def plain(self) -> bool:
        """Whether this is a column as it stands."""
        return isinstance(self.tree, ast.Name) and bool(self.columns)

    def criteria(self) -> list["Formula"]:
        """The parts that `and` joins."""
        if not (isinstance(self.tree, ast.BoolOp) and isinstance(self.tree.op, ast.And)):
            return [self]
        parts = (
            Formula(ast.unparse(node), node, tuple(name for name in self.columns if name in names_in(node)))
            for node in self.tree.values
        )
        return [criterion for part in parts for criterion in part.criteria()]


def is_name(text: str) -> bool:
    """Whether an option can only be a column's name."""
    return bool(re.fullmatch(r"[\w. ]*", text)) and not _KEYWORDS & set(text.lower().split())


def names_in(tree: ast.expr) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def unreadable(text: str) -> InputError:
    return InputError(
        f"{text!r} is neither a column nor an expression that can be worked out. Use columns, numbers, "
        f"quoted text, + - * / // % **, == != < <= > >=, in, and, or, not, pi and {', '.join(FUNCTIONS)}. "
        "Put an unusual column name in `backticks`."
    )


def _depth(tree: ast.AST) -> int:
    level, depth = [tree], 0
    while level := [child for node in level for child in ast.iter_child_nodes(node)]:
        depth += 1
    return depth


def _with_placeholders(text: str, sheet: Sheet, derived: Collection[str]) -> tuple[str, dict[str, str]]:
    """Swap each column's name, which may hold dots or spaces, for one that Python can parse."""
    used = [name for name in map(str.strip, sheet.header) if name.lower() in text.lower()]
    odd = [name for name in used if re.search(r"[^\W\d]", name) and not name.isidentifier()]
    names = "".join(f"{re.escape(name)}(?![\\w.])|" for name in sorted(odd, key=len, reverse=True))
    tokens = rf"""'[^']*'|"[^"]*"|`[^`]*`|(?<![\w.])(?:{names}[^\W\d][\w.]*)|&&?|\|\|?|~|!(?!=)"""
    placeholders: dict[str, str] = {}

    def swap(token: re.Match[str]) -> str:
        word, name = token.group(), token.group().strip("`")
        called = word in FUNCTIONS and text[token.end() :].lstrip().startswith("(")
        if word[0] in "'\"" or called:
            return word
        if word in _SYMBOLS or word.lower() in _KEYWORDS:
            return f" {_SYMBOLS.get(word, word.lower())} "
        if word.lower() in _CONSTANTS and word not in sheet.header:
            return repr(_CONSTANTS[word.lower()])
        if sheet.has(name):
            return placeholders.setdefault(name, f"_{len(placeholders)}")
        if name in derived:
            return name
        raise InputError(f"In {text!r}: {sheet.lacks(name)} Text to compare with goes in quotes.")

    source = re.sub(tokens, swap, text, flags=re.IGNORECASE)
    return source, {placeholder: name for name, placeholder in placeholders.items()}
