"""The library leaves the user's settings alone, and a normal run prints no library's warning."""

import subprocess
import sys
from pathlib import Path

SCRIPT = """
import importlib, pkgutil, sys, warnings
import matplotlib, numpy as np, pandas as pd

def settings():
    of_pandas = pd.describe_option("", False)
    return [of_pandas, np.geterr(), np.get_printoptions(), matplotlib.rcParams.copy()]

with warnings.catch_warnings(action="ignore"):
    pd.options.future.infer_string = False
matplotlib.use("agg")
before = settings()
import historybias as hb
for module in pkgutil.walk_packages(hb.__path__, "historybias."):
    importlib.import_module(module.name)
for file in sys.argv[1:]:
    trials = hb.read_trials(file, stimulus="ori", response="resp", participant="who", period=180)
hb.analyze(trials).save("out")
assert settings() == before
"""


def test_importing_reading_and_analysing_change_no_setting_and_warn_of_nothing(tmp_path):
    files = [Path(__file__).parent / "trials" / "inputs" / name for name in ("uint8.mat", "clean.csv")]
    command = [sys.executable, "-c", SCRIPT, *files]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (run.stderr, run.returncode) == ("", 0)
