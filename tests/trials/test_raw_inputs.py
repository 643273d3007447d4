"""Each raw sample file gives its stated result, and following a refusal's advice gives the clean one."""

import re

import numpy as np
import pandas as pd
import pytest

import historybias as hb

NUMBERS = {"names": "123456"}
NO_COLUMN = {"participant": None}


@pytest.fixture
def raw(inputs):
    return inputs / "raw"


def assert_same_values(trials, clean):
    np.testing.assert_array_equal(trials.starts(), np.arange(7) * 120)
    np.testing.assert_array_equal(trials.values("stimulus"), clean.ori)
    np.testing.assert_allclose(trials.space.difference(trials.values("response"), clean.resp), 0, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("label_case.csv", {}),
        ("split_rows.csv", {}),
        ("split_rows.csv", {"trial": None}),
        ("split_rows.csv", {"where": "screen == 'report'"}),
        ("row_per_screen.csv", {}),
        ("row_per_screen.csv", {"where": "zone == 'dial'"}),
        ("row_per_screen.csv", {"trial": None}),
        ("stimulus_in_file_name.csv", {"stimulus": "number(stimulus)"}),
        ("stimulus_in_file_name.csv", {"stimulus": "number(stimulus, 'tilt_')", "trial": None}),
        ("two_loggers.csv", {"where": "logger == 2"}),
        ("raw_and_clean.xlsx", {"tables": "raw"}),
        ("numpy_header.txt", {}),
        ("jatos_csv_reordered.txt", {}),
        ("jatos_csv_no_id.txt", {"participant": None, "trial": None}),
        ("numpy_cells.csv", {}),
        ("degree_signs.csv", {}),
        ("json_cells.csv", {"response": "resp.angle"}),
        ("xy_response.csv", {"response": "degrees(atan2(y, x))"}),
        ("jatos_json.txt", {}),
        ("jatos_json.txt", NO_COLUMN),
        ("jatos_results.zip", {}),
        ("jatos_results.zip", NO_COLUMN),
        ("clean.csv.gz", {}),
        ("arrays.npz", {}),
        ("row_names.txt", {}),
        ("line_breaks_in_cells.csv", {}),
        ("repeated_column.csv", {}),
        ("unassigned_fields", NO_COLUMN),
        *(
            (
                name,
                {
                    role: f"column{i}"
                    for i, role in enumerate(["participant", "trial", "stimulus", "response"], 1)
                },
            )
            for name in ("headerless.dat", "bare_matrix.mat")
        ),
    ],
    ids=str,
)
def test_same_as_clean(read, raw, clean, name, options):
    trials = read(raw / name, **options)
    assert_same_values(trials, clean)
    assert trials.usable().all()
    np.testing.assert_array_equal(trials.neighbours(1), np.where(clean.trial > 1, clean.index - 1, -1))
    assert trials.describe().startswith("Read 720 trials of 6 participants from ")


