"""From participants' sums to the group's amplitude at every candidate width, and the choice of one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.stats import FEWEST_PARTICIPANTS, ratio
from historybias.history.robust.inference import Profile
from historybias.history.robust.sums import Sums
from historybias.history.robust.tuning import Candidates

_HALF_WEIGHT = 0.125
_TIE = 1e-6


def _along(matrices: Floats, coordinates: Floats) -> Floats:
    """c' M c for each candidate c, as a new last axis."""
    outer = coordinates[:, :, None] * coordinates[:, None, :]
    return matrices.reshape(*matrices.shape[:-2], -1) @ outer.reshape(len(coordinates), -1).T


def _choose(amplitudes: Floats, variances: Floats, candidates: Candidates) -> tuple[int, Floats]:
    """The candidate to report, and each one's deficit. One that cannot be measured is out."""
    measurable = np.isfinite(variances).any(axis=0)
    if not measurable.any():
        return 0, np.zeros(variances.shape[1])
    fit = np.where(measurable, np.nansum(amplitudes**2 / variances, axis=0) - candidates.handicaps, -np.inf)
    deficits = fit.max() - fit
    if len(amplitudes) > 1 and deficits[0] < candidates.widest_within:
        # That other cells bend a little is no evidence about a contrast that is reported as straight.
        deficits = np.maximum(deficits - deficits[0], 0)
    # The first of equal fits, so that rounding does not decide.
    return int(0 if deficits[0] < candidates.widest_within else np.argmax(deficits < _TIE)), deficits


