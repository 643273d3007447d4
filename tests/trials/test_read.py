import numpy as np
import pandas as pd
import pytest

import historybias as hb


def test_where_keeps_neighbours_and_every_row_is_counted(read, clean):
    table = clean.astype({"ori": float, "resp": float})
    table.loc[10, "ori"] = table.loc[21, "resp"] = np.nan
    trials = read(pd.concat([table, pd.DataFrame({"who": ["P1"]})]), where="trial % 2 == 0")
    counts = dict(trials.left_out({}).to_numpy())
    assert counts == {"no stimulus": 1, "not a trial": 1, "not selected by where": 359, "no response": 1}
    assert trials.usable().sum() + sum(counts.values()) == 721
    assert trials.neighbours(1)[1] == 0


def test_conditions_moderators_and_inducers(read, clean):
    table = clean.assign(
        delay=np.resize([10, 2, np.nan], 720), group=np.where(clean.who < "P4", "old", "new")
    )
    one = read(table, condition="delay", moderator="delay", inducer=["ori + 5", "resp"])
    assert (one.factors, one.labels("condition")) == ({"delay": "condition"}, ["2", "10"])
    assert one.inducers == {"ori + 5": "inducer_1", "resp": "inducer_2"}
    np.testing.assert_array_equal(one.values(one.moderators["delay"]), table.delay)
    two = read(table, condition=["group", "delay"])
    assert two.factors == {"group": "condition_1", "delay": "condition_2"}
    assert two.labels("condition") == ["new, 2", "new, 10", "old, 2", "old, 10"]
    assert list(two.codes("condition")[:3]) == [3, 2, -1]


def test_the_users_table_is_left_alone_and_its_index_has_columns(read, clean, assert_clean):
    table = clean.set_index(["who", "trial"])
    before = table.copy()
    assert_clean(read(table, missing=-5))
    pd.testing.assert_frame_equal(table, before)


def test_codes_apply_before_an_expression_and_spare_real_stimuli(read, clean):
    table = clean.assign(tenths=(clean.resp * 10).astype(object), other=clean.ori.where(clean.trial > 1, 999))
    table.loc[:2, "tenths"] = [0, 9999, "timeout"]
    trials = read(
        table, response="tenths / 10", missing=["tenths=0", "9999", 999, "timeout"], inducer="other"
    )
    np.testing.assert_array_equal(trials.usable(), (clean.index > 2) & (clean.resp != 0))
    np.testing.assert_array_equal(trials.values("stimulus"), clean.ori)
    np.testing.assert_array_equal(np.isnan(trials.values("inducer_1")), clean.trial == 1)


def test_where_can_exclude_screens_with_text_for_a_stimulus(read, clean, assert_clean):
    screens = clean.assign(kind="fixation", ori="<p>+</p>", resp=None)
    table = pd.concat([clean.assign(kind="report"), screens]).sort_index(kind="stable")
    assert_clean(read(table, where="kind == 'report'", trial=None))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t[:0], {}, "is empty"),
        (lambda t: t.assign(ori=45), {}, "stimulus is constant"),
        (lambda t: t.assign(ori=np.nan), {}, "no row has a stimulus"),
        (lambda t: t.assign(resp=np.nan), {}, "has a response"),
        (lambda t: t.assign(resp=np.where(t.index != 4, t.resp, np.inf)), {}, "row 5, column 'resp' is inf"),
        (lambda t: t.assign(who=t.who.where(t.trial == 1)), {}, "row 2, column 'who' is empty"),
        (lambda t: t, {"condition": "ori"}, "use moderator"),
        (lambda t: t, {"response": "ori"}, "both 'ori'"),
        (lambda t: t, {"trial": ["who", "trial"]}, "one name"),
        (lambda t: t, {"period": "linear", "log": True}, "is 0, which has no logarithm"),
        (
            lambda t: pd.concat([t, t[["ori", "resp"]].sum().to_frame().T]).ffill(),
            {"trial": None},
            "row of totals",
        ),
    ],
)
def test_bad_input(read, clean, change, options, message):
    with pytest.raises(hb.InputError, match=message):
        read(change(clean), **options)


@pytest.fixture
def judged():
    rng = np.random.default_rng(0)
    stimulus = rng.uniform(-20, 20, 200)
    side = np.sign(stimulus + rng.normal(0, 5, 200))
    return pd.DataFrame(
        {"s": stimulus, "r": stimulus + 4 * side, "side": side, "edge": rng.uniform(0, 180, 200)}
    )


def read_choices(table, **options):
    return hb.read_trials(
        table, **({"stimulus": "s", "response": "r", "choice": "c", "period": 180} | options)
    )


@pytest.mark.parametrize("coding", [(-1, 1), (0, 1), (2, 1), ("left", "right"), ("z", "m"), (False, True)])
def test_choice_codings(judged, coding):
    table = judged.assign(c=np.where(judged.side > 0, coding[1], coding[0]))
    np.testing.assert_array_equal(read_choices(table, missing=[0, -1]).values("choice"), judged.side)
    absolute = table.eval("s = (s + edge) % 180\nr = (r + edge) % 180")
    np.testing.assert_array_equal(read_choices(absolute, boundary="edge").values("choice"), judged.side)


def test_signed_choices_are_not_turned_round(judged):
    np.testing.assert_array_equal(read_choices(judged.eval("c = -side")).values("choice"), -judged.side)


def test_a_third_choice_must_be_declared(judged):
    table = judged.assign(c=judged.side.where(judged.index > 0, 0))
    with pytest.raises(hb.InputError, match="3 values"):
        read_choices(table)
    for options in ({"missing": 0}, {"where": "c != 0"}):
        np.testing.assert_array_equal(
            read_choices(table, **options).values("choice"), [np.nan, *judged.side[1:]]
        )


