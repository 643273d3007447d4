"""The command `historybias analyze`."""

from pathlib import Path

import historybias as hb
from historybias.cli.options import Arguments, OptionsOf, takes
from historybias.cli.shared import READING, Out, Scheduler, Source, finish, read
from historybias.common import parallel


@takes(reading=READING, analysis=OptionsOf("analyze", "The analysis"))
def analyze(
    *sources: Source,
    reading: Arguments,
    analysis: Arguments,
    out: Out = Path("out"),
    sensitivity: bool | None = None,
    scheduler: Scheduler = None,
) -> None:
    """Find whether the previous stimulus or response biased the reports, and write a report.

    Parameters
    ----------
    sensitivity
        Repeat the headline effect under other usual choices. A report of the robust method includes it.
    """
    hb.HistoryResult.check_folder(out, sources)
    if sensitivity is None:
        sensitivity = analysis.get("method", "robust") == "robust"
    with parallel.cluster(scheduler):
        result = hb.analyze(read(sources, reading), sensitivity=sensitivity, **analysis)
    finish(result, out, sources)
