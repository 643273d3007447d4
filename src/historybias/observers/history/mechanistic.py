"""An observer with any of the mechanisms that `fit_history` fits."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.common.options import number, one_of
from historybias.observers.history.curve import NoisyObserver
from historybias.observers.history.mechanisms import EXTRAS, POSSIBLE, Axis, Mechanism, find_mechanism
from historybias.observers.history.model import (
    SOURCES,
    Draws,
    HistoryModel,
    Situation,
    distances_to,
    errors_of,
)
from historybias.observers.history.recurrence import in_time_order
from historybias.observers.history.session import Session
from historybias.trials.table import Trials


@dataclass(frozen=True)
class MechanismObserver(NoisyObserver):
    """An observer with any mechanism of `fit_history`. Sizes are in the units of the errors.

    A parameter that is left out takes the usual value in brackets. One that the mechanism lacks is refused.
    See `CurveObserver` for the noise, and `Observer` for other biases and differences between participants.

    Attributes
    ----------
    mechanism, source
        "none", "shift", "integration", "bayesian", "bayesian-peak", "kalman", "swap" or your own `Mechanism`;
        and whether it pulls toward the previous "stimulus" or "response".
    amplitude, width
        Of "shift" and "integration": the peak pull (1/60 of the period or range), and the width of the curve
        as in `CurveObserver`.
    p_stable, prior_sd
        Of the Bayesian ones: the prior's weight on the past (0.5), and its SD (1/10 of the period or range).
    drift_sd
        Of "kalman": the size of step that it expects the stimulus to take (1/8 of the range).
    swap_rate, swap_width
        The chance of reporting the past when it equals the stimulus (0.1 for "swap", otherwise 0), and the
        width, as above, over which that chance falls.
    repulsion, repulsion_width
        The peak repulsion from the previous stimulus at encoding (0), and its width (1 on a circle).
    fade
        How strongly each older trial pulls, as a share of the one after it (0).
    early_share
        The share of the noise's variance that comes before the pull (1, but 0 for "shift").
    tail_weight
        One over the degrees of freedom of Student-t noise, whose scale is `noise_sd`. 0 is normal noise.
    extra
        The values of your own mechanism's parameters, by name.
    """

    mechanism: str | Mechanism = "integration"
    source: str = "response"
    _: KW_ONLY
    amplitude: float | None = None
    width: float | None = None
    p_stable: float | None = None
    prior_sd: float | None = None
    drift_sd: float | None = None
    swap_rate: float | None = None
    swap_width: float | None = None
    repulsion: float | None = None
    repulsion_width: float | None = None
    fade: float | None = None
    early_share: float | None = None
    tail_weight: float = 0.0
    extra: Mapping[str, float] = field(default_factory=dict)

    _RANGES: ClassVar = {**NoisyObserver._RANGES, **POSSIBLE, "tail_weight": (0, 1)}

    def __post_init__(self) -> None:
        one_of("source", self.source, SOURCES)
        super().__post_init__()
        model, mechanism = self.model, self.model.mechanism
        wanted = set() if mechanism.is_built_in else set(mechanism.parameters)
        if set(self.extra) != wanted:
            raise InputError(
                f"extra has {sorted(self.extra)}, but {mechanism.name!r} needs {sorted(wanted)} there."
            )
        object.__setattr__(self, "extra", {name: number(name, value) for name, value in self.extra.items()})
        usable = {name for extra in model.possible_extras() for name in EXTRAS[extra]}
        usable |= set(model.parameters) - wanted
        for name in POSSIBLE:
            if getattr(self, name) is not None and name not in usable:
                raise InputError(f"The mechanism {mechanism.name!r} has no {name}. Leave it out.")

    @property
    def model(self) -> HistoryModel:
        extras = tuple(extra for extra, names in EXTRAS.items() if getattr(self, names[0]) is not None)
        plain = HistoryModel(find_mechanism(self.mechanism), self.source)
        return replace(plain, extras=tuple(extra for extra in extras if extra in plain.possible_extras()))

    @property
    def mechanism_name(self) -> str:
        return self._acting or ("shift" if self.repulsion else "none")

    @property
    def sources(self) -> set[str]:
        drawn = {self.source} if self._acting else set()
        return drawn | ({"stimulus"} if self.repulsion else set())

    @property
    def parameters(self) -> dict[str, float]:
        names = (*POSSIBLE, "noise_sd", "tail_weight", "guess_rate")
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    @property
    def _acting(self) -> str | None:
        """The mechanism by which `source` acts, if it does."""
        if self.model.pulls and 0 not in (self.amplitude, self.p_stable):
            return self.model.mechanism.name
        return "swap" if self.model.swaps and self.swap_rate != 0 else None

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"mechanism": self.model.mechanism.name}

    def log_likelihood(self, trials: Trials) -> Floats:
        """Each trial's log density, given those before it, for a participant of average traits."""
        model, values, trial = self._stages(self._average_session(trials))
        errors, rows = errors_of(trials), np.flatnonzero(trials.usable())
        densities = np.full(len(trials), np.nan)
        trial = replace(trial, to_response=distances_to("response", trials, model.lags)).take(rows)
        undone = model.undo(values, trial, errors[rows])
        densities[rows] = model.log_density(undone, trial, errors[rows], self.tail_weight)
        return densities

    @classmethod
    def _positions(cls, session: Session) -> Floats:
        model, values, trial = cls._stages(session)
        draws = Draws.of(trial.stimulus.shape, session.trait("tail_weight"), session.rng)
        lapses = np.zeros(len(trial.stimulus))
        lapsed = session.lapse(lapses, trial.guess_rate, session.trait("missing_rate"))
        follows = np.array([session.design.neighbours(lag + 1) >= 0 for lag in range(model.lags)])

        def respond(rows: slice, earlier: Sequence[Floats]) -> Floats:
            here = trial.take(rows)
            past = np.where(follows[:, rows], np.multiply(earlier, session.unit) - here.stimulus, np.nan)
            errors = model.errors(
                {name: value[rows] if np.ndim(value) else value for name, value in values.items()},
                replace(here, to_response=past),
                Draws(*(draw[rows] for draw in draws)),
            )
            return np.where(lapsed[rows], lapses[rows], (here.stimulus + errors) / session.unit)

        if model.source == "stimulus":
            return respond(slice(None), [session.stimuli] * model.lags)
        return in_time_order(respond, session.stimuli, model.lags)

    @classmethod
    def _stages(cls, session: Session) -> tuple[HistoryModel, dict[str, Any], Situation]:
        """The model, each trial's parameters, and its situation apart from the earlier responses."""
        models, axis = [observer.model for observer in session.observers], Axis.of(session.design)
        if len({(model.mechanism, model.source) for model in models}) > 1:
            raise InputError("All conditions must have one mechanism and source. Let its parameters differ.")
        extras = tuple(extra for extra in EXTRAS if any(extra in model.extras for model in models))
        model = replace(models[0], extras=extras)
        stated = [
            _usual_values(model, axis) | item.parameters | dict(item.extra) for item in session.observers
        ]
        model.mechanism.check(stated[0], axis)
        values = {name: session.each([one[name] for one in stated]) for name in model.parameters}
        habits = cls._habits(session)
        bias, noise_sd = (session.full(part) * session.unit for part in cls._bias_and_noise(session, habits))
        to_stimulus = distances_to("stimulus", session.design, model.lags)
        trial = Situation(
            axis,
            session.stimuli * session.unit,
            bias,
            noise_sd,
            session.full(habits.guess_rate),
            to_stimulus,
            np.full_like(to_stimulus, np.nan),
        )
        return model, values | {"strength": session.strength()}, trial


def _usual_values(model: HistoryModel, axis: Axis) -> dict[str, float]:
    width = 3.0 if axis.space.circular else axis.span / 4
    return {
        "amplitude": axis.span / 60,
        "width": width,
        "p_stable": 0.5,
        "prior_sd": axis.span / 10,
        "drift_sd": axis.span / 8,
        "swap_rate": 0.0 if model.pulls else 0.1,
        "swap_width": width,
        "repulsion": 0.0,
        "repulsion_width": 1.0 if axis.space.circular else width,
        "fade": 0.0,
        "early_share": 1.0,
    }
