"""The controls: what trials that cannot have pulled seem to do, on the scale of the lag-1 effect."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from historybias.common.arrays import Ints
from historybias.history.robust.estimation import Findings
from historybias.history.robust.group.effect import WHOLE
from historybias.history.robust.group.inference import Inference, infer
from historybias.history.robust.group.pooling import Pool, Search
from historybias.history.robust.preparation.study import SOURCES
from historybias.history.robust.preparation.windows import NEAR, SHORTEST_DRIFT_BLOCK, Window
from historybias.history.robust.regression.batch import Baseline, Batch
from historybias.history.robust.regression.solving import Evidence, Term
from historybias.history.robust.regression.sums import collect

CONTROLS = ("next", "shuffled", "distant")


def controls(findings: Findings, shuffled: Ints) -> dict[tuple[str, str], Inference]:
    """Each control's estimate for each source. `shuffled` holds each trial's neighbour after a shuffle."""
    study = findings.study
    found = collect(study, study.errors, lambda batch: _evidence(batch, shuffled), by_cell=False)
    estimates = {}
    for control in CONTROLS:
        for source, effect in findings.effects.items():
            sums = replace(
                found[control, source].recombined(effect.recombination), information=effect.sums.information
            )
            pool = Pool.of(sums, effect.weights, effect.candidates.coordinates[effect.best])
            estimates[control, source] = infer(Search.fixed().profile(pool, WHOLE))
    return estimates


def _evidence(batch: Batch, shuffled: Ints) -> Iterator[tuple[tuple[str, str], Evidence]]:
    partner = shuffled[batch.part][batch.rows] - batch.part.start
    places = {
        "next": batch.earlier(-1, -1),
        "shuffled": Window(np.maximum(partner, 0), np.maximum(partner + 1, 0)),
        "distant": batch.ring(NEAR, 1),
        "all later": batch.ring((NEAR[0], len(batch.people)), 1, SHORTEST_DRIFT_BLOCK),
    }
    for source in SOURCES:
        series = batch.own(source)
        wanted = series.pairs(batch.earlier(1, 1))
        seeming = {name: Baseline(series, window).matched(wanted) for name, window in places.items()}
        for control, baseline in zip(CONTROLS, ("distant", "all later", "all later"), strict=True):
            instruments = seeming[control] - seeming[baseline]
            term = Term(instruments, instruments)
            outcome = batch.influence
            yield (control, source), Evidence(term, outcome, [], outcome, outcome, wanted.sum(axis=0))
