"""Folders laid out as experiment software saves them."""

import csv
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import historybias as hb


def jspsych_screens(own):
    """A row for each screen. Only the running index is numbered, and every screen has a response."""
    screens = [{"trial_type": "instructions", "view_history": [{"page_index": 0}], "rt": 5021}]
    for trial in own.itertuples():
        screens += [
            {"task": "fix", "stimulus": '<div style="font-size:60px;">+</div>', "response": None, "rt": None},
            {"task": "show", "stimulus": f"img/gabor_{trial.ori}.png", "response": None, "rt": None},
            {"task": "report", "stimulus": "<p>Turn it,\nplease</p>", "response": trial.resp, "rt": 900},
        ]
        if trial.trial == 60:
            screens.append({"task": "rest", "stimulus": "<p>Block 1 of 2</p>", "response": 0, "rt": 8000})
    screens.append({"trial_type": "survey-text", "response": {"age": "23"}, "rt": 3000})
    return [screen | {"trial_index": i, "who": own.who.iloc[0]} for i, screen in enumerate(screens)]


def jspsych_csv(screens):
    cells = [
        {key: json.dumps(x) if isinstance(x, dict | list | None) else x for key, x in s.items()}
        for s in screens
    ]
    return pd.DataFrame(cells).to_csv(index=False, quoting=csv.QUOTE_ALL, lineterminator="\r\n")


@pytest.mark.parametrize("form", ["csv", "json", "jatos csv", "jatos json", "a screen at a time"])
def test_jspsych(read, clean, assert_clean, tmp_path, form):
    people = [jspsych_screens(own) for _, own in clean.groupby("who")]
    if form == "a screen at a time":
        (tmp_path / "all.txt").write_text("".join(json.dumps([x]) for own in people for x in own))
    for i, screens in enumerate(people if form != "a screen at a time" else ()):
        with (tmp_path / ("all.txt" if "jatos" in form else f"{i}.{form}")).open("a", newline="") as file:
            file.write(jspsych_csv(screens) if "csv" in form else json.dumps(screens))
    options = {"stimulus": "number(stimulus, 'gabor_')", "response": "response", "trial": None}
    with pytest.raises(hb.InputError, match="select that kind with where"):
        read(tmp_path, **options)
    trials = read(tmp_path, where="task == 'report'", moderator="rt", **options)
    assert_clean(trials)
    assert set(trials.values("moderator_1")) == {900}


def test_gorilla(read, clean, assert_clean, tmp_path):
    rows = []
    for who, own in clean.groupby("who"):
        rows.append((who, "BEGIN TASK", None, None, None, None))
        for trial in own.itertuples():
            zones = [
                ("fixation", None),
                ("response_slider_endValue", trial.resp),
                ("continue_button", "Next"),
            ]
            zones.insert(1, ("response_slider", 90))
            rows += [(who, trial.trial, zone, value, 0.4, trial.ori) for zone, value in zones]
        rows.append((who, "END TASK", None, None, None, None))
    names = ["Participant Private ID", "Trial Number", "Zone Type", "Response", "Reaction Time", "ori"]
    text = pd.DataFrame(rows, columns=names).to_csv(index=False) + "END OF FILE\n"
    (tmp_path / "data_exp_1-v2_task-ab1c.csv").write_text(text, encoding="utf-8-sig")
    options = {"participant": names[0], "trial": names[1], "response": "Response"}
    assert_clean(read(tmp_path, where="Zone Type == 'response_slider_endValue'", **options))


def test_labjs(read, clean, assert_clean, tmp_path):
    """Every component of a trial has a row with the loop's parameters, the sequence round them too."""
    for who, own in clean.groupby("who"):
        rows = [{"sender": "Welcome", "response": "continue"}]
        for i, trial in enumerate(own.itertuples()):
            for j, sender in enumerate(["Fixation", "Gabor", "Dial", "Trial"]):
                answer = {"resp": str(trial.resp)} if sender == "Dial" else {}
                rows.append({"sender": sender, "sender_id": f"1_{i}_{j}", "ori": trial.ori} | answer)
        pd.DataFrame(rows).to_csv(tmp_path / f"{who}--2026-03-02--10_1{who[1]}_07.csv", index=False)
    trials = read(tmp_path, participant=None, trial=None, names="{participant}--*")
    assert_clean(trials)
    assert len(read(tmp_path, participant=None, trial=None).labels("participant")) == 6


