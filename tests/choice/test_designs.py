"""Other labs' designs, and whether an observer describes the data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import historybias as hb
from tests.choice.studies import luu_stocker, read, simulated

QUICK = {"starts": 4, "folds": 0, "workers": 1}


def told_2021(folder, experiment, **options):
    where = f"experiment == {experiment}"
    return read(
        folder / "luu2021" / "trials.csv", response="estimate", condition="noise", where=where, **options
    )


@pytest.mark.parametrize("model", ["self-consistent", "resampling"])
def test_with_feedback_the_generating_observer_wins_and_without_it_none_is_adequate(model):
    trials = hb.simulate(hb.ChoiceObserver(model, feedback=True, ignored=0.1), 1, 2700, seed=0)
    fit = hb.fit_choice(trials, "all", **QUICK)
    assert list(fit.comparison[["model", "adequate"]].iloc[0]) == [model, True]
    assert fit.observer(1).ignored == pytest.approx(0.1, abs=0.06)
    assert fit.observer(1).nll(trials)["nll"].item() == pytest.approx(fit.comparison["nll"][0], abs=0.05)
    blind = hb.fit_choice(replace(trials, table=trials.table.drop(columns="feedback")), "all", **QUICK)
    assert "None of these observers describes the data" in blind.verdict
    assert any("--feedback" in note for note in blind.notes)


@pytest.mark.parametrize("experiment", [1, 2])
def test_no_observer_describes_the_2021_data_without_their_feedback(public_data, experiment):
    fit = hb.fit_choice(told_2021(public_data, experiment), "all", **QUICK)
    assert not fit.comparison["adequate"].any()
    assert "after an error" in fit.verdict


def test_a_small_miss_passes_however_many_trials_show_it():
    table = simulated(trials=36_000)
    for side_bias, adequate in ((0.7, True), (4, False)):
        shifted = table.assign(stimulus=table["stimulus"] - side_bias)
        fit = hb.fit_choice(read(shifted), lopsided=False, **QUICK)
        row = fit.adequacy.set_index("check").loc["choices"]
        assert (row["p_value"] < 0.001, row["adequate"], fit.comparison["adequate"].item()) == (
            True,
            adequate,
            adequate,
        )
    assert "are clockwise where it predicts" in row["worst"]


def test_without_choices_the_observer_is_recovered():
    fit = hb.fit_choice(
        read(simulated(trials=3600), choice=None), ["self-consistent", "unconditioned"], **QUICK
    )
    assert list(fit.comparison["adequate"]) == [True, False]
    assert fit.observer(1).prior_width == pytest.approx(30, rel=0.15)


def test_a_lopsided_range_gets_a_prior_width_for_each_side():
    observer = hb.ChoiceObserver(prior_width=32, prior_width_ccw=14)
    trials = hb.simulate(observer, 1, 2700, seed=0, stimulus_range=(-12, 30))
    fit = hb.fit_choice(trials, **QUICK)
    assert list(fit.participants[["prior_width", "prior_width_ccw"]].iloc[0]) == pytest.approx(
        [32, 14], rel=0.12
    )
    assert np.trapezoid(fit.priors["density"], fit.priors["stimulus"]) == pytest.approx(1, abs=0.01)
    assert "prior_width_ccw" not in hb.fit_choice(trials, lopsided=False, **QUICK).participants


def test_history_and_choice_are_recovered_in_one_model():
    truth = {"side_bias": 2, "previous_choice": -1.5, "previous_estimate": 2.5}
    observer = hb.ChoiceObserver(**truth, stimulus_bias={"stimulus_sin2": 2})
    rng = np.random.default_rng(0)
    shown = pd.DataFrame({"boundary": rng.uniform(0, 180, 3600), "condition": 6})
    shown["stimulus"] = (shown["boundary"] + rng.integers(-21, 22, 3600)) % 180
    trials = hb.simulate(observer, seed=0, schedule=shown)
    fit = hb.fit_choice(trials, biases="all", **QUICK)
    truth |= {"stimulus_sin2": 2, "stimulus_cos2": 0}
    assert dict(fit.participants[list(truth)].iloc[0]) == pytest.approx(truth, abs=0.6)
    assert dict(fit.biases.set_index("bias")["estimate"][list(truth)]) == pytest.approx(truth, abs=0.7)
    assert "biased away from the previous choice" in fit.verdict
    assert fit.observer(1).nll(trials)["nll"].item() == pytest.approx(fit.comparison["nll"][0], abs=0.01)
    assert fit.score(trials).comparison["nll"][0] == pytest.approx(fit.comparison["nll"][0])


def test_conditions_that_are_not_noise_levels_share_sigma_and_differ_in_what_is_asked():
    table = pd.concat(
        simulated(hb.ChoiceObserver(sigma={"a": 5}, prior_width=width), seed=width).assign(condition=name)
        for name, width in {"wide": 32, "narrow": 18}.items()
    )
    fit = hb.fit_choice(read(table), shared="sigma", differs=["prior_width", "motor_sd"], **QUICK)
    wanted = {"sigma": 5, "prior_width_wide": 32, "prior_width_narrow": 18}
    assert dict(fit.participants[list(wanted)].iloc[0]) == pytest.approx(wanted, rel=0.15)
    assert list(fit.differences["p_value"] < 0.01) == [True, False]
    assert fit.observer(1, condition="narrow").prior_width == fit.participants["prior_width_narrow"].item()
    with pytest.raises(hb.InputError, match="condition is None"):
        fit.observer(1)


def test_compressed_reports_are_fitted():
    table = simulated(participants=2)
    fit = hb.fit_choice(read(table.assign(response=table["response"] * 0.15)), **QUICK)
    assert fit.failures.empty
    assert any("taken as compression" in note for note in fit.notes)


def test_a_constant_boundary_is_an_origin():
    table = simulated()
    moved = table.assign(stimulus=table["stimulus"] + 50, response=table["response"] + 50)
    fits = hb.fit_choice(read(table), **QUICK), hb.fit_choice(read(moved, boundary=50), **QUICK)
    assert fits[0].verdict == fits[1].verdict


def test_the_preprints_form_keeps_its_result(public_data):
    fit = hb.fit_choice(luu_stocker(public_data, 3), "all", True, preprint=True, **QUICK)
    assert fit.comparison["model"][0] == "self-consistent"
    assert fit.comparison["delta_aic"][1] > 1000
    assert set(fit.participants.query("model == 'self-consistent'")["n_params"]) == {8}
