"""One participant's trials in one experiment, relative to the boundary."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal, Self

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.observers.choice import biases
from historybias.trials.table import Trials

MOST_LEVELS = 50

Kept = Literal["all", "congruent", "correct"]

_PAPER_REACH = 21.0
_PAPER_ERROR_SDS = (4.0, 14.0)  # the range of its participants
_SD_PER_MEDIAN = 1.4826
_DIGITS = 9
_BY_TRIAL = ("row", "level", "stimulus", "choice", "feedback", "estimate", "count", "covariates")


@dataclass(frozen=True, eq=False)
class Observations:
    """Trials as arrays. A `choice` or `feedback` is +1 or -1, or 0 in a design that has none.

    Attributes
    ----------
    row, level
        Each trial's row in its Trials, and its index into `levels`, the labels of the conditions.
        With no condition, the one label is "".
    count, covariates
        How many trials each stands for, and a row for each bias.
    span
        The length over which a random estimate is spread.
    kept
        Which trials were kept for what the participant did on them. A likelihood is conditional on that.
    """

    row: Ints
    level: Ints
    stimulus: Floats
    choice: Floats
    feedback: Floats
    estimate: Floats
    count: Floats
    covariates: Floats
    levels: tuple[str, ...]
    span: float
    given: bool
    experiment: str = ""
    kept: Kept = "all"

    def __len__(self) -> int:
        return len(self.stimulus)

    @cached_property
    def chose(self) -> bool:
        """Whether the participant's own choices are known."""
        return bool(self.choice.any()) and not self.given

    @cached_property
    def told(self) -> bool:
        """Whether a side is known only as one that the participant was told."""
        return self.given or (not self.chose and bool(self.feedback.any()))

    @cached_property
    def reach(self) -> float:
        return float(np.abs(self.stimulus).max())

    @cached_property
    def side(self) -> Floats:
        """The side that was fed back, or else chosen or given, or else that of the stimulus."""
        known = np.where(self.feedback, self.feedback, self.choice)
        return np.where(known, known, np.where(self.stimulus < 0, -1.0, 1.0))

    @cached_property
    def correct(self) -> Bools:
        """With no feedback, either choice is correct for a stimulus on the boundary."""
        return self.choice * np.where(self.feedback, self.feedback, self.stimulus) >= 0

    @cached_property
    def corrected(self) -> Bools:
        return self.choice * self.feedback < 0

    @property
    def congruent(self) -> Bools:
        return self.side * self.estimate >= 0

    def take(self, trials: Bools | Ints | slice) -> Self:
        return replace(self, **{name: getattr(self, name)[..., trials] for name in _BY_TRIAL})

    def choosing(self, choice: float) -> Self:
        """The same trials, had this been the choice on each."""
        return replace(self, choice=np.full(len(self), choice))

    def by_level(self) -> dict[str, Self]:
        return {self.levels[level]: self.take(self.level == level) for level in np.unique(self.level)}

    def only_congruent(self) -> Self:
        return replace(self.take(self.congruent), kept="congruent")

    def distinct(self, *columns: Floats) -> tuple[Self, Ints]:
        """A trial of each kind by feedback and `columns`, and each trial's kind."""
        keys = np.array([self.feedback, *columns])
        order = np.lexsort(keys)
        fresh = np.concatenate([[True], np.diff(keys[:, order]).any(axis=0)])
        return self.take(order[fresh]), (np.cumsum(fresh) - 1)[np.argsort(order)]

    def error_sd(self) -> float:
        """The size of errors, unmoved by outliers, and never nothing."""
        return max(_SD_PER_MEDIAN * float(np.median(np.abs(self.estimate - self.stimulus))), self.reach / 100)

    def units(self) -> tuple[float, float]:
        """What the paper's one degree is here, for lower and for upper bounds.

        Both follow the range of stimuli, unless the errors are far smaller or larger than it suggests.
        """
        unit, error_sd = self.reach / _PAPER_REACH, self.error_sd()
        return min(unit, error_sd / _PAPER_ERROR_SDS[0]), max(unit, error_sd / _PAPER_ERROR_SDS[1])

    def pooled(self, stimulus_step: float, estimate_step: float, mirror: bool) -> Self:
        """Similar trials merged into their mean, so that a search does not slow with more trials."""
        side = self.side if mirror else 1.0
        turned = {name: side * getattr(self, name) for name in ("stimulus", "choice", "feedback", "estimate")}
        trials = replace(self, **turned)
        bins = np.round(trials.stimulus / stimulus_step), np.floor(trials.estimate / estimate_step)
        codes = [(part - part.min()).astype(np.int64) for part in (*bins, trials.choice, trials.feedback)]
        keys = np.ravel_multi_index(codes, [int(code.max()) + 1 for code in codes])
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        count = np.bincount(group).astype(np.float64)
        rows = trials.stimulus, trials.estimate, *self.covariates
        means = np.array([np.bincount(group, row) / count for row in rows], dtype=np.float64)
        return replace(
            trials.take(first), stimulus=means[0], estimate=means[1], covariates=means[2:], count=count
        )


def split(
    trials: Trials, given: bool, bias_names: Collection[str] = ()
) -> tuple[dict[str, Observations], dict[str, Bools]]:
    """Each participant's usable trials, and by reason the trials that are not usable."""
    stimulus, estimate = relative(trials)
    leveled = "condition" in trials.table
    levels = tuple(trials.labels("condition")) if leveled else ("",)
    if len(levels) > MOST_LEVELS:
        raise InputError(
            f"The condition has {len(levels):,} values, and each would get its own sigma. "
            f"Name a column with at most {MOST_LEVELS} noise levels."
        )
    level = trials.codes("condition") if leveled else np.zeros(len(trials), dtype=np.int64)
    choice, feedback = (
        trials.values(name) if name in trials.table else np.zeros(len(trials))
        for name in ("choice", "feedback")
    )
    reasons = {"no choice": np.isnan(choice), "no feedback": np.isnan(feedback), "no noise level": level < 0}
    reasons["no boundary"] = np.isnan(stimulus)
    usable = trials.usable() & ~np.any(list(reasons.values()), axis=0)
    columns = np.arange(len(trials)), level, stimulus, choice, feedback, estimate, np.ones(len(trials))
    whole = Observations(*columns, biases.covariates(trials, stimulus, bias_names), levels, 0.0, given)
    people = {}
    for who, (first, last) in zip(trials.labels("participant"), pairwise(trials.starts()), strict=True):
        mine = whole.take(first + np.flatnonzero(usable[first:last]))
        span = trials.space.period or 2 * float(np.abs([mine.stimulus, mine.estimate]).max(initial=0))
        people[who] = replace(mine, span=span)
    return people, reasons


def relative(trials: Trials) -> tuple[Floats, Floats]:
    """Stimuli and estimates from the boundary. On a circle, an estimate is taken next to its stimulus."""
    space, stimulus = trials.space, trials.values("stimulus")
    if "boundary" in trials.table:
        distance = space.difference(stimulus, trials.values("boundary"))
    elif space.log:
        raise InputError("On a log scale, stimuli need a boundary. Name its column with boundary=.")
    else:
        distance = space.wrap(stimulus)
    estimate = distance + space.difference(trials.values("response"), stimulus)
    # Subtraction leaves dust that would split one stimulus into many, and move 0 off the boundary.
    largest = np.abs(distance[np.isfinite(distance)]).max(initial=0)
    decimals = _DIGITS - int(np.log10(largest or 1))
    return distance.round(decimals) + 0.0, estimate.round(decimals)