@pytest.mark.parametrize("listed", ["same", "other"])
def test_psychopy_doubles_a_lists_participant(read, clean, assert_clean, tmp_path, listed):
    for who, own in clean.groupby("who"):
        lines = ["participant,ori,trials.thisN,trials.thisIndex,slider.response,mouse.x,participant,date,"]
        lines.append(f",,,,,,{who},2026-01-02_10h30.12.345,")
        first = who if listed == "same" else 1
        for x in own.itertuples():
            lines.append(
                f'{first},{x.ori},{x.trial - 1},{x.trial * 7 % 120},{x.resp},"[0, {x.resp}]",{who},d,'
            )
        stem = tmp_path / f"{who}_tilt_2026-01-02_10h30.12.345"
        stem.with_name(f"{stem.name}.csv").write_text("\n".join(lines), encoding="utf-8-sig")
        stem.with_name(f"{stem.name}.psydat").write_bytes(b"\x80\x04")
    for response in ("slider.response", "mouse.x.last"):
        assert_clean(read(tmp_path, participant="participant", response=response, trial=None))


def test_opensesame(read, clean, tmp_path):
    """It quotes every cell, logs every variable, and calls a missing one NA or None."""
    for number, (_, own) in enumerate(clean.groupby("who"), 1):
        logged = own.assign(subject_nr=number, count_logger=own.trial - 1, practice="no", response="None")
        logged.sort_index(axis=1).to_csv(
            tmp_path / f"subject-{number}.csv", index=False, quoting=csv.QUOTE_ALL
        )
    for participant in (None, "subject_nr"):
        trials = read(tmp_path, participant=participant, trial="count_logger", where="practice == 'no'")
        np.testing.assert_array_equal(trials.values("response"), clean.resp)
        assert len(trials.labels("participant")) == 6


def test_a_matlab_workspace_with_its_settings(read, clean, assert_clean, tmp_path):
    for who, own in clean.groupby("who"):
        settings = {"ori": np.arange(0.0, 180, 15), "gamma": np.ones((256, 3)), "rect": [0, 0, 800, 600]}
        data = {name: own[name].to_numpy(float) for name in ("trial", "ori", "resp")}
        savemat(
            tmp_path / f"{who}.mat",
            {"who": who, "params": settings, "data": data | {"xy": np.ones((120, 2))}},
        )
    assert_clean(read(tmp_path))
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for file in tmp_path.glob("*.mat"):
            archive.write(file, f"data/{file.name}")
            archive.writestr(f"__MACOSX/data/._{file.name}", b"\0\5")
    assert_clean(read(tmp_path / "all.zip", participant=None))


def test_an_r_workspace_with_functions_dates_and_a_matrix_column(read, inputs, clean):
    pytest.importorskip("rdata")
    for response in ("resp", "m.2"):
        trials = read(inputs / "workspace.RData", response=response, condition="when", moderator="na")
        np.testing.assert_array_equal(trials.values("response"), clean.resp[:12])
        np.testing.assert_array_equal(trials.values("moderator_1"), [np.nan, *range(1, 12)])


@pytest.mark.parametrize("name", ["records.npy", "matrix.npy", "saved.txt", "wide.npy"])
def test_numpy(read, clean, assert_clean, tmp_path, name):
    numbers = clean.assign(who=clean.who.str[1].astype(int))
    if name == "saved.txt":
        np.savetxt(tmp_path / name, numbers, delimiter=",", header="who trial ori resp")
    else:
        matrix = numbers.to_numpy().T if name == "wide.npy" else numbers.to_numpy()
        np.save(tmp_path / name, numbers.to_records(index=False) if name == "records.npy" else matrix)
    roles = {role: f"column{i}" for i, role in enumerate(["participant", "trial", "stimulus", "response"], 1)}
    assert_clean(read(tmp_path / name, **({} if name[0] in "rs" else roles)), names="123456")


@pytest.mark.parametrize("name", ["data.pkl", "data.psydat", "data.npy", "data.npz"])
def test_a_pickle_is_never_loaded(read, tmp_path, name):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    objects = np.array([Trap()], dtype=object)
    savers = {"npy": np.save, "npz": np.savez}
    savers.get(name[-3:], lambda path, x: pd.to_pickle(x, path))(tmp_path / name, objects)
    with pytest.raises(hb.InputError, match=r"is a pickle.*to_csv"):
        read(tmp_path / name)
    assert not (tmp_path / "ran").exists()
