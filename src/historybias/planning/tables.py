"""From a request for power to its result."""

import math
import re
from collections.abc import Sequence

import pandas as pd

from historybias.common.stats import FEWEST_PARTICIPANTS
from historybias.common.tidy import Row
from historybias.planning.grid import Cell
from historybias.planning.questions import Chances
from historybias.planning.request import Request
from historybias.planning.result import PowerResult
from historybias.planning.runner import Runner
from historybias.planning.search import Search
from historybias.planning.verdict import verdict


def power_result(request: Request, runner: Runner, notes: Sequence[str]) -> PowerResult:
    """Simulate the grid, or search from each of its cells, and describe what came out."""
    rows: list[Row] = []
    summary: list[Row] = []
    solutions: list[Row] = []
    if request.solve is None:
        all_chances = runner.chances([cell.experiment for cell in request.cells], request.runs)
        for cell, chances in zip(request.cells, all_chances, strict=True):
            rows += _rows(cell, request.runs, chances)
            summary.append(_wide(cell, request.test, chances))
    else:
        for varied, experiment in _starting_points(request.cells, request.solve):
            sizes = request.sizes(experiment)
            search = Search(
                runner, experiment, request.solve, sizes, request.test, request.target, request.runs
            )
            answer, reached = search.solve()
            for size, (runs, chances) in sorted(search.tried.items()):
                rows += _rows(Cell(varied, search.at(size)), runs, chances)
            cell, (runs, chances) = Cell(varied, search.at(answer)), search.tried[answer]
            solutions += _rows(cell, runs, {request.test: chances[request.test] | {"reached": reached}})
            summary.append(_wide(cell, request.test, chances))
    power, solved, settings = pd.DataFrame(rows), pd.DataFrame(solutions), request.settings()
    return PowerResult(
        verdict=verdict(power, solved, settings),
        notes=(*notes, *_notes(request, runner, solved)),
        settings=settings,
        seed=runner.progress.seed,
        power=power,
        summary=pd.DataFrame(summary),
        solutions=solved,
    )


def _starting_points(cells: Sequence[Cell], axis: str) -> list[Cell]:
    """One cell for each combination of everything but `axis`."""
    return list({repr(cell.keys() | {axis: None}): cell for cell in cells}.values())


def _rows(cell: Cell, runs: int, chances: Chances) -> list[Row]:
    return [cell.keys() | {"test": test, **values, "experiments": runs} for test, values in chances.items()]


def _wide(cell: Cell, main_test: str, chances: Chances) -> Row:
    powers = {main_test: math.nan} | {test: row["power"] for test, row in chances.items()}
    return cell.keys() | {re.sub("[ -]", "_", test): power for test, power in powers.items()}


def _notes(request: Request, runner: Runner, solutions: pd.DataFrame) -> list[str]:
    notes, first = [], request.cells[0].experiment
    if runner.refusals:
        notes.append(
            f"The analysis refused {len(runner.refusals):,} experiments, which count as finding nothing. "
            + min(runner.refusals.values())
        )
    if request.solve and (solutions[request.solve] == (fewest := request.sizes(first)[0])).any():
        notes.append(f"The search tries no fewer than {fewest} {request.solve}.")
    few = any(cell.experiment.participants * first.groups < FEWEST_PARTICIPANTS for cell in request.cells)
    if few and request.method == "robust" and request.solve != "participants":
        notes.append(
            f"With under {FEWEST_PARTICIPANTS} participants the analysis speaks only of those tested, so its "
            "power is not comparable with that of a larger study."
        )
    if request.calculation == "effect-size":
        notes.append(
            "Each effect size comes from one sample, so a power near alpha reads too high: see its interval. "
            "The published method can also give power to a source that is not there."
        )
    elif not first.of_choice and not any(
        observer.amplitude_spread for cell in request.cells for observer in cell.experiment.observers.values()
    ):
        notes.append(
            "Every simulated participant has the same history bias. If real ones differ, you need more of "
            "them: set amplitude_spread."
        )
    return notes
