import numpy as np
from scipy import stats

from historybias.common.stats import mean_interval, ratio


def test_the_interval_is_scipys_without_the_gaps():
    values = np.array([[1.0, 4, np.nan], [2, np.nan, np.nan], [6, np.nan, np.nan], [np.nan] * 3])
    mean = mean_interval(values)
    low, high = stats.ttest_1samp([1, 2, 6], 0).confidence_interval()
    np.testing.assert_allclose(mean.value, [3, 4, np.nan])
    np.testing.assert_allclose([mean.ci_low, mean.ci_high], [[low, np.nan, np.nan], [high, np.nan, np.nan]])


def test_a_ratio_to_nothing_is_missing():
    np.testing.assert_array_equal(ratio([1, 1, 0], [2, 0, 0]), [0.5, np.nan, np.nan])
