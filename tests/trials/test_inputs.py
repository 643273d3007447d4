"""Each sample file gives its stated result."""

import numpy as np
import pandas as pd
import pytest

import historybias as hb


@pytest.mark.parametrize(
    ("name", "dropped"),
    [
        ("clean.csv", {}),
        ("instruction_rows.csv", {"not a trial": 12}),
        ("excel_german.csv", {}),
        ("numbers_as_text.json", {"not a trial": 720}),
        ("other_ranges.csv", {}),
        ("sorted_with_trial.csv", {}),
    ],
)
def test_same_as_clean(read, inputs, assert_clean, name, dropped):
    trials = read(inputs / name)
    assert_clean(trials)
    assert trials.dropped == dropped


@pytest.mark.parametrize("name", ["instruction_rows.csv", "numbers_as_text.json"])
def test_other_screens_do_not_break_history_without_trial_numbers(read, inputs, assert_clean, name):
    assert_clean(read(inputs / name, trial=None))


def test_unsigned_matlab_integers(read, inputs, assert_clean):
    assert_clean(read(inputs / "uint8.mat"), names="123456")


def test_clean_shows_attraction_to_the_previous_response(read, inputs):
    result = hb.analyze(read(inputs / "instruction_rows.csv"), seed=0)
    assert result.effects.set_index("source").amplitude["response"] > 0
    assert result.left_out.set_index("reason").rows["not a trial"] == 12


def test_sorted_rows_are_refused_only_for_history(read, inputs):
    trials = read(inputs / "sorted_without_trial.csv", trial=None)
    assert len(trials) == 720
    with pytest.raises(hb.InputError, match=r"sorted by stimulus.*time order is lost"):
        hb.analyze(trials)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("one_mirrored.csv", "participant 'P4' look mirrored"),
        ("response_in_radians.csv", r'look like radians.*response="degrees\(resp\)"'),
        ("missing_as_9999.csv", r"row 18, column 'resp' holds 9999.*missing=9999"),
    ],
)
def test_refusals(read, inputs, name, message):
    with pytest.raises(hb.InputError, match=message):
        read(inputs / name)


def test_the_suggested_mends_work(read, inputs, clean):
    converted = read(inputs / "response_in_radians.csv", response="degrees(resp)")
    np.testing.assert_allclose(converted.values("response"), clean.resp, atol=1e-3)
    others = read(inputs / "one_mirrored.csv", where="who != 'P4'")
    assert others.labels("participant") == ["P1", "P2", "P3", "P5", "P6"]
    assert others.dropped == {"not selected by where": 120}


def test_trials_without_a_response_remain_as_history(read, inputs, clean):
    blank = read(inputs / "missing_as_blank.csv")
    assert (~blank.usable()).sum() == 42
    assert (blank.neighbours(1) >= 0).sum() == 6 * 119
    np.testing.assert_array_equal(blank.values("stimulus"), clean.ori)
    pd.testing.assert_frame_equal(read(inputs / "missing_as_9999.csv", missing=9999).table, blank.table)


def test_a_gap_in_trial_numbers_breaks_history(read, inputs):
    trials = read(inputs / "rows_removed.csv")
    number, previous = trials.values("trial"), trials.neighbours(1)
    assert set(previous[number == 18]) == {-1}
    np.testing.assert_array_equal(number[previous][previous >= 0], number[previous >= 0] - 1)
