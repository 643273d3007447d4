"""The result of a serial-dependence analysis."""

from dataclasses import dataclass, field
from typing import ClassVar

import pandas as pd

from historybias.history import verdict
from historybias.results.result import Result

DIFFERENCE = "response - stimulus"
ESTIMATE = ("amplitude", "ci_low", "ci_high", "p_value")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HistoryResult(Result):
    """What biased the reports. Amplitudes are peak heights in the user's units; positive is attraction.

    An *estimate* below is the columns `amplitude`, `ci_low`, `ci_high` (95%) and `p_value`. A table that
    does not apply to the analysis is empty.

    Attributes
    ----------
    effects
        The group's estimate for each `source` ("overall", "stimulus", "response", or an inducer's name) and
        `lag`, with `width`, `peak_distance`, whether the narrowest curve fits as well (`at_bound`),
        `slope` at zero (`slope_ci_low`, `slope_ci_high`), the slow
        `baseline` that was subtracted, the model-free `folded_error`, `n_participants` and `n_trials`.
        `standard_error` and `slope_standard_error` take the width as known. `p_without_drift` makes no
        allowance for drift. At lag 1, `p_free` tests the free curve against zero, `p_misfit` tests it
        against the fitted shape, and `misfit` says that the verdict describes it instead.
    free_curves
        For each `source` at lag 1 and `distance`: the `height` of the curve with no shape assumed, a 95%
        band for the whole curve (`ci_low`, `ci_high`), the fitted shape `fit`, and whether it is the
        clearest point of a `lobe`.
    decisions
        Each `decision` that the method made from the data, whether it `applies`, and its `consequence`.
    participants
        Each `participant`'s estimate for each `source` and `lag`.
    quality
        Each `participant`'s `n_trials`, `n_analysed`, `error_sd`, `guess_rate` and a `note`.
    conditions
        The estimate, `peak_distance` and `slope` for each `source`, `lag`, `factor` and `level`.
    contrasts
        For each `source`, `lag`, `factor` and `contrast`: the `difference` in amplitude, with `ci_low`,
        `ci_high` and `p_value` corrected for the number of contrasts, and `p_uncorrected`.
    moderators
        For each `source`, `lag` and `moderator`: the `change` in amplitude per unit of the moderator, with
        `ci_low`, `ci_high` and `p_value`.
    controls
        The estimate for each `control` ("next", "shuffled", "distant") and `source`.
    curves
        Sliding means of the corrected error for each `order` ("previous", "next", "shuffled"), `against`
        ("stimulus", "response", or an inducer's name) and `distance`: `mean`, `ci_low`, `ci_high`, the
        fitted curve `fit`, and the errors' `scatter`.
    stimulus_bias
        Mean error at each `stimulus`, `before` and `after` correction, each with `_ci_low` and `_ci_high`.
    sensitivity
        The lag-1 estimate for each `source` under each other usual `analysis`.
    design_check
        For each simulated `truth` ("none", "stimulus", "response") of `amplitude`: the shares of
        `experiments` in which the verdict `found_stimulus`, `found_response`, and was `right`.
    tests
        For each `lag`, the `difference` between the two sources ("response - stimulus"), with `ci_low`,
        `ci_high` and `p_value`. The published method adds its other t-tests.
    fits, bootstrap
        The published method's least-squares fits and surrogate participants.
    left_out
        The number of `rows` not analysed, by `reason`.
    """

    kind: ClassVar[str] = "history"
    headline: ClassVar[str] = "effects"
    headline_columns: ClassVar[tuple[str, ...]] = ("source", "lag", *ESTIMATE)

    effects: pd.DataFrame
    participants: pd.DataFrame
    quality: pd.DataFrame
    controls: pd.DataFrame
    curves: pd.DataFrame
    stimulus_bias: pd.DataFrame
    left_out: pd.DataFrame
    conditions: pd.DataFrame = field(default_factory=pd.DataFrame)
    contrasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    moderators: pd.DataFrame = field(default_factory=pd.DataFrame)
    sensitivity: pd.DataFrame = field(default_factory=pd.DataFrame)
    design_check: pd.DataFrame = field(default_factory=pd.DataFrame)
    fits: pd.DataFrame = field(default_factory=pd.DataFrame)
    tests: pd.DataFrame = field(default_factory=pd.DataFrame)
    bootstrap: pd.DataFrame = field(default_factory=pd.DataFrame)
    free_curves: pd.DataFrame = field(default_factory=pd.DataFrame)
    decisions: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def found(self) -> frozenset[str]:
        """Which of "overall", "stimulus" and "response" the verdict names."""
        return frozenset(verdict.found(self.effects))

    def _shown(self) -> dict[str, pd.DataFrame]:
        if self.conditions.empty:
            return super()._shown()
        slope = (
            ("slope", "slope_ci_low", "slope_ci_high") if self.settings["space"]["period"] == "linear" else ()
        )
        levels = nearest_effects(self.conditions)[["source", "factor", "level", *ESTIMATE, *slope]]
        return super()._shown() | {"conditions": levels}


def nearest_effects(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of each source's nearest lag, which is 1 for all but inducers."""
    return table[table["lag"] == table.groupby("source", observed=True)["lag"].transform("min")]
