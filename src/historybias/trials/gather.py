"""Gather the named columns from every table of a source, and leave the rest behind."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatch

import pandas as pd

from historybias.common.errors import InputError
from historybias.common.json_format import FILE_NAME
from historybias.common.wording import counted, listed
from historybias.trials.columns import Columns
from historybias.trials.formats import NotATableError, file_sheets
from historybias.trials.formula import Formula, is_name
from historybias.trials.names import Origin, owners
from historybias.trials.parts import Part, constant, load_part
from historybias.trials.request import Request
from historybias.trials.sheet import Sheet, limit_rows
from historybias.trials.sources import File, Source, find_files, locations, reading

DESCRIPTION = "historybias"
_DERIVED = ("stimulus", "response", "choice", "feedback", "boundary")


def all_sheets(source: Source, encoding: str | None) -> Iterator[Sheet]:
    """Every table of a source and its subfolders that may have a description."""
    if isinstance(source, pd.DataFrame):
        yield Sheet.of("The DataFrame", source)
        return
    for file in find_files(source, deep=True):
        if file.form in ("text", "json") and DESCRIPTION.encode() not in file.read().replace(b"\0", b""):
            continue
        with reading(file.name):
            yield from () if file.form == "pickle" else file_sheets(file, DESCRIPTION, encoding)


def gather(source: Source, request: Request) -> Columns:
    """Read the request's columns. A folder's subfolders are read if it has no trials of its own."""
    gathering = _Gathering(request)
    if isinstance(source, pd.DataFrame):
        if not len(source):
            raise InputError("The DataFrame is empty: it has no rows.")
        if request.names or request.tables:
            raise InputError(
                "names and tables apply to files, but the source is a DataFrame. Leave them out."
            )
        gathering.add(Sheet.of("The DataFrame", source), {})
        return Columns(gathering.parts, gathering.formulas, request, {}, gathering.notes)
    refusals: dict[str, InputError] = {}
    for deep in (request.described, True):
        files = find_files(source, deep)
        refusals = {file.name: refusal for file in files if (refusal := gathering.add_file(file))}
        if gathering.parts:
            break
    else:
        raise max(
            refusals.values(), key=lambda x: "no column" in str(x), default=InputError("No file holds data.")
        )
    folders = [] if deep else [x for path in locations(source) for x in path.glob("[!.]*/") if x.is_dir()]
    searched = {file.path.parent.resolve() for file in files} if folders else set()
    searched |= {parent for folder in searched for parent in folder.parents}
    if unread := sum(x.resolve() not in searched and not (x / FILE_NAME).exists() for x in folders):
        gathering.notes.append(f"Left {counted(unread, 'subfolder')} unread.")
    counts = {"files": len(files) - len(refusals), "skipped_files": [] if request.described else [*refusals]}
    return gathering.named_from_files(counts)


class _Gathering:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.parts: list[Part] = []
        self.origins: list[Origin] = []
        self.formulas: dict[str, Formula] = {}
        self.notes: list[str] = []
        self.rows = self.skipped_sheets = 0

    def add_file(self, file: File) -> InputError | None:
        """Add each of a file's tables of trials. If it has none and may be skipped, return the reason."""
        added: dict[str, int] = {}
        lacking: list[tuple[Sheet, list[str]]] = []
        try:
            with reading(file.name):
                for sheet in filter(lambda sheet: self._wanted(file, sheet, added), self._sheets(file)):
                    if absent := self._absent(sheet):
                        lacking.append((sheet, absent))
                        continue
                    self.origins.append(Origin(file, sheet.name.removeprefix(file.name)))
                    added[sheet.name] = self.add(sheet, self.origins[-1].fields(self.request.names))
        except NotATableError as refusal:
            if file.required:
                raise
            return refusal
        # Settings beside the trials may share a name with them, as a list of the stimuli's levels does.
        shortest = min(added.values(), default=0) / 2
        partial = [
            (x, absent) for x, absent in lacking if self._partial(x, absent) and not 0 < x.vectors < shortest
        ]
        if partial:
            raise self._incomplete(file, partial, alone=file.required and not added)
        if added:
            self.skipped_sheets += len(lacking) * (file.form == "workbook")
            return None
        reason = InputError(
            f"{file.name} is empty: it holds no table{' of those in tables' * bool(self.request.tables)}."
        )
        if lacking:
            sheet, absent = max(lacking, key=lambda each: (each[0].vectors or math.inf, len(each[0].header)))
            reason = self._why(sheet, absent[0])
        if file.required:
            raise reason
        return reason

    def _sheets(self, file: File) -> Iterator[Sheet]:
        named = " ".join([*self.request.texts(), DESCRIPTION])
        return file_sheets(file, named, self.request.encoding)

    def _wanted(self, file: File, sheet: Sheet, added: dict[str, int]) -> bool:
        """What lies inside one trial of a table, such as its mouse track, is no further table."""
        if self.request.described and DESCRIPTION not in sheet.header:
            return False
        title = sheet.name.removeprefix(file.name)
        if title and self.request.tables and not any(fnmatch(title[1:-1], x) for x in self.request.tables):
            return False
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

    def _partial(self, sheet: Sheet, absent: list[str]) -> bool:
        """Whether a table looks like trials, though it lacks a column that they need."""
        own = [text for text in self.request.texts("trial") if sheet.has(text) and text not in sheet.repeated]
        return (len(absent) == 1 or bool(own)) and not sheet.preview

    def _why(self, sheet: Sheet, text: str) -> InputError:
        try:
            Formula.parse(text, sheet)
        except InputError as refusal:
            return refusal
        return replace(sheet, header=[x for x in sheet.header if x not in sheet.repeated]).lacks(text)

    def _incomplete(self, file: File, partial: list[tuple[Sheet, list[str]]], alone: bool) -> InputError:
        (sheet, absent), *others = partial
        if other := next((x for x, lacks in others if x.name == sheet.name and lacks != absent), None):
            return InputError(
                f"In {sheet.name}, the stimuli and the responses are vectors of different lengths, "
                f"{sheet.vectors:,} and {other.vectors:,}. Cut the longer to the trials that were run."
            )
        message = str(self._why(sheet, absent[0]))
        if others:
            message += f" Columns are also missing from {listed([x.name for x, _ in others], show=str)}."
        if not alone:
            mend = "move it out of the folder" if sheet.name == file.name else "name the others with tables"
            message += f" If it holds trials, name its columns as in the others. If not, {mend}."
        return InputError(message)

    def add(self, sheet: Sheet, fields: dict[str, str]) -> int:
        """Load a table's named columns, with the `fields` of its name as further ones. Return its length."""
        request = self.request
        if not self.formulas:
            whole = replace(sheet, header=[*sheet.header, *(key for key in fields if not sheet.has(key))])
            derived = ["error", *filter(request.texts, _DERIVED)]
            self.formulas = {
                text: Formula.parse(text, whole, derived * (role == "where"), constant=role == "boundary")
                for role, texts in request.roles.items()
                for text in texts
            }
        self.parts.append(load_part(sheet, fields, self.formulas, request, self.notes))
        self.notes += sheet.assumed
        self.rows += len(self.parts[-1])
        limit_rows(self.rows, "The study")
        return len(self.parts[-1])

    def named_from_files(self, counts: dict[str, object]) -> Columns:
        """The columns, with what the names say of participant, block and condition."""
        request, pattern = self.request, self.request.names
        fields = [origin.fields(pattern) for origin in self.origins]
        roles = {"block": "block", "session": "block", "condition": "condition"} if pattern else {}
        roles |= {} if pattern else dict.fromkeys(("ses", "task", "run"), "block")
        for key, role in roles.items():
            values = [own.get(key, "") for own in fields]
            if len(set(values)) > 1 and key not in request.texts(role):
                text = f"{{{key}}}"
                for part, value in zip(self.parts, values, strict=True):
                    part.cells[text] = constant(value, len(part))
                self.formulas[text] = Formula.column(text)
                request = replace(request, roles={**request.roles, role: (text, *request.roles[role])})
        if not request.texts("participant"):
            people, counts["participants_from"] = owners(self.origins, pattern)
            for part, owner in zip(self.parts, people, strict=True):
                part.owner = owner
        elif pattern and "participant" in fields[0] and request.texts("participant") != ["participant"]:
            raise InputError("Both names and participant say who responded. Leave it out of one of them.")
        if self.skipped_sheets:
            self.notes.append(f"Skipped {counted(self.skipped_sheets, 'worksheet')} with no trials.")
        return Columns(self.parts, self.formulas, request, counts, self.notes)
