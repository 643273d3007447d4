"""Each participant without history: stimulus-specific bias, noise and guesses. All mechanisms share this."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from historybias.common.arrays import Floats, Ints
from historybias.common.errors import InputError
from historybias.common.stats import FEWEST_PARTICIPANTS, ratio
from historybias.fitting.fit import maximise_each
from historybias.fitting.likelihood import Rows, TrialLikelihood
from historybias.fitting.parameters import PARTICIPANT, Layout, Parameter, rate
from historybias.observers.history.mechanisms import Axis
from historybias.observers.history.model import SOURCES, Situation, distances_to, errors_of, guess_density
from historybias.observers.history.noise import noise_density
from historybias.trials.table import Trials

FEWEST_TRIALS = 20
MOST_HARMONICS, TRIALS_A_HARMONIC = 6, 50
TRIALS_FOR_UNEVEN_NOISE = 100
TAIL_WEIGHT = 1 / 7
MOST_LEVELS = 20

_STRETCH, _UNITS_OF_FEW = 20, 24
_UNIFORM_LEVEL = 0.01
_MOST_TIED = 0.4
_WILD_SDS = 6
_MAD_TO_SD = 1.4826
_TOLERANCE = 0.01
_NUDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Described:
    """The trials that are fitted, each with its participant's bias, noise and guess rate.

    Attributes
    ----------
    rows, participant
        Each trial's row in the study's table, and its participant, numbered upward from 0.
    unit
        Each trial's unit of uncertainty: its participant or, if they are few, a stretch of their trials.
    basis, weights
        The terms of each participant's bias, orthonormal under the `weights` that the trials had in its fit.
    batches
        Runs of trials as the likelihoods use them, kept so that the models can share them.
    """

    trials: Trials
    rows: Ints
    participant: Ints
    unit: Ints
    errors: Floats
    situation: Situation
    basis: sparse.csr_array
    weights: Floats
    batches: dict[tuple[int, int], Any] = field(default_factory=dict)

    @cached_property
    def typical_noise(self) -> float:
        return float(np.median(self.situation.noise_sd))

    @cached_property
    def halved(self) -> "Described":
        """The same, with alternate stretches of each participant's trials described as another person's."""
        place, count = _places(self.participant)
        half = 2 * self.participant + place // np.minimum(_STRETCH, count // 4) % 2
        order = np.argsort(half, kind="stable")
        lags = len(self.situation.to_stimulus)
        return _fit(self.trials, self.rows[order], half[order], self.unit[order], count[order], lags)


def _places(participant: Ints) -> tuple[Ints, Ints]:
    """Each trial's place among its participant's, and how many they have."""
    counts = np.bincount(participant)
    return np.arange(len(participant)) - (np.cumsum(counts) - counts)[participant], counts[participant]


def describe(trials: Trials, lags: int) -> tuple[Described, pd.DataFrame]:
    """Fit every participant who can be fitted. The table has a row for all, with a `note` on the others."""
    axis, who, errors = Axis.of(trials), trials.codes("participant"), errors_of(trials)
    usable = np.flatnonzero(trials.usable())
    own_rows = np.split(usable, np.searchsorted(usable, trials.starts()[1:-1]))
    to_previous = distances_to("stimulus", trials, 1)[0]
    notes = [_fault(errors[rows], to_previous[rows], axis) for rows in own_rows]
    if all(notes):
        raise InputError(f"No participant can be fitted, as {pd.Series(notes).mode()[0]}. Check the data.")
    rows = np.concatenate([rows for rows, note in zip(own_rows, notes, strict=True) if not note])
    participant = np.unique(who[rows], return_inverse=True)[1]
    (place, count), people = _places(participant), participant[-1] + 1
    parts = 1 if people >= FEWEST_PARTICIPANTS else math.ceil(_UNITS_OF_FEW / people)
    unit = np.unique(participant * parts + place * parts // count, return_inverse=True)[1]
    study = _fit(trials, rows, participant, unit, count, lags)
    quality = pd.DataFrame({"participant": trials.labels("participant"), "n_trials": np.bincount(who)})
    quality["n_analysed"] = np.bincount(who[rows], minlength=len(quality))
    for name in ("noise_sd", "guess_rate"):
        quality[name] = pd.Series(getattr(study.situation, name)).groupby(who[rows]).mean()
    return study, quality.assign(note=notes)


def _fit(trials: Trials, rows: Ints, participant: Ints, unit: Ints, count: Ints, lags: int) -> Described:
    """`count` is the number of trials by which each one's participant is given more or fewer terms."""
    axis, errors = Axis.of(trials), errors_of(trials)[rows]
    stimuli = trials.space.position(trials.values("stimulus"))[rows]
    conditions = [_indicators(trials, column)[rows] for column in trials.factors.values()]
    indicators = np.hstack([np.empty((len(rows), 0)), *conditions])
    people = [slice(*ends) for ends in pairwise([0, *np.cumsum(np.bincount(participant))])]
    terms = [_terms(stimuli[mine], indicators[mine], int(count[mine.start]), axis) for mine in people]
    bias_terms, noise_terms = (_stacked([_orthonormal(one[part]) for one in terms]) for part in (0, 1))

    biases, sds = zip(*(_rough_fit(errors[mine], bias_terms[mine], axis) for mine in people), strict=True)
    rough_bias, rough_sd = np.concatenate(biases), np.array(sds)[participant]
    guesses = np.broadcast_to(guess_density(axis, stimuli, errors), errors.shape)
    fit = _NoiseFit(axis, errors - rough_bias, rough_sd, guesses, bias_terms.T.copy(), noise_terms.T.copy())
    bias, noise_sd, guess_rate, weights = fit.solve(participant)
    common = _orthonormal(_terms(stimuli, indicators, len(rows), axis)[1])
    noise_sd = _partly_pooled(noise_sd, participant, common, np.count_nonzero(noise_terms, axis=1))

    basis = _stacked([_orthonormal(bias_terms[mine], weights[mine]) for mine in people])
    columns = participant[:, None] * basis.shape[1] + np.arange(basis.shape[1])
    blocks = sparse.csr_array((basis.ravel(), columns.ravel(), np.arange(len(rows) + 1) * basis.shape[1]))
    bias += rough_bias
    to_stimulus, to_response = (distances_to(source, trials, lags)[:, rows] for source in SOURCES)
    # On a line, a wild response is a slip, and one alone would sink any pull that grows with the distance.
    to_response[np.abs(to_response - bias) > axis.span + _WILD_SDS * noise_sd] = np.nan
    situation = Situation(axis, stimuli, bias, noise_sd, guess_rate, to_stimulus, to_response)
    return Described(trials, rows, participant, unit, errors, situation, blocks, weights)


