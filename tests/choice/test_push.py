"""The headline, on people who are simulated without the product."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import historybias as hb
from tests.choice.studies import luu_stocker, read
from tests.plain.choice import reports
from validation import choice as validation


def study(participants=6, trials=600, seed=0, **changes):
    return reports(np.random.default_rng(seed), participants, trials, **changes)


def quick_fit(table, **reading):
    return hb.fit_choice(read(table, **reading), "readout", parameters=validation.HELD, starts=1, workers=1)


@pytest.mark.parametrize(
    "case",
    [
        {},
        {"memory": 0, "motor": 0},
        {"cardinal": 2, "side": 3},
        {"late_cardinal": -2, "criterion": 3},
        {"gain": 0.4, "lapse": 0.05, "outlier": 0.02},
        {"jitter": 3},
        {"scale_end": 21},
        {"scale_end": 21, "push": 3},
        {"push": 3},
        {"push": -4},
    ],
)
def test_the_push_is_recovered(case):
    row = quick_fit(study(2, 8000, **case)).summary.iloc[0]
    assert row["push"] == pytest.approx(case.get("push", 0), abs=0.5)
    assert row["near_bias"] - row["selection_bias"] == pytest.approx(case.get("push", 0), abs=0.7)


@pytest.mark.parametrize("push", [0, 3, -4])
def test_the_push_is_recovered_without_choices(push):
    fit = quick_fit(study(6, 2500, push=push), choice=None)
    assert fit.summary["push"].item() == pytest.approx(push, abs=0.8)
    assert fit.summary["push_found"].item() == bool(push)
    assert fit.psychometric.empty


@pytest.mark.parametrize("push", [0, 3])
def test_with_feedback_the_push_is_that_of_correct_trials(push):
    table = study(2, 8000, push=push)
    corrected = table["choice"] != table["feedback"]
    table.loc[corrected, "response"] = table["feedback"] * (5 + table["response"].abs() / 4)
    assert quick_fit(table, feedback="feedback").summary["push"].item() == pytest.approx(push, abs=0.5)


def test_intervals_from_trials_cover():
    table = quick_fit(study(100, 400, push=2)).participant_pushes.query("condition == 'all'")
    z = (table["push"] - 2) / table["standard_error"]
    assert abs(z.mean()) < 0.35
    assert z.std() == pytest.approx(1, abs=0.2)


def test_selection_is_not_called_a_bias_and_a_cardinal_bias_is_no_evidence():
    fit = hb.fit_choice(read(study(trials=900, early_cardinal=3)), "all", folds=0, starts=4)
    assert fit.summary["near_bias"].item() > 4
    assert fit.verdict.startswith("Estimates show no clear push")
    assert fit.comparison["model"][0] != "unconditioned"
    assert "no evidence about the choice" in fit.verdict
    assert "clearly worse" not in fit.verdict
    assert "reversed" not in fit.verdict
    assert np.isnan(fit.summary["crossover"].item())


def test_the_push_does_not_depend_on_the_observers_or_their_form():
    trials = read(study(2, push=3))
    fits = (
        hb.fit_choice(trials, starts=2),
        hb.fit_choice(trials, "readout", congruent_only=True, starts=2, seed=5),
    )
    pd.testing.assert_frame_equal(*(fit.pushes for fit in fits))


def test_a_crossover_is_named_when_the_data_establish_one():
    fit = quick_fit(study(push=3, gain=0.7))
    assert fit.summary["crossover"].item() == pytest.approx(11.5, abs=1.5)
    assert "reversed" in fit.verdict


@pytest.mark.parametrize("case", [{"sigmas": (3,), "sigma_growth": 0.11}, {"repulsion": 4}])
def test_noise_or_bias_that_changes_near_the_boundary_makes_no_push(case):
    fit = quick_fit(study(6, 1200, memory=0, motor=4, **case))
    assert not fit.summary["push_found"].item()


@pytest.mark.parametrize("name", validation.HARD_CASES)
def test_a_large_study_finds_no_push_in_noise_that_is_not_normal(name):
    row = quick_fit(study(3, 9000, **validation.HARD_CASES[name])).summary.iloc[0]
    assert not row["push_found"]
    assert row["push_ci_high"] - row["push_ci_low"] < 1.5


def test_a_push_of_one_degree_is_found_in_such_noise():
    row = quick_fit(study(3, 9000, push=1, variability=0.5, step=7)).summary.iloc[0]
    assert 0 < row["push_ci_low"] < 1 < row["push_ci_high"]


def test_no_number_of_participants_averages_away_what_the_model_may_miss():
    fit = quick_fit(study(60, 300, sigmas=(6, 6)))
    each = fit.participant_pushes.pivot(index="participant", columns="condition", values="push")
    for row, values in ((fit.pushes.iloc[0], each["all"]), (fit.contrasts.iloc[0], each["1"] - each["0"])):
        error = (row["ci_high"] - row["ci_low"]) / 2 / 1.96
        assert error**2 - values.sem() ** 2 > (0.03 * 7) ** 2


@pytest.mark.parametrize("push", [0, 1.5])
def test_a_small_push_toward_a_given_answer_is_measured(push):
    table = study(2, 3000)
    table = table.assign(response=table["response"] + push * table["feedback"])
    fit = hb.fit_choice(read(table, choice="feedback"), "readout", True, parameters=validation.HELD, starts=1)
    low, high = fit.summary.iloc[0][["push_ci_low", "push_ci_high"]]
    assert push - 1 < low < push < high < push + 1


def test_reports_on_a_coarse_scale_make_no_push():
    table = study(2, 8000)
    assert quick_fit(table.assign(response=table["response"].round(-1))).summary[
        "push"
    ].item() == pytest.approx(0, abs=0.6)


def test_a_design_that_cannot_measure_the_push_finds_none():
    table = study(8, 2000).query("stimulus.abs() == 12")
    fit = hb.fit_choice(read(table, choice="feedback"), "readout", True, parameters=validation.HELD, starts=1)
    assert not fit.summary["push_found"].item()
    assert fit.summary["push_ci_high"].item() - fit.summary["push_ci_low"].item() > 10


def test_a_condition_named_all_is_not_the_mean():
    table = study(1, 2400, sigmas=(6, 6), push=(0, 4)).replace({"condition": {0: "all", 1: "some"}})
    pushes = quick_fit(table).pushes.set_index("condition")["push"]
    assert dict(pushes) == pytest.approx({"all": 2, "all (condition)": 0, "some": 4}, abs=1)


def test_one_degenerate_participant_does_not_sway_the_group():
    table = study(7)
    odd = table["participant"] == 7
    table.loc[odd, "response"] = 20 * table["choice"] + table["response"] / 10
    fit = quick_fit(table)
    assert fit.summary["push"].item() == pytest.approx(
        quick_fit(table[~odd]).summary["push"].item(), abs=1e-9
    )
    assert "leaves out participant 7" in fit.notes[0]


def test_keeping_only_correct_trials_makes_no_push():
    fit = quick_fit(study(6, 3000), where="choice == feedback")
    assert fit.summary["push"].item() == pytest.approx(0, abs=0.6)
    assert any("Only correct trials" in note for note in fit.notes)


def test_contrasts_find_the_factor_that_changes_the_push():
    table = study(trials=1600, sigmas=(5, 5, 8, 8), push=(1, 4, 1, 4))
    table = table.assign(noise=table["condition"] // 2, task=np.where(table["condition"] % 2, "b", "a"))
    fit = quick_fit(table, condition=["noise", "task"])
    rows = fit.contrasts.set_index("factor")
    assert list(rows["difference"]) == pytest.approx([0, 3], abs=0.8)
    assert rows["p_value"]["task"] < 0.01 < 0.05 < rows["p_value"]["noise"]
    assert "differed by task (b minus a" in fit.verdict


def test_groups_of_people_are_contrasted_by_welchs_test():

    table = pd.concat(
        [study(4), study(5, seed=1, push=3).assign(condition=1).eval("participant = participant + 4")]
    )
    fit = quick_fit(table)
    own = fit.participant_summary["push"]
    assert fit.contrasts["p_value"].item() == pytest.approx(
        stats.ttest_ind(own[:4], own[4:], equal_var=False).pvalue
    )


def test_a_given_answer_pushes_about_as_much_as_an_own_choice(public_data):
    trials = {str(number): luu_stocker(public_data, number) for number in (2, 3)}
    fit = hb.fit_choice(trials, "readout", "3", parameters=validation.HELD, starts=1)
    assert list(fit.summary["push"]) == pytest.approx([6.4, 6.0], abs=0.8)
    assert "experiment" in set(fit.contrasts["factor"])


def test_few_trials_in_each_condition_make_no_push():
    row = quick_fit(study(40, 180, sigmas=(4, 4, 4), memory=0, motor=1)).summary.iloc[0]
    assert abs(row["push"]) < 0.75
    assert not row["push_found"]
