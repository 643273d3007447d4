"""An observer whose history bias is a stated curve."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.common.stats import or_zero
from historybias.observers.history.recurrence import in_time_order
from historybias.observers.history.session import Session
from historybias.observers.history.traits import ANY_SIZE, Observer
from historybias.observers.shapes import dog, dovm, dovm_peak, unscaled_dog, unscaled_dovm

_USUAL_WIDTH = 3.0


class Habits(NamedTuple):
    """What an observer is like apart from history, for all trials or for each."""

    noise_sd: Floats | float
    bias: Floats | float
    guess_rate: Floats | float
    missing_rate: Floats | float


@dataclass(frozen=True, kw_only=True)
class NoisyObserver(Observer):
    """An observer whose noise is stated as an SD. `CurveObserver` describes the attributes."""

    noise_sd: float | None = None
    central_tendency: float = 0.0
    noise_growth: float = 0.0

    _RANGES: ClassVar = {
        **Observer._RANGES,
        "noise_sd": (0, math.inf),
        "central_tendency": (-1, 1),
        "noise_growth": (-4, 4),
    }

    @classmethod
    def _habits(cls, session: Session) -> Habits:
        return Habits(
            session.size("noise_sd"), 0.0, session.trait("guess_rate"), session.trait("missing_rate")
        )

    @staticmethod
    def _bias_and_noise(session: Session, habits: Habits) -> tuple[Any, Any]:
        """Each trial's mean error and noise SD without history."""
        if session.circular:
            session.refuse("central_tendency", "noise_growth")
        else:
            session.refuse("cardinal_bias", "oblique_effect")
        noise = habits.noise_sd * np.exp(session.deviation("noise_spread")) / np.sqrt(session.precision())
        if np.count_nonzero(growth := session.trait("noise_growth")):
            stimuli = session.design.values("stimulus")
            if np.min(stimuli) <= 0:
                raise InputError(f"noise_growth needs stimuli above 0, but one is {np.min(stimuli):g}.")
            noise = noise * (stimuli / np.mean(stimuli)) ** growth
        bias = habits.bias + session.bias()
        if np.count_nonzero(tendency := session.trait("central_tendency")):
            bias = bias + tendency * (np.mean(session.stimuli) - session.stimuli)
        return bias, noise


@dataclass(frozen=True)
class CurveObserver(NoisyObserver):
    """An observer whose history bias is a stated curve, on a circular or linear feature.

    `fit_history` calls this mechanism "shift". Sizes are in the units of the errors, so in natural-log units
    on a log scale. See `Observer` for stimulus-specific biases, guesses, and how participants differ.

    Attributes
    ----------
    stimulus_amplitude, response_amplitude
        Peak attraction to the previous stimulus and to the previous response. Negative is repulsion.
    width
        On a circle, the concentration of the derivative of a von Mises (None is 3; larger is narrower).
        On a line, the distance at which the derivative of a Gaussian peaks (None is a quarter of the range).
    noise_sd
        The SD of Gaussian noise. None is 1/18 of the period or of the stimuli's range.
    central_tendency
        On a line, the share of the way to the mean stimulus that responses move.
    noise_growth
        On a line, noise is `noise_sd * (stimulus / mean stimulus) ** noise_growth`. Weber's law is 1.
    """

    stimulus_amplitude: float = 0.0
    response_amplitude: float = 0.0
    _: KW_ONLY
    width: float | None = None

    _RANGES: ClassVar = {
        **NoisyObserver._RANGES,
        "stimulus_amplitude": ANY_SIZE,
        "response_amplitude": ANY_SIZE,
        "width": (1e-6, math.inf),
    }

    @property
    def mechanism_name(self) -> str:
        return "shift" if self.sources else "none"

    @property
    def sources(self) -> set[str]:
        return {source for source in ("stimulus", "response") if getattr(self, f"{source}_amplitude")}

    @classmethod
    def _positions(cls, session: Session) -> Floats:
        curve = dovm if session.circular else dog
        width = session.trait("width", _USUAL_WIDTH if session.circular else session.span / 4 or 1.0)
        to_stimulus, to_response = (
            session.size(name) * session.strength() for name in ("stimulus_amplitude", "response_amplitude")
        )
        habits = cls._habits(session)
        bias, noise_sd = cls._bias_and_noise(session, habits)
        samples: Floats = (
            session.stimuli + bias + noise_sd * session.rng.standard_normal(len(session.stimuli))
        )
        if np.count_nonzero(to_stimulus):
            samples += to_stimulus * curve(session.stimulus_distance(), width)
        attends = session.follows & ~session.lapse(samples, habits.guess_rate, habits.missing_rate)
        if not np.count_nonzero(to_response):
            return samples
        # The curve is scaled to its peak once, and not at every step.
        unscaled = unscaled_dovm if session.circular else unscaled_dog
        scale = attends * to_response / unscaled(dovm_peak(width) if session.circular else width, width)
        widths = session.full(width)

        def respond(rows: slice, earlier: Sequence[Floats]) -> Floats:
            distance = or_zero(earlier[0] - session.stimuli[rows])
            return np.asarray(samples[rows] + scale[rows] * unscaled(distance, widths[rows]))

        return in_time_order(respond, samples)
