"""What each observer reports after a clockwise choice, before motor noise.

An estimator takes equal-length arrays: the recalled sample, its noise SD, and each of its own parameters.
Counter-clockwise choices are the mirror image.
"""

import numpy as np

from historybias.common.arrays import Floats


def self_consistent(recalled: Floats, sd: Floats, width: Floats, taper: Floats, *_: Floats) -> Floats:
    """The posterior mean under the prior restricted to the chosen side."""
    return _posterior_means(recalled, sd, width, taper, np.zeros_like(width))


def unconditioned(recalled: Floats, sd: Floats, width: Floats, taper: Floats, *other: Floats) -> Floats:
    """The posterior mean under the whole prior, which may have an `other` width on the other side."""
    return _posterior_means(recalled, sd, width, taper, other[0] if other else width)


def readout(recalled: Floats, sd: Floats, gamma_shape: Floats, gamma_scale: Floats) -> Floats:
    """The peak of the likelihood weighted by a gamma density in the distance from the boundary."""
    shifted = np.abs(recalled) - sd**2 / gamma_scale
    return np.asarray(np.sign(recalled) * (shifted + np.sqrt(shifted**2 + 4 * (gamma_shape - 1) * sd**2)) / 2)


def prior_density(stimuli: Floats, width: float, taper: float, width_ccw: float) -> Floats:
    """The prior: flat, then falling as a squared cosine that is half down at each side's width."""
    fallen = (np.abs(stimuli) / np.where(stimuli < 0, width_ccw, width) - 1 + taper) / max(2 * taper, 1e-12)
    return np.asarray(np.cos(np.pi / 2 * np.clip(fallen, 0, 1)) ** 2 / (width + width_ccw))


def _posterior_means(*arrays: Floats) -> Floats:
    # Imported on use, so that simulating other observers does not load the compiler.
    from historybias.observers.choice.posterior import posterior_means

    return posterior_means(*arrays)