@pytest.mark.parametrize("coding", [(-1, 1), (0, 1), ("ccw", "cw")])
def test_feedback_is_coded_like_the_choice(judged, coding):
    table = judged.assign(c=judged.side, f=np.where(judged.s > 0, coding[1], coding[0]))
    table = table.eval("s = s + 50\nr = r + 50")
    trials = read_choices(table, feedback="f", boundary=50, where="c == f")
    np.testing.assert_array_equal(trials.values("feedback"), np.sign(judged.s))
    np.testing.assert_array_equal(trials.table.selected, judged.side == np.sign(judged.s))


def test_right_or_wrong_is_not_taken_for_a_side(judged):
    with pytest.raises(hb.InputError, match="whether the choice was right"):
        read_choices(judged.eval("c = side\nf = 1 * (side * s > 0)"), feedback="f")


@pytest.mark.parametrize("period", [180, "linear"])
def test_compressed_reports_pass(judged, period):
    assert len(read_choices(judged.eval("c = side\nr = 0.3 * r"), period=period)) == 200


def test_each_criterion_is_counted_and_those_on_the_outcome_are_known(read, clean):
    error = (clean.resp - clean.ori + 90) % 180 - 90
    table = clean.assign(miss=np.radians(error), good=error.abs() < 15)
    texts = ["trial > 10", "ori < 170", "abs(error) < 20", "miss < 0.3", "good", "resp != 5"]
    found = read(table, where=" and ".join(texts)).settings["criteria"]
    masks = [
        clean.trial > 10,
        clean.ori < 170,
        error.abs() < 20,
        table.miss < 0.3,
        table.good,
        clean.resp != 5,
    ]
    left = [720, *np.cumprod(masks, axis=0).sum(axis=1)]
    assert [item["text"] for item in found] == texts
    assert [item["removed"] for item in found] == list(-np.diff(left))
    assert [item["on_outcome"] for item in found] == [False, False, True, True, True, True]


@pytest.mark.parametrize(("coding", "text"), [((1, -1), "-c"), ((1, 0), "1 - c")])
def test_a_code_for_the_responses_spares_a_reversed_choice(judged, coding, text):
    table = judged.assign(c=np.where(judged.side > 0, coding[1], coding[0]))
    trials = read_choices(table, choice=text, missing=[0, -1])
    np.testing.assert_array_equal(trials.values("choice"), judged.side)


def test_a_code_for_the_responses_spares_block_0_in_where(read, clean):
    trials = read(clean.assign(part=clean.trial // 41), block="part", where="part < 2", missing=0)
    np.testing.assert_array_equal(trials.table.selected, clean.trial < 82)


def test_a_number_spelled_in_two_ways_is_one_condition(read, clean):
    spellings = np.where(clean.who < "P4", np.resize(["0.50", "1.000"], 720), np.resize([".5", "1"], 720))
    trials = read(clean.assign(contrast=spellings), condition="contrast")
    np.testing.assert_array_equal(trials.codes("condition"), np.resize([0, 1], 720))
    assert "'0.50', '.5' were taken as one label" in trials.describe()


@pytest.mark.parametrize("level", [0.1 + 0.2, np.float32(0.3)])
def test_rounding_error_does_not_keep_a_level_that_where_excludes(read, clean, level):
    table = clean.assign(contrast=np.resize(np.array([level, 0.31], dtype=type(level)), 720))
    np.testing.assert_array_equal(read(table, where="contrast != 0.3").table.selected, clean.index % 2 == 1)


def test_long_whole_numbers_are_compared_exactly(read, clean):
    table = clean.assign(stamp=20260102103000 + clean.trial)
    assert read(table, where="stamp == 20260102103005").table.selected.sum() == 6


def test_two_columns_agree_however_their_numbers_are_spelled(read, clean, tmp_path):
    clean.assign(a="0.50", b=np.resize(["0.5", "0.7"], 720)).to_csv(tmp_path / "data.csv")
    assert read(tmp_path / "data.csv", where="a == b and who != 'P1'").table.selected.sum() == 300


def test_words_in_where_are_told_to_be_compared(read, clean):
    with pytest.raises(hb.InputError, match="practice == 'no'"):
        read(clean.assign(practice="no"), where="not practice")


def test_signed_choices_keep_their_sign_however_they_are_spelled(judged):
    table = judged.assign(c=np.where(judged.side > 0, "-1.000000", "1.000000"))
    np.testing.assert_array_equal(read_choices(table).values("choice"), -judged.side)


def test_a_word_for_no_choice_is_declared_in_any_case(judged):
    table = judged.assign(c=np.where(judged.side > 0, "cw", "ccw"))
    table.loc[0, "c"] = "TimeOut"
    np.testing.assert_array_equal(
        read_choices(table, missing="timeout").values("choice"), [np.nan, *judged.side[1:]]
    )


def test_a_flag_in_words_is_not_counted_as_false(read, clean):
    table = clean.assign(late=np.where(clean.trial == 1, "yes", "no"))
    with pytest.raises(hb.InputError, match="late == 'yes'"):
        read(table, flags="late")
    assert "is true on 6 trials" in read(table, flags="late == 'yes'").describe()


def test_a_code_that_was_left_among_the_stimuli_is_pointed_out(read, clean):
    table = clean.assign(ori=clean.ori.mask(clean.index == 3, 255))
    assert "255 was taken for a real stimulus in 1 cell of 'ori'" in read(table, missing=255).describe()
    assert read(table, missing="ori=255").dropped == {"no stimulus": 1}
