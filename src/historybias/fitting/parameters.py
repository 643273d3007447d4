"""Which numbers a fit moves, their bounds, and which trials use each of them.

A *cell* is a set of trials with the same parameter values, such as one participant's in one condition.
A *slot* is one number of a fit: a parameter, for the cells that share it.
A *point* has a row for each participant and a column for each slot, on the optimiser's scale.
"""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple, Self

import numpy as np

from historybias.common.arrays import Bools, Floats
from historybias.common.errors import InputError
from historybias.common.options import number

Range = tuple[float, float]
Setting = float | Range

PARTICIPANT = "participant"


@dataclass(frozen=True)
class Parameter:
    """A parameter's ranges, and the scale on which it is searched.

    Attributes
    ----------
    bounds, plausible, possible
        Where a fit may end by default, where it starts, and what a user may ask for. Equal bounds fix it.
    length
        Whether it is in the feature's unit, so that `scaled` changes it.
    power, knee
        The optimiser moves in log(value ** power + knee ** power) / power, in which the likelihood is
        nearly quadratic and still slopes at a value of zero. With no power it moves in the value itself.
    """

    bounds: Range
    plausible: Range
    possible: Range = (-np.inf, np.inf)
    length: bool = False
    power: int = 0
    knee: float = 0.0

    def scaled(self, small: float, large: float) -> Self:
        """A length in another unit: lower ends are multiplied by `small`, and upper ends by `large`."""
        if not self.length:
            return self
        bounds, plausible = ((low * small, high * large) for low, high in (self.bounds, self.plausible))
        return replace(self, bounds=bounds, plausible=plausible, knee=self.knee * small)


def rate(bounds: Range, plausible: Range, knee: float = 0.005) -> Parameter:
    """A probability, searched on a log scale down to about `knee`."""
    return Parameter(bounds, plausible, (0.0, 1.0), power=1, knee=knee)


def as_range(name: str, setting: object, low: float = -np.inf, high: float = np.inf) -> Range:
    """A number, which fixes a parameter, or a pair, which bounds it, as its lowest and highest value."""
    ends = (setting, setting) if isinstance(setting, Real) else setting
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        shown = "missing" if setting is None else repr(setting)
        raise InputError(f"{name} is {shown}. Give a number to fix it, or a pair (low, high) to bound it.")
    lowest = number(name, ends[0], low, high)
    return lowest, number(f"The upper bound of {name}", ends[1], lowest, high)


class Slot(NamedTuple):
    """A parameter, with the labels of the cells that use this value of it, other than the participant."""

    parameter: str
    labels: tuple[tuple[str, str], ...] = ()

    def label(self, name: str) -> str:
        return dict(self.labels).get(name, "")


