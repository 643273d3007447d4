"""Steps 3 and 4: one regression over the whole history, in which later trials are the baseline."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.common.stats import ratio
from historybias.history.robust.batch import Baseline, Batch, Series
from historybias.history.robust.groups import Groups
from historybias.history.robust.study import RIVALS, SOURCES
from historybias.history.robust.windows import (
    FAR,
    HISTORY,
    NEAR,
    RECENT,
    SHORTEST_BLOCK,
    SHORTEST_DRIFT_BLOCK,
    Window,
    running_totals,
)

RIDGE = 2.0  # In trials' worth of evidence that a covariate does nothing. It lets few trials afford them all.
LEAST_UNIQUE_SHARE = 0.1  # An inducer with less than this of its own is a copy of what is held constant.


class Term(NamedTuple):
    """Columns of the regression, and an instrument for each."""

    curves: Floats
    instruments: Floats


class Evidence(NamedTuple):
    """What each analysed trial says about one source, with everything else held constant.

    Attributes
    ----------
    term, outcome
        The source's columns, and the influence values.
    drift
        Instruments that show drift: slow, then fast. Only the two sources have them.
    residual
        What no curve at this lag explains, from which the noise is judged.
    pairs
        Each unit's number of trials that have the earlier trial and a baseline.
    """

    term: Term
    outcome: Floats
    drift: list[Floats]
    residual: Floats
    pairs: Ints


def regress(
    batch: Batch, lag: int, sources: Iterable[str], by_cell: bool, drift: bool
) -> dict[str, Evidence]:
    """Equations 6 and 7 for each of `sources` at one lag.

    `by_cell` gives each cell its own coefficients, and `drift` adds the instruments that show drift.
    """
    paired, ring = batch.earlier(lag, lag), batch.ring(NEAR, lag, SHORTEST_BLOCK)
    baselines = {name: Baseline(series, ring) for name, series in batch.whole.items()}
    asked = {source: _column(source) for source in sources}
    present = [*(RIVALS if lag else ()), *(name for name in asked if name not in SOURCES)]
    terms = {name: _term(baselines[name], paired) for name in present}
    history = _joined(_other_lags(batch, lag, baselines, terms))

    own_baselines = {source: _own_baseline(batch, source, lag, ring, baselines) for source in asked}
    for source, column in asked.items():
        if source in SOURCES:
            terms[f"own {source}"] = Term(
                terms[column].curves, _instruments(batch, source, own_baselines[source], paired)
            )
    cells = Groups.of(batch.cells * by_cell)
    ridge = RIDGE * np.mean(terms[present[0]].curves[:, 0] ** 2) + 1e-12
    residual = _residual(batch, _joined(terms[name] for name in present).curves, cells)
    history = Term(history.curves, batch.smoother.residual(history.instruments))
    terms = {
        name: Term(curves, batch.smoother.residual(instruments))
        for name, (curves, instruments) in terms.items()
    }
    outcome, *held = _hold_constant(history, batch.influence, list(terms.values()), cells, ridge)
    adjusted = dict(zip(terms, held, strict=True))

    evidence = {}
    for source, column in asked.items():
        name = f"own {source}" if source in SOURCES else source
        term, left = adjusted[name], outcome
        if rivals := [adjusted[other] for other in present if other != column and source != "overall"]:
            left, term = _hold_constant(_joined(rivals), outcome.curves, [term], cells, ridge)
        baseline = own_baselines[source]
        pairs = baseline.series.pairs(paired).sum(axis=0) * baseline.pairs.any(axis=0)
        if source not in SOURCES and _information(term) < LEAST_UNIQUE_SHARE * _information(terms[name]):
            pairs *= 0
        signs = _drift(batch, baseline, lag) if drift and source in RIVALS else []
        evidence[source] = Evidence(term, left.curves, signs, residual, pairs)
    return evidence


def _column(source: str) -> str:
    return "stimulus" if source == "overall" else source


def _term(baseline: Baseline, window: Window, count: int | None = None) -> Term:
    curves = baseline.series.curves(window, count)
    return Term(curves, curves - baseline.matched(baseline.series.pairs(window), count))


def _other_lags(
    batch: Batch, lag: int, baselines: dict[str, Baseline], at_lag: dict[str, Term]
) -> Iterator[Term]:
    """Both sources' curves in each bin of lags, without `lag` itself."""
    for nearest, furthest in HISTORY:
        if nearest == furthest == lag:
            continue
        count = None if furthest == 1 else batch.study.basis.n_coarse
        for source in RIVALS:
            term = _term(baselines[source], batch.earlier(nearest, furthest), count)
            if nearest <= lag <= furthest:
                term = Term(*(part - own[:, :count] for part, own in zip(term, at_lag[source], strict=True)))
            yield term


