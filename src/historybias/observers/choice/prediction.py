"""What an observer does on some trials of one condition: a mixture of normal estimates after each choice."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from historybias.common.arrays import Bools, Floats, Ints
from historybias.observers.choice.models import Model
from historybias.observers.choice.nodes import EXACT, GOOD, LEAST_MEMORY, place_nodes
from historybias.observers.choice.observations import Observations
from historybias.observers.choice.routes import SIDES, Z_COUNT, Z_LOWEST, Z_STEP, log_redraws, routes

LEAST_OUTLIER = 1e-10

_SAME_MEAN = 0.15  # of sigma
_GRID = 80


@dataclass(frozen=True)
class Prediction:
    """Arrays run over the two choices in `SIDES`, then the trials.

    An own choice has its probability in the mixture. With a given one, each choice's mixture sums to one.

    Attributes
    ----------
    means, masses, kind
        The mean of each normal component, its probability on each kind of trial, and each trial's kind.
    stray
        The probability of a choice with an estimate that is uniform over the trials' span.
    """

    trials: Observations
    means: Floats
    masses: Floats
    kind: Ints
    motor_sd: float
    stray: float

    @property
    def reported(self) -> Bools:
        """Whether each choice is the trial's. One that was not recorded may be either."""
        return np.asarray(self.trials.choice != -SIDES[:, None])

    @cached_property
    def moments(self) -> Floats:
        """The probability of being kept, and its products with the mean and mean square of the estimate."""
        means, sd, half = SIDES[:, None] * self.means, self.motor_sd, self.trials.span / 2
        normal, uniform = np.array([means**0, means, means**2 + sd**2]), np.array([1, 0, half**2 / 3])
        if self.trials.kept == "congruent":
            edge = sd**2 * _normal(means, sd)
            normal = normal * ndtr(means / sd) + [0 * edge, edge, means * edge]
            uniform = np.array([1, half / 2, half**2 / 3]) / 2
        moments = np.matvec(self.masses, normal) + self.stray * uniform[:, None, None]
        moments[1] *= SIDES[:, None]
        return np.asarray(moments[..., self.kind])

    @cached_property
    def scale(self) -> Floats:
        """What turns each choice's mixture into probabilities among the trials that could have been kept."""
        possible = self.reported | (self.trials.chose and self.trials.kept != "correct")
        return np.asarray(possible / (possible * self.moments[0]).sum(axis=0))

    def density(self, estimates: Floats) -> Floats:
        """The density of each of the `estimates`, along a last axis."""
        uniform = (np.abs(estimates) <= self.trials.span / 2) / self.trials.span
        normal = self.masses @ _normal(estimates - self.means[:, None], self.motor_sd)
        return np.asarray(normal[:, self.kind] + self.stray * uniform)

    def below(self, edges: Floats, weights: Floats) -> Floats:
        """The probability of an estimate below each edge, summed with each set of `weights`."""
        by_kind = [[np.bincount(self.kind, row) for row in rows] for rows in weights]
        normal = np.tensordot(by_kind, self.masses) @ ndtr((edges - self.means[:, None]) / self.motor_sd)
        return np.asarray(normal + weights.sum(axis=(1, 2))[:, None] * self._stray_below(edges))

    def log_likelihood(self) -> Floats:
        """The log density of each trial's choice and estimate."""
        normal = _normal(self.trials.estimate[:, None] - self.means, self.motor_sd)
        density = (
            np.vecdot(self.masses[:, self.kind], normal) + max(self.stray, LEAST_OUTLIER) / self.trials.span
        )
        return np.asarray(np.log((density * self.reported * self.scale).sum(axis=0)))

    def quantiles(self) -> Floats:
        """Given each trial's choice, the probability of an estimate less far toward the trial's `side`.

        The first row is for the trial's own estimate, and the second for one on the boundary.
        """
        trials = self.trials
        # The distribution is worked out at some of the estimates, and interpolated between them.
        grid = np.union1d(
            np.sort(trials.estimate)[np.linspace(0, len(trials) - 1, _GRID).astype(int)], [0, np.inf]
        )
        lower = self.masses @ ndtr((grid - self.means[:, None]) / self.motor_sd) + self._stray_below(grid)
        places = np.interp([trials.estimate, 0 * trials.estimate], grid[:-1], np.arange(len(grid) - 1))
        left, along = places.astype(int), places % 1
        at = (1 - along) * lower[:, self.kind, left] + along * lower[:, self.kind, left + 1]
        shares = (at * self.reported[:, None]).sum(axis=0) / (lower[:, self.kind, -1] * self.reported).sum(
            axis=0
        )
        shares = np.where(trials.side > 0, shares, 1 - shares)
        return np.asarray((shares - shares[1]) / (1 - shares[1]) if trials.kept == "congruent" else shares)

    def _stray_below(self, edges: Floats) -> Floats:
        return np.asarray(self.stray * np.clip(edges / self.trials.span + 0.5, 0, 1))


def predict(model: Model, values: Floats, trials: Observations, rough: bool = False) -> Prediction:
    """The prediction of a model with these `values` of all its parameters.

    A `rough` one, which is enough for curves, takes trials with nearly the same mean sample as one kind.
    """
    values = np.array([values[0], max(values[1], LEAST_MEMORY * values[0]), *values[2:]])
    sigma, memory, motor, *_, lapse, guess, ignored, outlier = values
    sd, outlier = np.hypot(sigma, memory), max(outlier, 1e-40)
    centres = trials.stimulus + values[model.weights] @ trials.covariates
    kinds, kind = trials.distinct(np.round(centres / (_SAME_MEAN * sigma)) if rough else centres)
    centres = (np.bincount(kind, centres) / np.bincount(kind))[:, None]
    design = np.array([[trials.given], [trials.feedback.any()], [np.abs(centres).max()]])
    ways = [routes(kinds.choosing(choice), model.resamples) for choice in SIDES]
    weights = np.array([way.weights(lapse, guess, ignored) for way in ways])[..., None]
    means, masses = [], []
    for side, mine in zip(SIDES, (values, model.mirrored(values)), strict=True):
        recalled, widths, _ = place_nodes(model, mine[:, None], design, GOOD if rough else EXACT)
        # The first sample's mean over its SD, given the recalled one.
        z = (centres * memory / sigma + side * recalled * sigma / memory) / sd
        mass = np.zeros((2, *z.shape))
        for route in np.flatnonzero(ways[0].side == side):
            judged = ways[0].judged[route]
            chance = ndtr(judged * z) if judged else 1.0
            if ways[0].resampled[route]:
                logs = log_redraws((sigma / sd) ** 2)[int(judged != side)]
                grid = Z_LOWEST + Z_STEP * np.arange(Z_COUNT)
                chance = chance * np.exp(np.interp(side * z, grid, logs)) * (recalled > 0)
            mass += weights[:, route] * chance
        masses.append((1 - outlier) * mass * widths * _normal(side * recalled - centres, sd))
        means.append(side * model.estimate(recalled, sd, mine[model.own]))
    stray = outlier if trials.given else outlier / 2
    return Prediction(trials, np.concatenate(means), np.concatenate(masses, axis=2), kind, motor, stray)


def _normal(distances: Floats, sd: float) -> Floats:
    # The cap spares the processor numbers too small to matter, on which it is many times slower.
    return np.asarray(np.exp(-np.minimum((distances / sd) ** 2, 200) / 2) / (sd * np.sqrt(2 * np.pi)))
