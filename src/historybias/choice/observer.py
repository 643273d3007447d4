"""An observer who chooses a side of the boundary and then estimates the stimulus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from historybias.choice.layout import Form, Layout, sigma_name
from historybias.choice.likelihood import Likelihood
from historybias.choice.models import Estimator, find_model
from historybias.choice.nodes import EXACT
from historybias.choice.prediction import CHOICES, Prediction, predict
from historybias.choice.sample import Sample
from historybias.choice.study import split
from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.common.options import number
from historybias.common.stats import ratio
from historybias.trials.cells import label
from historybias.trials.table import Trials


@dataclass(frozen=True)
class ChoiceObserver:
    """An observer with stated parameters. The defaults suit Luu and Stocker's design, in degrees.

    Attributes
    ----------
    model
        "self-consistent", "unconditioned", "readout", or your own estimator.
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

    def __post_init__(self) -> None:
        model = find_model(self.model)
        if callable(self.model) and self.extra.keys() != model.parameters.keys():
            raise InputError(f"extra is {self.extra!r}. Give a value for each of {list(model.parameters)}.")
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

    def values(self) -> dict[str, float]:
        """Every parameter that the model uses, except `sigma`."""
        model = find_model(self.model)
        known = {item.name: getattr(self, item.name) for item in fields(self)} | dict(self.extra)
        known["guess"] = self.lapse if self.guess is None else self.guess
        return {name: known[name] for name in model.all_parameters if name != "sigma"}

    def settings(self) -> dict[str, Any]:
        """The observer as JSON values."""
        sigma = self._sigmas() if self.levels else self.sigma
        return {"model": find_model(self.model).name, "sigma": sigma, **self.values()}

    def sigmas(self, levels: Sequence[str]) -> Floats:
        """The sensory noise at each of these levels."""
        known = self._sigmas()
        if not self.levels:
            return np.full(len(levels), float(known[""]))
        for level in levels:
            if level not in known:
                problem = f"there is a noise level {level!r}" if level else "the trials have no noise level"
                raise InputError(
                    f"sigma is given for the levels {self.levels}, but {problem}. "
                    "Give one number, or one for each level."
                )
        return np.array([known[level] for level in levels], dtype=np.float64)

    def estimate(self, recalled: Floats, sigma: Floats | float) -> Floats:
        """The estimate for each recalled sample after a clockwise choice, before motor noise."""
        model, values = find_model(self.model), self.values()
        own = np.array([values[name] for name in model.parameters])
        return model.estimate(np.asarray(recalled, dtype=np.float64), np.hypot(sigma, self.memory_sd), own)

    def respond(self, design: Trials, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Each trial's choice (+1 or -1) and estimate.

        In `design`, `stimulus` is relative to the boundary, `condition` is the noise level, and `choice`
        is the given answer, if there is one. Estimates are relative to the boundary too.
        """
        stimuli, count = design.space.wrap(design.values("stimulus")), len(design)
        if "condition" in design.table:
            sigma = self.sigmas(design.labels("condition"))[design.codes("condition")]
        else:
            sigma = self.sigmas([""])
        answers = design.values("choice") if "choice" in design.table else np.full(count, np.nan)
        given = ~np.isnan(answers)
        sample = stimuli + sigma * rng.standard_normal(count)
        first = np.where(given, answers, np.where(sample > 0, 1.0, -1.0))
        slipped = rng.random(count) < np.where(first > 0, self.lapse, self.values()["guess"])
        second = np.where(slipped, -first, first)
        inner, choices = np.where(given, second, first), np.where(given, first, second)
        recalled = sample + self.memory_sd * rng.standard_normal(count)
        intended = inner * self.estimate(inner * recalled, sigma)
        estimates = intended + self.motor_sd * rng.standard_normal(count)
        stray = rng.random(count) < self.outlier
        span = design.space.period or 4 * np.abs(stimuli).max()
        estimates = np.where(stray, span * (rng.random(count) - 0.5), estimates)
        choices = np.where(stray & ~given, rng.choice([-1.0, 1.0], count), choices)
        return choices, design.space.wrap(estimates)

    def predict(self, stimuli: ArrayLike, given: bool = False, congruent_only: bool = False) -> pd.DataFrame:
        """The psychometric curve, the bias curve, and the estimate's mean and SD after each choice.

        There is a row for each `condition` and `stimulus`, with `p_cw`, `mean_cw`, `sd_cw`, `mean_ccw`,
        `sd_ccw`, and the `bias` toward the chosen side on correct trials. A `given` answer is the right one
        in `p_cw`.
        """
        stimuli, rows = _finite("stimuli", stimuli), []
        correct = CHOICES[:, None] * stimuli >= 0
        for level in self.levels or [""]:
            moments = self.prediction(level, stimuli, given, self.outlier_range).moments(congruent_only)
            mean, square = ratio(moments[1:], moments[0])
            shares, sd = 1.0 * correct if given else moments[0], np.sqrt(square - mean**2)
            toward = np.where(correct, shares * mean, 0).sum(axis=0) / (shares * correct).sum(axis=0)
            columns = {"condition": level, "stimulus": stimuli, "p_cw": shares[0] / shares.sum(axis=0)}
            columns |= {"mean_cw": mean[0], "sd_cw": sd[0], "mean_ccw": -mean[1], "sd_ccw": sd[1]}
            rows.append(pd.DataFrame(columns | {"bias": toward - np.abs(stimuli)}))
        return pd.concat(rows, ignore_index=True)

    def density(self, stimuli: ArrayLike, estimates: ArrayLike, given: bool = False) -> pd.DataFrame:
        """The whole distribution: the `density` of each `choice`, `correct` or not, with each `estimate`.

        At each `condition` and `stimulus` it integrates to one over both choices, or over each `given` one.
        """
        stimuli, estimates = _finite("stimuli", stimuli), _finite("estimates", estimates)
        levels = self.levels or [""]
        predictions = [self.prediction(level, stimuli, given, self.outlier_range) for level in levels]
        densities = [[one.density(estimates)[0], one.density(-estimates)[1]] for one in predictions]
        axes: dict[str, Any] = {
            "condition": levels,
            "choice": CHOICES,
            "stimulus": stimuli,
            "estimate": estimates,
        }
        table = pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)
        return table.assign(correct=table["choice"] * table["stimulus"] >= 0, density=np.ravel(densities))

    def nll(self, trials: Trials, given: bool = False, congruent_only: bool = False) -> pd.DataFrame:
        """Each `participant`'s `n_trials` and `nll`: the negative log-likelihood, as a density per unit."""
        samples = {who: one.analysed(congruent_only) for who, one in split(trials, "", given)[0].items()}
        rows = [
            (who, len(one), self.sample_nll(one, congruent_only)) for who, one in samples.items() if len(one)
        ]
        return pd.DataFrame(rows, columns=["participant", "n_trials", "nll"])

    def prediction(self, level: str, stimuli: Floats, given: bool, span: float) -> Prediction:
        sigma = float(self.sigmas([level])[0])
        return predict(find_model(self.model), self.values(), sigma, stimuli, given, span)

    def sample_nll(self, sample: Sample, congruent_only: bool) -> float:
        levels = [sample.levels[level] for level in np.unique(sample.level)]
        values = self.values() | dict(zip(map(sigma_name, levels), self.sigmas(levels), strict=True))
        form = Form({name: (value, value) for name, value in values.items()}, congruent_only=congruent_only)
        layout = Layout(find_model(self.model), [sample], form)
        return float(Likelihood(layout, [sample], EXACT)(layout.low[None])[0][0])

    def _sigmas(self) -> dict[str, float]:
        if isinstance(self.sigma, Mapping) and self.sigma:
            return {label(key) if isinstance(key, float) else str(key): sd for key, sd in self.sigma.items()}
        return {"": number("sigma", self.sigma, 0)}


def _finite(name: str, values: ArrayLike) -> Floats:
    numbers = np.asarray(values, dtype=np.float64).ravel()
    if not len(numbers) or not np.isfinite(numbers).all():
        raise InputError(f"{name} must be one or more finite numbers, relative to the boundary.")
    return numbers
