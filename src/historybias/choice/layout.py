"""Which numbers a fit moves, their bounds, and which of them each noise level of each experiment uses."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from historybias.choice.models import Model, Parameter
from historybias.choice.sample import Sample
from historybias.common.arrays import Bools, Floats

_PREPRINT_FIXED = ("motor_sd", "outlier")


@dataclass(frozen=True)
class Form:
    """How a model is fitted.

    Attributes
    ----------
    ranges
        The user's lowest and highest value for a parameter, or for `sigma_<level>`.
    separate
        The parameters that each experiment has its own value of.
    """

    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    separate: Collection[str] = ()
    preprint: bool = False
    congruent_only: bool = False

    @property
    def two_lapses(self) -> bool:
        return self.preprint or "guess" in self.ranges


@dataclass(frozen=True)
class Slot:
    """One number of a fit. `name` is its parameter's, with the level for a sigma."""

    kind: str
    name: str
    experiment: str = ""

    @property
    def column(self) -> str:
        return f"{self.name}_{self.experiment}" if self.experiment else self.name


def sigma_name(level: str) -> str:
    return f"sigma_{level}" if level else "sigma"


class Layout:
    """The slots of one participant's fit. A *point* has a coordinate for each, on the optimiser's scale.

    Attributes
    ----------
    cells
        Each sample's index, with each of its noise levels.
    uses
        For each cell, the slot of each of the model's parameters.
    """

    def __init__(self, model: Model, samples: Sequence[Sample], form: Form) -> None:
        self.model, self.form = model, form
        self.cells = [
            (i, int(level)) for i, sample in enumerate(samples) for level in np.unique(sample.level)
        ]
        parameters = model.all_parameters
        wanted = [[self._slot(kind, samples[i], level) for kind in parameters] for i, level in self.cells]
        order = ["sigma", "memory_sd", "motor_sd", *model.parameters, "lapse", "guess", "outlier"]
        distinct = dict.fromkeys(slot for row in wanted for slot in row)
        self.slots = sorted(distinct, key=lambda slot: order.index(slot.kind))
        self.uses = np.array([[self.slots.index(slot) for slot in row] for row in wanted])
        self.given = np.array([samples[i].given for i, _ in self.cells])
        units = np.array([sample.units() for sample in samples])
        self.units = float(units[:, 0].min()), float(units[:, 1].max())
        self._scale([parameters[slot.kind] for slot in self.slots])

    def encode(self, values: Floats) -> Floats:
        """Parameter values as a point."""
        inner = np.maximum(values**self._power + self._offset, 1e-300)
        return np.where(self._plain, values / self._extent, np.log(inner) / self._power)

    def decode(self, points: Floats) -> Floats:
        """A point as parameter values, which are exactly at their bounds where the point is."""
        powers = np.exp(np.where(self._plain, 0, points) * self._power) - self._offset
        values = np.where(self._plain, points * self._extent, np.abs(powers) ** (1 / self._power))
        return np.where(points == self.low, self.lowest, np.where(points == self.high, self.highest, values))

    @property
    def free(self) -> Bools:
        return self.low < self.high

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """A Latin hypercube over the plausible values. Sigmas start together, as they nearly end."""
        kinds = {kind: rng.permutation(count) + rng.random(count) for kind in self.model.all_parameters}
        shares = np.column_stack([kinds[slot.kind] for slot in self.slots]) / count
        return np.asarray(self._first + shares * (self._last - self._first))

    def _slot(self, kind: str, sample: Sample, level: int) -> Slot:
        kind = "lapse" if kind == "guess" and not self.form.two_lapses else kind
        name = sigma_name(sample.levels[level]) if kind == "sigma" else kind
        return Slot(kind, name, sample.experiment if kind in self.form.separate else "")

    def _scale(self, parameters: Sequence[Parameter]) -> None:
        lengths = np.array([parameter.length for parameter in parameters])
        units = np.where(lengths, np.array(self.units)[:, None], 1.0)
        defaults = np.array([parameter.bounds for parameter in parameters]).T * units
        plausible = np.array([parameter.plausible for parameter in parameters]).T * units
        ranges = np.array([self._range(index, ends) for index, ends in enumerate(defaults.T)], dtype=float)
        self.lowest, self.highest = ranges.T
        powers = np.array([parameter.power for parameter in parameters])
        self._plain, self._power = powers == 0, np.maximum(powers, 1)
        self._offset = (np.array([parameter.knee for parameter in parameters]) * units[0]) ** self._power
        self._extent = np.where(self.highest > self.lowest, self.highest - self.lowest, 1.0) / 3
        self.low, self.high = self.encode(self.lowest), self.encode(self.highest)
        first, last = np.clip(self.encode(plausible), self.low, self.high)
        self._first, self._last = np.where(first < last, [first, last], [self.low, self.high])

    def _range(self, index: int, default: Floats) -> tuple[float, float]:
        slot = self.slots[index]
        for name in (slot.name, slot.kind):
            if name in self.form.ranges:
                return self.form.ranges[name]
        if self.form.preprint and slot.kind in _PREPRINT_FIXED:
            return default[0], default[0]
        return (0.0, 0.0) if self._has_no_effect(index) else (default[0], default[1])

    def _has_no_effect(self, index: int) -> bool:
        """Whether given answers leave nothing to measure a slot by."""
        cells = (self.uses == index).any(axis=1)
        if not self.given[cells].all():
            return False
        if self.slots[index].kind == "memory_sd":
            return not np.isin(self.uses[cells, 0], self.uses[~self.given, 0]).any()
        return self.slots[index].kind in ("lapse", "guess") and self.model.ignores_choice(self.units[1])
