import json
import re

import numpy as np
import pandas as pd
import pytest

import historybias as hb
from historybias.cli import main
from historybias.design.presets import PRESETS
from historybias.design.schedules import write_schedule

COLUMNS = {"stimulus": "stimulus", "response": "response", "participant": "participant", "period": 180}


def wrap(degrees):
    return (degrees + 90) % 180 - 90


def through_files(folder, preset, participants, *observer, file_format="csv"):
    """Write a schedule, then an observer's responses to it, with the commands."""
    lists, responses = str(folder / "lists"), folder / "responses.csv"
    size = ["--participants", str(participants), "--format", file_format]
    assert main(["schedule", "--preset", preset, *size, "--seed", "0", "--out", lists]) == 0
    assert main(["simulate", "--schedule", lists, *observer, "--seed", "0", "--out", str(responses)]) == 0
    return responses


def test_sheehans_task():
    table = hb.schedule(preset="sheehan2023", seed=0)
    assert table.condition.value_counts().to_dict() == {"valid": 240, "neutral": 60, "invalid": 60}
    assert ((table.cued_item == table.probed_item) == (table.condition == "valid")).all()
    assert ((table.cued_item == 0) == (table.condition == "neutral")).all()
    assert (pd.crosstab(table.condition, table.probed_item).diff(axis=1)[2] == 0).all()
    probed = np.where(table.probed_item == 1, table.orientation_1, table.orientation_2)
    assert table.stimulus.tolist() == probed.tolist()
    assert (table.orientation_1 + table.orientation_2 == table.stimulus + table.distractor).all()
    correlations = table[["stimulus", "distractor", "dial_start"]].corr().to_numpy()
    assert correlations == pytest.approx(np.eye(3), abs=0.15)


@pytest.mark.parametrize("experiment", [1, 2, 3])
def test_luu_and_stockers_task(experiment):
    table = hb.schedule(preset=f"luu-stocker-{experiment}", seed=0)
    counts = pd.crosstab(table.stimulus, table.condition)
    assert (counts.index.tolist(), counts.columns.tolist()) == (list(range(-21, 22, 3)), ["0", "6", "18"])
    assert (counts == 40).all(axis=None)
    assert (table.filter(like="outer_").shape[1], table.filter(like="inner_").shape[1]) == (16, 8)
    scatter = wrap(
        table.filter(regex="outer_|inner_").sub(table.boundary_orientation + table.stimulus, axis=0)
    )
    for level, rows in scatter.groupby(table.condition, observed=True):
        assert np.sqrt((rows**2).mean(axis=None)) == pytest.approx(float(level), rel=0.02, abs=1e-9)
    assert ("given_answer" in table) == (experiment == 3)


def test_the_given_answer_is_right_and_independent_of_its_colour():
    table = hb.schedule(preset="luu-stocker-3", seed=0)
    assert (table.given_answer * table.stimulus >= 0).all()
    assert (pd.crosstab(table.given_answer, table.cue_colour) == 450).all(axis=None)


@pytest.mark.parametrize("preset", [None, *PRESETS])
def test_files_are_what_psychopy_and_jspsych_load(tmp_path, preset):
    table = hb.schedule(
        2, 12, seed=0, preset=preset, blocks=2, conditions=() if preset else ("kurz", "längér")
    )
    conditions = pd.read_csv(
        write_schedule(table, tmp_path / "a") / "participant_2.csv", encoding="utf-8-sig"
    )
    variables = json.loads(
        (write_schedule(table, tmp_path / "b", "json") / "participant_2.json").read_bytes()
    )
    # PsychoPy makes a variable of each column, beside its routines and loops.
    assert all(re.fullmatch(r"[a-z][a-z0-9_]*", name) for name in conditions)
    assert not {"trial", "trials", "level", "x", "y", "t"} & set(conditions)
    # It saves these itself, so a list's column of the same name would be doubled in the data.
    assert not {"participant", "session", "date", "notes"} & set(conditions)
    assert list(conditions) == ["list_number", *table.columns[1:], "schedule_seed"]
    assert [list(trial) for trial in variables] == [[*table, "schedule_seed"]] * 12
    for loaded in (conditions, pd.DataFrame(variables)):
        assert loaded.stimulus.tolist() == pytest.approx(table.stimulus[12:].tolist())
        assert loaded.condition.astype(str).tolist() == table.condition[12:].tolist()


