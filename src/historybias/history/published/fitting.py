"""The independent and joint fits of each participant, or of each surrogate participant."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.stats import known_mean
from historybias.history.curves import distances
from historybias.history.published.preparation import FEWEST_TRIALS, Prepared
from historybias.history.published.search import LAST_WIDTH, NODE_PEAKS, NODES, PEAKS, best_curves
from historybias.observers.shapes import dog, dovm, dovm_width
from historybias.trials.space import Space
from historybias.trials.table import Trials

# The four fitted curves, as (fit, against), in the order of the columns of `Fits`.
CURVES = (
    ("independent", "stimulus"),
    ("independent", "response"),
    ("joint", "stimulus"),
    ("joint", "response"),
)
SURROGATE_TRIALS = 360

_LARGEST_AMPLITUDE = 15 / 180  # Of the period.
_GROUPS_AT_ONCE = 128
_TRIALS_AT_ONCE = 2048
_OPPOSITE = np.pi - 1e-9
_NO_SPREAD = 1e-12
_PENALTY = 1e-9  # A trial. Among widths that fit equally well, this picks the smallest amplitude.
_TERMS = 2 * NODES + 2  # Of a gram: each source's node curves, the error, and a one that counts the trials.


@dataclass(frozen=True)
class Fits:
    """A row for each group of trials, then one for all of them pooled, and a column for each of `CURVES`.

    Amplitudes are in the user's units, and peaks are phases. Both are NaN where nothing can be fitted.
    """

    amplitude: Floats
    peak: Floats
    at_bound: Bools
    n_trials: Ints
    shape: str
    space: Space

    @property
    def unfitted(self) -> Bools:
        """The groups with too few trials for any fit."""
        return self.n_trials[:-1, 0] < FEWEST_TRIALS

    @property
    def peak_distance(self) -> Floats:
        return self.peak * self.space.per_radian

    @property
    def width(self) -> Floats:
        """The DoVM's concentration, or the DoG's peak distance."""
        return dovm_width(self.peak) if self.shape == "dovm" else self.peak_distance

    @property
    def slope(self) -> Floats:
        """The slope at zero distance."""
        nudge = np.array(1e-8)
        rise = self.amplitude * unit_curve(self.shape, nudge, self.peak)
        return np.asarray(rise / (nudge * self.space.per_radian))

    def reported_curve(self, column: int, distance: Floats) -> Floats:
        """One of `CURVES` at each `distance`, with the groups' mean amplitude and the pooled width."""
        amplitude = known_mean(self.amplitude[:-1, column], 0)
        return np.asarray(
            amplitude * unit_curve(self.shape, self.space.phase(distance), self.peak[-1, column])
        )


def pairs(trials: Trials, prepared: Prepared, neighbours: Ints) -> Floats:
    """Rows for each trial's distance to its neighbour's stimulus, to its response, and the error."""
    stimulus = trials.values("stimulus")
    rows = [
        distances(values, neighbours, stimulus, trials.space) for values in (stimulus, prepared.responses)
    ]
    return np.array([*rows, prepared.errors])


def fit_groups(data: Floats, starts: Ints, shape: str, space: Space) -> Fits:
    """Fit each group of the columns of `pairs`, and all of them pooled."""
    return fit_each([data], starts, shape, space)[0]


def fit_each(datasets: Iterable[Floats], starts: Ints, shape: str, space: Space) -> list[Fits]:
    """`fit_groups` for several pairings of the same trials, which are quicker to search together."""
    largest = _LARGEST_AMPLITUDE * 2 * np.pi * space.per_radian
    scales = np.array([[space.per_radian], [space.per_radian], [largest]])
    grams, found = chain.from_iterable(_grams(data / scales, starts, shape) for data in datasets), []
    while batch := list(islice(grams, _GROUPS_AT_ONCE)):
        found.append(_fit_curves(np.array(batch)))
    height, width, count = np.concatenate(found, axis=1).reshape(3, -1, len(starts), len(CURVES))
    enough = (count >= FEWEST_TRIALS) & ~np.isnan(height)
    amplitude = np.where(enough, height * largest, np.nan)
    peak = np.where(enough, PEAKS[width.astype(np.int64)], np.nan)
    at_bound = enough & ((np.abs(height) == 1) | (width == 0) | (width == LAST_WIDTH))
    return [
        Fits(*own, shape, space)
        for own in zip(amplitude, peak, at_bound, count.astype(np.int64), strict=True)
    ]


