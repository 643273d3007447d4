"""The smallest design that reaches a given power."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from historybias.planning.grid import Cell
from historybias.planning.questions import Chances, share
from historybias.planning.runner import Runner
from historybias.trials.sheet import MAX_ROWS

_FIRST_LOOK = 50
_Z_TO_STOP_EARLY = 3.3
_RELATIVE_STEP = 0.03
_MOST_PARTICIPANTS = 1000
_FEWEST_TRIALS, _MOST_TRIALS, _TRIALS_STEP = 40, 10_000, 10


class Outcome(NamedTuple):
    """The chances in one cell, from so many `runs`."""

    cell: Cell
    runs: int
    chances: Chances


@dataclass
class Search:
    """A search over the "participants" or "trials" (`axis`) of one cell. `tried` is by size."""

    runner: Runner
    start: Cell
    axis: str
    test: str
    target: float
    runs: int
    tried: dict[int, Outcome] = field(default_factory=dict)

    @property
    def sizes(self) -> range:
        """The numbers that it may try."""
        experiment, fewest = self.start.experiment, self.runner.question.fewest_participants
        rows = MAX_ROWS // experiment.groups
        if self.axis == "participants":
            return range(fewest, max(min(_MOST_PARTICIPANTS, rows // experiment.trials), fewest) + 1)
        most = min(_MOST_TRIALS, rows // experiment.participants)
        if experiment.design.template is not None:
            most = min(most, experiment.design.size(None, None)[1])
        return range(min(_FEWEST_TRIALS, most), most + 1, _TRIALS_STEP)

    def solve(self) -> Outcome:
        """The smallest size that reaches the target, or else the largest allowed."""
        sizes = self.sizes
        start = (getattr(self.start.experiment, self.axis) - sizes.start) // sizes.step
        index = _first_true(self._reaches, min(max(start, 0), len(sizes) - 1), len(sizes))
        # The answer always rests on every run, even if a first look had seemed to settle it.
        enough = (size for size in sizes[index:] if self._power(size, self.runs) >= self.target)
        return self.tried[next(enough, sizes[-1])]

    def _reaches(self, index: int) -> bool:
        size = self.sizes[index]
        if self.runs > _FIRST_LOOK:
            look = share(round(self._power(size, _FIRST_LOOK) * _FIRST_LOOK), _FIRST_LOOK, _Z_TO_STOP_EARLY)
            if not look["ci_low"] <= self.target <= look["ci_high"]:
                return look["power"] > self.target
        return self._power(size, self.runs) >= self.target

    def _power(self, size: int, runs: int) -> float:
        experiment = replace(self.start.experiment, **{self.axis: size})  # type: ignore[arg-type]
        [chances] = self.runner.chances([experiment], runs)
        self.tried[size] = Outcome(Cell(self.start.varied, experiment), runs, chances)
        return chances[self.test]["power"]


def _first_true(holds: Callable[[int], bool], start: int, count: int) -> int:
    """Where a rising condition first holds, to within a few percent, or `count` if it never does."""
    low, high = -1, start
    while not holds(high):
        if high == count - 1:
            return count
        low, high = high, min(2 * high + 4, count - 1)
    while high - low > max(1, _RELATIVE_STEP * high):
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
