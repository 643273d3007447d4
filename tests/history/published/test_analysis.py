from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import historybias as hb
from historybias.history.published.analysis import participant_amplitudes, published_tables
from historybias.history.published.preparation import harmonic_bias, trimmed
from historybias.trials.space import Space
from tests.plain import published as plain

UNIFORM = {"cardinal_bias": 0, "oblique_effect": 0}


def tables(trials, lags=1, **options):
    return published_tables(trials, lags, np.random.default_rng(0), **options)


def pooled(found, order="previous"):
    """Independent dS and dR, then joint dS and dR."""
    return found["fits"].query("pooled and order == @order and lag == 1").amplitude.to_numpy()


@pytest.fixture(scope="module")
def study():
    return hb.simulate(hb.HistoryObserver(prior="response", repulsion=6), participants=4, trials=600, seed=0)


# The third row's joint fit and the last row's dS are the literal version's: see the next test.
@pytest.mark.parametrize(
    ("observer", "raw", "corrected", "joint", "following"),
    [
        ({"prior": "none", **UNIFORM}, (0.1, 0.1), (0.1, 0.1), (0.0, 0.1), (0.0, 0.0)),
        ({"prior": "stimulus", **UNIFORM}, (7.8, 6.2), (7.8, 6.2), (8.4, -1.0), (-0.1, -0.1)),
        ({"prior": "response", **UNIFORM}, (6.3, 7.8), (6.2, 7.8), (-1.0, 8.5), (-0.1, 4.6)),
        ({"prior": "none"}, (0.0, 2.4), (0.0, -0.2), (0.1, -0.1), (0.0, 0.0)),
        ({"prior": "stimulus"}, (7.1, 7.2), (7.1, 5.0), (8.4, -2.1), (0.0, 0.0)),
        ({"prior": "response"}, (5.1, 9.3), (5.1, 6.6), (0.8, 6.3), (0.1, 3.0)),
        ({"prior": "response", "repulsion": 6}, (-1.6, 5.4), (-1.6, 2.6), (-4.3, 5.5), (0.2, 2.8)),
    ],
)
def test_pooled_fits_match_the_reference_values(observer, raw, corrected, joint, following):
    trials = hb.simulate(hb.HistoryObserver(**observer), participants=1, trials=300_000, seed=0)
    found = tables(trials, harmonics=3)
    # Both sides carry simulation error of up to about 0.2.
    np.testing.assert_allclose(participant_amplitudes(trials, correct="none")[0, :2], raw, atol=0.35)
    np.testing.assert_allclose(pooled(found), corrected + joint, atol=0.35)
    np.testing.assert_allclose(pooled(found, "next")[:2], following, atol=0.35)
    np.testing.assert_allclose(pooled(found, "shuffled")[:2], 0, atol=0.35)


@pytest.mark.parametrize(
    ("observer", "columns", "start", "elsewhere"),
    [(UNIFORM, slice(2, 4), (0.1, 10, 7.7, 2), (0.1, 7.7)), ({"repulsion": 6}, slice(1), (1.1, 10), (1.1,))],
)
def test_where_a_local_search_stops_elsewhere_ours_fits_better(observer, columns, start, elsewhere):
    trials = hb.simulate(hb.HistoryObserver("response", **observer), participants=1, trials=60_000, seed=1)
    s, r = trials.values("stimulus"), trials.values("response")
    errors = plain.wrap(r - s)
    errors = plain.wrap(errors - plain.bias(s, errors, 3))[1:]
    distances = [plain.wrap(s[:-1] - s[1:]), plain.wrap(r[:-1] - s[1:])][: len(elsewhere)]
    local, best = plain.fit(distances, errors, starts=[start]), plain.fit(distances, errors)
    np.testing.assert_allclose(local[::2], elsewhere, atol=0.6)
    assert plain.squares(best, distances, errors) < plain.squares(local, distances, errors) - 0.1
    np.testing.assert_allclose(participant_amplitudes(trials, 3)[0, columns], best[::2], atol=0.01)


