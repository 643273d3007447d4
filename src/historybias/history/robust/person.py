"""One participant's regressions: what each source's instruments are, and what is held constant."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar, cast

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.compiled import kernel
from historybias.history.robust import series
from historybias.history.robust.baseline import baseline_curves, ring_waves
from historybias.history.robust.errors import FEWEST_TRIALS, Errors, bias_order
from historybias.history.robust.own_part import OwnPart
from historybias.history.robust.questions import RIVALS, SOURCES, Pairing, Question, Strata
from historybias.history.robust.regression import cross_products, orthonormal
from historybias.history.robust.sequence import lingers
from historybias.history.robust.tuning import CURVES, Tuning

_MAIN_CURVES = 3
_SLOW_LAG = 10
_TRIALS_PER_COVARIATE = 5
_FEWEST_PAIRS = FEWEST_TRIALS - 3

Method = TypeVar("Method", bound=Callable[..., Any])

_CACHES: list[Any] = []


def _once(method: Method) -> Method:
    """Keep a method's results until `Person.forget`."""
    _CACHES.append(cache(method))
    return cast(Method, _CACHES[-1])


class Person:
    """One participant's trials. Each variable, a row, is built once and shared between questions."""

    def __init__(self, tuning: Tuning, rows: slice, phases: dict[str, Floats], stretches: Ints) -> None:
        self.tuning, self.rows, self.phases, self.stretches = tuning, rows, phases, stretches
        self.waves = {column: series.waves(phase) for column, phase in phases.items()}
        self.known = {column: ~np.isnan(phase) for column, phase in phases.items()}
        self.lingering = lingers(self.waves["stimulus"], 1)
        # As in a random walk, or blocks of different ranges.
        self.slow_stimuli = self.lingering and lingers(self.waves["stimulus"], _SLOW_LAG)
        self.nothing = np.empty((0, rows.stop - rows.start))

    def forget(self) -> None:
        """Free what was built."""
        for remembered in _CACHES:
            remembered.cache_clear()

    def answer(self, question: Question, products: Floats, counts: Ints) -> None:
        source, pairing, errors = question.source, question.pairing, question.errors
        column = "stimulus" if source == "overall" else source
        needed = "response" if source in RIVALS else column
        cells, influence = errors.cells[self.rows], errors.influence[self.rows]
        neighbours = self._neighbours(pairing)
        for cell in range(errors.n_cells):
            included, size = _paired(cells, cell, neighbours, self.known[needed])
            if size < _FEWEST_PAIRS:
                continue
            held = self._held(source, pairing, included, size, errors)
            instruments, slow = self._instruments(source, pairing)
            curves = self._curves(column, pairing)
            cross_products(held, instruments, slow, curves, influence, included, products[cell])
            counts[cell, 0], counts[cell, 1] = size, len(held)

    @_once
    def _neighbours(self, pairing: Pairing) -> Ints:
        return np.asarray(np.maximum(pairing.neighbours[self.rows] - self.rows.start, -1))

    def _held(self, source: str, pairing: Pairing, included: Bools, size: int, errors: Errors) -> Floats:
        """What is held constant, the most important first, since few trials cannot afford it all."""
        if pairing.is_control:
            return self.nothing
        held = [self._terms("stimulus", bias_order(size, errors.most_terms))]
        if source not in SOURCES:
            held += [
                self._curves(column, pairing) for column in self.waves if column not in (source, *RIVALS)
            ]
            held += [self._curves(column, first) for first in pairing.nearer for column in RIVALS]
            held += [self._curves("stimulus", pairing)] if pairing.lag else []
        else:
            if source in RIVALS:
                held.append(self._rival_curves(RIVALS[source], pairing, errors))
                if self.slow_stimuli:
                    # The rival's curves then follow slow changes, and holding them would let those back in.
                    held.append(self._matched_baseline(RIVALS[source], False, pairing)[1])
            held += [self._curves(c, nearer)[:_MAIN_CURVES] for nearer in pairing.nearer for c in RIVALS]
        return orthonormal(np.concatenate(held)[: max(size // _TRIALS_PER_COVARIATE, CURVES)], included)

    def _rival_curves(self, rival: str, pairing: Pairing, errors: Errors) -> Floats:
        curves = self._curves(rival, pairing)
        if not self.lingering:
            return curves
        # This stimulus then hints at the neighbour's own part, so the rival's pull must be held more exactly:
        # it acts on the stimulus as it was seen, which the stimulus-specific bias has moved.
        seen = series.waves(self.phases["stimulus"] + errors.bias[self.rows] / self.tuning.per_radian)
        moved = series.curves(self.waves[rival], self._neighbours(pairing), seen, self.tuning.basis)
        return np.concatenate([curves, moved[:_MAIN_CURVES]])

    @_once
    def _terms(self, column: str, order: int) -> Floats:
        return self.tuning.smooth_terms(self.phases[column], order, self.waves[column])

    @_once
    def _curves(self, column: str, pairing: Pairing) -> Floats:
        return self._toward(self.waves[column], pairing)

    def _toward(self, values: Floats, pairing: Pairing) -> Floats:
        return series.curves(values, self._neighbours(pairing), self.waves["stimulus"], self.tuning.basis)

    @_once
    def _instruments(self, source: str, pairing: Pairing) -> tuple[Floats, Floats]:
        """The curves toward what is the source's own, less their baseline; and the slow part of that."""
        column, own = "stimulus" if source == "overall" else source, source in RIVALS
        lagged = self._toward(self._own_part(source).waves, pairing) if own else self._curves(column, pairing)
        others, slow = self._matched_baseline(column, own, pairing)
        if own and not pairing.is_control:
            neighbours = self._neighbours(pairing)
            lagged += self._own_part(source).leave_out(neighbours, self.waves["stimulus"], self.tuning.basis)
            if self.lingering:
                slow = slow + self._carried_drift(source, pairing)
        instruments = lagged - others
        if pairing.lag is None:
            return instruments, self.nothing
        instruments -= slow
        return instruments, slow

    def _matched_baseline(self, column: str, own: bool, pairing: Pairing) -> tuple[Floats, Floats]:
        """Each trial's baseline, from the stratum that its neighbour is in."""
        others, slow = self._baseline(column, own, pairing.reach, pairing.strata, 0)
        if pairing.strata is not None:
            wanted = pairing.strata.codes[self.rows][self._neighbours(pairing)]
            for stratum in np.unique(wanted[wanted > 0]).tolist():
                matched = self._baseline(column, own, pairing.reach, pairing.strata, stratum)
                others, slow = np.where(wanted == stratum, matched, (others, slow))
        return others, slow

    @_once
    def _baseline(
        self, column: str, own: bool, lag: int, strata: Strata | None, stratum: int
    ) -> tuple[Floats, Floats]:
        values = self._own_part(column).waves if own else self.waves[column]
        members = self.known["response" if own else column] & (
            strata is None or strata.codes[self.rows] == stratum
        )
        return baseline_curves(
            values, self.waves["stimulus"], self.tuning.basis, members, self.stretches, lag
        )

    def _carried_drift(self, source: str, pairing: Pairing) -> Floats:
        """What distant trials' errors would add to the baseline, had they been as near as the neighbour.

        Where stimuli linger, the neighbour is nearer than they, and a drifting error pulls harder from there.
        """
        rival, rings = self.waves[RIVALS[source]], (self.known["response"], self.stretches, pairing.reach)
        drift = ring_waves(series.rotated(self._own_part(source).waves, rival, -1.0), *rings)
        nearer = rival.take(self._neighbours(pairing), axis=2) - ring_waves(rival, *rings)
        carried = series.rotated(drift, nearer, 1.0)
        return series.curves(carried, np.arange(carried.shape[2]), self.waves["stimulus"], self.tuning.basis)

    @_once
    def _own_part(self, source: str) -> OwnPart:
        rival, waves = RIVALS[source], self.waves
        terms = partial(self._terms, rival)
        return OwnPart(waves[source], waves[rival], terms, self.known["response"])


@kernel
def _paired(cells: Ints, cell: int, neighbours: Ints, known: Bools) -> tuple[Bools, int]:
    """Which trials are in `cell` and have a neighbour whose value is known, and how many."""
    included, size = np.empty(len(cells), dtype=np.bool_), 0
    for trial in range(len(cells)):
        included[trial] = cells[trial] == cell and neighbours[trial] >= 0 and known[neighbours[trial]]
        size += included[trial]
    return included, size
