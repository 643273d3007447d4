"""Steps 3 and 4: one regression over the whole history, in which later trials are the baseline."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.common.stats import ratio
from historybias.history.robust.preparation.groups import Groups
from historybias.history.robust.preparation.study import RIVALS, SOURCES
from historybias.history.robust.preparation.windows import (
    FAR,
    HISTORY,
    NEAR,
    RECENT,
    SHORTEST_DRIFT_BLOCK,
    Window,
)
from historybias.history.robust.regression import nearness
from historybias.history.robust.regression.batch import Baseline, Batch

RIDGE = 2.0  # In trials' worth of evidence that a covariate does nothing. It lets few trials afford them all.
MODULATED_CURVES = 3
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
    drift, plain_outcome
        Instruments that show drift, slow and then fast, and the outcome that they are set against. That has
        nothing held constant, since older responses would hide part of the drift.
    residual
        What no curve at this lag explains, from which the noise is judged.
    pairs
        Each unit's number of trials that have the earlier trial and a baseline.
    """

    term: Term
    outcome: Floats
    drift: list[Floats]
    plain_outcome: Floats
    residual: Floats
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
    paired, ring = batch.earlier(lag, lag if lag >= 0 else -1), batch.ring(NEAR, lag)
    baselines = {name: Baseline(batch.whole(name), ring) for name in batch.study.columns}
    at_lag = [*(RIVALS if lag else ()), *(name for name in sources if name not in SOURCES)]
    terms = {name: _term(baselines[name], paired) for name in at_lag}
    history = dict(_other_lags(batch, lag, baselines, terms)) | dict(also_held or {})
    sequence = batch.study.sequence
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
    if sequence.uneven and RIVALS.keys() <= specifications.keys():
        added, usable = nearness.adjustments(batch, lag, paired, ring)
        for name in ("own stimulus", "own response", "response"):
            instruments[name] = (instruments[name] + added[name.removeprefix("own ")]) * usable[:, None]

    cells = Groups.of(batch.cells * by_cell)
    x, z = Columns({"": batch.influence[:, None]} | curves), Columns(instruments)
    batch.smoother.remove(x.values)
    residual = _residual(batch.influence, x.values[:, 1 : 1 + len(x.places(at_lag))], cells)

    evidence = {}
    for source, (term, outcome) in zip(
        sources, _hold_constant(x, z, list(specifications.values()), cells), strict=True
    ):
        baseline = baselines[source]
        pairs = baseline.series.pairs(paired).sum(axis=0) * baseline.pairs.any(axis=0)
        if source not in SOURCES and _information(term) < LEAST_UNIQUE_SHARE * _information(terms[source]):
            pairs *= 0
        signs = _drift(batch, baseline, lag) if drift and source in RIVALS else []
        evidence[source] = Evidence(term, outcome, signs, batch.influence, residual, pairs)
    return evidence


def covariates(batch: Batch, lag: int) -> dict[str, Term]:
    """The rest of history, as the regression at this lag holds it constant."""
    baselines = {source: Baseline(batch.whole(source), batch.ring(NEAR, lag)) for source in RIVALS}
    at_lag = {source: _term(baselines[source], batch.earlier(lag, lag)) for source in RIVALS}
    return dict(_other_lags(batch, lag, baselines, at_lag))


def _term(baseline: Baseline, window: Window, count: int | None = None) -> Term:
    """Equation 6: the curves toward the trials in `window`, and the same less their baseline."""
    curves = baseline.series.curves(window, count)
    return Term(curves, curves - baseline.matched(baseline.series.pairs(window), count))


def _other_lags(
    batch: Batch, lag: int, baselines: Mapping[str, Baseline], at_lag: Mapping[str, Term]
) -> Iterator[tuple[str, Term]]:
    """Both sources' curves in each bin of lags, without `lag` itself."""
    for nearest, furthest in HISTORY:
        if nearest == furthest == lag:
            continue
        window, count = (
            batch.earlier(nearest, furthest),
            None if furthest == 1 else batch.study.basis.n_coarse,
        )
        for source in RIVALS:
            term = _term(baselines[source], window, count)
            if nearest <= lag <= furthest:
                term = Term(*(part - own[:, :count] for part, own in zip(term, at_lag[source], strict=True)))
            yield f"{source} from lag {nearest}", term
    if RECENT[0] <= lag <= RECENT[1]:
        yield "response at lag 1, by stimulus", _modulated_pull(batch, "response")


