"""The command `historybias serve`."""

from pathlib import Path

from historybias.cli.options import Arguments, OptionsOf, takes
from historybias.tasks import server


@takes(network=OptionsOf(server.serve, "The network"))
def serve(study: Path, *, network: Arguments) -> None:
    """Run a study in the lab until Ctrl-C.

    Parameters
    ----------
    study
        The folder that historybias task wrote. Trials are saved in its data folder.
    """
    server.serve(study, **network)
