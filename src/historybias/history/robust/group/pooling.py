"""Step 5: from participants' sums to the group's amplitude, at every candidate width and in every cell."""

import statistics
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import stdtr

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.stats import FEWEST_PARTICIPANTS, or_zero, ratio
from historybias.history.robust.group.inference import Profile
from historybias.history.robust.preparation.basis import Candidates
from historybias.history.robust.regression.sums import Sums

HALF_WEIGHT = 0.125  # A participant with this share of the median precision counts half.
TRIALS_PER_DF = 4  # A sandwich variance rests on the few trials whose instrument and error are both large.
PRIOR_TRIALS = 300
LENT_DF = 3
_TIE = 1e-6


def along(matrices: Floats, curves: Floats) -> Floats:
    """c' M c for each row c of `curves`, as a new last axis."""
    outer = (curves.T[:, None] * curves.T).reshape(-1, len(curves))
    return (matrices.reshape(-1, len(outer)) @ outer).reshape(*matrices.shape[:-2], -1)


def weighted_total(weights: Floats, matrices: Floats) -> Floats:
    """Over participants and cells."""
    return np.asarray(np.einsum("pc,pcij->ij", weights, matrices))


def participant_weights(sums: Sums) -> Floats:
    """Equation 10. People count alike in the mean, but for those far less precise than the median."""
    # Judged on the first few basis curves. With one alone, few trials make a weight follow its score.
    information, variance = (
        np.einsum("pcii->pc", part[..., :3, :3]) for part in (sums.information, sums.variance)
    )
    precision = ratio(np.maximum(information, 0) ** 2, variance, 0.0)
    median = np.array(
        [statistics.median(cell[cell > 0].tolist()) if cell.any() else 1.0 for cell in precision.T]
    )
    return ratio(precision / (precision + HALF_WEIGHT * median), information, 0.0)


def best_instruments(sums: Sums, weights: Floats) -> Floats:
    """The mixtures of the instruments that best predict the curves, as in two-stage least squares.

    With them, the true width is the one that fits best. Few trials leave the instruments nearly as they are.
    """
    information, variance = (
        weighted_total(weights, sums.information),
        weighted_total(weights**2, sums.variance),
    )
    identity = np.eye(len(variance))
    size, spread = information.trace(), variance.trace()
    if not (size > 0 and spread > 0):
        return identity
    prior = identity * (PRIOR_TRIALS / sums.trials.sum() + _TIE) / len(identity)
    return np.asarray(np.linalg.solve(variance / spread + prior, information / size + prior))


