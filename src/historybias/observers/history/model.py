"""A history observer's stages, forward to simulate errors and backward for their likelihood.

The stages are numbered as in docs/mechanisms.md. Values are in the units of the errors, and are measured from
the current stimulus.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from historybias.common.arrays import Floats
from historybias.observers.history.inversion import undo_pull
from historybias.observers.history.mechanisms import EXTRAS, Axis, Mechanism, Values
from historybias.observers.history.noise import draw_noise, noise_density, normal_nodes
from historybias.trials.table import Trials

SOURCES = ("stimulus", "response")
FADING_LAGS = 6

_OUT_OF_RANGE = 1e-3  # Were no guess to land there, one wild response would set everyone's tails.
_NODES = normal_nodes(5)
_ONE_NODE = normal_nodes(1)


@dataclass(frozen=True)
class Situation:
    """What each trial is like before history acts. Trials run along the last axis of every array.

    `to_stimulus` and `to_response` have a row for each lag, with NaN where there is no such trial.
    """

    axis: Axis
    stimulus: Floats
    bias: Floats
    noise_sd: Floats
    guess_rate: Floats
    to_stimulus: Floats
    to_response: Floats

    def take(self, rows: Any) -> Self:
        """Only these trials."""
        return replace(self, **{item.name: getattr(self, item.name)[..., rows] for item in fields(self)[1:]})

    def past(self, source: str) -> Floats:
        return self.to_stimulus if source == "stimulus" else self.to_response


def errors_of(trials: Trials) -> Floats:
    return trials.space.difference(trials.values("response"), trials.values("stimulus"))


def distances_to(source: str, trials: Trials, lags: int) -> Floats:
    """From each trial's stimulus to the `source` of each earlier trial, a row for each lag."""
    values = np.append(trials.values(source), np.nan)
    earlier = np.array([values[trials.neighbours(lag)] for lag in range(1, lags + 1)])
    return trials.space.difference(earlier, trials.values("stimulus"))


class Draws(NamedTuple):
    """The chance in each trial: its noise, how that splits into early and late, and whether it is a swap."""

    noise: Floats
    split: Floats
    swap: Floats

    @classmethod
    def of(cls, shape: tuple[int, ...], tail_weight: Any, rng: np.random.Generator) -> Self:
        return cls(draw_noise(shape, tail_weight, rng), rng.standard_normal(shape), rng.random(shape))


class Undone(NamedTuple):
    """The `noise` that would have given each report, and the weight of its density: a row for each split."""

    noise: Floats
    weight: Floats
    swap_chance: Any
    bias_change: Any


