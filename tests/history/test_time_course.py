import numpy as np
import pytest
from scipy import optimize, stats

from historybias.history.averages import Average
from historybias.history.time_course import time_course_tables

LAGS = np.arange(1, 41)
TWO_FADES = 3.5 * np.exp(-(LAGS - 1) / 1.2) - 0.7 * np.exp(-(LAGS - 1) / 15)


def tables(amplitudes):
    return time_course_tables({"overall": Average.of(amplitudes, np.ones_like(amplitudes))})


def people(truth, seed, noise=0.6):
    rng = np.random.default_rng(seed)
    return truth * rng.normal(1, 0.3, (20, 1)) + rng.normal(0, noise, (20, len(truth)))


def test_a_bin_is_a_t_test_of_each_participants_mean_over_its_lags():
    amplitudes = people(TWO_FADES[:25], 0)
    bins = tables(amplitudes)["lag_bins"]
    assert list(zip(bins.first_lag, bins.last_lag, strict=True))[3:] == [(4, 5), (6, 9), (10, 20), (21, 25)]
    for row in bins.itertuples():
        own = amplitudes[:, row.first_lag - 1 : row.last_lag].mean(axis=1)
        p_value = stats.ttest_1samp(own, 0).pvalue
        assert (row.amplitude, row.p_uncorrected) == pytest.approx((own.mean(), p_value))
        assert row.p_value == pytest.approx(1 - (1 - p_value) ** 7)


def test_the_fades_are_the_least_squares_fit():
    amplitudes = people(TWO_FADES, 1)
    fades = tables(amplitudes)["fades"]

    def model(lag, a, a_time, b, b_time):
        return a * np.exp(-(lag - 1) / a_time) + b * np.exp(-(lag - 1) / b_time)

    expected, _ = optimize.curve_fit(model, LAGS, amplitudes.mean(axis=0), (3, 1, -1, 10))
    assert list(fades.direction) == ["attraction", "repulsion"]
    np.testing.assert_allclose(fades[["amplitude", "time_constant"]].to_numpy().ravel(), expected, rtol=0.05)


def test_the_fades_intervals_cover():
    found = [tables(people(TWO_FADES, seed))["fades"] for seed in range(100)]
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


def test_only_the_directions_that_show_get_a_fade():
    assert tables(people(0 * TWO_FADES, 2))["fades"].empty
    fades = tables(people(-2 * np.exp(-(LAGS - 1) / 5), 3))["fades"]
    assert list(fades.direction) == ["repulsion"]
    assert fades.time_constant[0] == pytest.approx(5, rel=0.15)


def test_a_pull_of_one_lag_alone_has_a_time_constant_that_may_be_zero():
    assert tables(people(3.0 * (LAGS == 1), 4))["fades"].time_constant_ci_low[0] == 0
