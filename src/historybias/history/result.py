"""The result of a serial-dependence analysis."""

from dataclasses import dataclass, field
from typing import ClassVar

import pandas as pd

from historybias.history import verdict
from historybias.results.result import Result

DIFFERENCE = "response - stimulus"
ESTIMATE = ("amplitude", "ci_low", "ci_high", "p_value")

_MOST_LAGS_SHOWN = 9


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
        `ci_high` and `p_value` corrected for the number of contrasts, and `p_uncorrected`. One that
        names a `moderator` is a difference between trends.
    planned
        For each `comparison` that was named, with its `source` and any `moderator`: the `estimate`, with
        `ci_low`, `ci_high` and `p_value` corrected for the number of those, and `p_uncorrected`.
    participant_conditions
        Each `participant`'s estimate, `standard_error` and `n_trials` for each `source`, `lag` and cell of
        the conditions, with a column for each factor.
    lag_bins
        For each `source`: the estimate for the lags from `first_lag` to `last_lag` together, with
        `p_uncorrected` and `peak_distance`. The bins beyond lag 1 are corrected for their number.
    fades
        For each `source` and `direction` ("attraction", "repulsion") that a bin shows: the `amplitude` at
        lag 1 of an exponential fade, and its `time_constant` in trials, each with an interval.
    moderators
        For each `source`, `lag` and `moderator`: the `change` in amplitude per unit of the moderator, with
        `ci_low`, `ci_high` and `p_value`.
    controls
        The estimate for each `control` ("next", "shuffled", "distant") and `source`.
    curves
        Sliding means of the corrected error for each `order` ("previous", "next", "shuffled"), `against`
        ("stimulus", "response", or an inducer's name) and `distance`: `mean`, `ci_low`, `ci_high`, the
        errors' `scatter`, and for "previous" the reported curve `fit`: the overall one against the stimulus.
    effect_curves
        Sliding means for each `source` at its nearest lag, each `factor` and `level` ("" for all trials) and
        each difference between levels (`is_difference`), whole and `folded`: `distance`, `mean`, `ci_low`,
        `ci_high` and the reported curve `fit`. Each of the two sources has the other's fitted pull removed.
    model_free, participant_model_free
        The mean error toward the source, `bias`, at distances from `distance_low` to `distance_high`, for
        each `against`, `factor` and `level`, with `ci_low` and `ci_high`. The group's table also has the
        differences between levels, and `p_value`.
    scatter, participant_scatter
        For each `range` of distance to the previous stimulus ("near", "middle", "far"): the `sd` of errors
        without their biases or guesses, with `ci_low` and `ci_high`.
    scatter_tests
        For each `contrast` of two ranges: their difference in `percent` of each participant's own SD, with
        `ci_low`, `ci_high` and `p_value` corrected for three, `p_uncorrected` and `standard_error`.
    trials
        Only with `keep_trials`: each analysed trial's labels, `error`, `corrected_error`, `weight` (the
        probability that it was no guess), and `distance_stimulus`, `distance_response` or to an inducer.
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
    planned: pd.DataFrame = field(default_factory=pd.DataFrame)
    participant_conditions: pd.DataFrame = field(default_factory=pd.DataFrame)
    lag_bins: pd.DataFrame = field(default_factory=pd.DataFrame)
    fades: pd.DataFrame = field(default_factory=pd.DataFrame)
    effect_curves: pd.DataFrame = field(default_factory=pd.DataFrame)
    model_free: pd.DataFrame = field(default_factory=pd.DataFrame)
    participant_model_free: pd.DataFrame = field(default_factory=pd.DataFrame)
    scatter: pd.DataFrame = field(default_factory=pd.DataFrame)
    scatter_tests: pd.DataFrame = field(default_factory=pd.DataFrame)
    participant_scatter: pd.DataFrame = field(default_factory=pd.DataFrame)
    trials: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def found(self) -> frozenset[str]:
        """Which of "overall", "stimulus" and "response" the verdict names."""
        return frozenset(verdict.found(self.effects))

    def _shown(self) -> dict[str, pd.DataFrame]:
        shown = super()._shown()
        if len(self.planned):
            shown = {"planned": self.planned[["comparison", "estimate", *ESTIMATE[1:]]]} | shown
        if self.settings["lags"] > _MOST_LAGS_SHOWN and len(self.lag_bins):
            shown["effects"] = nearest_effects(shown["effects"])
            shown["lag_bins"] = self.lag_bins[["source", "first_lag", "last_lag", *ESTIMATE]]
        if len(self.conditions):
            linear = self.settings["space"]["period"] == "linear"
            slope = ("slope", "slope_ci_low", "slope_ci_high") if linear else ()
            shown["conditions"] = nearest_effects(self.conditions)[
                ["source", "factor", "level", *ESTIMATE, *slope]
            ]
        return shown


def nearest_effects(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of each source's nearest lag, which is 1 for all but inducers."""
    return table[table["lag"] == table.groupby("source", observed=True)["lag"].transform("min")]