def _partly_pooled(noise_sd: Floats, participant: Ints, common: Floats, terms: Ints) -> Floats:
    """Each participant's noise, moved toward the group's by as much as chance explains their differences.

    A Bayesian pull grows with the noise, so chance in the noise would tilt its comparison with the others.
    The level of each one's log noise and its course over the stimuli are treated apart (empirical Bayes).
    """
    counts, logs = np.bincount(participant), np.log(noise_sd)
    departures = logs - common @ (logs @ common) / len(logs)
    level = (np.bincount(participant, departures) / counts)[participant]
    variance = (1 + 3 * TAIL_WEIGHT) / 2 / counts[participant]  # of the log scale of a t distribution
    for part, chance in ((level, variance), (departures - level, variance * (terms - 1))):
        share = ratio(chance, chance + max(float(np.mean(part**2 - chance)), 0), 0.0)
        logs -= np.clip(share * part, -3 * np.sqrt(chance), 3 * np.sqrt(chance))
    return np.exp(logs)


def _indicators(trials: Trials, column: str) -> Floats:
    levels = len(trials.labels(column))
    if levels > MOST_LEVELS:
        raise InputError(f"A condition has {levels:,} levels, and the limit is {MOST_LEVELS}. Merge some.")
    return np.asarray(trials.codes(column)[:, None] == np.arange(levels), dtype=np.float64)


def _fault(errors: Floats, to_previous: Floats, axis: Axis) -> str:
    """Why a participant cannot be fitted, if so."""
    if np.count_nonzero(~np.isnan(to_previous)) < FEWEST_TRIALS:
        return f"fewer than {FEWEST_TRIALS} responses follow another trial"
    if axis.space.circular:
        rayleigh = abs(np.exp(1j * axis.space.phase(errors)).sum()) ** 2 / len(errors)
        if rayleigh < -math.log(_UNIFORM_LEVEL):
            return "the responses do not follow the stimulus"
    # A density can grow without limit on one value, so such data would favour whichever model finds it.
    if np.unique(np.round(errors / axis.span, 9), return_counts=True)[1].max() > _MOST_TIED * len(errors):
        return f"over {_MOST_TIED:.0%} of the errors are equal, and the models need continuous responses"
    return ""


