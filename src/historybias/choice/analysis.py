"""Fitting choice observers to a study."""

from collections.abc import Mapping

import pandas as pd

from historybias.choice import request
from historybias.choice.checks import length_fault
from historybias.choice.estimation import EXPERIMENT, Form, fit_observer
from historybias.choice.participant import Plan
from historybias.choice.result import ChoiceResult, run
from historybias.choice.study import prepare
from historybias.common.errors import InputError
from historybias.common.options import resolve_seed, whole_number
from historybias.fitting.comparison import criteria
from historybias.fitting.parameters import Setting
from historybias.observers.choice.observations import split
from historybias.trials.table import Trials

_MOST_STARTS, _MOST_FOLDS, _USUAL_FOLDS = 500, 20, 5


def fit_choice(
    trials: Trials | Mapping[str, Trials],
    model: request.Models = "self-consistent",
    given: bool | request.Names | None = None,
    seed: int | None = 0,
    *,
    biases: request.Names = (),
    lopsided: bool | None = None,
    parameters: Mapping[str, Setting] | None = None,
    preprint: bool = False,
    congruent_only: bool = False,
    shared: request.Names = (),
    differs: request.Names = (),
    starts: int = 20,
    folds: int | None = None,
    workers: int | None = None,
) -> ChoiceResult:
    """Measure how far estimates are pushed toward the chosen side, and fit observers that may explain it.

    Parameters
    ----------
    trials
        Trials with a `choice` and `feedback` if the task had them. Each `condition` has its own sensory noise
        and its own push. With no `boundary`, stimuli and responses are relative to it. A dict of Trials by
        experiment fits each participant's jointly.
    model
        "self-consistent", "unconditioned", "readout", with feedback also "resampling", several of these, or
        "all". In Python it may be your own estimator: a function
        `f(recalled, sd, its_parameter=(low, high), ...)` of equal-length arrays that returns the estimate
        after a clockwise choice.
    given
        Whether the choice is an answer that participants were given. In a joint fit, in which experiments.
        By default it is their own, unless the trials say otherwise.
    seed
        Draws the starts and the folds.
    biases
        Other biases to fit: "side", "stimulus", "previous-choice", "previous-estimate", or "all".
    lopsided
        Fit a prior width for each side, and a side bias. By default, if the range of stimuli is lopsided.
    parameters
        By name, a number to fix a parameter or a pair to bound it. "sigma" stands for every condition's.
    preprint
        Fit the eight parameters of Luu and Stocker's preprint, which has two lapse rates and no outliers.
    congruent_only
        Fit the observers without the estimates that contradict their choice, and allow for that.
    shared
        Parameters with one value for all experiments of a joint fit, or else for all conditions. "all" is
        all but those that differ.
    differs
        Parameters to fit for each experiment of a joint fit, or else for each condition, and to test against
        a shared value.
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
    experiments, seed = request.as_experiments(trials), resolve_seed(seed)
    models = request.as_models(model, any("feedback" in one.table for one in experiments.values()))
    starts = whole_number("starts", starts, 1, _MOST_STARTS)
    folds = _USUAL_FOLDS * (len(models) > 1) if folds is None else folds
    folds = whole_number("folds", folds, 2, _MOST_FOLDS) if folds != 0 else 0
    lopsided = any(map(request.is_lopsided, experiments.values())) if lopsided is None else bool(lopsided)
    bias_names = request.as_biases(biases, experiments, lopsided)
    study = prepare(experiments, request.as_given(given, experiments), congruent_only, bias_names)

    whole = [request.for_design(item, bias_names, lopsided, 1.0) for item in models]
    varies, differs, between = request.as_sharing(whole, shared, differs, study)
    form = Form(
        request.as_ranges(parameters or {}, whole, varies, study), varies, preprint, starts, seed, folds
    )
    fields = run(study, Plan(models, lopsided, congruent_only, form, differs, between), workers)
    if untested := set(differs) - set(fields["differences"].get("parameter", ())):
        raise InputError(f"differs has {min(untested)!r}, which is not free in two of anyone's {between}s.")
    fields["settings"] |= {
        "parameters": {name: list(ends) for name, ends in form.ranges.items()},
        "preprint": bool(preprint),
        "separate": [name for name, labels in varies.items() if EXPERIMENT in labels],
        "differs": differs,
        "starts": starts,
        "folds": folds,
    }
    return ChoiceResult(seed=seed, **fields)


def compare(
    trials: Trials, model: request.Models = "all", given: bool = False, seed: int = 0, starts: int = 4
) -> pd.DataFrame:
    """Only each participant's and model's `nll`, `aic` and `bic`: for simulated trials."""
    rows, models = [], request.as_models(model, "feedback" in trials.table)
    for who, mine in split(trials, given)[0].items():
        if fault := length_fault(mine):
            raise InputError(f"Participant {who} {fault}")
        for item in models:
            fit = fit_observer(item, [mine], Form(starts=starts, seed=seed))
            rows.append(
                {"participant": who, "model": item.name} | criteria(fit.nll, fit.layout.n_params, len(mine))
            )
    return pd.DataFrame(rows)
