"""How every command that makes a result ends."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from historybias.results.result import Result


def finish(result: "Result", out: Path, inputs: Collection[str | Path] = ()) -> None:
    """Save the result, then show it and say where its report is."""
    from historybias.results.result import REPORT_NAME

    folder = result.save(out, inputs=inputs)
    print(f"{result}\n\nReport: {folder / REPORT_NAME}")
