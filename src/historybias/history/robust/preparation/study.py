"""A study made ready for the default analysis."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from historybias.common.arrays import Floats, Ints, Precision
from historybias.common.errors import InputError
from historybias.common.memory import Memory
from historybias.common.stats import ratio
from historybias.history.curves import distances
from historybias.history.robust.preparation.axis import Axis, waves
from historybias.history.robust.preparation.basis import (
    HARMONICS,
    Basis,
    Candidates,
    basis_of,
    hinted_peak,
    narrowest_peak,
)
from historybias.history.robust.preparation.influence import FEWEST_TRIALS, Errors, fit_errors
from historybias.history.robust.preparation.model import Model
from historybias.history.robust.preparation.sequence import Sequence
from historybias.history.robust.preparation.sources import RIVALS as RIVALS
from historybias.history.robust.preparation.sources import Sources, stimulus_series
from historybias.history.robust.preparation.windows import Timeline, block_codes
from historybias.history.verdict import SOURCES as SOURCES
from historybias.trials.table import Snapshot, Trials

MOST_TRIALS_EACH = 500_000
LEAST_GAIN = 0.2


@dataclass(frozen=True, eq=False)
class Study:
    """The trials, what their order is like, their errors, and the curves that may describe a pull."""

    trials: Trials
    model: Model
    axis: Axis
    sequence: Sequence
    errors: Errors
    precision: Precision
    memory: Memory

    @classmethod
    def of(
        cls, trials: Trials, model: Model, precision: Precision = np.float64, memory: Memory | None = None
    ) -> Self:
        trials, memory = Snapshot.of(trials), memory or Memory()
        _check(trials)
        axis = Axis.of(trials)
        model = model.checked(axis)
        sequence = Sequence.of(trials, axis, memory)
        errors = fit_errors(trials, sequence.groups, int(sequence.groups.max()) + 1, precision=precision)
        require_errors(errors)
        return cls(trials, model, axis, sequence, errors, precision, memory)

    @cached_property
    def basis(self) -> Basis:
        """With enough harmonics for a fixed width, and for any narrow curve that the errors hint at."""
        if not self.axis.space.circular:
            return basis_of(False, HARMONICS[0])
        influence = self.errors.influence[self.errors.rows]
        hints = [
            hinted_peak(self.axis.space.phase(self.distances(s, 1)[self.errors.rows]), influence)
            for s in RIVALS
        ]
        peak = min(self.model.peak(self.axis), *hints)
        return basis_of(
            True, next((count for count in HARMONICS if narrowest_peak(count) <= peak), HARMONICS[-1])
        )

    @cached_property
    def values(self) -> dict[str, Floats]:
        """Everything that may pull, under the name of its source."""
        values = {name: self.trials.values(column) for name, column in self.columns.items()}
        return values | {"response": self.axis.tame(values["response"])}

    @cached_property
    def columns(self) -> dict[str, str]:
        inducers = {
            f"inducer {name}" if name in SOURCES else name: c for name, c in self.trials.inducers.items()
        }
        return {source: source for source in RIVALS} | inducers

    @property
    def inducers(self) -> list[str]:
        return list(self.columns)[len(RIVALS) :]

    @cached_property
    def people(self) -> Ints:
        return self.trials.codes("participant")

    @cached_property
    def blocks(self) -> Ints:
        return block_codes(self.trials)

    @cached_property
    def runs(self) -> Ints:
        return self.trials.table["run"].to_numpy(dtype=np.int64)

    def sources(self, part: slice) -> Sources:
        """Those of some participants. The latest are kept, since most studies have only one such part."""
        if part.start not in self._latest:
            self._latest.clear()
            self._latest[part.start] = self._sources(part)
        return self._latest[part.start]

    @cached_property
    def _latest(self) -> dict[int, Sources]:
        return {}

    def _sources(self, part: slice) -> Sources:
        timeline = self.memory.call(Timeline, self.people[part], self.blocks[part], self.runs[part])
        phases = {name: self.axis.phase(v[part]).astype(self.precision) for name, v in self.values.items()}
        harmonics = self.basis.harmonics
        stimuli, series = self.memory.call(stimulus_series, phases["stimulus"], harmonics, timeline)
        every = {
            name: stimuli if name == "stimulus" else np.ascontiguousarray(waves(phase, harmonics))
            for name, phase in phases.items()
        }
        return Sources(timeline, self.axis, self.sequence.lattice, phases, every, series)

    def distances(self, source: str, lag: int) -> Floats:
        """From each trial's stimulus to the source's value `lag` trials before, or NaN."""
        column = "stimulus" if source == "overall" else source
        return self._previous[column] if lag == 1 else self._distances(column, lag)

    @cached_property
    def _previous(self) -> dict[str, Floats]:
        return {column: self._distances(column, 1) for column in self.columns}

    def _distances(self, column: str, lag: int) -> Floats:
        neighbours = self.trials.neighbours(lag)
        return distances(self.values[column], neighbours, self.values["stimulus"], self.trials.space)

    @property
    def response_gain(self) -> float:
        """How far responses move when the stimulus moves by one: less, if there is a central tendency."""
        earlier, analysed = self.trials.neighbours(1), self.errors.cells >= 0
        rows = np.flatnonzero(analysed & analysed[earlier] & (earlier >= 0))
        apart, bias = self.distances("stimulus", 1)[rows], self.errors.bias
        return max(
            1 + float(ratio(apart @ (bias[earlier[rows]] - bias[rows]), apart @ apart, 0.0)), LEAST_GAIN
        )

    def analysed_distances(self, source: str, lag: int) -> Floats:
        apart = self.distances(source, lag)[self.errors.rows]
        return np.asarray(apart[~np.isnan(apart)])

    def candidates(self, source: str, lag: int) -> Candidates:
        return self.basis.candidates(
            self.axis, self.analysed_distances(source, lag), self.model.shape, self.model.width
        )


def _check(trials: Trials) -> None:
    previous, sizes = trials.neighbours(1), np.diff(trials.starts())
    if sizes.max() > MOST_TRIALS_EACH:
        name = trials.labels("participant")[sizes.argmax()]
        raise InputError(
            f"Participant {name} has {sizes.max():,} trials; the limit is "
            f"{MOST_TRIALS_EACH:,} each. If these are several people's trials, name the participant column."
        )
    pairs = np.bincount(trials.codes("participant"), trials.usable() & (previous >= 0))
    if pairs.max() < FEWEST_TRIALS:
        raise InputError(
            f"There are too few trials: a participant needs at least {FEWEST_TRIALS} that have a response "
            f"and directly follow another trial, and the most that anyone has is {pairs.max():.0f}. Check "
            "the participant, block and trial columns, since history never crosses a block or a gap."
        )
    stimuli = trials.values("stimulus")
    if not np.any(trials.space.difference(stimuli, stimuli[0])):
        raise InputError(f"The stimulus is {stimuli[0]:g} on every trial, so there is no history to analyse.")


def require_errors(errors: Errors) -> None:
    if len(errors.rows):
        return
    if np.any(errors.error_sd == 0):
        raise InputError(
            "Each participant's error is the same on every trial, so there is no bias to measure. "
            "Check that the response column is not a copy of the stimulus."
        )
    raise InputError(
        "No participant's responses follow the stimulus more closely than guesses would. "
        "Check the stimulus and response columns, and the period."
    )
