import shlex

import pandas as pd
import pytest

import historybias as hb
from historybias.cli import main
from historybias.cli.planning import _OBSERVER_HELP


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    return main(shlex.split(line))


@pytest.mark.parametrize(
    ("options", "observer", "design"),
    [
        (
            "--prior response --repulsion 6 --levels 12",
            hb.HistoryObserver("response", repulsion=6),
            {"levels": 12},
        ),
        ("--observer history --levels -10 40", hb.HistoryObserver(), {"levels": [-10, 40]}),
        (
            "--stimulus-amplitude -0.1 --period linear --log --stimulus-range 1 3",
            hb.CurveObserver(-0.1),
            {"period": "linear", "log": True, "stimulus_range": (1, 3)},
        ),
        (
            "--conditions a-1 0.5 --noise-sd 5 0.5=2 --between",
            {"a-1": hb.CurveObserver(noise_sd=5), "0.5": hb.CurveObserver(noise_sd=2)},
            {"between": True},
        ),
        ("--stimulus-amplitude a=-1 b=3", {"a": hb.CurveObserver(-1), "b": hb.CurveObserver(3)}, {}),
        ("--model readout --sigma lo=3 hi=9", hb.ChoiceObserver("readout", {"lo": 3, "hi": 9}), {}),
    ],
)
def test_simulate_writes_what_python_gives(options, observer, design):
    assert run(f"simulate --participants 2 --trials 30 --seed 5 {options}") == 0
    expected = hb.simulate(observer, 2, 30, 5, **design).values("response")
    assert pd.read_csv("simulated.csv").response.tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize(
    "options", ["--conditions a b --blocks 2 --period 2pi", "--observer choice --preset luu-stocker-3"]
)
def test_the_command_that_simulate_suggests_runs(capsys, options):
    assert run(f"simulate --participants 1 --trials 360 --seed 0 --out 'my data.csv' {options}") == 0
    assert run(capsys.readouterr().out.splitlines()[-1].removeprefix("historybias")) == 0


def test_power_takes_a_grid_and_a_pilot():
    assert run("simulate --participants 3 --trials 100 --noise-sd 4 --period 360 --seed 0") == 0
    pilot = "--pilot simulated.csv --read.stimulus stimulus --read.response response --read.period 360"
    assert run(f"power {pilot} --response-amplitude -2 3 --participants 6 8 --trials 60 --experiments 1") == 0
    result = hb.load("power")
    assert result.summary[["response_amplitude", "participants"]].values.tolist() == [
        [-2, 6],
        [-2, 8],
        [3, 6],
        [3, 8],
    ]
    assert result.settings["design"]["period"] == 360
    assert result.settings["observer"]["pilot"]["median_noise_sd"] == pytest.approx(4, rel=0.15)


def test_a_pilot_that_describes_itself_needs_no_option():
    table = hb.simulate(hb.CurveObserver(), 3, 100, seed=0, period=360).table
    options = '{"stimulus": "stimulus", "response": "response", "participant": "participant", "period": 360}'
    table.assign(historybias=options).to_csv("pilot.csv", index=False)
    assert (
        run("power --pilot pilot.csv --response-amplitude 2 --participants 6 --trials 60 --experiments 1")
        == 0
    )
    assert hb.load("power").settings["design"]["period"] == 360


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("simulate --kapa 3", "nearest names are kappa"),
        ("simulate --kappa 3 4", "several values"),
        ("simulate --kappa many", "kappa is 'many'"),
        ("simulate --out data.xlsx", "CSV"),
        ("simulate --conditions +cue none", "would run the condition '+cue'"),
        ("schedule --conditions +cue none", "would run the condition '+cue'"),
        ("simulate --schedule nowhere", "no file or folder"),
        ("power --pilot data.csv", "--read.stimulus"),
        ("schedule --preset sheehan2023 --conditions a b", "its own conditions"),
    ],
)
def test_refusals_write_nothing(capsys, tmp_path, line, message):
    assert run(line) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_simulate_never_overwrites_its_schedule(capsys):
    assert run("simulate --trials 20") == 0
    assert run("simulate --schedule simulated.csv") == 1
    assert "is an input" in capsys.readouterr().err


@pytest.mark.parametrize("observer", [hb.CurveObserver(), hb.HistoryObserver(), hb.ChoiceObserver()])
def test_the_help_lists_every_parameter(observer):
    unlisted = {name for name in vars(observer) if name.replace("_", "-") not in _OBSERVER_HELP}
    assert unlisted <= {"extra", "outlier_range", "stimulus_bias"}  # for Python alone


def test_an_interrupted_power_run_says_how_to_resume(capsys, monkeypatch):
    def interrupt(job):
        raise KeyboardInterrupt

    monkeypatch.setattr("historybias.planning.runner._run", interrupt)
    assert run("power --response-amplitude 2 --workers 1") == 130
    assert capsys.readouterr().err.startswith("Interrupted. Finished work is kept")
