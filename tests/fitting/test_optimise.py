import numpy as np
import pytest
from scipy.optimize import lsq_linear

from historybias.fitting.optimise import Evaluation, minimise


@pytest.mark.parametrize("seed", range(5))
def test_bounded_least_squares_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    matrix, target = rng.normal(size=(12, 6)), rng.normal(size=12) * 4

    def objective(points, _):
        residuals, curvature = points @ matrix.T - target, np.tile(matrix.T @ matrix, (len(points), 1, 1, 1))
        return Evaluation((residuals**2).sum(2) / 2, residuals @ matrix, curvature)

    optima = minimise(objective, rng.uniform(-1, 1, (4, 1, 6)), -np.ones(6), np.ones(6), 1e-10)
    np.testing.assert_allclose(
        optima.points, np.tile(lsq_linear(matrix, target, (-1, 1)).x, (4, 1, 1)), atol=1e-3
    )
    assert optima.converged.all()


def test_starts_merge_within_a_valley_but_not_across_valleys():
    def objective(x, _):
        return Evaluation(
            (50 * (x**2 - 1) ** 2 + x)[..., 0], 200 * x * (x**2 - 1) + 1, 400 * x[..., None] ** 2
        )

    starts = np.reshape([-1.8, -0.7, 0.6, 1.7], (4, 1, 1))
    optima = minimise(objective, starts, np.array([-2.0]), np.array([2.0]), 1e-6, merge=10)
    assert len(set(optima.leaders)) == 2
    np.testing.assert_allclose(optima.points[optima.leaders].ravel(), [-1, -1, 1, 1], atol=0.01)
