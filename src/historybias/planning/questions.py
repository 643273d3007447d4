"""What is asked of each simulated experiment, and how the answers become a chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import nctdtr, stdtrit

from historybias.choice.verdict import CLEAR_AIC
from historybias.common.errors import InputError
from historybias.common.options import one_of
from historybias.common.stats import Z_95, ratio
from historybias.history.analysis import estimate
from historybias.history.published.analysis import participant_amplitudes
from historybias.history.result import DIFFERENCE
from historybias.history.verdict import SOURCES, found
from historybias.observers.choice.models import MODELS
from historybias.planning.experiment import Experiment
from historybias.trials.table import Trials

Answer = dict[str, Any]
Chances = dict[str, dict[str, float]]

TRUE_SOURCE, WRONG_SOURCE = "true source", "wrong source"
TRUE_MODEL, WRONG_MODEL = "true model", "wrong model"


class Question:
    """Power as the share of whole experiments in which a test comes out. A `batch` of them is one job."""

    batch: ClassVar[int] = 1

    def tests(self, experiment: Experiment) -> list[str]:
        """The tests that apply to this experiment."""
        raise NotImplementedError

    def simulated(self, experiment: Experiment) -> Experiment:
        """The experiment to run in order to learn about this one."""
        return experiment

    def answer(self, experiment: Experiment, trials: Trials) -> Answer:
        """What the analysis made of one run, by test, as JSON values."""
        raise NotImplementedError

    def chances(self, experiment: Experiment, answers: Sequence[Answer]) -> Chances:
        """The columns of the table of power, by test."""
        counts = {test: sum(answer.get(test, 0) for answer in answers) for test in self.tests(experiment)}
        return {test: share(count, len(answers)) for test, count in counts.items()}


@dataclass(frozen=True)
class HistoryQuestion(Question):
    method: str
    alpha: float
    options: dict[str, Any]

    batch: ClassVar[int] = 10

    def tests(self, experiment: Experiment) -> list[str]:
        true = true_sources(experiment)
        on_verdict = [TRUE_SOURCE] * bool(true) + [WRONG_SOURCE] * (len(true) < 2)
        contrasts = [f"{source} contrast" for source in SOURCES] if len(experiment.conditions) > 1 else []
        return [*on_verdict, *SOURCES, "difference", *contrasts]

    def answer(self, experiment: Experiment, trials: Trials) -> Answer:
        effects, tests, contrasts, *_ = estimate(trials, self.method, **self.options)
        named, true = found(effects, self.alpha) - {"overall"}, true_sources(experiment)
        answer = {TRUE_SOURCE: true <= named, WRONG_SOURCE: bool(named - true)}
        answer |= dict(zip(effects["source"], effects["p_value"] < self.alpha, strict=True))
        significant = dict(zip(tests["test"], tests["p_value"] < self.alpha, strict=True))
        answer["difference"] = significant[DIFFERENCE]
        clear = contrasts["source"][contrasts["p_value"] < self.alpha] if len(contrasts) else ()
        return answer | {f"{source} contrast": True for source in clear}


@dataclass(frozen=True)
class ChoiceQuestion(Question):
    options: dict[str, Any]

    def tests(self, experiment: Experiment) -> list[str]:
        return [TRUE_MODEL, WRONG_MODEL, *(f"beats {rival}" for rival in self._rivals(experiment))]

    def answer(self, experiment: Experiment, trials: Trials) -> Answer:
        from historybias.choice.analysis import compare

        options = dict(self.options)
        options["model"] = [experiment.observers[""].model, *self._rivals(experiment)]
        fits = compare(trials, given="given_answer" in trials.table, **options)
        truth, *rivals = fits.groupby("model", sort=False)["aic"].sum().tolist()
        beaten = [rival - truth > CLEAR_AIC for rival in rivals]
        outcomes = [all(beaten), truth - min(rivals) > CLEAR_AIC, *beaten]
        return dict(zip(self.tests(experiment), outcomes, strict=True))

    def _rivals(self, experiment: Experiment) -> list[str]:
        asked = self.options.get("model", "all")
        names = list(MODELS) if asked == "all" else np.ravel(asked).tolist()
        for name in names:
            one_of("model", name, MODELS)
        if not (rivals := [name for name in dict.fromkeys(names) if name != experiment.observers[""].model]):
            raise InputError(f"model is {asked!r}, which leaves the true observer no rival. Name another.")
        return rivals


@dataclass(frozen=True)
class EffectSizeQuestion(Question):
    """The paper's calculation: Cohen's d from one simulated `sample`, then the power of a t-test."""

    sample: int
    alpha: float
    options: dict[str, Any]

    def tests(self, experiment: Experiment) -> list[str]:
        return [*SOURCES, "difference", "independent response", "independent difference"]

    def simulated(self, experiment: Experiment) -> Experiment:
        return replace(experiment, participants=self.sample)

    def answer(self, experiment: Experiment, trials: Trials) -> Answer:
        amplitudes = participant_amplitudes(trials, **self.options)
        amplitudes = amplitudes[~np.isnan(amplitudes).any(axis=1)]
        if len(amplitudes) < 2:
            raise InputError("Too few participants can be fitted to give an effect size. Use more trials.")
        overall, alone, stimulus, response = amplitudes.T
        values = np.array([overall, stimulus, response, response - stimulus, alone, alone - overall])
        return {
            "mean": values.mean(1).tolist(),
            "sd": values.std(1, ddof=1).tolist(),
            "count": len(amplitudes),
        }

    def chances(self, experiment: Experiment, answers: Sequence[Answer]) -> Chances:
        tests = self.tests(experiment)
        mean, sd, count = (
            np.full(len(tests), answers[0].get(name, np.nan)) for name in ("mean", "sd", "count")
        )
        size = ratio(mean, sd)
        margin = Z_95 * np.sqrt((1 + size**2 / 2) / count)
        power, low, high = t_power(
            np.maximum(np.abs(size) + np.outer([0, -1, 1], margin), 0), experiment.participants, self.alpha
        )
        columns = {
            "power": power,
            "standard_error": (high - low) / (2 * Z_95),
            "ci_low": low,
            "ci_high": high,
        }
        columns |= {"effect_size": size, "amplitude": mean}
        return {test: {name: v[row] for name, v in columns.items()} for row, test in enumerate(tests)}


def true_sources(experiment: Experiment) -> set[str]:
    """The sources that bias any of the experiment's history observers."""
    return {source for observer in experiment.observers.values() for source in observer.sources}


def share(count: int, total: int, z: float = Z_95) -> dict[str, float]:
    """A proportion with its standard error and Wilson's interval."""
    value = count / total
    centre = (count + z**2 / 2) / (total + z**2)
    margin = z * math.sqrt(total * value * (1 - value) + z**2 / 4) / (total + z**2)
    interval = {
        "ci_low": min(max(centre - margin, 0.0), value),
        "ci_high": max(min(centre + margin, 1.0), value),
    }
    return {"power": value, "standard_error": math.sqrt(value * (1 - value) / total), **interval}


def t_power(sizes: Any, participants: int, alpha: float) -> Any:
    """The power of a two-tailed one-sample t-test at each effect size."""
    degrees, shift = participants - 1, sizes * math.sqrt(participants)
    critical = stdtrit(degrees, 1 - alpha / 2)
    # SciPy gives NaN for a tail that is too small to compute.
    below, lower_tail = (np.nan_to_num(nctdtr(degrees, shift, end)) for end in (critical, -critical))
    return np.where(np.isnan(sizes), np.nan, np.minimum(1 - below + lower_tail, 1))
