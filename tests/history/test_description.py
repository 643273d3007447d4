import numpy as np
import pandas as pd
import pytest
from scipy import stats

import historybias as hb
from historybias.history.description import Corrected, Description, Wanted
from historybias.history.robust.questions.designs import Factor


def describe(noise, people=12, length=600, guesses=0.0, seed=0, period=180, window=None, bias_range=None):
    """Tables for errors drawn by `noise(rng, distance, stimulus, level)`, with no fitted bias at all."""
    rng, size = np.random.default_rng(seed), people * length
    stimulus = rng.uniform(0, 180, size)
    level = rng.integers(2, size=size)
    distance = np.roll(stimulus, 1) - stimulus
    distance = distance if period == "linear" else (distance + 90) % 180 - 90
    errors = noise(rng, distance, stimulus, level)
    guessed = rng.random(size) < (guesses(distance) if callable(guesses) else guesses)
    errors = np.where(guessed, rng.uniform(-90, 90, size), errors)
    table = pd.DataFrame({"s": stimulus, "r": stimulus + errors, "p": np.arange(size) // length})
    trials = hb.read_trials(table, stimulus="s", response="r", participant="p", period=period)
    corrected = Corrected(errors, errors, errors, errors, 1.0, trials.values("response"))
    wanted = Wanted(window, bias_range, keep_trials=True)
    description = Description(trials, corrected, lambda source, distance, *level: 0 * distance, wanted)
    tables = description.tables({}, [(Factor("cue", ["a", "b"], level), corrected)])
    return tables, tables["trials"].assign(cue=level)


def plain(rng, distance, stimulus, level):
    return rng.normal(0, 8, len(distance))


def pulled_in_b(rng, distance, stimulus, level):
    return 4 * level * np.sin(np.radians(2 * distance)) + rng.normal(0, 8, len(distance))


@pytest.mark.parametrize("guesses", [0, 0.15, 0.5])
def test_scatter_is_the_sd_of_each_range_without_the_guesses(guesses):
    sds = np.array([6, 10, 8])
    tables, _ = describe(
        lambda rng, d, *_: rng.normal(0, sds[(abs(d) // 30).astype(int)]),
        guesses=guesses,
        people=30,
        length=1500,
    )
    assert list(tables["scatter"]["range"]) == ["near", "middle", "far"]
    np.testing.assert_allclose(tables["scatter"].sd, sds, rtol=0.04)
    np.testing.assert_allclose(tables["scatter_tests"].percent, [50, 25, -25], atol=6)
    own = tables["participant_scatter"].groupby("range", sort=False).sd.mean()
    np.testing.assert_allclose(own, tables["scatter"].sd)


@pytest.mark.parametrize(
    "design",
    [
        {"noise": plain, "guesses": lambda distance: 0.2 * (abs(distance) > 60)},
        {"noise": lambda rng, d, *_: 6 * np.sin(np.radians(2 * d)) + rng.normal(0, 8, len(d))},
        {"noise": lambda rng, d, s, _: rng.normal(0, 1 + (s / 60) ** 2), "period": "linear"},
    ],
    ids=["guesses only after far stimuli", "a strong pull", "noise that grows with the stimulus"],
)
def test_what_is_not_noise_after_some_distances_leaves_scatter_flat(design):
    assert describe(**design, people=30, length=1500)[0]["scatter_tests"].percent.abs().max() < 3


def test_model_free_bias_is_a_t_test_of_each_participants_weighted_mean():
    tables, trials = describe(pulled_in_b, guesses=0.05, bias_range=(20, 60))
    inside = trials[trials.distance_stimulus.abs().between(20, 60)]
    toward = inside.assign(total=np.sign(inside.distance_stimulus) * inside.error * inside.weight)
    sums = toward.groupby(["participant", "cue"], observed=True)[["total", "weight"]].sum()
    own = (sums.total / sums.weight).unstack()
    chosen = "against == 'stimulus' and factor == 'cue'"
    np.testing.assert_allclose(tables["participant_model_free"].query(chosen).bias, own.to_numpy().ravel())
    found = tables["model_free"].query(chosen).set_index("level")
    for level, values in {"a": own[0], "b": own[1], "b - a": own[1] - own[0]}.items():
        test = stats.ttest_1samp(values, 0)
        expected = values.mean(), *test.confidence_interval(), test.pvalue
        assert tuple(found.loc[level, ["bias", "ci_low", "ci_high", "p_value"]]) == pytest.approx(expected)
    assert found.bias["b"] == pytest.approx(4 * 0.907, abs=0.6)


@pytest.mark.parametrize("window", [5, 40, 90])
def test_a_folded_curve_is_the_mean_toward_the_source_in_the_window_asked_for(window):
    tables, trials = describe(pulled_in_b, window=window)
    curves = tables["effect_curves"].query("source == 'overall' and factor == 'cue' and folded")
    for distance in (2, 44, 88):
        found = curves[np.isclose(curves.distance, distance)].set_index("level")["mean"]
        for code, level in enumerate("ab"):
            own, total = trials[trials.cue == code], 0
            for side in (1, -1):
                near = own[((side * own.distance_stimulus - distance + 90) % 180 - 90).abs() <= window / 2]
                total += np.sum(near.weight * np.exp(2j * side * np.radians(near.error)))
            assert found[level] == pytest.approx(np.degrees(np.angle(total)) / 2)
        assert found["b - a"] == pytest.approx(found["b"] - found["a"])


@pytest.mark.parametrize("people", [3, 10])
def test_the_band_of_a_difference_covers(people):
    covered = []
    for seed in range(20):
        curves = describe(pulled_in_b, people, 400, 0.05, seed)[0]["effect_curves"]
        band = curves.query("source == 'overall' and is_difference and not folded")
        truth = 4 * np.sin(np.radians(2 * band.distance))
        covered += list((band.ci_low < truth) & (truth < band.ci_high))
    assert 0.92 < np.mean(covered) < 0.985


def test_rounding_in_the_responses_does_not_turn_a_step_into_a_guess():
    rng = np.random.default_rng(0)
    stimulus, errors = 30.0 * rng.integers(12, size=3200), 30 * np.rint(rng.normal(0, 0.3, 3200))
    response = stimulus + errors + rng.normal(0, 1e-13, 3200)
    table = pd.DataFrame({"s": stimulus, "r": response, "p": np.arange(3200) // 400})
    trials = hb.read_trials(table, stimulus="s", response="r", participant="p", period=360)
    np.testing.assert_allclose(hb.analyze(trials).scatter.sd, errors.std(), rtol=0.1)
