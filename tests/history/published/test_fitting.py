from itertools import product

import numpy as np
import pytest

from historybias.history.published.fitting import fit_groups, unit_curve
from historybias.history.published.search import MIXTURES, NODE_PEAKS, PEAKS
from historybias.trials.space import Space
from tests.plain import published as plain

SPACE = Space(180.0)


def fitted(distances, errors, shape="dovm", groups=1):
    starts = np.arange(groups + 1) * (len(errors) // groups)
    return fit_groups(np.array([*distances, errors]), starts, shape, SPACE)


def two_distances(rng, trials, noise=10, step=1e-6):
    stimulus = np.round(rng.uniform(-90, 90, trials) / step) * step
    return [plain.wrap(stimulus), plain.wrap(stimulus + rng.normal(0, noise, trials))]


@pytest.mark.parametrize("shape", ["dovm", "dog"])
def test_the_nodes_give_the_curve_of_every_width(shape):
    phases = np.linspace(0, np.pi, 2000)[:, None]
    mixed = unit_curve(shape, phases, NODE_PEAKS) @ MIXTURES[::64].T
    assert np.abs(mixed - unit_curve(shape, phases, PEAKS[::64])).max() < 5e-5


@pytest.mark.parametrize(("shape", "widths"), [("dovm", (0.5, 12)), ("dovm", (80, 3)), ("dog", (30, 8))])
def test_joint_fit_recovers_noiseless_curves(shape, widths):
    distances = two_distances(np.random.default_rng(0), 500)
    curve = getattr(plain, shape)
    fits = fitted(distances, curve(distances[0], -4, widths[0]) + curve(distances[1], 7, widths[1]), shape)
    np.testing.assert_allclose(fits.amplitude[0, 2:], [-4, 7], atol=0.005)
    np.testing.assert_allclose(fits.width[0, 2:], widths, rtol=0.005)
    np.testing.assert_allclose(
        fits.slope[0, 2:], curve(1e-6, np.array([-4, 7]), np.array(widths)) / 1e-6, rtol=0.005
    )
    assert not fits.at_bound[0, 2:].any()


@pytest.mark.parametrize("shape", ["dovm", "dog"])
@pytest.mark.parametrize(
    ("amplitude", "trials", "noise", "step"),
    [
        (0, 90, 20, 1e-6),
        (0, 360, 2, 1e-6),
        (5, 360, 10, 1e-6),
        (25, 100, 10, 1e-6),
        (3, 200, 10, 15),
        (0, 20, 40, 45),
    ],
)
def test_no_start_of_a_general_optimiser_does_better(shape, amplitude, trials, noise, step):
    rng = np.random.default_rng(trials + noise)
    distances = two_distances(rng, trials, noise, step)
    errors = plain.dovm(distances[1], amplitude, 2) + rng.normal(0, noise, trials)
    fits = fitted(distances, errors, shape)
    widths = {"dovm": (0.1, 5, 60), "dog": (4, 12, 40)}[shape]
    for columns, used in ([0], distances[:1]), ([1], distances[1:]), ([2, 3], distances):
        starts = [sum(start, ()) for start in product([(0, width) for width in widths], repeat=len(used))]
        theirs = plain.fit(used, errors, shape, starts)
        ours = np.column_stack([fits.amplitude[0, columns], fits.width[0, columns]]).ravel()
        assert np.abs(ours[::2]).max() <= 15
        assert plain.squares(ours, used, errors, shape) <= plain.squares(theirs, used, errors, shape) * (
            1 + 1e-6
        )


@pytest.mark.parametrize(
    ("amplitude", "width", "expected"), [(20, 2, 15), (-20, 2, -15), (3, 1e-5, 3), (3, 400, None)]
)
def test_a_fit_at_a_bound_is_flagged(amplitude, width, expected):
    distances = two_distances(np.random.default_rng(1), 2000)
    fits = fitted(distances, plain.dovm(distances[0], amplitude, width))
    assert fits.at_bound[0, 0]
    if expected:
        assert fits.amplitude[0, 0] == pytest.approx(expected, abs=1e-3)
    else:
        assert fits.width[0, 0] == pytest.approx(100)


def test_one_distance_gives_the_smallest_curve_through_it():
    distance = np.tile([-20.0, 20.0], 50)
    fits = fitted([distance, distance], np.sign(distance) * 2)
    assert (fits.amplitude[0, 0], fits.peak_distance[0, 0]) == pytest.approx((2, 20), rel=0.01)


def test_a_missing_previous_response_counts_only_for_the_stimulus_alone():
    rng = np.random.default_rng(2)
    distances = two_distances(rng, 400)
    errors = plain.dovm(distances[1], 5, 2) + rng.normal(0, 10, 400)
    answered = rng.random(400) < 0.7
    fits = fitted([distances[0], np.where(answered, distances[1], np.nan)], errors)
    assert list(fits.n_trials[0]) == [400] + [answered.sum()] * 3
    assert fits.amplitude[0, 0] == pytest.approx(fitted(distances, errors).amplitude[0, 0])
    complete = fitted([distance[answered] for distance in distances], errors[answered])
    np.testing.assert_allclose(fits.amplitude[0, 1:], complete.amplitude[0, 1:])


def test_the_pooled_fit_is_the_fit_of_all_trials():
    rng = np.random.default_rng(3)
    distances, errors = two_distances(rng, 7000), rng.normal(0, 10, 7000)
    np.testing.assert_allclose(
        fitted(distances, errors, groups=70).amplitude[-1], fitted(distances, errors).amplitude[0]
    )