def fit_surrogates(data: Floats, count: int, shape: str, space: Space, rng: np.random.Generator) -> Fits:
    """Fit `count` surrogate participants, each drawn with replacement from everyone's trials."""
    complete = data[:, ~np.isnan(data).any(axis=0)]
    size = SURROGATE_TRIALS if complete.size else 0
    drawn = complete.take(rng.integers(complete.shape[1], size=count * size), axis=1)
    return fit_groups(drawn, np.arange(count + 1) * size, shape, space)


def unit_curve(shape: str, phase: Floats, peak: Floats) -> Floats:
    """The curve of height 1 that peaks at the phase `peak`."""
    return dovm(phase, dovm_width(peak)) if shape == "dovm" else dog(phase, peak)


def _node_curves(shape: str, phases: Floats) -> tuple[Floats, Floats, Floats]:
    """Parts such that each node's curve is a multiple of `factor * exp(rate * exponent)` at these phases.

    There is a rate for each node, and a factor and an exponent for each phase.
    """
    if shape == "dog":
        return phases, phases**2, -0.5 / NODE_PEAKS**2
    tangent = np.tan(phases / 2)
    sine = 2 * tangent / (1 + tangent**2)
    return sine, tangent * sine, -dovm_width(NODE_PEAKS)


def _grams(data: Floats, starts: Ints, shape: str) -> Iterator[Floats]:
    """Two grams for each group, and last for all of them together.

    The first is of the trials with a previous stimulus, the second of those with a previous response too.
    """
    known = ~np.isnan(data[0] + data[2])
    unanswered, last_terms = known & np.isnan(data[1]), np.array([np.where(known, data[2], 0), known])
    # Half a period away, or missing, is in neither direction.
    factor, exponent, rates = _node_curves(
        shape, np.where(known & (np.abs(data[:2]) < _OPPOSITE), data[:2], 0)
    )
    at_peak, exponent_at_peak, _ = _node_curves(shape, NODE_PEAKS)
    heights = at_peak * np.exp(rates * exponent_at_peak)
    heights = np.concatenate([heights, heights, [1, 1]])
    scale, pooled = 1 / np.outer(heights, heights), np.zeros((2, _TERMS, _TERMS))
    for start, stop in pairwise(starts.tolist()):
        grams = np.zeros((2, _TERMS, _TERMS))
        for first in range(start, stop, _TRIALS_AT_ONCE):
            part = slice(first, min(first + _TRIALS_AT_ONCE, stop))
            terms = np.empty((_TERMS, part.stop - first))
            curves, terms[-2:] = terms[:-2].reshape(2, NODES, -1), last_terms[:, part]
            np.exp(np.multiply(rates[:, None], exponent[:, None, part], out=curves), out=curves)
            curves *= factor[:, None, part]
            grams += terms @ terms.T
            if unanswered[part].any():
                lacking = terms[:, unanswered[part]]
                grams[1] -= lacking @ lacking.T
        grams *= scale
        pooled += grams
        yield grams
    yield pooled


def _fit_curves(grams: Floats) -> Floats:
    """The heights, the widths and the numbers of trials, for each group and each of `CURVES`."""
    counts, with_both = grams[:, :, -1, -1], grams[:, 1, :-1, :-1]
    stimulus = np.r_[:NODES, 2 * NODES]
    alone = np.stack([grams[:, 0, stimulus[:, None], stimulus], with_both[:, NODES:, NODES:]], axis=1)
    penalties = _PENALTY * (counts + 1)
    independent = best_curves(alone.reshape(-1, NODES + 1, NODES + 1), penalties.ravel())
    joint = best_curves(with_both, penalties[:, 1])
    heights, widths = (np.hstack([a.reshape(-1, 2), b]) for a, b in zip(independent, joint, strict=True))
    # Distances that are all zero or half a period say nothing of a curve.
    spread = grams.diagonal(axis1=2, axis2=3)[..., :-2].reshape(-1, 4, NODES).sum(axis=2)[:, [0, 3, 2, 3]]
    return np.array([np.where(spread < _NO_SPREAD, np.nan, heights), widths, counts[:, [0, 1, 1, 1]]])
