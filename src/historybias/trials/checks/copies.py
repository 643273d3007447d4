"""Are some trials there twice? They would count as more people or more evidence than there are."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from pandas.util import hash_array

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.trials.checks.pairs import CONVINCING, excess
from historybias.trials.columns import Columns
from historybias.trials.order import changes, unnamed_count
from historybias.trials.table import Trials

Hashes: TypeAlias = NDArray[np.uint64]

_SHORTEST = 10
_BASE = 0x9E3779B97F4A7C15


def refuse_copies(trials: Trials, columns: Columns) -> None:
    """Refuse a stretch of trials that comes again, or a session that does in any order.

    People may share a list of stimuli, and then some responses by chance. So the stretch must be longer
    where responses are coarser.
    """
    at = np.flatnonzero(~np.isnan(trials.values("response")))
    stimulus, response = (trials.values(name)[at] for name in ("stimulus", "response"))
    if len(at) < 2 * _SHORTEST or not np.ptp(response):
        return
    _refuse_doubled_rows(trials, columns)
    grid = 10.0 ** math.floor(math.log10(np.std(response) / 20 + 1e-300))  # a copy may have been rounded
    stimulus, response = np.rint(stimulus / grid), np.rint(response / grid)
    marks = hash_array(hash_array(stimulus + 0.0) + (response + 0.0).view(np.uint64))  # -0.0 becomes 0.0
    # Runs of one value and exact answers are what two people may well have in common.
    telling = np.flatnonzero(changes(stimulus) & changes(response) & (stimulus != response))

    def needed(own: Bools | slice) -> int:
        chance = _chance(stimulus[own], response[own], (trials.space.period or math.inf) / grid)
        return max(_SHORTEST, math.ceil(1.5 * (2 * math.log(len(at)) + CONVINCING) / -math.log(chance)))

    if "trial" not in trials.table:
        _refuse_some_doubled(trials, columns)
    session = columns.sessions[at]
    length = needed(slice(100_000))
    while twins := _twins(_stretches(marks[telling], length)):
        if (longer := needed(session == session[telling[twins[0]]])) <= length:
            raise _refusal(trials, columns, at[telling[twins]])
        length = longer  # this person is more precise than most
    starts = np.flatnonzero(changes(session))
    long = np.add.reduceat(stimulus != response, starts, dtype=np.int64) >= 3 * length
    varied = np.maximum.reduceat(response, starts) > np.minimum.reduceat(response, starts)
    if twins := _twins(np.add.reduceat(marks, starts)[long & varied]):
        raise _refusal(trials, columns, at[starts[long & varied][twins]])


def _stretches(marks: Hashes, length: int) -> Hashes:
    """A rolling hash of each `length` marks in a row, modulo 2 to the 64."""
    powers = np.cumprod(np.full(len(marks), _BASE, dtype=np.uint64))
    sums = np.append(np.uint64(0), np.cumsum(marks * powers))
    windows = sums[length:] - sums[:-length]
    return windows * powers[::-1][: len(windows)]  # so that a stretch has the same hash wherever it starts


def _chance(stimulus: Floats, response: Floats, period: float) -> float:
    """How often two people would give the same response to a stimulus, at most."""
    step = np.median(np.diff(np.unique(response))) if np.ptp(response) else 1.0
    errors = response - stimulus
    errors = errors if math.isinf(period) else (errors + period / 2) % period
    shares = (np.unique(x, return_counts=True)[1] / len(x) for x in (np.rint(errors / step), response))
    return min(max(float(np.sum(share**2)) for share in shares), 0.999)


def _refuse_doubled_rows(trials: Trials, columns: Columns) -> None:
    """Two loggers write each trial twice. The first may hold the response left from the last trial."""
    stimulus, response = (np.nan_to_num(trials.values(name), nan=np.inf) for name in ("stimulus", "response"))
    starts = trials.starts()[:-1]
    new, moved = changes(stimulus), changes(response) | np.isinf(response)

    def count(marked: Bools) -> Ints:
        return np.add.reduceat(marked, starts, dtype=np.int64)

    twice = new & np.append(~new[1:], False)
    echoed = twice & (~moved | np.append(~moved[1:], False)) & (response != stimulus)
    doubled = (count(twice) >= 0.95 * count(new)) & (count(echoed) >= np.maximum(0.8 * count(new), 20))
    for who in np.flatnonzero(doubled):
        own = trials.codes("participant") == who
        if (
            len(np.unique((response - stimulus)[own & echoed])) >= 10
            and count(moved)[who] < 1.3 * count(new)[who]
        ):
            row, text = int(np.argmax(own & echoed)), columns.formula("stimulus").text
            raise InputError(
                f"The rows repeat: {columns.place(row, text)} and the next row have the same stimulus, "
                "as on nearly every trial, and responses come twice too. Name the column of trial numbers as "
                "trial, so that each trial's rows are joined."
            )


def _refuse_some_doubled(trials: Trials, columns: Columns) -> None:
    """A row like the one above it is a copy if it has its count too, or if such rows are beyond chance."""
    stimulus, response = trials.values("stimulus"), trials.values("response")
    again = ~changes(stimulus) & ~changes(columns.sessions) & (np.abs(response - stimulus) > 0)
    alike = again & ~changes(response)
    if not alike.any():
        return
    stands = ~changes(unnamed_count(columns))
    counted = alike & stands & (stands.mean() < 0.5)
    rare = again.mean() < 0.2 and alike.sum() > 0.75 * again.sum() and len(np.unique(response[alike])) >= 13
    if counted.any() or (rare and excess(alike.sum(), again.sum(), 0.3) > CONVINCING):
        row = int(np.argmax(counted if counted.any() else alike))
        raise InputError(
            f"{columns.place(row, columns.formula('response').text)} repeats the row above it, in "
            f"stimulus and response ({alike.sum():,} such repeats in all). Remove the copies, or name the "
            "column of trial numbers as trial, so that each trial's rows are joined."
        )


def _refusal(trials: Trials, columns: Columns, twins: Ints) -> InputError:
    places = [columns.place(at) for at in twins]
    people = [trials.table["participant"].iloc[at] for at in twins]
    return InputError(
        f"{places[0]} (participant {people[0]!r}) and {places[1]} (participant {people[1]!r}) hold the same "
        "trials from there on. These repeats would count twice. Remove the copy, or name the files or the "
        "tables to read."
    )


def _twins(marks: Hashes) -> list[int]:
    """The first value that comes again: its first two places."""
    ordered = np.sort(marks)
    if not len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        return []
    return [int(at) for at in np.flatnonzero(marks == marks[np.isin(marks, repeated).argmax()])[:2]]
