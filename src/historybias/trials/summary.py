"""What was read and what `where` removed, for the start of every run and for the report."""

from collections.abc import Sized
from contextlib import suppress

import numpy as np

from historybias.common.arrays import Bools, Floats
from historybias.common.errors import InputError
from historybias.common.wording import counted, listed, plural
from historybias.trials.columns import Columns
from historybias.trials.evaluation import is_true, numbers, values_of
from historybias.trials.formula import Formula, names_in
from historybias.trials.joining import JOINED
from historybias.trials.order import changes
from historybias.trials.table import Trials


def summary(trials: Trials, columns: Columns) -> list[str]:
    """How many people, files and trials there are, where the people came from, and what was left aside."""
    files, skipped = trials.settings.get("files"), trials.settings.get("skipped_files")
    who, people = trials.codes("participant"), len(trials.labels("participant"))
    source = counted(files, "file") if isinstance(files, int) else "a DataFrame"
    lines = [f"Read {counted(len(trials), 'trial')} of {counted(people, 'participant')} from {source}."]
    if named := columns.request.texts("participant"):
        lines.append(f"Participants come from the {plural(len(named), 'column')} {listed(named)}.")
    elif origin := trials.settings.get("participants_from"):
        lines.append(f"Participants come from {origin}.")
    else:
        lines.append("No participant column was named, so all trials are taken as one person's.")
    if several := int(np.count_nonzero(np.bincount(who[changes(columns.sessions)]) > 1)):
        lines.append(
            f"Trials from several files or tables were put together for {counted(several, 'participant')}."
        )
    if isinstance(skipped, Sized) and len(skipped):
        lines.append(f"Skipped {counted(len(skipped), 'file')} with no trials.")
    if joined := trials.dropped.get(JOINED):
        lines.append(f"Joined {counted(joined, 'row')} to other rows of the same trial.")
    if left := [f"{count:,} ({reason})" for reason, count in trials.dropped.items() if reason != JOINED]:
        lines.append(f"Skipped rows: {', '.join(left)}.")
    if silent := people - np.count_nonzero(np.bincount(who[trials.usable()])):
        lines.append(f"No response can be analysed for {counted(int(silent), 'participant')}.")
    for formula in columns.formulas("flags"):
        chosen = trials.table["selected"].to_numpy()
        flagged = is_true(numbers(columns, "flags", formula, chosen)) & chosen
        lines.append(f"{formula.text!r} is true on {counted(int(flagged.sum()), 'trial')}.")
    return [*lines, *dict.fromkeys(columns.notes)]


def criteria(columns: Columns, rows: Bools) -> list[dict[str, object]]:
    """Each part of `where` that `and` joins, and how many of these rows it removed after those before."""
    found: list[dict[str, object]] = []
    for where in columns.formulas("where"):
        error, left = np.where(rows, values_of(columns, "error"), np.nan), rows
        for part in where.criteria():
            kept = is_true(numbers(columns, "where", part))
            outcome = _uses_outcome(columns, part, rows, error) or _follows_error(kept[left], error[left])
            found.append({"text": part.text, "removed": int(np.sum(left & ~kept)), "on_outcome": outcome})
            left = left & kept
    return found


def _uses_outcome(columns: Columns, part: Formula, rows: Bools, error: Floats) -> bool:
    """Whether a criterion names the response, or a column that holds the error in any unit."""
    names = set(part.columns) - set(columns.formula("stimulus").columns)
    derived = names_in(part.tree) - set(part.columns)
    if names & set(columns.formula("response").columns) or derived & {"response", "error"}:
        return True
    for name in names:
        with suppress(InputError):  # a column of labels need not read as numbers
            values = columns.written(name)
            if _alike(np.abs(values), np.abs(error)) or _alike(values, error):
                return True
            if np.allclose(values[rows], values_of(columns, "response")[rows], equal_nan=True):
                return True
    return False


def _alike(one: Floats, other: Floats) -> bool:
    both = np.isfinite(one) & np.isfinite(other)
    if both.sum() < 10 or not np.ptp(one[both]) or not np.ptp(other[both]):
        return False
    return bool(abs(np.corrcoef(one[both], other[both])[0, 1]) > 0.9)


def _follows_error(kept: Bools, error: Floats) -> bool:
    """Whether the removed trials are those with the largest errors, as when a column marks outliers."""
    inside, outside = (np.abs(error[rows & ~np.isnan(error)]) for rows in (kept, ~kept))
    if min(len(inside), len(outside)) < 5:
        return False
    return bool(np.quantile(outside, 0.25) > np.quantile(inside, 0.9))
