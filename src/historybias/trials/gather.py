"""Gather the named columns from every table of a source, and leave the rest behind."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePosixPath

import pandas as pd

from historybias.common.errors import InputError
from historybias.trials.columns import Columns, Part
from historybias.trials.formats import file_sheets
from historybias.trials.formula import Formula
from historybias.trials.request import Request
from historybias.trials.sheet import Sheet, limit_rows
from historybias.trials.sources import File, Source, find_files

DESCRIPTION = "historybias"
_DERIVED = ("stimulus", "response", "choice", "feedback", "boundary")


def all_sheets(source: Source) -> Iterator[Sheet]:
    """Every table of a source and its subfolders."""
    if isinstance(source, pd.DataFrame):
        yield Sheet.of("The DataFrame", source)
        return
    for file in find_files(source, deep=True):
        with _reading(file):
            yield from file_sheets(file.path, file.name, DESCRIPTION)


def gather(source: Source, request: Request) -> Columns:
    """Read the request's columns. Files of a folder that hold neither stimulus nor response are skipped."""
    gathering = _Gathering(request)
    if isinstance(source, pd.DataFrame):
        if not len(source):
            raise InputError("The DataFrame is empty: it has no rows.")
        gathering.add(Sheet.of("The DataFrame", source), owner="1")
        return Columns(gathering.parts, gathering.formulas, request, {})
    files = find_files(source, deep=request.described)
    gathering.several = len(files) > 1
    refusals = {file.name: refusal for file in files if (refusal := gathering.add_file(file))}
    if not gathering.parts:
        raise next(iter(refusals.values()))
    counts = {
        "files": len(files) - len(refusals),
        "skipped_files": [] if request.described else list(refusals),
    }
    return Columns(gathering.parts, gathering.formulas, request, counts)


class _Gathering:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.several = False
        self.parts: list[Part] = []
        self.formulas: dict[str, Formula] = {}
        self.rows = 0

    def add_file(self, file: File) -> InputError | None:
        """Add each of a file's tables of trials. If it has none and may be skipped, return the reason."""
        before, near = len(self.parts), []
        refusal = InputError(f"{file.name} is empty: it holds no table with named columns.")
        with _reading(file):
            # A description's cells repeat the request's words, and would pass for the header.
            named = DESCRIPTION if self.request.described else " ".join(self.request.texts())
            for sheet in file_sheets(file.path, file.name, named):
                if self.request.described and DESCRIPTION not in sheet.header:
                    continue
                lacking = self._lacking(sheet)
                if not lacking:
                    self.add(sheet, owner=str(PurePosixPath(file.name).with_suffix("")))
                    continue
                refusal = lacking[0]
                near += lacking if len(lacking) == 1 else []
        added = self.parts[before:]
        if len(added) > 1:
            for part in added:
                part.owner = re.sub(r"\.\w+(?=\[)", "", part.name, count=1)
        if added:
            return None
        if near and not file.required and self.several:
            raise InputError(
                f"{near[0]} If it holds no trials, move it, or give a pattern that leaves it out."
            )
        if file.required:
            raise near[0] if near else refusal
        return near[0] if near else refusal

    def _lacking(self, sheet: Sheet) -> list[InputError]:
        """Why the sheet has no stimuli or no responses. One trial's, beside its mouse track, do not count."""
        own = replace(sheet, header=[name for name in sheet.header if name not in sheet.repeated])
        refusals = []
        for text in self.request.texts("stimulus", "response"):
            try:
                if all(not own.matches(name) for name in Formula.parse(text, sheet).columns):
                    refusals.append(own.lacks(text))
            except InputError as refusal:
                refusals.append(refusal)
        return refusals

    def add(self, sheet: Sheet, owner: str) -> None:
        if not self.formulas:
            derived = ["error", *(role for role in _DERIVED if self.request.texts(role))]
            self.formulas = {
                text: Formula.parse(text, sheet, derived * (role == "where"), constant=role == "boundary")
                for role, texts in self.request.roles.items()
                for text in texts
            }
        where = {name: sheet.position(name) for formula in self.formulas.values() for name in formula.columns}
        labelled = [self.formulas[text] for text in self.request.label_texts() if text in self.formulas]
        positions = sorted(set(where.values()))
        loaded = sheet.load(positions, {where[name] for formula in labelled for name in formula.columns})
        cells = {name: loaded[positions.index(position)] for name, position in where.items()}
        self.parts.append(Part(sheet.name, owner, sheet.first_row, cells))
        self.rows += len(loaded[0])
        limit_rows(self.rows, "The study")


@contextmanager
def _reading(file: File) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each format's library has its own exceptions for a damaged file
        reason = error.strerror if isinstance(error, OSError) and error.strerror else str(error).strip()
        raise InputError(
            f"{file.name} cannot be read ({reason[:200] or type(error).__name__}). Check that it is a whole "
            "table of trials, in the format that its name ends with."
        ) from error
