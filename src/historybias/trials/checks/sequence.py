"""Is the order of the trials their order in time? Only the history analysis needs it to be."""

import numpy as np

from historybias.common.arrays import Bools, Ints
from historybias.common.wording import listed
from historybias.trials.checks.pairs import CONVINCING, excess
from historybias.trials.order import changes
from historybias.trials.table import Trials


def order_fault(trials: Trials, sessions: Ints, unsorted: str) -> str | None:
    """Why time order is unknown, if it is. `unsorted` names a count of trials that is out of order."""
    if "trial" in trials.table:
        return _repeated_number(trials, sessions) or _never_consecutive(trials)
    counter = (
        f"The rows look sorted: the column {unsorted!r} counts trials, but they are not in its order. If it "
        f'gives their order in time, add trial="{unsorted}". If it means something else, rename it.'
    )
    return _sorted_rows(trials) or (counter if unsorted else None)


def _repeated_number(trials: Trials, sessions: Ints) -> str | None:
    blocks = [trials.codes("block")] if "block" in trials.table else []
    if (fresh := changes(sessions, trials.values("trial"), *blocks)).all():
        return None
    row = trials.table.iloc[int(fresh.argmin())]
    block = f" in block {row['block']!r}" if blocks else ""
    return (
        f"Participant {row['participant']!r} has trial number {row['trial']:.10g} more than once{block}, "
        "so time order is unclear. If the numbers restart, name as block each column that they restart "
        "with, such as session and block. If rows were copied, remove the copies."
    )


def _never_consecutive(trials: Trials) -> str | None:
    if trials.table["run"].iloc[-1] < len(trials) - 1 or len(trials) == len(trials.labels("participant")):
        return None
    return (
        f"No trial follows another: within a block, the trial numbers never rise by 1 (they begin "
        f"{', '.join(f'{number:g}' for number in trials.values('trial')[:3])}). Name a column that counts "
        "trials, or leave out trial if the rows are in time order."
    )


def _sorted_rows(trials: Trials) -> str | None:
    follows = ~changes(trials.table["run"].to_numpy())
    starts = trials.starts()[:-1]
    for column in ("stimulus", "response"):
        steps = np.diff(trials.values(column), prepend=0)
        masks = (follows & ~np.isnan(steps), follows & (steps > 0), follows & (steps < 0))
        found = _one_way(*(np.add.reduceat(mask, starts, dtype=np.int64) for mask in masks))
        if found.any():
            names = trials.labels("participant")
            examples = listed([names[i] for i in np.flatnonzero(found)], 3)
            return (
                f"The rows are sorted by {column} (participant {examples}), so time order is lost. Name the "
                "column of trial numbers as trial, or use the file as it was recorded."
            )
    return None


def _one_way(steps: Ints, ups: Ints, downs: Ints) -> Bools:
    """Whose values step one way nearly always. Random walks and blocked designs step both ways."""
    back, moves = np.minimum(ups, downs), ups + downs
    # Sorting within conditions steps back once for each.
    one_way: Bools = (back <= 0.2 * moves) & (back <= 0.1 * steps) & (moves > 0)
    if one_way.all():  # with few distinct values, only the whole study shows it
        onward, total = max(ups.sum(), downs.sum()), moves.sum()
        if excess(onward, total, 0.5) > CONVINCING or 4 <= onward == total < steps.sum() / 4:
            return one_way
    return np.asarray(one_way & (excess(moves - back, moves, 0.5) > CONVINCING + np.log(len(steps))))
