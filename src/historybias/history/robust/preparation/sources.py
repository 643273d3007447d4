"""What may pull on some participants' reports, as waves that are ready to be summed over any window."""

from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints, Waves
from historybias.history.robust.preparation import windows
from historybias.history.robust.preparation.axis import Axis, waves
from historybias.history.robust.preparation.groups import Groups
from historybias.history.robust.preparation.own_part import MOST_ORDER, TRIALS_PER_ORDER, own_part
from historybias.history.robust.preparation.windows import SHORTEST_DRIFT_BLOCK, running_totals

RIVALS = {"stimulus": "response", "response": "stimulus"}


class Totals(NamedTuple):
    """Running totals of waves, which are zero where not `known`, and of the number that are."""

    waves: Waves
    counts: Ints
    known: Bools


class Sources:
    """`phases` holds the stimulus, the response and each inducer. `divisions` are people, blocks and runs."""

    def __init__(
        self,
        phases: dict[str, Floats],
        divisions: tuple[Ints, Ints, Ints],
        axis: Axis,
        harmonics: int,
        lattice: tuple[int, ...],
    ) -> None:
        self.phases, self.divisions, self.axis, self.lattice = phases, divisions, axis, lattice
        self.waves = {name: waves(phase, harmonics) for name, phase in phases.items()}
        self.detail = MOST_ORDER, TRIALS_PER_ORDER
        self._stretches: dict[int, Ints] = {}

    def in_detail(self, detail: tuple[int, int]) -> Self:
        """The same, with own parts of another highest order and number of trials for each order."""
        other = copy(self)
        other.detail = detail
        vars(other).pop("own", None)
        return other

    def stretches(self, shortest_block: int) -> Ints:
        if shortest_block not in self._stretches:
            self._stretches[shortest_block] = windows.stretches(*self.divisions, shortest_block)
        return self._stretches[shortest_block]

    @cached_property
    def whole(self) -> dict[str, Totals]:
        return {name: self._centred(values) for name, values in self.waves.items()}

    @cached_property
    def own(self) -> dict[str, Totals]:
        """Each source's own part, and for the overall effect the whole stimulus."""
        own = {"overall": self.whole["stimulus"]}
        for source, rival in RIVALS.items():
            lattice = self.lattice if source == "stimulus" else ()
            part = own_part(
                self.waves[source],
                self.waves[rival],
                self.phases[rival],
                self.divisions[0],
                self.axis,
                lattice,
                self.detail,
            )
            own[source] = self._centred(part)
        return own

    def _centred(self, values: Waves) -> Totals:
        """Measured from their mean in each long stretch."""
        known, stretch = values[:, 0] != 0, Groups.of(self.stretches(SHORTEST_DRIFT_BLOCK))
        centred = stretch.each_row(stretch.sum(values) / np.maximum(stretch.sum(known), 1)[:, None])
        np.subtract(values, centred, out=centred)
        centred[~known] = 0
        return Totals(running_totals(centred), running_totals(known), known)
