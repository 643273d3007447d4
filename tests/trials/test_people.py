"""Who is a participant, and that nothing saved says who they are."""

import json

import numpy as np
import pandas as pd
import pytest

import historybias as hb


def write(clean, folder, names, **options):
    """Deal the trials to files of these names, in equal shares."""
    for name, rows in zip(names, np.array_split(np.arange(720), len(names)), strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        clean.iloc[rows].to_csv(folder / f"{name}.csv", index=False, **options)


@pytest.mark.parametrize(
    "names",
    [
        "anna bob carl",
        "1 2 10",
        "young_P1 young_P2 old_P3",
        "exp1_s01 exp1_s02 exp1_s03",
        "anna_day1 bob_day1 carl_day2",
        "AB_tilt_2026-01-02_10h30.12.345 CD_tilt_2026-01-02_10h30.12.345 EF_tilt_2026-01-03_09h00.01.002",
        "PARTICIPANT_tilt_2026-01-02_10h30.12 PARTICIPANT_tilt_2026-01-02_11h30.12",
        "5f3a9c0e12ab 5f3a77d0e1c4 60b1c2d3e4f5",
        "anna_smith bob_smith carl",
        "young/anna young/bob old/carl",
        "data_x7kq2 data_9ab3z data_x7m1p",
    ],
)
def test_names_of_different_people(read, clean, tmp_path, names):
    write(clean, tmp_path, names.split())
    assert len(read(tmp_path, participant=None).labels("participant")) == len(names.split())


@pytest.mark.parametrize(
    ("names", "pattern", "people"),
    [
        ("P1_a P1_b P2_a P2_b", "{participant}_{block}", 2),
        ("s01b1 s01b2 s02b1 s02b2", "{participant}{block}", None),
        ("anna_pre anna_post bob_pre bob_post", "{participant}_{block}", 2),
        ("anna_run1 anna_run2 bob_run1", "{participant}_run{block}", 2),
        ("day1/anna day1/bob day2/anna day2/bob", "day{block}/{participant}", 2),
        ("P1/easy P1/hard P2/easy P2/hard", "{participant}/{block}", 2),
        ("P1 P1_1 P2", "{participant}*", 2),
        ("day1 day2 day3", "day{block}", 1),
        ("P1_001 P1_002 P2_003", "{participant}_{block}", 2),
        ("AB_x_2026-01-02_10h30 AB_x_2026-01-03_10h30 CD_x_2026-01-04_11h00", "{participant}_x_{block}", 2),
    ],
)
def test_names_that_show_several_files_a_person(read, clean, tmp_path, names, pattern, people):
    write(clean, tmp_path, names.split())
    with pytest.raises(hb.InputError, match="not counted as people") as refusal:
        read(tmp_path, participant=None)
    advised = str(refusal.value).split('"')[1]
    assert len(read(tmp_path, participant=None, names=advised).labels("participant")) == (people or 2)
    assert advised == pattern or not people
    assert len(read(tmp_path, participant="file").labels("participant")) == len(names.split())


def test_a_pattern_gives_conditions_and_further_columns(read, clean, tmp_path):
    write(
        clean, tmp_path, [f"{group}/{who}_{cue}" for group in ("old", "new") for who in "12" for cue in "xy"]
    )
    options = {"names": "{group}/{number}_{condition}", "participant": ["group", "number"]}
    trials = read(tmp_path, where="group != 'old' or number == 1", **options)
    assert trials.labels("participant") == ["new, 1", "new, 2", "old, 1"]
    assert (trials.factors, trials.labels("condition")) == ({"condition": "condition"}, ["x", "y"])
    with pytest.raises(hb.InputError, match="does not fit"):
        read(tmp_path, participant=None, names="{participant}-{block}")


@pytest.mark.parametrize("layout", ["{study}", "{study}/{who}"])
def test_two_studies_do_not_merge(read, clean, tmp_path, layout):
    table = clean.assign(study=np.where(clean.who < "P4", "rome", "oslo"), who=(clean.index // 120) % 3 + 1)
    for name, rows in table.groupby([layout.format(**row) for row in table.to_dict("records")]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        rows.to_csv(tmp_path / f"{name}.csv")
    level = "folder" if "/" in layout else "file"
    with pytest.raises(hb.InputError, match=rf'both have participants.*participant=\["{level}", "who"\]'):
        read(tmp_path)
    assert len(read(tmp_path, participant=[level, "who"]).labels("participant")) == 6
    assert "put together for 3 participants" in read(tmp_path, block=level).describe()


def test_a_json_table_that_lacks_a_column_is_refused(read, clean, tmp_path):
    people = {who: own.to_dict("records") for who, own in clean.groupby("who")}
    people["P3"] = [{"ori": row["ori"], "answer": row["resp"]} for row in people["P3"]]
    (tmp_path / "data.json").write_text(json.dumps(people))
    with pytest.raises(hb.InputError, match=r"\[P3\] has no column 'resp'"):
        read(tmp_path / "data.json")


def test_no_saved_file_holds_an_address_or_a_skipped_name(read, clean, tmp_path):
    data = tmp_path / "data"
    write(clean.assign(who=clean.who + "@uni.example"), data, [f"{x}.Doe@mail.example" for x in "abcdef"])
    (data / "consent of Zelda.txt").write_text("Signed\n")
    for options in ({"participant": None}, {"where": "who != 'P1@uni.example'", "block": "file"}):
        trials = read(data, **options)
        assert trials.labels("participant")[-1].startswith("address ")
        assert "Zelda" in trials.describe()
        saved = b"".join(x.read_bytes() for x in hb.analyze(trials, seed=0).save(tmp_path / "out").iterdir())
        assert not [word for word in (b".example", b"Doe", b"Zelda") if word in saved]


def test_data_that_describe_themselves(clean, assert_clean, tmp_path):
    options = {"stimulus": "ori", "response": "resp", "period": 180, "participant": "who", "trial": "trial"}
    table = clean.assign(
        late=clean.trial == 7, historybias=json.dumps(options | {"flags": "late", "where": "trial > 2"})
    )
    write(pd.concat([table[:719], table[700:701]]), tmp_path / "first", ["a"])
    write(table, tmp_path / "study" / "data", list("abcdef"))
    (tmp_path / "study" / "list.csv").write_text("ori\n10\n")
    trials = hb.read_trials(tmp_path / "study", where="trial < 120")
    assert_clean(trials)
    assert trials.usable().sum() == 6 * 117
    assert "'late' is true on 6 trials" in trials.describe()
    assert hb.read_trials(tmp_path / "first").dropped == {"sent twice": 1}
    with pytest.raises(hb.InputError, match="Give response, period"):
        hb.read_trials(clean, stimulus="ori")


def test_two_studies_that_describe_themselves_do_not_merge(clean, tmp_path):
    options = {"stimulus": "ori", "response": "resp", "period": 180, "participant": "who", "trial": "trial"}
    table = clean.assign(who=clean.index // 120 % 3 + 1, historybias=json.dumps(options))
    write(
        table, tmp_path, [f"{study}/data/participant_{who}" for study in ("study", "more") for who in "123"]
    )
    studies = [tmp_path / "study", tmp_path / "more"]
    with pytest.raises(hb.InputError, match=r'both have participants.*participant=\["folder", "who"\]'):
        hb.read_trials(studies)
    assert len(hb.read_trials(studies, participant=["folder", "who"]).labels("participant")) == 6
