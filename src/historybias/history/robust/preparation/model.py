"""The curve that the user chose beforehand, if any."""

import math
from dataclasses import dataclass, replace
from typing import Self

from historybias.common.errors import InputError
from historybias.common.options import number, one_of
from historybias.history.robust.preparation.axis import Axis
from historybias.history.robust.preparation.basis import HARMONICS, LINEAR_PEAKS, WIDEST_PEAK, narrowest_peak
from historybias.observers.shapes import dovm_peak, dovm_width

CIRCULAR_SHAPES = ("dovm", "dog", "sine", "free")
LINEAR_SHAPES = ("dog", "line", "free")


@dataclass(frozen=True)
class Model:
    """A `shape`, or "" for the usual one, and a fixed `width`, or None to search."""

    shape: str = ""
    width: float | None = None

    def checked(self, axis: Axis) -> Self:
        shapes = CIRCULAR_SHAPES if axis.space.circular else LINEAR_SHAPES
        shape = self.shape or shapes[0]
        one_of("shape", shape, shapes)
        if self.width is None:
            return replace(self, shape=shape)
        if shape not in ("dovm", "dog"):
            raise InputError(
                f"The shape {shape!r} has no width. Leave width out, or use shape={shapes[0]!r}."
            )
        narrowest = narrowest_peak(HARMONICS[-1]) if axis.space.circular else LINEAR_PEAKS[1]
        if shape == "dovm":
            meaning, low, high = "the curve's concentration", 0.0, float(dovm_width(narrowest))
        else:
            widest = WIDEST_PEAK if axis.space.circular else LINEAR_PEAKS[0]
            meaning = f"the distance at which the curve peaks, in {axis.space.difference_unit}"
            low, high = narrowest * axis.per_radian, widest * axis.per_radian
        if not low <= (width := number("width", self.width)) <= high:
            raise InputError(f"width is {width:g}. It is {meaning}: give one from {low:.3g} to {high:.3g}.")
        return replace(self, shape=shape, width=width)

    def peak(self, axis: Axis) -> float:
        """Where a curve of fixed width peaks, in radians."""
        if self.width is None:
            return math.inf
        return float(dovm_peak(self.width)) if self.shape == "dovm" else self.width / axis.per_radian