@pytest.mark.parametrize(
    ("name", "options", "length", "origin"),
    [
        ("struct_per_block", {}, 40, "the files, one each, with their tables as blocks"),
        ("field_matrices", {}, 40, "the files, one each, with their tables as blocks"),
        ("bids", {}, 60, "the BIDS names"),
        ("sessions_in_names", {"names": "{participant}_day{block}"}, 60, "the names that fit"),
    ],
)
def test_one_person_has_several_tables(read, raw, clean, name, options, length, origin):
    trials = read(raw / name, participant=None, **options)
    assert_same_values(trials, clean)
    assert trials.labels("participant") == ["P1", "P2", "P3", "P4", "P5", "P6"]
    np.testing.assert_array_equal(trials.neighbours(1) < 0, clean.trial % length == 1)
    assert f"Participants come from {origin}" in trials.describe()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("../one_file_each", {}, "no column 'who'"),
        ("sessions_in_names", NO_COLUMN, r'names="\{participant\}_day\{block\}", which gives 6 participants'),
        ("sheets_disagree.xlsx", {}, r"\[P3\] has no column 'resp'.*\[P5\]"),
        ("one_person_six_ids.csv", {}, "'P1'.*'P2'.* hold the same trials"),
        ("raw_and_clean.xlsx", {}, r"\[raw\].*\[clean\].* hold the same trials"),
        (
            "saved_twice",
            {"trial": None},
            r"P1\.csv\[1\], row \d .*P1\.csv\[2\], row \d+ .* hold the same trials",
        ),
        ("saved_twice", {}, "hold the same trials"),
        ("two_loggers.csv", {"trial": None}, "The rows repeat: two_loggers.csv, row"),
        ("two_loggers.csv", {}, "row 4, column 'resp' is 23, but .*row 5, column 'resp' is 98"),
        ("stimulus_in_file_name.csv", {"stimulus": "stimulus"}, r"number\(stimulus\)"),
        ("json_cells.csv", {}, '"resp.angle"'),
        ("error_column_long.csv", {"response": "err"}, r'look like the error.*response="ori \+ err"'),
        ("untouched_dial.csv", {}, "exactly 90, a pile.*missing=90"),
        ("headerless.dat", {}, r"1 1 23 23\n.*1 2 90 98(.|\n)*column1 to column4"),
        ("bare_matrix.mat", {}, r"1  1  23  23\n(.|\n)*column1 to column4"),
        ("stray_cell.xlsx", {}, r"as far as cell [A-Z]+\d+"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_refusals(read, raw, name, options, message):
    with pytest.raises(hb.InputError, match=message):
        read(raw / name, **options)


def test_the_error_and_the_pile_are_mended_as_advised(read, raw, clean):
    mended = read(raw / "error_column_long.csv", response="ori + err", block="block")
    table = pd.read_csv(raw / "error_column_long.csv")
    np.testing.assert_array_equal(mended.values("response"), table.ori + table.err)
    moved = read(raw / "untouched_dial.csv", missing=90)
    np.testing.assert_array_equal(moved.values("stimulus"), clean.ori)
    np.testing.assert_array_equal(moved.values("response")[moved.usable()], clean.resp[moved.usable()])


@pytest.mark.parametrize("missing", [-1, "rt=-1", {"rt": -1}, {"RT": [-1, "none"]}])
@pytest.mark.parametrize(
    "options", [{"moderator": "{}"}, {"inducer": "{} * 10"}, {"where": "{} < 1"}, {"where": "not {} > 1"}]
)
def test_a_declared_code_is_no_number(read, raw, missing, options):
    coded, blank = (
        {role: text.format(name) for role, text in options.items()} for name in ("rt", "rt_blank")
    )
    path = raw / "coded_moderator.csv"
    pd.testing.assert_frame_equal(read(path, missing=missing, **coded).table, read(path, **blank).table)


def test_a_declared_code_can_still_be_selected_against(read, raw):
    trials = read(raw / "coded_moderator.csv", missing=-1, where="rt != -1", moderator="rt_blank")
    np.testing.assert_array_equal(trials.table.selected, trials.table.moderator_1.notna())


def test_spellings_are_noted_or_refused(read, raw, clean):
    assert "'P2', 'p2' were taken as one label, 'P2'" in read(raw / "label_case.csv").describe()
    with pytest.raises(hb.InputError, match="'A', 'a' take turns"):
        read(clean.assign(cue=np.resize(["a", "A"], 720)), condition="cue")
    by_person = clean.assign(
        cue=np.where(clean.who.isin(["P1", "P3", "P5"]), "tr\u00e8s haut", "Tre\u0300s  Haut")
    )
    assert len(read(by_person, condition="cue").labels("condition")) == 1


def test_a_legacy_encoding_is_stated_and_can_be_named(read, raw):
    assumed = read(raw / "polish_windows.csv")
    assert (len(assumed), len(assumed.labels("participant"))) == (720, 6)
    assert re.search("assumed.*cp1252", assumed.describe())
    assert "Łódź" in read(raw / "polish_windows.csv", encoding="cp1250").labels("participant")


@pytest.mark.parametrize("name", ["split_rows.csv", "row_per_screen.csv"])
def test_a_trials_rows_need_not_be_neighbours(read, raw, assert_clean, name):
    assert_clean(read(pd.read_csv(raw / name).sample(frac=1, random_state=0)))


def test_rows_that_disagree_on_the_stimulus_are_refused(read, raw):
    table = pd.read_csv(raw / "row_per_screen.csv")
    table.loc[4, "ori"] = 7
    with pytest.raises(hb.InputError, match=r"row 4, column 'ori' is 90, but .*row 5, column 'ori' is 7"):
        read(table)
