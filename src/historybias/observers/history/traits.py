"""What simulated observers share: biases that are not history, guesses, and differences between people."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.common.errors import InputError
from historybias.common.options import number, one_of, whole_number
from historybias.observers.history.session import Session
from historybias.trials.table import Trials

ANY_SIZE = (-math.inf, math.inf)


@dataclass(frozen=True, kw_only=True)
class Observer:
    """The traits that all history observers have. Sizes are in the units of the errors.

    Attributes
    ----------
    cardinal_bias
        Peak bias away from the cardinal axes (toward them if negative). None is 1/18 of the period.
    cardinal_shape
        "sine", or a "sawtooth" that jumps at each cardinal axis.
    oblique_effect
        Precision is `1 + oblique_effect` times as high on the cardinal axes as between them.
    guess_rate, missing_rate
        The shares of trials with a uniform guess, and with no response.
    amplitude_spread
        The SD of the history bias between participants, as a share of its mean.
    amplitude_correlation
        How well a participant's history bias in one condition predicts that in another, from 0 to 1.
        Below 1, a contrast between conditions has a spread of its own.
    noise_spread
        The SD of the natural log of the noise SD between participants.
    own_bias
        The RMS of a smooth, random stimulus-specific bias that each participant has.
    sittings
        `own_bias` is drawn anew for each of so many equal parts of a participant's trials.
    time_constant
        `own_bias` wanders, with this time constant in trials. None holds it still.
    """

    cardinal_bias: float | None = 0.0
    cardinal_shape: str = "sine"
    oblique_effect: float = 0.0
    guess_rate: float = 0.0
    missing_rate: float = 0.0
    amplitude_spread: float = 0.0
    amplitude_correlation: float = 0.0
    noise_spread: float = 0.0
    own_bias: float = 0.0
    sittings: int = 1
    time_constant: float | None = None

    _RANGES: ClassVar[dict[str, tuple[float, float]]] = {
        "cardinal_bias": ANY_SIZE,
        "oblique_effect": (0, 100),
        "guess_rate": (0, 1),
        "missing_rate": (0, 1),
        "amplitude_spread": (0, 100),
        "amplitude_correlation": (0, 1),
        "noise_spread": (0, 2),
        "own_bias": (0, math.inf),
        "time_constant": (1, math.inf),
    }

    def __post_init__(self) -> None:
        one_of("cardinal_shape", self.cardinal_shape, ("sine", "sawtooth"))
        whole_number("sittings", self.sittings, 1, 10_000)
        for item in fields(self):
            value = getattr(self, item.name)
            if item.name in self._RANGES and not (value is None and "None" in str(item.type)):
                object.__setattr__(self, item.name, number(item.name, value, *self._RANGES[item.name]))
        if not self.own_bias and (self.sittings > 1 or self.time_constant):
            raise InputError("sittings and time_constant say how own_bias changes, but own_bias is 0.")

    @property
    def sources(self) -> set[str]:
        """Which of the previous "stimulus" and "response" truly bias this observer."""
        raise NotImplementedError

    @property
    def mechanism_name(self) -> str:
        """What `fit_history` calls the way in which they do so."""
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        """The observer as JSON values."""
        return dict(vars(self))

    def respond(self, design: Trials, rng: np.random.Generator) -> Floats:
        """A response to each trial of `design`, NaN for none. The design's own responses are ignored."""
        return self.respond_in_turn([self], np.zeros(len(design), dtype=np.int64), design, rng)

    def simulate(self, design: Trials, rng: np.random.Generator) -> dict[str, Floats]:
        """The same, as the column that it fills in."""
        return {"response": self.respond(design, rng)}

    @classmethod
    def respond_in_turn(
        cls, observers: Sequence[Self], turns: Ints, design: Trials, rng: np.random.Generator
    ) -> Floats:
        """Respond as `observers[turns[row]]` on each row. Participants keep their noise and own bias."""
        session = Session(observers, turns, design, rng)
        positions = cls._positions(session)
        return design.space.shift(1.0 if design.space.log else 0.0, positions * session.unit)

    def _average_session(self, trials: Trials) -> Session:
        """A run in which participants do not differ, so that nothing is drawn."""
        average = replace(
            self, amplitude_spread=0, noise_spread=0, own_bias=0, sittings=1, time_constant=None
        )
        return Session([average], np.zeros(len(trials), dtype=np.int64), trials, np.random.default_rng(0))

    @classmethod
    def _positions(cls, session: Session) -> Floats:
        """The responses, on the axis of `session.stimuli`."""
        raise NotImplementedError