def test_pooled_fits_of_the_papers_data_match_the_reference_values(public_data):
    source = public_data / "sheehan2023" / "task_events_local_v9.csv"
    found = tables(
        hb.read_trials(
            source, stimulus="correctAngle", response="respAngle", participant="subject", period=180
        )
    )
    np.testing.assert_allclose(pooled(found), [2.65, 3.36, -0.45, 3.49], atol=0.006)
    fits = found["fits"].query("pooled and order == 'previous'")
    assert list(fits.at_bound) == [True, True, False, False]
    assert set(fits.n_trials) == {6822}


@pytest.mark.filterwarnings("ignore:Precision loss")
@pytest.mark.parametrize("correct", ["errors", "responses", "none"])
def test_each_participants_joint_fits_match_the_literal_version(correct):
    # Only where the effects are clear does the literal version's one start reach the optimum.
    trials = hb.simulate(hb.HistoryObserver("response", repulsion=6), participants=2, trials=4000, seed=0)
    theirs = plain.analyze(trials.table, correct=correct)[0].query("order == 'previous' and fit == 'joint'")
    both = theirs.merge(
        tables(trials, correct=correct)["fits"], on=["participant", "order", "fit", "against"]
    )
    assert len(both) == 4
    np.testing.assert_allclose(both.amplitude_x, both.amplitude_y, atol=0.01)


def test_one_participant_has_the_literal_curves_and_no_test():
    trials = hb.simulate(hb.HistoryObserver(prior="stimulus"), participants=1, trials=500, seed=2)
    found, literal = tables(trials, correct="responses"), plain.analyze(trials.table, correct="responses")[1]
    for (order, against), curve in found["curves"].query("order != 'shuffled'").groupby(["order", "against"]):
        np.testing.assert_allclose(curve["mean"], literal["1", order, against], atol=1e-6)
    assert found["effects"].amplitude.notna().all()
    assert found["effects"][["ci_low", "p_value"]].isna().all(axis=None)


def test_tests_are_t_tests_on_participants_amplitudes(study):
    found = tables(study)
    amplitudes = found["participants"].pivot(index="participant", columns="source", values="amplitude")
    for effect in found["effects"].itertuples():
        expected = stats.ttest_1samp(amplitudes[effect.source], 0)
        assert (effect.p_value, effect.ci_low, effect.ci_high) == pytest.approx(
            (expected.pvalue, *expected.confidence_interval())
        )
    paired = found["tests"].set_index("test").loc["response - stimulus"]
    assert paired.p_value == pytest.approx(stats.ttest_rel(amplitudes.response, amplitudes.stimulus).pvalue)
    assert paired.difference > 0


def test_lean_and_more_lags_change_nothing_at_lag_one(study):
    one, three, lean = tables(study, bootstrap=3), tables(study, 3, bootstrap=3), tables(study, lean=True)
    assert list(lean) == ["effects", "tests"]
    for name, table in one.items():
        pd.testing.assert_frame_equal(table, three[name].head(len(table)))
        pd.testing.assert_frame_equal(table, lean.get(name, table))


def test_an_effect_at_lag_two_is_found_there():
    trials = hb.simulate(hb.CurveObserver(noise_sd=3), participants=6, trials=400, seed=3)
    table = trials.table
    pull = plain.dovm(plain.wrap(table.groupby("run").stimulus.shift(2) - table.stimulus), 5, 2).fillna(0)
    effects = tables(replace(trials, table=table.assign(response=table.response + pull)), 3)["effects"]
    np.testing.assert_allclose(effects.query("source == 'overall'").amplitude, [0, 5, 0], atol=0.9)


def test_units_scale_the_amplitudes_and_their_bounds(study):
    table = study.table.assign(
        stimulus=study.table.stimulus / 90 * np.pi, response=study.table.response / 90 * np.pi
    )
    in_radians = participant_amplitudes(replace(study, table=table, space=Space(2 * np.pi)))
    np.testing.assert_allclose(in_radians * 90 / np.pi, participant_amplitudes(study), atol=1e-6)


