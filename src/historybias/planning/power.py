"""How many participants and trials an experiment needs."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from historybias.common import parallel
from historybias.common.errors import InputError
from historybias.common.options import number, one_of, whole_number
from historybias.common.tidy import Row
from historybias.design.designs import Design
from historybias.mechanisms.models import listed
from historybias.observers.history.mechanisms import Mechanism
from historybias.planning import pilots
from historybias.planning.experiment import Observers
from historybias.planning.grid import Cell, grid
from historybias.planning.progress import kept_progress
from historybias.planning.questions import EffectSizeQuestion, Question, choose_question
from historybias.planning.result import PowerResult
from historybias.planning.runner import Runner
from historybias.planning.search import Outcome, Search
from historybias.planning.simulation import simulate
from historybias.planning.verdict import PILOT_NOTE, USUAL_TARGET, notes, verdict
from historybias.trials.table import Trials

_MOST_RUNS, _MOST_RUNS_IN_ALL = 1_000_000, 4_000_000  # The second is the largest grid, at the usual number.
_OF_THE_DESIGN = tuple(simulate.__kwdefaults__ or ())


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
    observer
        As for `simulate`. With a `ChoiceObserver`, the question is whether it beats its rivals.
    participants
        How many, or how many a group if conditions are between people: 30 unless given. Several make a grid.
    trials
        How many for each participant: 360, or those of the preset or schedule. Several make a grid.
    seed
        Fixes everything random. Without it, one is drawn and recorded.
    vary
        More lists for the grid, by the name of an observer's parameter ("label.name" for one condition's)
        or "sequence", "levels", "blocks" or "preset".
    pilot
        Real trials, whose participants' noise, guesses and stimulus-specific biases the simulated ones take.
        The observer is then a `CurveObserver` with the amplitudes, or None for the pilot's own estimates.
    solve
        Search for the fewest participants or trials that reach the target, starting from the number given.
    target
        The power to solve for: 0.8 unless given. Given alone, it starts a search for participants.
    test
        The test to solve for and to put in the verdict, such as "true source", response, "response contrast"
        or "beats shift". Unless given, the verdict's naming of the truth, or a contrast if there are
        conditions.
    experiments
        How many to simulate for each design: 400, or 100 where observers are fitted.
    alpha
        The level of the tests.
    method
        The analysis that you will use: robust (the default of analyze), sheehan2023, or mechanisms to tell
        history observers apart as the history command does.
    analysis
        More of that analysis's options, such as by, shape, width or compare; for mechanisms, the rivals as
        mechanisms; for a choice observer, model or starts.
    calculation
        simulation of whole experiments, or Sheehan and Serences's shortcut through an effect-size.
    sample
        The number of simulated participants behind each effect size.
    checkpoint
        A file that keeps finished work. A later call takes from it whatever it would have computed the same.
    workers
        The number of processes. Unless given, all cores if that is worth it. It never changes the result.
    scheduler
        The address of a Dask scheduler to run on instead.
    **design
        As for `simulate`.

    Examples
    --------
    >>> hb.power(hb.CurveObserver(response_amplitude=2), participants=[10, 20], trials=360, seed=0).summary
    """
    for name in design:
        one_of("An option of the design", name, _OF_THE_DESIGN)
    for name, value in (("vary", vary), ("analysis", analysis)):
        if not isinstance(value, Mapping | None):
            raise InputError(f"{name} is {value!r}. Give a dict, by name.")
    said = [PILOT_NOTE] if observer is None else []
    if pilot is not None:
        if not isinstance(pilot, Trials):
            raise InputError(f"pilot is a {type(pilot).__name__}. Give Trials, from read_trials.")
        observer = pilots.matched(pilots.estimated(pilot) if observer is None else observer, pilot)
        design = pilots.design_like(pilot, design)
    if observer is None:
        raise InputError("There is nothing to simulate. Give an observer, a pilot, or both.")
    if workers is not None and scheduler is not None:
        raise InputError("A cluster has its own workers. Give workers or scheduler, not both.")
    cells = grid(observer, Design.of(**design), participants, trials, vary or {})
    question = choose_question(cells[0].experiment, calculation, method, alpha, dict(analysis or {}), sample)
    if checkpoint is not None and _has_own_code(cells[0], question):
        raise InputError(
            "A checkpoint cannot tell whether your own estimator or mechanism has changed. Leave it out."
        )
    runs = _runs(question, experiments, len(cells))
    solve = solve or (None if target is None else "participants")
    one_of("solve", solve, (None, "participants", "trials"))
    target = number("target", USUAL_TARGET if target is None else target, 0.01, 0.999)
    test = _main_test(question, cells, test, solve)

    try:
        with kept_progress(checkpoint, seed) as progress, parallel.cluster(scheduler):
            runner = Runner(question, progress, workers)
            if solve:
                starts = {repr(cell.keys() | {solve: None}): cell for cell in cells}.values()
                searches = [Search(runner, cell, solve, test, target, runs) for cell in starts]
                answers = [search.solve() for search in searches]
                tried = [search.tried[size] for search in searches for size in sorted(search.tried)]
                fewest = searches[0].sizes[0]
                if any(one.cell.keys()[solve] == fewest for one in answers):
                    said.append(f"The search tries no fewer than {fewest} {solve}.")
            else:
                chances = runner.chances([cell.experiment for cell in cells], runs)
                tried = answers = [Outcome(cell, runs, one) for cell, one in zip(cells, chances, strict=True)]
    except KeyboardInterrupt as interruption:
        if checkpoint is not None:
            interruption.add_note("Finished work is kept: run the same again to go on from there.")
        raise

    first = cells[0]
    settings = {
        **{name: first.experiment.settings()[name] for name in ("observer", "design")},
        "vary": {name: list(dict.fromkeys(cell.varied[name] for cell in cells)) for name in first.varied},
        "calculation": calculation,
        "method": question.method,
        "analysis": {name: _named(value) for name, value in question.options.items()},
        "alpha": None if first.experiment.of_choice else question.alpha,
        "experiments": runs,
        "sample": getattr(question, "sample", None),
        "test": test,
        "solve": solve,
        "target": target if solve else None,
    }
    table = pd.DataFrame([_row(one, name) for one in tried for name in one.chances])
    solutions = pd.DataFrame()
    if solve:
        solutions = pd.DataFrame([_row(one, test) for one in answers])
        solutions.insert(len(solutions.columns) - 1, "reached", solutions["power"] >= target)
    return PowerResult(
        verdict=verdict(table, solutions, settings),
        notes=(
            *said,
            *notes([one.cell.experiment for one in answers], question, list(runner.refusals.values())),
        ),
        settings=settings,
        seed=progress.seed,
        power=table,
        summary=pd.DataFrame([_wide_row(one, test) for one in answers]),
        solutions=solutions,
    )


