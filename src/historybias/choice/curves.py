"""Psychometric curves, bias curves and distributions, as observed and as each observer predicts them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtri, stdtrit

from historybias.common.arrays import Floats, Ints
from historybias.common.stats import ALPHA, FEWEST_PARTICIPANTS, known_mean, mean_interval, ratio
from historybias.common.tidy import Columns
from historybias.observers.choice.observations import Observations
from historybias.observers.choice.prediction import Prediction
from historybias.observers.choice.routes import SIDES

DATA, ALL = "data", "all"

_MOST_DISTANCES, _DISTANCE_BINS = 16, 8
_ESTIMATE_BINS = 24  # on each side


@dataclass(frozen=True)
class Bins:
    """An experiment's bins: of the stimulus's distance from the boundary, and of the estimate."""

    distances: Floats
    cuts: Floats
    edges: Floats

    @classmethod
    def covering(cls, people: Collection[Observations]) -> Self:
        """A bin for each distance if there are few, and otherwise equal bins, each at its trials' mean."""
        distances = np.abs(np.concatenate([trials.stimulus for trials in people]))
        centres = np.unique(distances)
        cuts = (centres[1:] + centres[:-1]) / 2
        if len(centres) > _MOST_DISTANCES:
            cuts = np.linspace(0, centres[-1], _DISTANCE_BINS + 1)[1:-1]
            filled, place = np.unique(np.searchsorted(cuts, distances), return_inverse=True)
            centres, cuts = np.bincount(place, distances) / np.bincount(place), cuts[filled[:-1]]
        widest = 1.1 * np.quantile(np.abs(np.concatenate([trials.estimate for trials in people])), 0.99)
        return cls(centres, cuts, widest * np.arange(-_ESTIMATE_BINS, _ESTIMATE_BINS + 1) / _ESTIMATE_BINS)

    @cached_property
    def stimuli(self) -> Floats:
        """The distances on both sides of the boundary."""
        return np.unique([-self.distances, self.distances]) + 0.0

    def places(self, stimuli: Floats) -> tuple[Ints, Ints]:
        """Each stimulus's index into `stimuli` and into `distances`."""
        distance = np.searchsorted(self.cuts, np.abs(stimuli))
        return np.where(
            stimuli < 0, len(self.distances) - 1 - distance, distance + len(self.stimuli) // 2
        ), distance


class Tally:
    """A participant's sums, with a row for each condition.

    Attributes
    ----------
    total, trials, clockwise
        All trials, and by stimulus those with a choice and with a clockwise one.
    correct, bias, square
        By distance: the correct trials, and their summed error toward the chosen side, and its square.
    estimates
        For correct and incorrect trials, by the estimate's bin toward the chosen or fed-back side.
    """

    def __init__(self, bins: Bins, levels: int) -> None:
        self._bins, self.total = bins, np.zeros(levels)
        self.trials, self.clockwise = np.zeros((2, levels, len(bins.stimuli)))
        self.correct, self.bias, self.square = np.zeros((3, levels, len(bins.distances)))
        self.estimates = np.zeros((levels, 2, len(bins.edges) - 1))

    def observe(self, trials: Observations) -> Self:
        for cell in trials.by_level().values():
            self._add(cell, cell.estimate ** np.arange(3)[:, None])
            toward = cell.side * cell.estimate
            for row, mine in zip(self.estimates[cell.level[0]], (cell.correct, ~cell.correct), strict=True):
                row += np.histogram(toward[mine], self._bins.edges)[0]
        return self

    def expect(self, prediction: Prediction) -> None:
        """Add the mean tally of an observer on trials of one condition."""
        trials, moments = prediction.trials, prediction.moments * prediction.scale
        outcomes = [trials.choosing(choice * trials.choice.any()) for choice in SIDES]
        for outcome, mine in zip(outcomes, moments.swapaxes(0, 1), strict=True):
            self._add(outcome, mine)
        edges = np.maximum(self._bins.edges, 0) if trials.kept == "congruent" else self._bins.edges
        for side in SIDES:
            weights = [
                [(one.side == side) & (one.correct == right) for one in outcomes] for right in (True, False)
            ]
            self.estimates[trials.level[0]] += side * np.diff(
                prediction.below(side * edges, weights * prediction.scale)
            )

    def _add(self, trials: Observations, moments: Floats) -> None:
        """Add each trial's probability, and its products with the estimate and the estimate's square."""
        (share, first, second), stimulus, level = moments, trials.stimulus, trials.level[0]
        by_stimulus, by_distance = self._bins.places(stimulus)
        # With no choice, a stimulus on the boundary has no side to be biased toward.
        counted = trials.correct & np.any([trials.choice, trials.feedback, stimulus], axis=0)
        self.total[level] += share.sum()
        for total, bins, term in (
            (self.trials, by_stimulus, share * (trials.choice != 0)),
            (self.clockwise, by_stimulus, share * (trials.choice > 0)),
            (self.correct, by_distance, counted * share),
            (self.bias, by_distance, counted * trials.side * (first - share * stimulus)),
            (self.square, by_distance, counted * (second - 2 * first * stimulus + share * stimulus**2)),
        ):
            total[level] += np.bincount(bins, term, total.shape[1])


