import json
import shutil

import numpy as np
import pytest

import historybias as hb
from historybias.trials import sheet, sources


@pytest.fixture
def folder(inputs, tmp_path):
    return shutil.copytree(inputs / "one_file_each", tmp_path / "data [raw]")


def test_folder_pattern_and_list_agree(read, inputs, assert_clean):
    folder = inputs / "one_file_each"
    for source in (
        folder,
        str(folder / "P*.csv"),
        sorted(folder.iterdir())[::-1],
        [folder, folder / "P1.csv"],
    ):
        assert_clean(read(source, participant=None))


def test_other_files_and_our_own_results_are_skipped(read, folder, assert_clean):
    hb.analyze(read(folder, participant=None), seed=0).save(folder)
    (folder / "README.txt").write_text("Pilot\n")
    (folder / "aborted.csv").write_text("")
    (folder / "config.json").write_text('{"screen": [800, 600]}')
    (folder / "~$P1.xlsx").write_text("locked")
    (folder / "P1.log").write_text("ori resp")
    trials = read(folder, participant=None)
    assert_clean(trials)
    assert trials.settings["skipped_files"] == ["aborted.csv", "config.json", "README.txt"]


def test_a_file_that_lacks_one_column_is_not_skipped(read, folder):
    (folder / "P3.csv").write_text((folder / "P3.csv").read_text().replace("resp", "answer"))
    with pytest.raises(hb.InputError, match=r"P3\.csv has no column 'resp'"):
        read(folder, participant=None)


def test_a_copy_of_a_file_is_refused(read, folder):
    shutil.copy(folder / "P2.csv", folder / "P7.csv")
    with pytest.raises(hb.InputError, match="hold the same trials"):
        read(folder, participant=None)


def test_files_match_columns_by_name_and_history_stays_within_each(read, clean, tmp_path):
    clean.query("trial <= 60").to_csv(tmp_path / "day2.csv", index=False)
    later = clean.query("trial > 60").eval("trial = trial - 60")
    later[["resp", "trial", "ori", "who"]].rename(columns=str.upper).to_excel(tmp_path / "day10.xlsx")
    for trial in ("trial", None):
        trials = read(tmp_path, trial=trial)
        np.testing.assert_array_equal(trials.values("response"), clean.resp)
        np.testing.assert_array_equal(trials.neighbours(1) < 0, clean.trial % 60 == 1)


def test_each_of_a_participants_files_is_checked(read, clean, tmp_path):
    clean.query("trial <= 70").to_csv(tmp_path / "day1.csv")
    clean.query("trial > 70 and who == 'P2'").eval("resp = 180 - resp").to_csv(tmp_path / "day2.csv")
    with pytest.raises(hb.InputError, match=r"'P2 in day2\.csv' look mirrored"):
        read(tmp_path)


def test_a_misspelt_participant_column_does_not_make_files_participants(read, clean, tmp_path):
    for day, part in clean.groupby(clean.trial // 61):
        part.to_csv(tmp_path / f"day{day}.csv", index=False)
    with pytest.raises(hb.InputError, match=r"no column 'whom'.+nearest names are 'who'"):
        read(tmp_path, participant="whom")


def test_files_of_one_name_are_told_apart_by_their_folders(read, clean, assert_clean, tmp_path):
    for who, part in clean.groupby("who"):
        (tmp_path / who).mkdir()
        part.to_csv(tmp_path / who / "data.csv")
    assert_clean(read(tmp_path / "**" / "*.csv", participant=None), [f"P{i}/data" for i in range(1, 7)])
    assert_clean(read(tmp_path, participant=None, names="{participant}/data.csv"))


def test_only_named_columns_and_no_path_are_kept(read, clean, tmp_path):
    clean.assign(age=31, stimulus="Gabor", rt=0.5).to_csv(tmp_path / "data.csv")
    trials = read(tmp_path / "data.csv", where="rt < 1")
    assert set(trials.table) == {"participant", "stimulus", "response", "trial", "selected", "run"}
    np.testing.assert_array_equal(trials.values("stimulus"), clean.ori)
    assert not any(word in json.dumps(trials.settings) for word in (tmp_path.name, "age", "Gabor"))


@pytest.mark.parametrize(
    ("source", "message"), [("nowhere.csv", "no file"), ([], "No file"), (3, "is a int")]
)
def test_bad_sources(read, source, message):
    with pytest.raises(hb.InputError, match=message):
        read(source)


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [(sources, "MAX_FILES", 5), (sources, "MAX_BYTES", 999), (sheet, "MAX_ROWS", 700)],
)
def test_limits(read, folder, monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(hb.InputError, match="the limit is"):
        read(folder, participant=None)
