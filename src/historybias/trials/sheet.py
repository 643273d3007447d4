"""One table of a source, and how the names that a user gives find their columns in it."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Self, TypeAlias

import pandas as pd

from historybias.common.errors import InputError
from historybias.common.wording import listed

Column: TypeAlias = "pd.Series[Any]"

MAX_ROWS = 20_000_000
TITLE_ROWS = 100


@dataclass(frozen=True)
class Sheet:
    """A table whose cells are not read until they are asked for.

    Attributes
    ----------
    name
        What messages call it: a file's name, then any worksheet or variable.
    header
        The names of its columns.
    load
        Takes the positions of the columns to read, and of those among them that must stay text.
    first_row
        The number that the user sees beside the first row of data.
    repeated
        The columns that are one value from beside the table, repeated down it.
    """

    name: str
    header: Sequence[str]
    load: Callable[[Sequence[int], Collection[int]], list[Column]]
    first_row: int = 1
    repeated: Collection[str] = ()

    @classmethod
    def of(cls, name: str, frame: pd.DataFrame, first_row: int = 1) -> Self:
        """Wrap a DataFrame. Named levels of its index count as columns."""
        limit_rows(len(frame), name)
        levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
        table = frame.reset_index(levels) if levels else frame
        header = [str(column) for column in table.columns]
        return cls(name, header, lambda positions, _: [table.iloc[:, i] for i in positions], first_row)

    def matches(self, column: str) -> list[int]:
        """The columns spelled exactly so or, failing that, so but for case, spaces and underscores."""
        exact = [i for i, name in enumerate(self.header) if name == column]
        return exact or [i for i, name in enumerate(self.header) if _key(name) == _key(column) != ""]

    def position(self, column: str) -> int:
        """The one column of this name."""
        found = self.matches(column)
        if not found:
            raise self.lacks(column)
        if len(found) > 1:
            raise InputError(
                f"{self.name} has {len(found)} columns named {column!r} (columns "
                f"{', '.join(str(i + 1) for i in found)}). Rename all but the one that you mean."
            )
        return found[0]

    def lacks(self, column: str) -> InputError:
        """The refusal of a column that is not here."""
        names = {_key(name): name[:60] for name in self.header if name.strip()}
        nearest = [names[key] for key in get_close_matches(_key(column), names, n=6, cutoff=0)]
        return InputError(f"{self.name} has no column {column!r}. The nearest names are {listed(nearest)}.")


def header_row(lines: Sequence[str], named: str) -> int:
    """Which of a file's first lines is the header: the one that holds most of the words in `named`."""
    wanted = _words(named)

    def fit(row: int) -> tuple[int, int]:
        # A title may mention the columns too, but it fills fewer cells.
        cells = re.split(r"[,;\t|]", lines[row])
        return len(wanted & _words(lines[row])), sum(1 for cell in cells if _words(cell))

    return max(range(len(lines)), key=fit)


def limit_rows(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} has {rows:,} rows, and the limit is {MAX_ROWS:,}. Analyse it in parts.")


def _key(name: str) -> str:
    return re.sub(r"[\s_\"'\ufeff]", "", name).casefold()


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text.casefold()))