def curve_columns(
    tallies: Mapping[str, Mapping[str, Tally]], selection: Sequence[Tally], levels: Sequence[str], bins: Bins
) -> dict[str, Columns]:
    """The columns of one experiment's tables, from each participant's tally for each source, data first.

    `selection` has each participant's tally with their push taken out of the estimates.
    """

    def stacked(name: str) -> Floats:
        return np.array([[getattr(tally, name) for tally in mine.values()] for mine in tallies.values()])

    people, lines = (
        {"participant": list(tallies)},
        {"source": list(next(iter(tallies.values()))), "condition": levels},
    )
    by_stimulus, by_distance = {**lines, "stimulus": bins.stimuli}, {**lines, "distance": bins.distances}
    trials, correct, estimates = stacked("trials"), stacked("correct"), stacked("estimates").sum(axis=0)
    p_cw, bias = ratio(stacked("clockwise"), trials), ratio(stacked("bias"), correct)
    selected = np.array([[ratio(tally.bias, tally.correct)] for tally in selection]) + 0 * bias
    variances = ratio(ratio(stacked("square"), correct)[:, 0] - bias[:, 0] ** 2, correct[:, 0] - 1)
    group, nearest = _across_people("bias", bias), int(correct[:, 0].any(axis=(0, 1)).argmax())
    with_mean = np.concatenate([group["bias"], known_mean(group["bias"], 1)[:, None]], axis=1)
    centres, widths = (bins.edges[1:] + bins.edges[:-1]) / 2, np.diff(bins.edges)
    density = ratio(estimates, stacked("total").sum(axis=0)[..., None, None] * widths)
    psychometric = {name: np.clip(values, 0, 1) for name, values in _across_people("p_cw", p_cw).items()}

    def landmarks(curves: Floats) -> dict[str, Floats]:
        crossings = np.apply_along_axis(lambda curve: crossover(bins.distances, curve), -1, curves)
        return {"near_bias": curves[..., nearest], "crossover": crossings}

    def established(rows: Any, curve: Floats) -> float:
        return crossover(bins.distances, curve) if reverses(bias[rows, 0], variances[rows]) else np.nan

    own = known_mean(bias[:, 0], 1)
    return {
        "psychometric": _long(by_stimulus, psychometric | {"n_trials": trials.sum(axis=0)}),
        "bias_curves": _long(
            by_distance, group | {"n_trials": correct.sum(axis=0), "selection": known_mean(selected, 0)}
        ),
        "participant_psychometric": _long({**people, **by_stimulus}, {"p_cw": p_cw, "n_trials": trials}),
        "participant_bias_curves": _long(
            {**people, **by_distance}, {"bias": bias, "n_trials": correct, "selection": selected}
        ),
        "distributions": _long(
            {**lines, "correct": [True, False], "estimate": centres}, {"density": density}
        ),
        "crossovers": _long({**lines, "condition": [*levels, ALL]}, landmarks(with_mean)),
        "summary": {
            "nearest_distance": bins.distances[nearest],
            **_across_people("near_bias", known_mean(bias[:, 0, :, nearest], 1)),
            "selection_bias": known_mean(known_mean(selected[:, 0, :, nearest], 1), 0),
            "crossover": established(slice(None), with_mean[0, -1]),
        },
        "participant_summary": {
            **people,
            "near_bias": own[:, nearest],
            "crossover": [established([i], curve) for i, curve in enumerate(own)],
        },
    }


def crossover(distances: Floats, bias: Floats) -> float:
    """Where the curve falls through zero with the most bias before it and the least after, or NaN."""
    distances, bias = distances[~np.isnan(bias)], bias[~np.isnan(bias)]
    last = int(np.cumsum(bias).argmax()) if len(bias) else 0
    if last + 1 >= len(bias) or bias[: last + 1].sum() <= 0:
        return np.nan
    return float(np.interp(0, bias[[last + 1, last]], distances[[last + 1, last]]))


def reverses(bias: Floats, variances: Floats) -> bool:
    """Whether the bias is reliably positive up to some distance, and reliably negative beyond another.

    The arrays are participants by conditions by distances. Each test pays for the choice of its distance.
    """
    count, size = len(bias), bias.shape[2]
    known, nearer = ~np.isnan(bias + variances), np.tri(size)[:-1]
    for sign, stretches in ((1, nearer), (-1, 1 - nearer)):
        cells = known.sum(axis=1) @ stretches.T
        mean = mean_interval(ratio(np.where(known, bias, 0).sum(axis=1) @ stretches.T, cells))
        level = ALPHA / 2 / max(size - 1, 1)
        if count >= FEWEST_PARTICIPANTS:
            margin = -stdtrit(np.maximum(mean.n - 1, 1), level) * mean.error
        else:
            each = ratio(np.where(known, variances, 0).sum(axis=1) @ stretches.T, cells**2)
            margin = -ndtri(level) * ratio(np.sqrt(np.nansum(each, axis=0)), mean.n)
        if not (sign * mean.value > margin).any():
            return False
    return True


def _across_people(name: str, values: Floats) -> dict[str, Floats]:
    mean = mean_interval(values)
    return {name: mean.value, "ci_low": mean.ci_low, "ci_high": mean.ci_high}


def _long(axes: Mapping[str, Any], columns: Mapping[str, Floats]) -> Columns:
    """Arrays as the columns of a tidy table, without the cells in which the first has no value."""
    places = np.nonzero(~np.isnan(next(iter(columns.values()))))
    labels = {
        name: np.asarray(values)[place] for (name, values), place in zip(axes.items(), places, strict=True)
    }
    return labels | {name: values[places] for name, values in columns.items()}
