"""The joint likelihood of choices and estimates, as the fitting engine asks for it."""

from collections.abc import Sequence

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.common.stats import ratio
from historybias.fitting.likelihood import Likelihood
from historybias.fitting.parameters import Layout
from historybias.observers.choice.kernels import Events, Nodes, evaluate
from historybias.observers.choice.models import Model
from historybias.observers.choice.nodes import EXACT, LEAST_MEMORY, Precision, place_nodes
from historybias.observers.choice.observations import Observations
from historybias.observers.choice.prediction import LEAST_OUTLIER
from historybias.observers.choice.routes import SIDES, Routes, log_redraws, routes

_NUDGE = 1e-6


class ChoiceLikelihood(Likelihood):
    """A participant's likelihood. `cells` has the trials of each of the layout's, and `folds` their folds."""

    def __init__(
        self,
        layout: Layout,
        model: Model,
        cells: Sequence[Observations],
        precision: Precision,
        folds: Sequence[Ints] = (),
    ) -> None:
        super().__init__(layout)
        self.model, self.precision = model, precision
        orders = [np.argsort(cell.estimate, kind="stable") for cell in cells]
        self._cells = [cell.take(order) for cell, order in zip(cells, orders, strict=True)]
        self._folds = [fold[order] for fold, order in zip(folds, orders, strict=False)]
        self._events = [_events(cell, model.resamples) for cell in self._cells]
        self._designs = np.array([(cell.given, cell.feedback.any(), cell.reach) for cell in cells])
        self._largest_covariates = np.array([np.abs(cell.covariates).max(axis=1) for cell in cells])

    def sums(self, values: Floats, nudged: Floats, left_out: Ints | None) -> Floats:
        # The kernel's derivatives are by variances, and along the nudges of the estimator's parameters.
        own, chain = self.model.own, np.ones((*values.shape[:2], values.shape[2] + 1))
        chain[..., 1:4] = (values + nudged)[..., :3]
        chain[..., 1:][..., own] = ratio(np.sign(nudged - values), np.abs(nudged - values), 0)[..., own]
        values = values.swapaxes(0, 1).copy()
        sigma, memory, outlier = values[..., 0], values[..., 1], values[..., -1]
        memory[:], outlier[:] = np.maximum(memory, LEAST_MEMORY * sigma), np.maximum(outlier, LEAST_OUTLIER)
        nodes, ranges = self._nodes(values, nudged.swapaxes(0, 1))
        redraws = np.empty((*sigma.shape, 2, 2, 0))
        if self.model.resamples:
            logs, moved = (log_redraws(sigma**2 / (sigma**2 + memory**2) - step) for step in (0, _NUDGE))
            redraws = np.stack([logs, (logs - moved) / _NUDGE], axis=2)
        sums = np.zeros((*sigma.shape, chain.shape[2], chain.shape[2]))
        for i, (cell, events) in enumerate(zip(self._cells, self._events, strict=True)):
            counts = (
                cell.count[None] if left_out is None else cell.count * (self._folds[i] != left_out[:, None])
            )
            evaluate(*events, counts, nodes, ranges[i], values[i], redraws[i], self.precision.reach, sums[i])
        return np.asarray(sums.swapaxes(0, 1) * chain[..., None] * chain[..., None, :])

    def _nodes(self, values: Floats, nudged: Floats) -> tuple[Nodes, Ints]:
        """The nodes of every integral, and their range for each cell, point and side."""
        model, (cells, points, size) = self.model, values.shape
        designs = np.repeat(self._designs, points, axis=0).T

        designs[2] += np.matvec(np.abs(values[..., model.weights]), self._largest_covariates).ravel()
        # The estimator's derivatives are found by differences, so that users need write none.
        nudges = np.arange(model.own.start, model.own.stop)
        variants = np.repeat(values.reshape(-1, size).T[:, None], len(nudges) + 2, axis=1)
        variants[nudges, np.arange(len(nudges)) + 2] = nudged.reshape(-1, size).T[nudges]
        if model.mirror:
            variants, designs = np.dstack([variants, model.mirrored(variants)]), np.tile(designs, 2)
        recalled, node_weights, starts = place_nodes(model, variants[:, 0], designs, self.precision)
        variants[2] = np.hypot(variants[0], variants[1])  # the motor noise's row now holds the sample's SD
        variants[2, 1] *= np.sqrt(1 + _NUDGE)
        inputs = np.repeat(variants[2 : model.own.stop], np.diff(starts), axis=2)
        flat = inputs.reshape(len(inputs), -1)
        means = model.estimate(np.tile(recalled, inputs.shape[1]), flat[0], flat[1:]).reshape(
            -1, len(recalled)
        )
        means = np.vstack([means[0], means[1:] - means[0]])
        means[1] /= _NUDGE * inputs[0, 0] ** 2
        first = np.arange(cells * points).reshape(cells, points, 1) + np.array(
            [0, cells * points * bool(model.mirror)]
        )
        return Nodes(recalled, node_weights, means.T.copy()), starts[first[..., None] + np.arange(2)]


def exact_nll(model: Model, cells: Sequence[Observations], values: Floats) -> float:
    """The negative log-likelihood, given a row of all the parameters' values for each cell."""
    likelihood = ChoiceLikelihood(Layout(model.all_parameters), model, cells, EXACT)
    return -float(likelihood.sums(values[None], values[None], None)[..., 0, 0].sum())


def _events(trials: Observations, resamples: bool) -> tuple[Events, Events, Ints]:
    """The reports that were made; the event of being kept, on each kind of trial; and each trial's kind."""

    def events(
        some: Observations, estimates: Floats, ways: Routes, direction: Floats, chance: float
    ) -> Events:
        return Events(
            some.stimulus, np.ascontiguousarray(some.covariates), estimates, ways, direction, chance
        )

    ways, chance = routes(trials, resamples), 0.5 if trials.chose else 1.0
    made = events(trials, trials.estimate, ways, np.zeros_like(ways.side), chance / trials.span)
    if trials.kept == "all":
        return made, made, np.empty(0, dtype=np.int64)
    kinds, place = trials.distinct(trials.choice, trials.stimulus, *trials.covariates)
    if trials.kept == "correct":  # this choice, with any estimate
        anywhere = np.full(len(kinds), -1e3 * trials.span)
        return made, events(kinds, anywhere, routes(kinds, resamples), np.ones_like(ways.side), chance), place
    each = [routes(kinds.choosing(choice), resamples) for choice in SIDES]
    for choice, part in zip(SIDES, each, strict=True):
        part.odds[:, 3:] *= trials.chose | (kinds.choice == choice)
    both = Routes(*map(np.concatenate, zip(*each, strict=True)))
    return made, events(kinds, np.zeros(len(kinds)), both, np.repeat(SIDES, len(ways.side)), 0.5), place
