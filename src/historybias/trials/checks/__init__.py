"""Checks on the data, before any statistics. Each refuses with the cause and the mend."""

import numpy as np

from historybias.common.arrays import Ints
from historybias.common.errors import InputError
from historybias.trials.checks import circular, codes, copies, linear, people, period, responses
from historybias.trials.checks.pairs import Pairs
from historybias.trials.columns import Columns
from historybias.trials.space import Space
from historybias.trials.table import Trials


def check(trials: Trials, columns: Columns, rows: Ints) -> None:
    """Refuse data that cannot be what the options say. `rows` gives each trial's row in `columns`."""
    _refuse_nothing_to_analyse(trials, columns)
    codes.refuse_codes(trials, columns, rows)
    _refuse_totals(trials, columns, rows)
    if trials.space.log:
        _refuse_non_positive(trials, columns, rows)
    who, names = trials.codes("participant"), trials.labels("participant")
    texts = columns.request.texts("stimulus", "response")
    pairs, part = Pairs.of(trials, who, names, texts), columns.tables[rows]
    fresh = np.diff(who * len(columns.parts) + part, prepend=-1) != 0
    starts, session = np.flatnonzero(fresh), np.cumsum(fresh, dtype=np.int64) - 1
    responses.refuse_errors(pairs, trials.space)
    _refuse_mismatch(pairs, trials.space)
    _refuse_pile(pairs, trials, columns, rows)
    responses.refuse_sizes_of_errors(pairs, trials.space)
    copies.refuse_copies(trials, columns, rows, session)
    if len(starts) > len(names):  # one of a participant's files may be at fault
        sessions = [f"{names[who[row]]} in {columns.parts[part[row]].name}" for row in starts]
        _refuse_mismatch(Pairs.of(trials, session, sessions, texts), trials.space)
        if not columns.request.described:
            people.refuse_merged_studies(trials, columns, part, starts)


def _refuse_mismatch(pairs: Pairs, space: Space) -> None:
    """The order matters: a doubled period can look like a mirror, and a mirror like wrapping."""
    if space.period is None:
        linear.refuse_mismatch(pairs, space)
        period.refuse_too_long(pairs, None)
    else:
        period.refuse_too_short(pairs, space.period)
        period.refuse_doubled(pairs, space.period)
        circular.refuse_mismatch(pairs, space)
        period.refuse_too_long(pairs, space.period)
        period.refuse_unrelated(pairs, space.period)


def _refuse_pile(pairs: Pairs, trials: Trials, columns: Columns, rows: Ints) -> None:
    if found := responses.pile(pairs, trials.space):
        mend = "select the trials on which it was moved with where"
        name, *others = columns.formulas[pairs.response_text].columns
        written = np.unique(columns.written(name)[rows[trials.values("response") == found[0]]])
        if not others and len(written) == 1 and np.isfinite(written[0]):
            code = codes.declaration(columns, "response", name).format(
                repr(float(written[0])).removesuffix(".0")
            )
            mend = f"declare it with {code}, or {mend}"
        raise InputError(f"{found[1]}, a pile such as a dial leaves when it is never moved. If so, {mend}.")


def _refuse_nothing_to_analyse(trials: Trials, columns: Columns) -> None:
    stimulus, response = columns.request.texts("stimulus", "response")
    if not trials.usable().any():
        raise InputError(f"No trial to be analysed has a response in {response!r}. Name another column.")
    shown = trials.values("stimulus")
    if len(shown) > 1 and "boundary" not in trials.table and (shown == shown[0]).all():
        raise InputError(
            f"The stimulus is constant: {stimulus!r} is {shown[0]:g} on every trial. Name another column."
        )


def _refuse_non_positive(trials: Trials, columns: Columns, rows: Ints) -> None:
    named = {role: columns.request.texts(role)[0] for role in ("stimulus", "response")}
    for column, text in (named | {column: text for text, column in trials.inducers.items()}).items():
        values = trials.values(column)
        if (wrong := values <= 0).any():
            at = int(wrong.argmax())
            raise InputError(
                f"{columns.place(text, rows[at])} is {values[at]:g}, which has no logarithm. Correct it, "
                "leave out log or, for a response, exclude the trial with missing or where."
            )


def _refuse_totals(trials: Trials, columns: Columns, rows: Ints) -> None:
    """A spreadsheet's row of sums would pass for a trial."""
    last = int(rows.argmax())
    both = (trials.values("stimulus"), trials.values("response"))
    if len(rows) >= 10 and all(x[last] and np.isclose(2 * x[last], np.nansum(x), atol=0) for x in both):
        place = columns.place(columns.request.texts("stimulus")[0], rows[last])
        raise InputError(f"{place} is the sum of the rows above it. Remove the row of totals.")
