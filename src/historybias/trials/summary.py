"""What was read, in the sentences that begin every run and every report."""

from collections.abc import Sized

import numpy as np

from historybias.common.arrays import Ints
from historybias.common.wording import counted, listed, plural
from historybias.trials.columns import Columns
from historybias.trials.formula import is_true
from historybias.trials.joining import JOINED
from historybias.trials.table import Trials


def summary(trials: Trials, columns: Columns, rows: Ints) -> list[str]:
    """How many people, files and trials there are, where the people came from, and what was left aside."""
    files, skipped = columns.origin.get("files"), columns.origin.get("skipped_files")
    who, people = trials.codes("participant"), len(trials.labels("participant"))
    source = counted(files, "file") if isinstance(files, int) else "a DataFrame"
    lines = [f"Read {counted(len(trials), 'trial')} of {counted(people, 'participant')} from {source}."]
    if named := columns.request.texts("participant"):
        lines.append(f"Participants come from the {plural(len(named), 'column')} {listed(named)}.")
    elif origin := columns.origin.get("participants_from"):
        lines.append(f"Participants come from {origin}.")
    else:
        lines.append("No participant column was named, so all trials are taken as one person's.")
    tables = np.bincount(who[np.diff(who * len(columns.parts) + columns.tables[rows], prepend=-1) != 0])
    if several := int(np.count_nonzero(tables > 1)):
        lines.append(
            f"Trials from several files or tables were put together for {counted(several, 'participant')}."
        )
    if isinstance(skipped, Sized) and len(skipped):
        lines.append(f"Skipped {counted(len(skipped), 'file')} with no trials.")
    if joined := trials.dropped.get(JOINED):
        lines.append(f"Joined {counted(joined, 'row')} to other rows of the same trial.")
    if left := [f"{count:,} ({reason})" for reason, count in trials.dropped.items() if reason != JOINED]:
        lines.append(f"Skipped rows: {', '.join(left)}.")
    if silent := people - np.count_nonzero(np.bincount(who[trials.usable()])):
        lines.append(f"No response can be analysed for {counted(int(silent), 'participant')}.")
    for text in columns.request.texts("flags"):
        flagged = is_true(columns.numbers("flags", text, strict=False))[rows] & trials.table["selected"]
        lines.append(f"{text!r} is true on {counted(int(flagged.sum()), 'trial')}.")
    return [*lines, *dict.fromkeys(columns.notes)]
