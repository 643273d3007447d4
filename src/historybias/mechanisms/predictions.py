"""The fitted models beside the data. Each redoes every trial several times, after the real ones."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from historybias.common.arrays import Floats, Ints
from historybias.common.stats import ratio, t_95
from historybias.common.tidy import Columns, Row, stack
from historybias.fitting.adequacy import distribution_miss, mean_miss
from historybias.mechanisms.fits import ModelFit
from historybias.mechanisms.likelihood import Batch
from historybias.mechanisms.noise import Described
from historybias.observers.history.model import SOURCES, Draws

DATA = "data"
RANGES = ("near", "middle", "far")
MEAN_TOLERANCE = 0.05  # in SDs of the errors
SHAPE_TOLERANCE = 0.05  # as a share of the trials
REACH = 4  # Curves leave out errors of more noise SDs than this, which are mostly guesses.

_FEWEST_REPEATS, _MOST_REPEATS, _SIMULATED_TRIALS = 7, 60, 120_000
_CHECK_BINS, _CURVE_BINS, _ERROR_BINS = 8, 12, 24


class Predictions:
    """Errors here are without the stimulus-specific bias, and a row of them holds each trial once."""

    def __init__(self, study: Described, seed: int) -> None:
        self.study, self.unit, self.seed = study, study.unit, seed
        self.space, self._everyone = study.situation.axis.space, Batch(study, slice(None))
        self.observed = self.space.wrap(study.errors - study.situation.bias)[None]
        self._jitter = np.random.default_rng([seed, 1]).random(len(self.unit))
        pasts = {source: study.situation.past(source)[0] for source in SOURCES}
        self._against = {
            source: _Distances(past, study) for source, past in pasts.items() if np.isfinite(past).any()
        }

    def simulate(self, fitted: ModelFit) -> Floats:
        """Rows of errors from one model. All models draw alike, so that their differences are less noisy."""
        model, values, batch = fitted.model, fitted.values, self._everyone
        rng, trial = np.random.default_rng(self.seed), batch.with_noise(values)
        change = model.undo(values, trial, batch.errors, batch.refit_bias).bias_change
        trial, rows = replace(trial, bias=trial.bias + change), []
        for _ in range(min(max(_SIMULATED_TRIALS // len(self.unit), _FEWEST_REPEATS), _MOST_REPEATS)):
            errors = model.errors(values, trial, Draws.of(change.shape, values["tail_weight"], rng))
            guesses = trial.axis.low + trial.axis.span * rng.random(len(errors)) - trial.stimulus
            rows.append(np.where(rng.random(len(errors)) < trial.guess_rate, guesses, errors))
        return self.space.wrap(np.array(rows) - self.study.situation.bias)

    def adequacy(self, simulated: Floats) -> Row:
        """Under a true model, a real error's rank among the simulated ones is uniform at every distance."""
        ranks = ((simulated < self.observed).sum(axis=0) + self._jitter) / (len(simulated) + 1)
        means, shapes = [], []
        for source, past in self._against.items():
            toward = np.clip(0.5 + past.sign * (ranks[past.rows] - 0.5), 1e-6, 1 - 1e-6)
            means.append(
                (mean_miss(ndtri(toward), 1.0, past.equal_bins), MEAN_TOLERANCE, "mean error", source)
            )
            shapes.append(
                (distribution_miss(toward, past.equal_bins), SHAPE_TOLERANCE, "distribution", source)
            )
        failed = [check for check in means + shapes if check[0].exceeds(check[1])]
        where = ""
        if failed:
            miss, _, what, source = max(failed, key=lambda check: check[0].size / check[1])
            low, high = self._against[source].equal_edges[miss.worst :][:2]
            distance = f"{low:.3g} to {high:.3g} {self.space.difference_unit}"
            where = f"the {what} at {distance} from the previous {source}"
        sizes = [max(check[0].size for check in checks) for checks in (means, shapes)]
        return {"adequate": not failed, "mean_miss": sizes[0], "distribution_miss": sizes[1], "misses": where}

    def tables(self, simulated: Mapping[str, Floats]) -> dict[str, pd.DataFrame]:
        """The `curves` and `distributions` of the data and of these models."""
        curves, distributions = [], []
        for source, past in self._against.items():
            for name, errors in {DATA: self.observed, **simulated}.items():
                toward, head = errors[:, past.rows] * past.sign, {"model": name, "against": source}
                curves.append(head | self._curve(toward, past))
                distributions.append(head | self._distribution(toward, past))
        table = stack(curves).dropna(subset="mean").reset_index(drop=True)
        table.loc[table["model"] != DATA, table.columns.str.contains("ci_")] = np.nan
        return {"curves": table, "distributions": stack(distributions).dropna().reset_index(drop=True)}

    def _curve(self, toward: Floats, past: "_Distances") -> Columns:
        noise_sd = self.study.situation.noise_sd[past.rows]
        kept = np.abs(toward) < REACH * noise_sd
        bins, units = past.even_bins(_CURVE_BINS), self.unit[-1] + 1

        def by_unit(values: Floats) -> Floats:
            cells = self.unit[past.rows] * _CURVE_BINS + bins
            sums = np.bincount(cells, (values * kept).sum(axis=0), units * _CURVE_BINS)
            return sums.astype(float).reshape(units, -1)

        def mean_and_margin(values: Floats) -> tuple[Floats, Floats]:
            sums = by_unit(values)
            mean = ratio(sums.sum(axis=0), counts.sum(axis=0))
            spread = np.sqrt(((sums - mean * counts) ** 2).sum(axis=0) * units / (units - 1))
            return mean, t_95(units - 1) * ratio(spread, counts.sum(axis=0))

        counts = by_unit(np.ones(1))
        mean, margin = mean_and_margin(toward)
        # At the median noise, or differences between people would swamp those between distances.
        deviations = (toward - np.nan_to_num(mean)[bins]) * (self.study.typical_noise / noise_sd)
        variance, variance_margin = mean_and_margin(deviations**2)
        return {
            "distance": ratio(
                np.bincount(bins, past.size, _CURVE_BINS), np.bincount(bins, None, _CURVE_BINS)
            ),
            "mean": mean,
            "mean_ci_low": mean - margin,
            "mean_ci_high": mean + margin,
            "scatter": np.sqrt(variance),
            "scatter_ci_low": np.sqrt(np.maximum(variance - variance_margin, 0)),
            "scatter_ci_high": np.sqrt(variance + variance_margin),
        }

    def _distribution(self, toward: Floats, past: "_Distances") -> Columns:
        reach = min(REACH * self.study.typical_noise, (self.space.period or np.inf) / 2)
        step, ranges = 2 * reach / _ERROR_BINS, past.even_bins(len(RANGES))
        places = np.clip(np.floor((toward + reach) / step), -1, _ERROR_BINS).astype(np.int64) + 1
        counts = np.bincount(
            (ranges * (_ERROR_BINS + 2) + places).ravel(), None, len(RANGES) * (_ERROR_BINS + 2)
        )
        counts = counts.reshape(len(RANGES), -1)
        return {
            "range": np.array(RANGES)[:, None],
            "from_distance": past.furthest * np.arange(len(RANGES))[:, None] / len(RANGES),
            "to_distance": past.furthest * np.arange(1, len(RANGES) + 1)[:, None] / len(RANGES),
            "error": step * (np.arange(_ERROR_BINS) + 0.5) - reach,
            "density": ratio(counts[:, 1:-1], counts.sum(axis=1, keepdims=True) * step),
        }


class _Distances:
    """The trials that have a previous value: how far away it is, and on which side."""

    def __init__(self, distances: Floats, study: Described) -> None:
        self.rows = np.flatnonzero(~np.isnan(distances))
        self.size, self.sign = np.abs(distances[self.rows]), np.where(distances[self.rows] < 0, -1, 1)
        period = study.situation.axis.space.period
        self.furthest = period / 2 if period else float(np.quantile(self.size, 0.98)) or 1.0
        self.equal_edges = np.quantile(self.size, np.linspace(0, 1, _CHECK_BINS + 1))
        self.equal_bins = np.searchsorted(self.equal_edges[1:-1], self.size)

    def even_bins(self, count: int) -> Ints:
        return np.minimum(self.size / self.furthest * count + 1e-9, count - 1).astype(np.int64)
