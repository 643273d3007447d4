"""Fitting choice observers to a study."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from historybias.choice import request, verdict
from historybias.choice.checks import length_fault
from historybias.choice.fitting import fit
from historybias.choice.layout import Form
from historybias.choice.models import Setting
from historybias.choice.participant import Plan, analyse, criteria
from historybias.choice.result import ChoiceResult
from historybias.choice.study import prepare, split
from historybias.choice.tables import gather
from historybias.choice.tally import Bins
from historybias.common.errors import InputError
from historybias.common.options import resolve_seed, whole_number
from historybias.common.parallel import run_jobs
from historybias.trials.table import Trials

_MOST_STARTS, _MOST_FOLDS, _USUAL_FOLDS = 500, 20, 5


def fit_choice(
    trials: Trials | Mapping[str, Trials],
    model: request.Models = "self-consistent",
    given: bool | request.Names = False,
    seed: int | None = 0,
    *,
    parameters: Mapping[str, Setting] | None = None,
    preprint: bool = False,
    congruent_only: bool = False,
    shared: request.Names = (),
    differs: request.Names = (),
    starts: int = 20,
    folds: int | None = None,
    workers: int | None = None,
) -> ChoiceResult:
    """Fit observers to each participant's choices and estimates by joint maximum likelihood.

    Parameters
    ----------
    trials
        Trials with a `choice`, whose `condition` is the noise level. With no `boundary`, stimuli and
        responses are relative to it. A dict of Trials by experiment fits each participant's jointly.
    model
        "self-consistent", "unconditioned", "readout", your own estimator, a list of these, or "all".
        An estimator is a function `f(recalled, sd, its_parameter=(low, high), ...)` of equal-length arrays
        that returns the estimate after a clockwise choice.
    given
        Whether `choice` is an answer that participants were given. In a joint fit, in which experiments.
    seed
        Draws the starts and the folds.
    parameters
        By name, a number to fix a parameter or a pair to bound it. "sigma" stands for every level's.
    preprint
        Fit the form of Luu and Stocker's preprint: a lapse and a guess rate, with motor noise and outliers
        fixed at their lower bounds.
    congruent_only
        Leave out estimates that contradict their choice, and condition the likelihood on that.
    shared
        In a joint fit, the parameters with one value for all experiments, or "all" for all but `differs`.
    differs
        In a joint fit, parameters to fit for each experiment and test against a shared value.
    starts
        The number of starting points.
    folds
        The folds of the cross-validated likelihood, or 0 for none. By default 5 if models are compared.
    workers
        The number of processes. By default all cores, if the work is worth it. It never changes the result.

    Examples
    --------
    >>> trials = hb.simulate(hb.ChoiceObserver(), participants=2, trials=900, seed=1)
    >>> hb.fit_choice(trials, model="all").comparison
    """
    experiments, models = request.as_experiments(trials), request.as_models(model)
    answered, seed = request.as_given(given, experiments), resolve_seed(seed)
    starts = whole_number("starts", starts, 1, _MOST_STARTS)
    folds = _USUAL_FOLDS * (len(models) > 1) if folds is None else folds
    folds = whole_number("folds", folds, 2, _MOST_FOLDS) if folds != 0 else 0
    separate, differs = _sharing(request.parameter_names(models), shared, differs, len(experiments))
    study = prepare(experiments, answered, congruent_only)
    form = Form(request.as_ranges(parameters or {}, models, study), separate, preprint, congruent_only)
    by_experiment = study.experiments()
    bins = {name: Bins.covering(samples.values()) for name, samples in by_experiment.items()}
    work = partial(analyse, Plan(models, form, starts, seed, folds, differs, bins))
    outcomes = list(run_jobs(work, list(study.people.values()), "Fitting participants", workers))
    tables = gather(study, dict(zip(study.people, outcomes, strict=True)), bins)
    if untested := set(differs) - set(tables["differences"].get("parameter", ())):
        raise InputError(f"differs has {min(untested)!r}, which is not free in two of anyone's experiments.")
    settings = {
        "model": [item.name for item in models],
        "parameters": {name: list(ends) for name, ends in form.ranges.items()},
        "preprint": bool(preprint),
        "congruent_only": bool(congruent_only),
        "separate": separate,
        "differs": differs,
        "starts": starts,
        "folds": folds,
        **study.settings(experiments),
    }
    return ChoiceResult(settings=settings, seed=seed, **verdict.worded(study, tables))


def compare(
    trials: Trials, model: request.Models = "all", given: bool = False, seed: int = 0, starts: int = 4
) -> pd.DataFrame:
    """Only each participant's and model's `nll`, `aic` and `bic`: for simulated trials."""
    rows, models = [], request.as_models(model)
    for who, sample in split(trials, "", given)[0].items():
        if fault := length_fault(sample):
            raise InputError(f"Participant {who} {fault}")
        for item in models:
            fitted = fit(item, [sample], Form(), starts, seed)
            rows.append(
                {"participant": who, "model": item.name} | criteria(fitted.nll, fitted.n_params, len(sample))
            )
    return pd.DataFrame(rows)


def _sharing(
    names: list[str], shared: request.Names, differs: request.Names, experiments: int
) -> tuple[list[str], list[str]]:
    """The parameters that each experiment has its own value of, and those of them to test."""
    tested = request.as_names("differs", differs, names)
    if experiments == 1 and (tested or shared):
        raise InputError("shared and differs need several experiments. Give a dict of Trials (--joint).")
    common = set(names) - set(tested) if shared == "all" else set(request.as_names("shared", shared, names))
    if both := common.intersection(tested):
        raise InputError(f"{min(both)!r} is in both shared and differs. Leave it out of one.")
    return [name for name in names if name not in common and experiments > 1], tested
