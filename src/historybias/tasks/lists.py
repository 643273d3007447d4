"""Each participant's trials: practice, then the schedule in blocks."""

import math
from typing import Any

import numpy as np
import pandas as pd

from historybias.common.errors import InputError
from historybias.common.options import number, whole_number
from historybias.common.wording import counted
from historybias.design.designs import Design
from historybias.design.schedules import schedule
from historybias.results.table_text import is_formula
from historybias.tasks.description import Task

MAX_LISTS, MAX_LENGTH, MAX_TRIALS = 5_000, 10_000, 2_000_000
_SEEDS = 2**31 - 1  # the modulus of the player's generator


def draw_lists(task: Task, seed: int, blocks: int | None, **design: Any) -> pd.DataFrame:
    """The trials of `schedule(seed=seed, **design)`, after practice trials that are numbered up to 0."""
    if fixed := {"period", "log"} & design.keys():
        raise InputError(f"The task sets its own feature. Leave out {fixed.pop()}.")
    people, length = Design.of(preset=task.preset).size(design["participants"], design["trials"])
    practice = whole_number("practice", task.practice, 0)
    _limit(people * (len(design.get("conditions", ())) if design.get("between") else 1), practice + length)
    design |= {"preset": task.preset, "period": number("period", task.period, 1, 360)}
    if 360 % task.period:
        raise InputError(f"period is {task.period}, which does not divide a full turn. Give 180 or 360.")
    table = schedule(seed=seed, blocks=1 if blocks is None else blocks, **design)
    blocks = blocks or math.ceil(length / whole_number("block_length", task.block_length, 1))
    table["block"] = (table["trial_number"] - 1) * blocks // length + 1
    rng = np.random.default_rng([seed, 1])
    if practice:
        design |= {"trials": practice, "seed": int(rng.integers(_SEEDS))}
        first = schedule(**design)
        first = first.assign(block=0, trial_number=first["trial_number"] - practice)
        table = pd.concat([first, table]).sort_values(["participant", "trial_number"], ignore_index=True)
    table["practice"] = (table["block"] == 0).astype(np.int64)
    for name, (low, high) in task.random.items():
        if name in table:
            raise InputError(f"The lists already have a column {name!r}. Leave it out of random.")
        table[name] = rng.uniform(number(name, low), number(name, high, low), len(table))
    table["display_seed"] = rng.integers(1, _SEEDS, len(table))
    for label in table["condition"].unique() if "condition" in table else ():
        if is_formula(label) or not label.isprintable():
            raise InputError(f"The condition {label!r} is unsafe in a spreadsheet. Give a plain word.")
    leading = ["participant", "block", "trial_number", "practice"]
    return table[[*leading, *table.columns.drop(leading)]]


def _limit(lists: int, length: int) -> None:
    if lists > MAX_LISTS or length > MAX_LENGTH or lists * length > MAX_TRIALS:
        raise InputError(
            f"That is {counted(lists, 'list')} of {length:,} trials. The limits are {MAX_LISTS:,} lists, "
            f"{MAX_LENGTH:,} trials in each, and {MAX_TRIALS:,} in all. Ask for fewer."
        )


def dealing_order(table: pd.DataFrame, between: bool) -> list[str]:
    """The lists in the order to hand them out. Groups take turns, so that none is tested earlier."""
    firsts = table.drop_duplicates("participant")
    turn = firsts.groupby("condition", observed=True).cumcount() if between else np.zeros(len(firsts))
    return firsts["participant"].astype(str).iloc[np.argsort(np.asarray(turn), kind="stable")].tolist()
