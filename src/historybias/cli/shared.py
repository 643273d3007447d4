"""What several commands share: the options that Python has no argument for, and the way that they end."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import historybias as hb
from historybias.cli.options import Arguments, OptionsOf

if TYPE_CHECKING:
    from historybias.results.result import Result

READING = OptionsOf("read_trials", "Reading the data", without=["source"])

Source = Annotated[Path, Parameter(required=True, help="Files, folders or patterns that hold the trials.")]
Out = Annotated[Path, Parameter(help="The folder for report.html, result.json, the tables and the figures.")]
Flag = Annotated[bool, Parameter(negative=(), show_default=False)]
Scheduler = Annotated[str | None, Parameter(help="The address of a Dask scheduler to run long work on.")]


def read(sources: Sequence[str | Path], reading: Arguments) -> "hb.Trials":
    """Read the trials, and say what was found before any analysis of it."""
    trials = hb.read_trials(sources, **reading)
    print(trials.describe(), end="\n\n", flush=True)
    return trials


def finish(result: "Result", out: Path, inputs: Collection[str | Path] = (), **subfolders: "Result") -> None:
    """Save the result, and any that belong with it, then show each and say where its report is."""
    from historybias.results.result import REPORT_NAME, save_together

    results = {"": result, **subfolders}
    folder = save_together(out, results, inputs)
    print(*(f"{item}\n\nReport: {folder / name / REPORT_NAME}" for name, item in results.items()), sep="\n\n")
