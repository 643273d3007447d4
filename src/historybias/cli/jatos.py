"""The command `historybias jatos`."""

from pathlib import Path

import historybias as hb
from historybias.cli.options import Arguments, OptionsOf, takes


@takes(archive=OptionsOf("export_jatos", "The archive"))
def jatos(study: Path, *, archive: Arguments) -> None:
    """Write a study as an archive to import into JATOS.

    Parameters
    ----------
    study
        The folder that historybias task wrote.
    """
    print(f"Wrote {hb.export_jatos(study, **archive)}. In JATOS, choose Import Study.")
