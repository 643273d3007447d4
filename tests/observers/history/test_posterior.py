import numpy as np
import pytest
from scipy import stats

from historybias.observers.history.posterior import mean_shift, peak_shift
from historybias.observers.history.tables import PeakTable, von_mises_noise
from tests.plain import observer as plain


def decoded(measurements, centres, sensory, kappa, p_stable):
    table = PeakTable(sensory, np.full(len(sensory), 1.5 * kappa), np.full(len(sensory), p_stable))
    return measurements + table.shift(centres - measurements, slice(None))


def wrapped(angles):
    return np.angle(np.exp(1j * angles))


@pytest.mark.parametrize(("sensory", "prior", "p_stable"), [(12, 12, 0.8), (2, 30, 0.3), (300, 2.6, 1.0)])
def test_mean_is_that_of_the_literal_grid(sensory, prior, p_stable):
    grid, distances = np.linspace(-np.pi, np.pi, 4000, endpoint=False), np.linspace(-3, 3, 41)
    stable = stats.vonmises.pdf(grid, prior, loc=distances[:, None])
    posterior = stats.vonmises.pdf(grid, sensory) * (p_stable * stable + (1 - p_stable) / (2 * np.pi))
    literal = np.angle(posterior @ np.exp(1j * grid))
    assert mean_shift(distances, sensory, prior, p_stable) == pytest.approx(literal, abs=1e-9)


@pytest.mark.parametrize(
    ("kappa", "p_stable"),
    [(0.3, 0.8), (2, 0.8), (8, 0.8), (45, 0.8), (8, 0.1), (8, 0.999), (8, 1.0), (8, 0.0)],
)
def test_peak_is_that_of_the_literal_grid(kappa, p_stable):
    rng = np.random.default_rng(0)
    measurements, centres = rng.uniform(0, 2 * np.pi, (2, 300))
    sensory = kappa * rng.uniform(0.5, 3, 300)
    literal = [
        plain.posterior_peak(*trial, kappa, p_stable)
        for trial in zip(measurements, sensory, centres, strict=True)
    ]
    gaps = wrapped(decoded(measurements, centres, sensory, kappa, p_stable) - literal)
    assert np.abs(gaps).max() < 0.6 * 2 * np.pi / 1000


@pytest.mark.parametrize(("kappa", "ratio"), [(8, 0.7), (8, 1.3), (45, 1.0), (400, 0.5)])
def test_the_higher_of_two_peaks_wins_on_both_sides_of_the_switch(kappa, ratio):
    p_stable, sensory = 0.99, 1.5 * kappa * ratio
    distances = np.linspace(0, np.pi, 20_000)
    shifts = decoded(np.zeros(20_000), distances, np.full(20_000, sensory), kappa, p_stable)
    switch = np.argmin(np.diff(shifts))
    assert shifts[switch] - shifts[switch + 1] > 0.05
    for row in switch + np.array([-40, -3, -1, 2, 4, 40]):
        literal = plain.posterior_peak(0, sensory, distances[row], kappa, p_stable, points=50_000)
        assert wrapped(shifts[row] - literal) == pytest.approx(0, abs=5e-4)


@pytest.mark.parametrize(("prior", "p_stable"), [(12, 0.8), (3, 0.8), (0.02, 0.5), (12, 1.0), (600, 0.1)])
def test_the_table_gives_the_solved_peak(prior, p_stable):
    rng = np.random.default_rng(1)
    sensory, distances = prior * rng.uniform(0.6, 1.4, 5000), rng.uniform(-4, 4, 5000)
    read = PeakTable(sensory, prior, p_stable).shift(distances, slice(None))
    gaps = np.abs(read - peak_shift(distances, sensory, prior, p_stable))
    assert gaps.max() < 2e-3 and gaps.mean() < 1e-4


@pytest.mark.parametrize("concentration", [0.02, 1.5, 12, 15_000])
def test_noise_is_von_mises(concentration):
    sensory = concentration * np.linspace(0.5, 2, 2000)
    noise = von_mises_noise(sensory, np.random.default_rng(0))
    scores = np.random.default_rng(0).standard_normal(2000)
    assert stats.vonmises.cdf(noise, sensory) == pytest.approx(stats.norm.cdf(scores), abs=1e-4)
