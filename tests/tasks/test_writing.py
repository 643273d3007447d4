import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import historybias as hb
from historybias.cli import main
from historybias.tasks import PRESETS, Column, Dial, Dot, Keys, Phase, Text
from historybias.tasks.study import Study, in_use

PLAIN = PRESETS["orientation"]


def listed(folder, name="1"):
    return pd.DataFrame(**Study.open(folder).trials(name))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize("preset", PRESETS)
def test_a_list_is_the_schedule_after_practice(preset, tmp_path):
    task = PRESETS[preset]
    rows = listed(hb.task(preset, 2, 100, seed=5, out=tmp_path), "2")
    schedule = hb.schedule(2, 100, 5, preset=task.preset, period=task.period).iloc[100:]
    assert rows["trial_number"].tolist() == list(range(1 - task.practice, 101))
    assert rows["practice"].tolist() == [1] * task.practice + [0] * 100
    assert rows["block"].value_counts().max() <= task.block_length
    for name in schedule.select_dtypes("number"):
        np.testing.assert_allclose(rows[name][task.practice :], schedule[name], atol=1e-6)


@pytest.mark.parametrize(
    ("preset", "durations"),
    [
        ("sheehan2023", [1500, 1000, 250, 1000, 1000, 250, 750, 2500, 5000, 2000]),
        ("luu-stocker-1", [Column("interval"), 1300, 500, 4000, None, 1500]),
        ("luu-stocker-2", [Column("interval"), 800, 500, 500, 4000, None, 1500]),
        ("luu-stocker-3", [Column("interval"), 500, 300, 500, 500, 4000, None, 1500]),
    ],
)
def test_the_papers_timing(preset, durations):
    assert [phase.ms for phase in PRESETS[preset].phases] == durations


def test_the_command_takes_the_options_of_schedule(tmp_path):
    options = "--participants 2 --trials 12 --blocks 3 --levels 4 --conditions a b --between --practice 1"
    assert main(["task", "location", *options.split(), "--out", str(tmp_path)]) == 0
    rows = listed(tmp_path, "3")
    assert rows["block"].tolist() == [0, *np.repeat([1, 2, 3], 4)]
    assert set(rows["stimulus"]) <= {0, 90, 180, 270} and set(rows["condition"]) == {"b"}
    assert Study.open(tmp_path).lists == ["1", "3", "2", "4"]


def test_running_again_keeps_the_lists_and_the_edited_instructions(tmp_path):
    before = listed(hb.task("orientation", out=tmp_path))
    (tmp_path / "task/instructions.txt").write_text("Grüße", encoding="utf-8-sig")
    hb.task("orientation", out=tmp_path)
    pd.testing.assert_frame_equal(listed(tmp_path), before)
    assert Study.open(tmp_path).description["instructions"] == "Grüße"
    with pytest.raises(hb.InputError, match="has been edited"):
        hb.task("location", out=tmp_path, replace=True)


def test_another_experiment_replaces_one_only_when_asked_and_never_over_data(tmp_path):
    hb.task("orientation", 2, seed=1, out=tmp_path)
    with pytest.raises(hb.InputError, match="--replace"):
        hb.task("orientation", 2, seed=2, out=tmp_path)
    hb.task("location", 1, out=tmp_path, replace=True)
    assert not (tmp_path / "task/list_2.js").exists()
    assert "white dot" in (tmp_path / "task/instructions.txt").read_text()
    (tmp_path / "data").mkdir()
    (tmp_path / "data/participant_1.csv").write_text("precious")
    before = contents(tmp_path)
    hb.task("location", 1, out=tmp_path, replace=True)
    for other in ({"seed": 9}, {"preset": PRESETS["location"].with_durations(delay=1)}):
        with pytest.raises(hb.InputError, match="holds data"):
            hb.task(**{"preset": "location"} | other, out=tmp_path, replace=True)
    assert contents(tmp_path) == before


def test_a_study_is_not_written_while_it_is_served(tmp_path):
    with in_use(hb.task("orientation", out=tmp_path)), pytest.raises(hb.InputError, match="being served"):
        hb.task("orientation", out=tmp_path)


def with_phase(phase):
    return replace(PLAIN, phases=[*PLAIN.phases, phase])


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("orientaton", {}, "Choose from"),
        (PLAIN, {"period": 360}, "Leave out period"),
        (PLAIN, {"trials": 10**6}, "10,000"),
        (PLAIN, {"distance": 0.57}, "distance"),
        (PLAIN, {"conditions": ["=1+1", "b"]}, "spreadsheet"),
        (replace(PLAIN, period=np.pi), {}, "full turn"),
        (replace(PLAIN, random={}), {}, "dial_start"),
        (replace(PLAIN, phases=PLAIN.phases[4:]), {}, "interval between trials"),
        (PLAIN.with_durations(delay=0.5), {}, "'delay': ms is 0.5"),
        (PLAIN.with_durations(delay=None), {}, "'delay': ms is None"),
        (PLAIN.with_durations(delay=Column("condition", {"a": 5})), {"conditions": ["a", "b"]}, "holds 'b'"),
        (with_phase(Phase("delay", 5)), {}, "made twice"),
        (with_phase(Phase("again", 5, response=Dial())), {}, "exactly one"),
        (with_phase(Phase("ask", 5, response=Keys("stimulus", {"f": 1}))), {}, "made twice"),
        (with_phase(Phase("ask", 5, response=Keys("sure", {"f": "yes"}))), {}, "number of the key"),
        (with_phase(Phase("end", 5, [Dot(size=Column("sise"))])), {}, "'sise'"),
        (with_phase(Phase("end", 5, [Dot(size=-1)])), {}, "size is -1"),
        (with_phase(Phase("end", 5, [Text(size=1, text="{eror}")])), {}, "'eror'"),
        (with_phase(Phase("end", 5, when="practice")), {}, "square brackets"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(task, options, message, tmp_path):
    with pytest.raises(hb.InputError, match=message):
        hb.task(task, out=tmp_path / "study", **options)
    assert not any(tmp_path.iterdir())


def test_a_jatos_archive_has_the_task_and_nothing_private(tmp_path):
    study = hb.task("orientation", 2, 5, out=tmp_path / "study")
    (study / "private/key").write_text("secret")
    (study / "task/instructions.txt").write_text("Edited words")
    identities = []
    for name in ("a.jzip", "b.jzip"):
        assert main(["jatos", str(study), "--out", str(tmp_path / name)]) == 0
        archive = zipfile.ZipFile(tmp_path / name)
        properties = json.loads(archive.read("study.jas"))["data"]
        assets = zipfile.Path(archive, properties["dirName"] + "/")
        assert "jatos.js" in (assets / properties["componentList"][0]["htmlFilePath"]).read_text("utf-8")
        assert "Edited words" in (assets / "task.js").read_text() and (assets / "list_2.js").exists()
        assert {item.filename.rpartition(".")[2] for item in archive.infolist()} == {
            "jas",
            "js",
            "css",
            "html",
        }
        identities += [
            part["uuid"] for part in (properties, *properties["componentList"], *properties["batchList"])
        ]
    assert len(set(identities)) == 6
    with pytest.raises(hb.InputError, match="https"):
        hb.export_jatos(study, tmp_path / "c.jzip", redirect="www.example.org")
