"""One observer fitted to one participant: the layout of its parameters, the fit, and its table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.common.tidy import Row
from historybias.fitting.comparison import likelihood_ratio
from historybias.fitting.fit import Fit, deal, maximise
from historybias.fitting.parameters import Layout, Range, Slot
from historybias.fitting.profiles import statuses
from historybias.observers.choice.likelihood import ChoiceLikelihood
from historybias.observers.choice.models import Model
from historybias.observers.choice.nodes import GOOD, ROUGH
from historybias.observers.choice.observations import Observations

CONDITION, EXPERIMENT = "condition", "experiment"

_STIMULUS_BINS = 7
_STIMULUS_STEP, _ESTIMATE_STEP = 0.7, 0.4  # of the errors' SD
_TRIALS_POOLED_FULLY = 1000
_TRIALS_PER_MERGING_NAT, _MOST_MERGING_NATS = 180, 10.0


@dataclass(frozen=True)
class Form:
    """How an observer is fitted.

    Attributes
    ----------
    ranges
        The user's lowest and highest value for a parameter, or for one condition's, such as `sigma_6`.
    varies
        For a parameter, whether it differs by "condition", by "experiment" or by both.
    """

    ranges: Mapping[str, Range] = field(default_factory=dict)
    varies: Mapping[str, Collection[str]] = field(default_factory=lambda: {"sigma": [CONDITION]})
    preprint: bool = False
    starts: int = 4
    seed: int = 0
    folds: int = 0


def in_condition(parameter: str, condition: str) -> str:
    """The name of a parameter's value in one condition or experiment."""
    return f"{parameter}_{condition}" if condition else parameter


def fit_observer(model: Model, experiments: Sequence[Observations], form: Form) -> Fit:
    """Fit a participant. Everyone has the same starts, so that no fit depends on who else is in the study."""
    found = [(level, cell) for trials in experiments for level, cell in trials.by_level().items()]
    labels, cells = (
        [{EXPERIMENT: cell.experiment, CONDITION: level} for level, cell in found],
        [c for _, c in found],
    )
    two_lapses = form.preprint or "guess" in form.ranges
    layout = lay_out(model, experiments, labels, form.varies, two_lapses)
    ranges = {slot: _range(model, layout, index, cells, form) for index, slot in enumerate(layout.slots)}
    layout, rng = layout.bounded(ranges), np.random.default_rng(form.seed)
    mirror = not (two_lapses or model.mirror or model.biases)
    rough = ChoiceLikelihood(layout, model, [pooled(cell, experiments, mirror) for cell in cells], ROUGH)
    starts = layout.starts(form.starts, rng)
    folds = [_folds(cell, form.folds, rng) for cell in cells if form.folds]
    merge = min(sum(map(len, cells)) / _TRIALS_PER_MERGING_NAT, _MOST_MERGING_NATS)
    return maximise(ChoiceLikelihood(layout, model, cells, GOOD, folds), starts, rough, merge)


def lay_out(
    model: Model,
    experiments: Sequence[Observations],
    labels: Sequence[Mapping[str, str]],
    varies: Mapping[str, Collection[str]],
    two_lapses: bool = False,
) -> Layout:
    """The model's parameters on the scale of these trials. Those that the design lacks get no slot."""
    small, large = zip(*(trials.units() for trials in experiments), strict=True)
    parameters = {name: item.scaled(min(small), max(large)) for name, item in model.all_parameters.items()}
    same = {} if two_lapses else {"guess": "lapse"}
    if not any(trials.feedback.any() for trials in experiments):
        same["ignored"] = "outlier"  # any other would do, since no route then uses it
    return Layout(parameters, labels, varies, same)


def pooled(cell: Observations, experiments: Sequence[Observations], mirror: bool) -> Observations:
    """A cell's trials for a rough search. Few are pooled finely, since one of them can make an optimum."""
    whole = next(trials for trials in experiments if trials.experiment == cell.experiment)
    width = whole.error_sd() * min(len(whole) / _TRIALS_POOLED_FULLY, 1)
    return cell.pooled(
        min(whole.reach / _STIMULUS_BINS, width * _STIMULUS_STEP), width * _ESTIMATE_STEP, mirror
    )


