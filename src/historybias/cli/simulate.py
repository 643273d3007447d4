"""The command `historybias simulate`."""

import shlex
from pathlib import Path

import historybias as hb
from historybias.cli.options import Arguments, OptionsOf, takes
from historybias.cli.planning import Conditions, Kind, Schedule, Values, stated_observer


@takes(design=OptionsOf("simulate", "The design"))
def simulate(
    *,
    design: Arguments,
    observer: Kind = None,
    conditions: Conditions = (),
    schedule: Schedule = (),
    out: Path = Path("simulated.csv"),
    **parameters: Values,
) -> None:
    """Write a simulated observer's responses, in a form that analyze and choice read.

    Parameters
    ----------
    out
        The CSV file to write.
    """
    from historybias.design import schedules
    from historybias.results import output
    from historybias.trials.sources import find_files

    stated, several = stated_observer(observer, parameters, conditions)
    if several:
        raise hb.InputError(f"{min(several)} has several values. Give one: a grid is for the power command.")
    if out.suffix.lower() != ".csv":
        raise hb.InputError(f"out is {str(out)!r}. Give the name of a CSV file, such as simulated.csv.")
    study = hb.simulate(stated, schedule=schedule or None, **design)
    inputs = [file.path for file in find_files(schedule)] if schedule else []
    output.write_file(out, schedules.as_csv(schedules.as_rows(study)), "simulate", inputs)
    print(f"Wrote {len(study):,} trials to {out} (seed {study.settings['seed']}). To analyse them:")
    print(_next_command(study, out))


def _next_command(study: "hb.Trials", out: Path) -> str:
    roles = ["participant", "stimulus", "response", "block", *study.factors, "choice", "feedback", "boundary"]
    options = [f"--{role} {role}" for role in roles if role in study.table]
    period = str(study.space.settings()["period"]).removesuffix(".0")
    options += [f"--period {period}", *["--log"] * study.space.log]
    command = "choice" if "choice" in study.table else "analyze"
    given = ["--given"] * (command == "choice" and "given_answer" in study.table)
    return " ".join(["historybias", command, shlex.quote(out.as_posix()), *options, *given])
