"""How many participants and trials an experiment needs."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from historybias.common import parallel
from historybias.common.errors import InputError
from historybias.common.options import one_of
from historybias.design.designs import Design
from historybias.planning import pilots
from historybias.planning.experiment import Observers
from historybias.planning.grid import grid
from historybias.planning.progress import kept_progress
from historybias.planning.request import Request
from historybias.planning.result import PowerResult
from historybias.planning.runner import Runner
from historybias.planning.tables import power_result
from historybias.trials.table import Trials

_PILOT_NOTE = (
    "The effect is the pilot's own estimate, and one that reached significance tends to be too large. For a "
    "safer plan, state the smallest amplitude that matters."
)


def power(
    observer: Observers | None = None,
    participants: int | Sequence[int] | None = None,
    trials: int | Sequence[int] | None = None,
    seed: int | None = None,
    *,
    vary: Mapping[str, Any] | None = None,
    pilot: Trials | None = None,
    solve: str | None = None,
    target: float | None = None,
    test: str | None = None,
    experiments: int | None = None,
    alpha: float = 0.05,
    method: str | None = None,
    analysis: Mapping[str, Any] | None = None,
    calculation: str = "simulation",
    sample: int = 60,
    checkpoint: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **design: Any,
) -> PowerResult:
    """Simulate whole experiments, analyse each as you will, and count how often each test comes out.

    Parameters
    ----------
    observer, seed, **design
        As for `simulate`. With a `ChoiceObserver`, the question is whether it beats its rivals.
    participants, trials
        One number, or a list for a grid. For the one that is solved for, where the search starts.
    vary
        More lists for the grid, by the name of an observer's parameter ("label.name" for one condition's)
        or "sequence", "levels", "blocks" or "preset".
    pilot
        Real trials, whose participants' noise, guesses and stimulus-specific biases the simulated ones take.
        The observer is then a `CurveObserver` with the amplitudes, or None for the pilot's own estimates.
    solve, target
        Find the fewest "participants" or "trials" at which `test` has the power `target`. Giving either
        starts a search, for participants and 0.8 unless told otherwise.
    test
        The test to solve for and to put in the verdict. By default "true source", its contrast if there are
        conditions, or "true model".
    experiments
        How many to simulate for each design: 400, or 100 for a choice observer.
    alpha, method, analysis
        The tests' level; the method of `analyze`; and more of its options, such as {"by": "previous"}. For a
        choice observer, `analysis` may give the rivals as "model", and "starts".
    calculation, sample
        "effect-size" is Sheehan and Serences's shortcut: Cohen's d of the published fits in one `sample` of
        simulated participants, and the power of a t-test with that d.
    checkpoint
        A file that keeps finished work. A later call takes from it whatever it would have computed the same.
    workers, scheduler
        The number of processes (by default all cores, if that is worth it), or the address of a Dask
        scheduler. Neither changes the result.

    Examples
    --------
    >>> hb.power(hb.CurveObserver(response_amplitude=2), participants=[10, 20], trials=360, seed=0).summary
    """
    for name in design:
        one_of("An option of the design", name, inspect.signature(Design.of).parameters)
    for name, value in (("vary", vary), ("analysis", analysis)):
        if not isinstance(value, Mapping | None):
            raise InputError(f"{name} is {value!r}. Give a dict, by name.")
    notes = [_PILOT_NOTE] if observer is None else []
    if pilot is not None:
        if not isinstance(pilot, Trials):
            raise InputError(f"pilot is a {type(pilot).__name__}. Give Trials, from read_trials.")
        observer = pilots.matched(pilots.estimated(pilot) if observer is None else observer, pilot)
        design = pilots.design_like(pilot, design)
    if observer is None:
        raise InputError("There is nothing to simulate. Give an observer, a pilot, or both.")
    if checkpoint is not None and callable(getattr(observer, "model", None)):
        raise InputError("A checkpoint cannot tell whether your own estimator has changed. Leave it out.")
    if workers is not None and scheduler is not None:
        raise InputError("A cluster has its own workers. Give workers or scheduler, not both.")
    cells = grid(observer, Design.of(**design), participants, trials, vary or {})
    options = dict(analysis or {})
    request = Request(cells, calculation, method, options, alpha, sample, experiments, solve, target, test)
    try:
        with kept_progress(checkpoint, seed) as progress, parallel.cluster(scheduler):
            return power_result(request, Runner(request.question, progress, workers), notes)
    except KeyboardInterrupt as interruption:
        if checkpoint is not None:
            interruption.add_note("Finished work is kept: run the same again to go on from there.")
        raise
