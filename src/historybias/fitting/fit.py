"""A maximum-likelihood fit: a rough search from many starts, a polish of the best, and cross-validation."""

from dataclasses import dataclass, replace

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.fitting.likelihood import Likelihood, TrialLikelihood
from historybias.fitting.optimise import Evaluation, Optima, minimise
from historybias.fitting.parameters import Layout

TOLERANCE = 0.001  # in nats, the unit of log-likelihood

_ROUGH_TOLERANCE = 0.03
_NATS_WORTH_POLISHING = 8.0
_MOST_POLISHED = 4
_SAME_NATS, _NATS_GAINED = 0.5, 0.02


@dataclass(frozen=True)
class Fit:
    """The best `point`, with every polished optimum in `optima`."""

    likelihood: Likelihood
    optima: Optima
    starts_at_best: int = 1

    @property
    def layout(self) -> Layout:
        return self.likelihood.layout

    @property
    def best(self) -> int:
        return int(self.optima.values.argmin())

    @property
    def point(self) -> Floats:
        return np.asarray(self.optima.points[self.best])

    @property
    def values(self) -> Floats:
        """Each participant's value of each slot."""
        return self.layout.decode(self.point)

    @property
    def terms(self) -> Evaluation:
        """Each participant's negative log-likelihood, with its gradient and curvature."""
        return Evaluation(*(part[self.best] for part in self.optima.terms))

    @property
    def nll(self) -> float:
        return float(self.optima.values.min())

    @property
    def converged(self) -> bool:
        return bool(self.optima.converged[self.best])


def descend(
    likelihood: Likelihood, starts: Floats, tolerance: float = TOLERANCE, merge: float = 0.0
) -> Optima:
    """The optimum below each of the `starts`."""
    layout = likelihood.layout
    return minimise(
        lambda at, _: likelihood(at), starts, layout.low, layout.high, tolerance, layout.shared, merge
    )


def maximise(
    likelihood: Likelihood, starts: Floats, rough: Likelihood | None = None, merge: float = 2.0
) -> Fit:
    """Fit from the `starts`, such as `layout.starts(count, rng)` or `layout.point(values)[None]`.

    `rough` is a cheaper likelihood for the search. Starts within `merge` nats of a better one join it.
    """
    if len(starts) == 1:
        return Fit(likelihood, descend(likelihood, starts))
    found = descend(rough or likelihood, starts, _ROUGH_TOLERANCE, merge)
    heads = np.unique(found.leaders)
    heads = heads[np.argsort(found.values[heads], kind="stable")][:_MOST_POLISHED]
    heads = heads[found.values[heads] < found.values.min() + _NATS_WORTH_POLISHING]
    optima = descend(likelihood, found.points[heads])
    as_good = found.values[heads[optima.values < optima.values.min() + _SAME_NATS]].max()
    return Fit(likelihood, optima, int(np.count_nonzero(found.values[found.leaders] < as_good + _SAME_NATS)))


def maximise_each(likelihood: TrialLikelihood, start: Floats, tolerance: float = TOLERANCE) -> Fit:
    """Fit participants who share no free parameter, all at once. Each stops when it has converged."""
    layout, point = likelihood.layout, start.copy()

    def objective(rows: Floats, participants: Ints) -> Evaluation:
        point[participants] = rows[:, 0]
        return Evaluation(
            *(part[0, participants, None] for part in likelihood.only(participants)(point[None]))
        )

    each = minimise(objective, start[:, None], layout.low, layout.high, tolerance)
    terms = Evaluation(*(part.swapaxes(0, 1) for part in each.terms))
    converged = np.array([each.converged.all()])
    return Fit(likelihood, Optima(each.points.swapaxes(0, 1), terms, each.leaders[:1], converged))


def refit(fit: Fit, starts: Floats) -> Fit:
    """A better fit from these further starts, or the same one if they find none."""
    optima = descend(fit.likelihood, np.concatenate([fit.point[None], starts[:_MOST_POLISHED]]))
    gain = fit.nll - optima.values.min()
    if gain < _NATS_GAINED:
        return fit
    return replace(fit, optima=optima, starts_at_best=fit.starts_at_best if gain < _SAME_NATS else 0)


def cross_validate(fit: Fit, folds: int) -> Floats:
    """Each participant's negative log-likelihood, with each fold under a fit to the others.

    The likelihood must know each trial's fold. A fold may hold whole participants if all slots are shared.
    """
    layout, starts = fit.layout, np.repeat(fit.point[None], folds, axis=0)
    trained = minimise(fit.likelihood, starts, layout.low, layout.high, 10 * TOLERANCE, layout.shared)
    return np.asarray((fit.likelihood(trained.points).values - trained.terms.values).sum(axis=0))


def deal(cell: Ints, folds: int, rng: np.random.Generator) -> Ints:
    """A random fold for each trial, balanced within each cell."""
    dealt = np.empty(len(cell), dtype=np.int64)
    dealt[np.lexsort([rng.permutation(len(cell)), cell])] = np.arange(len(cell)) % folds
    return dealt
