from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import historybias as hb
from historybias.choice.analysis import compare
from tests.choice.studies import MODELS, read, simulated
from validation import choice as validation

MEASURES = ["sigma_0", "sigma_6", "sigma_18", "memory_sd", "motor_sd", "prior_width"]


@pytest.fixture(scope="module")
def table():
    return simulated(participants=2)


@pytest.fixture(scope="module")
def fit(table):
    return hb.fit_choice(read(table))


def test_parameters_and_observers_are_recovered_and_intervals_cover():
    cases = [(design, model) for design in validation.DESIGNS for model in MODELS]
    rows = pd.concat(validation.recover(*case, seed) for seed, case in enumerate(cases))
    measured = rows[rows["status"] != "not identified"]
    assert measured["truth"].between(measured["ci_low"], measured["ci_high"]).mean() > 0.85
    lengths = measured[measured["parameter"].isin(MEASURES)]
    assert (lengths["estimate"] / lengths["truth"] - 1).abs().median() < 0.06
    assert (rows.groupby("seed")[["aic", "bic", "cv_nll"]].first().mean() > 0.85).all()


@pytest.mark.parametrize("name", ["sigma_6", "motor_sd", "prior_width"])
def test_fixing_a_parameter_at_its_intervals_end_costs_half_the_chi_square(table, fit, name):
    trials = read(table, where="participant == 1")
    row = fit.parameters.query("participant == '1' and parameter == @name").iloc[0]
    for end in row[["ci_low", "ci_high"]]:
        fixed = hb.fit_choice(trials, parameters={name: end}, starts=4).participants.iloc[0]
        assert (fixed[name], fixed["n_params"]) == (end, 8)
        assert fixed["nll"] - fit.participants["nll"][0] == pytest.approx(3.841 / 2, abs=0.15)


def test_a_pair_bounds_a_parameter_and_the_bound_is_marked(table):
    fit = hb.fit_choice(read(table), parameters={"prior_width": (10, 20), "sigma": (1, 30)})
    assert list(fit.participants["prior_width"]) == [20, 20]
    assert (
        fit.participants[["at_bound", "not_identified"]]
        .map(lambda names: "prior_width" in names)
        .all(axis=None)
    )
    assert set(fit.parameters.query("parameter == 'sigma_6'")["upper_bound"]) == {30}


def test_the_criteria_are_those_of_the_fitted_observer(table, fit):
    row = fit.participants.iloc[1]
    assert fit.observer(2).nll(read(table))["nll"][1] == pytest.approx(row["nll"], abs=1e-4)
    assert row["aic"] == pytest.approx(2 * row["nll"] + 18)
    assert row["bic"] == pytest.approx(2 * row["nll"] + 9 * np.log(900))
    assert list(compare(read(table), "self-consistent")["aic"]) == pytest.approx(
        fit.participants["aic"], abs=0.05
    )


def test_cross_validation_costs_about_a_nat_for_each_parameter():
    fits = hb.fit_choice(read(simulated(participants=6)), folds=10, starts=4).participants
    assert (fits["cv_nll"] - fits["nll"]).mean() == pytest.approx(9, abs=3)


@pytest.mark.parametrize("factor", [np.pi / 180, 1000])
def test_units_only_rescale_the_fit(table, fit, factor):
    scaled = table.assign(stimulus=table["stimulus"] * factor, response=table["response"] * factor)
    rescaled = hb.fit_choice(read(scaled, 180 * factor))
    other, spread = rescaled.participants, rescaled.observer(2).predict([3 * factor])["sd_cw"]
    np.testing.assert_allclose(spread / factor, fit.observer(2).predict([3])["sd_cw"], rtol=0.01)
    np.testing.assert_allclose(other[MEASURES] / factor, fit.participants[MEASURES], rtol=0.01)
    np.testing.assert_allclose(other["nll"] - 900 * np.log(factor), fit.participants["nll"], atol=0.01)


def test_absolute_angles_labels_mirroring_and_row_order_change_nothing(table, fit):
    boundary = np.random.default_rng(0).uniform(0, 180, len(table))
    absolute = table.assign(
        boundary=boundary,
        stimulus=(boundary - table["stimulus"]) % 180,
        response=(boundary - table["response"]) % 180,
        choice=np.where(table["choice"] > 0, "left", "right"),
    )
    other = hb.fit_choice(read(absolute.sample(frac=1, random_state=0), boundary="boundary"))
    np.testing.assert_allclose(other.participants["nll"], fit.participants["nll"], atol=0.01)
    pd.testing.assert_frame_equal(other.summary, fit.summary, atol=0.01)


