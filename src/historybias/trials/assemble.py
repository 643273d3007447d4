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
from historybias.trials.evaluation import coded, labels, numbers, selected, sides, values_of
from historybias.trials.joining import join_rows
from historybias.trials.labels import crossed, merge, one_spelling, take
from historybias.trials.order import by_numbers, by_rows, read_counter
from historybias.trials.privacy import aliases, unaddressed
from historybias.trials.sheet import name_key
from historybias.trials.summary import criteria, summary
from historybias.trials.table import Trials

MAX_PARTICIPANTS = 100_000
MAX_CONDITIONS = 100


def assemble(columns: Columns, origin: dict[str, object]) -> Trials:
    """Build the trials and check them. `origin` says which files the columns came from."""
    request = columns.request
    if not len(columns):
        raise InputError(f"{columns.parts[0].name} is empty: it has a header but no rows.")
    _refuse_unused_codes(columns)
    columns, dropped = join_rows(columns.with_participants(_participants(columns, strict=False)))
    table, strict = _every_row(columns)
    columns = columns.with_participants(table["participant"])
    lost = _lost_stimuli(columns, table["stimulus"], table["response"])
    trial_rows, kept = _rows_to_keep(columns, table, lost, dropped)
    rows, runs, unsorted = _in_time_order(columns, table, kept, lost)

    table = {name: take(x, rows) if isinstance(x, pd.Categorical) else x[rows] for name, x in table.items()}
    table["run"] = runs
    if request.space.log:  # so that where="response > 0" is a way round responses with no logarithm
        table["response"][~table["selected"] & (table["response"] <= 0)] = np.nan
    _limit(table["participant"], MAX_PARTICIPANTS, "participants", "Check the participant column.")
    factors = _add_conditions(table, columns, strict, rows)
    moderators, inducers = (_add_numbers(table, columns, strict, rows, x) for x in ("moderator", "inducer"))
    settings = request.settings() | origin | _add_choices(table, columns, strict & kept, rows)
    settings["criteria"] = criteria(columns, trial_rows)

    frame, columns = pd.DataFrame(table, copy=False), columns.take(rows)
    trials = Trials(frame, request.space, factors, moderators, inducers, dropped, None, settings)
    check(trials, columns)
    _hide_addresses(frame, columns.notes)
    settings["summary"] = unaddressed(summary(trials, columns))
    return replace(trials, order_fault=order_fault(trials, columns.sessions, unsorted))


def _refuse_unused_codes(columns: Columns) -> None:
    used = {name_key(name) for formula in columns.formulas() for name in formula.columns}
    for name, _ in columns.request.missing:
        if name and name_key(name) not in used:
            raise InputError(f"missing gives a code for {name!r}, but no other option names that column.")


def _every_row(columns: Columns) -> tuple[dict[str, Any], Bools]:
    """The columns that decide which rows are trials, and the rows in which text for a number is a fault.

    Those are the trials to be analysed, since other screens log key names in the same columns.
    """
    chosen = selected(columns, strict=~np.isnan(values_of(columns, "stimulus")))
    stimulus = values_of(columns, "stimulus", chosen)
    strict = chosen & ~np.isnan(stimulus)
    response = values_of(columns, "response", strict)
    table: dict[str, Any] = {"participant": _participants(columns, strict)}
    table |= {"stimulus": stimulus, "response": response}
    if blocks := [labels(columns, "block", formula, strict) for formula in columns.formulas("block")]:
        table["block"] = crossed(blocks, gap="none")
    table |= {
        role: values_of(columns, role, strict) for role in ("trial", "boundary") if columns.formulas(role)
    }
    return table | {"selected": chosen}, strict


def _participants(columns: Columns, strict: Bools | bool) -> pd.Categorical:
    named = {x.text: labels(columns, "participant", x, strict) for x in columns.formulas("participant")}
    for text, own in named.items():
        if (nameless := strict & (own.codes < 0)).any():
            place = columns.place(int(nameless.argmax()), text)
            raise InputError(f"{place} is empty. Fill in the participant on every trial.")
    if named:
        return crossed(list(named.values()), gap=None)
    owners = merge([(columns.tables, [part.owner for part in columns.parts])])
    return one_spelling(owners, columns.tables, "participant", columns.notes)


def _lost_stimuli(columns: Columns, stimulus: Floats, response: Floats) -> Bools:
    """The trials whose stimulus is unknown. A number in their row tells them from other screens."""
    lost = np.isnan(stimulus)
    if not lost.any():
        return lost
    numeric = [
        np.all([~np.isnan(columns.written(name)) for name in formula.columns], axis=0)
        for formula in columns.formulas("stimulus", "response")
    ]
    return np.asarray(lost & np.any([*numeric, ~np.isnan(response)], axis=0))


