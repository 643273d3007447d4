"""The command `historybias power`."""

from dataclasses import replace
from pathlib import Path

import historybias as hb
from historybias.cli.options import Arguments, OptionsOf, takes
from historybias.cli.planning import Conditions, Kind, Paths, Schedule, Values, stated_observer
from historybias.cli.shared import READING, finish, read

CHECKPOINT = ".power-progress"


@takes(
    planning=OptionsOf("power", "The question", without=["vary", "checkpoint"]),
    design=OptionsOf("simulate", "The design"),
    reading=replace(READING, title="Reading the pilot", prefix="read."),
)
def power(
    *,
    planning: Arguments,
    design: Arguments,
    reading: Arguments,
    observer: Kind = None,
    conditions: Conditions = (),
    schedule: Schedule = (),
    pilot: Paths = (),
    out: Path = Path("power"),
    **parameters: Values,
) -> None:
    """Find how many participants and trials an experiment needs, by simulating it many times.

    Several values of --participants, of --trials or of an observer's parameter make a grid.

    Parameters
    ----------
    pilot
        Files of real trials, whose participants the simulated ones are like. Name their columns with
        --read.stimulus and so on, unless the task command wrote the study. With no observer stated, the
        pilot's own estimates are used.
    out
        The folder for report.html, result.json, the tables and the figures. After an interruption, the same
        command goes on from what it had finished there.
    """
    from historybias.planning import progress

    if reading and not pilot:
        raise hb.InputError(
            "The --read. options name the columns of a pilot study. Give its files as --pilot."
        )
    inputs, checkpoint = [*pilot, *schedule], out.expanduser() / CHECKPOINT
    hb.PowerResult.check_folder(out, inputs)
    stated, vary = stated_observer(observer, parameters, conditions)
    if schedule:
        design["schedule"] = schedule
    result = hb.power(
        stated if observer or parameters or conditions else None,
        vary=vary,
        pilot=_pilot(pilot, reading) if pilot else None,
        checkpoint=checkpoint,
        **planning,
        **design,
    )
    finish(result, out, inputs)
    progress.discard(checkpoint)


def _pilot(files: Paths, reading: Arguments) -> "hb.Trials":
    try:
        return read(files, reading)
    except hb.InputError as refusal:
        raise hb.InputError(f"{refusal} For a pilot, the options are --read.stimulus and so on.") from None
