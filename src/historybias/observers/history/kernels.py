"""The loops of the simulated observers. Each trial depends on the response before it."""

import math

from historybias.common.arrays import Bools, Floats
from historybias.common.compiled import kernel


@kernel
def attract(
    responses: Floats, attends: Bools, stimuli: Floats, slope: Floats, width: Floats, circular: bool
) -> None:
    """Add to each response a curve, of the given slope at 0, in the distance to the response before."""
    for row in range(1, len(responses)):
        distance = responses[row - 1] - stimuli[row]
        if attends[row] and not math.isnan(distance):
            if circular:
                curve = math.sin(distance) * math.exp(width[row] * (math.cos(distance) - 1))
            else:
                curve = distance * math.exp(-0.5 * (distance / width[row]) ** 2)
            responses[row] += slope[row] * curve


@kernel
def wander(innovations: Floats, persistence: Floats) -> None:
    """Turn each column of normal `innovations` into an autoregressive series of the same variance."""
    for row in range(1, len(innovations)):
        fresh = math.sqrt(1 - persistence[row] ** 2)
        for column in range(innovations.shape[1]):
            kept = persistence[row] * innovations[row - 1, column]
            innovations[row, column] = kept + fresh * innovations[row, column]
