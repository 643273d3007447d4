"""Equation 8: each participant's sums over trials, which are all that the later steps need."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeVar

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.history.robust.preparation.influence import Errors
from historybias.history.robust.preparation.study import Study
from historybias.history.robust.regression.batch import Batch, batches
from historybias.history.robust.regression.solving import Evidence

Key = TypeVar("Key", bound=Hashable)


class Reading(NamedTuple):
    """A weighted sum of the estimate and the two steps that show drift."""

    estimate: float = 1.0
    slow_step: float = 0.0
    fast_step: float = 0.0


AS_MEASURED = Reading()


@dataclass(frozen=True)
class Sums:
    """One source's sums, for each participant and cell.

    Attributes
    ----------
    score
        Instruments times outcome: one for each basis curve, and then as many for each sign of drift.
    information
        Instruments times curves.
    variance
        The covariance of the scores that comes from trials' noise.
    trials
        How many trials they rest on.
    by_position
        Where people share a trial order: each cell's residual scores, summed at each place in that order.
    """

    score: Floats
    information: Floats
    variance: Floats
    trials: Ints
    by_position: Floats

    @classmethod
    def zeros(cls, study: Study, errors: Errors, by_cell: bool, scores: int | None = None) -> Self:
        people, cells = int(study.people[-1]) + 1, errors.n_cells if by_cell else 1
        positions, curves = int(study.sequence.positions.max(initial=-1)) + 1, study.basis.series.shape[1]
        scores = scores or curves
        return cls(
            np.zeros((people, cells, scores)),
            np.zeros((people, cells, curves, curves)),
            np.zeros((people, cells, scores, scores)),
            np.zeros((people, cells), dtype=np.int64),
            np.zeros((cells, positions, scores)),
        )

    def mixed(self, reading: Reading = AS_MEASURED) -> Self:
        """With one reading's scores in place of those of the estimate and the steps."""
        curves = self.information.shape[-1]
        if reading == AS_MEASURED:
            score, by_position = self.score[..., :curves], self.by_position[..., :curves]
            return type(self)(
                score, self.information, self.variance[..., :curves, :curves], self.trials, by_position
            )
        return self._times((np.array(reading)[:, None, None] * np.eye(curves)).reshape(-1, curves))

    def recombined(self, matrix: Floats) -> Self:
        """As if every set of instruments had been multiplied by `matrix`."""
        size = self.score.shape[-1]
        each = (np.eye(size // len(matrix))[:, None, :, None] * matrix[:, None]).reshape(size, size)
        return replace(self._times(each), information=matrix.T @ self.information)

    def _times(self, matrix: Floats) -> Self:
        score, by_position = self.score @ matrix, self.by_position @ matrix
        return replace(self, score=score, variance=matrix.T @ self.variance @ matrix, by_position=by_position)

    def beside(self, other: "Sums") -> "Sums":
        """Two sources' sums, as if they were two cells."""
        mine, theirs = list(vars(self).values()), list(vars(other).values())
        axes = (1, 1, 1, 1, 0)
        return Sums(
            *(np.concatenate(pair, axis=axis) for *pair, axis in zip(mine, theirs, axes, strict=True))
        )


def collect(
    study: Study, errors: Errors, measure: Callable[[Batch], Iterable[tuple[Key, Evidence]]], by_cell: bool
) -> dict[Key, Sums]:
    """Sum what `measure` finds in each batch. Without `by_cell`, each participant's cells are added up."""
    # Once it has freed a block this large, the C library keeps memory between steps, which saves a fifth.
    np.empty(30_000_000, dtype=np.uint8)
    sums: dict[Key, Sums] = {}
    for batch in batches(study, errors):
        for key, evidence in measure(batch):
            if key not in sums:
                sums[key] = Sums.zeros(study, errors, by_cell, evidence.score.shape[1])
            _add(sums[key], batch, evidence, by_cell)
    return sums


def _add(sums: Sums, batch: Batch, evidence: Evidence, by_cell: bool) -> None:
    units, used = batch.units, evidence.pairs > 0
    noise = evidence.instruments * evidence.residual[:, None]
    totals = sums.score, sums.information, sums.variance, sums.trials
    parts = evidence.score, evidence.information, units.products(noise, noise), evidence.pairs
    cells = batch.cells[units.firsts]
    for cell in set(cells.tolist()):
        own = np.flatnonzero(used & (cells == cell))
        for total, part in zip(totals, parts, strict=True):
            total[batch.people[own], cell * by_cell] += part[own]
    if sums.by_position.size:
        rows = units.each_row(used)
        position = batch.study.sequence.positions[batch.part][batch.rows]
        np.add.at(sums.by_position, (batch.cells[rows] * by_cell, position[rows]), noise[rows])
