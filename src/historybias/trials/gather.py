"""Find a source's tables of trials, load their named columns, and leave the rest behind."""

import math
import re
from dataclasses import replace
from fnmatch import fnmatch
from functools import reduce

import numpy as np
import pandas as pd

from historybias.common.errors import InputError
from historybias.common.wording import counted, listed
from historybias.trials.cells import Column, field_of, is_empty, label
from historybias.trials.columns import COUNTER, Columns, Part
from historybias.trials.description import DESCRIPTION
from historybias.trials.formats import NotATableError, file_sheets
from historybias.trials.formula import Formula, is_name
from historybias.trials.labels import categorical
from historybias.trials.names import Origin, owners
from historybias.trials.request import LABEL_ROLES, Request
from historybias.trials.sheet import Sheet, limit_rows, name_key
from historybias.trials.sources import File, Source, find_files, reading, unread_folders

_COUNTS_TRIALS = re.compile(r"trials?(n|no|nr|num|number|count|counter)?|ntrial|(.*\.)?thisn")
# The roles of the fields of a file's name, by the user's pattern and by BIDS.
_PATTERN_ROLES = {"block": "block", "session": "block", "condition": "condition"}
_BIDS_ROLES = {"ses": "block", "task": "block", "run": "block"}


def gather(source: Source, request: Request) -> tuple[Columns, dict[str, object]]:
    """The request's columns, and which files they came from."""
    found = _Gathering(request)
    if isinstance(source, pd.DataFrame):
        if not len(source):
            raise InputError("The DataFrame is empty: it has no rows.")
        if request.names or request.tables:
            raise InputError(
                "names and tables apply to files, but the source is a DataFrame. Leave them out."
            )
        found.add(Sheet.of("The DataFrame", source), {})
        return Columns.of(found.parts, request, found.formulas, found.notes), {}
    for deep in (request.described, True):  # subfolders are read if a folder has no trials of its own
        files, skipped = find_files(source, deep), {}
        for file in files:
            try:
                found.add_file(file)
            except NotATableError as reason:
                if file.required:
                    raise
                skipped[file.name] = reason
        if found.parts:
            break
    else:
        raise max(
            skipped.values(), key=lambda x: "no column" in str(x), default=InputError("No file holds data.")
        )
    if not deep and (unread := unread_folders(source, files)):
        found.notes.append(f"Left {counted(unread, 'subfolder')} unread.")
    if found.skipped_sheets:
        found.notes.append(f"Skipped {counted(found.skipped_sheets, 'worksheet')} with no trials.")
    origin: dict[str, object] = {"files": len(files) - len(skipped)}
    origin["skipped_files"] = [] if request.described else list(skipped)
    if people_from := found.take_roles_from_names():
        origin["participants_from"] = people_from
    return Columns.of(found.parts, found.request, found.formulas, found.notes), origin


