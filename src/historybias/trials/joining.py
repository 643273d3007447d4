"""Join a trial's rows, where jsPsych, Gorilla or lab.js wrote one for each screen."""

from typing import Any

import numpy as np
import pandas as pd

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.trials.columns import Columns
from historybias.trials.formula import is_true
from historybias.trials.parts import COUNTER

JOINED = "joined to its trial's other rows"


def join_rows(columns: Columns) -> tuple[Columns, dict[str, int]]:
    """The columns with a row for each trial, and how many rows that took away, by reason.

    Each column is read from the row that has the response or, where that is empty, from another.
    """
    texts = columns.request.texts
    names = {role: columns.formulas[texts(role)[0]].columns for role in ("stimulus", "response")}
    values = {role: columns.derived(role) for role in names}
    own = [name for name in names["response"] if name not in names["stimulus"]]
    if own and len(own) < len(names["response"]):  # as in "ori + err", whose columns may be on two rows
        names["response"], values["response"] = tuple(own), columns.written(own[0])
    first = _first_rows(columns, values["stimulus"], values["response"], names["response"][0])
    leads = first == np.arange(columns.rows)
    if leads.all():
        return columns, {}
    trial = (np.cumsum(leads) - 1)[first]
    selected = np.zeros(columns.rows, dtype=bool)
    for text in texts("where"):
        selected = is_true(columns.numbers("where", text, strict=False))
    trusted = {role: _trusted(columns, role, values[role], trial, selected) for role in names}
    has = {role: trusted[role] & ~np.isnan(values[role]) for role in names}
    main = _best(trial, 4 * has["response"] + 2 * selected + has["stimulus"])
    is_main = np.bincount(main, minlength=columns.rows)
    picks = {
        name: _best(trial, columns.filled(name) * (1 + has["stimulus"] + 2 * is_main))
        for name in {COUNTER, *(name for formula in columns.formulas.values() for name in formula.columns)}
    }
    for role, name in [(own, name) for own in names for name in names[own]]:
        pick = _best(trial, trusted[role] * (1 + columns.filled(name) + 2 * has[role] + is_main * has[role]))
        picks[name] = np.where(trusted[role][pick], pick, -1)
    empty = np.isnan(values["stimulus"]) & np.isnan(values["response"])
    counts = {"not a trial": np.sum(empty & (is_main == 0)), JOINED: np.sum(~empty & (is_main == 0))}
    return columns.joined(picks, main), {reason: int(count) for reason, count in counts.items() if count}


def _first_rows(columns: Columns, stimulus: Floats, response: Floats, answer: str) -> Ints:
    """The first row of each row's trial: by trial number where that repeats, or else by the rows' pattern."""
    rows, table, texts = np.arange(columns.rows), columns.tables, columns.request.texts
    keys = [
        table,
        *(columns.labels(x, text, False).codes for x in ("participant", "block") for text in texts(x)),
    ]
    apart = np.any([_differs(key, key >= 0) for key in keys], axis=0)
    shown, answered = ~np.isnan(stimulus), ~np.isnan(response)
    first = rows
    for text in texts("trial"):
        number = columns.numbers("trial", text, strict=False)
        counted = ~np.isnan(number)
        starts = apart | _differs(number, counted) | ~_seen_since(counted, apart)
        first = np.where(counted, _latest(starts & counted), rows)
        if not (shown & answered).all() and (~apart[1:] & (np.diff(number) < 0)).any():
            # The rows were sorted, unless equal numbers are different trials because the count restarts.
            key = pd.DataFrame(np.stack([*keys, number], axis=1)).groupby(
                [*range(len(keys) + 1)], dropna=False
            )
            group = key.ngroup().to_numpy()
            anywhere = np.where(counted, np.unique(group, return_index=True)[1][group], rows)
            if not any(_disagree(values, anywhere).any() for values in (stimulus, response)):
                first = anywhere
    if not (shown & ~answered).any():
        return first
    # A stimulus alone and then its response alone, or the same stimulus on each of a trial's screens.
    split = _share(shown, answered, table) < 0.1
    changes = apart | _differs(stimulus, shown)
    stretch = np.cumsum(changes) - 1
    screens, answers = (np.bincount(stretch, x)[stretch] for x in (shown, answered))
    repeated = (_share(screens >= 2 * answers, answered, table) > 0.9) & (np.bincount(table, changes) >= 10)[
        table
    ]
    earlier = np.cumsum(answered) - answered
    after_answer = earlier > earlier[np.append(0, _latest(shown)[:-1])]
    again = shown & after_answer & (earlier - earlier[_latest(changes)] < answers)
    starts = np.where(repeated, changes | again, apart | shown)
    numbered = np.bincount(table, first != rows)[table] > 0
    belongs = (shown | columns.filled(answer)) & (split | repeated) & ~numbered
    starts |= belongs & ~shown[_latest(starts)] & (shown | ~_seen_since(shown, starts))
    return np.where(belongs, _latest(starts), first)


def _trusted(columns: Columns, role: str, values: Floats, trial: Ints, selected: Bools) -> Bools:
    """The rows whose stimulus or response counts: all if a trial's rows agree, else those `where` picks."""
    trusted = np.ones(len(trial), dtype=bool)
    if not _disagree(values, trial).any():
        return trusted
    chosen = _any(selected & (~np.isnan(values) | (role == "response")), trial)
    trusted = selected | ~chosen
    wrong = _disagree(np.where(trusted, values, np.nan), trial)
    if (refused := wrong & (_any(selected, trial) | ~selected.any())).any():
        rows = np.flatnonzero((trial == trial[refused.argmax()]) & trusted & ~np.isnan(values))
        other, text = rows[np.argmax(values[rows] != values[rows[0]])], columns.request.texts(role)[0]
        raise InputError(
            f"Two rows of one trial disagree: {columns.place(text, rows[0])} is {values[rows[0]]:.10g}, but "
            f"{columns.place(text, other)} is {values[other]:.10g}. If only one kind of row holds the "
            f"{role}, select that kind with where. If they are different trials with one number, name what "
            "sets them apart as block."
        )
    return np.asarray(trusted & ~_any(wrong, trial))


def _disagree(values: Floats, trial: Ints) -> Bools:
    known = ~np.isnan(values)
    return np.asarray(known & (values != values[_best(trial, known)][trial]))


def _best(trial: Ints, merit: Any) -> Ints:
    """Each trial's row of most merit, and the last of equals."""
    best = np.zeros(trial.max() + 1, dtype=np.int64)
    np.maximum.at(best, trial, merit.astype(np.int64) * len(trial) + np.arange(len(trial)))
    return best % len(trial)


def _any(marked: Bools, group: Ints) -> Bools:
    return np.asarray(np.bincount(group, marked)[group] > 0)


def _share(marked: Bools, among: Bools, group: Ints) -> Floats:
    """The share of the rows `among` each row's group that are marked, or a half of none."""
    return np.asarray(
        ((np.bincount(group, marked & among) + 1e-9) / (np.bincount(group, among) + 2e-9))[group]
    )


def _latest(marked: Bools) -> Ints:
    """The last marked row up to each row, or 0."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), 0))


def _seen_since(marked: Bools, starts: Bools) -> Bools:
    """Whether an earlier row since the last start is marked."""
    earlier: Ints = np.cumsum(marked) - marked
    return np.asarray(earlier > earlier[_latest(starts)])


def _differs(values: Any, known: Bools) -> Bools:
    """The known values that differ from the last known one, or are the first."""
    differs, own = np.zeros(len(values), dtype=bool), values[known]
    differs[known] = np.append(True, own[1:] != own[:-1])[: len(own)]
    return differs
