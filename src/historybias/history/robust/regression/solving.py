"""Step 4: one regression over the whole history, in which later trials are the baseline."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.history.robust.preparation.groups import Groups, Smoother
from historybias.history.robust.preparation.study import RIVALS, SOURCES
from historybias.history.robust.regression.batch import Batch
from historybias.history.robust.regression.nearness import Nearness
from historybias.history.robust.regression.terms import (
    Term,
    drift_steps,
    modulated_pull,
    other_lags,
    own_baseline,
    ring_baseline,
    term,
)

RIDGE = 2.0  # In trials' worth of evidence that a covariate does nothing. It lets few trials afford them all.
LEAST_UNIQUE_SHARE = 0.1  # An inducer with less than this of its own is a copy of what is held constant.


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
    """One source's parts of equation 7: its curves X and instruments Z, and the covariates W and V."""

    curves: Floats
    instruments: Floats
    held: list[Term]


def regress(
    batch: Batch,
    lag: int,
    sources: Sequence[str],
    by_cell: bool,
    drift: bool,
    also_held: Iterable[Term] = (),
) -> dict[str, Evidence]:
    """Each of `sources` at one lag. A negative one stands for that many later trials, as a check.

    `by_cell` gives each cell its own coefficients, and `drift` adds the instruments that show drift.
    """
    sequence, paired = batch.study.sequence, batch.sources.timeline.earlier(lag, lag if lag >= 0 else -1)
    names = [*(RIVALS if lag else ()), *(name for name in sources if name not in SOURCES)]
    baselines = {name: ring_baseline(batch, name, lag) for name in names}
    at_lag = {name: term(baseline, paired) for name, baseline in baselines.items()}
    own = {source: found for source in sources if (found := own_baseline(batch, source, lag))}
    instruments = {source: term(baseline, paired).instruments for source, baseline in own.items()}
    nearness = Nearness(batch, lag, paired) if sequence.uneven and RIVALS.keys() <= set(sources) else None
    if nearness:
        instruments |= {source: nearness.adjusted(source, instruments[source]) for source in RIVALS}
        curves, whole = at_lag["response"]
        at_lag["response"] = Term(curves, nearness.adjusted("response", whole))

    # Every source holds the rest of history constant. All but the overall effect hold their rivals too.
    history = [*other_lags(batch, lag), *also_held]
    as_rival = {name: [its_own] for name, its_own in at_lag.items()}
    if lag == 1 and (sequence.uneven or sequence.lattice):
        as_rival |= {name: [at_lag[name], modulated_pull(batch, name)] for name in RIVALS}
    specifications = {}
    for source in sources:
        name = "stimulus" if source == "overall" else source
        rivals = [one for rival in names if rival != name and source != "overall" for one in as_rival[rival]]
        own.setdefault(source, baselines[name])
        specifications[source] = Specification(
            at_lag[name].curves, instruments.get(source, at_lag[name].instruments), history + rivals
        )

    cells = Groups.of(batch.cells * by_cell)
    solver = Solver(batch, cells, [one.curves for one in at_lag.values()], list(specifications.values()))
    residual, evidence = solver.residual(), {}
    for (source, asked), (columns, score, information) in zip(
        specifications.items(), solver.solve(), strict=True
    ):
        pairs = batch.pairs(own[source].series, paired).sum(axis=0) * own[source].pairs.any(axis=0)
        if source not in SOURCES:
            alone = asked.instruments[:, 0] @ asked.curves[:, 0]
            pairs *= information[:, 0, 0].sum() >= LEAST_UNIQUE_SHARE * alone
        if drift and source in RIVALS:
            # These have nothing held constant, since older responses would hide part of the drift.
            columns = np.hstack([columns, *drift_steps(source, own[source], lag, nearness)])
            steps = batch.units.products(columns[:, score.shape[1] :], batch.influence[:, None])
            score = np.hstack([score, steps[..., 0]])
        evidence[source] = Evidence(columns, residual, score, information, pairs)
    return evidence


