"""How the past pulled, from trials to a verdict."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from historybias.common.errors import InputError
from historybias.common.options import one_of, resolve_seed
from historybias.common.stats import FEWEST_PARTICIPANTS, true_sd
from historybias.fitting.parameters import Range, as_range
from historybias.history.source_tests import source_tests
from historybias.mechanisms.comparison import Conclusion, comparison_table, conclude
from historybias.mechanisms.estimates import condition_tables, parameter_rows, participants_table
from historybias.mechanisms.fits import ModelFit, fit_models
from historybias.mechanisms.models import choose_models, listed
from historybias.mechanisms.noise import Described, describe
from historybias.mechanisms.predictions import Predictions
from historybias.mechanisms.result import MechanismResult
from historybias.mechanisms.verdict import notes, verdict
from historybias.observers.history.mechanisms import POSSIBLE, Mechanism
from historybias.observers.history.model import HistoryModel
from historybias.trials.table import Trials


class Compared(NamedTuple):
    """The models fitted and ranked: all that a simulation needs to know."""

    study: Described
    quality: pd.DataFrame
    fits: list[ModelFit]
    tests: pd.DataFrame
    conclusion: Conclusion


def fit_history(
    trials: Trials,
    mechanisms: str | Mechanism | Sequence[str | Mechanism] | None = None,
    seed: int | None = None,
    *,
    toward: str | Sequence[str] | None = None,
    extras: str | Sequence[str] | None = None,
    vary: str | Sequence[str] | None = None,
    fixed: Mapping[str, float | tuple[float, float]] | None = None,
) -> MechanismResult:
    """Ask how the past pulled on the reports, by fitting observers and comparing them.

    Parameters
    ----------
    trials
        From `read_trials` or `simulate`.
    mechanisms
        Any of shift, integration, bayesian, bayesian-peak, kalman and swap, or in Python a `Mechanism` of
        your own. Unless given: shift, integration, swap, and bayesian on a circle or kalman on a line. No
        history is always fitted too.
    seed
        For the simulated trials behind the curves and the check of adequacy. No fit depends on it.
    toward
        What they pull toward: the previous stimulus or response. Unless given, each in turn.
    extras
        Fit each model again with each of these: repulsion, swaps, fade, early_share, or several joined by +.
        Unless given, models of the response are fitted with repulsion. Give none for plain models only.
    vary
        The parameters that may differ between the conditions that the trials were read with. Unless given,
        the one that sets the size of the best model's pull.
    fixed
        Hold a parameter at a value, or between two values, in every model that has it.

    Examples
    --------
    >>> trials = hb.simulate(hb.MechanismObserver("integration", "response", amplitude=3), seed=0)
    >>> hb.fit_history(trials, seed=0).mechanism
    'integration'
    """
    seed = resolve_seed(seed)
    study, quality, fits, tests, conclusion = compare(trials, mechanisms, toward, extras, fixed, vary)
    comparison = comparison_table(fits, conclusion)
    ranked = [fits[index] for index in comparison.index]

    predictions, checks, drawn = Predictions(study, seed), [], {}
    shown = {fit.model.mechanism: fit for fit in [*reversed(ranked), conclusion.best]}
    for fit in ranked:
        simulated = predictions.simulate(fit)
        checks.append(predictions.adequacy(simulated))
        if shown[fit.model.mechanism] is fit:
            drawn[fit.model.name] = simulated

    names = list(dict.fromkeys(listed(vary) or conclusion.best.model.parameters[:1]))
    varied = next(fit for fit in [conclusion.best, *ranked] if set(names) <= set(fit.model.parameters))
    conditions, contrasts = condition_tables(varied, study, names)
    standing = [fit.model for fit in (conclusion.best, *conclusion.contenders)]
    participants = participants_table(conclusion.best, study)
    unfitted = np.ones(len(trials), dtype=bool)
    unfitted[study.rows] = False
    tables = {
        "comparison": comparison.reset_index(drop=True).join(pd.DataFrame(checks)),
        "tests": tests,
        "parameters": pd.DataFrame(
            [row for fit in ranked for row in parameter_rows(fit, study, fit.model in standing)]
        ),
        "participants": participants,
        "conditions": conditions,
        "contrasts": contrasts,
        **predictions.tables(drawn),
        "quality": quality,
        "left_out": trials.left_out({"participant not fitted": unfitted}),
    }
    settings: dict[str, Any] = {
        "models": [fit.model.name for fit in fits],
        "vary": names if trials.factors else [],
        "fixed": dict(fixed or {}),
        "inference": "participants" if len(participants) >= FEWEST_PARTICIPANTS else "trials",
        "strength_sd": true_sd(*participants[["strength", "ci_low", "ci_high"]].to_numpy().T),
        "space": trials.space.settings(),
        "data": trials.record(),
    }
    return MechanismResult(
        verdict=verdict(fits, conclusion, tables, study),
        notes=tuple(notes(tables, settings["data"].get("criteria", []))),
        settings=settings,
        seed=seed,
        mechanism=conclusion.mechanism,
        contenders=conclusion.mechanisms,
        best=conclusion.best.model.name,
        **tables,  # type: ignore[arg-type]
    )


def compare(
    trials: Trials,
    mechanisms: Any = None,
    toward: Any = None,
    extras: Any = None,
    fixed: Mapping[str, Any] | None = None,
    vary: Any = None,
    tests: pd.DataFrame | None = None,
) -> Compared:
    """The steps of `fit_history` that decide its verdict. The source `tests` may be at hand."""
    if not isinstance(trials, Trials):
        raise InputError(
            f"fit_history takes Trials, not a {type(trials).__name__}. Make them with read_trials."
        )
    models = choose_models(trials.space, mechanisms, toward, extras)
    ranges = _checked(trials, models, {} if fixed is None else fixed, listed(vary))
    tests = source_tests(trials) if tests is None else tests
    study, quality = describe(trials, max(model.lags for model in models))
    fits = fit_models(models, study, ranges)
    return Compared(study, quality, fits, tests, conclude(fits, tests))


def _checked(
    trials: Trials, models: Sequence[HistoryModel], fixed: Mapping[str, Any], vary: Sequence[str]
) -> dict[str, Range]:
    """Refuse what cannot be used, and give `fixed` as ranges."""
    if trials.moderators or trials.inducers:
        raise InputError(
            "fit_history has no moderators or inducers. Read the trials without them, or use analyze."
        )
    if not isinstance(fixed, Mapping):
        raise InputError(f"fixed is {fixed!r}. Give a dict, such as {{'width': 3}}.")
    known = dict.fromkeys(name for model in models for name in model.parameters)
    for name in (*fixed, *vary):
        one_of("A parameter", name, known)
    if vary and not trials.factors:
        raise InputError("vary needs conditions. Name their column with condition= when you read the trials.")
    if not any(set(vary) <= set(model.parameters) for model in models):
        raise InputError(f"No one model has all of {', '.join(vary)}. Let only one model's parameters vary.")
    return {name: as_range(name, setting, *POSSIBLE.get(name, ())) for name, setting in fixed.items()}
