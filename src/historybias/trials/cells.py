"""Cells as numbers or as labels, however a spreadsheet or a locale wrote them."""

import ast
import json
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError

Column: TypeAlias = "pd.Series[Any]"

BLANKS = {"", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", "undefined", "[]", "."}
BLANKS |= {"#div/0!", "#value!", "#num!", "#ref!"}  # as in a workbook, where an error is an empty cell
_NO_LABEL = {"", "NA", "NaN", "nan", "#N/A"}
# Python writes a NumPy number with its type, and people write angles with their sign.
_WRAPPED = r"^(?:np\.\w+|numpy\.\w+|array|tensor)\((.*)\)$"
_DEGREES = "([0-9.]) ?(?:\u00b0|\u00ba|deg|degrees)$"
_TRUTHS = {"true": "1", "false": "0"}
# Spaces and apostrophes only ever group thousands. A point or a comma may do either job.
_GROUPING = "[ '\u2019\u00a0\u202f](\\d{3})\\b"
_WITH_POINT = r"[+-]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?"
_WITH_COMMA = r"[+-]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]*)?|,[0-9]+)(?:e[+-]?[0-9]+)?"


def to_numbers(
    column: Column, place: Callable[[int], str], blanks: Collection[str] = (), truths: bool = False
) -> tuple[Floats, Bools]:
    """A column's numbers, NaN where there is none, and which cells hold text instead.

    `place` names a row for a message. `blanks` are more words for an empty cell. With `truths`, true is 1.
    """
    if column.dtype.kind in "iuf" or (truths and column.dtype.kind == "b"):
        numbers, text = column.to_numpy(dtype=np.float64, na_value=np.nan), np.zeros(len(column), dtype=bool)
    else:
        numbers, text = _from_text(column, place, blanks, truths)
    _refuse_split_thousands(numbers, place)
    return numbers, text


def _refuse_split_thousands(numbers: Floats, place: Callable[[int], str]) -> None:
    """Values such as 870, 960, 1.705 and 1.693 are in the hundreds and thousands, with a mark between."""
    fractional = numbers > np.floor(numbers)
    if not fractional.any() or not 1 < numbers[fractional].min() <= numbers[fractional].max() < 100:
        return
    thousandths = np.round(numbers[fractional] * 1000, 6)
    hundreds = np.unique(numbers[(numbers >= 100) & (numbers < 999)])
    small = np.count_nonzero((numbers < 100) & ~fractional)  # as in a series such as 1.875, ... 15, ... 480
    if (
        len(hundreds) >= 3
        and small <= len(numbers) / 20
        and not (thousandths % 1).any()
        and (thousandths % 100).any()
    ):
        row = int(fractional.argmax())
        raise InputError(
            f"{place(row)} holds {numbers[row]:.3f} among whole numbers in the hundreds, so its mark could "
            "set off decimals or thousands. Save the column with no thousands separator."
        )


def _from_text(
    column: Column, place: Callable[[int], str], blanks: Collection[str], truths: bool
) -> tuple[Floats, Bools]:
    codes, values = _distinct(column)
    written = pd.Series([*map(str, values), ""], dtype="string[pyarrow]")
    words = written.str.strip().str.lower().str.replace(_WRAPPED, r"\1", regex=True)
    blank = words.isin(BLANKS | {word.strip().lower() for word in blanks}).to_numpy(dtype=bool)
    blank = blank | words.str.match(r"<[a-z!]").to_numpy(dtype=bool)  # a screen of HTML
    words = words.str.replace(_DEGREES, r"\1", regex=True)
    # PsychoPy brackets a single value, and Excel marks a number kept as text with an apostrophe.
    words = words.str.strip("[]\"' ").str.replace("\u2212", "-").mask(blank, "")
    words = words.replace(_TRUTHS) if truths else words
    words = words.str.replace(_GROUPING, r"\1", regex=True)
    numbers = _parse(words, lambda i: f"{place(int(np.argmax(codes == i)))} holds {written[i]!r}")
    return numbers[codes], (np.isnan(numbers) & ~blank)[codes]


def _parse(words: Column, cell: Callable[[int], str]) -> Floats:
    """Read a column with the one decimal mark that suits all its numbers."""
    point, comma = (words.str.fullmatch(form).to_numpy(dtype=bool) for form in (_WITH_POINT, _WITH_COMMA))
    only_point, only_comma = point & ~comma, comma & ~point
    if only_point.any() and only_comma.any():
        raise InputError(
            f"{cell(int(only_comma.argmax()))}, but {cell(int(only_point.argmax()))}. "
            "Use one decimal mark throughout the column."
        )
    commas = point & words.str.contains(",", regex=False).to_numpy(dtype=bool)
    if commas.any() and not (only_point.any() or only_comma.any()):
        raise InputError(
            f"{cell(int(commas.argmax()))}, where the comma could mark decimals or thousands. "
            "Save the column with a decimal point and no thousands separator."
        )
    if only_comma.any():
        plain = words.str.replace(".", "", regex=False).str.replace(",", ".", regex=False)
    else:
        plain = words.str.replace(",", "", regex=False)
    return np.asarray(plain.where(point | comma, "nan").astype("float64[pyarrow]").astype(float), np.float64)


def text_advice(cell: str, name: str, rare: bool, truths: bool) -> str:
    """What to do about text among numbers. Only a rare word, with no number in it, may be a code.

    With `truths`, the option may be true or false.
    """
    column = name if name.replace(".", "_").isidentifier() else f"`{name}`"
    inside = _parsed(cell)
    if isinstance(inside, dict) and inside:
        return f'Name the field that you mean, such as "{name}.{shown(str(next(iter(inside))))}".'
    if isinstance(inside, list | tuple):
        return f'To take one of its values, name "{name}.first" or "{name}.last".'
    if re.search(r"\d", cell):
        systematic = f'If the number inside such text is the value, use "number({column})".'
        return "Correct it, or leave the cell empty." if rare else systematic
    if rare and re.fullmatch(r"[\w ?#/!.*-]{1,20}", cell):
        return f"Correct it or, if it stands for no value, declare it with missing={cell!r}."
    if truths:
        return (
            f'Name another column, or compare it with quoted text, as in "{column} == {shown(cell, 20)!r}".'
        )
    return "Name another column or, if such rows are not trials, leave them out with where."


def field_of(column: Column, fields: Sequence[str]) -> Column:
    """A field of cells that hold an object or a list, or the text of one."""

    def inside(cell: Any) -> Any:
        for field in fields:
            cell = _parsed(cell) if isinstance(cell, str) else cell
            if isinstance(cell, dict):
                cell = cell.get(
                    field, next((x for key, x in cell.items() if fold(str(key)) == fold(field)), None)
                )
            elif isinstance(cell, list | tuple | np.ndarray) and len(cell) and field in ("first", "last"):
                cell = cell[0 if field == "first" else -1]
            else:
                return None
        return cell

    return pd.Series([inside(cell) for cell in column], dtype=object).infer_objects()


def _parsed(text: str) -> Any:
    """The value of JSON, or of a literal as Python prints it."""
    for parse in (json.loads, ast.literal_eval) if text.lstrip()[:1] in ("{", "[", "(") else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(text)
    return None


def is_empty(column: Column, blanks: Collection[str]) -> Bools:
    """Which cells hold nothing, or one of the `blanks`."""
    if column.dtype.kind in "iufb":
        return np.asarray(column.isna())
    codes, labels = to_labels(column, verbatim=False)
    return np.array(
        [name is None or name in blanks or name in ("null", "undefined") for name in labels], dtype=bool
    )[codes]


def to_labels(column: Column, verbatim: bool) -> tuple[Ints, list[str | None]]:
    """Each cell's index into a list of labels, which has None for no label and may repeat one.

    With `verbatim`, a label such as NA is somebody's initials and not a gap.
    """
    codes, values = _distinct(column)
    gaps = {""} if verbatim else _NO_LABEL
    labels = [None if (text := label(value)) in gaps else text for value in values]
    return codes, [*labels, None]


def label(value: object) -> str:
    """A value as text. 2, 2.0 and "2,0" are one label, and "007" stays as it is."""
    if isinstance(value, float | np.floating):
        return str(int(value)) if float(value).is_integer() else f"{float(str(value)):.12g}"
    text = str(value).strip()
    if re.fullmatch(r"-?(\d\.\d{6,}e[+-]\d\d|\d+\.\d{14,})", text):  # as programs write a number in full
        return label(float(text))
    if decimal := re.fullmatch(r"(-?\d+)[.,](\d+)", text):
        whole, fraction = decimal.groups()
        return whole if fraction in ("0", "00") else f"{whole}.{fraction}"
    return text


@lru_cache(2**16)
def fold(text: str) -> str:
    """What is left of text without case, spaces and Unicode's several forms of one letter."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def meaning(text: str) -> str:
    """As `fold`, and the same for 0.5 and 0.50."""
    number = as_number(text) if "." in text else None
    return fold(text) if number is None else label(number)


def shown(text: str, most: int = 60) -> str:
    """The start of some text from a file, fit to print."""
    legible = re.sub(r"\\x[0-9a-f]{2}", "?", text[:most])
    return "".join(x if x.isprintable() else " " if x.isspace() else "?" for x in legible)


def natural_order(text: str) -> tuple[float, list[str | int], str]:
    """A sort key that puts numbers first, by value, and P2 before P10."""
    value = as_number(text)
    parts = re.split(r"(\d{1,30})", text.casefold())
    return math.inf if value is None else value, [int(p) if i % 2 else p for i, p in enumerate(parts)], text


def as_number(value: object) -> float | None:
    """The finite number that a value is or spells, if any."""
    try:
        number = float(value if isinstance(value, Real) else str(value))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _distinct(column: Column) -> tuple[Ints, list[object]]:
    """Each cell's index into the distinct values, or -1 if it is empty."""
    if column.dtype == object:  # JSON and MATLAB cells may be lists, which cannot be hashed
        column = column.map(str, na_action="ignore")
    codes, values = pd.factorize(column)
    return codes.astype(np.int64, copy=False), list(values.to_numpy())
