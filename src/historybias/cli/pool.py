"""The command `historybias pool`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import historybias as hb
from historybias.cli.options import Arguments, OptionsOf, takes
from historybias.cli.shared import Out, finish


@takes(pooling=OptionsOf("pool", "Pooling", without=["studies"]))
def pool(
    *folders: Annotated[Path, Parameter(required=True, help="The folders that analyze wrote, one a study.")],
    pooling: Arguments,
    out: Out = Path("pooled"),
) -> None:
    """Summarise several studies that were each analysed by itself, and write a report with forest plots."""
    if out.resolve() in [folder.resolve() for folder in folders]:
        raise hb.InputError(f"{out} holds one of the studies, which this would replace. Give another --out.")
    finish(hb.pool(folders, **pooling), out)
