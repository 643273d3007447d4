from pathlib import Path

import pandas as pd
import pytest

import historybias as hb
from historybias.cli import main
from tests.choice.studies import COLUMNS, MODELS, read, simulated

READING = ["--period", "180", *(word for name in COLUMNS for word in (f"--{name}", name))]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulated(trials=450).to_csv("own.csv", index=False)
    simulated(trials=450, seed=1, given=True).to_csv("told.csv", index=False)
    return lambda line: main(["choice", *line.split(), *READING])


def test_the_command_compares_all_observers_as_python_does(run, capsys):
    assert run("own.csv") == 0
    saved, wanted = hb.load("out"), hb.fit_choice(read("own.csv"), "all")
    assert saved.verdict == wanted.verdict
    pd.testing.assert_frame_equal(saved.participants, wanted.participants)
    assert list(pd.read_csv("out/participants.csv")["model"]) == MODELS
    assert saved.observer(1) == wanted.observer(1)
    assert "prior_width" in capsys.readouterr().out


def test_parameters_and_scoring(run):
    options = (
        "--model readout --parameters motor_sd=2 --parameters lapse=0.1:0.2 --score told.csv --score-given"
    )
    assert run(f"own.csv {options}") == 0
    assert list(hb.load("out").participants[["motor_sd", "lapse"]].iloc[0]) == [2, 0.1]
    assert hb.load("out/scored").summary["expected_from"].item() == "own choices"
    assert run("own.csv --model readout --starts 2") == 0
    assert not Path("out/scored").exists()


def test_a_joint_fit_names_experiments_after_their_files(run):
    options = "--joint --given-in told --shared all --differs prior_width --model self-consistent"
    assert run(f"own.csv told.csv {options}") == 0
    assert {"prior_width_own", "prior_width_told", "motor_sd"} < set(hb.load("out").participants)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("told.csv", "--given"),
        ("own.csv --parameters lapse", "NAME=VALUE"),
        ("own.csv --joint", "two or more"),
    ],
)
def test_refusals_are_one_message(run, capsys, line, cause):
    assert run(line) == 1
    assert cause in capsys.readouterr().err
