"""The command `historybias task`."""

from typing import Annotated

from cyclopts import Parameter

import historybias as hb
from historybias.cli.options import Arguments, OptionsOf, takes
from historybias.common.wording import counted
from historybias.tasks import PRESETS
from historybias.tasks.study import INSTRUCTIONS, Study


@takes(
    study=OptionsOf("task", "The study", without=["preset", "design"]),
    design=OptionsOf("schedule", "The design", without=["preset", "period", "log"]),
)
def task(
    preset: Annotated[str, Parameter(help=f"One of {', '.join(PRESETS)}.")],
    *,
    study: Arguments,
    design: Arguments,
) -> None:
    """Write an experiment that runs in a browser, with a list of trials for each participant."""
    written = Study.open(hb.task(preset, **study, **design))
    folder, seed = written.folder, written.description["seed"]
    print(f"Wrote {counted(len(written.lists), 'list')} to {folder} (seed {seed}).")
    print(f"Edit the instructions in {folder / 'task' / INSTRUCTIONS}, then run: historybias serve {folder}")
