"""One source's pull at one lag, in each cell of a design, and the tests that can be made of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.stats import ratio
from historybias.history.robust.group.inference import Inference, Profile, infer, spanning
from historybias.history.robust.group.pooling import (
    TRIALS_PER_DF,
    Pool,
    Search,
    best_instruments,
    participant_weights,
    weighted_total,
)
from historybias.history.robust.preparation.basis import Candidates
from historybias.history.robust.regression.sums import Reading, Sums

WHOLE = np.ones((1, 1))  # The contrast that takes the only cell as it is.


@dataclass(frozen=True, eq=False)
class Effect:
    """A source's amplitude.

    Attributes
    ----------
    sums, recombination, candidates
        What the trials say, the mixture of the instruments that it is in, and the curves that may describe
        it.
    weights, pool, search
        Each participant's weight in each cell, the amplitudes at every width, and the choice of one.
    largest_error
        A standard error over this leaves every possible amplitude open, so nothing has been measured.
    allowances
        Other readings that drift makes as credible. Intervals span them all.
    own_widths
        Whether each cell has a width of its own.
    """

    sums: Sums
    recombination: Floats
    candidates: Candidates
    weights: Floats
    pool: Pool
    search: Search
    largest_error: float
    allowances: Sequence[Reading] = ()
    own_widths: bool = False

    @classmethod
    def of(cls, sums: Sums, candidates: Candidates, largest_error: float) -> Self:
        plain = sums.mixed()
        weights = participant_weights(plain)
        recombination = best_instruments(plain, weights)
        sums = sums.recombined(recombination)
        plain = sums.mixed()
        while True:
            pool = Pool.of(plain, weights, candidates.coordinates)
            search = Search.of(pool, candidates, weighted_total(weights**2, plain.variance))
            vague = pool.variances[:, search.best] > largest_error**2
            if not vague.any():
                return cls(sums, recombination, candidates, weights, pool, search, largest_error)
            weights = weights * ~vague

    def withheld(self) -> Self:
        """The same with no estimate."""
        return self.of(
            replace(self.sums, information=0 * self.sums.information), self.candidates, self.largest_error
        )

    def pool_of(self, reading: Reading, curves: Floats | None = None) -> Pool:
        """Another reading, at every candidate or for the `curves` with these coordinates."""
        return Pool.of(
            self.sums.mixed(reading), self.weights, self.candidates.coordinates if curves is None else curves
        )

    @property
    def curve(self) -> Floats:
        """The coordinates of the reported curve, as one row."""
        return self.candidates.coordinates[[self.search.best]]

    @cached_property
    def _readings(self) -> list[Pool]:
        return [self.pool, *map(self.pool_of, self.allowances)]

    @cached_property
    def cell_fits(self) -> Floats:
        """How well each candidate fits each cell on its own, in chi-square."""
        return np.asarray(np.nan_to_num(self.pool.chi_squares) - self.candidates.penalties)

    @property
    def best(self) -> Ints:
        """Each cell's reported candidate."""
        shared = np.full(len(self.cell_fits), self.search.best)
        return np.asarray(self.cell_fits.argmax(axis=1)) if self.own_widths else shared

    @property
    def measured(self) -> Bools:
        return np.isfinite(self.pool.variances[:, self.search.best])

    def test(
        self,
        contrasts: Floats = WHOLE,
        family: int = 1,
        slope: bool = False,
        independent: bool = True,
        intervals: bool = True,
    ) -> Inference:
        """Weighted sums of the cells' amplitudes, or of their slopes: one for each row of `contrasts`."""
        return spanning(
            [
                infer(self._profile(pool, contrasts, slope, independent), family, intervals)
                for pool in self._readings
            ]
        )

    def _profile(self, pool: Pool, contrasts: Floats, slope: bool, independent: bool) -> Profile:
        if not self.own_widths:
            profile = self.search.profile(pool, contrasts, independent)
            return profile.scaled(self.candidates.slopes) if slope else profile
        factors = self.candidates.slopes if slope else np.ones(len(self.candidates.slopes))
        # Equation 15: each cell's amplitude is less certain by how it varies over its plausible widths.
        plausible = np.exp((self.cell_fits - self.cell_fits.max(axis=1, keepdims=True)) / 2)
        values = np.nan_to_num(pool.amplitudes) * factors
        change = values - np.take_along_axis(values, self.best[:, None], axis=1)
        from_width = contrasts**2 @ np.average(change**2, axis=1, weights=plausible)
        one = Search.fixed(self.search.length)
        profile = one.profile(pool.at(self.best), contrasts * factors[self.best], independent)
        return replace(profile, standard_error=np.sqrt(profile.standard_error**2 + from_width))

    def individuals(self, index: int | None = None) -> Inference:
        """Each participant's amplitude in each cell, at the group's width or at candidate `index`.

        Trials are the unit. Each pays for the search in proportion to their say in it.
        """
        pool, search = self.pool, self.search
        if index is not None or self.own_widths:
            pool, search = pool.at(self.best if index is None else index), Search.fixed()
        values, variances = ratio(pool.shares, pool.leverage), ratio(pool.variance, pool.leverage**2)
        values[~(variances[..., search.best] < self.largest_error**2)] = np.nan
        values, variances = (part.reshape(pool.trials.size, -1) for part in (values, variances))
        error, df = np.sqrt(variances[:, search.best]), np.maximum(pool.trials.ravel() / TRIALS_PER_DF, 1)
        length = search.length / max(int(np.count_nonzero(pool.trials)), 1)
        flat = infer(Profile(values, variances, error, df, search.deficits, search.best, length))
        return Inference(*(part.reshape(pool.trials.shape) for part in vars(flat).values()))

    def counts(self, contrasts: Floats = WHOLE) -> dict[str, Ints]:
        """How many participants and trials each row of `contrasts` rests on."""
        trials = self.pool.trials @ (contrasts != 0).T
        return {"n_participants": (trials > 0).sum(axis=0), "n_trials": trials.sum(axis=0)}
