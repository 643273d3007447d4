"""The controls: what trials that cannot have pulled seem to do, on the scale of the lag-1 effect."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from historybias.common.arrays import Ints
from historybias.history.robust.estimation import Findings
from historybias.history.robust.group.effect import WHOLE, Effect
from historybias.history.robust.group.inference import Inference, Profile, infer
from historybias.history.robust.group.pooling import Pool, along
from historybias.history.robust.preparation.windows import NEAR, SHORTEST_DRIFT_BLOCK, Window
from historybias.history.robust.regression.batch import Baseline, Batch
from historybias.history.robust.regression.solving import Evidence
from historybias.history.robust.regression.sums import collect

# Each control, and the trials that are its baseline.
CONTROLS = {"next": "distant", "shuffled": "all later", "distant": "all later"}


def controls(findings: Findings, shuffled: Ints) -> dict[str, Inference]:
    """Each source's estimate in each of `CONTROLS`. `shuffled` holds the neighbours after a shuffle."""
    study, effects, each = findings.study, findings.effects, np.eye(len(CONTROLS))
    found = collect(study, study.errors, lambda batch: _evidence(batch, effects, shuffled), by_cell=False)
    estimates = {}
    for source, effect in effects.items():
        # The controls take the place of the candidate curves, each with the information of the effect itself.
        information = along(effect.sums.information, effect.curve)
        pool = Pool.of(
            replace(found[source], information=information[..., None] * each), effect.weights, each
        )
        values = np.where(np.isnan(pool.variances), np.nan, pool.amplitudes)
        error, df = (part[0] for part in pool.standard_errors(WHOLE))
        estimates[source] = infer(Profile(values.T, pool.variances.T, error, df, np.zeros(1), 0, 0.0))
    return estimates


def _evidence(batch: Batch, effects: Mapping[str, Effect], shuffled: Ints) -> Iterator[tuple[str, Evidence]]:
    timeline, partner = batch.sources.timeline, shuffled[batch.part] - batch.part.start
    places = {
        "next": timeline.earlier(-1, -1),
        "shuffled": Window(np.maximum(partner, 0), np.maximum(partner + 1, 0)),
        "distant": timeline.ring(NEAR, 1),
        "all later": timeline.ring((NEAR[0], len(partner)), 1, SHORTEST_DRIFT_BLOCK),
    }
    for source, effect in effects.items():
        curve = batch.study.basis.mixed(effect.recombination @ effect.curve.T)
        series = batch.sources.own[source]
        wanted = batch.pairs(series, timeline.earlier(1, 1))
        seeming = {
            name: Baseline(batch, series, window, curve).matched(wanted) for name, window in places.items()
        }
        instruments = np.concatenate([(seeming[one] - seeming[other]).T for one, other in CONTROLS.items()]).T
        score = batch.units.products(instruments, batch.influence[:, None])[..., 0]
        nothing = np.zeros((len(score), 1, 1))
        yield source, Evidence(instruments, batch.influence, score, nothing, wanted.sum(axis=0))