@dataclass(frozen=True)
class Pool:
    """A source's amplitude in each cell of a design.

    Attributes
    ----------
    noise, weights
        For each participant and cell: the variance of their pull per unit of information, and its weight.
    amplitudes, variances
        For each cell and candidate. The variances take only trials' noise into account.
    deficits
        How much worse than the best each candidate fits, in chi-square.
    """

    sums: Sums
    candidates: Candidates
    by_participant: bool
    noise: Floats
    weights: Floats
    amplitudes: Floats
    variances: Floats
    deficits: Floats
    best: int

    @classmethod
    def of(cls, sums: Sums, candidates: Candidates, best: int | None = None) -> Self:
        """Pool participants at a shared width: the one that fits best, unless `best` names one."""
        curves = candidates.coordinates
        typical = curves.T @ curves
        information = np.einsum("pcij,ij->pc", sums.information, typical)
        noise = ratio(np.einsum("pcij,ij->pc", sums.variance, typical), information, 0.0)
        precision = ratio(information, noise, 0.0)
        present = precision > 0
        # This is a mean over people: they count alike, but for those far less precise than the median.
        median = np.array([np.median(cell[cell > 0]) if cell.any() else 1.0 for cell in precision.T])
        weights = ratio(present / (1 + precision / (_HALF_WEIGHT * median)), noise, 0.0)
        totals = _along(np.einsum("pc,pcij->cij", weights, sums.information), curves)
        amplitudes = ratio(np.einsum("pc,pci->ci", weights, sums.pull) @ curves.T, totals)
        spread = _along(np.einsum("pc,pcij->cij", weights**2 * noise, sums.information), curves)
        variances = ratio(ratio(np.where(spread > 0, spread, np.nan), totals), totals)
        if best is None:
            best, deficits = _choose(amplitudes, variances, candidates)
        else:
            deficits = np.where(np.arange(len(curves)) == best, 0.0, np.inf)
        vague = variances[:, best] > candidates.largest_error**2
        amplitudes[vague] = variances[vague] = np.nan
        by_participant = int(present.any(axis=1).sum()) >= FEWEST_PARTICIPANTS
        return cls(sums, candidates, by_participant, noise, weights, amplitudes, variances, deficits, best)

    @property
    def measured(self) -> Bools:
        """Which cells have an estimate."""
        return np.isfinite(self.variances[:, self.best])

    @property
    def testable(self) -> Bools:
        """Which cells have a standard error too: one participant says nothing of how people differ."""
        return np.asarray(self.measured & ((self.weights > 0).sum(axis=0) > self.by_participant))

    def counts(self, contrasts: Floats) -> dict[str, Ints]:
        """How many participants and trials each row of `contrasts` rests on."""
        trials = (self.sums.trials * (self.weights > 0)) @ (contrasts != 0).T
        return {"n_participants": (trials > 0).sum(axis=0), "n_trials": trials.sum(axis=0)}

    def combine(self, contrasts: Floats, cells_independent: bool = True) -> Profile:
        """Weighted sums of the cells' amplitudes: one for each row of `contrasts`."""
        known = np.isfinite(self.variances)
        missing = (contrasts != 0) @ ~known | ~contrasts.any(axis=1, keepdims=True)
        values = np.where(missing, np.nan, contrasts @ np.where(known, self.amplitudes, 0))
        variances = contrasts**2 @ np.where(known, self.variances, 0)
        error, freedom = self._standard_errors(contrasts, cells_independent)
        return self._profile(values, variances, error, freedom)

    def individuals(self) -> Profile:
        """Each participant's amplitude in the first cell, with trials as the unit."""
        curves = self.candidates.coordinates
        information = _along(self.sums.information[:, 0], curves) * (self.weights > 0)
        values = ratio(self.sums.pull[:, 0] @ curves.T, information)
        spread = _along(self.sums.variance[:, 0], curves[[self.best]])[:, 0]
        error = ratio(np.sqrt(np.maximum(spread, 0)), information[:, self.best])
        variances = ratio(self.noise, information)
        values[variances[:, self.best] > self.candidates.largest_error**2] = np.nan
        return self._profile(values, variances, error, self._trial_freedom()[:, 0])

    def _trial_freedom(self) -> Floats:
        # A sandwich variance rests on the few trials whose instrument and error are both large.
        return np.maximum(self.sums.trials / 4, 1)

    def _standard_errors(self, contrasts: Floats, cells_independent: bool) -> tuple[Floats, Floats]:
        """Each contrast's standard error and degrees of freedom at the chosen width."""
        curve = self.candidates.coordinates[[self.best]]
        information = _along(self.sums.information, curve)[..., 0]
        scale = ratio(self.weights, (self.weights * information).sum(axis=0), 0.0)
        within = scale**2 * np.maximum(_along(self.sums.variance, curve)[..., 0], 0)
        shares = within @ contrasts.T**2
        if not self.by_participant:
            freedom = ratio(
                shares.sum(axis=0) ** 2, (within**2 / self._trial_freedom() @ contrasts.T**4).sum(axis=0)
            )
            if cells_independent:
                return np.sqrt(shares.sum(axis=0)), freedom
            return np.abs(contrasts) @ np.sqrt(within.sum(axis=0)), freedom
        # Participants are clusters, with the small-sample corrections of Bell and McCaffrey (2002).
        leverage = np.clip(scale * information, 0, 1)
        expected = np.nan_to_num(self.amplitudes[:, self.best]) * information
        residuals = ratio(scale * (self.sums.pull @ curve[0] - expected), np.sqrt(1 - leverage), 0.0)
        error = np.sqrt(((residuals @ contrasts.T) ** 2).sum(axis=0))
        expected_variance = scale**2 * self.noise * np.maximum(information, 0)
        inflated = ratio(expected_variance, 1 - leverage, 0.0) @ contrasts.T**2
        portions = expected_variance @ contrasts.T**2
        freedom = ratio(portions.sum(axis=0) ** 2, (portions * inflated).sum(axis=0))
        return np.where((contrasts != 0) @ ~self.testable, np.nan, error), np.maximum(freedom, 1)

    def _profile(self, values: Floats, variances: Floats, error: Floats, freedom: Floats) -> Profile:
        # Evidence beyond a quantity's own fixes the width for it, and lowers the price of having chosen.
        evidence = np.nansum(self.amplitudes[:, self.best] ** 2 / self.variances[:, self.best])
        own = ratio(values[:, self.best] ** 2, variances[:, self.best])
        elsewhere = np.maximum(evidence - own - (len(self.variances) - 1), 0)
        return Profile(values, variances, error, freedom, self.deficits, self.best, self._length(), elsewhere)

    def _length(self) -> float:
        """The angle through which the test statistic turns from the widest candidate to the narrowest."""
        considered = np.isfinite(self.deficits)
        curves, handicaps = self.candidates.coordinates[considered], self.candidates.handicaps[considered]
        covariance = curves @ np.einsum("pc,pcij->ij", self.weights**2, self.sums.variance) @ curves.T
        squares = covariance.diagonal()
        cosines = ratio(covariance.diagonal(1), np.sqrt(np.abs(squares[1:] * squares[:-1])), 1.0)
        return float(np.arccos(np.clip(cosines, -1, 1)) @ np.exp(-(handicaps[1:] + handicaps[:-1]) / 4))
