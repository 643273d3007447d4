"""Join a trial's rows, where jsPsych, Gorilla or lab.js wrote one for each screen."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.trials.columns import COUNTER, Columns
from historybias.trials.evaluation import labels, selected, values_of
from historybias.trials.order import changes

JOINED = "joined to its trial's other rows"


def join_rows(columns: Columns) -> tuple[Columns, dict[str, int]]:
    """The columns with a row for each trial, and how many rows that took away, by reason.

    Each column is read from the row that has the response or, where that is empty, from another.
    """
    names = {role: columns.formula(role).columns for role in ("stimulus", "response")}
    values = {role: values_of(columns, role) for role in names}
    own = [name for name in names["response"] if name not in names["stimulus"]]
    if own and len(own) < len(names["response"]):  # as in "ori + err", whose columns may be on two rows
        names["response"], values["response"] = tuple(own), columns.written(own[0])
    complete = not np.isnan(values["stimulus"] + values["response"]).any()
    if complete and not (columns.formulas("trial") and _repeats(values_of(columns, "trial"))):
        return columns, {}  # the usual table, which needs no closer look
    first = _first_rows(columns, values["stimulus"], values["response"], names["response"][0])
    leads = first == columns.rows
    if leads.all():
        return columns, {}
    trial = (np.cumsum(leads) - 1)[first]
    chosen = selected(columns)
    trusted = {role: _trusted(columns, role, values[role], trial, chosen) for role in names}
    has = {role: trusted[role] & ~np.isnan(values[role]) for role in names}
    main = _best(trial, has["response"], chosen, has["stimulus"])
    is_main = np.bincount(main, minlength=len(columns)) > 0
    named = {COUNTER, *(name for formula in columns.formulas() for name in formula.columns)}
    picks = {name: _best(trial, columns.filled(name), is_main, has["stimulus"]) for name in named}
    for role in names:
        for name in names[role]:
            pick = _best(trial, trusted[role], has[role], is_main & has[role], columns.filled(name))
            picks[name] = np.where(trusted[role][pick], pick, -1)
    empty = np.isnan(values["stimulus"]) & np.isnan(values["response"])
    counts = {"not a trial": int(np.sum(empty & ~is_main)), JOINED: int(np.sum(~empty & ~is_main))}
    return replace(columns.take(main), picks=picks), {reason: n for reason, n in counts.items() if n}


def _first_rows(columns: Columns, stimulus: Floats, response: Floats, answer: str) -> Ints:
    """The first row of each row's trial: by trial number where that repeats, or else by the rows' pattern."""
    table, first = columns.tables, columns.rows
    keys = [table]
    keys += [
        labels(columns, role, x).codes for role in ("participant", "block") for x in columns.formulas(role)
    ]
    apart = np.any([_differs(key, key >= 0) for key in keys], axis=0)
    if columns.formulas("trial"):
        first = _by_number(values_of(columns, "trial"), keys, apart, stimulus, response)
    shown, answered = ~np.isnan(stimulus), ~np.isnan(response)
    if not (shown & ~answered).any():
        return first
    # A table may have a stimulus alone and then its response alone, or the stimulus on each of its screens.
    split = _share(shown, answered, table) < 0.1
    fresh = apart | _differs(stimulus, shown)
    stretch = np.cumsum(fresh) - 1
    screens, answers = _count(shown, stretch), _count(answered, stretch)
    repeated = (_share(screens >= 2 * answers, answered, table) > 0.9) & (_count(fresh, table) >= 10)
    # Two trials in a row may have one stimulus. The second starts after the first's response.
    earlier = np.cumsum(answered) - answered
    after_answer = earlier > earlier[np.append(0, _latest(shown)[:-1])]
    again = shown & after_answer & (earlier - earlier[_latest(fresh)] < answers)
    starts = np.where(repeated, fresh | again, apart | shown)
    numbered = _count(first != columns.rows, table) > 0
    belongs = (shown | columns.filled(answer)) & (split | repeated) & ~numbered
    starts |= belongs & ~shown[_latest(starts)] & (shown | ~_seen_since(shown, starts))
    return np.where(belongs, _latest(starts), first)


def _by_number(number: Floats, keys: list[Any], apart: Bools, stimulus: Floats, response: Floats) -> Ints:
    """The first row of each row's trial, which is the rows that have the same `keys` and number."""
    rows, counted = np.arange(len(number)), ~np.isnan(number)
    if np.isnan(stimulus + response).any() and (~apart[1:] & (np.diff(number) < 0)).any():
        # The rows were sorted, unless equal numbers are different trials because the count restarts.
        group = pd.Series(rows).groupby([*keys, number], dropna=False).transform("first").to_numpy()
        anywhere = np.where(counted, group, rows)
        if not _disagree(stimulus, anywhere).any() and not _disagree(response, anywhere).any():
            return anywhere
    starts = apart | _differs(number, counted) | ~_seen_since(counted, apart)
    return np.where(counted, _latest(starts & counted), rows)


