"""What the corrected errors show with no fitted shape: curves, the model-free bias, and their scatter."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Protocol

import numpy as np
import pandas as pd

from historybias.common.arrays import Floats, Ints
from historybias.common.errors import InputError
from historybias.common.options import number
from historybias.common.stats import or_zero
from historybias.common.tidy import Columns, stack, unused_name
from historybias.history.averages import Cells, Means, pairs_of, too_few, weighted_sums, with_weight
from historybias.history.curves import POINTS, Averager, Windows, directions, distances, folded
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
    """The descriptive tables of a `HistoryResult`.

    `pulls` holds any source's fitted pull on each trial that is already known, with 0 for none.
    """

    def __init__(
        self,
        trials: Trials,
        corrected: Corrected,
        fit: FittedCurve,
        wanted: Wanted,
        inducer_lag: int = 0,
        pulls: Mapping[str, Floats] = MappingProxyType({}),
    ) -> None:
        self.trials, self.corrected, self.fit, self.wanted = trials, corrected, fit, wanted
        self.space, self.people = trials.space, trials.codes("participant")
        self.names = np.array(trials.labels("participant"), dtype=object)[:, None]
        self.history = {"stimulus": trials.values("stimulus"), "response": corrected.responses}
        self._origins = np.where(np.isnan(corrected.after), np.nan, self.history["stimulus"])
        self.distances = self._distances(self.history, trials.neighbours(1))
        if inducers := {name: trials.values(column) for name, column in trials.inducers.items()}:
            self.distances |= self._distances(inducers, trials.neighbours(inducer_lag))
        self.windows = self._windows(self.distances)
        self.pulls = {
            source: pulls[source] if source in pulls else or_zero(fit(source, distance))
            for source, distance in self.distances.items()
        }
        residuals = self.space.wrap(corrected.by_source - sum(self.pulls.values())) * corrected.noise_scale
        conditions = trials.codes("condition") if "condition" in trials.table else np.zeros(len(trials), int)
        self.noise: Noise = fit_noise(trials, residuals, self.distances["stimulus"], conditions)
        weights = 1.0 - np.isnan(corrected.errors) if corrected.keeps_guesses else self.noise.weights
        self.averager = Averager(trials, weights)

    def tables(
        self, controls: Mapping[str, Ints], factors: Sequence[tuple[Factor, Corrected]] = ()
    ) -> dict[str, pd.DataFrame]:
        """`controls` holds the neighbours of each control order. Each factor comes with its own errors."""
        whole = Factor(EVERY_TRIAL, [EVERY_TRIAL], np.zeros(len(self.trials), dtype=np.int64))
        splits = [(whole, self.corrected), *factors]
        model_free = [self._model_free(against, *split) for against in self.distances for split in splits]
        blocks = {
            "curves": list(self._curves(controls)),
            "effect_curves": [
                block
                for split in splits
                for source in ("overall", *self.distances)
                for block in self._effect_curves(source, *split)
            ],
            "stimulus_bias": [self._stimulus_bias()],
            "model_free": [group for group, _ in model_free],
            "participant_model_free": [people for _, people in model_free],
        }
        blocks |= {
            name: [block] for name, block in scatter_tables(self.people, self.names, self.noise).items()
        }
        tables = {name: stack(own) for name, own in blocks.items()}
        return tables | {"trials": self._trial_table() if self.wanted.keep_trials else pd.DataFrame()}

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

    def _distances(self, sources: Mapping[str, Floats], neighbours: Ints) -> dict[str, Floats]:
        return {
            name: distances(values, neighbours, self._origins, self.space) for name, values in sources.items()
        }

    def _windows(self, by_source: Mapping[str, Floats]) -> dict[str, Windows]:
        width = self.wanted.window
        return {name: Windows.over_distances(values, width, self.space) for name, values in by_source.items()}

    def _curves(self, controls: Mapping[str, Ints]) -> Iterator[Columns]:
        """A curve against each source, for the true order of the trials and for each control order."""
        orders = {"previous": self.windows}
        orders |= {
            name: self._windows(self._distances(self.history, rows)) for name, rows in controls.items()
        }
        vectors = self.averager.vectors(self.corrected.errors)
        for order, by_source in orders.items():
            for against, windows in by_source.items():
                source = "overall" if against == "stimulus" else against
                yield {
                    **{"order": order, "against": against, "distance": windows.points},
                    **self.averager.mean(self.averager.sums(vectors, windows)).interval("mean"),
                    "fit": self.fit(source, windows.points) if order == "previous" else np.nan,
                    "scatter": np.sqrt(windows.means(self.noise.squares, self.noise.weights)),
                }

    def _effect_curves(self, source: str, split: Factor, corrected: Corrected) -> Iterator[Columns]:
        """A source's effect allows for the other's, so its curve shows the errors less the other's pull."""
        averager, windows = self.averager, self.windows["stimulus" if source == "overall" else source]
        rival = _RIVALS.get(source)
        errors = corrected.by_source - self._pull(rival, split) if rival else corrected.errors
        sums = averager.sums_by_level(averager.vectors(errors), windows, split.codes, len(split.levels))
        labels, weights = _rows_of(split)
        means = (
            averager.mean(np.concatenate([sums, folded(sums)], axis=-1)).combined(weights).interval("mean")
        )
        fits = np.array([self.fit(source, windows.points, split.name, level) for level in split.levels])
        fits = weighted_sums(weights, fits)
        for is_folded, own, points in (
            (False, np.s_[:POINTS], np.s_[:]),
            (True, np.s_[POINTS:], np.s_[POINTS // 2 :]),
        ):
            yield {
                **{"source": source, **{name: column[:, None] for name, column in labels.items()}},
                **{"folded": is_folded, "distance": windows.points[points]},
                **{name: column[:, own] for name, column in means.items()},
                "fit": fits[:, points],
            }

    def _pull(self, source: str, split: Factor) -> Floats:
        """A source's fitted pull on each trial, by the curve of the trial's level."""
        if split.name == EVERY_TRIAL:
            return self.pulls[source]
        pull = np.zeros(len(self.trials))
        for code, level in enumerate(split.levels):
            rows = split.codes == code
            pull[rows] = self.fit(source, self.distances[source][rows], split.name, level)
        return or_zero(pull)

    def _stimulus_bias(self) -> Columns:
        space = self.space
        position = space.position(self.history["stimulus"])
        low, high = (0.0, space.period) if space.period else (np.nanmin(position), np.nanmax(position))
        windows = Windows(position, low, high if high > low else low + 1, None, space)
        columns = {"stimulus": np.exp(windows.points) if space.log else windows.points}
        for name, errors in {"before": self.corrected.before, "after": self.corrected.after}.items():
            curve = self.averager.along(errors, windows).interval(name)
            columns |= {key if key == name else f"{name}_{key}": values for key, values in curve.items()}
        return columns

    def _model_free(self, against: str, split: Factor, corrected: Corrected) -> tuple[Columns, Columns]:
        """The mean error toward the source within the range, for the group and for each participant."""
        space, distance = self.space, self.distances[against]
        low, high = self.wanted.bias_range or (0, space.period / 4 if space.period else np.inf)
        toward, size = directions(distance, space), np.abs(distance)
        inside = (toward != 0) & (size >= low * (1 - 1e-9)) & (size <= high * (1 + 1e-9))
        counted = self.noise.weights * inside
        cells = Cells(inside & (split.codes >= 0), self.people, split.codes, len(split.levels))
        values = or_zero(toward[cells.rows] * corrected.errors[cells.rows])
        means = Means(cells, values, counted[cells.rows], corrected.inflation(counted * toward))
        labels, weights = _rows_of(split)
        test = means.group(too_few(with_weight(self.people, counted))).combined(weights).test("bias")
        ends = {"distance_low": float(low), "distance_high": float(high)}
        keys = {"participant": self.names, "against": against, "factor": split.name, "level": split.levels}
        return {"against": against, **labels, **ends, **test}, keys | means.individuals("bias")


def _rows_of(split: Factor) -> tuple[Columns, Floats]:
    """The labels of each level and then of each difference between two, and their weights on the levels."""
    levels = np.eye(len(split.levels))
    differences = {name: levels[second] - levels[first] for name, second, first in pairs_of(split.levels)}
    names = np.array([*split.levels, *differences], dtype=object)
    labels = {
        "factor": np.array([split.name]),
        "level": names,
        "is_difference": np.arange(len(names)) >= len(levels),
    }
    return labels, np.array([*levels, *differences.values()])