class _Gathering:
    """The tables of trials that have been found so far. The first decides how each option is parsed."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.parts: list[Part] = []
        self.origins: list[Origin] = []
        self.formulas: dict[str, Formula] = {}
        self.notes: list[str] = []
        self.rows = self.skipped_sheets = 0

    def add_file(self, file: File) -> None:
        """Add each of a file's tables of trials. Raise `NotATableError` if it has nothing like one."""
        added: dict[str, int] = {}
        lacking: list[tuple[Sheet, list[str]]] = []
        with reading(file.name):
            for sheet in file_sheets(
                file, " ".join([*self.request.texts(), DESCRIPTION]), self.request.encoding
            ):
                title = sheet.name.removeprefix(file.name)
                if not self._wanted(sheet, title, added):
                    continue
                if absent := self._absent(sheet):
                    lacking.append((sheet, absent))
                else:
                    self.origins.append(Origin.of(file, title, self.request.names))
                    added[sheet.name] = self.add(sheet, self.origins[-1].fields)
        # Settings beside the trials may share a name with them, as a list of the stimuli's levels does.
        shortest = min(added.values(), default=0) / 2
        if partial := [x for x in lacking if self._like_trials(*x) and not 0 < x[0].vectors < shortest]:
            raise _incomplete(file, partial, alone=file.required and not added)
        if added:
            self.skipped_sheets += len(lacking) if file.form == "workbook" else 0
        elif lacking:
            sheet, absent = max(lacking, key=lambda each: (each[0].vectors or math.inf, len(each[0].header)))
            raise NotATableError(_why_absent(sheet, absent[0]))
        else:
            which = f" named {listed(self.request.tables)}" if self.request.tables else ""
            raise NotATableError(f"{file.name} is empty: it holds no table{which}.")

    def _wanted(self, sheet: Sheet, title: str, added: dict[str, int]) -> bool:
        if self.request.described and DESCRIPTION not in sheet.header:
            return False
        # "[raw][2]" is a piece of the worksheet raw, and "[data][main]" is the variable data.main.
        paths = (title[1:-1], re.sub(r"(?<=\])\[\d+\]", "", title)[1:-1].replace("][", "."))
        if (
            title
            and (tables := self.request.tables)
            and not any(fnmatch(x, y) for x in paths for y in tables)
        ):
            return False
        # What lies inside one trial of a table, such as its mouse track, is no further table.
        starts = (found.start() for found in re.finditer(r"[\[({]\d", sheet.name))
        return not any(added.get(sheet.name[:end] + close) for end in starts for close in ("", "]"))

    def _absent(self, sheet: Sheet) -> list[str]:
        """The stimulus or response, if the sheet has no column for them. A value beside it is no column."""
        absent = []
        for text in self.request.texts("stimulus", "response"):
            try:
                names = [text] if is_name(text) else Formula.parse(text, sheet).columns
            except InputError:
                names = [text]
            found = [sheet.locate(name)[0] for name in names]
            if not all(found) or all(sheet.header[places[0]] in sheet.repeated for places in found):
                absent.append(text)
        return absent

    def _like_trials(self, sheet: Sheet, absent: list[str]) -> bool:
        numbered = any(sheet.has(text) and text not in sheet.repeated for text in self.request.texts("trial"))
        return (len(absent) == 1 or numbered) and not sheet.preview

    def add(self, sheet: Sheet, fields: dict[str, str]) -> int:
        """Load a table, and return its length. The `fields` of its name stand in for absent columns."""
        request = self.request
        if not self.formulas:
            whole = replace(sheet, header=[*sheet.header, *(key for key in fields if not sheet.has(key))])
            derived = [
                "error",
                "stimulus",
                "response",
                *filter(request.texts, ("choice", "feedback", "boundary")),
            ]
            self.formulas = {
                text: Formula.parse(text, whole, derived if role == "where" else (), role == "boundary")
                for role, texts in request.roles.items()
                for text in texts
            }
        self.parts.append(self._load(sheet, fields))
        self.notes += sheet.assumed
        self.rows += len(self.parts[-1])
        limit_rows(self.rows, "The study")
        return len(self.parts[-1])

    def _load(self, sheet: Sheet, fields: dict[str, str]) -> Part:
        places = {name: sheet.locate(name)[0] for each in self.formulas.values() for name in each.columns}
        if absent := [name for name in places if not places[name] and name not in fields]:
            raise sheet.lacks(absent[0])
        counters = [] if self.request.texts("trial") else _counters(sheet)
        positions = sorted({*counters, *(i for own in places.values() for i in own)})
        # Labels, and columns that are compared with quoted text, are read as written: 007 is not 7.
        labelled = self.request.texts(*LABEL_ROLES) + [
            text for text in self.formulas if {"'", '"'} & set(text)
        ]
        as_text = {i for text in labelled for name in self.formulas[text].columns for i in places[name]}
        loaded = dict(zip(positions, sheet.load(positions, as_text), strict=True))
        rows = len(loaded[positions[0]])
        cells = {
            name: self._column(sheet, name, [loaded[i] for i in own])
            if own
            else _constant(fields[name], rows)
            for name, own in places.items()
        }
        if not counters:
            return Part(sheet.name, sheet.first_row, cells | {COUNTER: pd.Series(np.full(rows, np.nan))}, "")
        finest = max(counters, key=lambda i: loaded[i].astype(str).nunique()) if counters[1:] else counters[0]
        return Part(sheet.name, sheet.first_row, cells | {COUNTER: loaded[finest]}, sheet.header[finest])

    def _column(self, sheet: Sheet, name: str, found: list[Column]) -> Column:
        """One column from those of a name, which must agree, and then any field inside its cells."""
        places, inner = sheet.locate(name)
        column = found[0]
        if len(found) > 1:
            last, *others = (
                x.astype(object).mask(is_empty(x, ())).map(label, na_action="ignore") for x in found[::-1]
            )
            if any((last.notna() & other.notna() & (last != other)).any() for other in others):
                # PsychoPy adds its own participant after that of a list, and each is the same throughout.
                if name not in self.request.texts("participant") or last.nunique() > 1:
                    raise InputError(
                        f"{sheet.name} has {len(found)} columns named {name!r}, which differ. Name the one "
                        f"that you mean by its position: {' or '.join(f'column{i + 1}' for i in places)}."
                    )
                self.notes.append(f"Of the columns named {name!r}, the last was taken.")
            column = reduce(lambda one, other: one.astype(object).where(one.notna(), other), others, last)
        if inner and len(column) and (column := field_of(column, inner)).isna().all():
            raise InputError(f"{sheet.lacks(name)} No cell holds a field {'.'.join(inner)!r} either.")
        return column

    def take_roles_from_names(self) -> str | None:
        """Add the blocks, conditions and people that the names give, and say where such people came from."""
        pattern, roles = self.request.names, dict(self.request.roles)
        for key, role in (_PATTERN_ROLES if pattern else _BIDS_ROLES).items():
            values, text = [origin.fields.get(key, "") for origin in self.origins], f"{{{key}}}"
            if len(set(values)) > 1 and key not in roles[role]:
                roles[role], self.formulas[text] = (text, *roles[role]), Formula.column(text)
                for part, value in zip(self.parts, values, strict=True):
                    part.cells[text] = _constant(value, len(part))
        self.request = replace(self.request, roles=roles)
        if roles["participant"]:
            if "participant" in self.origins[0].fields and roles["participant"] != ("participant",):
                raise InputError("Both names and participant say who responded. Leave it out of one of them.")
            return None
        people, people_from = owners(self.origins, pattern)
        for part, owner in zip(self.parts, people, strict=True):
            part.owner = owner
        return people_from


