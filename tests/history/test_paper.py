"""What a paper needs from `analyze`, through the public names alone."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import historybias as hb
from validation.paper import BOTH, Crossed, Fading
from validation.worlds import Circle, curve


def made(world, seed=0):
    return world(np.random.default_rng(seed))


@pytest.fixture(scope="module")
def cued():
    observers = {
        cue: hb.CurveObserver(size, guess_rate=0.05) for cue, size in {"20": 5, "50": 3, "80": 1}.items()
    }
    trials = hb.simulate(observers, 12, 600, seed=0)
    return trials, hb.analyze(
        trials, compare="overall: condition[80 - 20]", width=3, keep_trials=True, seed=0
    )


def test_a_planned_test_is_the_contrast_without_the_others_correction(cued):
    _, result = cued
    planned = result.planned.iloc[0]
    contrast = result.contrasts.query("source == 'overall' and contrast == '80 - 20'").iloc[0]
    assert (planned.estimate, planned.p_value) == pytest.approx((contrast.difference, contrast.p_uncorrected))
    assert contrast.ci_low < planned.ci_low < -4 < planned.ci_high < contrast.ci_high
    assert result.verdict.startswith('The planned comparison "overall: condition[80 - 20]" is below zero')


def test_a_difference_is_drawn_the_way_round_that_was_planned(cued):
    result = hb.analyze(cued[0], compare="overall: condition[20 - 80]", width=3)
    lines = result.plot(Figure().add_subplot(), "condition-1-overall-difference-folded").lines
    drawn = {line.get_label(): np.mean(line.get_ydata()) for line in lines if " - " in line.get_label()}
    assert drawn["20 - 80"] > 0 > drawn["50 - 20"]


def test_planned_tests_are_corrected_for_each_other(cued):
    names = ["response", "overall: condition[50 + 80 - 20]", "overall: condition[50]"]
    result = hb.analyze(cued[0], compare=names, width=3)
    planned, levels = result.planned, result.conditions.query("source == 'overall'").amplitude.to_numpy()
    expected = [result.effects.amplitude[2], levels[1:].mean() - levels[0], levels[1]]
    np.testing.assert_allclose(planned.estimate, expected)
    np.testing.assert_allclose(planned.p_value, 1 - (1 - planned.p_uncorrected) ** 3, atol=1e-12)


def test_the_drawn_fits_peak_at_the_reported_amplitudes(cued):
    _, result = cued
    reported = pd.concat([result.effects.assign(level=""), result.conditions]).set_index(["source", "level"])
    for key, drawn in result.effect_curves.query("folded and not is_difference").groupby(["source", "level"]):
        assert drawn.fit[drawn.fit.abs().idxmax()] == pytest.approx(reported.amplitude[key], rel=0.005)
    axes = result.plot(Figure().add_subplot(), "condition-1-overall-folded")
    peaks = [
        line.get_ydata().max()
        for line in axes.lines
        if line.get_linestyle() == "--" and len(line.get_ydata())
    ]
    np.testing.assert_allclose(peaks, reported.amplitude["overall"].iloc[1:], rtol=0.005)


@pytest.mark.parametrize(
    "design", [{}, {"period": "linear", "stimulus_range": (0, 90)}], ids=["circle", "line"]
)
def test_each_sources_sliding_mean_follows_its_own_pull(design):
    observer = hb.CurveObserver(
        -3, 5, noise_sd=10, **({"width": 30, "central_tendency": 0.3} if design else {})
    )
    result = hb.analyze(hb.simulate(observer, 30, 1500, seed=0, **design), window=6)
    for source, drawn in result.effect_curves.query(
        "folded and 5 < distance < 50 and source != 'overall'"
    ).groupby("source"):
        assert np.abs(drawn["mean"] - drawn.fit).mean() < 0.25, source


def test_the_exports_give_back_the_result(cued, tmp_path):
    trials, result = cued
    rows = result.trials.dropna(subset="distance_stimulus")
    assert len(rows) == result.quality.n_analysed.sum()
    assert rows.weight.mean() == pytest.approx(0.95, abs=0.015)
    levels = result.conditions.query("source == 'overall'").set_index("level").amplitude
    for level, own in rows.groupby("condition", observed=True):
        shape = curve(own.distance_stimulus, 180, 3)
        slope = np.sum(own.weight * shape * own.corrected_error) / np.sum(own.weight * shape**2)
        assert slope == pytest.approx(levels[level], abs=0.35)
    people = result.participant_conditions.query("source == 'overall'")
    assert len(people) == 36
    np.testing.assert_allclose(people.groupby("condition").amplitude.mean(), levels, atol=0.05)
    assert hb.load(result.save(tmp_path)).trials.equals(result.trials)
    assert not (hb.analyze(trials).save(tmp_path) / "trials.csv").exists()


def test_the_current_conditions_main_effect_does_not_depend_on_by(cued):
    current, crossed = (hb.analyze(cued[0], by=by) for by in ("current", "transition"))
    np.testing.assert_allclose(
        crossed.contrasts.query("factor == 'current condition'")[["difference", "p_uncorrected"]],
        current.contrasts[["difference", "p_uncorrected"]],
    )


def test_three_way_terms_and_trends_by_condition_are_recovered():
    world = Crossed(people=16, trials=1600, three_way=4, trend_in_a=2, delay_in_a=1)
    names = ["overall: a[1 - 0] x b[1 - 0] x c[1 - 0]", "overall: delay x a[1 - 0]", "overall: delay x a[0]"]
    result = hb.analyze(made(world), width=3, assigned="delay", compare=names)
    for row, truth in zip(result.planned.itertuples(), (4, 2, 0), strict=True):
        assert row.ci_low < truth < row.ci_high
        assert (row.p_value < 0.05) == (truth != 0)
    table = result.contrasts.query("source == 'overall'").set_index("factor")
    np.testing.assert_allclose(table.difference[["a x b x c", "a x delay"]], result.planned.estimate[:2])


def test_a_moderator_keeps_its_few_values_though_people_meet_them_unequally():
    table = hb.simulate(hb.CurveObserver(), 6, 400, seed=0).table
    chance = np.where(table.participant.cat.codes < 3, 0.25, 0.75)
    table["dose"] = (np.random.default_rng(0).random(len(table)) < chance).astype(int)
    columns = {name: name for name in ("stimulus", "response", "participant")}
    assert set(
        hb.analyze(hb.read_trials(table, period=180, moderator="dose", **columns)).conditions.level
    ) == {"0", "1"}


def test_one_fade_allows_for_a_second_that_is_only_hinted_at():
    (fade,) = hb.analyze(made(Fading(BOTH), 13), lags=40).fades.query("source == 'overall'").itertuples()
    assert fade.amplitude < 2.5
    assert fade.ci_low < BOTH["attraction"][0] < fade.ci_high


def test_the_time_course_finds_a_fast_attraction_and_a_slow_repulsion():
    lags = np.arange(60)
    pulls = 3.5 * np.exp(-lags / 1.2) - 0.9 * np.exp(-lags / 15)
    result = hb.analyze(
        made(Circle(tuple(pulls), people=12, trials=900)), lags=30, compare="overall: lag[5 to 20]"
    )
    for row in result.lag_bins.query("source == 'overall'").itertuples():
        assert row.ci_low < pulls[row.first_lag - 1 : row.last_lag].mean() < row.ci_high
    assert result.planned.estimate[0] == pytest.approx(pulls[4:20].mean(), abs=0.12)
    fades = result.fades.query("source == 'overall'")
    assert list(fades.direction) == ["attraction", "repulsion"]
    assert np.all((fades.time_constant_ci_low < [1.2, 15]) & (fades.time_constant_ci_high > [1.2, 15]))
    assert "pushed away from the trials" in result.verdict
    assert "the repulsion fades with a time constant" in result.verdict
    assert result.plot(Figure().add_subplot(), "lags").get_xscale() == "log"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"compare": "overall: condition[90 - 20]"}, "'20', '50', '80'"),
        ({"compare": "overall: lag[2]"}, "Raise lags"),
        ({"bias_range": (0, 120)}, "from 0 to 90"),
        ({"bias_range": (40, 10)}, "the smaller first"),
        ({"bias_range": 45}, "smallest and the largest"),
        ({"window": 0}, "window is 0"),
        ({"window": 200}, "to 90"),
        ({"shape": "dog", "width": 200}, "width is 200"),
    ],
)
def test_refusals_say_what_to_give(cued, options, words):
    with pytest.raises(hb.InputError, match=words):
        hb.analyze(cued[0], **options)
