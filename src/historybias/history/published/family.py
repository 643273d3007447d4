"""A tuning shape at every allowed width, as mixtures of a few fixed curves.

A fit then needs the trials only once, for the sums of products of those curves.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from historybias.common.arrays import Floats
from historybias.history.published.search import LAST_WIDTH
from historybias.history.published.sums import RANK
from historybias.observers.shapes import WIDEST_DOVM, dog, dovm, dovm_peak, dovm_width

_NARROWEST = 100.0
_PHASES = 2049


@dataclass(frozen=True)
class Family:
    """The curve that peaks at the phase `peaks[i]` is `basis @ mixtures[i]`, at phases from 0 to pi."""

    shape: str
    peaks: Floats
    basis: Floats
    mixtures: Floats


@cache
def family(shape: str) -> Family:
    """The widths of "dovm" within the published bounds, or of "dog" with the same range of peaks."""
    peaks = np.geomspace(dovm_peak(_NARROWEST), dovm_peak(WIDEST_DOVM), LAST_WIDTH + 1)
    phases = np.linspace(0, np.pi, _PHASES)[:, None]
    # The curves change so smoothly with width that Chebyshev nodes stand for all the widths.
    nodes = np.polynomial.chebyshev.chebpts1(2 * RANK)
    curves = unit_curve(shape, phases, peaks[0] * (peaks[-1] / peaks[0]) ** ((nodes + 1) / 2))
    directions = np.linalg.eigh(curves.T @ curves).eigenvectors[:, -RANK:]
    series = np.polynomial.chebyshev.chebfit(nodes, directions, len(nodes) - 1)
    mixtures = np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, len(peaks)), len(nodes) - 1) @ series
    return Family(shape, peaks, curves @ directions, np.asarray(mixtures, dtype=np.float64))


def unit_curve(shape: str, phase: Floats, peak: Floats) -> Floats:
    """The curve of height 1 that peaks at the phase `peak`."""
    return dovm(phase, dovm_width(peak)) if shape == "dovm" else dog(phase, peak)
