"""Trial lists for running an experiment, and their files."""

import io
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from historybias.common.errors import InputError
from historybias.common.options import one_of, resolve_seed
from historybias.design.designs import Design
from historybias.design.templates import LIST_NUMBER
from historybias.results import output
from historybias.results.table_text import csv_bytes, csv_parts, is_formula, json_parts
from historybias.trials.cells import fold
from historybias.trials.table import Trials

_BRACKETED = re.compile(r"\[.*\]", re.DOTALL)
_FORMULA = "A spreadsheet would run the condition {!r}. Begin it with a letter."


def schedule(
    participants: int = 1,
    trials: int | None = None,
    seed: int | None = None,
    *,
    preset: str | None = None,
    conditions: Sequence[str] = (),
    period: float | str = 180,
    log: bool = False,
    sequence: str = "uniform",
    levels: int | Sequence[float] | None = None,
    stimulus_range: Sequence[float] | None = None,
    blocks: int = 1,
    between: bool = False,
) -> pd.DataFrame:
    """Draw a list of trials for each participant, to be shown in the order of its rows.

    Parameters
    ----------
    participants
        How many lists to draw. With `between`, how many for each condition.
    trials
        The length of each list: 360, or the preset's own.
    seed
        Fixes everything random. Without it, one is drawn and recorded.
    preset
        A paper's task: "sheehan2023", "luu-stocker-1", "luu-stocker-2" or "luu-stocker-3".
    conditions
        The labels of conditions, each shown equally often.
    period
        The length of the circle, "pi", "2pi", or "linear".
    log
        Use a log scale for a linear feature.
    sequence
        "uniform"; "balanced" in distance from the previous stimulus; or autocorrelated, "positive" or
        "negative".
    levels
        The number of evenly spaced stimuli, or each of them. Without it they are continuous.
    stimulus_range
        The lowest and highest stimulus, on a linear feature or part of a circle.
    blocks
        The number of equal blocks.
    between
        Give each condition its own group of participants, rather than interleaving them.

    Returns
    -------
    DataFrame
        `participant`, `trial_number` and `stimulus`, with any `block`, `condition`, and columns of the
        preset. `attrs["seed"]` is the seed.

    Examples
    --------
    >>> hb.schedule(participants=2, trials=360, seed=0, sequence="balanced").shape
    (720, 3)
    """
    design = Design.of(
        period,
        log,
        sequence=sequence,
        levels=levels,
        stimulus_range=stimulus_range,
        blocks=blocks,
        between=between,
        preset=preset,
    )
    if preset and conditions:
        raise InputError(f"The preset {preset!r} has its own conditions. Leave out conditions.")
    seed = resolve_seed(seed)
    drawn = design.draw(*design.size(participants, trials), labels(conditions), np.random.default_rng(seed))
    table = as_rows(drawn).drop(columns="response")
    table.attrs["seed"] = seed
    return table


def labels(conditions: Collection[object]) -> list[str]:
    """The names of conditions as text."""
    names = [str(name) for name in conditions]
    # Names that differ only in case or spacing would be one condition when the data are read.
    if (
        isinstance(conditions, str)
        or len(set(map(fold, names))) < len(names)
        or not all(map(str.strip, names))
    ):
        raise InputError(
            f"The conditions are {conditions!r}. Give a list of names that differ by more than case."
        )
    return names


def as_rows(trials: Trials) -> pd.DataFrame:
    """Simulated or planned trials as a file holds them."""
    # PsychoPy's Builder refuses a column named as a routine, and its first routine is "trial".
    return trials.table.drop(columns=["run", "selected"]).rename(columns={"trial": "trial_number"})


def as_csv(rows: pd.DataFrame) -> bytes:
    """Trials for a program to read, so each condition is written exactly as it is named."""
    _refuse_conditions(rows, is_formula, _FORMULA)
    return csv_bytes(rows)


def write_schedule(
    table: pd.DataFrame, folder: str | Path, file_format: str = "csv", replace: bool = False
) -> Path:
    """Write a file for each participant: PsychoPy's conditions as "csv", or jsPsych's variables as "json".

    An experiment may be using the lists that are there, so only `replace` lets them change.
    """
    one_of("format", file_format, ("csv", "json"))
    starts = np.flatnonzero(table["participant"] != table["participant"].shift()).tolist()
    names = [f"participant_{name}.{file_format}" for name in table["participant"].iloc[starts]]
    rows, bounds = table.assign(schedule_seed=table.attrs["seed"]), [*starts, len(table)]
    contents = csv_parts(_for_psychopy(rows), bounds) if file_format == "csv" else json_parts(rows, bounds)
    return output.write_folder(folder, dict(zip(names, contents, strict=True)), "schedule", replace=replace)


def _for_psychopy(rows: pd.DataFrame) -> pd.DataFrame:
    _refuse_conditions(rows, is_formula, _FORMULA)
    _refuse_conditions(
        rows, _BRACKETED.fullmatch, "PsychoPy would run the condition {!r} as code. Leave out the brackets."
    )
    _refuse_conditions(rows, _reads_as_blank, "PsychoPy would read the condition {!r} as a blank. Rename it.")
    # PsychoPy saves a `participant` of its own, which would double the column and overwrite its values.
    return rows.rename(columns={"participant": LIST_NUMBER})


def _reads_as_blank(label: str) -> bool:
    """PsychoPy reads a list with pandas, for which words such as "None" and "NA" are missing values."""
    return bool(pd.read_csv(io.BytesIO(csv_bytes(pd.DataFrame({"label": [label]}))))["label"].isna().all())


def _refuse_conditions(rows: pd.DataFrame, is_unsafe: Callable[[str], object], message: str) -> None:
    for label in rows["condition"].dropna().unique() if "condition" in rows else ():
        if is_unsafe(label):
            raise InputError(message.format(label))
