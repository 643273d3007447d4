"""The result of computing a paper's results again."""

from dataclasses import dataclass, field
from typing import ClassVar

import pandas as pd

from historybias.results.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reproduction(Result):
    """A paper's claims, each checked in this run, and every number that its figures draw.

    Attributes
    ----------
    title, methods, references
        The report's title, how the run differs from the authors' own, and the paper.
    claims
        Each `claim` of the paper with its `figure` there, its `section` here, our number (`value`), what
        that number is and when it supports the claim (`measure`), and whether the claim `holds`.
    own_tests
        The same for further tests of our own, which the paper does not claim.
    sections
        Each `section` of the report and its `text`.
    panels
        Each figure's name (`panel`), `section`, `title`, `caption`, `x_label` and `y_label`, whether it has
        a `log_x` axis, and the limits `y_low` and `y_high` (NaN to fit the data).
    series
        What each `panel` draws: a row for each point of each `series`, with its `mark`, `colour`, `x` or
        `category`, `y`, and the interval from `low` to `high` (NaN for none).
    estimates
        Other numbers: for each `section`, `table` and `name`, an `estimate`, `ci_low`, `ci_high`, `p_value`.
    """

    kind: ClassVar[str] = "reproduction"
    headline: ClassVar[str] = "claims"
    headline_columns: ClassVar[tuple[str, ...]] = ("figure", "claim", "value", "holds")

    title: str
    methods: str
    references: tuple[str, ...]
    claims: pd.DataFrame
    sections: pd.DataFrame
    panels: pd.DataFrame
    series: pd.DataFrame
    estimates: pd.DataFrame
    own_tests: pd.DataFrame = field(default_factory=pd.DataFrame)
