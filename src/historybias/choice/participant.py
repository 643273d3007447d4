"""All the work on one participant, which is one job for a worker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from historybias.choice import adequacy
from historybias.choice.curves import DATA, Bins, Tally
from historybias.choice.estimation import (
    Form,
    difference,
    fit_observer,
    in_condition,
    parameter_rows,
    values_in,
)
from historybias.choice.push import Push, fit_push
from historybias.choice.request import for_design
from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.common.tidy import Row
from historybias.fitting.comparison import criteria
from historybias.fitting.fit import cross_validate
from historybias.fitting.profiles import NOT_IDENTIFIED, with_intervals
from historybias.observers.choice.likelihood import exact_nll
from historybias.observers.choice.models import Model
from historybias.observers.choice.observations import Observations
from historybias.observers.choice.prediction import predict


@dataclass(frozen=True)
class Plan:
    """What is done for every participant. The parameters in `differs` are tested `between` something."""

    models: Sequence[Model]
    lopsided: bool
    congruent_only: bool
    form: Form = field(default_factory=Form)
    differs: Sequence[str] = ()
    between: str = ""
    biases: list[str] = field(default_factory=list)
    bins: Mapping[str, Bins] = field(default_factory=dict)


@dataclass
class Account:
    """A participant's analysed trials in one experiment, their push, and what each observer predicts."""

    trials: Observations
    push: Push
    tallies: dict[str, Tally]
    predicted: dict[str, Floats] = field(default_factory=dict)
    values: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)  # by observer and condition


@dataclass
class Outcome:
    """A participant's rows of the tables, and their account of each experiment."""

    accounts: dict[str, Account]
    fits: list[Row] = field(default_factory=list)
    parameters: list[Row] = field(default_factory=list)
    differences: list[Row] = field(default_factory=list)


def analyse(plan: Plan, job: tuple[Sequence[Observations], Mapping[str, list[Row]]]) -> Outcome:
    """Measure the push, and set each observer against the trials.

    A job is the participant's experiments, and the parameters of any observers that are not to be fitted.
    """
    (experiments, known), form = job, plan.form
    outcome = Outcome({trials.experiment: _account(plan, trials) for trials in experiments})
    experiments = [account.trials for account in outcome.accounts.values()]
    count = sum(map(len, experiments))
    for model in plan.models:
        model = for_design(model, plan.biases, plan.lopsided, max(trials.reach for trials in experiments))
        name = {"model": model.name}
        row: Row = name | {"n_trials": count, "n_params": 0}
        flags: Row = {}
        rows = known.get(model.name)
        if rows is None:
            fit, intervals = with_intervals(fit_observer(model, experiments, form))
            rows = [name | row for row in parameter_rows(fit, intervals)]
            columns = {in_condition(row["parameter"], row["experiment"]): row for row in rows}
            row |= {"n_params": fit.layout.n_params} | {
                key: item["estimate"] for key, item in columns.items()
            }
            flags = {"cv_nll": cross_validate(fit, form.folds).item()} if form.folds else {}
            flags |= {
                "at_bound": ", ".join(key for key, item in columns.items() if item["at_bound"]),
                "not_identified": ", ".join(
                    key for key, item in columns.items() if item["status"] == NOT_IDENTIFIED
                ),
                "starts_at_best": fit.starts_at_best,
                "starts_disagree": 2 * fit.starts_at_best <= form.starts or not fit.converged,
            }
            outcome.parameters += rows
            for tested in (item for item in plan.differs if item in model.all_parameters):
                outcome.differences += [
                    name | test for test in difference(fit, model, experiments, form, tested, plan.between)
                ]
        nll, checks = 0.0, []
        for experiment, account in outcome.accounts.items():
            nll += _describe(account, model, rows, plan.bins[experiment])
            checks += adequacy.check([(account.trials, account.predicted[model.name])])
        misses = dict.fromkeys(check["check"] for check in checks if not check["adequate"])
        flags |= {"adequate": not misses, "misses": ", ".join(misses)}
        outcome.fits.append(row | criteria(nll, row["n_params"], count) | flags)
    return outcome


def _account(plan: Plan, trials: Observations) -> Account:
    bins, kept = plan.bins[trials.experiment], trials.only_congruent() if plan.congruent_only else trials
    push = fit_push(trials, plan.biases, bins, plan.congruent_only)
    return Account(kept, push, {DATA: Tally(bins, len(trials.levels)).observe(kept)})


def _describe(account: Account, model: Model, rows: Sequence[Row], bins: Bins) -> float:
    """Add an observer's predictions to the account, and return its negative log-likelihood."""
    trials, cells = account.trials, account.trials.by_level()
    tally = account.tallies[model.name] = Tally(bins, len(trials.levels))
    predicted = account.predicted[model.name] = np.empty((3, len(trials)))
    named = account.values[model.name] = {
        level: values_in(model, rows, trials.experiment, level) for level in cells
    }
    for level in (level for level in cells if None in named[level].values()):
        raise InputError(f"The observer was not fitted to the condition {level!r}. Leave it out with where.")
    values = np.array([list(mine.values()) for mine in named.values()])
    for cell, mine in zip(cells.values(), values, strict=True):
        prediction = predict(model, mine, cell, rough=True)
        tally.expect(prediction)
        predicted[:, trials.level == cell.level[0]] = (
            (prediction.moments[0] * prediction.scale)[0],
            *prediction.quantiles(),
        )
    return exact_nll(model, list(cells.values()), values)
