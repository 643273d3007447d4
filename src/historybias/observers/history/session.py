"""One simulated run of a design: each trial's traits, the biases that are not history, and guesses."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.observers.history.recurrence import autoregressive
from historybias.trials.table import Trials

_OWN_HARMONICS = 4
# The paper's cardinal bias of 10 degrees in 180. It also serves as an ordinary noise SD.
_USUAL_SHARE = 1 / 18


class Session:
    """One run of a design: what each trial's observer is like, and the draws that all observers make.

    Values lie on one axis, whose `unit` is a radian for a circular feature and the errors' unit otherwise.
    """

    def __init__(self, observers: Sequence[Any], turns: Ints, design: Trials, rng: np.random.Generator):
        self.observers, self.turns, self.design, self.rng = observers, turns, design, rng
        self.circular = design.space.circular
        self.unit = design.space.per_radian if self.circular else 1.0
        self.stimuli = design.space.position(design.values("stimulus")) / self.unit
        self.low = 0.0 if self.circular else float(np.min(self.stimuli))
        self.span = math.tau if self.circular else float(np.max(self.stimuli)) - self.low
        self.follows = design.neighbours(1) >= 0

    @cached_property
    def participant(self) -> Ints:
        return self.design.codes("participant")

    def each(self, values: Sequence[Any]) -> Any:
        """Each trial's value, given one for each observer. A value that they share stays a scalar."""
        return values[0] if len(set(values)) == 1 else np.array(values)[self.turns]

    def trait(self, name: str, default: float | None = None) -> Any:
        """Each trial's value of an observer's attribute, with `default` for None."""
        values = [getattr(observer, name) for observer in self.observers]
        return self.each([default if value is None else value for value in values])

    def size(self, name: str) -> Any:
        """A trait in the user's units, on this axis."""
        return self.trait(name, _USUAL_SHARE * self.span * self.unit) / self.unit

    def full(self, values: Any) -> Any:
        """`values` with one for every trial."""
        return np.full(len(self.stimuli), values, np.float64) if np.ndim(values) == 0 else values

    def refuse(self, *names: str) -> None:
        """Refuse traits that have no meaning in this feature space."""
        for name in names:
            if any(getattr(observer, name) != 0 for observer in self.observers):
                kind = "linear" if self.circular else "circular"
                raise InputError(f"{name} applies only to a {kind} feature. Set it to 0.")

    def deviation(self, name: str) -> Any:
        """A normal draw for each participant, on each trial, whose SD is the trait `name`."""
        spread = self.trait(name)
        if not np.count_nonzero(spread):
            return 0.0
        return spread * self.rng.standard_normal(self.participant[-1] + 1)[self.participant]

    def strength(self) -> Any:
        """The factor on each trial's history bias. It averages 1, drawn by participant and condition."""
        spread = self.trait("amplitude_spread")
        if len(self.observers) == 1 or not np.count_nonzero(spread):
            return 1 + self.deviation("amplitude_spread")
        shared = self.trait("amplitude_correlation")
        own = self.rng.standard_normal((self.participant[-1] + 1, len(self.observers)))
        by_condition = spread * np.sqrt(1 - shared) * own[self.participant, self.turns]
        return 1 + np.sqrt(shared) * self.deviation("amplitude_spread") + by_condition

    def stimulus_distance(self) -> Floats:
        """The previous minus the current stimulus, unwrapped, or 0 where there is none."""
        return np.where(self.follows, np.roll(self.stimuli, 1) - self.stimuli, 0.0)

    def precision(self) -> Any:
        """The oblique effect's factor on precision, which averages 1."""
        oblique = self.trait("oblique_effect")
        return 1 + oblique / (2 + oblique) * self._cardinal_wave(np.cos) if np.count_nonzero(oblique) else 1.0

    def bias(self) -> Any:
        """The stimulus-specific bias: the cardinal bias and each participant's own."""
        return self._cardinal_bias() + self._own_bias()

    def lapse(self, responses: Floats, guess_rate: Any, missing_rate: Any) -> Bools:
        """Put guesses and missing responses into `responses`. Returns where they are."""
        lapsed = np.zeros(len(responses), dtype=bool)
        for rate, guessing in ((guess_rate, True), (missing_rate, False)):
            if np.count_nonzero(rate):
                rows = np.flatnonzero(self.rng.random(len(responses)) < rate)
                responses[rows] = self.low + self.span * self.rng.random(len(rows)) if guessing else np.nan
                lapsed[rows] = True
        return lapsed

    def _cardinal_wave(self, wave: np.ufunc) -> Floats:
        # Single precision is several times faster, and good to a millionth of the bias.
        return np.asarray(wave(2 * self.stimuli.astype(np.float32)), dtype=np.float64)

    def _cardinal_bias(self) -> Any:
        size = self.size("cardinal_bias")
        if not np.count_nonzero(size):
            return 0.0
        sawtooth = self.trait("cardinal_shape") == "sawtooth"
        shape = self._cardinal_wave(np.sin)
        if np.count_nonzero(sawtooth):
            along = np.round(self.stimuli / math.pi, 12) % 1
            shape = np.where(sawtooth, np.sign(along) - 2 * along, shape)
        return size * shape

    def _own_bias(self) -> Any:
        size = self.size("own_bias")
        if not np.count_nonzero(size):
            return 0.0
        # A line takes half a turn, so that its ends are not tied together.
        phase = self.stimuli if self.circular else math.pi * (self.stimuli - self.low) / (self.span or 1.0)
        waves = np.vander(np.exp(1j * phase), _OWN_HARMONICS + 1)[:, :-1].copy().view(np.float64)
        return size / math.sqrt(_OWN_HARMONICS) * np.einsum("ij,ij->i", waves, self._own_coefficients())

    def _own_coefficients(self) -> Floats:
        courses = {(item.sittings, item.time_constant) for item in self.observers if item.own_bias}
        if len(courses) > 1:
            raise InputError("Conditions with an own_bias must share its sittings and time_constant.")
        sittings, time_constant = courses.pop()
        starts = self.design.starts()
        place = np.arange(len(self.stimuli)) - starts[self.participant]
        sitting = self.participant * sittings + place * sittings // np.diff(starts)[self.participant]
        same = np.diff(sitting, prepend=-1) == 0
        if time_constant is None:
            drawn = self.rng.standard_normal((np.count_nonzero(~same), 2 * _OWN_HARMONICS))
            return np.asarray(drawn[np.cumsum(~same) - 1])
        coefficients = self.rng.standard_normal((len(same), 2 * _OWN_HARMONICS))
        return autoregressive(coefficients, same * math.exp(-1 / time_constant))
