"""What an observer does at one noise level: a mixture of normal estimates for each choice and stimulus."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from historybias.choice.models import Model
from historybias.choice.nodes import EXACT, LEAST_MEMORY, place_nodes
from historybias.choice.normal import PEAK
from historybias.common.arrays import Floats

CHOICES = np.array([1.0, -1.0])


@dataclass(frozen=True)
class Prediction:
    """Arrays run over the two `CHOICES`, then stimuli. Estimates count toward the side of the choice.

    An own choice has its probability in the mixture. With a given one, each choice's mixture sums to one.

    Attributes
    ----------
    means, masses
        The mean of each normal component, and its probability.
    stray
        The probability of a choice with an estimate that is uniform over `span`.
    """

    means: Floats
    masses: Floats
    motor_sd: float
    stray: float
    span: float

    def moments(self, congruent_only: bool) -> Floats:
        """The probability, and its products with the estimate's mean and mean square."""
        means, sd, half = self.means, self.motor_sd, self.span / 2
        normal, uniform = np.array([means**0, means, means**2 + sd**2]), np.array([1, 0, half**2 / 3])
        if congruent_only:
            edge = sd * PEAK * np.exp(-((means / sd) ** 2) / 2)
            normal = normal * ndtr(means / sd) + [0 * edge, edge, means * edge]
            uniform = np.array([1, half / 2, half**2 / 3]) / 2
        return np.asarray(np.moveaxis(self.masses @ normal.T + self.stray * uniform, 2, 0))

    def density(self, estimates: Floats) -> Floats:
        """The density of each of the `estimates`, along a last axis."""
        normal = (
            PEAK / self.motor_sd * np.exp(-(((estimates - self.means[:, None]) / self.motor_sd) ** 2) / 2)
        )
        return np.asarray(
            self.masses @ normal + self.stray / self.span * (np.abs(estimates) <= self.span / 2)
        )

    def between(self, edges: Floats) -> Floats:
        """The probability of an estimate between each pair of `edges`, along a last axis."""
        normal = np.diff(ndtr((edges - self.means[:, None]) / self.motor_sd))
        return np.asarray(self.masses @ normal + self.stray * np.diff(np.clip(edges / self.span, -0.5, 0.5)))


def predict(
    model: Model, values: Mapping[str, float], sigma: float, stimuli: Floats, given: bool, span: float
) -> Prediction:
    """The prediction for an observer with these parameter `values` and this `sigma`."""
    memory, motor = max(values["memory_sd"], LEAST_MEMORY * sigma), values["motor_sd"]
    sd = float(np.hypot(sigma, memory))
    own = np.array([values[name] for name in model.parameters], dtype=float)
    noise, reach = np.array([[sigma], [memory], [motor]]), np.abs(stimuli).max(keepdims=True)
    recalled, weights, _ = place_nodes(model, noise, own[:, None], np.array([given]), reach, EXACT)
    mirrored = CHOICES[:, None, None] * stimuli[:, None]
    inner = weights * PEAK / sd * np.exp(-(((recalled - mirrored) / sd) ** 2) / 2)
    if not given:
        inner *= ndtr((mirrored * memory / sigma + recalled * sigma / memory) / sd)
    away = np.array([values["lapse"], values["guess"]])[:, None, None]
    masses = np.concatenate([(1 - away) * inner, (away if given else away[::-1]) * inner[::-1]], axis=2)
    means, outlier = model.estimate(recalled, sd, own), values["outlier"]
    stray = outlier if given else outlier / 2
    return Prediction(np.concatenate([means, -means]), (1 - outlier) * masses, motor, stray, span)
