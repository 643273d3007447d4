"""Step 3: the columns of the regression, each with an instrument that has had its baseline taken away."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from historybias.common.arrays import Floats
from historybias.common.stats import ratio
from historybias.history.robust.preparation.basis import Basis
from historybias.history.robust.preparation.study import RIVALS
from historybias.history.robust.preparation.windows import (
    FAR,
    HISTORY,
    NEAR,
    RECENT,
    SHORTEST_DRIFT_BLOCK,
    Window,
)
from historybias.history.robust.regression.batch import Baseline, Batch
from historybias.history.robust.regression.nearness import Nearness

MODULATED_CURVES = 3


class Term(NamedTuple):
    """Columns of the regression, and an instrument for each."""

    curves: Floats
    instruments: Floats


def ring_baseline(batch: Batch, name: str, lag: int) -> Baseline:
    """The near ring of a source's whole waves."""
    return Baseline(
        batch, batch.sources.whole[name], batch.sources.timeline.ring(NEAR, lag), batch.study.basis
    )


def own_baseline(batch: Batch, source: str, lag: int) -> Baseline | None:
    """For a question whose instrument is not simply its whole value less the ring's."""
    study, sources = batch.study, batch.sources
    if source in RIVALS:
        return Baseline(batch, sources.own[source], sources.timeline.ring(NEAR, lag), study.basis)
    if source == "overall" and lag > 0 and study.sequence.autocorrelated:
        # Only the mirror image in time is then as like this stimulus as the earlier one is.
        return Baseline(batch, sources.stimulus, sources.timeline.earlier(-lag, -lag), study.basis)
    return None


def term(baseline: Baseline, window: Window, basis: Basis | None = None) -> Term:
    """Equation 6: the curves toward the trials in `window`, and the same less their baseline."""
    batch, series = baseline.batch, baseline.series
    curves = batch.curves(series, window, basis or baseline.basis)
    return Term(curves, curves - baseline.matched(batch.pairs(series, window), curves.shape[1]))


def other_lags(batch: Batch, lag: int) -> Iterator[Term]:
    """The covariates: both sources' curves in each bin of lags, without `lag` itself."""
    timeline, basis = batch.sources.timeline, batch.study.basis
    for source in RIVALS:
        baseline = ring_baseline(batch, source, lag)
        for nearest, furthest in HISTORY:
            if nearest == furthest == lag:
                continue
            detail = basis if furthest == 1 else basis.coarse
            binned = term(baseline, timeline.earlier(nearest, furthest), detail)
            if nearest <= lag <= furthest:
                asked = term(baseline, timeline.earlier(lag, lag), detail)
                binned = Term(binned.curves - asked.curves, binned.instruments - asked.instruments)
            yield binned
    if RECENT[0] <= lag <= RECENT[1]:
        yield modulated_pull(batch, "response")


def modulated_pull(batch: Batch, source: str) -> Term:
    """How a source's pull at lag 1 changes with the present stimulus, as with a cardinal bias.

    Left over, it would pass for a pull of whatever that source hints at: the few trials before it, or the
    other source if stimuli are few or in an uneven order.
    """
    study, timeline, series = batch.study, batch.sources.timeline, batch.sources.whole[source]
    paired, ring = timeline.earlier(1, 1), timeline.ring(NEAR, 1)
    weights = ratio(batch.pairs(series, paired).sum(axis=0), batch.pairs(series, ring).sum(axis=0), 0.0)
    along = study.axis.smooth_terms(batch.sources.phases["stimulus"][batch.rows], 2)[:, 1:]
    basis = study.basis.first(MODULATED_CURVES)

    def pulls(window: Window) -> Floats:
        relative = window.sum(series.totals) * series.frame
        return batch.analysed(np.hstack([basis.curves(relative), basis.curves(relative * 1j)]))

    plain = pulls(paired)
    sides = plain, plain - batch.weighted(pulls(ring), weights)
    return Term(*((side.T[:, None] * along.T).reshape(-1, len(side)).T for side in sides))


def drift_steps(source: str, baseline: Baseline, lag: int, nearness: Nearness | None) -> Iterator[Floats]:
    """Instruments for drift: from the far ring to the near one, and from that to the last few trials."""
    batch, series, timeline = baseline.batch, baseline.series, baseline.batch.sources.timeline
    wanted = batch.pairs(series, timeline.earlier(lag, lag))
    windows = [timeline.ring(ring, lag, SHORTEST_DRIFT_BLOCK) for ring in (NEAR, FAR)]
    windows.append(timeline.earlier(RECENT[0] + lag - 1, RECENT[1] + lag - 1))
    near, far, recent = (
        baseline
        if np.array_equal(window.stop, baseline.window.stop)
        else Baseline(batch, series, window, baseline.basis)
        for window in windows
    )
    for inner, outer in ((near, far), (recent, baseline)):
        both = wanted * (inner.pairs.any(axis=0) & outer.pairs.any(axis=0))
        step = inner.matched(both) - outer.matched(both)
        if nearness:
            step += batch.weighted(
                nearness.step(source, inner.window, outer.window), np.sign(both.sum(axis=0))
            )
        yield step
