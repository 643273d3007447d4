"""Decide which rows are trials, and build `Trials` from them."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.trials.checks import check
from historybias.trials.checks.sequence import order_fault
from historybias.trials.choices import refuse_right_or_wrong
from historybias.trials.columns import Columns
from historybias.trials.formula import is_true
from historybias.trials.joining import join_rows
from historybias.trials.labels import crossed, merge, one_spelling, take
from historybias.trials.order import Timeline, by_numbers, by_rows, read_counter
from historybias.trials.parts import COUNTER
from historybias.trials.privacy import aliases, unaddressed
from historybias.trials.selection import criteria
from historybias.trials.sheet import name_key
from historybias.trials.summary import summary
from historybias.trials.table import Trials

MAX_PARTICIPANTS = 100_000
MAX_CONDITIONS = 100


def assemble(columns: Columns) -> Trials:
    """Build the trials and check them."""
    study = _Study(columns)
    columns, request = study.columns, columns.request
    timeline, rows = study.in_time_order()
    table = {name: _take(values, rows) for name, values in study.table.items()}
    table["run"] = timeline.run
    if request.space.log:  # so that where="response > 0" is a way round responses with no logarithm
        table["response"][~table["selected"] & (table["response"] <= 0)] = np.nan
    factors = _add_conditions(table, study, rows)
    moderators, inducers = (_add_numbers(table, study, rows, role) for role in ("moderator", "inducer"))
    settings = request.settings() | columns.origin | _add_choices(table, study, rows)
    settings["criteria"] = criteria(columns, study.candidates)
    _limit(table["participant"], MAX_PARTICIPANTS, "participants", "Check the participant column.")
    frame = pd.DataFrame(table, copy=False)
    trials = Trials(frame, request.space, factors, moderators, inducers, study.dropped, None, settings)
    check(trials, columns, rows)
    _hide_addresses(frame, columns.notes)
    settings["summary"] = unaddressed(summary(trials, columns, rows))
    return replace(
        trials,
        factors=_for_results(factors),
        moderators=_for_results(moderators),
        inducers=_for_results(inducers),
        order_fault=order_fault(trials, timeline.repeat, study.unsorted),
    )


def _hide_addresses(table: pd.DataFrame, notes: list[str]) -> None:
    labelled = {
        name: x.cat.categories for name, x in table.items() if isinstance(x.dtype, pd.CategoricalDtype)
    }
    if rename := aliases(label for labels in labelled.values() for label in labels):
        for name in labelled:
            table[name] = table[name].cat.rename_categories(rename)
        notes.append("E-mail addresses were replaced by 'address 1' and so on, in alphabetical order.")


def _add_choices(table: dict[str, Any], study: "_Study", rows: Ints) -> dict[str, object]:
    """Add the choice and the feedback, and return how each was coded."""
    columns = study.columns
    codings: dict[str, object] = {}
    for role in filter(columns.request.texts, ("choice", "feedback")):
        signs, codings[f"{role}_coding"] = columns.coded(role, study.strict & study.kept)
        table[role] = signs[rows]
    if len(codings) == 2:
        refuse_right_or_wrong(table["choice"], table["feedback"], columns.sides()[rows], columns.request)
    return codings


class _Study:
    """Every row's values, and which rows are kept as trials."""

    def __init__(self, columns: Columns) -> None:
        if not columns.rows:
            raise InputError(f"{columns.parts[0].name} is empty: it has a header but no rows.")
        _refuse_unused_codes(columns)
        columns.people = _participants(columns, strict=False).codes.astype(np.int64)
        columns, self.dropped = join_rows(columns)
        self.columns, texts = columns, columns.request.texts
        self.kept = np.ones(columns.rows, dtype=bool)
        self.unsorted = ""
        self.table: dict[str, Any] = {}
        stimulus, selected = self._stimuli_and_selection()
        # Text is a fault only in a trial to be analysed: other screens log key names in the same columns.
        self.strict: Bools = selected & ~np.isnan(stimulus)
        response = columns.numbers("response", texts("response")[0], self.strict)
        self.unknown: Bools = np.isnan(stimulus)
        if self.unknown.any():  # a trial without a stimulus is told from other screens by a number
            formulas = [columns.formulas[text] for text in texts("stimulus", "response")]
            numeric = [
                np.all([~np.isnan(columns.written(x)) for x in own.columns], axis=0) for own in formulas
            ]
            self.unknown &= np.any([*numeric, ~np.isnan(response)], axis=0)
        self._drop("no stimulus", self.unknown, f"a stimulus in {texts('stimulus')[0]!r}")
        self._drop("not a trial", np.isnan(stimulus), f"a stimulus in {texts('stimulus')[0]!r}")
        self.table |= {
            "participant": _participants(columns, self.strict),
            "stimulus": stimulus,
            "response": response,
        }
        if blocks := [columns.labels("block", text, self.strict) for text in texts("block")]:
            self.table["block"] = crossed(blocks, gap="none")
        for role in ("trial", "boundary"):
            for text in texts(role):
                self.table[role] = columns.numbers(role, text, self.strict)
        for text in texts("trial"):
            self._drop("no trial number", np.isnan(self.table["trial"]), f"a trial number in {text!r}")
            if columns.request.described:  # a browser sends a row again if the first answer is lost
                self._drop("sent twice", pd.DataFrame(self.table).duplicated().to_numpy(), "a trial")
        self.table["selected"] = selected
        self.candidates = np.flatnonzero(self.kept)
        for text in texts("where"):
            who = self.table["participant"].codes
            self._drop("not selected by where", ~np.isin(who, who[selected & self.kept]), f"{text!r} true")

    def _stimuli_and_selection(self) -> tuple[Floats, Bools]:
        columns, texts = self.columns, self.columns.request.texts
        selected = np.ones(columns.rows, dtype=bool)
        for text in texts("where"):
            shown = ~np.isnan(columns.numbers("stimulus", texts("stimulus")[0], strict=False))
            selected = is_true(columns.numbers("where", text, shown))
        return columns.numbers("stimulus", texts("stimulus")[0], selected), selected

    def _drop(self, reason: str, rows: Bools, needed: str) -> None:
        if count := int(np.count_nonzero(rows & self.kept)):
            self.dropped[reason] = self.dropped.get(reason, 0) + count
            self.kept &= ~rows
        if not self.kept.any():
            raise InputError(f"There are no trials to analyse: no row has {needed}.")

    def in_time_order(self) -> tuple[Timeline, Ints]:
        """The timeline of the kept rows, and their numbers among all rows in that order."""
        rows = np.flatnonzero(self.kept)
        who = self.table["participant"].codes.astype(np.int64)
        session = (who * len(self.columns.parts) + self.columns.tables)[rows]
        block = self.table["block"].codes[rows].astype(np.int64) if "block" in self.table else 0 * rows
        if "trial" in self.table:
            timeline = by_numbers(session, block, self.table["trial"][rows])
        else:
            lost = np.cumsum(self.unknown, dtype=np.int64)[rows] + self._counted_gaps(rows, session)
            timeline = by_rows(session, block, lost)
        return timeline, rows[timeline.order]

    def _counted_gaps(self, rows: Ints, session: Ints) -> Ints:
        """How many gaps a counter that nobody named shows before each row. It may also show sorting."""
        columns = self.columns
        if not any(part.counter for part in columns.parts):
            return 0 * rows
        try:
            unsorted, gaps = read_counter(session, columns.written(COUNTER)[rows])
        except InputError:  # it holds something other than a count
            return 0 * rows
        if unsorted is not None:
            part = columns.parts[columns.tables[rows[unsorted]]]
            self.unsorted = part.counter
        elif gaps.any():
            name = columns.parts[columns.tables[rows[gaps.argmax()]]].counter
            columns.notes.append(f"History breaks where {name!r} skips a number.")
        return np.cumsum(gaps, dtype=np.int64)


