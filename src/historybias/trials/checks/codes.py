"""Find codes such as 9999 that stand for no value, before they are wrapped into an angle or averaged."""

from collections.abc import Iterator

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.trials.columns import Columns
from historybias.trials.table import Trials

_NINES = [sign * (10.0**digits - 1) for digits in range(2, 10) for sign in (1, -1)]
_CODES = np.array([*_NINES, 999.9, -999.9, 999.99, -999.99, 9999.9, 9999.99, -1, -9])


def refuse_codes(trials: Trials, columns: Columns) -> None:
    """Look at every trial, since one that is not analysed still serves as history."""
    for column, formula in columns.measured(
        "response", "stimulus", "boundary", "inducer", "moderator"
    ).items():
        values = trials.values(column)
        for name in formula.columns:
            # A code is known by how the file has it: 9999, not 9.999 once in seconds.
            written = values if formula.plain else np.where(np.isnan(values), np.nan, columns.written(name))
            for code in _suspects(written[~np.isnan(written)], trials, column):
                at = np.flatnonzero(written == code)
                if not _real(trials, column, at, code):
                    raise InputError(
                        f"{columns.place(at[0], name)} holds {code:.10g} ({len(at):,} in all), which "
                        "lies apart from the column's other values. If it stands for no value, declare it "
                        f"with {declaration(columns, column, name, code)}. If not, correct it."
                    )


def declaration(columns: Columns, role: str, name: str, code: float) -> str:
    """How to declare a code so that it applies to this column and harms no other."""
    exact = repr(float(code)).removesuffix(".0")
    if role == "response" and not columns.formulas("moderator", "inducer", "where"):
        return f"missing={exact}"
    return f'missing="{name}={exact}"'


def _suspects(values: Floats, trials: Trials, column: str) -> Iterator[float]:
    """Usual codes and piles of one extreme value that stand apart from the rest."""
    ordered = np.sort(values)
    candidates = np.unique(np.concatenate([_CODES, ordered[:1], ordered[-1:]]))
    counts = np.searchsorted(ordered, candidates, "right") - np.searchsorted(ordered, candidates)
    usual = (candidates[:, None] == _CODES).any(axis=1)
    judged = column in ("stimulus", "response")  # only these can be cleared by the other one
    wanted = np.where(usual, counts > 0, judged & (counts >= 5))
    nines = candidates[usual & (counts > 0) & (np.abs(candidates) >= 99)]
    others = ordered[~np.isin(ordered, nines)]
    for code, count, is_usual in zip(candidates[wanted], counts[wanted], usual[wanted], strict=True):
        rest = others[others != code]
        if len(rest) < 5 or rest[0] == rest[-1]:
            continue
        span, gap = rest[-1] - rest[0], max(rest[0] - code, code - rest[-1])
        if code in (-1, -9):
            apart = judged and count >= 3 and rest[0] >= 0
        elif code == 99:  # also a common percentage or count
            apart = count >= 3 and gap > 3 * span
        elif is_usual:
            apart = gap > span / 2 or _spike(rest, code, count)
        else:
            period = trials.space.period
            apart = (gap > span / 2 and gap + span > period) if period else gap > 2 * span
        if apart:
            yield float(code)


def _spike(rest: Floats, code: float, count: int) -> bool:
    """Whether a code is piled up in the thin tail of the sorted `rest`, as 9999 is among slow responses."""
    low, high = rest[len(rest) // 20], rest[-1 - len(rest) // 20]
    neighbours = int(np.count_nonzero(np.abs(rest - code) < 0.05 * abs(code)))
    return bool(count >= max(3, neighbours) and max(low - code, code - high) > (high - low) / 2)


def _real(trials: Trials, column: str, at: Ints, code: float) -> bool:
    """Whether stimulus and response agree on these trials, so that the value means what it says."""
    if column not in ("stimulus", "response"):
        return False
    stimulus, response = trials.values("stimulus"), trials.values("response")
    errors = np.abs(trials.space.wrap(response - stimulus))
    answered: Bools = ~np.isnan(errors)
    nines = code in _CODES and abs(code) >= 99
    if not answered[at].any():
        return not nines
    own = errors[at][answered[at]]
    typical = np.median(errors[answered])
    if period := trials.space.period:  # a code is as often as not a quarter of the circle off
        return not nines and bool(np.quantile(own, 0.8) <= min(3 * typical + period / 50, period / 5))
    error = np.median(own)
    if nines and error == 0:
        return False
    return bool(error <= max(3 * typical, 0.7 * np.median(np.abs(stimulus[at]))))
