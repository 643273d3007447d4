"""An observer who chooses a side of the boundary and then estimates the stimulus."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtri_exp

from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.common.options import number, one_of
from historybias.common.stats import ratio
from historybias.observers.choice import biases
from historybias.observers.choice.models import Estimator, Model, find_model
from historybias.observers.choice.observations import Observations, relative, split
from historybias.observers.choice.prediction import Prediction, predict
from historybias.observers.choice.routes import SIDES
from historybias.trials.cells import label
from historybias.trials.table import Trials

_AT_ONCE = 2000  # trials, each of which has some hundreds of components


@dataclass(frozen=True)
class ChoiceObserver:
    """An observer with stated parameters. The defaults suit Luu and Stocker's design, in degrees.

    Attributes
    ----------
    model
        "self-consistent", "unconditioned", "readout", "resampling", or your own estimator.
    sigma
        The sensory noise SD: one number, or one for each noise level by its label.
    memory_sd, motor_sd
        The noise added to the sample between choice and estimate, and to the estimate itself.
    prior_width, prior_taper
        The distance at which the prior is half down, and the share of it, from 0 to 1, over which it falls.
    gamma_shape, gamma_scale
        The read-out's weighting of distances from the boundary.
    lapse, guess
        How often a clockwise and a counter-clockwise choice are reported as the other. `guess=None` makes
        both `lapse`. With a given answer, how often the observer acts on the opposite one.
    outlier
        How often the choice and the estimate are random.
    outlier_range
        The length that `predict` and `density` spread those estimates over: the period. Simulation and
        `nll` take it from the trials.
    extra
        The values of your own estimator's parameters.
    feedback
        Whether the observer is told the true side between choice and estimate.
    ignored
        How often feedback that corrects the choice goes unheeded.
    prior_width_ccw
        The prior's width on the counter-clockwise side, if it differs.
    side_bias, previous_choice
        How far the sample is moved clockwise, and toward the side that was chosen on the trial before.
    previous_estimate
        The peak of the sample's pull toward the estimate of the trial before.
    stimulus_bias
        The weights of a stimulus-specific bias, by name: "stimulus_sin2" is a cardinal bias in orientation.
    """

    model: str | Estimator = "self-consistent"
    sigma: float | Mapping[Any, float] = field(default_factory=lambda: {"0": 3.7, "6": 5.5, "18": 9.2})
    memory_sd: float = 5.0
    motor_sd: float = 2.5
    prior_width: float = 30.0
    prior_taper: float = 0.5
    gamma_shape: float = 4.0
    gamma_scale: float = 5.0
    lapse: float = 0.02
    guess: float | None = None
    outlier: float = 0.002
    outlier_range: float = 180.0
    extra: Mapping[str, float] = field(default_factory=dict)
    _: KW_ONLY
    feedback: bool = False
    ignored: float = 0.0
    prior_width_ccw: float | None = None
    side_bias: float = 0.0
    previous_choice: float = 0.0
    previous_estimate: float = 0.0
    stimulus_bias: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.stimulus_bias:
            one_of("A name in stimulus_bias", name, [*biases.HARMONICS, *biases.POWERS])
        model = self._model()
        if callable(self.model) and self.extra.keys() != model.parameters.keys():
            raise InputError(f"extra is {self.extra!r}. Give a value for each of {list(model.parameters)}.")
        one_of("feedback", self.feedback, (0, 1))
        if model.resamples and not (self.feedback and self.memory_sd):
            raise InputError("The resampling observer needs feedback=True, and a memory_sd above zero.")
        values = self.values()
        number("outlier_range", self.outlier_range, 1e-300)
        for name, parameter in model.all_parameters.items():
            for value in self._sigmas().values() if name == "sigma" else [values[name]]:
                must_be_positive = parameter.length and name != "memory_sd"
                if number(name, value, *parameter.possible) == 0 and must_be_positive:
                    raise InputError(f"{name} is 0. Give a number above zero.")

    @property
    def levels(self) -> list[str]:
        """The labels of the noise levels: none if `sigma` is one number."""
        return [level for level in self._sigmas() if level]

    @property
    def parameters(self) -> dict[str, float]:
        """The fields that shape its reports, and are numbers."""
        used = (name for name in self._model().all_parameters if name not in self.extra)
        return {name: value for name in used if isinstance(value := getattr(self, name, None), int | float)}

    def values(self) -> dict[str, float]:
        """Every parameter that the model uses, except `sigma`."""
        known = {item.name: getattr(self, item.name) for item in fields(self)}
        known |= {
            **self.stimulus_bias,
            **self.extra,
            "guess": self.lapse if self.guess is None else self.guess,
        }
        return {name: known[name] for name in self._model().all_parameters if name != "sigma"}

    def settings(self) -> dict[str, Any]:
        """The observer as JSON values."""
        sigma = self._sigmas() if self.levels else self.sigma
        return {"model": self._model().name, "sigma": sigma, **self.values(), "feedback": self.feedback}

    def sigmas(self, levels: Sequence[str]) -> Floats:
        """The sensory noise at each of these levels."""
        known = self._sigmas()
        if unknown := [level for level in levels if self.levels and level not in known]:
            problem = (
                f"there is a noise level {unknown[0]!r}" if unknown[0] else "the trials have no noise level"
            )
            raise InputError(
                f"sigma is given for the levels {self.levels}, but {problem}. "
                "Give one number, or one for each level."
            )
        return np.array([known[level if self.levels else ""] for level in levels], dtype=np.float64)

    def estimate(self, recalled: Floats, sigma: Floats | float) -> Floats:
        """The estimate for each recalled sample after a clockwise choice, before motor noise."""
        model, sd = self._model(), np.hypot(sigma, self.memory_sd)
        return model.estimate(
            np.atleast_1d(np.asarray(recalled, dtype=np.float64)), sd, self._vector(1.0)[model.own]
        )

    def simulate(self, design: Trials, rng: np.random.Generator) -> dict[str, Floats]:
        """Each trial's `choice` and `response`, and its `feedback` if there is any.

        In `design`, `condition` is the noise level, and `choice` is the given answer, if there is one.
        """
        model, count, table = self._model(), len(design), design.table
        stimuli, _ = relative(replace(design, table=table.assign(response=np.nan)))
        leveled = "condition" in table
        sigma = (
            self.sigmas(design.labels("condition"))[design.codes("condition")]
            if leveled
            else self.sigmas([""])
        )
        answers = design.values("choice") if "choice" in table else np.full(count, np.nan)
        sensory, slip, memory = rng.standard_normal(count), rng.random(count), rng.standard_normal(count)
        motor, stray = rng.standard_normal(count), rng.random(count) < self.outlier
        strays = (design.space.period or 4 * np.abs(stimuli).max()) * (rng.random(count) - 0.5)
        coins, given, told = rng.choice([-1.0, 1.0], count), ~np.isnan(answers), {}
        if self.feedback:
            told["feedback"] = np.where(stimuli == 0, rng.choice([-1.0, 1.0], count), np.sign(stimuli))
        heeds = bool(self.feedback) and rng.random(count) >= self.ignored
        values, sd = self._vector(1.0), np.hypot(sigma, self.memory_sd)

        def reports(past: dict[str, Floats]) -> dict[str, Floats]:
            covariates = biases.covariates(replace(design, table=table.assign(**past)), stimuli, model.biases)
            sample = stimuli + values[model.weights] @ covariates + sigma * sensory
            first = np.where(given, answers, np.where(sample > 0, 1.0, -1.0))
            second = np.where(slip < np.where(first > 0, self.lapse, values[-3]), -first, first)
            judged, choices = np.where(given, second, first), np.where(given, first, second)
            side, noise = np.where(heeds, told.get("feedback", 0), judged), memory
            if model.resamples:  # the noise, cut off where the recalled sample would contradict the feedback
                cut = -side * ndtri_exp(log_ndtr(memory) + log_ndtr(side * sample / self.memory_sd))
                noise = np.where(side == told["feedback"], cut, memory)
            own = np.where(side > 0, values[model.own, None], model.mirrored(values)[model.own, None])
            intended = side * model.estimate(side * (sample + self.memory_sd * noise), sd, own)
            estimates = design.space.wrap(np.where(stray, strays, intended + self.motor_sd * motor))
            if "boundary" in table:
                estimates = design.space.shift(design.values("boundary"), estimates)
            return {"choice": np.where(stray & ~given, coins, choices), "response": estimates}

        # With the same noise each time, every pass settles at least one more trial, and most settle at once.
        made = reports({"choice": np.zeros(count), "response": design.values("stimulus")})
        for _ in range(count if self.previous_choice or self.previous_estimate else 0):
            past, made = made, reports(made)
            if all(np.allclose(past[name], made[name], 1e-9, 0, equal_nan=True) for name in made):
                break
        return made | told

    def respond(self, design: Trials, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The choices (+1 or -1) and the estimates of `simulate`."""
        made = self.simulate(design, rng)
        return made["choice"], made["response"]

    def predict(self, stimuli: ArrayLike, given: bool = False, congruent_only: bool = False) -> pd.DataFrame:
        """The psychometric curve, the bias curve, and the estimate's mean and SD after each choice.

        There is a row for each `condition` and `stimulus`, with `p_cw`, `mean_cw`, `sd_cw`, `mean_ccw`,
        `sd_ccw`, and the `bias` toward the chosen side on correct trials. A `given` answer is the right one
        in `p_cw`. History and the harmonics of a stimulus-specific bias are left out. Feedback on the
        boundary is clockwise.
        """
        stimuli, rows = _finite("stimuli", stimuli), []
        for level in self.levels or [""]:
            prediction = self._at(level, stimuli, given, congruent_only)
            moments, correct = prediction.moments, _correct(prediction)
            mean, square = ratio(moments[1:], moments[0])
            shares, sd = 1.0 * correct if given else moments[0], np.sqrt(square - mean**2)
            bias = (shares * correct * SIDES[:, None] * (mean - stimuli)).sum(0) / (shares * correct).sum(0)
            columns = {"condition": level, "stimulus": stimuli, "p_cw": shares[0] / shares.sum(axis=0)}
            columns |= {"mean_cw": mean[0], "sd_cw": sd[0], "mean_ccw": mean[1], "sd_ccw": sd[1]}
            rows.append(pd.DataFrame(columns | {"bias": bias}))
        return pd.concat(rows, ignore_index=True)

    def density(self, stimuli: ArrayLike, estimates: ArrayLike, given: bool = False) -> pd.DataFrame:
        """The whole distribution: the `density` of each `choice`, `correct` or not, with each `estimate`.

        At each `condition` and `stimulus` it integrates to one over both choices, or over each `given` one.
        """
        stimuli, estimates = _finite("stimuli", stimuli), _finite("estimates", estimates)
        levels = self.levels or [""]
        predictions = [self._at(level, stimuli, given, False) for level in levels]
        names = ["condition", "choice", "stimulus", "estimate"]
        axes: list[Any] = [levels, SIDES, stimuli, estimates]
        table = pd.MultiIndex.from_product(axes, names=names).to_frame(index=False)
        correct = np.repeat([_correct(one) for one in predictions], len(estimates))
        return table.assign(
            correct=correct, density=np.ravel([one.density(estimates) for one in predictions])
        )

    def log_likelihood(self, trials: Trials, given: bool = False, congruent_only: bool = False) -> Floats:
        """Each trial's log density, per unit of the estimate. It is NaN for a trial that is left out."""
        model, logs = self._model(), np.full(len(trials), np.nan)
        for mine in split(trials, given, model.biases)[0].values():
            for level, cell in (mine.only_congruent() if congruent_only else mine).by_level().items():
                for piece in map(cell.take, np.array_split(np.arange(len(cell)), len(cell) // _AT_ONCE + 1)):
                    logs[piece.row] = predict(
                        model, self._vector(*self.sigmas([level])), piece
                    ).log_likelihood()
        return logs

    def nll(self, trials: Trials, given: bool = False, congruent_only: bool = False) -> pd.DataFrame:
        """Each `participant`'s `n_trials` and `nll`: the negative log-likelihood, as a density per unit."""
        losses = pd.Series(-self.log_likelihood(trials, given, congruent_only)).dropna()
        people = losses.groupby(trials.table["participant"].astype(str), sort=False)
        return people.agg(n_trials="size", nll="sum").reset_index()

    def _model(self) -> Model:
        model = find_model(self.model)
        names = [name for name in biases.NAMES if self.stimulus_bias.get(name, getattr(self, name, 0))]
        model = replace(model, biases={name: biases.weight(name, 1.0) for name in names})
        return model if self.prior_width_ccw is None else model.lopsided()

    def _vector(self, sigma: float) -> Floats:
        return np.array([sigma, *self.values().values()], dtype=np.float64)

    def _at(self, level: str, stimuli: Floats, given: bool, congruent_only: bool) -> Prediction:
        model, ones = self._model(), np.ones(len(stimuli))
        powers = {biases.SIDE: 0} | biases.POWERS
        covariates = [stimuli ** powers[name] if name in powers else 0 * ones for name in model.biases]
        feedback, index = np.where(stimuli < 0, -1.0, 1.0) * self.feedback, np.arange(len(stimuli))
        columns = (
            index,
            0 * index,
            stimuli,
            ones,
            feedback,
            stimuli,
            ones,
            np.reshape(covariates, (-1, len(ones))),
        )
        kept: Any = "congruent" if congruent_only else "all"
        trials = Observations(*columns, (level,), self.outlier_range, given, kept=kept)
        return predict(model, self._vector(*self.sigmas([level])), trials)

    def _sigmas(self) -> dict[str, float]:
        if isinstance(self.sigma, Mapping) and self.sigma:
            return {label(key) if isinstance(key, float) else str(key): sd for key, sd in self.sigma.items()}
        return {"": number("sigma", self.sigma, 0)}


def _correct(prediction: Prediction) -> Floats:
    return np.array([prediction.trials.choosing(choice).correct for choice in SIDES])


def _finite(name: str, values: ArrayLike) -> Floats:
    numbers = np.asarray(values, dtype=np.float64).ravel()
    if not len(numbers) or not np.isfinite(numbers).all():
        raise InputError(f"{name} must be one or more finite numbers, relative to the boundary.")
    return numbers
