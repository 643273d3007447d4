"""Checks on the data, before any statistics. Each refuses with the cause and the mend."""

import numpy as np

from historybias.common.errors import InputError
from historybias.trials.checks import circular, codes, copies, linear, people, period, responses
from historybias.trials.checks.pairs import CONVINCING, Pairs
from historybias.trials.columns import Columns
from historybias.trials.order import changes
from historybias.trials.space import Space
from historybias.trials.table import Trials


def check(trials: Trials, columns: Columns) -> None:
    """Refuse data that cannot be what the options say. `columns` has the same rows as `trials`."""
    _refuse_nothing_to_analyse(trials, columns)
    codes.refuse_codes(trials, columns)
    _refuse_totals(trials, columns)
    _refuse_unfilled_rows(trials, columns)
    if trials.space.log:
        _refuse_non_positive(trials, columns)
    who, names = trials.codes("participant"), trials.labels("participant")
    texts = columns.request.texts("stimulus", "response")
    pairs = Pairs.of(trials, who, names, texts)
    at_zero = responses.gather_at_zero(pairs, trials.space)
    responses.refuse_errors(pairs, trials.space, at_zero)
    _refuse_mismatch(pairs, trials.space)
    _refuse_pile(pairs, trials, columns)
    responses.refuse_sizes_of_errors(pairs, at_zero)
    copies.refuse_copies(trials, columns)
    fresh = changes(columns.sessions)
    if len(starts := np.flatnonzero(fresh)) > len(names):  # one of a participant's files may be at fault
        sessions = [f"{names[who[row]]} in {columns.part(int(row)).name}" for row in starts]
        _refuse_mismatch(Pairs.of(trials, np.cumsum(fresh) - 1, sessions, texts), trials.space)
        people.refuse_merged_studies(trials, columns, starts)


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


def _refuse_pile(pairs: Pairs, trials: Trials, columns: Columns) -> None:
    if found := responses.pile(pairs, trials.space):
        mend = "select the trials on which it was moved with where"
        name, *others = columns.formula("response").columns
        written = np.unique(columns.written(name)[trials.values("response") == found[0]])
        if not others and len(written) == 1 and np.isfinite(written[0]):
            mend = f"declare it with {codes.declaration(columns, 'response', name, written[0])}, or {mend}"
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


def _refuse_non_positive(trials: Trials, columns: Columns) -> None:
    for column, formula in columns.measured("stimulus", "response", "inducer").items():
        values = trials.values(column)
        if (wrong := values <= 0).any():
            at = int(wrong.argmax())
            raise InputError(
                f"{columns.place(at, formula.text)} is {values[at]:g}, which has no logarithm. Correct it, "
                "leave out log or, for a response, exclude the trial with missing or where."
            )


def _refuse_totals(trials: Trials, columns: Columns) -> None:
    """A spreadsheet's row of sums would pass for a trial."""
    last = int(columns.rows.argmax())
    both = (trials.values("stimulus"), trials.values("response"))
    if len(trials) >= 10 and all(x[last] and np.isclose(2 * x[last], np.nansum(x), atol=0) for x in both):
        place = columns.place(last, columns.formula("stimulus").text)
        raise InputError(f"{place} is the sum of the rows above it. Remove the row of totals.")


def _refuse_unfilled_rows(trials: Trials, columns: Columns) -> None:
    """A session that was stopped early leaves the end of its arrays as the zeros that they were made of."""
    stimulus, response = trials.values("stimulus"), trials.values("response")
    zeros = (stimulus == 0) & (response == 0) & trials.usable()
    starts = np.flatnonzero(changes(columns.sessions, zeros))
    lengths = np.diff(starts, append=len(zeros))
    ends_session = np.append(changes(columns.sessions[starts])[1:], True)
    # On a coarse scale, a last block of stimuli at 0 may be answered exactly.
    exact = (np.sum((stimulus == response) & ~zeros) + 1) / (np.sum(~zeros) + 1)
    if (
        found := zeros[starts] & ends_session & (lengths >= 10) & (lengths * -np.log(exact) > 2 * CONVINCING)
    ).any():
        raise InputError(
            f"From {columns.place(starts[found][0])} on, the stimulus and the response are both 0 for "
            f"{lengths[found][0]:,} rows, as in arrays that were never filled. Remove those rows."
        )
