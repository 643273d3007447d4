"""Where to evaluate the integral over the recalled sample.

The trapezoid rule is nearly exact once its step is about the integrand's SD. The nodes crowd together at the
boundary, where an estimator may jump and where a choice cuts the samples off sharply if memory is good.
"""

from dataclasses import dataclass

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.observers.choice.models import Model

LEAST_MEMORY = 1e-5  # of sigma: formulas divide by the memory noise

_PILOT = np.linspace(1e-8, 1, 7)
_MOST_NODES = 4000


@dataclass(frozen=True)
class Precision:
    """The `step` between nodes, and the `reach` beyond which a normal curve is nothing, both in SDs."""

    step: float
    reach: float


ROUGH, GOOD, EXACT = Precision(1.8, 5.0), Precision(1.5, 6.0), Precision(1.0, 7.5)


def place_nodes(
    model: Model, values: Floats, designs: Floats, precision: Precision
) -> tuple[Floats, Floats, Ints]:
    """Nodes and weights for several integrals, end to end, and where each integral's nodes start.

    Each integral has a column in `values`, the model's parameters, and in `designs`: whether the answer is
    given, whether there is feedback, and how far the samples' means reach.
    """
    (sigma, memory, motor), (given, feedback, reach) = values[:3], designs
    sd = np.hypot(sigma, memory)
    above = reach + precision.reach * sd
    under = np.where(given + feedback, above, precision.reach * memory)
    ends = np.column_stack([under, above])
    steepest, jumps = _survey(model, ends, sd, values[model.own])
    jumps |= model.resamples
    sharpness = np.hypot(1 / sd, steepest / motor)
    # Samples drawn again after a wrong judgement hug the boundary more closely still.
    cut = np.where(given, 0, sigma / (memory * sd)) * (1 + 2 * sigma / memory * model.resamples)
    step = np.maximum(precision.step / sharpness, above / _MOST_NODES)
    crowding = np.clip(4.5 * np.sqrt(cut / sharpness), 3, 24) / precision.step**0.5
    # Where the integrand is smooth, closer even nodes may be fewer than crowded ones.
    even_step, length = precision.step / np.hypot(sharpness, cut), ends.sum(axis=1)
    even = ~jumps & (length / even_step < length / step + 2 * crowding)
    step, crowding = np.where(even, even_step, step), np.where(even, 1e-9, crowding)
    counts = np.ceil(ends / step[:, None] + crowding[:, None]).astype(np.int64)
    sizes = counts.sum(axis=1)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    positions = np.arange(0.5, starts[-1]) - np.repeat(starts[:-1] + counts[:, 0], sizes)
    step, crowding = np.repeat([step, crowding], sizes, axis=1)
    bend = np.tanh(positions / crowding)
    return step * (positions - crowding * bend), step * bend**2, starts


def _survey(model: Model, ends: Floats, sd: Floats, own: Floats) -> tuple[Floats, Bools]:
    """The estimator's steepest slope on either side of the boundary, and whether it jumps there."""
    pilot = (ends * (-1, 1))[..., None] * _PILOT
    size = 2 * len(_PILOT)
    estimates = model.estimate(pilot.ravel(), np.repeat(sd, size), np.repeat(own, size, axis=1))
    estimates = estimates.reshape(pilot.shape)
    slopes = np.abs(estimates[..., 1:] - estimates[..., :-1]).max(axis=2) / (ends * _PILOT[1])
    return slopes.max(axis=1), np.abs(estimates[:, 1, 0] - estimates[:, 0, 0]) > 1e-4 * sd
