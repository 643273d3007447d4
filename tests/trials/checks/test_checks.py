import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import historybias as hb
from validation import hard_designs, reading


def test_sound_studies_are_not_refused():
    assert not any(reading.false_refusals(24).values())


@pytest.mark.parametrize(
    "case", ["pure guessing", "narrow range, very noisy", "random walk", "blocked stimuli"]
)
def test_a_thousand_participants_are_not_refused_by_chance(case):
    table = reading.study(np.random.default_rng(0), reading.CIRCULAR[case], (1000, 20), 180)
    assert reading.refusal(table, 180) == ""


def test_faults_are_refused_with_their_cause():
    assert reading.caught(3, reading.observer()) == dict.fromkeys(reading.FAULTS, 1)


@pytest.mark.parametrize("spoil", ["90 - resp", "resp + 90", "resp - 45", "resp * 0.017453292519943295"])
def test_the_mend_in_the_message_restores_the_responses(read, clean, spoil):
    table = clean.assign(resp=clean.eval(spoil) % 180)
    with pytest.raises(hb.InputError) as refusal:
        read(table)
    mended = read(table, response=re.search(r'response="(.*?)"', str(refusal.value))[1])
    np.testing.assert_allclose(mended.space.difference(mended.values("response"), clean.resp), 0, atol=1e-9)


@given(seed=st.integers(0, 2**32 - 1), share=st.floats(0, 1), turns=st.sampled_from([1, 2, 5, 1000]))
def test_whole_periods_are_not_refused(read, inputs, seed, share, turns):
    table, rng = pd.read_csv(inputs / "clean.csv"), np.random.default_rng(seed)
    table[["ori", "resp"]] += (
        180 * rng.integers(-turns + 1, turns + 1, (720, 2)) * (rng.random((720, 2)) < share)
    )
    assert read(table, trial=None).order_fault is None


def test_orientations_stored_round_the_whole_circle_need_period_180(read, clean):
    clean[["ori", "resp"]] += 180 * np.random.default_rng(0).integers(2, size=(720, 2))
    with pytest.raises(hb.InputError, match="Use period=180"):
        read(clean, period=360)


def test_different_ranges_with_too_long_a_period_are_not_called_mirrored(read, inputs):
    with pytest.raises(hb.InputError, match="Use period=180"):
        read(inputs / "clean.csv", stimulus="(ori + 90) % 180 - 90", period=360)