class Layout:
    """The slots of a fit.

    Parameters
    ----------
    cells
        Each cell's labels, such as `{"participant": "7", "condition": "dim"}`. With no participant among
        them, a point has one row.
    varies
        For a parameter, the labels by which it differs. Any other has one value for all cells.
    same
        Parameters that take another's value.

    Attributes
    ----------
    slots, shared
        The columns of a point. The first `shared` are the same for all participants.
    uses, participant
        For each cell, the slot of each parameter, and the row of its participant in `participants`.
    lowest, highest, low, high
        Each slot's bounds, as values and on the optimiser's scale.
    plausible
        The lowest and highest start of each slot, on the optimiser's scale.
    """

    def __init__(
        self,
        parameters: Mapping[str, Parameter],
        cells: Sequence[Mapping[str, str]] = ({},),
        varies: Mapping[str, Collection[str]] = {},
        same: Mapping[str, str] = {},
    ) -> None:
        def slot(name: str, cell: Mapping[str, str]) -> Slot:
            return Slot(name, tuple((by, cell[by]) for by in varies.get(name, ()) if by != PARTICIPANT))

        self.parameters, self.cells = parameters, cells
        wanted = [[slot(same.get(name, name), cell) for name in parameters] for cell in cells]
        own = {name: PARTICIPANT in varies.get(name, ()) for name in parameters}
        distinct = dict.fromkeys(item for column in zip(*wanted, strict=True) for item in column)
        self.slots = sorted(distinct, key=lambda item: own[item.parameter])
        self.shared = sum(not own[item.parameter] for item in self.slots)
        columns = {item: index for index, item in enumerate(self.slots)}
        self.uses = np.array([[columns[item] for item in row] for row in wanted])
        rows: dict[str, int] = {}
        self.participant = np.array([rows.setdefault(cell.get(PARTICIPANT, ""), len(rows)) for cell in cells])
        self.participants = list(rows)
        self._bound([parameters[item.parameter].bounds for item in self.slots])

    def bounded(self, ranges: Mapping[Slot, Range]) -> Self:
        """The same layout with other bounds for some slots."""
        other = copy(self)
        other._bound([ranges.get(s, (self.lowest[i], self.highest[i])) for i, s in enumerate(self.slots)])
        return other

    @property
    def free(self) -> Bools:
        return self.low < self.high

    @property
    def used(self) -> Bools:
        """For each participant, the slots that any of their cells uses."""
        used = np.zeros((len(self.participants), len(self.slots)), dtype=bool)
        used[self.participant[:, None], self.uses] = True
        return used

    @property
    def n_params(self) -> int:
        return int(self.free[: self.shared].sum() + (self.used & self.free)[:, self.shared :].sum())

    def encode(self, values: Floats) -> Floats:
        """Slots' values on the optimiser's scale."""
        inner = np.maximum(values**self._power + self._offset, 1e-300)
        return np.where(self._plain, values / self._extent, np.log(inner) / self._power)

    def decode(self, points: Floats) -> Floats:
        """Points as values, which are exactly at their bounds where the points are."""
        powers = np.exp(np.where(self._plain, 0, points) * self._power) - self._offset
        values = np.where(self._plain, points * self._extent, np.abs(powers) ** (1 / self._power))
        return np.where(points == self.low, self.lowest, np.where(points == self.high, self.highest, values))

    def by_cell(self, by_slot: Floats) -> Floats:
        """From participants by slots to cells by parameters, in the last two axes."""
        return np.asarray(by_slot[..., self.participant[:, None], self.uses])

    def point(self, values: Mapping[str, float | Floats]) -> Floats:
        """The point with these values, each one number or one for each participant. The rest start midway."""
        middle = self.decode(self.plausible.mean(axis=0))
        columns = [values.get(slot.parameter, middle[i]) for i, slot in enumerate(self.slots)]
        spread = np.column_stack([np.broadcast_to(column, len(self.participants)) for column in columns])
        return self.encode(np.clip(spread, self.lowest, self.highest))

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """A Latin hypercube of points over the plausible values. A parameter's slots start together."""
        drawn = {name: rng.permutation(count) + rng.random(count) for name in self.parameters}
        shares = np.column_stack([drawn[slot.parameter] for slot in self.slots])[:, None] / count
        first, last = self.plausible
        return np.repeat(first + shares * (last - first), len(self.participants), axis=1)

    def _bound(self, ranges: Sequence[Range]) -> None:
        parameters = [self.parameters[slot.parameter] for slot in self.slots]
        self.lowest, self.highest = np.array(ranges, dtype=float).T
        powers = np.array([parameter.power for parameter in parameters])
        self._plain, self._power = powers == 0, np.maximum(powers, 1)
        self._offset = np.array([parameter.knee for parameter in parameters]) ** self._power
        # The optimiser's longest step is 1, which is then a third of the way between the bounds.
        self._extent = np.where(self.highest > self.lowest, self.highest - self.lowest, 1.0) / 3
        self.low, self.high = self.encode(self.lowest), self.encode(self.highest)
        plausible = np.array([parameter.plausible for parameter in parameters], dtype=float).T
        first, last = np.clip(self.encode(plausible), self.low, self.high)
        inside = (first < last) | ((self.low < first) & (last < self.high))
        self.plausible = np.where(inside, [first, last], [self.low, self.high])