def _participants(columns: Columns, strict: Bools | bool) -> pd.Categorical:
    named = {x: columns.labels("participant", x, strict) for x in columns.request.texts("participant")}
    for text, labels in named.items():
        if (nameless := strict & (labels.codes < 0)).any():
            place = columns.place(text, int(nameless.argmax()))
            raise InputError(f"{place} is empty. Fill in the participant on every trial.")
    if named:
        return crossed(list(named.values()), gap=None)
    owners = merge([(columns.tables, [part.owner for part in columns.parts])])
    return one_spelling(owners, columns.tables, "participant", columns.notes)


def _refuse_unused_codes(columns: Columns) -> None:
    used = {name_key(name) for formula in columns.formulas.values() for name in formula.columns}
    for name, _ in columns.request.column_codes:
        if name_key(name) not in used:
            raise InputError(f"missing gives a code for {name!r}, but no other option names that column.")


def _take(values: Any, rows: Ints) -> Any:
    return take(values, rows) if isinstance(values, pd.Categorical) else values[rows]


def _add_conditions(table: dict[str, Any], study: _Study, rows: Ints) -> dict[str, str]:
    texts = study.columns.request.texts("condition")
    names = {text: f"condition_{i + 1}" if len(texts) > 1 else "condition" for i, text in enumerate(texts)}
    advice = "For a continuous quantity, use moderator instead of condition."
    for text, name in names.items():
        table[name] = take(study.columns.labels("condition", text, study.strict), rows)
        if not len(table[name].categories):
            raise InputError(f"The condition {text!r} is empty on every trial. Name another column.")
        _limit(table[name], MAX_CONDITIONS, f"values of {text!r}", advice)
    if len(texts) > 1:
        table["condition"] = crossed([table[name] for name in names.values()], gap=None)
        _limit(table["condition"], MAX_CONDITIONS, "combinations of conditions", advice)
    return names


def _add_numbers(table: dict[str, Any], study: _Study, rows: Ints, role: str) -> dict[str, str]:
    names = {text: f"{role}_{i + 1}" for i, text in enumerate(study.columns.request.texts(role))}
    table |= {name: study.columns.numbers(role, text, study.strict)[rows] for text, name in names.items()}
    return names


def _for_results(names: dict[str, str]) -> dict[str, str]:
    """Backticks or braces round a whole option only mark a name, so results show it without them."""
    return {unaddressed(re.sub(r"^[`{]([^`]+)[`}]$", r"\1", text)): column for text, column in names.items()}


def _limit(labels: pd.Categorical, most: int, what: str, advice: str) -> None:
    if len(labels.categories) > most:
        raise InputError(f"There are {len(labels.categories):,} {what}, and the limit is {most:,}. {advice}")