def test_a_linear_feature_on_a_log_scale_is_fitted_in_log_units(table, fit):
    durations = table.assign(
        standard=2.0, **{name: 2 * np.exp(table[name] / 50) for name in ("stimulus", "response")}
    )
    other = hb.fit_choice(read(durations, "linear", log=True, boundary="standard"))
    np.testing.assert_allclose(other.participants[MEASURES] * 50, fit.participants[MEASURES], rtol=0.1)
    assert "log units" in other.verdict


def test_estimates_that_wrap_round_the_circle_stay_with_their_stimulus():
    observer = hb.ChoiceObserver(sigma={"a": 10}, motor_sd=6, prior_width=120)
    study = hb.simulate(observer, 1, 1500, seed=0, stimulus_range=(-80, 80))
    assert (study.table["stimulus"] * study.table["response"] < -5000).sum() > 5
    row = hb.fit_choice(study).participants.iloc[0]
    assert row["outlier"] < 0.008
    assert row["sigma_a"] == pytest.approx(10, rel=0.15)


def test_no_condition_gives_one_sigma_and_a_missing_level_gives_none(table):
    assert "sigma" in hb.fit_choice(read(table, condition=None)).participants
    fits = hb.fit_choice(read(table.query("participant == '2' or condition != '6'"))).participants
    assert list(fits["n_params"]) == [8, 9]
    assert list(fits["sigma_6"].isna()) == [True, False]
    assert list(fits).index("sigma_6") < list(fits).index("nll")


def test_neither_workers_nor_other_participants_change_a_fit(table, fit):
    other = hb.fit_choice(read(table), workers=2)
    for name, frame in fit.tables().items():
        pd.testing.assert_frame_equal(getattr(other, name), frame, check_exact=True)
    alone = hb.fit_choice(read(table, where="participant == 2"))
    assert alone.participants["nll"].item() == fit.participants["nll"][1]


def test_a_given_answer_fixes_memory_noise_and_says_so():
    observer = hb.ChoiceObserver(sigma={"0": 3, "6": 6, "18": 9}, memory_sd=4)
    fit = hb.fit_choice(read(simulated(observer, trials=1800, given=True)), given=True)
    row = fit.participants.iloc[0]
    assert (row["memory_sd"], row["n_params"]) == (0, 8)
    assert row["sigma_0"] == pytest.approx(5, rel=0.1)
    assert any("memory_sd fixed at 0" in note for note in fit.notes)
    assert fit.summary["expected_from"].item() == "fitted noise"


def test_the_preprint_form_has_eight_parameters_and_two_asymptotes():
    observer = hb.ChoiceObserver(lapse=0.15, guess=0.03, motor_sd=0.75, outlier=0)
    row = hb.fit_choice(read(simulated(observer, trials=1800)), preprint=True).participants.iloc[0]
    assert (row["n_params"], row["motor_sd"]) == (8, 0.75)
    assert list(row[["lapse", "guess"]]) == pytest.approx([0.15, 0.03], abs=0.03)


def test_congruent_only_recovers_the_observer_and_counts_what_it_left_out():
    table = simulated(hb.ChoiceObserver(motor_sd=5), trials=3600)
    fit = hb.fit_choice(read(table), congruent_only=True)
    dropped = (table["choice"] * table["response"] < 0).sum()
    assert fit.left_out["rows"].item() == fit.summary["n_incongruent"].item() == dropped
    assert fit.participants["n_trials"].item() == 3600 - dropped
    assert fit.participants["motor_sd"].item() == pytest.approx(5, rel=0.1)


def pushed(recalled, sd, push=(0, 15), gain=(0.2, 2)):
    return gain * recalled + push


def test_an_estimator_alone_makes_an_observer_that_simulates_fits_and_wins():
    truth = {"push": 4, "gain": 0.8}
    trials = read(simulated(hb.ChoiceObserver(pushed, extra=truth), trials=1800))
    fit = hb.fit_choice(trials, ["self-consistent", pushed])
    assert fit.comparison["model"][0] == "pushed"
    assert fit.observer(1, pushed).extra == pytest.approx(truth, rel=0.2)
    assert fit.score(trials, model=pushed).participants["nll"].item() == pytest.approx(
        fit.comparison["nll"][0]
    )


