import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from historybias.history.robust.preparation.groups import Groups, Smoother
from historybias.history.robust.preparation.windows import Timeline, running_totals


@given(st.lists(st.integers(1, 40), min_size=1, max_size=5), st.integers(-50, 50), st.integers(0, 12))
def test_a_window_sums_just_the_trials_of_its_run(sizes, nearest, more):
    runs = np.repeat(np.arange(len(sizes)), sizes)
    values = np.random.default_rng(0).normal(size=(len(runs), 4)).view(complex)
    lags = np.subtract.outer(np.arange(len(runs)), np.arange(len(runs)))
    inside = (lags >= nearest) & (lags <= nearest + more) & (runs[:, None] == runs)
    window = Timeline(runs, runs, runs).earlier(nearest, nearest + more)
    assert window.sum(running_totals(values)) == pytest.approx(inside @ values)


@pytest.mark.parametrize("order", "CF")
def test_a_smoother_is_least_squares_in_each_group(order):
    rng, groups = np.random.default_rng(0), Groups(np.array([0, 20, 40, 47, 67]))
    terms, values = rng.normal(size=(67, 3))[:, [0, 1, 1, 2]], np.array(rng.normal(size=(67, 2)), order=order)
    counts = np.array([4, 3, 1, 0])
    smoother = Smoother.of(groups, terms, counts)
    for rows, count in zip(groups.slices, counts, strict=True):
        own = terms[rows, :count]
        assert smoother.fitted(values)[rows] == pytest.approx(
            own @ np.linalg.pinv(own) @ values[rows], abs=1e-7
        )
    assert smoother.ranks == pytest.approx([3, 2, 1, 0], abs=1e-5)
