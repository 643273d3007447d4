"""What may pull on some participants' reports, as waves that are ready to be summed over any window."""

from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Self

import numpy as np

from historybias.common.arrays import Bools, Floats, Waves
from historybias.history.robust.preparation.axis import Axis, waves
from historybias.history.robust.preparation.basis import Basis
from historybias.history.robust.preparation.own_part import USUAL_DETAIL, Detail, own_part
from historybias.history.robust.preparation.windows import (
    SHORTEST_DRIFT_BLOCK,
    WINDOWS_KEPT,
    Timeline,
    Window,
    running_totals,
)

RIVALS = {"stimulus": "response", "response": "stimulus"}


class Series:
    """A value of every trial, as the running `totals` of its waves. Those are zero where it is not `known`.

    Multiplying another trial's waves by a trial's `frame` gives the waves of its distance from that stimulus.
    """

    def __init__(self, values: Waves, known: Bools, frame: Waves) -> None:
        self.totals, self.known, self.frame = running_totals(values), known, frame
        self.curves = lru_cache(WINDOWS_KEPT)(partial(_curves, self.totals, frame))

    @classmethod
    def centred(cls, values: Waves, frame: Waves, timeline: Timeline) -> Self:
        """Measured from their mean in each long stretch."""
        known, stretch = values[:, 0] != 0, timeline.stretches(SHORTEST_DRIFT_BLOCK)
        means = stretch.sum(values) / np.maximum(stretch.sum(known), 1)[:, None]
        centred = stretch.each_row(means.astype(values.dtype))
        np.subtract(values, centred, out=centred)
        centred[np.flatnonzero(~known)] = 0
        return cls(centred, known, frame)


def _curves(totals: Waves, frame: Waves, window: Window, basis: Basis) -> Floats:
    """Equation 3: each basis curve, summed over each trial's window."""
    relative = window.sum(totals)
    relative *= frame
    return basis.curves(relative)


def stimulus_series(phase: Floats, harmonics: int, timeline: Timeline) -> tuple[Waves, Series]:
    values = np.ascontiguousarray(waves(phase, harmonics))
    return values, Series.centred(values, values.conj(), timeline)


@dataclass(frozen=True, eq=False)
class Sources:
    """`phases` and `waves` hold the stimulus, the response and each inducer.

    `stimulus` is the stimulus's own series, and gives the others their frame.
    """

    timeline: Timeline
    axis: Axis
    lattice: tuple[int, ...]
    phases: dict[str, Floats]
    waves: dict[str, Waves]
    stimulus: Series
    detail: Detail = USUAL_DETAIL

    @cached_property
    def whole(self) -> dict[str, Series]:
        return {
            name: self.stimulus if name == "stimulus" else self._series(values)
            for name, values in self.waves.items()
        }

    @cached_property
    def own(self) -> dict[str, Series]:
        """Each source's own part, and for the overall effect the whole stimulus."""
        own = {"overall": self.stimulus}
        for source, rival in RIVALS.items():
            part = own_part(
                self.waves[source],
                self.waves[rival],
                self.phases[rival],
                self.timeline.people,
                self.axis,
                self.lattice if source == "stimulus" else (),
                self.detail,
            )
            own[source] = self._series(part)
        return own

    def _series(self, values: Waves) -> Series:
        return Series.centred(values, self.stimulus.frame, self.timeline)
