from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import historybias as hb
from historybias.history import design_check
from historybias.observers.shapes import dovm

ATTRACTED = hb.CurveObserver(response_amplitude=4, guess_rate=0.05)
LINE = {"period": "linear", "stimulus_range": (0.5, 2)}


def by_source(result, lag=1):
    return result.effects[result.effects.lag == lag].set_index("source")


def read(stimulus, response, participants, **options):
    who = np.repeat(np.arange(participants), len(stimulus) // participants)
    table = pd.DataFrame({"s": stimulus, "r": response, "who": who})
    return hb.read_trials(table, stimulus="s", response="r", participant="who", **{"period": 180, **options})


def test_both_sources_and_their_width_are_recovered():
    result = hb.analyze(hb.simulate(hb.CurveObserver(-3, 5, width=4, guess_rate=0.1), 100, 400, seed=0))
    effects = by_source(result)
    assert effects.amplitude[["stimulus", "response"]].tolist() == pytest.approx([-3, 5], abs=0.4)
    assert effects.width["response"] == pytest.approx(4, rel=0.2)
    assert effects.slope["response"] == pytest.approx(5 * dovm(np.deg2rad(0.02), 4) / 0.01, rel=0.15)
    assert result.tests.ci_low[0] < 8 < result.tests.ci_high[0]
    people = result.participants[result.participants.source == "response"]
    assert 0.88 <= ((people.ci_low < 5) & (people.ci_high > 5)).mean() <= 0.99
    assert result.verdict.startswith("Reports were drawn toward the previous response")
    assert "and pushed away from the previous stimulus" in result.verdict


def test_a_later_lag_is_found_where_it_is_and_nearer_ones_do_not_leak_into_it():
    trials = hb.simulate(hb.CurveObserver(4), 100, 400, seed=0, sequence="positive")
    stimulus = trials.values("stimulus")
    trials.table["response"] += 2 * dovm(np.deg2rad(2 * (np.roll(stimulus, 3) - stimulus)), 3)
    overall = hb.analyze(trials, lags=3, width=3).effects.query("source == 'overall'")
    assert overall.amplitude.tolist() == pytest.approx([4, 0, 2], abs=0.25)
    # A leak of a tenth of the first lag's pull would be seen.
    assert -0.4 < overall.ci_low.iloc[1] < 0 < overall.ci_high.iloc[1] < 0.4


def test_controls():
    controls = hb.analyze(hb.simulate(hb.HistoryObserver("response"), seed=0), seed=0).controls
    p_values = controls.set_index(["control", "source"]).p_value
    assert p_values["next", "response"] < 0.001
    assert min(p_values["next", "overall"], *p_values["shuffled"], *p_values["distant"]) > 0.005


def test_every_row_is_analysed_or_counted():
    trials = hb.simulate(replace(ATTRACTED, missing_rate=0.2), 8, 150, seed=0, blocks=3)
    guesser = trials.codes("participant") == 2
    trials.table.loc[guesser, "response"] = np.random.default_rng(0).uniform(0, 180, 150)
    result = hb.analyze(trials)
    effects = by_source(result)
    assert result.left_out.rows.sum() + effects.n_trials["overall"] == len(trials)
    assert effects.n_trials["response"] < effects.n_trials["overall"]
    assert effects.n_participants.tolist() == [7, 7, 7]
    assert result.notes == ("Participant 3: left out: responses are unrelated to the stimulus.",)


def test_few_participants_speak_only_for_themselves():
    result = hb.analyze(hb.simulate(ATTRACTED, 1, 3000, seed=0))
    assert result.settings["inference"] == "trials"
    assert "not for people at large" in result.verdict
    assert result.participants.p_value.tolist() == pytest.approx(result.effects.p_value.tolist())


def test_a_coarse_response_scale_does_not_turn_every_error_into_a_guess():
    rng = np.random.default_rng(0)
    stimulus = rng.integers(0, 18, 12_000) * 10.0
    pulled = (
        stimulus + 2 * dovm(np.deg2rad(2 * (np.roll(stimulus, 1) - stimulus)), 3) + rng.normal(0, 5, 12_000)
    )
    result = hb.analyze(read(stimulus, np.round(pulled, -1) % 180, 20))
    assert by_source(result).amplitude["overall"] == pytest.approx(2, abs=0.3)


def test_a_linear_slope_is_recovered_beside_central_tendency():
    rng = np.random.default_rng(0)
    stimulus = rng.uniform(0.5, 2, 8000)
    response = (
        stimulus
        + 0.4 * (1.25 - stimulus)
        + 0.1 * (np.roll(stimulus, 1) - stimulus)
        + rng.normal(0, 0.1, 8000)
    )
    overall = by_source(hb.analyze(read(stimulus, response, 20, period="linear"))).loc["overall"]
    assert overall.slope == pytest.approx(0.1, abs=0.01)
    assert overall.amplitude == pytest.approx(0.1 * overall.peak_distance, rel=0.1)


def test_central_tendency_toward_each_blocks_mean_is_not_history():
    rng = np.random.default_rng(0)
    centres = np.tile(np.repeat([1.0, 1.4], 200), 20)
    stimulus = centres + rng.uniform(-0.5, 0.5, 8000)
    response = stimulus + 0.4 * (centres - stimulus) + rng.normal(0, 0.1, 8000)
    overall = by_source(hb.analyze(read(stimulus, response, 20, period="linear"))).loc["overall"]
    assert overall.slope_ci_low < 0 < overall.slope_ci_high


def drift(rng, shape):
    """Unit noise with a time constant of 100 trials."""
    return signal.lfilter([np.sqrt(1 - 0.99**2)], [1, -0.99], rng.standard_normal(shape)).ravel()


@pytest.mark.parametrize("design", ["alternating tasks", "blocked ranges", "gaps", "short blocks"])
def test_slow_or_patterned_errors_are_not_history(design):
    rng, size = np.random.default_rng(0), 60 * 360
    trial, base = np.arange(size) % 360, rng.uniform(0.5, 1.3, size)
    table = pd.DataFrame(
        {"who": np.arange(size) // 360, "trial": trial, "task": trial % 2, "block": trial // 12}
    )
    table["s"] = base + 0.6 * (trial // 60 % 2) * (design == "blocked ranges")
    table["r"] = table.s - 0.3 * (base - 0.9) + rng.normal(0, 0.12, size)
    table["r"] += 0.1 * table.task if design == "alternating tasks" else 0.05 * drift(rng, (60, 360))
    options = {
        "alternating tasks": {"condition": "task"},
        "blocked ranges": {"block": "trial // 60"},
        "short blocks": {"block": "block"},
    }.get(design, {})
    kept = table[rng.random(size) > 0.15 * (design == "gaps")]
    columns = {"stimulus": "s", "response": "r", "participant": "who", "trial": "trial"}
    result = hb.analyze(hb.read_trials(kept, **columns, period="linear", **options))
    assert result.verdict.startswith("No history bias was found")
    assert result.left_out.rows.sum() + result.effects.n_trials[0] == len(kept)


def test_a_drifting_error_on_a_random_walk_is_not_a_response_effect():
    rng = np.random.default_rng(0)
    stimulus = np.cumsum(rng.normal(0, 10, 200 * 360)) % 180
    response = (stimulus + rng.normal(0, 10, stimulus.size) + 3 * drift(rng, (200, 360))) % 180
    assert abs(by_source(hb.analyze(read(stimulus, response, 200))).amplitude["response"]) < 0.3


def test_four_response_buttons():
    trials = hb.simulate(hb.CurveObserver(3, noise_sd=5), 60, seed=0)
    trials.table["response"] = np.round(trials.table.response / 45) % 4 * 45
    assert by_source(hb.analyze(trials)).amplitude["overall"] == pytest.approx(3, abs=0.5)


def test_a_curve_too_narrow_to_measure_is_flagged():
    narrow, usual = (hb.analyze(hb.simulate(hb.CurveObserver(8, width=width), seed=0)) for width in (900, 3))
    assert narrow.effects.at_bound[0]
    assert "narrowest curve" in narrow.notes[0]
    assert not usual.notes


def test_two_orthogonal_stimuli_still_give_a_response_effect():
    result = hb.analyze(hb.simulate(ATTRACTED, 20, levels=2, seed=0))
    assert result.effects.n_participants[[0, 2]].tolist() == [0, 20]
    assert result.settings["inference"] == "participants"
    assert result.quality.n_analysed.min() > 0


def test_a_random_walk_is_said_to_leave_too_little():
    rng = np.random.default_rng(0)
    stimulus = 10 + np.cumsum(rng.normal(0, 0.1, (8, 400)), axis=1).ravel()
    result = hb.analyze(read(stimulus, stimulus + rng.normal(0, 0.3, 3200), 8, period="linear"))
    assert "too little to separate" in result.notes[0]


def test_the_published_method_refuses_guesses_and_names_a_guesser():
    with pytest.raises(hb.InputError, match="than guesses would"):
        hb.analyze(hb.simulate(hb.CurveObserver(guess_rate=1), 3, 50, seed=0), method="sheehan2023")
    trials = hb.simulate(ATTRACTED, 4, 100, seed=0)
    trials.table.loc[:99, "response"] = np.random.default_rng(1).uniform(0, 180, 100)
    assert any(
        note.startswith("Participant 1: responses are unrelated")
        for note in hb.analyze(trials, method="sheehan2023").notes
    )


def test_a_handful_of_trials_gives_no_impossible_amplitude():
    amplitudes = [
        hb.analyze(hb.simulate(ATTRACTED, 1, 20, seed=seed)).effects.amplitude for seed in range(30)
    ]
    assert pd.concat(amplitudes).abs().max() < 90


def test_sensitivity_table():
    result = hb.analyze(hb.simulate(ATTRACTED, seed=0), sensitivity=True)
    response = result.sensitivity[result.sensitivity.source == "response"].set_index("analysis").amplitude
    assert len(set(response)) == 6
    assert response["default"] == by_source(result).amplitude["response"]
    assert response.tolist() == pytest.approx([4] * 6, abs=1.5)


def test_design_check(monkeypatch):
    monkeypatch.setattr(design_check, "EXPERIMENTS", 20)
    trials = hb.simulate(replace(ATTRACTED, response_amplitude=6), 10, 300, seed=0)
    table = hb.analyze(trials, check_design=True, seed=0, workers=1).design_check.set_index("truth")
    assert table.amplitude.tolist() == pytest.approx([0, 6, 6], abs=1.5)
    assert table.right.min() >= 0.8
    assert table.found_response["stimulus"] <= 0.2


@pytest.mark.parametrize(
    ("trials", "options", "message"),
    [
        (lambda: hb.simulate(ATTRACTED, 5, 10, seed=0), {}, "too few trials"),
        (lambda: hb.simulate(hb.CurveObserver(noise_sd=0), 5, 50, seed=0), {}, "copy of the stimulus"),
        (lambda: hb.simulate(hb.CurveObserver(guess_rate=1), 3, 50, seed=0), {}, "than guesses would"),
        (lambda: hb.simulate(ATTRACTED, 2, 50, seed=0), {"lags": 0}, "lags is 0"),
        (lambda: hb.simulate(ATTRACTED, 2, 50, seed=0), {"trim": "sd"}, "trim is an option of"),
        (pd.DataFrame, {}, "read_trials"),
    ],
)
def test_refusals(trials, options, message):
    with pytest.raises(hb.InputError, match=message):
        hb.analyze(trials(), **options)


def test_sheehan_2023(public_data):
    effects = by_source(hb.analyze(hb.datasets.sheehan2023(public_data)))
    assert 0 < effects.ci_low["response"] < 3 < effects.ci_high["response"]
    assert abs(effects.amplitude["stimulus"]) < 1
    assert effects.p_value["stimulus"] > 0.2


@pytest.mark.parametrize(
    ("name", "period", "expected"),
    [
        ("06_Cicchini_et_al_2018", 180, {"overall": 2.2}),
        ("07_Fischer_Whitney_2014b", 180, {"overall": 4.6}),
        ("17_Moon_Kwon_2022", 360, {"stimulus": -0.9, "response": 4.0}),
        ("20_Pascucci_et_al_2024", 180, {"stimulus": 0.3}),
        ("21_Sadil_et_al_2024", 180, {"stimulus": -0.8, "response": 1.2}),
    ],
)
def test_other_labs_studies(public_data, name, period, expected):
    """The expected values come from another implementation, at a fixed width of 3."""
    # That one dropped unanswered trials before it looked for neighbours.
    table = pd.read_csv(public_data / "compilation" / f"{name}.csv", sep=";").dropna(subset="resp")
    trials = hb.read_trials(
        table, stimulus="theta", response="resp", participant="obs", block="block", period=period
    )
    amplitudes = by_source(hb.analyze(trials, width=3)).amplitude[list(expected)].to_dict()
    assert amplitudes == pytest.approx(expected, abs=0.25, rel=0.12)


def test_pascuccis_response_effect_agrees_with_peoples_least_squares(public_data):
    table = pd.read_csv(public_data / "compilation" / "20_Pascucci_et_al_2024.csv", sep=";")
    earlier = table.groupby(["obs", "block"])[["theta", "resp"]].shift()
    curves = dovm(np.deg2rad(2 * earlier.sub(table.theta, axis=0).to_numpy()), 3)
    waves = [wave(k * np.deg2rad(2 * table.theta)) for k in range(5) for wave in (np.cos, np.sin)]
    terms, errors = np.column_stack([curves, *waves]), ((table.resp - table.theta + 90) % 180 - 90).to_numpy()
    sound = (np.abs(errors) < 45) & (np.abs((earlier.resp - earlier.theta + 90) % 180 - 90) < 45)
    own = [sound & (table.obs == person) for person in table.obs.unique()]
    expected = np.mean([np.linalg.lstsq(terms[rows], errors[rows])[0][1] for rows in own])
    trials = hb.read_trials(
        table, stimulus="theta", response="resp", participant="obs", block="block", period=180
    )
    response = by_source(hb.analyze(trials, width=3)).loc["response"]
    assert abs(response.amplitude - expected) < 2 * response.standard_error < 1


def test_a_control_that_cannot_be_measured_has_no_value():
    controls = hb.analyze(hb.simulate(hb.CurveObserver(), 8, 21, 0)).controls.set_index("control")
    assert controls.amplitude["distant"].isna().all()
    assert controls.amplitude["next"].notna().all()


def test_the_order_of_the_inducers_changes_nothing():
    table = hb.simulate(ATTRACTED, 8, 100, 0).table
    table = table.assign(x=table.stimulus, y=np.random.default_rng(1).uniform(0, 180, len(table)))
    columns = {name: name for name in ("stimulus", "response", "participant")}
    first, second = (
        hb.analyze(hb.read_trials(table, **columns, period=180, inducer=list(names))).effects.set_index(
            "source"
        )
        for names in ("xy", "yx")
    )
    assert first.amplitude["y"] == pytest.approx(second.amplitude["y"])
