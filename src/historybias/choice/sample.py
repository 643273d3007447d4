"""One participant's trials in one experiment, relative to the boundary."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints

_NEARLY_HALF = 0.45
_PAPER_REACH = 21.0
_PAPER_ERROR_SDS = (4.0, 14.0)  # the range of its participants
_SD_PER_MEDIAN = 1.4826


@dataclass(frozen=True, eq=False)
class Sample:
    """Trials as arrays.

    Attributes
    ----------
    level
        Each trial's index into `levels`, the labels of the noise levels. With none the one label is "".
    span
        The length over which a random estimate is spread.
    count
        How many trials each row stands for.
    """

    experiment: str
    given: bool
    circular: bool
    span: float
    levels: tuple[str, ...]
    level: Ints
    stimulus: Floats
    choice: Floats
    estimate: Floats
    count: Floats

    def __len__(self) -> int:
        return len(self.stimulus)

    @property
    def congruent(self) -> Bools:
        return self.choice * self.estimate >= 0

    @property
    def all_round(self) -> bool:
        """Whether stimuli come near the point of a circle opposite the boundary."""
        return self.circular and bool(np.abs(self.stimulus).max() > _NEARLY_HALF * self.span)

    def take(self, rows: Bools | Ints) -> Self:
        """Some of the trials."""
        columns = ("level", "stimulus", "choice", "estimate", "count")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    def analysed(self, congruent_only: bool) -> Self:
        return self.take(self.congruent) if congruent_only else self

    def error_sd(self) -> float:
        """The size of errors, unmoved by outliers, and never nothing."""
        median = float(np.median(np.abs(self.estimate - self.stimulus)))
        return max(_SD_PER_MEDIAN * median, float(np.abs(self.stimulus).max()) / 100)

    def units(self) -> tuple[float, float]:
        """What the paper's one degree is here, for lower and for upper bounds.

        Both follow the range of stimuli, unless the errors are far smaller or larger than it suggests.
        """
        unit, error_sd = float(np.abs(self.stimulus).max()) / _PAPER_REACH, self.error_sd()
        return min(unit, error_sd / _PAPER_ERROR_SDS[0]), max(unit, error_sd / _PAPER_ERROR_SDS[1])

    def pooled(self, stimulus_step: float, estimate_step: float, mirror: bool) -> Self:
        """Similar trials merged into their mean, so that a search does not slow with more trials."""
        side = self.choice if mirror else np.ones(len(self))
        stimulus, choice, estimate = side * self.stimulus, side * self.choice, side * self.estimate
        bins = np.round(stimulus / stimulus_step), np.floor(estimate / estimate_step), choice, self.level
        codes = [(values - values.min()).astype(np.int64) for values in bins]
        keys = np.ravel_multi_index(codes, [int(code.max()) + 1 for code in codes])
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        count = np.bincount(group, self.count).astype(np.float64)
        return replace(
            self,
            level=self.level[first],
            stimulus=np.bincount(group, self.count * stimulus) / count,
            choice=choice[first],
            estimate=np.bincount(group, self.count * estimate) / count,
            count=count,
        )
