"""Steps 3 and 4: one regression over the whole history, in which later trials are the baseline."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.common.stats import ratio
from historybias.history.robust.preparation.basis import Basis
from historybias.history.robust.preparation.groups import Groups, Smoother
from historybias.history.robust.preparation.study import RIVALS, SOURCES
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

RIDGE = 2.0  # In trials' worth of evidence that a covariate does nothing. It lets few trials afford them all.
MODULATED_CURVES = 3
LEAST_UNIQUE_SHARE = 0.1  # An inducer with less than this of its own is a copy of what is held constant.


class Term(NamedTuple):
    """Columns of the regression, and an instrument for each."""

    curves: Floats
    instruments: Floats


class Evidence(NamedTuple):
    """What a batch says about one source, with everything else held constant.

    Attributes
    ----------
    instruments, residual
        For each trial: the source's instruments, then any that show drift; and what no curve at this lag
        explains, from which the noise is judged.
    score, information
        For each unit: those of equation 8.
    pairs
        Each unit's number of trials that have the earlier trial and a baseline.
    """

    instruments: Floats
    residual: Floats
    score: Floats
    information: Floats
    pairs: Ints


class Specification(NamedTuple):
    """The names of a source's curves, of its instruments, and of the covariates that it holds constant."""

    curves: str
    instruments: str
    held: list[str]


def regress(
    batch: Batch,
    lag: int,
    sources: Sequence[str],
    by_cell: bool,
    drift: bool,
    also_held: Mapping[str, Term] | None = None,
) -> dict[str, Evidence]:
    """Each of `sources` at one lag. A negative one stands for that many later trials, as a check.

    `by_cell` gives each cell its own coefficients, and `drift` adds the instruments that show drift.
    """
    timeline, sequence = batch.sources.timeline, batch.study.sequence
    paired, ring = timeline.earlier(lag, lag if lag >= 0 else -1), timeline.ring(NEAR, lag)
    at_lag = [*(RIVALS if lag else ()), *(name for name in sources if name not in SOURCES)]
    baselines = _baselines(batch, {*RIVALS, *at_lag}, ring)
    terms = {name: _term(baselines[name], paired) for name in at_lag}
    history = dict(_other_lags(batch, lag, baselines, terms)) | dict(also_held or {})
    modulated = RIVALS if lag == 1 and (sequence.uneven or sequence.lattice) else {}
    terms |= {f"{name}, by stimulus": _modulated_pull(batch, name) for name in modulated}
    curves = {name: term.curves for name, term in (terms | history).items()}
    instruments = {name: term.instruments for name, term in (terms | history).items()}

    specifications = {}
    for source in sources:
        column = "stimulus" if source == "overall" else source
        rivals = [] if source == "overall" else [name for name in at_lag if name != column]
        rivals += [f"{name}, by stimulus" for name in rivals if name in modulated]
        own = _own_baseline(batch, source, lag, ring)
        baselines[source] = own or baselines[column]
        if own:
            instruments[f"own {source}"] = _term(own, paired).instruments
        specifications[source] = Specification(
            column, f"own {source}" if own else column, [*history, *rivals]
        )
    nearness = Nearness(batch, lag, paired) if sequence.uneven and RIVALS.keys() <= set(sources) else None
    if nearness:
        added = {source: nearness.added(source, ring) for source in RIVALS}
        for name in ("own stimulus", "own response", "response"):
            instruments[name] = (instruments[name] + added[name.removeprefix("own ")]) * nearness.usable

    cells = Groups.of(batch.cells * by_cell)
    x, z = Columns({"": batch.influence[:, None]} | curves), Columns(instruments)
    batch.smoother.remove(x.values)
    residual = _residual(batch.influence, x.values[:, 1 : 1 + len(x.places(at_lag))], cells)

    evidence = {}
    for source, (own_z, moments) in zip(
        sources, _hold_constant(x, z, list(specifications.values()), cells, batch.units), strict=True
    ):
        baseline, score, information = baselines[source], moments[..., 0], moments[..., 1:]
        pairs = batch.pairs(baseline.series, paired).sum(axis=0) * baseline.pairs.any(axis=0)
        if source not in SOURCES and information[:, 0, 0].sum() < LEAST_UNIQUE_SHARE * _information(
            terms[source]
        ):
            pairs *= 0
        if drift and source in RIVALS:
            # These have nothing held constant, since older responses would hide part of the drift.
            own_z = np.hstack([own_z, *_drift(source, baseline, lag, nearness)])
            steps = batch.units.products(own_z[:, score.shape[1] :], batch.influence[:, None])
            score = np.hstack([score, steps[..., 0]])
        evidence[source] = Evidence(own_z, residual, score, information, pairs)
    return evidence


def covariates(batch: Batch) -> dict[str, Term]:
    """The rest of history, as the regression at lag 1 holds it constant."""
    return dict(_other_lags(batch, 1, _baselines(batch, RIVALS, batch.sources.timeline.ring(NEAR, 1)), {}))


def _baselines(batch: Batch, names: Iterable[str], ring: Window) -> dict[str, Baseline]:
    return {name: Baseline(batch, batch.sources.whole[name], ring, batch.study.basis) for name in names}


