"""Computing a paper's results again."""

from importlib import import_module
from pathlib import Path

from historybias.common.options import one_of, resolve_seed, whole_number
from historybias.papers.draft import Draft
from historybias.papers.result import Reproduction

# Each paper's module has TITLE, METHODS, REFERENCES and write(draft).
_PAPERS = {"sheehan2023": "sheehan2023", "luu-stocker": "luu_stocker"}


def reproduce(
    name: str, seed: int | None = None, *, folder: str | Path | None = None, workers: int | None = None
) -> Reproduction:
    """Redraw a paper's analyses, and check each of its claims against the numbers of this run.

    Parameters
    ----------
    name
        "sheehan2023" for Sheehan and Serences (2023), or "luu-stocker" for Luu and Stocker (2016, 2018).
    seed
        For the simulations and resampling. Without one, it is drawn and recorded.
    folder
        Where the paper's data are. Without one they are found as `datasets` finds them, and if that fails
        only the simulated parts are run.
    workers
        The processes for long work. By default all cores, if that is worth it.

    Examples
    --------
    >>> hb.reproduce("sheehan2023", seed=0).save("sheehan2023")
    """
    one_of("name", name, _PAPERS)
    if workers is not None:
        whole_number("workers", workers, 1)
    paper = import_module(f"historybias.papers.{_PAPERS[name]}")
    draft = Draft(resolve_seed(seed), folder, workers)
    paper.write(draft)
    return draft.finish(name, paper.TITLE, paper.METHODS, paper.REFERENCES)
