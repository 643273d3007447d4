"""The default analysis, step by step. The numbers are those of docs/methods.md."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from historybias.common.arrays import Floats, Precision
from historybias.common.memory import Memory
from historybias.history.robust import decisions
from historybias.history.robust.group.drift import Drift
from historybias.history.robust.group.effect import WHOLE, Effect
from historybias.history.robust.group.free_curve import FreeCurve, heights
from historybias.history.robust.preparation.influence import Errors
from historybias.history.robust.preparation.model import Model
from historybias.history.robust.preparation.study import RIVALS, SOURCES, Study
from historybias.history.robust.regression.batch import Batch
from historybias.history.robust.regression.solving import Evidence, regress
from historybias.history.robust.regression.sums import Sums, collect
from historybias.observers.shapes import dog, dovm
from historybias.trials.table import Trials

Question = tuple[str, int]  # A source and a lag.

LARGEST_ERROR = 1 / 8  # Of the range. An amplitude with a larger standard error has not been measured.


@dataclass(frozen=True, eq=False)
class Findings:
    """The effects at lag 1, and what was decided from them. Every other question is asked through this."""

    study: Study
    measured: dict[str, Effect]
    drift: Drift
    hidden_blocks: bool

    @cached_property
    def effects(self) -> dict[str, Effect]:
        """The effects that were `measured`, with the allowances that the decisions call for."""
        return {source: self.protected((source, 1), effect) for source, effect in self.measured.items()}

    @property
    def at_lag_one(self) -> dict[Question, Effect]:
        return {(source, 1): effect for source, effect in self.effects.items()}

    def ask(
        self, questions: Sequence[Question], errors: Errors | None = None, by_cell: bool = False
    ) -> dict[Question, Effect]:
        """More effects, with the same protections. Other `errors` may divide the trials into cells."""
        if not questions:
            return {}
        found = measure(self.study, errors or self.study.errors, questions, by_cell, bool(self.drift))
        return {question: self.protected(question, effect) for question, effect in found.items()}

    def protected(self, question: Question, effect: Effect) -> Effect:
        source, lag = question
        if self.hidden_blocks and source in SOURCES:
            return effect.withheld()
        return (
            replace(effect, allowances=self.drift.allowances(source, lag))
            if self.drift and source in RIVALS
            else effect
        )

    def free_curve(self, source: str) -> FreeCurve:
        return FreeCurve.of(self.study, source, 1, self.effects[source])

    def curve(self, effect: Effect, distance: Floats, weights: Floats = WHOLE[0]) -> Floats:
        """The reported curve at these distances: of the only cell, or a weighted sum of the cells' curves."""
        axis, shape, cells = self.study.axis, self.study.model.shape, np.flatnonzero(weights)
        amplitudes, best = effect.pool.amplitudes[cells], effect.best[cells]
        if shape == "free":
            heights = np.array(
                [np.interp(np.abs(distance), [0, *effect.candidates.peaks], [0, *own]) for own in amplitudes]
            )
            return np.asarray(weights[cells] @ heights.reshape(len(cells), -1) * np.sign(distance))
        form, scale = (dog, 1.0) if shape in ("dog", "line") else (dovm, axis.per_radian)
        widths, peaks = effect.candidates.widths[best, None], effect.candidates.peaks[best, None]
        curves = form(distance / scale, widths) / form(peaks / scale, widths)
        return np.asarray(weights[cells] * amplitudes[np.arange(len(cells)), best] @ curves)


def estimate_lag_one(
    trials: Trials, model: Model, precision: Precision = np.float64, memory: Memory | None = None
) -> Findings:
    """Did the previous trial pull on this one, and by way of its stimulus or its response?"""
    # Step 1: remove the stimulus-specific bias, and take the guesses' say away.
    study = Study.of(trials, model, precision, memory)
    # Steps 2 to 5: regress on the whole history, against later trials, and pool the participants.
    found = measure(study, study.errors, [(source, 1) for source in SOURCES], drift=True)
    effects = {source: effect for (source, _), effect in found.items()}
    # Step 6: see what else could have made these effects, so that every test allows for it.
    drift = Drift.of(study, effects)
    later = [("overall", -count) for count in decisions.LATER_STIMULI]
    hidden_blocks = study.sequence.autocorrelated and any(
        map(decisions.later_stimuli_pull, measure(study, study.errors, later).values())
    )
    # Steps 7 and 8 read the findings: `Findings.free_curve`, and `found` in history/verdict.py.
    return Findings(study, effects, drift, hidden_blocks)


def measure(
    study: Study, errors: Errors, questions: Sequence[Question], by_cell: bool = False, drift: bool = False
) -> dict[Question, Effect]:
    """Steps 2 to 5 for each question."""
    # Inducers have a regression apart from the sources', so that naming one changes nothing else.
    regressions: dict[tuple[int, bool], list[str]] = {}
    for source, lag in questions:
        regressions.setdefault((lag, source in SOURCES), []).append(source)

    def evidence(batch: Batch) -> Iterator[tuple[Question, Evidence]]:
        for (lag, _), sources in regressions.items():
            yield from (
                ((s, lag), found) for s, found in regress(batch, lag, sources, by_cell, drift).items()
            )

    sums = collect(study, errors, evidence, by_cell)
    # Where no cell has enough trials, every question is still answered: with no estimate.
    return {q: effect_of(study, q, sums.get(q) or Sums.zeros(study, errors, by_cell)) for q in questions}


def effect_of(study: Study, question: Question, sums: Sums) -> Effect:
    source, lag = question
    lag = 1 if source in SOURCES else lag  # So that all lags have the same candidates.
    candidates = (
        heights(study, source, lag, sums) if study.model.shape == "free" else study.candidates(source, lag)
    )
    return Effect.of(sums, candidates, LARGEST_ERROR * study.axis.span)
