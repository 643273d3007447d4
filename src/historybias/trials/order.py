"""Put trials in time order, and find where history breaks."""

from dataclasses import dataclass

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Timeline:
    """The rows in time order, each one's run, and the first place in that order where a number repeats."""

    order: Ints
    run: Ints
    repeat: int | None = None


def by_rows(session: Ints, block: Ints, unknown_before: Ints) -> Timeline:
    """Take the rows' order as time order.

    A session is one participant's rows in one file. `unknown_before` rises wherever trials are known to be
    lost.
    """
    order = np.argsort(session, kind="stable")
    breaks = _changes(session[order]) | _changes(block[order]) | _changes(unknown_before[order])
    # A participant who comes back after another starts afresh, unless the rows take turns throughout.
    resumed = np.diff(order) != 1
    if np.count_nonzero(resumed & ~breaks) < len(order) / 4:
        breaks |= resumed
    return Timeline(order, _runs(breaks))


def read_counter(session: Ints, counter: Floats) -> tuple[int | None, Bools]:
    """What a count of trials says of the rows: one in a session that was sorted, and those after a gap."""
    gaps = np.zeros(len(session), dtype=bool)
    rows = np.flatnonzero(~np.isnan(counter))
    rows = rows[np.argsort(session[rows], kind="stable")]
    if len(rows) < 2:
        return None, gaps
    own = np.append(0, np.cumsum(_changes(session[rows])))
    steps, within, sizes = np.diff(counter[rows]), np.diff(own) == 0, np.bincount(own)
    in_order = np.bincount(own[1:], within & ((steps == 1) | (steps == 0)), len(sizes)) / sizes
    gaps[rows[1:]] = within & (steps > 1) & (in_order[own[1:]] > 0.5)
    if in_order.min() > 0.75:
        return None, gaps
    # In the best order, each number would be followed by the next as often as both are there.
    pairs, counts = np.unique(own + 1j * counter[rows], return_counts=True)
    following = (np.diff(pairs) == 1j) * np.minimum(counts[1:], counts[:-1])
    possible = np.bincount(pairs.real[1:].astype(np.int64), following, len(sizes)) / sizes
    mixed = (possible > 0.6) & (possible - in_order > 0.2) & (sizes >= 20)
    return (int(rows[np.argmax(mixed[own])]) if mixed.any() else None), gaps


def by_numbers(session: Ints, block: Ints, trial: Floats) -> Timeline:
    """Order by trial number, which may run through a session or restart with each block."""
    order = np.argsort(session, kind="stable")
    if not (_changes(session[order]) | (np.diff(trial[order]) > 0)).all():
        order = np.lexsort((trial, _groups(session, block, trial, order), session))
    within = ~(_changes(session[order]) | _changes(block[order]))
    steps = np.diff(trial[order])
    repeats = np.flatnonzero(within & (steps == 0))
    follows = within & (np.abs(steps - 1) < 1e-6)
    return Timeline(order, _runs(~follows), int(repeats[0]) if len(repeats) else None)


def _groups(session: Ints, block: Ints, trial: Floats, as_written: Ints) -> Ints:
    """What to order by before trial number: the least that makes each session's numbers distinct."""
    restarts = _has_repeats(session, np.zeros_like(block), trial) if block.any() else False
    groups = np.where(restarts, block, 0)
    recurs = _has_repeats(session, groups, trial) if groups.any() else np.False_
    if not recurs.any():
        return groups
    # A block's label may come round again. If the rows are in order, each stretch of it is a block.
    fresh = _changes(session[as_written]) | _changes(block[as_written])
    stretch = np.empty_like(block)
    stretch[as_written] = _runs(fresh)
    disordered = session[as_written][1:][~fresh & (np.diff(trial[as_written]) <= 0)]
    return np.where(recurs & ~np.isin(session, disordered), stretch, groups)


def _has_repeats(session: Ints, group: Ints, trial: Floats) -> Bools:
    """The rows of sessions in which a group has some trial number twice."""
    order = np.lexsort((trial, group, session))
    twice = ~(_changes(session[order]) | _changes(group[order]) | _changes(trial[order]))
    return np.isin(session, session[order][1:][twice])


def _changes(values: Ints | Floats) -> Bools:
    return np.asarray(values[1:] != values[:-1])


def _runs(breaks: Bools) -> Ints:
    return np.concatenate([[0], np.cumsum(breaks)])
