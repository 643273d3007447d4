"""The command `historybias schedule`."""

from pathlib import Path
from typing import Literal

from historybias.cli.options import Arguments, OptionsOf, takes
from historybias.cli.shared import Flag


@takes(design=OptionsOf("schedule", "The design"))
def schedule(
    *,
    design: Arguments,
    format: Literal["csv", "json"] = "csv",
    out: Path = Path("schedule"),
    replace: Flag = False,
) -> None:
    """Write a list of trials for each participant. Show the trials in the order of the file.

    Parameters
    ----------
    format
        csv is a conditions file for PsychoPy. json is the timeline_variables of jsPsych.
    out
        The folder for the files.
    replace
        Discard other lists that were written to that folder.
    """
    from historybias.design import schedules

    table = schedules.schedule(**design)
    folder = schedules.write_schedule(table, out, format, replace)
    print(
        f"Wrote {len(table):,} trials to {folder}, a file for each participant (seed {table.attrs['seed']})."
    )
