"""What a source's instrument needs besides, where each stimulus lies near the last (equation 18).

The earlier trial is then nearer to this stimulus than the baseline's trials are, which has two effects.
"""

import numpy as np

from historybias.common.arrays import Floats, Waves
from historybias.common.stats import ratio
from historybias.history.robust.batch import Batch
from historybias.history.robust.study import RIVALS
from historybias.history.robust.windows import Window, running_totals


def adjustments(batch: Batch, paired: Window, ring: Window) -> dict[str, Floats]:
    """What to add to each source's instruments."""
    stimuli, units = batch.sources.waves["stimulus"], batch.units
    sizes = [units.sum(window.stop - window.start) for window in (paired, ring)]
    weights = units.each_row(ratio(*sizes, 0.0))[:, None]
    totals = running_totals(stimuli)
    nearness = [
        (window.sum(totals) * batch.frame).real.sum(axis=0) / max(size.sum(), 1)
        for window, size in zip((paired, ring), sizes, strict=True)
    ]
    gain = nearness[0] - nearness[1]

    # Fitting the stimulus-specific bias leaves a trace of each error in those of trials with like stimuli.
    values = np.column_stack([np.ones(len(batch.rows)), stimuli[batch.rows]])
    in_pair, in_ring = (
        _shared_leverage(batch, paired, values),
        weights * _shared_leverage(batch, ring, values),
    )
    trace = (in_pair - in_ring)[:, 1:] * batch.frame - gain * in_ring[:, :1]
    trace /= np.maximum(1 - np.sum(batch.terms**2, axis=1, keepdims=True), 0.1)

    added = {}
    for source, rival in RIVALS.items():
        errors = np.diff(batch.own(source).totals, axis=0) * batch.sources.waves[rival].conj()
        # An error that drifts pulls harder from nearby, so the ring's errors are carried to that distance.
        carried = weights * gain * ring.sum(running_totals(errors))
        added[source] = batch.study.basis.curves(trace * errors[batch.rows] - carried)
    return added


def _shared_leverage(batch: Batch, window: Window, values: Waves) -> Waves:
    """The sum over the window of H[n, m] values[m], where H is the hat matrix of the unit's bias."""
    start, stop = batch.in_unit(window)
    total = np.zeros_like(values)
    for step in range(int(np.max(stop - start))):
        other = np.minimum(start + step, len(values) - 1)
        leverage = np.einsum("nt,nt->n", batch.terms, batch.terms[other]) * (start + step < stop)
        total += leverage[:, None] * values[other]
    return total
