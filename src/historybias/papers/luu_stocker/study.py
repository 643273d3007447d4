"""The three experiments with their fits, and the numbers that several sections take from a fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import pandas as pd
from scipy import stats

import historybias as hb
from historybias.choice.curves import crossover
from historybias.papers.draft import Draft

Values: TypeAlias = "pd.Series[float]"

EXPERIMENTS, OWN_CHOICE, GIVEN = (1, 2, 3), (1, 2), 3
DATA, SELF_CONSISTENT, READOUT, UNCONDITIONED = "data", "self-consistent", "readout", "unconditioned"
ALPHA, CLEAR_AIC = 0.05, 10


@dataclass(frozen=True)
class FittedExperiments:
    """The trials and the fit of all three observers, by experiment."""

    trials: Mapping[int, hb.Trials]
    fits: Mapping[int, hb.ChoiceResult]

    @classmethod
    def of(cls, draft: Draft, trials: Mapping[int, hb.Trials], **form: Any) -> Self:
        return cls(trials, {number: fit_all(draft, one, number, **form) for number, one in trials.items()})

    @cached_property
    def prediction(self) -> hb.ChoiceResult:
        """Experiment 3 by the observers of Experiment 2, less their wrong keys: no side is keyed there."""
        return self.fits[2].score(self.trials[GIVEN], given=True, parameters={"lapse": 0})


class GroupMean(NamedTuple):
    """A mean across participants, with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Values) -> Self:
        low, high = stats.ttest_1samp(values, 0).confidence_interval()
        return cls(values.mean(), float(low), float(high))

    @property
    def interval(self) -> str:
        return f"95% CI {self.low:z.1f} to {self.high:z.1f}"


def fit_all(draft: Draft, trials: hb.Trials, experiment: int, **form: Any) -> hb.ChoiceResult:
    return hb.fit_choice(trials, "all", experiment == GIVEN, draft.seed, workers=draft.workers, **form)


def lead_over(fit: hb.ChoiceResult, rival: str, criterion: str = "aic") -> Values:
    """For each participant, how far the rival's criterion is above the self-consistent observer's."""
    table = fit.participants.pivot(index="participant", columns="model", values=criterion)
    return table[rival] - table[SELF_CONSISTENT]


def fitted_widths(fit: hb.ChoiceResult) -> pd.DataFrame:
    rows = fit.parameters.query("model == @SELF_CONSISTENT and parameter == 'prior_width'")
    return rows.set_index("participant")


def mean_curves(fit: hb.ChoiceResult) -> pd.DataFrame:
    """Each participant's bias at each distance, averaged over noise levels."""
    return fit.participant_bias_curves.query("source == @DATA").pivot_table("bias", "participant", "distance")


def crossovers(fit: hb.ChoiceResult) -> Values:
    """Where each participant's curve falls through zero, as the paper reads it off: established or not."""
    return mean_curves(fit).apply(lambda curve: crossover(curve.index.to_numpy(), curve.to_numpy()), axis=1)


def by_source(curves: pd.DataFrame, value: str) -> pd.DataFrame:
    """A table of curves with a column for the data and for each observer."""
    places = [name for name in ("participant", "condition", "stimulus", "distance") if name in curves]
    return curves.pivot(index=places, columns="source", values=value)


def explained(curves: pd.DataFrame, value: str) -> float:
    """The percentage of the variance of the data's curves that the self-consistent observer's explain."""
    table = by_source(curves, value)
    return float(
        100 - 100 * ((table[SELF_CONSISTENT] - table[DATA]) ** 2).mean() / table[DATA].to_numpy().var()
    )