def test_the_seed_fixes_a_schedule_and_participants_differ():
    table = hb.schedule(2, 50)
    pd.testing.assert_frame_equal(table, hb.schedule(2, 50, table.attrs["seed"]))
    assert table.stimulus[:50].tolist() != table.stimulus[50:].tolist()


@pytest.mark.parametrize(
    ("label", "message"), [("[1]", "as code"), ("None", "blank"), ("NA", "blank"), ("B", "more than case")]
)
def test_a_label_that_psychopy_would_change_is_refused(tmp_path, label, message):
    with pytest.raises(hb.InputError, match=message):
        write_schedule(hb.schedule(conditions=[label, "b"]), tmp_path)


@pytest.mark.parametrize("other", ["--seed 2", "--trials 21", "--participants 1", "--format json"])
def test_lists_are_replaced_only_when_asked(tmp_path, capsys, other):
    def write(options=""):
        words = f"--participants 2 --trials 20 --seed 1 {options}".split()
        once = dict(zip(words[::2], words[1::2], strict=True))
        return ["schedule", "--out", str(tmp_path), *(word for pair in once.items() for word in pair)]

    def lists():
        return {path.name: path.read_bytes() for path in tmp_path.glob("participant*")}

    assert main(write()) == main(write()) == 0
    first = lists()
    assert main(write(other)) == 1
    assert "--replace" in capsys.readouterr().err
    assert lists() == first
    assert main([*write(other), "--replace"]) == 0
    assert lists() != first


def test_a_list_carries_the_seed_that_draws_it_again(tmp_path):
    assert main(["schedule", "--participants", "2", "--out", str(tmp_path)]) == 0
    written = pd.read_csv(tmp_path / "participant_2.csv", converters={"stimulus": float})
    again = hb.schedule(2, seed=int(written.schedule_seed[0]))
    assert written.stimulus.tolist() == again.stimulus[360:].tolist()
    assert hb.simulate(hb.CurveObserver(), schedule=tmp_path).labels("participant") == ["1", "2"]


def test_sheehans_preset_recovers_the_truth(tmp_path):
    observer = ["--stimulus-amplitude", "-2", "--response-amplitude", "4", "--cardinal-bias", "5"]
    file = through_files(tmp_path, "sheehan2023", 60, *observer, file_format="json")
    effects = hb.analyze(hb.read_trials(file, **COLUMNS, inducer="distractor")).effects.set_index("source")
    found = effects.loc[["stimulus", "response", "distractor"]]
    standard_errors = (found.ci_high - found.ci_low) / 3.92
    assert ((found.amplitude - [-2, 4, 0]).abs() < 3 * standard_errors).all()
    assert standard_errors.max() < 0.35


@pytest.mark.parametrize("experiment", [1, 2, 3])
def test_luu_and_stockers_presets_recover_the_truth(tmp_path, experiment):
    given = experiment == 3
    observer = ["--sigma", "0=3", "6=6", "18=10", "--prior-width", "25", "--memory-sd", "0" if given else "4"]
    file = through_files(tmp_path, f"luu-stocker-{experiment}", 3, *observer)
    trials = hb.read_trials(file, **COLUMNS, condition="condition", choice="choice")
    found = hb.fit_choice(trials, given=given, starts=4).participants
    names = ["sigma_0", "sigma_6", "sigma_18", "prior_width"]
    assert found[names].mean().tolist() == pytest.approx([3, 6, 10, 25], rel=0.15)
