"""The user's own trial lists, as the template of a simulated experiment."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from historybias.common.errors import InputError
from historybias.common.options import whole_number
from historybias.trials.formats import file_sheets
from historybias.trials.read import read_trials
from historybias.trials.sources import find_files, reading
from historybias.trials.space import Space
from historybias.trials.table import Trials

LIST_NUMBER = "list_number"  # What a list for PsychoPy calls its participant.
# Each option of `read_trials`, and the column of a schedule that holds it.
_COLUMNS = {
    "participant": "participant",
    "block": "block",
    "trial": "trial_number",
    "condition": "condition",
    "boundary": "boundary",
}


def as_schedule(stimuli: ArrayLike, blocks: int) -> pd.DataFrame:
    """One list of stimuli, cut into equal blocks."""
    schedule = pd.DataFrame({"stimulus": np.asarray(stimuli)})
    if whole_number("blocks", blocks, 1) > 1:
        schedule["block"] = np.arange(len(schedule)) * blocks // max(len(schedule), 1)
    return schedule


def read_template(schedule: Any, space: Space) -> Trials:
    """Read a schedule from a DataFrame, files or a folder. Its other columns are carried along."""
    frame = schedule if isinstance(schedule, pd.DataFrame) else pd.concat(_frames(schedule))
    frame = frame.reset_index(drop=True)
    if "participant" not in frame:
        frame = frame.rename(columns={LIST_NUMBER: "participant"})
    if "trial_number" not in frame:
        frame = frame.rename(columns={"trial": "trial_number"})
    if "trial_number" not in frame:
        # A schedule's order is its order in time, even if its stimuli are sorted.
        people = frame["participant"] if "participant" in frame else pd.Series(0, frame.index)
        frame["trial_number"] = people.groupby(people, observed=True).cumcount() + 1
    options: dict[str, Any] = {option: name for option, name in _COLUMNS.items() if name in frame}
    # The reader orders and checks the rows. Their numbers come back as a moderator.
    numbered = frame.assign(response=frame.get("stimulus"), schedule_row=np.arange(len(frame)))
    options |= {"stimulus": "stimulus", "response": "response", "moderator": "schedule_row"}
    options |= space.settings()
    trials = read_trials(numbered, **options)
    if trials.dropped:
        count = sum(trials.dropped.values())
        raise InputError(f"{count:,} of the schedule's rows lack a stimulus or trial number. Fill them in.")
    table = trials.table.drop(columns="moderator_1")
    if (table["trial"] % 1 == 0).all():
        table["trial"] = table["trial"].astype(np.int64)
    others = frame.drop(columns=[*table.columns, "trial_number", "choice"], errors="ignore")
    rows = trials.values("moderator_1").astype(np.int64)
    return replace(trials, table=table.join(others.iloc[rows].reset_index(drop=True)))


def repeat_template(template: Trials, participants: int, trials: int) -> pd.DataFrame:
    """The first `trials` of the template's lists, taken in turn until there are `participants`."""
    starts = template.starts()
    lengths = np.diff(starts)
    if trials > lengths.max():
        raise InputError(f"trials is {trials:,}, but the longest list of the schedule has {lengths.max():,}.")
    lists = np.arange(participants) % len(lengths)
    lengths = np.minimum(lengths[lists], trials)
    who = np.repeat(np.arange(participants), lengths)
    rows = np.arange(len(who)) + (starts[lists] - np.cumsum(lengths) + lengths)[who]
    table: pd.DataFrame = template.table.iloc[rows].reset_index(drop=True)
    table["run"] = np.cumsum((np.diff(who, prepend=0) != 0) | (table["run"].diff().fillna(0) != 0))
    if participants > len(starts) - 1:
        table["participant"] = numbered(who, participants)
    for name in table.select_dtypes("category"):
        table[name] = table[name].cat.remove_unused_categories()
    return table


def numbered(codes: Any, count: int) -> pd.Categorical:
    """Labels "1", "2", ... for codes from 0."""
    return pd.Categorical.from_codes(codes, dtype=_numbers(count), validate=False)


@lru_cache(maxsize=8)
def _numbers(count: int) -> pd.CategoricalDtype:
    return pd.CategoricalDtype([str(code + 1) for code in range(count)])


def _frames(source: Any) -> Iterator[pd.DataFrame]:
    for file in find_files(source):
        with reading(file.name):
            sheets = list(file_sheets(file, "stimulus"))
        if not sheets:
            raise InputError(f"{file.name} is empty: it holds no table with named columns.")
        for sheet in sheets:
            if not sheet.matches("stimulus"):
                raise sheet.lacks("stimulus")
            labels = [place for name in ("participant", "condition") for place in sheet.matches(name)]
            frame = pd.DataFrame(
                dict(zip(sheet.header, sheet.load(range(len(sheet.header)), labels), strict=True))
            )
            says_whose = "participant" in frame or LIST_NUMBER in frame
            yield frame if says_whose else frame.assign(participant=sheet.name)
