"""What is asked of each simulated experiment, and how the answers become a chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import nctdtr, stdtrit

from historybias.choice.verdict import CLEAR_AIC
from historybias.common.errors import InputError
from historybias.common.memory import Memory
from historybias.common.options import number, one_of, whole_number
from historybias.common.stats import ALPHA, FEWEST_PARTICIPANTS, Z_95, ratio
from historybias.common.tidy import Row
from historybias.history import simulated
from historybias.history.options import Options
from historybias.history.published.analysis import participant_amplitudes
from historybias.history.verdict import SOURCES
from historybias.mechanisms.models import listed, usual_mechanisms
from historybias.observers.choice.models import MODELS
from historybias.observers.history.mechanisms import Mechanism, find_mechanism
from historybias.planning.experiment import Experiment
from historybias.trials.table import Trials

Answer = dict[str, Any]
Chances = dict[str, dict[str, float]]

TRUE_SOURCE, WRONG_SOURCE, PLANNED = "true source", "wrong source", "planned"
TRUE_MECHANISM, WRONG_MECHANISM = "true mechanism", "wrong mechanism"
TRUE_MODEL, WRONG_MODEL = "true model", "wrong model"

_PUBLISHED_OPTIONS = ("harmonics", "shape", "correct", "trim")


@dataclass(frozen=True)
class Question:
    """Power as the share of whole experiments in which a test comes out, under an analysis with `options`.

    A subclass says which options it takes, its usual number of experiments, how many make one job, and the
    fewest participants that a search may try.
    """

    method: str
    alpha: float
    options: dict[str, Any]

    takes: ClassVar[tuple[str, ...]]
    usual_runs: ClassVar[int] = 100
    batch: ClassVar[int] = 1

    def __post_init__(self) -> None:
        for name in self.options:
            one_of("An option of the analysis", name, self.takes)

    @property
    def fewest_participants(self) -> int:
        # With fewer, an analysis speaks only of those tested, which is another question.
        return FEWEST_PARTICIPANTS

    def usual_test(self, experiments: Sequence[Experiment]) -> str:
        """The test to lead with, unless the user names one."""
        return self.tests(experiments[0])[0]

    def tests(self, experiment: Experiment) -> list[str]:
        """The tests that apply to this experiment."""
        raise NotImplementedError

    def simulated(self, experiment: Experiment) -> Experiment:
        """The experiment to run in order to learn about this one."""
        return experiment

    def answer(self, experiment: Experiment, trials: Trials, memory: Memory) -> Answer:
        """What the analysis made of one run, by test, as JSON values. The runs of a job share `memory`."""
        raise NotImplementedError

    def chances(self, experiment: Experiment, answers: Sequence[Answer]) -> Chances:
        """The columns of the table of power, by test."""
        counts = {test: sum(answer.get(test, 0) for answer in answers) for test in self.tests(experiment)}
        return {test: share(count, len(answers)) for test, count in counts.items()}


class HistoryQuestion(Question):
    """What `analyze` finds at lag 1."""

    takes = ("by", "width", "assigned", "compare", *_PUBLISHED_OPTIONS)
    usual_runs, batch = 400, 10

    @property
    def fewest_participants(self) -> int:
        return 2 if self.method == "sheehan2023" else FEWEST_PARTICIPANTS

    def usual_test(self, experiments: Sequence[Experiment]) -> str:
        if self.options.get("compare"):
            return PLANNED
        if len(experiments[0].conditions) > 1:
            return f"{main_source(experiments)} contrast"
        return TRUE_SOURCE if any(map(true_sources, experiments)) else WRONG_SOURCE

    def tests(self, experiment: Experiment) -> list[str]:
        true = true_sources(experiment)
        on_verdict = [TRUE_SOURCE] * bool(true) + [WRONG_SOURCE] * (len(true) < 2)
        contrasts = [f"{source} contrast" for source in SOURCES] if len(experiment.conditions) > 1 else []
        return [
            *on_verdict,
            *SOURCES,
            "difference",
            *contrasts,
            *[PLANNED] * bool(self.options.get("compare")),
        ]

    def answer(self, experiment: Experiment, trials: Trials, memory: Memory) -> Answer:
        tests = simulated.tests(trials, Options(self.method, **self.options), self.alpha, memory)
        named, true = tests.named - {"overall"}, true_sources(experiment)
        answer = {TRUE_SOURCE: true <= named, WRONG_SOURCE: bool(named - true)}
        answer |= {row["source"]: True for row in tests.effects if self._passes(row)}
        answer |= {f"{row['source']} contrast": True for row in tests.contrasts if self._passes(row)}
        answer["difference"] = self._passes(tests.difference)
        return answer | {PLANNED: bool(tests.planned) and all(map(self._passes, tests.planned))}

    def _passes(self, test: Row) -> bool:
        return bool(test["p_value"] < self.alpha)


class MechanismQuestion(Question):
    """Whether `fit_history` tells the observer's mechanism from its rivals."""

    takes = ("mechanisms", "toward", "extras", "fixed")

    def tests(self, experiment: Experiment) -> list[str]:
        true, rivals = self._truth_and_rivals(experiment)
        if true == "none":
            return [WRONG_MECHANISM]
        return [TRUE_MECHANISM, WRONG_MECHANISM, *(f"beats {rival}" for rival in rivals)]

    def answer(self, experiment: Experiment, trials: Trials, memory: Memory) -> Answer:
        from historybias.mechanisms.analysis import compare
        from historybias.mechanisms.comparison import beats

        true, rivals = self._truth_and_rivals(experiment)
        options: dict[str, Any] = self.options | {"mechanisms": self._mechanisms(experiment)}
        compared = compare(trials, **options)
        worst_first = sorted(compared.fits, key=lambda fit: -fit.held_out.sum())
        best, standing = (
            {fit.model.mechanism.name: fit for fit in worst_first},
            compared.conclusion.mechanisms,
        )
        answer = {
            TRUE_MECHANISM: standing == (true,),
            WRONG_MECHANISM: bool(standing) and true not in standing,
        }
        return answer | {f"beats {rival}": beats(best[true], best[rival]) for rival in rivals}

    def _mechanisms(self, experiment: Experiment) -> list[Mechanism]:
        """Those that were asked for, or the usual ones, and the observer's own."""
        asked = listed(self.options.get("mechanisms"), usual_mechanisms(experiment.design.space))
        observers = experiment.observers.values()
        own = [getattr(one, "mechanism", one.mechanism_name) for one in observers]
        # An observer that is only repelled shifts, whatever mechanism it would attract by.
        named = [one.mechanism_name for one in observers if one.mechanism_name == "shift"]
        return list(dict.fromkeys(map(find_mechanism, [*asked, *own, *named])))

    def _truth_and_rivals(self, experiment: Experiment) -> tuple[str, list[str]]:
        names = {observer.mechanism_name for observer in experiment.observers.values()} - {"none"}
        true = min(names, default="none")
        return true, [one.name for one in self._mechanisms(experiment) if one.name not in (true, "none")]


