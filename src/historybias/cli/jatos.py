"""The command `historybias jatos`."""

from pathlib import Path

from historybias.cli.options import Arguments, OptionsOf, takes
from historybias.tasks.jatos import export_jatos


@takes(archive=OptionsOf(export_jatos, "The archive"))
def jatos(study: Path, *, archive: Arguments) -> None:
    """Write a study as an archive to import into JATOS.

    Parameters
    ----------
    study
        The folder that historybias task wrote.
    """
    print(f"Wrote {export_jatos(study, **archive)}. In JATOS, choose Import Study.")
