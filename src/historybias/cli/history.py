"""The command `historybias history`."""

from pathlib import Path

import historybias as hb
from historybias.cli.options import Arguments, OptionsOf, takes
from historybias.cli.shared import READING, Out, Source, finish, read


@takes(reading=READING, fitting=OptionsOf("fit_history", "The models"))
def history(*sources: Source, reading: Arguments, fitting: Arguments, out: Out = Path("mechanisms")) -> None:
    """Fit observers of how the past pulled on the reports, compare them, and write a report."""
    hb.MechanismResult.check_folder(out, sources)
    finish(hb.fit_history(read(sources, reading), **fitting), out, sources)
