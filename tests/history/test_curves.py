import numpy as np
import pandas as pd
import pytest
from scipy import stats

from historybias.history import curves
from historybias.history.description import Corrected, Description, Wanted
from historybias.trials.space import Space
from historybias.trials.table import Trials


def study(stimulus, errors, participants, space, **extra):
    person = np.repeat(np.arange(participants), len(stimulus) // participants)
    table = pd.DataFrame(
        {
            "participant": pd.Categorical.from_codes(person, [f"P{n}" for n in range(participants)]),
            "stimulus": stimulus,
            "response": space.shift(stimulus, errors),
            "run": person,
            "selected": True,
            **extra,
        }
    )
    return Trials(table, space, inducers={name: name for name in extra})


def tables(trials, errors, after=None, fit=lambda source, distance, *level: 0 * distance):
    corrected = Corrected(
        errors,
        errors if after is None else after,
        errors,
        errors,
        1.0,
        trials.values("response"),
        keeps_guesses=True,
    )
    return Description(trials, corrected, fit, Wanted()).tables({})


def previous(trials, errors, against="stimulus", **options):
    table = tables(trials, errors, **options)["curves"]
    return table[table.against == against].reset_index()


@pytest.mark.parametrize(("period", "step"), [(180, 1e-6), (180, 1), (180, 15), (360, 90), (2 * np.pi, 0.1)])
@pytest.mark.parametrize("against", ["stimulus", "response"])
def test_curve_is_the_circular_mean_of_each_window(period, step, against):
    rng = np.random.default_rng(0)
    space = Space(period)
    errors = rng.normal(0, period / 15, 800)
    errors[::17] = np.nan
    trials = study(rng.integers(0, round(period / step), 800) * float(step), errors, 8, space)
    curve = previous(trials, errors, against)
    distance = trials.table.groupby("run")[against].shift() - trials.table.stimulus
    np.testing.assert_allclose(curve.distance, np.linspace(-period / 2, period / 2, 91), atol=1e-12)
    for point in curve.itertuples():
        inside = errors[
            (np.abs(space.wrap(distance - point.distance)) <= period / 30 + 1e-11) & (errors == errors)
        ]
        if len(inside) == 0:
            assert np.isnan([point.mean, point.ci_low, point.scatter]).all()
            continue
        ends = {"low": -period / 2, "high": period / 2}
        assert point.mean == pytest.approx(stats.circmean(inside, **ends))


def test_band_of_a_short_sitting_on_a_line_is_the_t_interval():
    rng = np.random.default_rng(1)
    errors = rng.normal(0, 0.1, 60)
    trials = study(rng.uniform(1, 2, 60), errors, 1, Space(None))
    curve = previous(trials, errors)
    inside = errors[np.abs(-trials.table.stimulus.diff() - curve.distance[50]) <= curve.distance.max() / 15]
    expected = stats.ttest_1samp(inside, 0).confidence_interval()
    assert (curve.ci_low[50], curve.ci_high[50]) == pytest.approx(expected)


@pytest.mark.parametrize(("participants", "spread"), [(2, 0), (8, 6), (30, 6)])
def test_bands_cover_when_participants_differ(participants, spread):
    rng = np.random.default_rng(2)
    covered = []
    for _ in range(300):
        errors = np.repeat(rng.normal(0, spread, participants), 300) + rng.normal(0, 10, participants * 300)
        trials = study(rng.uniform(0, 180, len(errors)), errors, participants, Space(180.0))
        windows = curves.Windows(trials.values("stimulus"), 0, 180, None, trials.space)
        band = curves.Averager(trials, np.ones(len(errors))).along(errors, windows).interval("mean")
        covered.append(((band["ci_low"] < 0) & (band["ci_high"] > 0)).mean())
    assert 0.925 < np.mean(covered) < 0.975


def test_a_wild_response_does_not_stretch_a_linear_curve():
    rng = np.random.default_rng(3)
    errors = rng.normal(0, 0.1, 600)
    errors[10] = 500
    assert (
        previous(study(rng.uniform(1, 2, 600), errors, 2, Space(None)), errors, "response").distance.max()
        < 1.5
    )


def test_inducer_on_this_trial_gets_its_curve_and_fit():
    rng = np.random.default_rng(4)
    space = Space(180.0)
    stimulus, distractor = rng.uniform(0, 180, (2, 6000))
    errors = 4 * np.sin(space.phase(distractor - stimulus))
    trials = study(stimulus, errors, 6, space, distractor=distractor)
    curve = previous(trials, errors, "distractor", fit=lambda source, d, *level: 4 * np.sin(space.phase(d)))
    np.testing.assert_allclose(curve["mean"], curve.fit, atol=0.1)


def test_shuffle_chains_each_participants_own_trials_once():
    trials = study(np.arange(60.0), np.zeros(60), 3, Space(180.0))
    rows = curves.shuffled_neighbours(trials, np.random.default_rng(5))
    linked = np.flatnonzero(rows >= 0)
    assert len(set(rows[linked])) == len(linked) == 57
    assert (rows[linked] // 20 == linked // 20).all()
    assert (rows[linked] != linked).all()
    assert (rows == trials.neighbours(1)).sum() < 12


def test_stimulus_bias_on_a_log_scale_is_in_the_users_units():
    stimulus = np.tile([1.0, 2.0, 4.0], 20)
    before = -0.2 * np.log(stimulus / 2)
    table = tables(study(stimulus, before, 2, Space(None, log=True)), before, 0 * before)["stimulus_bias"]
    np.testing.assert_allclose(table.stimulus[[0, 45, 90]], [1, 2, 4])
    np.testing.assert_allclose(table.before[[0, 45, 90]], before[:3], atol=1e-12)
    assert np.isnan(table.before[20])
    assert table.after[45] == 0


def test_folded_error_skips_distances_with_no_direction():
    distance = np.array([10, -20, 0, -90, np.nan, 30])
    errors = np.array([3, -1, 50, 50, 50, np.nan])
    assert curves.folded_error(distance, errors, Space(180.0)) == 2
    assert np.isnan(curves.folded_error(distance[2:], errors[2:], Space(180.0)))