@dataclass(frozen=True)
class Pool:
    """A source's amplitude. Arrays run over participants, cells and candidate curves.

    Attributes
    ----------
    shares
        Each participant's part of the cell's amplitude, which is their sum.
    leverage
        Their part of its information, which sums to 1.
    variance
        The variance of their share that comes from trials' noise.
    inflation
        For each cell and candidate: the factor by which a shared trial order raises that variance.
    trials
        For each participant and cell.
    """

    shares: Floats
    leverage: Floats
    variance: Floats
    inflation: Floats
    trials: Ints

    @classmethod
    def of(cls, sums: Sums, weights: Floats, curves: Floats) -> Self:
        """Equation 10, for curves with these coordinates."""
        information = weights[:, :, None] * along(sums.information, curves)
        total = information.sum(axis=0)
        scale, variance = ratio(weights[:, :, None], total), np.maximum(along(sums.variance, curves), 0)
        inflation = np.ones(total.shape)
        if sums.by_position.size:
            together = along(sums.by_position.mT @ sums.by_position, curves)
            inflation = np.maximum(ratio(together, variance.sum(axis=0), 1.0), 1)
        shares = scale * (sums.score @ curves.T)
        return cls(
            shares, ratio(information, total), scale**2 * variance, inflation, sums.trials * (weights > 0)
        )

    def at(self, index: Ints | int) -> Self:
        """With one candidate only, which may differ between cells."""
        cells = np.arange(self.trials.shape[1])
        shares, leverage, variance, inflation = (
            part[..., cells, index, None]
            for part in (self.shares, self.leverage, self.variance, self.inflation)
        )
        return replace(self, shares=shares, leverage=leverage, variance=variance, inflation=inflation)

    @cached_property
    def amplitudes(self) -> Floats:
        return np.asarray(self.shares.sum(axis=0))

    @cached_property
    def variances(self) -> Floats:
        """Of the amplitudes, as if people did not differ. NaN where nothing was measured."""
        variances = self.variance.sum(axis=0) * self.inflation
        return np.where(variances > 0, variances, np.nan)

    @cached_property
    def chi_squares(self) -> Floats:
        return np.asarray(self.amplitudes**2 / self.variances)

    @cached_property
    def by_participant(self) -> bool:
        return int(np.count_nonzero(self.trials.any(axis=1))) >= FEWEST_PARTICIPANTS

    @property
    def testable(self) -> Bools:
        """Which cells can have a standard error: one participant says nothing of how people differ."""
        return np.asarray((self.trials > 0).sum(axis=0) > self.by_participant)

    def standard_errors(self, contrasts: Floats, independent: bool = True) -> tuple[Floats, Floats]:
        """Equation 11: each contrast's standard error at each candidate, and its degrees of freedom."""
        variance, leverage, squares = or_zero(self.variance), or_zero(self.leverage), contrasts**2

        def combined(variances: Floats) -> Floats:
            """Cells that are not independent may at worst add their standard errors."""
            return np.asarray(
                squares @ variances if independent else (np.abs(contrasts) @ np.sqrt(variances)) ** 2
            )

        of_cells = variance.sum(axis=0)
        if not self.by_participant:
            unsteady = (variance**2 / np.maximum(self.trials / TRIALS_PER_DF, 1)[..., None]).sum(axis=0)
            df = ratio((squares @ of_cells) ** 2, squares**2 @ unsteady)
            return np.sqrt(combined(of_cells * self.inflation)), df
        # Participants are clusters, with the small-sample corrections of Bell and McCaffrey (2002).
        share = np.maximum(leverage, 0)
        correction = ratio(1, 1 - share, 0.0)
        deviations = or_zero(self.shares - self.amplitudes * leverage) * np.sqrt(correction)
        between, within = ((contrasts @ deviations) ** 2).sum(axis=0), combined(of_cells)
        # What each adds to the variance is taken from their leverage, which is steadier than their errors.
        expected = share**2 * ratio(of_cells, (leverage**2).sum(axis=0), 0.0)
        portions = squares @ expected
        df = ratio(portions.sum(axis=0) ** 2, (portions * (squares @ (expected * correction))).sum(axis=0))
        # Trials' noise is known well, and steadies the estimate as far as people do not seem to differ.
        df, lent = np.maximum(df, 1), LENT_DF * np.minimum(ratio(within, between, 1.0), 1)
        total = (df * between + lent * within) / (df + lent) + combined(of_cells * (self.inflation - 1))
        total[(contrasts != 0) @ ~self.testable] = np.nan
        return np.sqrt(total), df + lent

    def p_positive(self) -> float:
        """The one-sided p-value of a pool with one cell and one candidate."""
        error, df = self.standard_errors(np.ones((1, 1)))
        return float(stdtr(df, -ratio(self.amplitudes, error)).item())


@dataclass(frozen=True)
class Search:
    """Which candidate is reported, and how much worse than it each one fits, in chi-square.

    `length` is the angle through which the test statistic turns from the widest to the narrowest.
    """

    best: int
    deficits: Floats
    length: Floats | float
    penalties: Floats | float = 0.0

    @classmethod
    def of(cls, pool: Pool, candidates: Candidates, covariance: Floats) -> Self:
        """Equation 9. Cells share a width. `covariance` is that of the scores, up to a factor."""
        measurable = np.isfinite(pool.variances).any(axis=0)
        if not measurable.any():
            return cls(0, np.zeros(len(candidates.peaks)), 0.0)
        fit = np.where(measurable, or_zero(pool.chi_squares).sum(axis=0) - candidates.penalties, -np.inf)
        deficits = fit.max() - fit
        curves, penalties = candidates.coordinates[measurable], candidates.penalties[measurable]
        scored = curves @ covariance
        sizes = np.sqrt(np.abs(np.vecdot(scored, curves)))
        cosines = ratio(np.vecdot(scored[:-1], curves[1:]), sizes[:-1] * sizes[1:], 1.0)
        length = np.arccos(cosines.clip(-1, 1)) @ np.exp(-(penalties[1:] + penalties[:-1]) / 4)
        # The first of equal fits, so that rounding does not decide.
        return cls(int(np.argmax(deficits < _TIE)), deficits, float(length), candidates.penalties)

    @classmethod
    def fixed(cls, length: Floats | float = 0.0) -> Self:
        """For a pool of one candidate."""
        return cls(0, np.zeros(1), length)

    def profile(self, pool: Pool, contrasts: Floats, independent: bool = True) -> Profile:
        """Weighted sums of the cells' amplitudes: one for each row of `contrasts`."""
        known = np.isfinite(pool.variances)
        missing = (contrasts != 0) @ ~known | ~contrasts.any(axis=1, keepdims=True)
        values = np.where(missing, np.nan, contrasts @ np.where(known, pool.amplitudes, 0))
        variances = contrasts**2 @ np.where(known, pool.variances, 0)
        error, df = pool.at(self.best).standard_errors(contrasts, independent)
        return Profile(
            values, variances, error[:, 0], df[:, 0], self.deficits, self.best, self.length, self.penalties
        )
