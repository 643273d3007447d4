"""The command `historybias simulate`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from historybias.cli.planning import SEVERAL, DesignOptions, Kind, Values, stated_observer
from historybias.common.errors import InputError

if TYPE_CHECKING:
    from historybias.trials.table import Trials


def simulate(
    *,
    observer: Kind = None,
    participants: int | None = None,
    trials: int | None = None,
    seed: int | None = None,
    schedule: Annotated[tuple[str, ...], SEVERAL] = (),
    out: Path = Path("simulated.csv"),
    design: DesignOptions | None = None,
    **parameters: Values,
) -> None:
    """Write a simulated observer's responses, in a form that analyze and choice read.

    Parameters
    ----------
    participants
        How many: 30, or those of the schedule.
    trials
        How many for each participant: 360, or those of the preset or schedule.
    seed
        Fixes everything random. Without it, one is drawn and shown.
    schedule
        Files or a folder of trial lists to respond to, such as the schedule command writes.
    out
        The CSV file to write.
    """
    from historybias.design import schedules
    from historybias.planning import simulation
    from historybias.results import output
    from historybias.trials.sources import find_files

    design = design or DesignOptions()
    stated, several = stated_observer(observer, parameters, design.conditions)
    if several:
        raise InputError(f"{min(several)} has several values. Give one: a grid is for the power command.")
    if out.suffix.lower() != ".csv":
        raise InputError(f"out is {str(out)!r}. Give the name of a CSV file, such as simulated.csv.")
    study = simulation.simulate(
        stated, participants, trials, seed, schedule=schedule or None, **design.given()
    )
    inputs = [file.path for file in find_files(schedule)] if schedule else []
    output.write_file(out, schedules.as_csv(schedules.as_rows(study)), "simulate", inputs)
    print(f"Wrote {len(study):,} trials to {out} (seed {study.settings['seed']}). To analyse them:")
    print(_next_command(study, out))


def _next_command(study: "Trials", out: Path) -> str:
    roles = ["participant", "stimulus", "response", "block", *study.factors, "choice", "boundary"]
    options = [f"--{role} {role}" for role in roles if role in study.table]
    period = str(study.space.settings()["period"]).removesuffix(".0")
    options += [f"--period {period}", *["--log"] * study.space.log]
    command = "choice" if "choice" in study.table else "analyze"
    given = ["--given"] * (command == "choice" and "given_answer" in study.table)
    return " ".join(["historybias", command, shlex.quote(out.as_posix()), *options, *given])