def _has_own_code(cell: Cell, question: Question) -> bool:
    observers = cell.experiment.observers.values()
    parts = [getattr(one, name, None) for one in observers for name in ("model", "mechanism")]
    return any(
        callable(part) or isinstance(part, Mechanism)
        for part in parts + listed(question.options.get("mechanisms"))
    )


def _named(option: Any) -> Any:
    """An option as JSON values: a user's own mechanism goes by its name."""
    if isinstance(option, list | tuple):
        return [_named(part) for part in option]
    return getattr(option, "name", option)


def _runs(question: Question, asked: int | None, designs: int) -> int:
    if asked is not None and isinstance(question, EffectSizeQuestion):
        raise InputError(
            "The effect-size calculation uses the published method on one sample. Leave out experiments."
        )
    runs = question.usual_runs if asked is None else whole_number("experiments", asked, 1, _MOST_RUNS)
    if designs * runs > _MOST_RUNS_IN_ALL:
        raise InputError(
            f"{designs:,} designs of {runs:,} experiments make {designs * runs:,}, and the limit is "
            f"{_MOST_RUNS_IN_ALL:,}. Ask for fewer: 10,000 experiments give a power to within 1%."
        )
    return runs


def _main_test(question: Question, cells: Sequence[Cell], test: str | None, solve: str | None) -> str:
    experiments = [cell.experiment for cell in cells]
    offered, test = [question.tests(one) for one in experiments], test or question.usual_test(experiments)
    one_of("test", test, dict.fromkeys(name for tests in offered for name in tests))
    if solve and (test.startswith("wrong") or not all(test in tests for tests in offered)):
        raise InputError(
            f"No design can be solved for the test {test!r}, as an observer has nothing of that kind to "
            "find. Give every observer an effect, or name another test."
        )
    return test


def _row(outcome: Outcome, test: str) -> Row:
    return outcome.cell.keys() | {"test": test, **outcome.chances[test], "experiments": outcome.runs}


def _wide_row(outcome: Outcome, main_test: str) -> Row:
    powers = {main_test: math.nan} | {test: row["power"] for test, row in outcome.chances.items()}
    return outcome.cell.keys() | {re.sub("[ -]", "_", test): power for test, power in powers.items()}
