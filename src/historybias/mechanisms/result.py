"""The result of fitting history observers."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from historybias.common.errors import InputError
from historybias.common.options import one_of
from historybias.results.result import Result

if TYPE_CHECKING:
    from historybias.observers.history.mechanisms import Mechanism
    from historybias.observers.history.mechanistic import MechanismObserver


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MechanismResult(Result):
    """How the past pulled. A *model* is a mechanism, its source and any extras. Intervals are 95%.

    Attributes
    ----------
    mechanism
        The mechanism that the verdict names, or None.
    contenders
        That one, or those that cannot be told apart. It is empty if history was not established.
    best
        The model whose participants and conditions are fitted: the simplest form of the leading mechanism
        that is not reliably beaten by another form of it.
    comparison
        A row for each `model`, best first, with its `mechanism`, `source`, `extras` and `n_params`. `gain` is
        its log-likelihood over that of "none", and `held_out_gain` the same for participants left out of the
        fit (`gain_ci_low`, `gain_ci_high`). `behind` is how far that is below the first (`behind_ci_low`,
        `behind_ci_high`, `p_value`), and `n_best` counts the participants whom it predicts best. Then whether
        it is a `contender`, has `converged` and is `adequate`, with the sizes of its `mean_miss` and
        `distribution_miss`, and what it `misses` most.
    tests
        For each `source`, the `p_value` of a test that trusts no mechanism. It combines `p_mean`, from the
        mean error, and `p_scatter`, which uses the scatter too.
    parameters
        For each `model` and `parameter`: the group's `value`, `ci_low`, `ci_high` and `status`.
    participants
        Each `participant`'s `strength` under the best model (1 is the group's), with `ci_low` and `ci_high`.
    conditions, contrasts
        For each `factor` and `parameter` that may differ: its `value` at each `level`; and the `difference`
        of each pair, whose interval and `p_value` allow for the number of pairs, with `p_uncorrected`.
    curves
        For the "data" and the best `model` of each mechanism, `against` each source: the `mean` error toward
        it and the `scatter` at each `distance`. The data's have intervals.
    distributions
        For the same: the `density` of each `error` toward the source, in each `range` of distances.
    quality
        Each `participant`'s `n_trials`, `n_analysed`, `noise_sd`, `guess_rate`, and a `note` if left out.
    left_out
        The number of `rows` not analysed, by `reason`.
    """

    kind: ClassVar[str] = "mechanisms"
    headline: ClassVar[str] = "comparison"
    headline_columns: ClassVar[tuple[str, ...]] = (
        *("model", "held_out_gain", "behind", "behind_ci_low", "behind_ci_high", "adequate"),
    )

    mechanism: str | None
    contenders: tuple[str, ...]
    best: str
    comparison: pd.DataFrame
    tests: pd.DataFrame
    parameters: pd.DataFrame
    participants: pd.DataFrame
    curves: pd.DataFrame
    distributions: pd.DataFrame
    quality: pd.DataFrame
    left_out: pd.DataFrame
    conditions: pd.DataFrame = field(default_factory=pd.DataFrame)
    contrasts: pd.DataFrame = field(default_factory=pd.DataFrame)

    def observer(self, model: str | None = None, mechanism: "Mechanism | None" = None) -> "MechanismObserver":
        """A fitted `model`, by default the best, as an observer for `simulate` and `power`.

        It has the participants' typical noise, guess rate and spread, but no stimulus-specific bias.
        A result keeps no code, so if the `mechanism` is your own, give that again.
        """
        from historybias.observers.history.mechanisms import BUILT_IN
        from historybias.observers.history.mechanistic import MechanismObserver

        model = model or self.best
        one_of("model", model, self.comparison["model"])
        rows = self.parameters[self.parameters["model"] == model]
        name, source = rows.iloc[0][["mechanism", "source"]]
        values = dict(zip(rows["parameter"], rows["value"], strict=True))
        if name in BUILT_IN:
            chosen, extra = name, {}
        elif mechanism is not None and getattr(mechanism, "name", None) == name:
            chosen, extra = mechanism, {key: values.pop(key) for key in mechanism.parameters}
        else:
            raise InputError(f"{name!r} is a mechanism of your own. Give it again, as mechanism=.")
        log_noise = np.log(self.quality["noise_sd"].dropna().to_numpy())
        guess_rate = self.quality["guess_rate"].mean()
        odds = values.pop("guess_odds") * guess_rate / (1 - guess_rate)
        return MechanismObserver(
            chosen,
            "response" if name == "none" else source,
            noise_sd=values.pop("noise_scale") * np.exp(log_noise.mean()),
            noise_spread=min(log_noise.std(), 2),
            guess_rate=odds / (1 + odds),
            amplitude_spread=self.settings["strength_sd"] if model == self.best else 0.0,
            extra=extra,
            **values,
        )

    def _shown(self) -> dict[str, pd.DataFrame]:
        shown = super()._shown()
        if self.contenders:
            best = self.parameters[self.parameters["model"] == self.best]
            shown["parameters"] = best[["model", "parameter", "value", "ci_low", "ci_high"]]
        return shown
