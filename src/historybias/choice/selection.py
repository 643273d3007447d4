"""The selection model, whose parameter `push` is the headline. Its equations are in docs/choice-methods.md.

A choice and an estimate share sensory noise, which is all that selection is. Whatever else could bend the
estimates near the boundary has a term of its own, so that it cannot pass for a push.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from historybias.common.arrays import Floats
from historybias.fitting.likelihood import Rows
from historybias.observers.choice.observations import Observations

Values = Mapping[str, Any]
Terms = Mapping[str, Floats]
Scores = dict[str, Floats]

WARPS = {"skew": 1, "bend": 2, "curl": 4}  # each weight's power in the distortion of the estimates

# Arrays run over the side that was taken, the two precisions, points in the report's interval, and trials.
_SIDE = np.array([1.0, -1.0]).reshape(2, 1, 1, 1)
_PRECISION = np.array([1.0, -1.0]).reshape(2, 1, 1)


class Reports(NamedTuple):
    """The `points` over which each trial's density is averaged, with a weight for each row of them.

    An exact report has one. A report at an end of the scale has its points there, each with a distance
    `beyond` it, where nothing is known of the distortion.
    """

    points: Floats
    beyond: Floats
    weights: Floats


@dataclass(frozen=True)
class SelectionModel:
    """One participant's trials, and the terms of their model: each a weight's name and its covariate.

    Attributes
    ----------
    early, late, noise
        Terms of the sample's mean, of the estimate's mean alone, and of the log of the sensory noise.
    """

    trials: Observations
    reports: Reports
    early: Terms
    late: Terms
    noise: Terms

    def __call__(self, values: Values, rows: Rows) -> tuple[Floats, Scores]:
        """The log-likelihood of some trials, and its derivative by each parameter."""
        trials = self.trials
        centre, sigma = self._sample(values, rows)
        likelihood, scores, _ = self._reports(values, rows, centre, sigma)
        logs = np.log(likelihood)
        # After a correction only the choice counts. If only correct choices were kept, it is given.
        corrected = trials.corrected[rows]
        if trials.kept == "correct" or corrected.any():
            chance, by_chance = self._choices(values, rows, centre, sigma)
            power = corrected - float(trials.kept == "correct")
            logs = ~corrected * logs + power * np.log(chance)
            scores = {name: ~corrected * scores[name] + power * by_chance.get(name, 0) for name in scores}
        for predictor, terms in (("centre", self.early), ("mean", self.late), ("log_sigma", self.noise)):
            scores |= {name: scores[predictor] * term[rows] for name, term in terms.items()}
        return logs, scores | {"sigma": scores["log_sigma"] / values["sigma"]}

    def sides(self, values: Values) -> Floats:
        """The side of each trial's push, or if none was recorded its mean given the estimate."""
        if self.trials.chose or self.trials.told:
            return self.trials.side
        likelihood, _, parts = self._reports(values, slice(None), *self._sample(values, slice(None)))
        return np.asarray(_total(_SIDE * parts) / likelihood)

    def _sample(self, values: Values, rows: Rows) -> tuple[Floats, Floats]:
        """The sample's mean, and its SD at each precision."""
        log_ratio = _weighted(self.noise, values, rows) + _PRECISION * values["variability"]
        centre = self.trials.stimulus[rows] + _weighted(self.early, values, rows)
        return centre, values["sigma"] * np.exp(log_ratio)

    def _reports(
        self, values: Values, rows: Rows, centre: Floats, sigma: Floats
    ) -> tuple[Floats, Scores, Floats]:
        """The likelihood of each choice and estimate, its log's derivatives, and the parts of its sum."""
        trials, late_sd, outlier = self.trials, values["late_sd"], values["outlier"]
        points, beyond = self.reports.points[:, rows], self.reports.beyond[:, rows]
        recalled, slope, curvature, by_warp = self._unwarped(values, points - values["push"] * _SIDE)
        recalled, stretch = recalled + beyond, np.where(beyond, 1, slope)
        shared_sd = values["shared"] * sigma
        sd = np.sqrt(shared_sd**2 + late_sd**2)
        residual = (recalled - values["gain"] * centre - _weighted(self.late, values, rows)) / sd
        density = (1 - outlier) / 2 * self.reports.weights[:, None] * stretch * _normal(residual) / sd
        # The chance that the sample fell on each side, given the estimate, is the normal one below z.
        evidence = centre / sigma * sd / late_sd
        z = evidence + residual * shared_sd / late_sd
        agrees = _SIDE * (trials.side if trials.told else trials.choice)[rows]
        reported = (agrees >= 0) - agrees * values["lapse"]
        judged, by_z = (density, 0.0)
        if not trials.told:
            judged, by_z = density * ndtr(_SIDE * z), density * reported * _SIDE * _normal(z)
        parts, stray = judged * reported, (0.5 if trials.chose else 1.0) / trials.span
        expected = _total(parts)
        likelihood = expected + outlier * stray

        # The chain rule, from the residual and z back to each parameter.
        by_residual = by_z * shared_sd / late_sd - parts * residual
        by_recalled, by_slope = by_residual / sd, parts * ((beyond == 0) / slope)
        by_sd = (by_z * evidence - parts - by_residual * residual) / sd
        by_shared_sd = by_sd * shared_sd / sd + by_z * residual / late_sd
        by_log_sigma = by_shared_sd * shared_sd - by_z * evidence
        by_mean = -_total(by_recalled)
        # The distortion is the same at both precisions.
        by_value, by_rise = by_recalled.sum(axis=1, keepdims=True), by_slope.sum(axis=1, keepdims=True)
        derivatives = {
            "centre": values["gain"] * by_mean + _total(by_z * (sd / sigma)) / late_sd,
            "mean": by_mean,
            "gain": centre * by_mean,
            "log_sigma": _total(by_log_sigma),
            "variability": _total(by_log_sigma * _PRECISION),
            "shared": _total(by_shared_sd * sigma),
            "late_sd": _total(by_sd / sd) * late_sd - _total(by_z * z) / late_sd,
            "push": -_total(_SIDE * (by_value * slope + by_rise * curvature)),
            "lapse": -_total(judged * agrees),
            "outlier": stray - expected / (1 - outlier),
            **{name: _total(by_value * value + by_rise * rise) for name, (value, rise) in by_warp.items()},
        }
        return likelihood, {name: by / likelihood for name, by in derivatives.items()}, parts

    def _choices(self, values: Values, rows: Rows, centre: Floats, sigma: Floats) -> tuple[Floats, Scores]:
        """The probability of each choice whatever the estimate, and its log's derivatives."""
        choice, lapse, outlier = self.trials.choice[rows], values["lapse"], values["outlier"]
        z, weight = (choice * centre / sigma)[None], (1 - outlier) * (1 - 2 * lapse)
        above_half, by_z = _total(ndtr(z)) / 2 - 0.5, weight * _normal(z) / 2
        chance = 0.5 + weight * above_half
        derivatives = {
            "centre": choice * _total(by_z / sigma),
            "log_sigma": -_total(by_z * z),
            "variability": -_total(by_z * z * _PRECISION),
            "lapse": -2 * (1 - outlier) * above_half,
            "outlier": -(1 - 2 * lapse) * above_half,
        }
        return chance, {name: by / chance for name, by in derivatives.items()}

    def _unwarped(
        self, values: Values, report: Floats
    ) -> tuple[Floats, Floats, Floats, dict[str, tuple[Floats, Floats]]]:
        """The report with its smooth distortion undone, and that function's first and second derivative.

        Its slope is t**2 + (1 - t**2) * root**2, for a polynomial `root` in t = tanh(report / extent). So it
        always rises, and the density sums to one. Last are its and its slope's derivatives by each weight.
        """
        extent = 1.5 * (self.trials.reach + 1)  # a little beyond most estimates
        t = np.tanh(report / extent)
        rate, powers = 1 - t * t, [np.ones_like(t)]
        for _ in range(max(WARPS.values())):
            powers.append(powers[-1] * t)
        weights: dict[int, Any] = {0: 1.0} | {k: values[name] for name, k in WARPS.items()}
        terms = {k: weight * powers[k] for k, weight in weights.items()}
        root, root_slope = sum(terms.values()), sum(k * weights[k] * powers[k - 1] for k in WARPS.values())
        # For each power k, the integral of root * t ** k from 0 to t.
        integrals = {k: t * powers[k] * sum(terms[j] / (j + k + 1) for j in terms) for k in terms}
        recalled = report + extent * (sum(weight * integrals[k] for k, weight in weights.items()) - t)
        excess = root * root - 1
        curvature = 2 * rate * (rate * root * root_slope - t * excess) / extent
        by_warp = {
            name: (2 * extent * integrals[k], 2 * rate * root * powers[k]) for name, k in WARPS.items()
        }
        return recalled, 1 + rate * excess, curvature, by_warp


def _weighted(terms: Terms, values: Values, rows: Rows) -> Floats:
    return np.asarray(sum(values[name] * term[rows] for name, term in terms.items()))


def _total(parts: Floats) -> Floats:
    """Each trial's sum."""
    return np.asarray(parts.reshape(-1, parts.shape[-1]).sum(axis=0))


def _normal(z: Floats) -> Floats:
    # The cap spares the processor numbers too small to matter, on which it is many times slower.
    return np.asarray(np.exp(-0.5 * np.minimum(z * z, 200)) / np.sqrt(2 * np.pi))
