"""What the optimiser asks of a model, and the usual way to supply it: each trial's log-likelihood."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from itertools import pairwise
from typing import Any, Self

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.fitting.optimise import Evaluation
from historybias.fitting.parameters import Layout

Rows = slice | Ints
TrialFunction = Callable[[dict[str, Any], Rows], tuple[Floats, Mapping[str, Floats]]]

_NUDGE = 1e-6
_LARGE_BLOCK = 2**20  # numbers
_TRIALS_AT_ONCE = 12_000  # so that a model's arrays stay in the processor's cache


class Likelihood(ABC):
    """A model's likelihood at many points of a layout in one call. A subclass supplies `sums`."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._to_slots = np.eye(len(layout.slots))[layout.uses]

    @abstractmethod
    def sums(self, values: Floats, nudged: Floats, left_out: Ints | None) -> Floats:
        """For each point and cell, a square matrix of sums over the cell's trials.

        Its corner is the log-likelihood, the rest of its first row the scores (derivatives by the
        parameters), and the rest the scores' outer product. `values` are points by cells by parameters,
        `nudged` are a small step away for derivatives by differences, and `left_out` is each point's fold.
        """

    def __call__(self, points: Floats, left_out: Ints | None = None) -> Evaluation:
        """The negative log-likelihood of each participant at each point."""
        layout = self.layout
        steps = np.where(points + _NUDGE > layout.high, -_NUDGE, _NUDGE)
        values, nudged = layout.decode(np.array([points, points + steps * layout.free]))
        sums = self.sums(layout.by_cell(values), layout.by_cell(nudged), left_out)
        chain = layout.by_cell((nudged - values) / steps)[..., None] * self._to_slots
        return Evaluation(
            self._by_participant(-sums[..., 0, 0]),
            self._by_participant(-(sums[..., :1, 1:] @ chain)[..., 0, :]),
            self._by_participant(chain.swapaxes(2, 3) @ sums[..., 1:, 1:] @ chain),
        )

    def losses(self, points: Floats) -> Floats:
        """The same values, without the work of their derivatives."""
        values = self.layout.by_cell(self.layout.decode(points))
        return self._by_participant(-self.sums(values, values, None)[..., 0, 0])

    def _by_participant(self, by_cell: Floats) -> Floats:
        count = len(self.layout.participants)
        if count == 1:
            return np.asarray(by_cell.sum(axis=1, keepdims=True))
        total = np.zeros((len(by_cell), count, *by_cell.shape[2:]))
        np.add.at(total.swapaxes(0, 1), self.layout.participant, by_cell.swapaxes(0, 1))
        return total


class TrialLikelihood(Likelihood):
    """The likelihood of a model that is written in NumPy.

    Parameters
    ----------
    function
        `function(values, rows)` gives the log-likelihood of the trials in `rows`, and a dict of its
        derivatives by parameter. Those that it leaves out are found by differences, at one more call each.
        A value is a number if all those trials share it, and otherwise an array with one for each.
    cell, folds
        Each trial's index into the layout's cells, and its fold for cross-validation.
    together
        A number for each cell. Neighbouring cells with the same number always reach `function` in one call.
    """

    def __init__(
        self,
        layout: Layout,
        function: TrialFunction,
        cell: Ints,
        folds: Ints | None = None,
        together: Ints | None = None,
    ):
        super().__init__(layout)
        # Freeing one large block makes glibc keep freed memory. Otherwise it hands a model's arrays back to
        # the system after every call, and fetching them again takes a third of the time.
        np.empty(_LARGE_BLOCK)
        self.function, self.folds = function, folds
        self._together = np.arange(len(layout.cells)) if together is None else together
        self._order = np.argsort(cell, kind="stable")
        self._sizes = np.bincount(cell, minlength=len(layout.cells))
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._batches = list(self._batched(np.arange(len(layout.cells))))

    def only(self, participants: Ints) -> Self:
        """The same with only these participants' trials. The others' likelihood is 1."""
        other = copy(self)
        other._batches = list(self._batched(np.flatnonzero(np.isin(self.layout.participant, participants))))
        return other

    def sums(self, values: Floats, nudged: Floats, left_out: Ints | None) -> Floats:
        size = values.shape[2] + 1
        sums = np.zeros((*values.shape[:2], size, size))
        for point in range(len(values)):
            for cells, rows in self._batches:
                terms = self._terms(values[point, cells], nudged[point, cells], self._sizes[cells], rows)
                if left_out is not None and self.folds is not None:
                    terms *= self.folds[rows] != left_out[point]
                for cell, (first, last) in zip(
                    cells, pairwise([0, *self._sizes[cells].cumsum()]), strict=True
                ):
                    mine = terms[:, first:last]
                    sums[point, cell] = mine @ mine.T
                    sums[point, cell, 0] = mine.sum(axis=1)
        return sums

    def _terms(self, values: Floats, nudged: Floats, sizes: Ints, rows: Rows) -> Floats:
        """A column for each trial: its log-likelihood, then its scores."""

        def spread(by_cell: Floats) -> Any:
            return float(by_cell[0]) if (by_cell == by_cell[0]).all() else np.repeat(by_cell, sizes)

        alike = (values == values[0]).all(axis=0)
        named = {
            name: float(by_cell[0]) if same else np.repeat(by_cell, sizes)
            for name, by_cell, same in zip(self.layout.parameters, values.T, alike, strict=True)
        }
        terms = np.zeros((len(named) + 1, sizes.sum()))
        terms[0], scores = self.function(named, rows)
        for i, name in enumerate(named):
            if name in scores:
                terms[i + 1] = scores[name]
            elif (steps := nudged[:, i] - values[:, i]).any():
                moved, _ = self.function(named | {name: spread(nudged[:, i])}, rows)
                terms[i + 1] = (moved - terms[0]) / spread(np.where(steps == 0, 1.0, steps))
        return terms

    def _batched(self, cells: Ints) -> Iterator[tuple[Ints, Rows]]:
        """Runs of whole cells, each with its trials: a slice where possible, since that copies nothing."""
        cells = cells[self._sizes[cells] > 0]
        batch = (np.cumsum(self._sizes[cells]) - 1) // _TRIALS_AT_ONCE
        firsts = np.flatnonzero(np.diff(self._together[cells], prepend=-1))
        for mine in np.split(cells, firsts[1:][np.diff(batch[firsts]) > 0]) if len(cells) else ():
            rows = np.concatenate([self._order[self._starts[i] :][: self._sizes[i]] for i in mine])
            yield mine, slice(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else rows
