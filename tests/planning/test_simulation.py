import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import historybias as hb

STILL = hb.CurveObserver(noise_sd=0)
TWO = {"short": hb.CurveObserver(0, 1), "long": hb.CurveObserver(0, 5)}


def test_a_drawn_seed_is_recorded_and_repeats_the_experiment():
    first = hb.simulate(hb.HistoryObserver("response"))
    again = hb.simulate(hb.HistoryObserver("response"), seed=first.settings["seed"])
    pd.testing.assert_frame_equal(first.table, again.table)
    assert len(first) == 30 * 360
    assert not first.table.equals(hb.simulate(hb.HistoryObserver("response")).table)


@pytest.mark.parametrize("period", [360, "2pi", 1])
def test_the_period_only_scales_the_papers_observer(period):
    degrees = hb.simulate(hb.HistoryObserver("response"), 2, 100, seed=0)
    other = hb.simulate(hb.HistoryObserver("response"), 2, 100, seed=0, period=period)
    assert other.values("response") * 180 / other.space.period == pytest.approx(
        degrees.values("response"), abs=1e-3
    )


@pytest.mark.parametrize("between", [False, True])
def test_each_condition_has_its_own_observer(between):
    trials = hb.simulate(TWO, 40, 1200, seed=0, between=between)
    counts = pd.crosstab(trials.table.participant, trials.table.condition)
    assert counts.shape == (80 if between else 40, 2)
    assert set(counts.to_numpy().ravel()) == ({0, 1200} if between else {600})
    found = hb.analyze(trials).conditions.query("source == 'response'").set_index("level")["amplitude"]
    assert found[["short", "long"]].tolist() == pytest.approx([1, 5], abs=0.8)


def test_conditions_may_have_different_priors():
    observers = {
        prior: hb.HistoryObserver(prior, kappa=kappa) for prior, kappa in (("none", 8), ("stimulus", 20))
    }
    mixed = hb.simulate(observers, 100, 400, seed=0)
    errors = pd.Series(np.abs(mixed.space.difference(mixed.table.response, mixed.table.stimulus)))
    for label, observer in observers.items():
        alone = hb.simulate(observer, 100, 400, seed=1)
        expected = np.abs(alone.space.difference(alone.table.response, alone.table.stimulus)).mean()
        assert errors[mixed.table.condition == label].mean() == pytest.approx(expected, rel=0.02)


def test_a_participants_own_traits_are_the_same_in_every_condition():
    observer = replace(STILL, own_bias=4)
    table = hb.simulate({"a": observer, "b": observer}, 5, seed=0, sequence=[10, 50] * 20).table
    assert table.groupby(["participant", "stimulus"], observed=True).response.std().max() < 1e-9
    assert table.groupby("stimulus").response.std().min() > 1


def test_a_schedules_lists_are_ordered_cut_and_used_in_turn():
    schedule = pd.DataFrame(
        {
            "participant": ["x", "x", "x", "y", "y"],
            "trial_number": [2, 1, 4, 1, 2],
            "stimulus": [20, 10, 30, 40, 50],
            "note": list("baced"),
        }
    )
    whole = hb.simulate(STILL, schedule=schedule)
    assert whole.values("response") == pytest.approx([10, 20, 30, 40, 50])
    assert whole.table["note"].tolist() == list("abced")
    assert whole.neighbours(1).tolist() == [-1, 0, -1, -1, 3]
    longer = hb.simulate(STILL, 3, 2, schedule=schedule)
    assert longer.values("stimulus").tolist() == [10, 20, 40, 50, 10, 20]
    assert longer.labels("participant") == ["1", "2", "3"]
    assert longer.neighbours(1).tolist() == [-1, 0, -1, 2, -1, 4]


def test_ones_own_sequence_may_be_a_sweep_in_blocks():
    trials = hb.simulate(STILL, 2, sequence=np.arange(0, 180, 2), blocks=3)
    assert trials.values("response") == pytest.approx(np.tile(np.arange(0, 180, 2), 2))
    assert np.flatnonzero(trials.neighbours(1) < 0).tolist() == list(range(0, 180, 30))


def test_real_trials_serve_as_a_schedule_and_stay_as_they_were():
    real = hb.simulate(hb.CurveObserver(), 2, 50, seed=0, period=360, blocks=2)
    before = real.table.copy()
    again = hb.simulate(STILL, schedule=real)
    assert again.values("response") == pytest.approx(before.stimulus.to_numpy())
    assert again.table["run"].tolist() == before["run"].tolist()
    pd.testing.assert_frame_equal(real.table, before)


def test_a_choice_observer_answers_relative_to_a_boundary():
    sharp = hb.ChoiceObserver(sigma=0.5, memory_sd=0, motor_sd=0.01, lapse=0, outlier=0)
    schedule = pd.DataFrame({"stimulus": [5, 170, 100], "boundary": [175, 0, 90]})
    table = hb.simulate(sharp, schedule=schedule, seed=0).table
    assert table.choice.tolist() == [1, -1, 1]
    assert table.response.tolist() == pytest.approx([5, 170, 100], abs=2)
    usual = hb.simulate(hb.ChoiceObserver(), 1, 900, seed=0)
    assert (usual.labels("condition"), usual.table.stimulus.nunique()) == (["0", "6", "18"], 15)


@pytest.mark.parametrize(
    ("observer", "options", "message"),
    [
        (hb.CurveObserver, {}, "observer is"),
        ({"a": STILL, "b": hb.HistoryObserver()}, {}, "all of one kind"),
        ({1: STILL, "1": STILL}, {}, "names that differ"),
        (STILL, {"participants": 0}, "participants is 0"),
        (STILL, {"participants": 10_000, "trials": 10_000}, "the limit"),
        (STILL, {"trials": 5, "blocks": 6}, "blocks is 6"),
        (STILL, {"between": True}, "two or more conditions"),
        (STILL, {"sequence": [1, 2], "trials": 3}, "longest list"),
        (STILL, {"sequence": [1, 2], "levels": 3}, "levels does not apply"),
        (STILL, {"sequence": [1, np.nan, 3]}, "lack a stimulus"),
        (hb.ChoiceObserver(), {"period": "2pi"}, "Give levels"),
        (STILL, {"sequence": []}, "empty"),
        (STILL, {"schedule": pd.DataFrame({"stimuli": [1, 2]})}, "no column 'stimulus'"),
        (STILL, {"preset": "sheehan2023", "period": 360}, "degrees of orientation"),
        (STILL, {"preset": "luu-stocker-1", "levels": 4}, "levels does not apply"),
        (TWO, {"preset": "sheehan2023"}, "no observer for the condition"),
        (
            {**TWO, "x": STILL},
            {"schedule": hb.schedule(conditions=list(TWO))},
            "no trial of the condition 'x'",
        ),
        (
            hb.ChoiceObserver(sigma=3),
            {"schedule": pd.DataFrame({"stimulus": [1, 2], "given_answer": [0, 1]})},
            "-1 or 1",
        ),
    ],
)
def test_refusals(observer, options, message):
    with pytest.raises(hb.InputError, match=message):
        hb.simulate(observer, **options)


def test_history_observers_load_no_compiler(tmp_path):
    command = [
        "simulate",
        "--prior",
        "response",
        "--participants",
        "1",
        "--out",
        str(tmp_path / "trials.csv"),
    ]
    code = (
        f"import sys; from historybias.cli import main; sys.exit(main({command}) or 'numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
