"""Curves of the data and of each observer, for each participant and averaged across them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from historybias.choice.tally import Bins, Tally
from historybias.common.arrays import Floats
from historybias.common.stats import known_mean, mean_interval, ratio
from historybias.common.tidy import Columns

DATA = "data"
ALL_LEVELS = "all"

Axes = Mapping[str, Sequence[Any] | Floats]


def curve_columns(
    tallies: Mapping[str, Mapping[str, Tally]], levels: Sequence[str], bins: Bins
) -> dict[str, Columns]:
    """The columns of one experiment's tables, from each participant's tally for each source."""

    def stacked(name: str) -> Floats:
        return np.array([[getattr(tally, name) for tally in mine.values()] for mine in tallies.values()])

    people = {"participant": list(tallies)}
    lines: Axes = {"source": list(next(iter(tallies.values()))), "condition": levels}
    by_stimulus, by_distance = {**lines, "stimulus": bins.stimuli}, {**lines, "distance": bins.distances}
    trials, correct = stacked("trials"), stacked("correct")
    p_cw, bias = ratio(stacked("clockwise"), trials), ratio(stacked("bias"), correct)
    group_bias = _across_people("bias", bias)
    centres = (bins.edges[1:] + bins.edges[:-1]) / 2
    density = ratio(stacked("estimates").sum(axis=0), trials.sum(axis=(0, 3))[..., None, None])
    psychometric = {name: np.clip(values, 0, 1) for name, values in _across_people("p_cw", p_cw).items()}
    with_mean = np.concatenate([group_bias["bias"], known_mean(group_bias["bias"], 1)[:, None]], axis=1)
    return {
        "psychometric": _long(by_stimulus, psychometric | {"n_trials": trials.sum(axis=0)}),
        "bias_curves": _long(by_distance, group_bias | {"n_trials": correct.sum(axis=0)}),
        "participant_psychometric": _long({**people, **by_stimulus}, {"p_cw": p_cw, "n_trials": trials}),
        "participant_bias_curves": _long({**people, **by_distance}, {"bias": bias, "n_trials": correct}),
        "distributions": _long(
            {**lines, "correct": [True, False], "estimate": centres},
            {"density": density / np.diff(bins.edges)},
        ),
        "crossovers": _long({**lines, "condition": [*levels, ALL_LEVELS]}, _landmarks(bins, with_mean)),
        "summary": {
            "nearest_distance": bins.distances[0],
            **_across_people("near_bias", known_mean(bias[:, 0, :, 0], 1)),
            "crossover": crossover(bins.distances, with_mean[0, -1]),
        },
        "participant_summary": _long(people, _landmarks(bins, known_mean(bias[:, 0], 1)), keep_all=True),
    }


def crossover(distances: Floats, bias: Floats) -> float:
    """Where a bias that starts away from the boundary first falls through zero, or NaN if it never does."""
    distances, bias = distances[~np.isnan(bias)], bias[~np.isnan(bias)]
    if not len(bias) or bias[0] <= 0 or (bias > 0).all():
        return np.nan
    after = int(np.argmax(bias <= 0))
    return float(np.interp(0, bias[[after, after - 1]], distances[[after, after - 1]]))


def _landmarks(bins: Bins, bias: Floats) -> dict[str, Floats]:
    crossings = np.apply_along_axis(lambda curve: crossover(bins.distances, curve), -1, bias)
    return {"near_bias": bias[..., 0], "crossover": crossings}


def _across_people(name: str, values: Floats) -> dict[str, Floats]:
    mean = mean_interval(values)
    return {name: mean.value, "ci_low": mean.ci_low, "ci_high": mean.ci_high}


def _long(axes: Axes, columns: Mapping[str, Floats], keep_all: bool = False) -> Columns:
    """Arrays as the columns of a tidy table, without the cells in which the first has no value."""
    first = next(iter(columns.values()))
    places = np.nonzero(~np.isnan(first) | keep_all)
    labels = {
        name: np.asarray(values)[place] for (name, values), place in zip(axes.items(), places, strict=True)
    }
    return labels | {name: values[places] for name, values in columns.items()}
