"""What the corrected errors show with no fitted shape: curves, the model-free bias, and their scatter."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from historybias.common.arrays import Floats, Ints
from historybias.common.errors import InputError
from historybias.common.options import number
from historybias.common.stats import ratio
from historybias.common.tidy import Columns, stack, unused_name
from historybias.history.averages import (
    level_sums,
    mean_over_participants,
    pairs_of,
    participants_means,
    weighted_sums,
)
from historybias.history.curves import POINTS, Errors, Windows, directions, distances
from historybias.history.robust.questions.designs import Factor
from historybias.history.scatter import Noise, fit_noise, scatter_tables
from historybias.trials.table import Trials

EVERY_TRIAL = ""  # The `factor` and `level` of the rows that are about all trials.

_RIVALS = {"stimulus": "response", "response": "stimulus"}


class FittedCurve(Protocol):
    def __call__(self, source: str, distance: Floats, factor: str = ..., level: str = ...) -> Floats:
        """The curve that the result reports for a source, over all trials or at one level of a factor."""


@dataclass(frozen=True)
class Corrected:
    """What a method made of each trial. Errors are NaN where it is not analysed.

    Attributes
    ----------
    before, after
        The error with and without the stimulus-specific bias.
    errors, by_source
        The errors `after`, with what the correction took of the overall pull given back, or of the sources'.
    noise_scale
        The factor that gives the noise in `errors` the SD that it had before any fitting.
    responses
        The responses that serve as history.
    inflation
        Given weights on the trials, the factor by which the correction raises the error of their sum.
    keeps_guesses
        Whether the method's curves count guesses like other trials.
    """

    before: Floats
    after: Floats
    errors: Floats
    by_source: Floats
    noise_scale: Floats | float
    responses: Floats
    inflation: Callable[[Floats], float] = lambda weights: 1.0
    keeps_guesses: bool = False


@dataclass(frozen=True)
class Wanted:
    """The options of `analyze` that change only the description."""

    window: float | None = None
    bias_range: Any = None
    keep_trials: bool = False

    def checked(self, trials: Trials) -> "Wanted":
        """Refuse a window or a range of distances that does not fit in the feature space."""
        space, window, ends = trials.space, self.window, self.bias_range
        furthest = (
            space.period / 2 if space.period else float(np.ptp(space.position(trials.values("stimulus"))))
        )
        slack = 1.001 * furthest  # Users round.
        if window is not None and not furthest / 500 <= (window := number("window", window)) <= furthest:
            raise InputError(
                f"window is {window:g}. Give a width from {furthest / 500:.3g} to {furthest:.3g}."
            )
        if isinstance(ends, str):
            with suppress(ValueError):
                ends = [float(end) for end in ends.split(":")]
        if ends is not None:
            if np.shape(ends) != (2,):
                raise InputError(
                    f"bias_range is {ends!r}. Give the smallest and the largest distance, like 5:35."
                )
            ends = [number("An end of bias_range", end) for end in ends]
            if not 0 <= ends[0] <= ends[1] <= slack:
                raise InputError(
                    f"bias_range is {ends}. Give two distances from 0 to {furthest:.3g}, the smaller first."
                )
        return Wanted(window, ends, bool(self.keep_trials))


class Description:
    """The descriptive tables of a `HistoryResult`."""

    def __init__(
        self, trials: Trials, corrected: Corrected, fit: FittedCurve, wanted: Wanted, inducer_lag: int = 0
    ) -> None:
        self.trials, self.corrected, self.fit, self.wanted = trials, corrected, fit, wanted
        self.distances = self._distances(trials.neighbours(1))
        for name, column in trials.inducers.items():
            self.distances[name] = self._distance(trials.values(column), trials.neighbours(inducer_lag))
        pulls = sum(np.nan_to_num(fit(source, distance)) for source, distance in self.distances.items())
        residuals = trials.space.wrap(corrected.by_source - pulls) * corrected.noise_scale
        conditions = trials.codes("condition") if "condition" in trials.table else np.zeros(len(trials), int)
        self.noise: Noise = fit_noise(trials, residuals, self.distances["stimulus"], conditions)

    def tables(
        self, controls: Mapping[str, Ints], factors: Sequence[tuple[Factor, Corrected]] = ()
    ) -> dict[str, pd.DataFrame]:
        """`controls` holds the neighbours of each control order. Each factor comes with its own errors."""
        whole = Factor(EVERY_TRIAL, [EVERY_TRIAL], np.zeros(len(self.trials), dtype=np.int64))
        splits = [(whole, self.corrected), *factors]
        orders = {"previous": self.distances} | {
            name: self._distances(rows) for name, rows in controls.items()
        }
        model_free = [self._model_free(against, *split) for against in self.distances for split in splits]
        return {
            "curves": stack(self._curves(orders)),
            "effect_curves": stack(
                block
                for split in splits
                for source in ("overall", *self.distances)
                for block in self._effect_curves(source, *split)
            ),
            "stimulus_bias": self._stimulus_bias(),
            "model_free": stack(group for group, _ in model_free),
            "participant_model_free": stack(people for _, people in model_free),
            **scatter_tables(self.trials, self.noise),
            "trials": self._trial_table() if self.wanted.keep_trials else pd.DataFrame(),
        }

    def _trial_table(self) -> pd.DataFrame:
        """A row for each analysed trial, for a mixed model."""
        trials, table = self.trials, self.trials.table
        columns = {name: table[name] for name in ("participant", "block", "trial", "run") if name in table}
        columns |= {name: table[name] for name in ("stimulus", "response")}
        own = {
            "error": self.corrected.before,
            "corrected_error": self.corrected.errors,
            "weight": self.noise.weights,
        }
        own |= {f"distance_{against}": distance for against, distance in self.distances.items()}
        for name, column in {**trials.factors, **trials.moderators}.items():
            columns[unused_name(name, columns | own)] = table[column]
            columns[unused_name(f"previous_{name}", columns | own)] = table.groupby("run")[column].shift()
        return pd.DataFrame(columns | own)[~np.isnan(self.corrected.errors)].reset_index(drop=True)

    def _distance(self, values: Floats, neighbours: Ints) -> Floats:
        distance = distances(values, neighbours, self.trials.values("stimulus"), self.trials.space)
        return np.where(np.isnan(self.corrected.after), np.nan, distance)

    def _distances(self, neighbours: Ints) -> dict[str, Floats]:
        history = {"stimulus": self.trials.values("stimulus"), "response": self.corrected.responses}
        return {against: self._distance(values, neighbours) for against, values in history.items()}

    def _drawn(self, corrected: Corrected) -> Errors:
        if corrected.keeps_guesses:
            return Errors.unweighted(self.trials, corrected.errors)
        return Errors(self.trials, corrected.errors, self.noise.weights)

    def _curves(self, orders: Mapping[str, Mapping[str, Floats]]) -> Iterator[Columns]:
        errors = self._drawn(self.corrected)
        for order, by_source in orders.items():
            for against, distance in by_source.items():
                windows = Windows.over_distances(distance, self.wanted.window, self.trials.space)
                source = "overall" if against == "stimulus" else against
                yield {
                    **{"order": order, "against": against, "distance": windows.points},
                    **errors.along(windows, distance).interval("mean"),
                    "fit": self.fit(source, windows.points) if order == "previous" else np.nan,
                    "scatter": np.sqrt(
                        windows.means(distance, self.noise.squares, self.noise.weights).clip(0)
                    ),
                }

    def _effect_curves(self, source: str, split: Factor, corrected: Corrected) -> Iterator[Columns]:
        """A source's effect allows for the other's, so its curve shows the errors less the other's pull."""
        distance, errors = (
            self.distances["stimulus" if source == "overall" else source],
            self._drawn(corrected),
        )
        if rival := _RIVALS.get(source):
            pull = np.zeros(len(distance))
            for code, level in enumerate(split.levels):
                rows = split.codes == code
                pull[rows] = self.fit(rival, self.distances[rival][rows], split.name, level)
            errors = replace(errors, values=corrected.by_source - np.nan_to_num(pull))
        windows = Windows.over_distances(distance, self.wanted.window, self.trials.space)
        whole, folded = errors.by_level(windows, distance, split.codes, len(split.levels))
        fits = np.array([self.fit(source, windows.points, split.name, level) for level in split.levels])
        labels, weights = _rows_of(split)
        for is_folded, means, points in (False, whole, np.s_[:]), (True, folded, np.s_[POINTS // 2 :]):
            yield {
                **{"source": source, **{name: np.c_[column] for name, column in labels.items()}},
                **{"folded": is_folded, "distance": windows.points[points]},
                **means.combined(weights).interval("mean"),
                "fit": weighted_sums(weights, fits[:, points]),
            }

    def _stimulus_bias(self) -> pd.DataFrame:
        space = self.trials.space
        position = space.position(self.trials.values("stimulus"))
        low, high = (0.0, space.period) if space.period else (np.nanmin(position), np.nanmax(position))
        windows = Windows.over(low, high if high > low else low + 1, None, space)
        columns = {"stimulus": np.exp(windows.points) if space.log else windows.points}
        for name, values in {"before": self.corrected.before, "after": self.corrected.after}.items():
            curve = (
                replace(self._drawn(self.corrected), values=values).along(windows, position).interval(name)
            )
            columns |= {
                name: curve[name],
                f"{name}_ci_low": curve["ci_low"],
                f"{name}_ci_high": curve["ci_high"],
            }
        return pd.DataFrame(columns, copy=False)

    def _model_free(self, against: str, split: Factor, corrected: Corrected) -> tuple[Columns, Columns]:
        """The mean error toward the source within the range, for the group and for each participant."""
        space, distance = self.trials.space, self.distances[against]
        low, high = self.wanted.bias_range or (0, space.period / 4 if space.period else np.inf)
        toward = directions(distance, space)
        inside = (
            (toward != 0) & (np.abs(distance) >= low * (1 - 1e-9)) & (np.abs(distance) <= high * (1 + 1e-9))
        )
        values, counted = np.nan_to_num(toward * corrected.errors), self.noise.weights * inside
        groups = self.trials.codes("participant"), split.codes, len(split.levels)
        # Where trials are the unit, their spread about their participant's mean must show that inflation.
        own = ratio(level_sums(counted * values, *groups), level_sums(counted, *groups), 0)[groups[:2]]
        values = own + (values - own) * corrected.inflation(counted * toward)
        ends = {"distance_low": float(low), "distance_high": float(high)}
        labels, weights = _rows_of(split)
        means = mean_over_participants(values, counted, *groups).combined(weights)
        group = {"against": against, **labels, **ends, **means.test("bias")}
        names = np.array(self.trials.labels("participant"), dtype=object)[:, None]
        keys = {"participant": names, "against": against, "factor": split.name, "level": split.levels}
        return group, keys | participants_means("bias", values, counted, *groups)


def _rows_of(split: Factor) -> tuple[Columns, Floats]:
    """The labels of each level and then of each difference between two, and their weights on the levels."""
    levels = np.eye(len(split.levels))
    differences = {name: levels[second] - levels[first] for name, second, first in pairs_of(split.levels)}
    names = np.array([*split.levels, *differences], dtype=object)
    labels = {"factor": [split.name], "level": names, "is_difference": np.arange(len(names)) >= len(levels)}
    return labels, np.array([*levels, *differences.values()])