def _trusted(columns: Columns, role: str, values: Floats, trial: Ints, chosen: Bools) -> Bools:
    """The rows whose stimulus or response counts: all if a trial's rows agree, else those `where` picks."""
    if not _disagree(values, trial).any():
        return np.ones(len(trial), dtype=bool)
    trusted = chosen | (_count(chosen & (~np.isnan(values) | (role == "response")), trial) == 0)
    wrong = _disagree(np.where(trusted, values, np.nan), trial)
    if (refused := wrong & ((_count(chosen, trial) > 0) | ~chosen.any())).any():
        rows = np.flatnonzero((trial == trial[refused.argmax()]) & trusted & ~np.isnan(values))
        other, text = rows[np.argmax(values[rows] != values[rows[0]])], columns.formula(role).text
        raise InputError(
            f"Two rows of one trial disagree: {columns.place(rows[0], text)} is {values[rows[0]]:.10g}, but "
            f"{columns.place(other, text)} is {values[other]:.10g}. If only one kind of row holds the "
            f"{role}, select that kind with where. If they are different trials with one number, name what "
            "sets them apart as block."
        )
    return np.asarray(trusted & (_count(wrong, trial) == 0))


def _disagree(values: Floats, trial: Ints) -> Bools:
    known = ~np.isnan(values)
    return np.asarray(known & (values != values[_best(trial, known)][trial]))


def _best(trial: Ints, *merits: Bools) -> Ints:
    """Each trial's row that has the first of these merits, among those the second, and then comes last."""
    score = np.zeros_like(trial)
    for merit in merits:
        score = 2 * score + merit
    best = np.zeros(trial.max() + 1, dtype=np.int64)
    np.maximum.at(best, trial, score * len(trial) + np.arange(len(trial)))
    return best % len(trial)


def _count(marked: Bools, group: Ints) -> Any:
    """How many rows of each row's group are marked."""
    return np.bincount(group, marked)[group]


def _share(marked: Bools, among: Bools, group: Ints) -> Any:
    """The share of the rows `among` each row's group that are marked, or a half of none."""
    return (_count(marked & among, group) + 1e-9) / (_count(among, group) + 2e-9)


def _latest(marked: Bools) -> Ints:
    """The last marked row up to each row, or 0."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), 0))


def _seen_since(marked: Bools, starts: Bools) -> Bools:
    """Whether an earlier row since the last start is marked."""
    earlier: Ints = np.cumsum(marked) - marked
    return np.asarray(earlier > earlier[_latest(starts)])


def _repeats(values: Floats) -> bool:
    return not changes(values[~np.isnan(values)]).all()


def _differs(values: Any, known: Bools) -> Bools:
    """The known values that differ from the last known one, or are the first."""
    differs = np.zeros(len(values), dtype=bool)
    differs[known] = changes(values[known])
    return differs
