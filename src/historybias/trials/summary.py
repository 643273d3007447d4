"""What was read, in the sentences that begin every run and every report."""

import numpy as np

from historybias.common.arrays import Ints
from historybias.common.wording import counted, listed, plural
from historybias.trials.columns import Columns
from historybias.trials.formula import is_true
from historybias.trials.table import Trials


def summary(trials: Trials, columns: Columns, rows: Ints) -> list[str]:
    """How many people, files and trials there are, where the people came from, and what was left out."""
    request, files = columns.request, trials.settings.get("files")
    people = counted(len(trials.labels("participant")), "participant")
    source = counted(files, "file") if isinstance(files, int) else "a DataFrame"
    named = request.texts("participant")
    origin = f"the {plural(len(named), 'column')} {listed(named)}" if named else "the files' names"
    lines = [
        f"Read {counted(len(trials), 'trial')} of {people} from {source}.",
        f"Participants come from {origin}.",
    ]
    if skipped := columns.origin.get("skipped_files"):
        lines.append(f"Skipped {counted(len(skipped), 'file')} with no trials.")
    for text in request.texts("flags"):
        count = int(np.count_nonzero(is_true(columns.numbers("flags", text, strict=False))[rows]))
        lines.append(f"{text!r} is true on {counted(count, 'trial')}.")
    return lines
