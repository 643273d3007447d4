"""The result of a power analysis."""

from dataclasses import dataclass, field
from typing import ClassVar

import pandas as pd

from historybias.results.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PowerResult(Result):
    """How often an experiment would find each thing.

    A *design* below is the columns of the varied settings, `participants` and `trials`.

    Attributes
    ----------
    power
        For each design and `test`: the chance, `power`, with its Monte Carlo `standard_error` and 95%
        interval (`ci_low`, `ci_high`), from so many `experiments`. The effect-size calculation adds
        `effect_size` and the mean `amplitude`. After a search, it holds every design that was tried.
    summary
        The same chances with a column for each test: for every design of a grid, or every solution.
    solutions
        For each search, the row of `power` of the smallest design that `reached` the target, or else of the
        largest that was tried.
    """

    kind: ClassVar[str] = "power"
    headline: ClassVar[str] = "summary"

    power: pd.DataFrame
    summary: pd.DataFrame
    solutions: pd.DataFrame = field(default_factory=pd.DataFrame)
