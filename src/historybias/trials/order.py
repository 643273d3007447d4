"""Put trials in time order, and number their runs: the stretches within which history is unbroken.

A session is one participant's rows in one table.
"""

from typing import Any

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.trials.columns import COUNTER, Columns


def changes(*columns: Any) -> Bools:
    """The rows in which any of these columns differs from the row before. The first row does."""
    changed = np.zeros(len(columns[0]), dtype=bool)
    changed[:1] = True
    for values in columns:
        changed[1:] |= values[1:] != values[:-1]
    return changed


def by_rows(session: Ints, block: Ints, lost_before: Ints) -> tuple[Ints, Ints]:
    """The order and runs if the rows are in time order. `lost_before` rises wherever trials were lost."""
    order = np.argsort(session, kind="stable")
    breaks = changes(session[order], block[order], lost_before[order])
    # A participant who comes back after another starts afresh, unless the rows take turns throughout.
    resumed = np.diff(order, prepend=0) != 1
    if np.count_nonzero(resumed & ~breaks) < len(order) / 4:
        breaks |= resumed
    return order, np.cumsum(breaks) - 1


def by_numbers(session: Ints, block: Ints, trial: Floats) -> tuple[Ints, Ints]:
    """The order and runs by trial number, which may go on through a session or restart with each block."""
    order = np.argsort(session, kind="stable")
    if not (changes(session[order]) | (np.diff(trial[order], prepend=0) > 0)).all():
        order = np.lexsort((trial, _groups(session, block, trial, order), session))
    skips = np.abs(np.diff(trial[order], prepend=0) - 1) >= 1e-6
    return order, np.cumsum(changes(session[order], block[order]) | skips) - 1


def _groups(session: Ints, block: Ints, trial: Floats, as_written: Ints) -> Ints:
    """What to order by before trial number: the least that makes each session's numbers distinct."""
    restarts = _has_repeats(session, np.zeros_like(block), trial) if block.any() else False
    groups = np.where(restarts, block, 0)
    recurs = _has_repeats(session, groups, trial) if groups.any() else np.False_
    if not recurs.any():
        return groups
    # A block's label may come round again. If the rows are in order, each stretch of it is a block.
    fresh = changes(session[as_written], block[as_written])
    stretch = np.empty_like(block)
    stretch[as_written] = np.cumsum(fresh)
    disordered = session[as_written][~fresh & (np.diff(trial[as_written], prepend=0) <= 0)]
    return np.where(recurs & ~np.isin(session, disordered), stretch, groups)


def _has_repeats(session: Ints, group: Ints, trial: Floats) -> Bools:
    """The rows of sessions in which a group has some trial number twice."""
    order = np.lexsort((trial, group, session))
    return np.isin(session, session[order][~changes(session[order], group[order], trial[order])])


def unnamed_count(columns: Columns) -> Floats:
    """Each row's number in a column that seems to count trials, though no option names it."""
    try:
        return columns.written(COUNTER)
    except InputError:  # it holds something other than a count
        return np.full(len(columns), np.nan)


def read_counter(columns: Columns) -> tuple[Bools, str]:
    """The rows before which that count skips a number, and its name if it shows that they were sorted."""
    counter, gaps = unnamed_count(columns), np.zeros(len(columns), dtype=bool)
    rows = np.flatnonzero(~np.isnan(counter))
    if len(rows) < 2:
        return gaps, ""
    rows = rows[np.argsort(columns.sessions[rows], kind="stable")]
    fresh, steps = changes(columns.sessions[rows]), np.diff(counter[rows], prepend=0)
    session = np.cumsum(fresh) - 1
    sizes = np.bincount(session)
    in_order = np.bincount(session, ~fresh & ((steps == 1) | (steps == 0))) / sizes
    gaps[rows] = ~fresh & (steps > 1) & (in_order > 0.5)[session]
    if in_order.min() <= 0.75:
        # In the best order, each number would be followed by the next as often as both are there.
        pairs, counts = np.unique(session + 1j * counter[rows], return_counts=True)
        following = (np.diff(pairs) == 1j) * np.minimum(counts[1:], counts[:-1])
        possible = np.bincount(pairs.real[1:].astype(np.int64), following, len(sizes)) / sizes
        if (mixed := (possible > 0.6) & (possible - in_order > 0.2) & (sizes >= 20)).any():
            return gaps, columns.part(int(rows[mixed[session].argmax()])).counter
    if gaps.any():
        columns.notes.append(
            f"History breaks where {columns.part(int(gaps.argmax())).counter!r} skips a number."
        )
    return gaps, ""
