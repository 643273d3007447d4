"""All the work on one participant, which is one job for a worker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import chdtrc

from historybias.choice.fitting import Fit, cross_validate, fit
from historybias.choice.intervals import with_intervals
from historybias.choice.layout import Form, Layout, sigma_name
from historybias.choice.models import MODELS, Model
from historybias.choice.observer import ChoiceObserver
from historybias.choice.sample import Sample
from historybias.choice.summaries import DATA
from historybias.choice.tally import Bins, Tally, expected, observed
from historybias.common.arrays import Floats
from historybias.common.tidy import Row

FIXED, MEASURED, AT_BOUND, NOT_IDENTIFIED = "fixed", "measured", "at bound", "not identified"

_NEARLY_POSSIBLE = 1e-6
_WIDEST_RATIO = 10


@dataclass(frozen=True)
class Plan:
    """What is done for every participant. `differs` are the parameters to test between experiments."""

    models: Sequence[Model]
    form: Form
    starts: int
    seed: int
    folds: int = 0
    differs: Sequence[str] = ()
    bins: Mapping[str, Bins] = field(default_factory=dict)


@dataclass
class Outcome:
    """A participant's rows of the tables, and their observers and tallies by experiment and source."""

    fits: list[Row] = field(default_factory=list)
    parameters: list[Row] = field(default_factory=list)
    differences: list[Row] = field(default_factory=list)
    observers: dict[str, dict[str, ChoiceObserver]] = field(default_factory=dict)
    tallies: dict[str, dict[str, Tally]] = field(default_factory=dict)

    def describe(self, samples: Sequence[Sample], bins: Mapping[str, Bins], congruent_only: bool) -> None:
        """Tally the analysed trials, and what each of the observers would do on them."""
        for sample in samples:
            name = sample.experiment
            self.tallies[name] = {DATA: observed(sample, bins[name])} | {
                model: expected(observer, sample, bins[name], congruent_only)
                for model, observer in self.observers[name].items()
            }


def analyse(plan: Plan, samples: Sequence[Sample]) -> Outcome:
    """Fit each model, with intervals, tests and predictions."""
    outcome, samples = Outcome(), [sample.analysed(plan.form.congruent_only) for sample in samples]
    for model in plan.models:
        fitted, intervals = with_intervals(fit(model, samples, plan.form, plan.starts, plan.seed))
        parameters = _parameters(fitted, intervals)
        row = {"model": model.name, "n_trials": fitted.n_trials, "n_params": fitted.n_params}
        row |= {
            slot.column: item["estimate"] for slot, item in zip(fitted.layout.slots, parameters, strict=True)
        }
        row |= criteria(fitted.nll, fitted.n_params, fitted.n_trials)
        if plan.folds:
            row["cv_nll"] = cross_validate(fitted, plan.folds, plan.seed)
        outcome.fits.append(row | _flags(fitted, parameters, plan.starts))
        outcome.parameters += parameters
        outcome.differences += _differences(fitted, plan)
        for sample in samples:
            observer = rebuild(model, parameters, sample.experiment, sample.levels, sample.span)
            outcome.observers.setdefault(sample.experiment, {})[model.name] = observer
    outcome.describe(samples, plan.bins, plan.form.congruent_only)
    return outcome


def criteria(nll: float, n_params: int, n_trials: int) -> Row:
    return {"nll": nll, "aic": 2 * (nll + n_params), "bic": 2 * nll + n_params * np.log(n_trials)}


def rebuild(
    model: Model, parameters: Sequence[Row], experiment: str, levels: Sequence[str], span: float
) -> ChoiceObserver:
    """The observer in one experiment, from one participant's and model's rows of the `parameters` table."""
    values = {
        row["parameter"]: row["estimate"] for row in parameters if row["experiment"] in ("", experiment)
    }
    sigma = {level: values[sigma_name(level)] for level in levels if sigma_name(level) in values}
    noise = {name: values[name] for name in model.noise if name in values and name != "sigma"}
    noise["outlier_range"] = span
    own = {name: values[name] for name in model.parameters}
    if model.name in MODELS:
        return ChoiceObserver(model.name, sigma.get("", sigma), **noise, **own)
    return ChoiceObserver(model.estimator, sigma.get("", sigma), **noise, extra=own)


def _parameters(fitted: Fit, intervals: Floats) -> list[Row]:
    layout = fitted.layout
    estimates, (lows, highs) = layout.decode(fitted.point), intervals
    return [
        {
            "model": layout.model.name,
            "parameter": slot.name,
            "experiment": slot.experiment,
            "estimate": float(estimates[i]),
            "ci_low": lows[i] if layout.free[i] else np.nan,
            "ci_high": highs[i] if layout.free[i] else np.nan,
            "status": _status(layout, i, estimates[i], (lows[i], highs[i])),
            "at_bound": bool(layout.free[i] and estimates[i] in (layout.lowest[i], layout.highest[i])),
            "lower_bound": layout.lowest[i],
            "upper_bound": layout.highest[i],
        }
        for i, slot in enumerate(layout.slots)
    ]


def _status(layout: Layout, index: int, estimate: float, interval: tuple[float, float]) -> str:
    """Not identified means an interval that is tenfold, or ended by a bound that nature did not set."""
    if not layout.free[index]:
        return FIXED
    bounds = np.array([layout.lowest[index], layout.highest[index]])
    parameter = layout.model.all_parameters[layout.slots[index].kind]
    natural = np.abs(bounds - parameter.possible) <= (0 if parameter.length else _NEARLY_POSSIBLE)
    reached = bounds == interval
    vague = parameter.length and interval[1] > _WIDEST_RATIO * interval[0]
    if vague or reached.all() or (reached & ~natural).any():
        return NOT_IDENTIFIED
    return AT_BOUND if estimate in bounds else MEASURED


def _flags(fitted: Fit, parameters: Sequence[Row], starts: int) -> Row:
    rows = [(slot.column, row) for slot, row in zip(fitted.layout.slots, parameters, strict=True)]
    return {
        "at_bound": ", ".join(name for name, row in rows if row["at_bound"]),
        "not_identified": ", ".join(name for name, row in rows if row["status"] == NOT_IDENTIFIED),
        "starts_at_best": fitted.starts_at_best,
        "starts_disagree": 2 * fitted.starts_at_best <= starts or not fitted.ends.converged[fitted.best],
    }


def _differences(fitted: Fit, plan: Plan) -> list[Row]:
    """Likelihood-ratio tests of each parameter in `plan.differs` against one value for all experiments."""
    rows, model = [], fitted.layout.model
    for name in plan.differs:
        form = replace(plan.form, separate=set(plan.form.separate) - {name})
        freed = fitted.n_params - int(Layout(model, fitted.samples, form).free.sum())
        if freed > 0:
            shared = fit(model, fitted.samples, form, plan.starts, plan.seed)
            statistic = max(2 * (shared.nll - fitted.nll), 0.0)
            test = {"chi_square": statistic, "df": freed, "p_value": chdtrc(freed, statistic)}
            rows.append({"model": model.name, "parameter": name, **test})
    return rows
