"""Step 7, Equation 16: the bias curve with no shape assumed, and whether the fitted one agrees."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from historybias.common.arrays import Floats
from historybias.common.stats import ALPHA
from historybias.history.robust.group.effect import WHOLE, Effect
from historybias.history.robust.group.inference import tube
from historybias.history.robust.group.pooling import Pool, Search, participant_weights, weighted_total
from historybias.history.robust.preparation.basis import Candidates
from historybias.history.robust.preparation.study import Study
from historybias.history.robust.regression.sums import Sums

_POINTS = 45
_LEAST_INFORMATION = 1e-4  # As a share of the most that any mixture of the basis curves has.
_STATISTICS = np.geomspace(1, 200, 200)


def heights(study: Study, source: str, lag: int, sums: Sums) -> Candidates:
    """A candidate for each distance, whose amplitude is the free curve's height there."""
    sizes = np.sort(np.abs(study.analysed_distances(source, lag))) / study.axis.per_radian
    phases = sizes.round(6)
    phases = phases[np.diff(phases, prepend=-1) > 0]
    if not 0 < len(phases) <= _POINTS:
        reach = np.interp(0.98, np.linspace(0, 1, len(sizes)), sizes) if len(sizes) else 1.0
        # They crowd near zero, where curves are narrowest.
        phases = np.linspace(0, 1, _POINTS + 1) ** 1.3 * reach
    values = study.basis.at(phases)
    # At zero and half a turn every curve is zero.
    kept = np.linalg.norm(values, axis=1) >= min(1e-3, np.linalg.norm(values, axis=1).max())
    filters = values[kept] @ _inverse(weighted_total(participant_weights(sums.mixed()), sums.information))
    coordinates = filters / np.maximum((filters * values[kept]).sum(axis=1, keepdims=True), 1e-300)
    nothing = np.full(len(coordinates), np.nan)
    return Candidates(
        coordinates, nothing, phases[kept] * study.axis.per_radian, nothing, np.zeros(len(nothing))
    )


def _inverse(information: Floats) -> Floats:
    powers, directions = np.linalg.eigh(information + information.T)
    return np.asarray(directions / np.maximum(powers / (powers[-1] or 1), _LEAST_INFORMATION) @ directions.T)


@dataclass(frozen=True)
class FreeCurve:
    """Its `height` at each `distance`, the `margin` of a 95% band for all of it, and the `fitted` shape.

    `p_value` tests whether it is zero everywhere, and `p_misfit` whether it is the fitted shape.
    """

    distance: Floats
    height: Floats
    margin: Floats
    fitted: Floats
    p_value: float
    p_misfit: float

    @classmethod
    def of(cls, study: Study, source: str, lag: int, effect: Effect) -> Self:
        sums, best = effect.sums.mixed(), effect.search.best
        points = heights(study, source, lag, sums)
        pool = Pool.of(sums, effect.weights, points.coordinates)
        length = Search.of(pool, points, weighted_total(effect.weights**2, sums.variance)).length
        fitted = effect.pool.amplitudes[0, best] * effect.candidates.coordinates[best]
        missed = Pool.of(
            replace(sums, score=sums.score - sums.information @ fitted), effect.weights, points.coordinates
        )
        error, df = _standard_errors(pool)
        critical = np.interp(-ALPHA, -tube(_STATISTICS, np.array(df), length), _STATISTICS)
        height = pool.amplitudes[0]
        return cls(
            points.peaks,
            height,
            critical * error,
            height - missed.amplitudes[0],
            _p_value(height / error, df, length),
            _p_value(missed.amplitudes[0] / _standard_errors(missed)[0], df, length),
        )

    def lobes(self) -> list[int]:
        """For each stretch in which the band is on one side of zero, its clearest point."""
        clearance = np.nan_to_num(np.abs(self.height) - self.margin)
        clear = np.flatnonzero(clearance > 0)
        stretches = np.split(clear, np.flatnonzero(np.diff(np.sign(self.height[clear]))) + 1)
        return [int(points[clearance[points].argmax()]) for points in stretches if len(points)]


def _standard_errors(pool: Pool) -> tuple[Floats, float]:
    error, df = pool.standard_errors(WHOLE)
    return np.where(error[0] > 0, error[0], np.nan), float(np.median(np.nan_to_num(df[0], nan=1.0)))


def _p_value(statistics: Floats, df: float, length: Floats | float) -> float:
    return float(tube(np.fmax.reduce(np.abs(statistics)), np.array(df), length))