def test_surrogates_spread_as_participants_of_360_trials_do():
    trials = hb.simulate(hb.HistoryObserver(prior="response"), participants=150, trials=360, seed=4)
    found = tables(trials, bootstrap=300)
    chosen = "order == 'previous' and fit == 'independent' and against == 'response'"
    surrogates, people = found["bootstrap"].query(chosen), found["fits"].query(chosen + " and not pooled")
    assert len(surrogates) == 300
    assert surrogates.amplitude.mean() == pytest.approx(people.amplitude.mean(), abs=0.2)
    assert surrogates.amplitude.std() == pytest.approx(people.amplitude.std(), rel=0.2)


@pytest.mark.parametrize("levels", [2, 5, 12, 1000])
def test_correction_is_least_squares_even_with_few_stimuli(levels):
    rng = np.random.default_rng(5)
    stimulus, errors = rng.integers(0, levels, 400) * 180 / levels, rng.normal(2, 10, 400)
    errors[::7] = np.nan
    ours = harmonic_bias(np.radians(2 * stimulus), errors, np.array([0, 150, 400]), 6)
    for rows in np.split(np.arange(400), [150]):
        rows = rows[~np.isnan(errors[rows])]
        np.testing.assert_allclose(ours[rows], plain.bias(stimulus[rows], errors[rows], 6), atol=1e-6)


def test_trimming_is_within_participant():
    usual = np.tile([-1.0, 1.0], 20)
    errors, person = np.concatenate([usual, [4.1, 30, np.nan], usual * 30]), np.repeat([0, 1], [43, 40])
    assert list(np.flatnonzero(trimmed(errors, person, "sd"))) == [41]
    assert list(np.flatnonzero(trimmed(errors, person, "iqr"))) == [40, 41]


def test_every_row_is_analysed_or_counted():
    trials = hb.simulate(
        hb.CurveObserver(guess_rate=0.05, missing_rate=0.1), participants=3, trials=200, blocks=2, seed=6
    )
    found = tables(replace(trials, table=trials.table.assign(selected=trials.table.index >= 190)), trim="sd")
    assert len(found["left_out"]) == 5
    assert found["left_out"].rows.sum() + found["effects"].n_trials[0] == 600
    assert found["quality"].n_analysed.sum() == found["effects"].n_trials[0]
    assert list(found["quality"].note) == ["too few trials to fit", "", ""]
    assert set(found["effects"].n_participants) == {2}


def test_two_opposite_stimuli_give_no_stimulus_effect_rather_than_zero():
    trials = hb.simulate(hb.CurveObserver(), participants=3, trials=100, levels=2, seed=7)
    assert list(tables(trials)["effects"].amplitude.isna()) == [True, True, False]


def test_no_error_at_all_gives_no_bias(study):
    effects = tables(replace(study, table=study.table.assign(response=study.table.stimulus)))["effects"]
    assert (effects.amplitude == 0).all()


@pytest.mark.parametrize(
    ("design", "options", "words"),
    [
        ({"period": "linear", "stimulus_range": (1, 2)}, {}, "only for a circular feature"),
        ({"trials": 15}, {}, "more than 15 usable trials"),
        ({"blocks": 50}, {"lags": 2}, "another trial 2 before"),
        ({}, {"harmonics": 0}, "harmonics is 0"),
        ({}, {"shape": "sine"}, "shape is 'sine'"),
        ({}, {"correct": True}, "correct is True"),
        ({}, {"trim": 3}, "trim is 3"),
        ({}, {"bootstrap": 10**9}, "bootstrap is"),
    ],
)
def test_refusals_say_why(design, options, words):
    trials = hb.simulate(hb.CurveObserver(), **{"participants": 2, "trials": 100, "seed": 0, **design})
    with pytest.raises(hb.InputError, match=words):
        tables(trials, **options)


def test_sittings_too_short_for_the_default_method_are_not_taken_for_guesses():
    rng = np.random.default_rng(0)
    stimulus = rng.uniform(0, 180, 280)
    table = pd.DataFrame({"s": stimulus, "r": stimulus + rng.normal(0, 5, 280), "p": np.arange(280) // 14})
    trials = hb.read_trials(table, stimulus="s", response="r", participant="p", period=180)
    assert hb.analyze(trials, method="sheehan2023", correct="none").effects.n_participants[0] == 20
