"""The command `historybias reproduce`."""

from pathlib import Path

import historybias as hb
from historybias.cli.options import Arguments, OptionsOf, takes
from historybias.cli.shared import finish


@takes(options=OptionsOf("reproduce", "Reproducing"))
def reproduce(name: str, *, options: Arguments, out: Path | None = None) -> None:
    """Redraw a paper's analyses, check each of its claims, and write a report.

    Parameters
    ----------
    name
        The paper: sheehan2023 or luu-stocker.
    out
        The folder for the report. Without it, one named after the paper.
    """
    from historybias.papers.result import Reproduction

    out = out or Path(f"{name}-reproduction")
    Reproduction.check_folder(out)
    print(f"Reproducing {name}. This takes up to a minute.\n", flush=True)
    finish(hb.reproduce(name, **options), out)
