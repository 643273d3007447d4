"""The command `historybias power`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from historybias.cli.finish import finish
from historybias.cli.planning import SEVERAL, DesignOptions, Kind, Values, stated_observer
from historybias.cli.reading import ReadOptions
from historybias.common.errors import InputError

CHECKPOINT = ".power-progress"

_ANALYSIS = Parameter(group=Group("The analysis", sort_key=20))
_RUNNING = Parameter(group=Group("Running", sort_key=21))


def power(
    *,
    observer: Kind = None,
    participants: Annotated[tuple[int, ...], SEVERAL] = (),
    trials: Annotated[tuple[int, ...], SEVERAL] = (),
    solve: Literal["participants", "trials"] | None = None,
    target: float | None = None,
    test: str | None = None,
    schedule: Annotated[tuple[str, ...], SEVERAL] = (),
    pilot: Annotated[tuple[str, ...], SEVERAL] = (),
    reading: Annotated[ReadOptions | None, Parameter(name="--read", group="Reading the data")] = None,
    design: DesignOptions | None = None,
    alpha: Annotated[float, _ANALYSIS] = 0.05,
    method: Annotated[Literal["robust", "sheehan2023"] | None, _ANALYSIS] = None,
    analysis: Annotated[tuple[str, ...], SEVERAL, _ANALYSIS] = (),
    calculation: Annotated[Literal["simulation", "effect-size"], _ANALYSIS] = "simulation",
    sample: Annotated[int, _ANALYSIS] = 60,
    experiments: Annotated[int | None, _RUNNING] = None,
    seed: Annotated[int | None, _RUNNING] = None,
    workers: Annotated[int | None, _RUNNING] = None,
    scheduler: Annotated[str | None, _RUNNING] = None,
    out: Annotated[Path, _RUNNING] = Path("power"),
    **parameters: Values,
) -> None:
    """Find how many participants and trials an experiment needs, by simulating it many times.

    Parameters
    ----------
    participants
        How many, or how many a group with --between: 30 unless given. Several values of this, of --trials or
        of an observer's parameter make a grid.
    trials
        How many for each participant: 360, or those of the preset or schedule.
    solve
        Find the fewest of these that reach the target.
    target
        The power to solve for: 0.8 unless given.
    test
        The test to solve for, such as "true source", response, difference or "response contrast".
    schedule
        Files or a folder of your own trial lists.
    pilot
        Files of real trials, whose participants the simulated ones are like. Name their columns with
        --read.stimulus and so on. With no observer stated, the pilot's own estimates are used.
    alpha
        The level of the tests.
    method
        The analysis that you will use: robust unless given.
    analysis
        Its other options, such as by=previous or harmonics=3. For a choice observer, model=RIVAL or starts=8.
    calculation
        Simulate whole experiments, or take Sheehan and Serences's shortcut through effect sizes.
    sample
        The number of simulated participants behind each effect size.
    experiments
        How many to simulate for each design: 400, or 100 for a choice observer.
    seed
        Fixes everything random. Without it, one is drawn and recorded.
    workers
        How many cores to use. All, unless given.
    scheduler
        The address of a Dask scheduler to run on.
    out
        The folder for report.html, result.json, the tables and the figures. After an interruption, the same
        command goes on from what it had finished there.
    """
    from historybias.planning import power as planning
    from historybias.planning.result import PowerResult

    design, inputs = design or DesignOptions(), [*pilot, *schedule]
    if bool(pilot) != (reading is not None):
        raise InputError("--pilot and --read.stimulus, --read.response and --read.period go together.")
    PowerResult.check_folder(out, inputs)
    stated, vary = stated_observer(observer, parameters, design.conditions)
    checkpoint = out.expanduser() / CHECKPOINT
    result = planning.power(
        stated if observer or parameters or design.conditions else None,
        participants or None,
        trials or None,
        seed,
        vary=vary,
        pilot=reading.read(pilot) if reading else None,
        solve=solve,
        target=target,
        test=test,
        experiments=experiments,
        alpha=alpha,
        method=method,
        analysis=dict(map(_setting, analysis)),
        calculation=calculation,
        sample=sample,
        checkpoint=checkpoint,
        workers=workers,
        scheduler=scheduler,
        schedule=schedule or None,
        **design.given(),
    )
    finish(result, out, inputs)
    checkpoint.unlink()


def _setting(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    return name, int(value) if value.isdecimal() else value