def _rows_to_keep(
    columns: Columns, table: dict[str, Any], lost: Bools, dropped: dict[str, int]
) -> tuple[Bools, Bools]:
    """The rows that are trials, and those of people with a selected trial. The rest add to `dropped`."""
    kept, texts = np.ones(len(columns), dtype=bool), columns.request.texts

    def drop(reason: str, rows: Bools, needed: str) -> None:
        if count := int(np.count_nonzero(rows & kept)):
            dropped[reason] = dropped.get(reason, 0) + count
            kept[rows] = False
        if not kept.any():
            raise InputError(f"There are no trials to analyse: no row has {needed}.")

    for reason, rows in (("no stimulus", lost), ("not a trial", np.isnan(table["stimulus"]))):
        drop(reason, rows, f"a stimulus in {texts('stimulus')[0]!r}")
    for text in texts("trial"):
        drop("no trial number", np.isnan(table["trial"]), f"a trial number in {text!r}")
        if columns.request.described:  # a browser sends a row again if the first answer is lost
            drop("sent twice", pd.DataFrame(table).duplicated().to_numpy(), "a trial")
    trial_rows, who = kept.copy(), table["participant"].codes
    for text in texts("where"):
        drop("not selected by where", ~np.isin(who, who[table["selected"] & kept]), f"{text!r} true")
    return trial_rows, kept


def _in_time_order(
    columns: Columns, table: dict[str, Any], kept: Bools, lost: Bools
) -> tuple[Ints, Ints, str]:
    """The kept rows in time order, each one's run, and any count of trials that shows them to be sorted."""
    rows = np.flatnonzero(kept)
    block = table["block"].codes[rows].astype(np.int64) if "block" in table else np.zeros_like(rows)
    if "trial" in table:
        order, runs = by_numbers(columns.sessions[rows], block, table["trial"][rows])
        return rows[order], runs, ""
    gaps, unsorted = read_counter(columns.take(rows))
    lost_before = np.cumsum(lost, dtype=np.int64)[rows] + np.cumsum(gaps, dtype=np.int64)
    order, runs = by_rows(columns.sessions[rows], block, lost_before)
    return rows[order], runs, unsorted


def _add_conditions(table: dict[str, Any], columns: Columns, strict: Bools, rows: Ints) -> dict[str, str]:
    formulas, names = columns.formulas("condition"), {}
    advice = "For a continuous quantity, use moderator instead of condition."
    for i, formula in enumerate(formulas, start=1):
        name = names[_title(formula.text)] = f"condition_{i}" if len(formulas) > 1 else "condition"
        table[name] = take(labels(columns, "condition", formula, strict), rows)
        if not len(table[name].categories):
            raise InputError(f"The condition {formula.text!r} is empty on every trial. Name another column.")
        _limit(table[name], MAX_CONDITIONS, f"values of {formula.text!r}", advice)
    if len(formulas) > 1:
        table["condition"] = crossed([table[name] for name in names.values()], gap=None)
        _limit(table["condition"], MAX_CONDITIONS, "combinations of conditions", advice)
    return names


def _add_numbers(
    table: dict[str, Any], columns: Columns, strict: Bools, rows: Ints, role: str
) -> dict[str, str]:
    named = columns.measured(role)
    table |= {name: numbers(columns, role, formula, strict)[rows] for name, formula in named.items()}
    return {_title(formula.text): name for name, formula in named.items()}


def _add_choices(table: dict[str, Any], columns: Columns, strict: Bools, rows: Ints) -> dict[str, object]:
    """Add the choice and the feedback, and return how each was coded."""
    codings: dict[str, object] = {}
    for role in filter(columns.formulas, ("choice", "feedback")):
        signs, codings[f"{role}_coding"] = coded(columns, role, strict)
        table[role] = signs[rows]
    if len(codings) == 2:
        refuse_right_or_wrong(table["choice"], table["feedback"], sides(columns)[rows], columns.request)
    return codings


def _title(text: str) -> str:
    """An option as results show it. Backticks or braces round the whole of it only mark a name."""
    return str(unaddressed(re.sub(r"^[`{]([^`]+)[`}]$", r"\1", text)))


def _hide_addresses(table: pd.DataFrame, notes: list[str]) -> None:
    labelled = [name for name, kind in table.dtypes.items() if isinstance(kind, pd.CategoricalDtype)]
    if rename := aliases(label for name in labelled for label in table[name].cat.categories):
        for name in labelled:
            table[name] = table[name].cat.rename_categories(rename)
        notes.append("E-mail addresses were replaced by 'address 1' and so on, in alphabetical order.")


def _limit(values: pd.Categorical, most: int, what: str, advice: str) -> None:
    if len(values.categories) > most:
        raise InputError(f"There are {len(values.categories):,} {what}, and the limit is {most:,}. {advice}")
