"""The command `historybias schedule`."""

from pathlib import Path
from typing import Literal

from historybias.cli.planning import DesignOptions


def schedule(
    *,
    participants: int = 1,
    trials: int | None = None,
    seed: int | None = None,
    format: Literal["csv", "json"] = "csv",
    out: Path = Path("schedule"),
    design: DesignOptions | None = None,
) -> None:
    """Write a list of trials for each participant. Show the trials in the order of the file.

    Parameters
    ----------
    participants
        How many lists to write; with --between, for each condition.
    trials
        The length of each list: 360, or the preset's own.
    seed
        Fixes everything random. Without it, one is drawn and shown.
    format
        csv is a conditions file for PsychoPy. json is the timeline_variables of jsPsych.
    out
        The folder for the files.
    """
    from historybias.design import schedules

    design = design or DesignOptions()
    table = schedules.schedule(participants, trials, seed, conditions=design.conditions, **design.given())
    folder = schedules.write_schedule(table, out, format)
    print(
        f"Wrote {len(table):,} trials to {folder}, a file for each participant (seed {table.attrs['seed']})."
    )
