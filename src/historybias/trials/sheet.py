"""One table of a source, and how the names that a user gives find their columns in it."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Self

import pandas as pd

from historybias.common.errors import InputError
from historybias.common.wording import listed
from historybias.trials.cells import Column, fold, shown

MAX_ROWS = 20_000_000
# Pieces shorter than this are trials that were saved one at a time, not people or blocks.
SHORTEST_TABLE = 5
_POSITION = re.compile(r"column([1-9]\d{0,5})")


@dataclass(frozen=True)
class Sheet:
    """A table whose cells are not read until they are asked for.

    Attributes
    ----------
    name
        What messages call it: a file's name, then any worksheet or variable in square brackets.
    header
        The names of its columns.
    load
        Takes the positions of the columns to read, and of those among them that must stay text.
    first_row
        The number that the user sees beside the first row of data.
    repeated
        The columns that are one value from beside the table, repeated down it.
    vectors
        The length of its columns, if they are vectors that were only found side by side.
    preview
        Its first rows, if its columns have no names of their own.
    assumed
        What had to be assumed to read it, as sentences.
    """

    name: str
    header: Sequence[str]
    load: Callable[[Sequence[int], Collection[int]], list[Column]]
    first_row: int = 1
    repeated: Collection[str] = ()
    vectors: int = 0
    preview: Sequence[str] = ()
    assumed: Sequence[str] = ()

    @classmethod
    def of(cls, name: str, frame: pd.DataFrame) -> Self:
        """Wrap a DataFrame. Named levels of its index count as columns."""
        limit_rows(len(frame), name)
        levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
        table = frame.reset_index(levels) if levels else frame
        header = [str(column) for column in table.columns]
        return cls(name, header, lambda positions, _: [table.iloc[:, i] for i in positions])

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for i, name in enumerate(self.header):
            places.setdefault(name_key(name), []).append(i)
        return places | {"": []}

    def matches(self, column: str) -> list[int]:
        """The columns spelled exactly so, or so but for case, spaces and underscores, or at "column3"."""
        alike = self._places.get(name_key(column), [])
        if not alike and (at := _POSITION.fullmatch(name_key(column))) and int(at[1]) <= len(self.header):
            return [int(at[1]) - 1]
        return [i for i in alike if self.header[i] == column] or alike

    def locate(self, column: str) -> tuple[list[int], list[str]]:
        """The columns of this name and, for a name such as "response.angle", the fields inside the cells."""
        parts = column.split(".")
        for end in range(len(parts), 0, -1):
            found, fields = self.matches(".".join(parts[:end])), parts[end:]
            if found and all(re.fullmatch(r"\w+", field) for field in fields):
                return found, fields
        return [], []

    def has(self, column: str) -> bool:
        return bool(self.locate(column)[0])

    def lacks(self, column: str) -> InputError:
        """The refusal of a column that is not here."""
        if self.preview:
            return InputError(
                f"{self.name} has no column {column!r}: its columns have no names. It begins\n"
                + "".join(f"    {shown(row, 100)}\n" for row in self.preview)
                + f"Name the columns by position, from {self.header[0]} to {self.header[-1]}, as in "
                f'stimulus="{self.header[-2:][0]}".'
            )
        names = {name_key(name): shown(name) for name in self.header[:1000] if name.strip()}
        nearest = [names[key] for key in get_close_matches(name_key(column)[:100], names, n=6, cutoff=0)]
        hints = "".join(f" {sentence}" for sentence in self.assumed)
        return InputError(
            f"{self.name} has no column {column!r}. The nearest names are {listed(nearest)}.{hints}"
        )


def by_position(count: int) -> list[str]:
    return [f"column{i + 1}" for i in range(count)]


def limit_rows(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} has {rows:,} rows, and the limit is {MAX_ROWS:,}. Analyse it in parts.")


def name_key(name: str) -> str:
    """What is left of a column's name without case, spaces, underscores and quotes."""
    return re.sub(r"^#(?=.)|[_\"'\ufeff]", "", fold(name))
