from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import historybias as hb
from historybias.observers.shapes import dovm


def study(amplitude, participants=16, trials=400, inducer_amplitude=0.0, **options):
    """Errors drawn to the previous stimulus by `amplitude(table)`, made without the product's observers."""
    rng, size = np.random.default_rng(0), participants * trials
    table = pd.DataFrame(
        {"who": np.repeat(np.arange(participants), trials), "ori": rng.uniform(0, 180, size)}
    )
    table["group"] = np.where(table.who % 2, "patient", "control")
    table["age"] = 20.0 + 3 * table.who
    table["task"] = rng.choice(["a", "b"], size)
    table["delay"] = rng.uniform(0, 4, size)
    table["other"] = rng.uniform(0, 180, size)
    pull = amplitude(table) * dovm(np.deg2rad(2 * (np.roll(table.ori, 1) - table.ori)), 3)
    pull += inducer_amplitude * dovm(np.deg2rad(2 * (table.other - table.ori)), 3)
    table["resp"] = (table.ori + pull + rng.normal(0, 6, size)) % 180
    return hb.read_trials(table, stimulus="ori", response="resp", participant="who", period=180, **options)


def overall(table, *index):
    return table[table.source == "overall"].set_index(list(index))


def test_opposite_effects_in_interleaved_conditions():
    result = hb.analyze(study(lambda t: np.where(t.task == "a", 3, -3), condition="task"))
    assert overall(result.conditions, "level").amplitude.to_dict() == pytest.approx(
        {"a": 3, "b": -3}, abs=0.6
    )
    contrast = overall(result.contrasts, "contrast").loc["b - a"]
    assert contrast.ci_low < -6 < contrast.ci_high < -4
    assert contrast.p_value == pytest.approx(3 * contrast.p_uncorrected, rel=1e-3)
    assert "differs by task" in result.verdict


def test_naming_a_condition_leaves_the_headline_alone():
    with_it, without = (hb.analyze(study(lambda t: 2, **options)) for options in ({"condition": "task"}, {}))
    pd.testing.assert_frame_equal(with_it.effects, without.effects)
    assert "No difference between conditions was found" in with_it.verdict


def test_a_group_by_a_condition():
    trials = study(lambda t: 1 + 4 * ((t.group == "patient") & (t.task == "b")), condition=["group", "task"])
    result = hb.analyze(trials)
    differences = overall(result.contrasts, "factor").difference.to_dict()
    assert differences == pytest.approx({"group": 2, "task": 2, "group x task": 4}, abs=1.2)
    cell = overall(result.conditions, "level").loc["patient / b"]
    assert (cell.amplitude, cell.n_participants) == pytest.approx((5, 8), abs=0.8)


def test_the_previous_trials_condition_and_the_transition():
    trials = study(lambda t: 4 * (np.roll(t.task, 1) == "a") * (t.task == "a"), condition="task")
    previous = overall(hb.analyze(trials, by="previous").conditions, "level").amplitude
    assert previous.to_dict() == pytest.approx({"a": 2, "b": 0}, abs=0.6)
    cells = overall(hb.analyze(trials, by="transition").conditions, "level").amplitude
    assert cells[["a / a", "a / b", "b / a", "b / b"]].tolist() == pytest.approx([4, 0, 0, 0], abs=0.9)


def test_a_condition_that_one_participant_lacks():
    trials = study(lambda t: 2, condition="task")
    table = trials.table.copy()
    table.loc[table.participant == "0", "condition"] = "a"
    levels = overall(hb.analyze(replace(trials, table=table)).conditions, "level")
    assert levels.n_participants.to_dict() == {"a": 16, "b": 15}


@pytest.mark.parametrize(
    ("moderator", "by", "amplitude", "change"),
    [
        ("delay", "current", lambda t: t.delay, 1.0),
        ("delay", "previous", lambda t: np.roll(t.delay, 1), 1.0),
        ("age", "current", lambda t: t.age / 10, 0.1),
    ],
)
def test_moderators(moderator, by, amplitude, change):
    trend = hb.analyze(study(amplitude, moderator=moderator), by=by).moderators.iloc[0]
    assert 0 < trend.ci_low < change < trend.ci_high


@pytest.mark.parametrize(
    ("condition", "note"), [("who < 1", "could be tested for"), ("who < 99", "nothing to compare")]
)
def test_a_comparison_that_cannot_be_made_is_named(condition, note):
    result = hb.analyze(study(lambda t: 2, trials=100, condition=condition))
    assert result.contrasts.empty
    assert note in " ".join(result.notes)


def test_an_inducer_pulls_on_its_own_trial_only():
    trials = study(lambda t: 2, inducer_amplitude=-3, inducer="other")
    result = hb.analyze(trials)
    now, earlier = result.effects.iloc[-1], hb.analyze(trials, inducer_lag=1).effects.iloc[-1]
    assert (now.source, now.lag, now.amplitude) == ("other", 0, pytest.approx(-3, abs=0.4))
    assert earlier.ci_low < 0 < earlier.ci_high
    assert "pushed away from other" in result.verdict


def test_an_inducer_tied_to_the_stimulus_cannot_be_measured():
    result = hb.analyze(study(lambda t: 2, inducer="(ori + 30)"))
    assert np.isnan(result.effects.amplitude.iloc[-1])
    assert "cannot measure a pull" in result.verdict


def test_an_inert_inducer_is_not_blamed_for_its_neighbours_pull():
    trials = study(
        lambda t: 0, participants=40, inducer_amplitude=3, inducer=["other", "other + 10 * delay - 20"]
    )
    real, inert = hb.analyze(trials).effects.iloc[-2:].itertuples()
    assert real.amplitude == pytest.approx(3, abs=0.5)
    assert inert.p_value > 0.01


def test_a_probe_that_starts_at_the_previous_response_cannot_be_measured():
    trials = study(lambda t: 3, inducer="other")
    trials.table["inducer_1"] = np.roll(trials.values("response"), 1)
    assert np.isnan(hb.analyze(trials).effects.amplitude.iloc[-1])


def test_confident_people_do_not_make_a_trend_with_confidence():
    trials = study(lambda t: t.who / 10, participants=60, moderator="round((who / 20 + delay / 2) * 0.8)")
    assert hb.analyze(trials).moderators.p_value.min() > 0.01


@pytest.mark.parametrize(
    ("read", "options", "message"),
    [
        ({"condition": "group"}, {"by": "previous"}, "changes within participants"),
        ({"condition": "task"}, {"method": "sheehan2023"}, "has no conditions"),
        ({"condition": ["who", "task", "group"]}, {"by": "transition"}, "the limit is 64"),
    ],
)
def test_refusals(read, options, message):
    with pytest.raises(hb.InputError, match=message):
        hb.analyze(study(lambda t: 0, trials=40, **read), **options)
