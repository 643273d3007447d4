"""The curve that the user chose beforehand, if any."""

from dataclasses import dataclass, replace
from typing import Self

from historybias.common.errors import InputError
from historybias.common.options import number, one_of
from historybias.history.robust.axis import Axis
from historybias.history.robust.basis import HARMONICS, LINEAR_PEAKS, WIDEST_PEAK, narrowest_peak
from historybias.observers.shapes import dovm_peak, dovm_width

CIRCULAR_SHAPES = ("dovm", "dog", "sine", "free")
LINEAR_SHAPES = ("dog", "line", "free")
# A pull that acts on a noisy sample is blurred by the noise, so narrower curves are sought only on evidence.
NARROWEST_IN_NOISE_SD = 0.8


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

    def harmonics(self, axis: Axis, noise_sd: float) -> int:
        """Enough to follow the narrowest curve that is sought."""
        if not axis.space.circular:
            return HARMONICS[0]
        peak = NARROWEST_IN_NOISE_SD * noise_sd / axis.per_radian
        if self.width is not None:
            peak = min(
                peak, float(dovm_peak(self.width)) if self.shape == "dovm" else self.width / axis.per_radian
            )
        return next((count for count in HARMONICS if narrowest_peak(count) <= peak), HARMONICS[-1])
