"""Do each participant's responses follow the stimuli round the circle, or some other mapping of them?

A mapping is blamed only if it fits far better than the plain one, which noise and guessing never cause.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from historybias.common.arrays import Floats
from historybias.trials.checks.pairs import Pairs, cos_and_sin
from historybias.trials.space import Space

_LARGEST_BIAS = math.tau / 12
_DEGREES = 180 / math.pi
_SCALE_FAULTS = {
    _DEGREES: ("look like radians, while the stimuli are in degrees", "degrees({})"),
    1 / _DEGREES: ("look like degrees, while the stimuli are in radians", "radians({})"),
}


@dataclass(frozen=True)
class Fit:
    """How closely angles gather round each participant's own mean direction, the `offset`."""

    offset: Floats
    strength: Floats
    closeness: Floats

    @classmethod
    def of(cls, pairs: Pairs, phases: Floats) -> Self:
        cos, sin = cos_and_sin(phases)
        x, y = pairs.mean(cos), pairs.mean(sin)
        offset = np.arctan2(y, x)
        closeness = cos * pairs.each(np.cos(offset)) + sin * pairs.each(np.sin(offset))
        return cls(offset, np.minimum(np.hypot(x, y), 1), closeness)

    def advantage(self, other: "Fit", pairs: Pairs) -> Floats:
        """The evidence that this fit is the better, or 0 unless it is better by a fair margin."""
        clearly = 1 - self.strength < 0.8 * (1 - other.strength)
        return np.where(clearly, pairs.gain(self.closeness - other.closeness), 0)


def refuse_mismatch(everyone: Pairs, space: Space) -> None:
    """Refuse responses that are rescaled, mirrored or offset."""
    plain = Fit.of(everyone, space.phase(everyone.response - everyone.stimulus))
    fixed = Fit.of(everyone, space.phase(everyone.stimulus))  # a response that ignores the stimulus
    doubtful = (1 - plain.strength > 0.25 * (1 - fixed.strength)) | (np.abs(plain.offset) > _LARGEST_BIAS)
    if not doubtful.any():
        return
    pairs, needed = everyone.only(doubtful), everyone.convincing
    stimulus, response = space.phase(pairs.stimulus), space.phase(pairs.response)
    plain, mirror, fixed = (Fit.of(pairs, x) for x in (response - stimulus, response + stimulus, stimulus))
    _refuse_scale(pairs, space, plain, fixed, needed)
    if (mirrored := mirror.advantage(plain, pairs) > needed).any():
        total = _rounded(mirror.offset[mirrored.argmax()], space)
        mend = pairs.mend(f"{total:g} - {{}}" if total else "-{}")
        fault = "look mirrored: they turn one way as the stimulus turns the other"
        raise pairs.refusal(mirrored, fault, f"To turn them round, use {mend}.")
    uncertainty = np.sqrt(pairs.mean(1 - plain.closeness**2).clip(0) / pairs.counts) / (plain.strength + 1e-9)
    beyond_doubt = np.abs(plain.offset) - math.sqrt(2 * needed) * uncertainty > _LARGEST_BIAS
    if (offset := beyond_doubt & (plain.advantage(mirror, pairs) > needed)).any():
        size = _rounded(plain.offset[offset.argmax()], space)
        fault = f"are offset from the stimuli by about {size:g} {space.unit}, too much for a bias"
        mend = pairs.mend(f"{{}} {'-' if size > 0 else '+'} {abs(size):g}")
        raise pairs.refusal(offset, fault, f"If the two have different zeros, use {mend}.")


def _refuse_scale(pairs: Pairs, space: Space, plain: Fit, fixed: Fit, needed: float) -> None:
    matching = pairs.spread(pairs.stimulus) / (pairs.spread(pairs.response) + 1e-12)
    # On part of the circle, central tendency and repulsion rescale real responses several times over.
    most = np.where(fixed.strength < 0.4, 1.5, 10)
    for scale in (*(np.full(len(most), known) for known in _SCALE_FAULTS), matching):
        scaled = Fit.of(pairs, space.phase(pairs.response * pairs.each(scale) - pairs.stimulus))
        evidence = np.minimum(scaled.advantage(plain, pairs), scaled.advantage(fixed, pairs))
        if (found := (evidence > needed) & ((scale > most) | (scale < 1 / most))).any():
            factor = scale[found.argmax()]
            if factor in _SCALE_FAULTS and abs(math.log(matching[found.argmax()] / factor)) > math.log(1.5):
                continue
            other = (
                f"are on another scale: the stimuli spread about {factor:.2g} times as far",
                "{} * factor",
            )
            fault, template = _SCALE_FAULTS.get(factor, other)
            raise pairs.refusal(found, fault, f"To convert them, use {pairs.mend(template)}.")


def _rounded(phase: float, space: Space) -> float:
    """An angle in the user's units, to the nearest eighth of the circle if it is near one."""
    eighths = phase / math.tau * 8
    eighths = round(eighths) if abs(eighths - round(eighths)) < 0.25 else round(eighths, 1)
    return eighths / 8 * math.tau * space.per_radian