def test_a_mirror_on_a_narrow_range_is_not_called_a_wrong_period(read, clean):
    with pytest.raises(hb.InputError, match="mirrored"):
        read(clean.assign(ori=clean.ori // 12 * 3 - 21, resp=21 - clean.ori // 12 * 3 + clean.trial % 5 - 2))


def test_half_the_participants_offset_is_not_called_a_wrong_period(read, clean):
    with pytest.raises(hb.InputError, match="'P4', 'P5', 'P6' are offset"):
        read(clean.assign(resp=clean.resp + 90 * (clean.who > "P3")))


def test_a_response_of_minus_one_near_its_stimulus_is_real(read, clean):
    assert read(clean.assign(resp=clean.ori.where(clean.ori > 2, -1))).values("response").min() == -1


def test_stimuli_in_degrees_with_the_rest_in_radians(read, clean):
    with pytest.raises(hb.InputError, match="in the same units"):
        read(clean, response="radians(resp)", period="pi")


def test_where_gets_round_responses_with_no_logarithm(read):
    table = pd.DataFrame({"who": 1, "trial": [1, 2, 3], "ori": [1, 2, 3], "resp": [1.1, -0.2, 2.5]})
    trials = read(table, period="linear", log=True, where="resp > 0")
    np.testing.assert_array_equal(trials.values("response"), [1.1, np.nan, 2.5])


def test_one_participant_in_other_units(read, clean):
    table = clean.astype({"ori": float, "resp": float})
    table.loc[table.who == "P2", ["ori", "resp"]] *= np.pi / 180
    with pytest.raises(hb.InputError, match="data of 'P2' wrap at about pi"):
        read(table)


@pytest.mark.parametrize(("column", "code"), [("resp", -999), ("resp", 888), ("ori", 999), ("other", -99)])
def test_codes_are_found_in_trials_that_are_only_history(read, clean, column, code):
    table = clean.assign(other=clean.ori)
    table.loc[table.trial == 9, column] = code
    with pytest.raises(hb.InputError, match=f"row 9, column '{column}' holds {code} "):
        read(table, response="resp % 180", inducer="other", where="trial != 9")


def durations(levels, noise=0.15):
    rng = np.random.default_rng(0)
    stimulus = rng.choice(levels, 2000)
    return pd.DataFrame({"who": 1, "s": stimulus, "r": np.round(stimulus * rng.lognormal(0, noise, 2000))})


@pytest.mark.parametrize("levels", [[800, 999, 1200], [1, 2, 4, 8, 999], [5, 10, 20, 99], [-1, 0, 1, 2, 3]])
def test_real_values_that_look_like_codes(levels):
    assert reading.refusal(durations(levels), "linear") == ""


def test_a_code_among_slow_responses():
    table = durations([800, 1200, 1600])
    table.loc[:5, "r"] = [9999, 9999, 9999, 7200, 11400, 15100]
    assert "missing=9999" in reading.refusal(table, "linear")


def test_a_linear_offset():
    table = durations([-400, -200, 0, 200, 400])
    assert "offset from the stimuli by about 9" in reading.refusal(table.eval("r = r + 960"), "linear")


@pytest.mark.parametrize("keys", [["ori"], ["who", "resp"], ["who", "half", "ori"], ["who", "level"]])
@pytest.mark.parametrize("ascending", [True, False])
def test_sorted_rows(read, clean, keys, ascending):
    table = clean.assign(half=clean.trial % 2, level=clean.ori // 45 * 45 + 22)
    table = table.sort_values(keys, ascending=ascending)
    trials = read(table, trial=None, stimulus="level" if "level" in keys else "ori")
    assert "sorted by" in trials.order_fault


def test_stimuli_that_rise_block_by_block_are_in_order(read, clean):
    table = clean.assign(ori=clean.trial // 10 * 14)
    assert read(table.assign(resp=table.ori + clean.resp % 5), trial=None, block="ori").order_fault is None


@pytest.mark.parametrize("change", ["rounded", "shuffled", "part"])
def test_an_edited_copy_is_refused(read, clean, change):
    table = clean.assign(resp=clean.resp + np.random.default_rng(0).uniform(-0.4, 0.4, 720))
    own = table[:120].assign(who="P7")
    copies = {"rounded": own.round(), "shuffled": own.sample(frac=1, random_state=0), "part": own[50:80]}
    with pytest.raises(hb.InputError, match="hold the same trials"):
        read(pd.concat([table, copies[change]]), trial=None)


def test_an_unnamed_counter_shows_sorting_and_gaps(read, clean):
    by_condition = clean.assign(cue=np.random.default_rng(0).integers(2, size=720)).sort_values(
        ["who", "cue"]
    )
    assert 'add trial="trial"' in read(by_condition, trial=None).order_fault
    trials = read(clean[clean.trial != 17], trial=None)
    assert (trials.order_fault, np.sum(trials.neighbours(1) < 0)) == (None, 12)


def test_a_linear_error_is_no_response():
    table = durations([800, 1200, 1600])
    assert 'response="s + r"' in reading.refusal(table.eval("r = r - s"), "linear")


@pytest.mark.parametrize(("rows", "drop"), [(slice(7, 8), []), (slice(5, None, 25), ["trial"])])
def test_doubled_rows(read, clean, rows, drop):
    with pytest.raises(hb.InputError, match="repeats the row above"):
        read(pd.concat([clean, clean[rows]]).sort_index().drop(columns=drop), trial=None)


def test_other_forms_of_the_error(read, clean):
    error = (clean.resp - clean.ori + 90) % 180 - 90
    with pytest.raises(hb.InputError, match="size of the error"):
        read(clean.assign(resp=error.abs()))
    with pytest.raises(hb.InputError, match=r"ori \+ resp"):
        read(clean.assign(ori=clean.ori // 12 * 3 - 21, resp=error / 2))


def test_a_pile_is_declared_as_the_file_has_it(read, clean):
    with pytest.raises(hb.InputError, match='missing="resp=900"'):
        read(
            clean.assign(resp=10 * clean.resp.mask(clean.index % 9 == 0, 90)),
            response="resp / 10",
            inducer="ori",
        )


def test_the_end_of_a_rating_scale_is_no_unmoved_dial():
    ratings = next(design for design in hard_designs.LAB_DESIGNS if "face ratings" in design.name).trials(52)
    assert ratings.values("response").max() == 7


def test_the_unfilled_end_of_an_array_is_no_trials(read, clean):
    table = clean.copy()
    table.loc[(table.who == "P2") & (table.trial > 90), ["ori", "resp"]] = 0
    with pytest.raises(hb.InputError, match=r"row 211 on.* both 0 for 30 rows"):
        read(table)
    assert read(table, where="who != 'P2' or trial <= 90").usable().sum() == 690


def test_exact_answers_to_a_last_block_at_0_are_trials(read):
    levels = np.repeat([3, 1, 4, 2, 5, 0], 15)
    slips = np.where(levels > 0, np.resize([0, 0, 0, 1, 0, 0, -1], 90), 0)
    table = pd.DataFrame({"who": 1, "trial": np.arange(90), "ori": levels, "resp": levels + slips})
    assert len(read(table, period="linear")) == 90
