import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from historybias.history.averages import Average
from historybias.history.fades import fit_fades

LAGS = np.arange(1, 41)
TWO_FADES = 3.5 * np.exp(-(LAGS - 1) / 1.2) - 0.7 * np.exp(-(LAGS - 1) / 15)


def fades_of(amplitudes, *signs):
    return pd.DataFrame(fit_fades(Average.of(amplitudes, np.ones_like(amplitudes)), np.array(signs)))


def people(truth, seed, noise=0.6):
    rng = np.random.default_rng(seed)
    return truth * rng.normal(1, 0.3, (20, 1)) + rng.normal(0, noise, (20, len(truth)))


def test_the_fades_are_the_least_squares_fit():
    amplitudes = people(TWO_FADES, 1)
    fades = fades_of(amplitudes, 1, -1)

    def model(lag, a, a_time, b, b_time):
        return a * np.exp(-(lag - 1) / a_time) + b * np.exp(-(lag - 1) / b_time)

    expected, _ = optimize.curve_fit(model, LAGS, amplitudes.mean(axis=0), (3, 1, -1, 10))
    assert list(fades.direction) == ["attraction", "repulsion"]
    np.testing.assert_allclose(fades[["amplitude", "time_constant"]].to_numpy().ravel(), expected, rtol=0.05)


def test_the_fades_intervals_cover():
    found = [fades_of(people(TWO_FADES, seed), 1, -1) for seed in range(100)]
    times, sizes = np.array([1.2, 15]), np.array([3.5, -0.7])
    covered = [
        [
            *((f.time_constant_ci_low < times) & (times < f.time_constant_ci_high)),
            *((f.ci_low < sizes) & (sizes < f.ci_high)),
        ]
        for f in found
    ]
    assert np.mean(covered, axis=0).min() >= 0.88
    assert np.mean(covered) < 0.985


def test_one_fade_needs_four_lags_and_the_right_sign():
    amplitudes = people(-2 * np.exp(-(LAGS - 1) / 5), 3)
    assert fades_of(amplitudes[:, :3], -1).empty
    assert fades_of(amplitudes, 1).empty
    fades = fades_of(amplitudes, -1)
    assert list(fades.direction) == ["repulsion"]
    assert fades.time_constant[0] == pytest.approx(5, rel=0.15)


def test_a_pull_of_one_lag_alone_has_a_time_constant_that_may_be_zero():
    assert fades_of(people(3.0 * (LAGS == 1), 4), 1).time_constant_ci_low[0] == 0