def _terms(stimuli: Floats, conditions: Floats, count: int, axis: Axis) -> tuple[Floats, Floats]:
    """What one participant's bias, and the log of their noise, are sums of."""
    space = axis.space
    order = min(max(count // TRIALS_A_HARMONIC, 2 if count >= 30 else 1), MOST_HARMONICS)
    uneven = count >= TRIALS_FOR_UNEVEN_NOISE
    if space.circular:
        waves = np.vander(np.exp(1j * space.phase(stimuli)), MOST_HARMONICS + 1, increasing=True)
        # The cardinal axes recur twice in a period of orientation, and four times in one of direction.
        cardinal = [2] if space.period in (180, math.pi) else [2, 4]
        bias, noise = (
            np.hstack([w.real, w.imag]) for w in (waves[:, : order + 1], waves[:, [0, *cardinal * uneven]])
        )
        return np.hstack([bias, conditions]), np.hstack([noise, conditions])
    along = 2 * (stimuli - axis.low) / axis.span - 1
    powers = np.polynomial.legendre.legvander(along, order)
    bias = np.hstack([powers, conditions, conditions * along[:, None]])
    return bias, np.hstack([powers[:, : 3 if uneven else 1], conditions])


def _orthonormal(terms: Floats, weights: Floats | None = None) -> Floats:
    """Independent mixtures of the columns, each with a mean square, or weighted sum of squares, of 1."""
    weighted = terms / len(terms) if weights is None else terms * weights[:, None]
    sizes, mixtures = np.linalg.eigh(weighted.T @ terms)
    kept = sizes > 1e-8 * sizes[-1]
    return np.asarray(terms @ (mixtures[:, kept] / np.sqrt(sizes[kept])))


def _stacked(blocks: list[Floats]) -> Floats:
    """One under another, with zeros where a participant has fewer terms."""
    stacked = np.zeros((sum(map(len, blocks)), max(block.shape[1] for block in blocks)))
    for start, block in zip(np.cumsum([0, *map(len, blocks)]), blocks, strict=False):
        stacked[start : start + len(block), : block.shape[1]] = block
    return stacked


def _rough_fit(errors: Floats, terms: Floats, axis: Axis) -> tuple[Floats, float]:
    """A bias and noise SD to start from, by least squares on errors that are cut back to three SDs."""
    space = axis.space
    centre = (
        np.angle(np.exp(1j * space.phase(errors)).sum()) * space.per_radian
        if space.circular
        else np.median(errors)
    )
    bias = np.full(len(errors), centre)
    for _ in range(3):
        residuals = space.wrap(errors - bias)
        sd = max(_MAD_TO_SD * np.median(np.abs(residuals)), 1e-6 * axis.span)
        bias += terms @ (np.clip(residuals, -3 * sd, 3 * sd) @ terms) / len(errors)
    return bias, float(sd)


@dataclass(frozen=True)
class _NoiseFit:
    """The likelihood of what the rough fit left. Coefficients are in rough SDs, or their log."""

    axis: Axis
    residuals: Floats
    rough_sd: Floats
    guess_density: Floats
    bias_terms: Floats
    noise_terms: Floats

    def solve(self, participant: Ints) -> tuple[Floats, Floats, Floats, Floats]:
        """Each trial's further bias, noise SD, guess rate, and weight in the fit of the bias."""
        parameters = {f"bias {k}": Parameter((-3, 3), (0, 0)) for k in range(len(self.bias_terms))}
        parameters |= {f"noise {k}": Parameter((-1.2, 1.2), (0, 0)) for k in range(len(self.noise_terms))}
        parameters["guess_rate"] = rate((0.001, 0.9), (0.02, 0.02), knee=0.05)
        cells = [{PARTICIPANT: str(person)} for person in range(participant[-1] + 1)]
        layout = Layout(parameters, cells, dict.fromkeys(parameters, (PARTICIPANT,)))
        start = layout.point(dict.fromkeys(parameters, 0.0) | {"guess_rate": 0.02})
        fit = maximise_each(TrialLikelihood(layout, self, participant), start, _TOLERANCE)
        values = dict(zip(parameters, fit.values[participant].T, strict=True))
        bias, sd = self._bias_and_sd(values, slice(None))
        attentive, guessing = self._parts(bias, sd, values["guess_rate"], slice(None))
        squares = (self.axis.space.wrap(self.residuals - bias) / sd) ** 2
        weights = attentive / (attentive + guessing) / (1 + TAIL_WEIGHT * squares) / sd**2
        return bias, sd, values["guess_rate"], weights

    def __call__(self, values: dict[str, Any], rows: Rows) -> tuple[Floats, dict[str, Floats]]:
        (bias, sd), guess_rate = self._bias_and_sd(values, rows), values["guess_rate"]
        attentive, guessing = self._parts(bias, sd, guess_rate, rows)
        density = attentive + guessing
        by_bias, by_noise = (
            (self._parts(*nudged, guess_rate, rows)[0] - attentive) / (_NUDGE * density)
            for nudged in ((bias + _NUDGE * self.rough_sd[rows], sd), (bias, sd * (1 + _NUDGE)))
        )
        scores = [*self.bias_terms[:, rows] * by_bias, *self.noise_terms[:, rows] * by_noise]
        scores.append((guessing / guess_rate - attentive / (1 - guess_rate)) / density)
        return np.log(density), dict(zip(values, scores, strict=True))

    def _bias_and_sd(self, values: dict[str, Any], rows: Rows) -> tuple[Floats, Floats]:
        bias, log_sd = (
            sum(values[f"{name} {k}"] * term[rows] for k, term in enumerate(terms))
            for name, terms in (("bias", self.bias_terms), ("noise", self.noise_terms))
        )
        return self.rough_sd[rows] * bias, self.rough_sd[rows] * np.exp(log_sd)

    def _parts(self, bias: Floats, sd: Floats, guess_rate: Any, rows: Rows) -> tuple[Floats, Floats]:
        attentive = noise_density(self.residuals[rows] - bias, sd, TAIL_WEIGHT, self.axis.space)
        return (1 - guess_rate) * attentive, guess_rate * self.guess_density[rows]
