"""The joint likelihood of choices and estimates, at many points of a layout in one call."""

from collections.abc import Sequence

import numpy as np

from historybias.choice.kernels import Cell, Nodes, evaluate
from historybias.choice.layout import Layout
from historybias.choice.nodes import LEAST_MEMORY, Precision, place_nodes
from historybias.choice.sample import Sample
from historybias.common.arrays import Floats, Ints

_NUDGE = 1e-6
_LEAST_OUTLIER = 1e-10
_SDS, _NOISES = 3, 6


class Likelihood:
    """The negative log-likelihood of a participant's samples.

    With `folds`, each trial's fold in each sample, a call may leave out one fold for each point.
    """

    def __init__(
        self, layout: Layout, samples: Sequence[Sample], precision: Precision, folds: Sequence[Ints] = ()
    ) -> None:
        self.layout, self.precision = layout, precision
        rows = [(i, samples[i].level == level) for i, level in layout.cells]
        self._cells = [_arrange(samples[i].take(mine), layout.form.congruent_only) for i, mine in rows]
        self._counts = [samples[i].count[mine][None] for i, mine in rows]
        self._folds = [folds[i][mine] for i, mine in rows] if folds else []
        self._reach = np.array([np.abs(cell.stimuli).max() for cell in self._cells])
        self._to_slots = np.eye(len(layout.slots))[layout.uses][:, None]

    def __call__(
        self, points: Floats, left_out: Ints | None = None, precision: Precision | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """At each point: the value, the gradient, and the sum of each trial's gradient times itself."""
        layout = self.layout
        signs = np.where(points + _NUDGE > layout.high, -1.0, 1.0) * layout.free
        values, nudged = (self._by_parameter(layout.decode(at)) for at in (points, points + _NUDGE * signs))
        counts = self._counts
        if left_out is not None:
            counts = [
                count * (folds != left_out[:, None]) for count, folds in zip(counts, self._folds, strict=True)
            ]
        sums = self._sums(values, nudged[_NOISES:], counts, precision or self.precision)
        # The kernel's derivatives are by variances, by rates, and along the estimator's own nudges.
        slopes = np.ones_like(values)
        slopes[:_NOISES] = (nudged[:_NOISES] - values[:_NOISES]) / _NUDGE
        slopes[:_SDS] *= nudged[:_SDS] + values[:_SDS]
        slopes *= self._by_parameter(signs)
        chain = slopes.T.reshape(len(self._cells), len(points), -1, 1) * self._to_slots
        gradients = -(sums[:, :, :1, 1:] @ chain).sum(axis=0)[:, 0]
        curvatures = (chain.swapaxes(2, 3) @ sums[:, :, 1:, 1:] @ chain).sum(axis=0)
        return -sums[:, :, 0, 0].sum(axis=0), gradients, curvatures

    def _by_parameter(self, by_slot: Floats) -> Floats:
        """A row for each of the model's parameters, and a column for each point within each cell."""
        uses = self.layout.uses.T
        return np.asarray(by_slot.T[uses].reshape(len(uses), -1))

    def _sums(self, values: Floats, nudged: Floats, counts: Sequence[Floats], precision: Precision) -> Floats:
        """The kernel's sums for each cell and point."""
        layout, points = self.layout, values.shape[1] // len(self._cells)
        noises, own = values[:_NOISES].copy(), values[_NOISES:]
        sigma, memory, *_, outlier = noises
        memory[:], outlier[:] = np.maximum(memory, LEAST_MEMORY * sigma), np.maximum(outlier, _LEAST_OUTLIER)
        given, reach = np.repeat(layout.given, points), np.repeat(self._reach, points)
        recalled, weights, starts = place_nodes(layout.model, noises[:_SDS], own, given, reach, precision)
        means = self._means(recalled, np.diff(starts), np.hypot(sigma, memory), own, nudged)
        nodes, by_cell = Nodes(recalled, weights, means), noises.T.copy().reshape(-1, points, _NOISES)
        sums = np.zeros((len(self._cells), points, len(values) + 1, len(values) + 1))
        for i, cell in enumerate(self._cells):
            evaluate(cell, counts[i], nodes, starts[i * points :], by_cell[i], precision.reach, sums[i])
        return sums

    def _means(self, recalled: Floats, sizes: Ints, sd: Floats, own: Floats, nudged: Floats) -> Floats:
        """The estimator at each node, and its derivatives by differences, so that users need write none."""
        inputs = np.vstack([sd, own])
        variants = np.repeat(inputs[:, None], len(inputs) + 1, axis=1)
        each = np.arange(len(inputs))
        variants[each, each + 1] = np.vstack([sd * np.sqrt(1 + _NUDGE), nudged])
        spread = np.repeat(variants, sizes, axis=2).reshape(len(inputs), -1)
        means = self.layout.model.estimate(np.tile(recalled, len(inputs) + 1), spread[0], spread[1:])
        means = means.reshape(-1, len(recalled))
        slopes = (means[1:] - means[0]) / _NUDGE
        slopes[0] /= spread[0, : len(recalled)] ** 2
        return np.ascontiguousarray(np.column_stack([means[0], *slopes]))


def _arrange(trials: Sample, congruent_only: bool) -> Cell:
    count = len(trials)
    stimuli, estimates = trials.choice * trials.stimulus, trials.choice * trials.estimate
    order = np.argsort(np.abs(estimates), kind="stable")
    side = np.where(estimates < 0, -1.0, 1.0)
    place = np.empty(count, dtype=np.int64)
    place[order] = np.arange(count)
    distinct = np.unique([stimuli, -stimuli]) if congruent_only else np.empty(0)
    columns = [
        np.where(side > 0, count + place, count - 1 - place),
        *np.searchsorted(distinct, [stimuli, -stimuli]),
    ]
    stimuli, estimates = (
        np.concatenate([-half[::-1], half]) for half in (side * [stimuli, estimates])[:, order]
    )
    return Cell(
        stimuli, estimates, distinct, np.array(columns), trials.choice, bool(trials.given), float(trials.span)
    )