class Columns:
    """Blocks of columns, side by side. A block that is given twice is there once."""

    def __init__(self, blocks: Iterable[Floats]) -> None:
        self._blocks = {id(block): block for block in blocks}
        self.values = np.concatenate([block.T for block in self._blocks.values()]).T
        ends = pairwise(accumulate((block.shape[1] for block in self._blocks.values()), initial=0))
        self._places = {key: range(*own) for key, own in zip(self._blocks, ends, strict=True)}

    def places(self, blocks: Iterable[Floats]) -> Ints:
        return np.array([place for block in blocks for place in self._places[id(block)]])


class Solver:
    """Several sources' regressions, which share most of their columns and so one pass over the trials.

    `x` holds the outcome u, the curves `at_lag` and every W, less their smooth functions of the stimulus.
    `z` holds every Z and V.
    """

    def __init__(
        self, batch: Batch, cells: Groups, at_lag: list[Floats], sources: list[Specification]
    ) -> None:
        self.batch, self.cells, self.at_lag, self.sources = batch, cells, at_lag, sources
        self.u, held = batch.influence[:, None], [one for source in sources for one in source.held]
        self.x = Columns([self.u, *at_lag, *(one.curves for one in held)])
        self.z = Columns([*(source.instruments for source in sources), *(one.instruments for one in held)])
        batch.smoother.remove(self.x.values)

    def solve(self) -> Iterator[tuple[Floats, Floats, Floats]]:
        """For each source: each trial's instruments, and each unit's score and information (equation 8)."""
        x, z, cells, units = self.x.values, self.z.values, self.cells, self.batch.units
        usual_curves = x[:, self.x.places(self.at_lag)[:: self.at_lag[0].shape[1]]]
        ridge, products = RIDGE * float(np.mean(usual_curves**2)) + 1e-12, cells.products(z, x)
        of_x, of_z = zip(
            *(self._held_constant(source, products, ridge) for source in self.sources), strict=True
        )
        instruments = cells.times(z, np.concatenate(of_z, axis=-1))
        by_x, cell = units.products(instruments, x), np.searchsorted(cells.bounds[1:], units.bounds[1:])
        for index, coefficients in enumerate(of_x):
            own = slice(index * of_z[0].shape[-1], (index + 1) * of_z[0].shape[-1])
            sums = by_x[:, own] @ coefficients[cell]
            yield instruments[:, own], sums[..., 0], sums[..., 1:]

    def _held_constant(self, source: Specification, products: Floats, ridge: float) -> tuple[Floats, Floats]:
        """Equation 7, as each cell's coefficients on the columns of x and of z. `products` is its z'x."""
        u_and_x, own_z = self.x.places([self.u, source.curves]), self.z.places([source.instruments])
        w = self.x.places(one.curves for one in source.held)
        v = self.z.places(one.instruments for one in source.held)
        by_v = products[:, v]
        inverse = np.linalg.inv(by_v[..., w] + ridge * np.eye(len(w)))  # Of V'W + lambda.
        of_x = np.zeros((len(products), products.shape[2], len(u_and_x)))
        of_z = np.zeros((len(products), products.shape[1], len(own_z)))
        # X - W inverse V'X, and so for u. Then Z - V inverse' W'Z.
        of_x[:, u_and_x], of_x[:, w] = np.eye(len(u_and_x)), -inverse @ by_v[..., u_and_x]
        of_z[:, own_z], of_z[:, v] = np.eye(len(own_z)), -(products[:, own_z][..., w] @ inverse).mT
        return of_x, of_z

    def residual(self) -> Floats:
        """The influence values less their fit to the curves at the lag, scaled up for what that used."""
        cells, influence, count = self.cells, self.batch.influence, len(self.x.places(self.at_lag))
        fit = Smoother.of(cells, self.x.values[:, 1 : 1 + count], count * (cells.sizes > 4 * count))
        scale = np.sqrt(1 - fit.ranks / cells.sizes).astype(influence.dtype)
        return np.asarray((influence - fit.fitted(influence)) / cells.each_row(scale))