def _modulated_pull(batch: Batch, source: str) -> Term:
    """How a source's pull at lag 1 changes with the present stimulus, as with a cardinal bias.

    Left over, it would pass for a pull of whatever that source hints at: the few trials before it, or the
    other source if stimuli are few or in an uneven order.
    """
    study, series = batch.study, batch.whole(source)
    paired, ring = batch.earlier(1, 1), batch.ring(NEAR, 1)
    weights = batch.units.each_row(
        ratio(series.pairs(paired).sum(axis=0), series.pairs(ring).sum(axis=0), 0.0)
    )
    along = study.axis.smooth_terms(batch.sources.phases["stimulus"][batch.rows], 2)[:, 1:]

    def modulated(window: Window) -> Floats:
        relative = window.sum(series.totals) * batch.frame
        pulls = np.hstack([study.basis.curves(relative * turn, MODULATED_CURVES) for turn in (1, 1j)])
        return np.asarray((pulls.T[:, None] * along.T).reshape(-1, len(pulls)).T)

    curves = modulated(paired)
    return Term(curves, curves - modulated(ring) * weights[:, None])


def _own_baseline(batch: Batch, source: str, lag: int, ring: Window) -> Baseline | None:
    """For a question whose instrument is not simply its whole value less the ring's."""
    if source in RIVALS:
        return Baseline(batch.own(source), ring)
    if source == "overall" and lag > 0 and batch.study.sequence.autocorrelated:
        # Only the mirror image in time is then as like this stimulus as the earlier one is.
        return Baseline(batch.own(source), batch.earlier(-lag, -lag))
    return None


def _drift(batch: Batch, baseline: Baseline, lag: int) -> list[Floats]:
    """Equation 12's two steps: from the far ring to the near one, and from that to the last few trials."""
    series = baseline.series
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


class Columns:
    """Named blocks of columns, side by side."""

    def __init__(self, blocks: Mapping[str, Floats]) -> None:
        self.values = np.concatenate([block.T for block in blocks.values()]).T
        self._names = np.repeat(list(blocks), [block.shape[1] for block in blocks.values()])

    def places(self, names: Iterable[str]) -> Ints:
        return np.concatenate([np.flatnonzero(self._names == name) for name in names])

    def mixtures(self, coefficients: Sequence[Floats], cells: Groups) -> Floats:
        """New columns, made by each cell's own matrix of coefficients."""
        return np.hstack(
            [own.T @ self.values[rows].T for own, rows in zip(coefficients, cells.slices, strict=True)]
        ).T


def _hold_constant(
    x: Columns, z: Columns, specifications: Sequence[Specification], cells: Groups
) -> Iterator[tuple[Term, Floats]]:
    """Each source's term and outcome, less what its covariates explain. The first column of x is u."""
    ridge = RIDGE * np.mean(x.values[:, 1] ** 2) + 1e-12
    by_cell = []
    for rows in cells.slices:
        products = z.values[rows].T @ x.values[rows]
        by_source = [_coefficients(x, z, products, one, ridge) for one in specifications]
        by_cell.append([np.hstack(side) for side in zip(*by_source, strict=True)])
    of_x, of_z = zip(*by_cell, strict=True)
    all_curves, all_instruments = (
        np.hsplit(side, len(specifications)) for side in (x.mixtures(of_x, cells), z.mixtures(of_z, cells))
    )
    for curves, instruments in zip(all_curves, all_instruments, strict=True):
        yield Term(curves[:, 1:], instruments), curves[:, 0]


def _coefficients(
    x: Columns, z: Columns, products: Floats, source: Specification, ridge: float
) -> tuple[Floats, Floats]:
    """Equation 7, as coefficients on the columns of x and of z. `products` is z'x."""
    u_and_x, own_z = x.places(["", source.curves]), z.places([source.instruments])
    w, v = x.places(source.held), z.places(source.held)
    inverse = np.linalg.inv(products[v][:, w] + ridge * np.eye(len(w)))  # Of V'W + lambda.
    of_x, of_z = np.eye(products.shape[1]), np.eye(products.shape[0])
    return (
        of_x[:, u_and_x] - of_x[:, w] @ inverse @ products[v][:, u_and_x],  # X - W inverse V'X, and so for u.
        of_z[:, own_z] - of_z[:, v] @ inverse.T @ products[own_z][:, w].T,  # Z - V inverse' W'Z.
    )


def _residual(influence: Floats, curves: Floats, cells: Groups) -> Floats:
    """The influence values less their least-squares fit, scaled up for the degrees of freedom used."""
    residual = influence.copy()
    for rows in cells.slices:
        x = curves[rows]
        if len(x) > 4 * x.shape[1]:
            coefficients, _, rank, _ = np.linalg.lstsq(x.T @ x, x.T @ residual[rows], rcond=1e-9)
            residual[rows] = (residual[rows] - x @ coefficients) / np.sqrt(1 - rank / len(x))
    return residual


def _information(term: Term) -> float:
    return float(term.instruments[:, 0] @ term.curves[:, 0])