def _constant(value: str, rows: int) -> Column:
    return pd.Series(categorical(np.zeros(rows, dtype=np.int64), [value]))


def _counters(sheet: Sheet) -> list[int]:
    return [i for i, name in enumerate(sheet.header[:1000]) if _COUNTS_TRIALS.fullmatch(name_key(name))][:8]


def _why_absent(sheet: Sheet, text: str) -> str:
    try:
        Formula.parse(text, sheet)
    except InputError as refusal:
        return str(refusal)
    return str(replace(sheet, header=[x for x in sheet.header if x not in sheet.repeated]).lacks(text))


def _incomplete(file: File, partial: list[tuple[Sheet, list[str]]], alone: bool) -> InputError:
    """The refusal of tables that look like trials, though each lacks some columns that trials need."""
    (sheet, absent), *others = partial
    if other := next((x for x, lacks in others if x.name == sheet.name and lacks != absent), None):
        return InputError(
            f"In {sheet.name}, the stimuli and the responses are vectors of different lengths, "
            f"{sheet.vectors:,} and {other.vectors:,}. Cut the longer to the trials that were run."
        )
    message = _why_absent(sheet, absent[0])
    if others:
        message += f" Columns are also missing from {listed([x.name for x, _ in others], show=str)}."
    if not alone:
        mend = "move it out of the folder" if sheet.name == file.name else "name the others with tables"
        message += f" If it holds trials, name its columns as in the others. If not, {mend}."
    return InputError(message)