@dataclass(frozen=True)
class HistoryModel:
    """A mechanism, the `source` that it pulls toward, and `extras` from "repulsion", "swaps" and so on."""

    mechanism: Mechanism
    source: str
    extras: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        toward = "" if self.mechanism.name == "none" else f", {self.source}"
        return " + ".join([self.mechanism.name + toward, *self.extras])

    @property
    def lags(self) -> int:
        return FADING_LAGS if "fade" in self.extras else 1

    @property
    def pulls(self) -> bool:
        return self.mechanism.name not in ("none", "swap")

    @property
    def swaps(self) -> bool:
        return self.mechanism.name == "swap" or "swaps" in self.extras

    def possible_extras(self) -> list[str]:
        """Those that mean something here. With an early share, "shift" would be "integration"."""
        if not self.pulls:
            return ["repulsion"] * self.swaps
        return [extra for extra in EXTRAS if (extra, self.mechanism.name) != ("early_share", "shift")]

    @property
    def parameters(self) -> list[str]:
        """The parameters of history. The first sets its size."""
        extras = dict.fromkeys(["swaps"] * (self.mechanism.name == "swap") + list(self.extras))
        return [*self.mechanism.parameters, *(name for extra in extras for name in EXTRAS[extra])]

    def errors(self, values: Values, trial: Situation, draws: Draws) -> Floats:
        """Each trial's error, if it is no guess."""
        noise = trial.noise_sd * draws.noise
        errors: Floats = trial.bias - self._repulsion(values, trial) + noise  # (1)
        share = self._early_share(values)
        for past, gain, known in reversed(self._pasts(values, trial)):
            sample = share * trial.axis.space.wrap(errors) + self._split(share, trial) * draws.split  # (2)
            early_sd = trial.noise_sd * np.sqrt(share)
            pull = self.mechanism.pull(past - sample, early_sd, values, trial.axis)
            errors = errors + known * gain * pull  # (3)
        if self.swaps:
            swapped = draws.swap < self._swap_chance(values, trial)
            errors = np.where(swapped, trial.past(self.source)[0] + noise, errors)  # (4)
        return errors

    def undo(
        self,
        values: Values,
        trial: Situation,
        errors: Floats,
        refit: Callable[[Floats], Floats] | None = None,
    ) -> Undone:
        """Stages 3 to 1, backward. `refit` says what part of the noise is really stimulus-specific bias."""
        share, axis = self._early_share(values), trial.axis
        splits, chances = _ONE_NODE if np.all(share * (1 - share) == 0) else _NODES
        before, weight = errors[None], chances[:, None]
        for past, gain, known in self._pasts(values, trial):
            distance = past - share * before - self._split(share, trial) * splits[:, None]
            pull, slope = undo_pull(self.mechanism, values, axis, distance, trial.noise_sd, gain, share)
            before, weight = before - known * pull, weight * (1 + known * (slope - 1))
        noise = axis.space.wrap(before - (trial.bias - self._repulsion(values, trial)))
        change = 0.0 if refit is None else refit(chances @ noise)
        return Undone(noise - change, weight, self._swap_chance(values, trial), change)

    def log_density(self, undone: Undone, trial: Situation, errors: Floats, tail_weight: Any) -> Floats:
        """Each trial's log-likelihood."""

        def density_of(noise: Floats) -> Floats:
            return noise_density(noise, trial.noise_sd, tail_weight, trial.axis.space)

        density = (undone.weight * density_of(undone.noise)).sum(axis=0)  # (6)
        if self.swaps:
            past, _ = _known(trial.past(self.source)[0])
            density += undone.swap_chance * (density_of(errors - past) - density)  # (4)
        density += trial.guess_rate * (guess_density(trial.axis, trial.stimulus, errors) - density)  # (5)
        return np.asarray(np.log(density + 1e-300))

    def _early_share(self, values: Values) -> Any:
        return values.get("early_share", float(self.mechanism.name != "shift"))

    @staticmethod
    def _split(share: Any, trial: Situation) -> Any:
        """The SD of the early noise once the whole error is known."""
        return np.sqrt(share * (1 - share)) * trial.noise_sd

    def _pasts(self, values: Values, trial: Situation) -> list[tuple[Floats, Any, Any]]:
        """For each lag that pulls, newest first: the distance, the pull's factor, and where it exists."""
        lags = map(_known, trial.past(self.source)[: self.lags if self.pulls else 0])
        strength, fade = values.get("strength", 1.0), values.get("fade", 0.0)
        return [(past, strength * fade**older, known) for older, (past, known) in enumerate(lags)]

    def _repulsion(self, values: Values, trial: Situation) -> Any:
        if "repulsion" not in self.extras:
            return 0.0
        distance, _ = _known(trial.to_stimulus[0])
        return values["repulsion"] * trial.axis.curve(distance, values["repulsion_width"])

    def _swap_chance(self, values: Values, trial: Situation) -> Any:
        if not self.swaps:
            return 0.0
        past, known = _known(trial.past(self.source)[0])
        rate = np.clip(values["swap_rate"] * (1.0 if self.pulls else values.get("strength", 1.0)), 0, 1)
        return known * rate * trial.axis.closeness(past, values["swap_width"])


def guess_density(axis: Axis, stimulus: Floats, errors: Floats) -> Any:
    """Guesses are uniform over the circle, or over the range of the stimuli (5)."""
    if axis.space.circular:
        return 1 / axis.span
    inside = np.abs(stimulus + errors - axis.low - axis.span / 2) <= axis.span / 2
    return np.where(inside, 1, _OUT_OF_RANGE) / axis.span


def _known(distances: Floats) -> tuple[Floats, Any]:
    """The distances with 0 where there is none, and a factor that is 0 there and otherwise 1."""
    missing = np.isnan(distances)
    return (np.where(missing, 0, distances), ~missing) if missing.any() else (distances, 1.0)