def parameter_rows(fit: Fit, intervals: Floats) -> list[Row]:
    """A row for each slot."""
    layout, status = fit.layout, statuses(fit, intervals)
    return [
        {
            "parameter": in_condition(slot.parameter, slot.label(CONDITION)),
            "experiment": slot.label(EXPERIMENT),
            "estimate": float(estimate),
            "ci_low": intervals[0, i] if layout.free[i] else np.nan,
            "ci_high": intervals[1, i] if layout.free[i] else np.nan,
            "status": status[i],
            "at_bound": bool(layout.free[i] and estimate in (layout.lowest[i], layout.highest[i])),
            "lower_bound": layout.lowest[i],
            "upper_bound": layout.highest[i],
        }
        for i, (slot, estimate) in enumerate(zip(layout.slots, fit.values[0], strict=True))
    ]


def values_in(model: Model, rows: Sequence[Row], experiment: str, condition: str) -> Row:
    """All parameters in one experiment and condition, from one participant's and observer's rows."""
    known = {row["parameter"]: row["estimate"] for row in rows if row["experiment"] in ("", experiment)}

    def value(name: str, otherwise: float | None = None) -> float | None:
        own = in_condition(name, condition)  # which may be another's name: prior_width in the condition "ccw"
        return known[own] if own in known and own not in model.all_parameters else known.get(name, otherwise)

    unfitted = {"guess": value("lapse"), "ignored": 0.0}
    return {name: value(name, unfitted.get(name)) for name in model.all_parameters}


def difference(
    fit: Fit, model: Model, experiments: Sequence[Observations], form: Form, name: str, by: str
) -> list[Row]:
    """The likelihood-ratio test of a parameter against one value for each experiment or condition, if any."""
    varies = {**form.varies, name: [label for label in form.varies[name] if label != by]}
    shared = fit_observer(model, experiments, replace(form, varies=varies, folds=0))
    df = fit.layout.n_params - shared.layout.n_params
    return [{"parameter": name} | likelihood_ratio(shared.nll, fit.nll, df)] if df > 0 else []


def _range(model: Model, layout: Layout, index: int, cells: Sequence[Observations], form: Form) -> Range:
    """A slot's bounds: the user's, or a fixed value where the form or the design leaves it no part."""
    slot: Slot = layout.slots[index]
    name, default = slot.parameter, (layout.lowest[index], layout.highest[index])
    for asked in (in_condition(name, slot.label(CONDITION)), name):
        if asked in form.ranges:
            return form.ranges[asked]
    users, given = (layout.uses == index).any(axis=1), np.array([cell.given for cell in cells])
    # With a given answer only the sum of sensory and memory variance counts, unless a choice measures sigma.
    no_memory = given[users].all() and not np.isin(layout.uses[users, 0], layout.uses[~given, 0]).any()
    # The preprint's memory noise is its only scatter after the choice. Without that, motor noise must serve.
    if form.preprint and (name == "outlier" or (name == "motor_sd" and not no_memory)):
        return default[0], default[0]
    if name == "memory_sd" and no_memory:
        return 0.0, 0.0
    if name in ("lapse", "guess", "ignored"):
        mine = [cell for cell, uses in zip(cells, users, strict=True) if uses]
        keys = name != "ignored" and any(cell.chose for cell in mine)
        told = any(cell.feedback.any() if name == "ignored" else cell.given for cell in mine)
        if not keys and (not told or model.ignores_choice(mine[0].units()[1])):
            return 0.0, 0.0
    return default


def _folds(cell: Observations, folds: int, rng: np.random.Generator) -> Ints:
    """Random folds that do not depend on the order of the rows."""
    rank = np.argsort(np.lexsort([cell.choice, cell.stimulus, cell.estimate]))
    return deal(cell.level, folds, rng)[rank]
