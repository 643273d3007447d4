import subprocess
import sys
import time

import pandas as pd
import pytest

import historybias as hb
from historybias.cli import main
from historybias.cli.power import CHECKPOINT
from historybias.planning import progress, runner

DRAWN = hb.CurveObserver(response_amplitude=4)
SMALL = {"observer": DRAWN, "participants": 6, "trials": 60, "seed": 0, "experiments": 2, "workers": 1}


@pytest.fixture
def jobs_run(monkeypatch):
    jobs, run = [], runner._run
    monkeypatch.setattr(runner, "_run", lambda job: jobs.append(job) or run(job))
    return jobs


def test_a_killed_run_resumes_to_the_identical_table(tmp_path, jobs_run):
    arguments = ["power", "--response-amplitude", "4", "--participants", "6", "--trials", "60", "90"]
    arguments += ["--experiments", "40", "--workers", "1", "--out", str(tmp_path)]
    checkpoint = tmp_path / CHECKPOINT
    with subprocess.Popen([sys.executable, "-m", "historybias", *arguments]) as process:
        while process.poll() is None and (
            not checkpoint.exists() or checkpoint.read_bytes().count(b"\n") < 4
        ):
            time.sleep(0.005)
        process.kill()
    finished = checkpoint.read_bytes().count(b"\n") - 1
    with checkpoint.open("ab") as file:
        file.write(b'{"key": "torn')
    assert main(arguments) == 0
    assert 0 < len(jobs_run) == 8 - finished
    assert not checkpoint.exists()
    resumed = hb.load(tmp_path)
    whole = hb.power(DRAWN, 6, [60, 90], resumed.seed, experiments=40, workers=1)
    pd.testing.assert_frame_equal(resumed.power, whole.power, check_exact=True)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"observer": hb.CurveObserver(0, 4, guess_rate=0.1)}),
        ({}, {"participants": 7}),
        ({}, {"trials": 61}),
        ({}, {"seed": 1}),
        ({}, {"experiments": 3}),
        ({}, {"alpha": 0.1}),
        ({}, {"method": "sheehan2023"}),
        ({}, {"sequence": "positive"}),
        ({"method": "sheehan2023"}, {"method": "sheehan2023", "analysis": {"harmonics": 2}}),
        tuple({"schedule": hb.schedule(1, 60, seed)} for seed in (0, 1)),
        tuple({"pilot": hb.simulate(DRAWN, 2, 60, seed)} for seed in (0, 1)),
    ],
)
def test_work_is_reused_only_for_the_same_settings(tmp_path, jobs_run, first, second):
    counts = []
    for options in (first, first, second):
        hb.power(**SMALL | options, checkpoint=tmp_path / "progress")
        counts.append(len(jobs_run))
    assert counts == [1, 1, 2]


def test_another_file_is_never_taken_for_a_checkpoint(tmp_path):
    (tmp_path / "data.csv").write_text("a,b\n")
    with pytest.raises(hb.InputError, match="not a checkpoint"):
        hb.power(**SMALL, checkpoint=tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == "a,b\n"


def test_a_second_run_in_a_folder_is_refused_and_disturbs_nothing(tmp_path, capsys):
    checkpoint = tmp_path / CHECKPOINT
    with progress.kept_progress(checkpoint, 0):
        before = checkpoint.read_bytes()
        assert main(["power", "--response-amplitude", "4", "--out", str(tmp_path)]) == 1
        progress.discard(checkpoint)
        assert checkpoint.read_bytes() == before
    assert "Another run is using" in capsys.readouterr().err


def test_more_experiments_than_memory_could_hold_are_refused():
    with pytest.raises(hb.InputError, match="1,000 designs of 1,000,000 experiments"):
        hb.power(DRAWN, range(6, 106), range(100, 110), experiments=1_000_000)