def _term(baseline: Baseline, window: Window, basis: Basis | None = None) -> Term:
    """Equation 6: the curves toward the trials in `window`, and the same less their baseline."""
    batch, series = baseline.batch, baseline.series
    curves = batch.curves(series, window, basis or baseline.basis)
    return Term(curves, curves - baseline.matched(batch.pairs(series, window), curves.shape[1]))


def _other_lags(
    batch: Batch, lag: int, baselines: Mapping[str, Baseline], at_lag: Mapping[str, Term]
) -> Iterator[tuple[str, Term]]:
    """Both sources' curves in each bin of lags, without `lag` itself."""
    for nearest, furthest in HISTORY:
        if nearest == furthest == lag:
            continue
        window = batch.sources.timeline.earlier(nearest, furthest)
        for source in RIVALS:
            term = _term(baselines[source], window, None if furthest == 1 else batch.study.basis.coarse)
            if nearest <= lag <= furthest:
                count = term.curves.shape[1]
                term = Term(*(part - own[:, :count] for part, own in zip(term, at_lag[source], strict=True)))
            yield f"{source} from lag {nearest}", term
    if RECENT[0] <= lag <= RECENT[1]:
        yield "response at lag 1, by stimulus", _modulated_pull(batch, "response")


def _modulated_pull(batch: Batch, source: str) -> Term:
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


def _own_baseline(batch: Batch, source: str, lag: int, ring: Window) -> Baseline | None:
    """For a question whose instrument is not simply its whole value less the ring's."""
    study, sources = batch.study, batch.sources
    if source in RIVALS:
        return Baseline(batch, sources.own[source], ring, study.basis)
    if source == "overall" and lag > 0 and study.sequence.autocorrelated:
        # Only the mirror image in time is then as like this stimulus as the earlier one is.
        return Baseline(batch, sources.stimulus, sources.timeline.earlier(-lag, -lag), study.basis)
    return None


def _drift(source: str, baseline: Baseline, lag: int, nearness: Nearness | None) -> Iterator[Floats]:
    """Equation 12's two steps: from the far ring to the near one, and from that to the last few trials."""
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
            step += nearness.carried(source, inner.window) - nearness.carried(source, outer.window)
        yield step


class Columns:
    """Named blocks of columns, side by side."""

    def __init__(self, blocks: Mapping[str, Floats]) -> None:
        self.values = np.concatenate([block.T for block in blocks.values()]).T
        ends = pairwise(accumulate((block.shape[1] for block in blocks.values()), initial=0))
        self._places = {name: range(*own) for name, own in zip(blocks, ends, strict=True)}

    def places(self, names: Iterable[str]) -> Ints:
        return np.array([place for name in names for place in self._places[name]])


def _hold_constant(
    x: Columns, z: Columns, specifications: Sequence[Specification], cells: Groups, units: Groups
) -> Iterator[tuple[Floats, Floats]]:
    """Each source's instruments less what its covariates explain, and their products in each unit.

    The products are with the outcome, which is the first column of x, and then with the source's curves.
    """
    ridge = RIDGE * float(np.mean(x.values[:, 1] ** 2)) + 1e-12
    products = cells.products(z.values, x.values)
    of_x, of_z = zip(*(_coefficients(x, z, products, one, ridge) for one in specifications), strict=True)
    instruments = cells.times(z.values, np.concatenate(of_z, axis=-1))
    moments, cell = units.products(instruments, x.values), np.searchsorted(cells.bounds[1:], units.bounds[1:])
    for index, coefficients in enumerate(of_x):
        own = slice(index * of_z[0].shape[-1], (index + 1) * of_z[0].shape[-1])
        yield instruments[:, own], moments[:, own] @ coefficients[cell]


def _coefficients(
    x: Columns, z: Columns, products: Floats, source: Specification, ridge: float
) -> tuple[Floats, Floats]:
    """Equation 7, as each cell's coefficients on the columns of x and of z. `products` is each cell's z'x."""
    u_and_x, own_z = x.places(["", source.curves]), z.places([source.instruments])
    w, v = x.places(source.held), z.places(source.held)
    by_v = products[:, v]
    inverse = np.linalg.inv(by_v[..., w] + ridge * np.eye(len(w)))  # Of V'W + lambda.
    of_x = np.zeros((len(products), products.shape[2], len(u_and_x)))
    of_z = np.zeros((len(products), products.shape[1], len(own_z)))
    # X - W inverse V'X, and so for u. Then Z - V inverse' W'Z.
    of_x[:, u_and_x], of_x[:, w] = np.eye(len(u_and_x)), -inverse @ by_v[..., u_and_x]
    of_z[:, own_z], of_z[:, v] = np.eye(len(own_z)), -(products[:, own_z][..., w] @ inverse).mT
    return of_x, of_z


def _residual(influence: Floats, curves: Floats, cells: Groups) -> Floats:
    """The influence values less their least-squares fit, scaled up for the degrees of freedom used."""
    affordable = cells.sizes > 4 * curves.shape[1]
    fit = Smoother.of(cells, curves, affordable * curves.shape[1])
    scale = np.sqrt(1 - fit.ranks / cells.sizes).astype(influence.dtype)
    return np.asarray((influence - fit.fitted(influence)) / cells.each_row(scale))


def _information(term: Term) -> float:
    return float(term.instruments[:, 0] @ term.curves[:, 0])
