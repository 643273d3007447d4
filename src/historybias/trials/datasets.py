"""The public data of two papers, as `Trials`. They belong to their authors, and are fetched on first use."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from historybias.common.errors import InputError
from historybias.common.options import one_of
from historybias.trials.read import read_trials
from historybias.trials.space import Space
from historybias.trials.table import Trials

__all__ = ["luu_stocker", "sheehan2023"]

_SERVER = "https://raw.githubusercontent.com"
_SHEEHAN = "TimCSheehan/historyResponseModeling/70ac50356855230b39be2b7d0315fa007e5bff4c/data"
_LUU = "cpc-lab-stocker/Self-consistent-model/6f030992c33117335a27f54ca98f419974f86d22"
_HASHES = {
    "task_events_local_v9.csv": "30fa32bc4e45b80d493c3634981a74b7dc15a2d3fc37677a252be4a21920a778",
    "Data_experiment1.txt": "8196dccb9980b5ea8c8d977efaebe2d65989f11726044d8fde31e6b3242ae241",
    "Data_experiment2.txt": "d95610c6428e7a66f2ed66f7cc5da4b9c77e79a60e13e70ccc544b22302eaa85",
    "Data_experiment3.txt": "6266c6b66621e909a917c3cbe55ae2a6bfcbb728f34eb877225297928080b7ae",
}


def sheehan2023(folder: str | Path | None = None, **options: Any) -> Trials:
    """The orientation reports of Sheehan and Serences (2023): 18 participants, 6,840 trials.

    Parameters
    ----------
    folder
        A folder with task_events_local_v9.csv in it, or in its subfolder sheehan2023. Without one, the file
        is looked for in the folder that HISTORYBIAS_DATA names, and then downloaded.
    **options
        More arguments of `read_trials`: condition="trialProb" is the cue's validity, inducer="distractAngle"
        the other item, and where="RT < 5000" leaves out trials that timed out.
    """
    path = _locate(f"{_SERVER}/{_SHEEHAN}/task_events_local_v9.csv", folder, "sheehan2023")
    named: dict[str, Any] = {"stimulus": "correctAngle", "response": "respAngle", "participant": "subject"}
    return read_trials(path, period=180, **(named | options))


def luu_stocker(experiment: int, folder: str | Path | None = None) -> Trials:
    """The choices and estimates of Luu and Stocker (2018), in degrees clockwise of the boundary.

    The condition is the stimulus noise. In experiment 3 the choice is the answer that was given, and the
    moderator colour_correct is 1 where the colour was recalled. The files do not record time order.

    Parameters
    ----------
    experiment
        1, 2 or 3.
    folder
        A folder with Data_experiment1.txt and its like in it, or in its subfolder luu2018. Without one, the
        file is looked for in the folder that HISTORYBIAS_DATA names, and then downloaded.
    """
    one_of("experiment", experiment, (1, 2, 3))
    given = experiment == 3
    path = _locate(f"{_SERVER}/{_LUU}/Data_experiment{int(experiment)}.txt", folder, "luu2018")
    names = ["stimulus", "noise", "boundary", "colour_correct" if given else "choice", "absolute", "order"]
    table = _luu_table(path, [*names, "choice"] if given else names)
    table["estimate"] = Space(180).difference(table["boundary"], table["absolute"])
    trials = read_trials(
        table,
        stimulus="stimulus",
        response="estimate",
        period=180,
        participant="participant",
        condition="noise",
        choice="choice",
        moderator="colour_correct" if given else None,
    )
    fault = "Luu and Stocker's files do not record the trials' order in time."
    return replace(
        trials, order_fault=fault, settings={**trials.settings, "given": given, "dataset": "luu2018"}
    )


def _luu_table(path: Path, names: list[str]) -> pd.DataFrame:
    """Comments come first. Then each participant has a banner and rows of numbers."""
    _, *pieces = re.split(r"Experiment:.*?Subject:\s*(\d+)", path.read_text(encoding="latin-1"))
    try:
        rows = [
            [who, *line.split()]
            for who, body in zip(pieces[::2], pieces[1::2], strict=True)
            for line in body.splitlines()
            if line.strip()
        ]
        return pd.DataFrame(np.array(rows, dtype=np.float64), columns=["participant", *names])
    except ValueError:
        raise InputError(f"{path} is not in Luu and Stocker's format. Replace it with their file.") from None


def _locate(url: str, folder: str | Path | None, subfolder: str) -> Path:
    name = url.rpartition("/")[2]
    if nearby := folder or os.environ.get("HISTORYBIAS_DATA"):
        base = Path(nearby).expanduser()
        for path in (base / name, base / subfolder / name):
            if path.is_file():
                return path
    if folder:
        raise InputError(f"{name} is not in {folder}. Save {url} there.")
    import pooch

    cache = Path(pooch.os_cache("historybias"))
    try:
        return Path(pooch.retrieve(url, _HASHES[name], fname=name, path=cache))
    except (OSError, ValueError) as error:
        cause = "it could not be reached" if isinstance(error, OSError) else "it is not the expected file"
        raise InputError(
            f"{name} was not downloaded, as {cause}. Save {url} in {cache}, or in any folder and pass that "
            "as folder."
        ) from error
