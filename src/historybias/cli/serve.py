"""The command `historybias serve`."""

from pathlib import Path

import historybias as hb
from historybias.cli.options import Arguments, OptionsOf, takes


@takes(network=OptionsOf("serve", "The network"))
def serve(study: Path, *, network: Arguments) -> None:
    """Run a study in the lab until Ctrl-C.

    Parameters
    ----------
    study
        The folder that historybias task wrote. Trials are saved in its data folder.
    """
    hb.serve(study, **network)