def test_starts_that_end_in_different_optima_are_marked(table):
    def wavy(recalled, sd, phase=(0, 40)):
        return recalled + 3 * np.sin(phase) - phase / 4

    fit = hb.fit_choice(read(table, where="participant == 1"), wavy)
    assert fit.participants["starts_disagree"].item()
    assert "starts disagree" in fit.notes[-1]


def test_a_joint_fit_shares_what_it_is_told_to_and_finds_only_the_real_difference():
    first = hb.ChoiceObserver()
    experiments = {
        "wide": read(simulated(first, trials=1800)),
        "narrow": read(simulated(replace(first, prior_width=18), trials=1800, seed=1, given=True)),
    }
    fit = hb.fit_choice(experiments, given="narrow", shared="all", differs=["prior_width", "motor_sd"])
    row, tests = fit.participants.iloc[0], fit.differences.set_index("parameter")
    assert row["n_params"] == 11
    assert list(row[["prior_width_wide", "prior_width_narrow", "memory_sd"]]) == pytest.approx(
        [30, 18, 5], rel=0.15
    )
    assert tests["p_value"]["prior_width"] < 1e-6 < 0.05 < tests["p_value"]["motor_sd"]
    parts = [
        fit.observer(1, experiment=name).nll(trials, name == "narrow") for name, trials in experiments.items()
    ]
    assert pd.concat(parts)["nll"].sum() == pytest.approx(row["nll"])
    assert list(fit.summary["expected_from"]) == ["", "own choices"]


def test_a_joint_fit_that_shares_nothing_is_the_separate_fits(table, fit):
    joint = hb.fit_choice({"a": read(table), "b": read(table, where="participant == 1")})
    assert list(joint.participants["nll"]) == pytest.approx(fit.participants["nll"] * [2, 1], abs=0.05)


def test_scoring_matches_participants_by_name_and_fits_nothing(fit):
    other = read(simulated(participants=3, seed=5))
    scored = fit.score(other)
    assert list(scored.participants["nll"]) == pytest.approx(
        [fit.observer(i + 1).nll(other)["nll"][i] for i in (0, 1)]
    )
    assert list(scored.failures["reason"]) == ["Participant 3 has no fitted observer."]
    assert "without refitting" in scored.verdict


def test_a_level_that_the_first_participant_lacks_keeps_its_place(table):
    fit = hb.fit_choice(read(table.query("participant != '1' or condition != '6'")), starts=2)
    for shown in (fit.participants, fit.marked("self-consistent")):
        assert [name for name in shown if name in MEASURES] == MEASURES


def test_a_level_given_as_a_float_matches_the_one_that_was_read(table):
    trials = read(table.assign(condition=1 / 3))
    by_level, plain = hb.ChoiceObserver(sigma={1 / 3: 5.0}), hb.ChoiceObserver(sigma=5.0)
    pd.testing.assert_frame_equal(by_level.nll(trials), plain.nll(trials))


def test_scoring_several_experiments_at_once_is_refused(table, fit):
    with pytest.raises(hb.InputError, match="come from read_trials"):
        fit.score({"a": read(table), "b": read(table)})


def test_a_condition_named_like_a_parameters_ending_changes_nothing(table):
    def lopsided(name, **options):
        mine = table.query("participant == '1'").replace({"condition": {"6": name}})
        return hb.fit_choice(
            read(mine), lopsided=True, parameters={"prior_width_ccw": 15}, starts=2, **options
        )

    assert lopsided("ccw").comparison["nll"].item() == pytest.approx(lopsided("cw").comparison["nll"].item())
    with pytest.raises(hb.InputError, match="Rename that condition"):
        lopsided("ccw", differs="prior_width")


@pytest.mark.parametrize(
    "change", [{"lapse": 5}, {"motor_sd": 0}, {"sigma_6": -1}, {"prior_width": (10, 20)}]
)
def test_scoring_refuses_an_impossible_value(table, fit, change):
    with pytest.raises(hb.InputError, match=next(iter(change))):
        fit.score(read(table), parameters=change)