def _own_baseline(batch: Batch, source: str, lag: int, ring: Window, known: dict[str, Baseline]) -> Baseline:
    if source in RIVALS:
        return Baseline(batch.own[source], ring)
    if source == "overall" and lag > 0 and batch.study.sequence.autocorrelated:
        # Only the mirror image in time is then as like this stimulus as the earlier one is.
        return Baseline(batch.own[source], batch.earlier(-lag, -lag))
    return known[_column(source)]


def _instruments(batch: Batch, source: str, baseline: Baseline, paired: Window) -> Floats:
    """Equation 6."""
    instruments = _term(baseline, paired).instruments
    if source in RIVALS and batch.study.sequence.autocorrelated:
        instruments -= _carried_error(batch, source, baseline.window, paired)
    return instruments


def _carried_error(batch: Batch, source: str, ring: Window, paired: Window) -> Floats:
    """What the ring's errors would add to the baseline if its stimuli were as near as the earlier trial's."""
    errors = batch.series(batch.own[source].waves * batch.waves[RIVALS[source]].conj())
    totals, everyone = running_totals(batch.waves["stimulus"]), np.arange(len(batch.people) + 1)
    nearness = [
        (part.sum(totals) * batch.frame).real.sum(0) / max(part.sum(everyone).sum(), 1)
        for part in (paired, ring)
    ]
    weights = ratio(errors.pairs(paired).sum(axis=0), errors.pairs(ring).sum(axis=0), 0.0)
    carried = ring.sum(errors.totals) * (nearness[0] - nearness[1])
    return np.asarray(batch.study.basis.curves(carried) * batch.units.each_row(weights)[:, None])


def _drift(batch: Batch, baseline: Baseline, lag: int) -> list[Floats]:
    """Equation 12's two steps: from the far ring to the near one, and from that to the last few trials."""
    series: Series = baseline.series
    wanted = series.pairs(batch.earlier(lag, lag))
    near, far = (Baseline(series, batch.ring(ring, lag, SHORTEST_DRIFT_BLOCK)) for ring in (NEAR, FAR))
    if np.array_equal(near.window.stop, baseline.window.stop):
        near = baseline
    recent = Baseline(series, batch.earlier(RECENT[0] + lag - 1, RECENT[1] + lag - 1))
    steps = []
    for inner, outer in ((near, far), (recent, baseline)):
        both = wanted * (inner.pairs.any(axis=0) & outer.pairs.any(axis=0))
        steps.append(inner.matched(both) - outer.matched(both))
    return steps


def _hold_constant(
    covariates: Term, outcome: Floats, terms: list[Term], cells: Groups, ridge: float
) -> list[Term]:
    """Equation 7: the outcome, as a term's curves, and then each term, less what the covariates explain."""
    curves = np.concatenate([outcome[:, None], *(term.curves for term in terms)], axis=1)
    instruments = _joined(terms).instruments
    for rows in cells.slices:
        w, z = covariates.curves[rows], covariates.instruments[rows]
        inverse = np.linalg.inv(z.T @ w + ridge * np.eye(w.shape[1]))
        curves[rows] -= ((inverse @ (z.T @ curves[rows])).T @ w.T).T
        instruments[rows] -= ((inverse.T @ (w.T @ instruments[rows])).T @ z.T).T
    parts = zip(*(np.hsplit(part, len(terms)) for part in (curves[:, 1:], instruments)), strict=True)
    return [Term(curves[:, 0], curves[:, 0]), *(Term(*part) for part in parts)]


def _residual(batch: Batch, curves: Floats, cells: Groups) -> Floats:
    """The influence values less their least-squares fit, scaled up for the degrees of freedom used."""
    residual = batch.influence * batch.units.each_row((1 - batch.smoother.ranks / batch.units.sizes) ** -0.5)
    for rows in cells.slices:
        x = curves[rows]
        if len(x) > 4 * x.shape[1]:
            coefficients, _, rank, _ = np.linalg.lstsq(x.T @ x, x.T @ residual[rows], rcond=1e-9)
            residual[rows] = (residual[rows] - x @ coefficients) / np.sqrt(1 - rank / len(x))
    return np.asarray(residual)


def _information(term: Term) -> float:
    return float(term.instruments[:, 0] @ term.curves[:, 0])


def _joined(terms: Iterable[Term]) -> Term:
    return Term(*(np.concatenate(parts, axis=1) for parts in zip(*terms, strict=True)))
