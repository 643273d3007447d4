"""Data that describe themselves: a column named `historybias` holds the options to read them with."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from historybias.common.errors import InputError
from historybias.common.wording import listed
from historybias.trials.formats import file_sheets
from historybias.trials.request import items
from historybias.trials.sheet import Sheet
from historybias.trials.sources import Source, find_files, reading

DESCRIPTION = "historybias"
ESSENTIAL = ("stimulus", "response", "period")


def with_description(source: Source, options: Mapping[str, Any]) -> dict[str, Any]:
    """The data's own options, overruled by the user's. Selections, blocks, codes and flags add up."""
    found = {
        json.dumps(own, sort_keys=True): (name, own) for name, own in _found(source, options["encoding"])
    }
    if len(found) > 1:
        raise InputError(
            f"{listed([name for name, _ in found.values()], show=str)} describe different experiments in "
            f"their column {DESCRIPTION!r}. Read each experiment on its own."
        )
    name, own = next(iter(found.values()), ("", {}))
    if unknown := sorted(own.keys() - {*options, "given"}):
        raise InputError(f"{name} describes itself with {listed(unknown)}, which this version cannot read.")
    given = {key: value for key, value in options.items() if value is not False and items(value)}
    merged = {**options, **own, **given}
    if "where" in own and "where" in given:
        merged["where"] = f"({own['where']}) and ({given['where']})"
    merged |= {key: [*items(own.get(key)), *items(options[key])] for key in ("block", "missing", "flags")}
    if absent := [key for key in ESSENTIAL if merged[key] is None]:
        raise InputError(
            f"Give {', '.join(absent)} (in a command, {' '.join(f'--{key}' for key in absent)}). Stimulus "
            "and response name columns. The period is 180 for orientation, 360 for direction, or 'linear'. "
            "A study from `historybias task` needs none of these, once it has saved a trial."
        )
    return merged


def _found(source: Source, encoding: str | None) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each description in a source and its subfolders, and the name of its table."""
    if isinstance(source, pd.DataFrame):
        yield from _descriptions(Sheet.of("The DataFrame", source))
        return
    for file in find_files(source, deep=True):
        written = file.form in ("text", "json")  # UTF-16 has a zero beside each letter
        if file.form != "pickle" and (not written or DESCRIPTION.encode() in file.read().replace(b"\0", b"")):
            with reading(file.name):
                for sheet in file_sheets(file, DESCRIPTION, encoding):
                    yield from _descriptions(sheet)


def _descriptions(sheet: Sheet) -> Iterator[tuple[str, dict[str, Any]]]:
    if DESCRIPTION not in sheet.header:
        return
    place = sheet.header.index(DESCRIPTION)
    for text, cell in {str(cell): cell for cell in sheet.load([place], [place])[0].dropna()}.items():
        try:
            own = cell if isinstance(cell, dict) else json.loads(text) if text[:1] == "{" else None
        except (ValueError, RecursionError):
            raise InputError(f"{sheet.name} has a damaged description in column {DESCRIPTION!r}.") from None
        if own:
            yield sheet.name, own
