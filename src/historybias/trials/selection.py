"""What each criterion of `where` removed, for the methods paragraph."""

from contextlib import suppress

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.trials.columns import Columns
from historybias.trials.formula import Formula, is_true


def criteria(columns: Columns, rows: Ints) -> list[dict[str, object]]:
    """Each part of `where` that `and` joins, and how many of these rows it removed after those before."""
    found: list[dict[str, object]] = []
    left = np.ones(len(rows), dtype=bool)
    for text in columns.request.texts("where"):
        error = columns.derived("error")[rows]
        for part in columns.formulas[text].criteria():
            kept = is_true(columns.evaluate("where", part, strict=False))[rows]
            outcome = _uses_outcome(columns, part, rows, error) or _follows_error(kept[left], error[left])
            found.append({"text": part.text, "removed": int(np.sum(left & ~kept)), "on_outcome": outcome})
            left &= kept
    return found


def _uses_outcome(columns: Columns, part: Formula, rows: Ints, error: Floats) -> bool:
    """Whether a criterion names the response, or a column that holds the error in any unit."""
    stimulus, response = (columns.formulas[x].columns for x in columns.request.texts("stimulus", "response"))
    names = set(part.columns) - set(stimulus)
    if names & set(response) or {"response", "error"} & set(part.derived):
        return True
    for name in names:
        with suppress(InputError):  # a column of labels need not read as numbers
            values = columns.written(name)[rows]
            if _alike(np.abs(values), np.abs(error)) or _alike(values, error):
                return True
            if np.allclose(values, columns.derived("response")[rows], equal_nan=True):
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
