"""A study made ready for the default analysis: its errors, its pairs of trials, and its sources."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.common.errors import InputError
from historybias.history.curves import distances
from historybias.history.robust.errors import FEWEST_TRIALS, MOST_TERMS, Errors, fit_errors
from historybias.history.robust.questions import SOURCES, Pairing, Question, Strata
from historybias.history.robust.sequence import patterned_conditions
from historybias.history.robust.tuning import Candidates, Tuning
from historybias.trials.table import Trials

MOST_TRIALS_EACH = 500_000


@dataclass(frozen=True, eq=False)
class Source:
    """Something that may pull on reports: its name for users, and what `sums` needs to measure it."""

    name: str
    key: str
    pairing: Pairing
    distances: Floats
    candidates: Candidates

    @property
    def lag(self) -> int:
        return self.pairing.lag or 0

    def question(self, errors: Errors) -> Question:
        return Question(self.key, self.pairing, errors)


class Study:
    """Everything that the tables of one analysis share."""

    def __init__(self, trials: Trials, lags: int, inducer_lag: int) -> None:
        inducers = {f"inducer {name}" if name in SOURCES else name: c for name, c in trials.inducers.items()}
        self.trials, self.lags = replace(trials, inducers=inducers), lags
        self.neighbours = tuple(trials.neighbours(lag) for lag in range(1, lags + 1))
        _check(trials, self.neighbours[0])
        self.tuning = Tuning.of(trials)
        self._groups = patterned_conditions(trials)
        # Trials whose errors are fitted apart, or not at all, belong in baselines of their own.
        codes = 2 * (0 if self._groups is None else self._groups) + ~trials.table["selected"].to_numpy()
        self.strata = Strata(codes) if codes.any() else None
        self.pairings: list[Pairing] = []
        for lag, neighbours in enumerate(self.neighbours, 1):
            self.pairings.append(Pairing(neighbours, lag, self.strata, tuple(self.pairings)))
        self.inducer_pairing = Pairing(
            trials.neighbours(inducer_lag), inducer_lag, self.strata, (self.pairings[0],)
        )

    @cached_property
    def errors(self) -> Errors:
        errors = self.fit_errors(MOST_TERMS)
        if not np.any(errors.error_sd > 0):
            raise InputError(_why_no_errors(errors))
        return errors

    def fit_errors(self, most_terms: int) -> Errors:
        """The errors of the study as a whole."""
        n_groups = 1 if self._groups is None else int(self._groups.max()) + 1
        return replace(fit_errors(self.trials, self._groups, n_groups, most_terms), pooled=True)

    @cached_property
    def sources(self) -> list[Source]:
        """The overall effect and its two sources at each lag, then the inducers."""
        sources: list[Source] = []
        candidates: dict[str, Candidates] = {}
        for pairing in self.pairings:
            apart = {column: self._distances(column, pairing.neighbours) for column in SOURCES[1:]}
            candidates = candidates or {column: self.candidates(apart[column]) for column in apart}
            for name in SOURCES:
                column = "stimulus" if name == "overall" else name
                sources.append(Source(name, name, pairing, apart[column], candidates[column]))
        for name, column in self.trials.inducers.items():
            away = self._distances(column, self.inducer_pairing.neighbours)
            sources.append(Source(name, column, self.inducer_pairing, away, self.candidates(away)))
        return sources

    def candidates(self, apart: Floats, shape: str | None = None) -> Candidates:
        return self.tuning.candidates(apart[self.trials.usable() & ~np.isnan(apart)], shape)

    def _distances(self, column: str, neighbours: Ints) -> Floats:
        trials = self.trials
        return distances(trials.values(column), neighbours, trials.values("stimulus"), trials.space)


def _check(trials: Trials, previous: Ints) -> None:
    sizes, names = np.diff(trials.starts()), trials.labels("participant")
    if sizes.max() > MOST_TRIALS_EACH:
        raise InputError(
            f"Participant {names[sizes.argmax()]} has {sizes.max():,} trials; the limit is "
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


def _why_no_errors(errors: Errors) -> str:
    if np.any(errors.error_sd == 0):
        return (
            "Each participant's error is the same on every trial, so there is no bias to measure. "
            "Check that the response column is not a copy of the stimulus."
        )
    return (
        "No participant's responses follow the stimulus more closely than guesses would. "
        "Check the stimulus and response columns, and the period."
    )