class ChoiceQuestion(Question):
    """Whether `fit_choice` tells the observer from its rivals."""

    takes = ("model", "starts")

    @property
    def fewest_participants(self) -> int:
        return 1

    def tests(self, experiment: Experiment) -> list[str]:
        return [TRUE_MODEL, WRONG_MODEL, *(f"beats {rival}" for rival in self._rivals(experiment))]

    def answer(self, experiment: Experiment, trials: Trials, memory: Memory) -> Answer:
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

    takes: ClassVar[tuple[str, ...]] = _PUBLISHED_OPTIONS
    usual_runs: ClassVar[int] = 1

    @property
    def fewest_participants(self) -> int:
        return 2

    def usual_test(self, experiments: Sequence[Experiment]) -> str:
        return main_source(experiments)

    def tests(self, experiment: Experiment) -> list[str]:
        return [*SOURCES, "difference", "independent response", "independent difference"]

    def simulated(self, experiment: Experiment) -> Experiment:
        whole_number("participants", experiment.participants, self.fewest_participants)
        return replace(experiment, participants=self.sample)

    def answer(self, experiment: Experiment, trials: Trials, memory: Memory) -> Answer:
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


def choose_question(
    experiment: Experiment,
    calculation: str,
    method: str | None,
    alpha: float,
    options: dict[str, Any],
    sample: int,
) -> Question:
    """The question that these arguments of `power` ask."""
    one_of("calculation", calculation, ("simulation", "effect-size"))
    one_of("method", method, (None, "robust", "sheehan2023", "mechanisms"))
    alpha = number("alpha", alpha, 1e-9, 0.5)
    if experiment.of_choice:
        if method is not None or calculation != "simulation":
            raise InputError("method and calculation are for history observers. Leave them out.")
        return ChoiceQuestion("summed AIC", alpha, options)
    if calculation == "effect-size":
        if method not in (None, "sheehan2023") or experiment.conditions:
            raise InputError(
                "The effect-size calculation uses the published method, with no conditions. Leave out "
                "method and conditions, or simulate whole experiments."
            )
        return EffectSizeQuestion("sheehan2023", alpha, options, whole_number("sample", sample, 3))
    if method != "mechanisms":
        return HistoryQuestion(method or "robust", alpha, options)
    if alpha != ALPHA:
        raise InputError(f"fit_history works at a level of {ALPHA} only. Leave out alpha.")
    return MechanismQuestion(method, alpha, options)


def main_source(experiments: Sequence[Experiment]) -> str:
    """The one source that biases the observers, or else "overall"."""
    true = {source for experiment in experiments for source in true_sources(experiment)}
    return min(true) if len(true) == 1 else "overall"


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
