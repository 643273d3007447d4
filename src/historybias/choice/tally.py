"""Counts and sums of a participant's trials, as observed and as an observer is expected to give them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from historybias.choice.observer import ChoiceObserver
from historybias.choice.prediction import CHOICES
from historybias.choice.sample import Sample
from historybias.common.arrays import Floats, Ints

_MOST_DISTANCES, _DISTANCE_BINS = 16, 8
_STIMULI_PREDICTED = 32  # on each side
_ESTIMATE_BINS = 24  # on each side


@dataclass(frozen=True)
class Bins:
    """An experiment's bins: of the stimulus's distance from the boundary, and of the estimate."""

    distances: Floats
    cuts: Floats
    edges: Floats

    @classmethod
    def covering(cls, samples: Collection[Sample]) -> Self:
        """A bin for each distance if there are few, and otherwise equal bins, each at its trials' mean."""
        distances = np.abs(np.concatenate([sample.stimulus for sample in samples]))
        centres = np.unique(distances)
        cuts = (centres[1:] + centres[:-1]) / 2
        if len(centres) > _MOST_DISTANCES:
            cuts = np.linspace(0, centres[-1], _DISTANCE_BINS + 1)[1:-1]
            filled, place = np.unique(np.searchsorted(cuts, distances), return_inverse=True)
            centres, cuts = np.bincount(place, distances) / np.bincount(place), cuts[filled[:-1]]
        widest = 1.1 * np.quantile(np.abs(np.concatenate([sample.estimate for sample in samples])), 0.99)
        return cls(centres, cuts, widest * np.arange(-_ESTIMATE_BINS, _ESTIMATE_BINS + 1) / _ESTIMATE_BINS)

    @property
    def stimuli(self) -> Floats:
        """The distances on both sides of the boundary."""
        return np.unique([-self.distances, self.distances]) + 0.0

    def of_distance(self, stimuli: Floats) -> Ints:
        return np.searchsorted(self.cuts, np.abs(stimuli))

    def of_stimulus(self, stimuli: Floats) -> Ints:
        return np.searchsorted(self.stimuli, np.copysign(self.distances[self.of_distance(stimuli)], stimuli))


class Tally:
    """Sums with a row for each noise level. A choice counts as correct for a stimulus on the boundary.

    Attributes
    ----------
    trials, clockwise
        By stimulus.
    correct, bias
        By distance: the correct trials, and their summed error toward the chosen side.
    estimates
        For correct and incorrect trials, by the estimate's bin toward the chosen side.
    """

    def __init__(self, bins: Bins, levels: int) -> None:
        self._bins = bins
        self.trials, self.clockwise = np.zeros((2, levels, len(bins.stimuli)))
        self.correct, self.bias = np.zeros((2, levels, len(bins.distances)))
        self.estimates = np.zeros((levels, 2, len(bins.edges) - 1))

    def add(self, level: Ints, stimulus: Floats, choice: Floats, count: Floats, toward: Floats) -> None:
        """Add `count` trials for each row, whose estimates toward the chosen side sum to `toward`."""
        by_stimulus, by_distance = self._bins.of_stimulus(stimulus), self._bins.of_distance(stimulus)
        correct = choice * stimulus >= 0
        np.add.at(self.trials, (level, by_stimulus), count)
        np.add.at(self.clockwise, (level, by_stimulus), count * (choice > 0))
        np.add.at(self.correct, (level, by_distance), count * correct)
        np.add.at(self.bias, (level, by_distance), (toward - count * choice * stimulus) * correct)


def observed(sample: Sample, bins: Bins) -> Tally:
    tally, toward = Tally(bins, len(sample.levels)), sample.choice * sample.estimate
    tally.add(sample.level, sample.stimulus, sample.choice, sample.count, toward)
    wrong = (sample.choice * sample.stimulus < 0).astype(int)
    place = np.searchsorted(bins.edges, toward, side="right") - 1
    shown = (place >= 0) & (place < len(bins.edges) - 1)
    np.add.at(tally.estimates, (sample.level[shown], wrong[shown], place[shown]), 1)
    return tally


def expected(observer: ChoiceObserver, sample: Sample, bins: Bins, congruent_only: bool) -> Tally:
    """The mean tally of an observer who sees the sample's stimuli, and its answers if they were given."""
    tally = Tally(bins, len(sample.levels))
    for level in np.unique(sample.level):
        trials = sample.take(sample.level == level)
        stimuli, counts = _design(trials, bins)
        prediction = observer.prediction(sample.levels[level], stimuli, sample.given, sample.span)
        share, toward, _ = prediction.moments(congruent_only)
        weight = counts / share if sample.given else counts.sum(axis=0) / share.sum(axis=0) * np.ones((2, 1))
        stimulus, choice = np.tile(stimuli, 2), np.repeat(CHOICES, len(stimuli))
        tally.add(
            np.full(len(choice), level), stimulus, choice, (weight * share).ravel(), (weight * toward).ravel()
        )
        edges = np.maximum(bins.edges, 0) if congruent_only else bins.edges
        binned = (weight[..., None] * prediction.between(edges)).reshape(len(stimulus), -1)
        tally.estimates[level] = np.array([choice * stimulus >= 0, choice * stimulus < 0]) @ binned
    return tally


def _design(trials: Sample, bins: Bins) -> tuple[Floats, Floats]:
    """A few stimuli that stand for the trials', and how often each came with each choice."""
    fine = np.ceil(np.abs(trials.stimulus) / np.abs(trials.stimulus).max(initial=1e-300) * _STIMULI_PREDICTED)
    keys = np.sign(trials.stimulus) * (fine + bins.of_distance(trials.stimulus))
    _, group = np.unique(keys, return_inverse=True)
    counts = np.array([np.bincount(group, trials.choice == choice) for choice in CHOICES], dtype=float)
    return np.bincount(group, trials.stimulus) / counts.sum(axis=0), counts
