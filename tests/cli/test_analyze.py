import os
import subprocess
import sys

import pandas as pd
import pytest

import historybias as hb
from historybias.cli import main
from historybias.history import analysis

COLUMNS = {"stimulus": "stimulus", "response": "response", "participant": "participant", "period": "180"}


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "trials.csv"
    trials = hb.simulate(hb.CurveObserver(response_amplitude=4), participants=6, trials=200, seed=0)
    trials.table.assign(birthplace="Zanzibar").to_csv(path, index=False)
    return path


def arguments(data, out, **options):
    return [
        "analyze",
        str(data),
        *(f"--{name}={value}" for name, value in (COLUMNS | options).items()),
        f"--out={out}",
    ]


@pytest.mark.parametrize("options", [{"lags": 2}, {"method": "sheehan2023", "harmonics": 3, "trim": "sd"}])
def test_the_command_gives_what_python_gives(data, tmp_path, capsys, options):
    out = tmp_path / "out"
    assert main(arguments(data, out, seed=5, **options)) == 0
    expected, saved = hb.analyze(hb.read_trials(data, **COLUMNS), seed=5, **options), hb.load(out)
    pd.testing.assert_frame_equal(saved.effects, expected.effects)
    pd.testing.assert_frame_equal(pd.read_csv(out / "controls.csv"), expected.controls, check_dtype=False)
    assert saved.sensitivity.empty == ("method" in options)
    found = hb.read_trials(data, **COLUMNS).describe()
    assert capsys.readouterr().out == f"{found}\n\n{expected}\n\nReport: {out / 'report.html'}\n"
    assert not any(b"Zanzibar" in path.read_bytes() for path in out.iterdir())


def test_a_second_run_leaves_nothing_of_the_first(data, tmp_path):
    assert main(arguments(data, tmp_path, lags=2)) == 0
    first = {path.name for path in tmp_path.iterdir()}
    assert main([*arguments(data, tmp_path), "--no-sensitivity"]) == 0
    assert first - {path.name for path in tmp_path.iterdir()} == {
        "lags.svg",
        "lag_bins.csv",
        "sensitivity.svg",
        "sensitivity.csv",
    }


def test_bad_input_gets_a_message_and_writes_nothing(data, tmp_path, capsys):
    assert main(arguments(data, tmp_path / "out", response="respones")) == 1
    assert "'response'" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [data]


def test_an_input_in_the_way_is_refused_before_the_analysis(data, tmp_path, capsys, monkeypatch):
    monkeypatch.delattr(analysis, "analyze")
    source = data.rename(tmp_path / "participants.csv")
    assert main(arguments(source, tmp_path)) == 1
    assert "participants.csv is an input" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted.\n"),
        (OSError("Device not ready"), 1, "Error: Device not ready\n"),
    ],
)
def test_a_fault_ends_in_one_line(data, tmp_path, capsys, monkeypatch, fault, status, message):
    def fail(*_, **__):
        raise fault

    monkeypatch.setattr(hb, "analyze", fail)
    assert main(arguments(data, tmp_path / "out")) == status
    assert capsys.readouterr().err == message


def test_the_command_runs_on_an_ascii_console_without_the_slow_imports(data, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "historybias", *arguments(data, tmp_path, unit="°")]
    run = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert run.returncode == 0
    assert r"\xb0, 95% CI" in run.stdout
    assert "matplotlib.figure" in run.stderr
    assert not any(name in run.stderr for name in ("matplotlib.pyplot", "scipy.stats", "scipy.optimize"))


def test_the_papers_data_show_attraction_to_the_response(public_data, tmp_path):
    columns = {"stimulus": "correctAngle", "response": "respAngle", "participant": "subject"}
    assert main(arguments(public_data / "sheehan2023" / "task_events_local_v9.csv", tmp_path, **columns)) == 0
    effects = pd.read_csv(tmp_path / "effects.csv", index_col="source")
    assert effects.loc["response", "amplitude"] == pytest.approx(3, abs=1)
    assert effects.loc["stimulus", "ci_low"] < 0 < effects.loc["stimulus", "ci_high"]


def test_a_range_of_distances_is_written_with_a_colon(tmp_path):
    hb.simulate(hb.CurveObserver(3), 2, 100, seed=0).table.to_csv(tmp_path / "a.csv")
    options = (
        "--stimulus stimulus --response response --participant participant --period 180 --no-sensitivity"
    )
    command = ["analyze", str(tmp_path / "a.csv"), *options.split(), "--out", str(tmp_path / "out")]
    assert main([*command, "--bias-range", "5:35", "--keep-trials"]) == 0
    assert hb.load(tmp_path / "out").settings["bias_range"] == [5, 35]
    assert (tmp_path / "out" / "trials.csv").exists()
