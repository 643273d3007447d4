import numpy as np
import pytest
from scipy import stats

from historybias.observers.history.senses import Senses
from tests.plain import observer as plain


def decoded(measurements, centres, sensory, kappa, p_stable):
    """Each measurement's peak, with the centre as the previous trial's stimulus."""
    count = len(measurements) + 1
    responses = np.r_[0.0, measurements]
    Senses(np.r_[sensory[0], sensory]).decode(
        responses,
        np.r_[centres, 0.0],
        np.ones(count),
        np.ones(count, dtype=bool),
        np.zeros(count, dtype=np.int64),
        [(1.5 * kappa, p_stable, False)],
    )
    return responses[1:]


def wrapped(angles):
    return np.angle(np.exp(1j * angles))


@pytest.mark.parametrize("concentration", [0.02, 1, 3, 12, 500, 20_000])
def test_noise_is_von_mises(concentration):
    class EvenScores:
        def standard_normal(self, count):
            return stats.norm.ppf((np.arange(count) + 0.5) / count)

    noise = Senses(np.full(2000, float(concentration))).noise(EvenScores())
    assert stats.vonmises.cdf(noise, concentration) == pytest.approx((np.arange(2000) + 0.5) / 2000, abs=1e-4)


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
