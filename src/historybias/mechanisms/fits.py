"""Fitting one model to everyone, and scoring it on each participant who was left out of the fit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.fitting.fit import Fit, descend
from historybias.fitting.optimise import bounded_step
from historybias.fitting.parameters import Parameter, Range
from historybias.mechanisms.likelihood import parameters_of, study_likelihood
from historybias.mechanisms.noise import Described
from historybias.observers.history.model import HistoryModel

TOLERANCE = 0.01  # nats
_DAMPING = 1.0  # of a held-out step, so that it stays short where the data say nothing


@dataclass(frozen=True)
class ModelFit:
    """A model, its `fit`, and each unit's negative log-likelihood under the fit to the others."""

    model: HistoryModel
    fit: Fit
    held_out: Floats

    @property
    def values(self) -> dict[str, float]:
        names = [slot.parameter for slot in self.fit.layout.slots]
        return dict(zip(names, self.fit.values[0].tolist(), strict=True))

    def repels(self, study: Described) -> bool:
        """Whether the fitted pull, where it is largest, leads away from the past."""
        axis = study.situation.axis
        distances = axis.span * np.linspace(0, 0.49, 100)
        pull = self.model.mechanism.pull(distances, study.typical_noise, self.values, axis)
        return bool(pull[np.abs(pull).argmax()] < 0)


def fit_models(
    models: Sequence[HistoryModel], study: Described, fixed: Mapping[str, Range]
) -> list[ModelFit]:
    """Fit each in turn. The first must be "none", and a plain model must come before those that add to it."""
    fits: dict[HistoryModel, ModelFit] = {}
    for model in models:
        parameters = parameters_of(model, study, fixed)
        simpler = [fits[one].values for one in (models[0], replace(model, extras=())) if one in fits]
        starts = [start for known in simpler or [{}] for start in _plausible(parameters, known)]
        model.mechanism.check(starts[0], study.situation.axis)
        likelihood = study_likelihood(model, study, parameters, study.unit)
        points = np.array([likelihood.layout.point(start) for start in starts])
        best = np.nanargmin(likelihood.losses(points).sum(axis=1))
        fit = Fit(likelihood, descend(likelihood, points[[best]], TOLERANCE))
        fits[model] = ModelFit(model, fit, likelihood.losses(_without_each(fit)[None])[0])
        if not model.mechanism.is_built_in:
            _check_own(fits[model], study)
    return list(fits.values())


def _check_own(fitted: ModelFit, study: Described) -> None:
    """Refuse a fit of a user's mechanism whose numbers could not be trusted."""
    mechanism, values, axis = fitted.model.mechanism, fitted.values, study.situation.axis
    distances = axis.span * np.linspace(-0.49, 0.49, 400)

    def pull(**changes: float) -> Floats:
        return mechanism.pull(distances, study.typical_noise, values | changes, axis)

    if np.diff(distances - pull()).min() < -1e-6 * axis.span:
        raise InputError(
            f"At its best fit, the report of {mechanism.name!r} falls as the sample rises, so it has no "
            "likelihood here. Narrow its parameters' ranges to where it rises."
        )
    for name in mechanism.parameters:
        low, high = fitted.fit.layout.parameters[name].bounds
        nudged, *ends = (
            (pull(**{name: v}) != pull()).any() for v in (values[name] + 1e-7 * (high - low), low, high)
        )
        if any(ends) and not nudged:
            raise InputError(
                f"{name} moves the report of {mechanism.name!r} only in steps, as a threshold does, so a fit "
                "cannot find it. Make the edge smooth, or give one number to fix it."
            )


def _plausible(parameters: Mapping[str, Parameter], known: Mapping[str, float]) -> list[dict[str, float]]:
    """A simpler model's values, with every combination of the ends of the other plausible ranges."""
    choices = {name: {*item.plausible} for name, item in parameters.items() if name not in known}
    for name in choices:
        if parameters[name].power and len(choices) <= 2:  # a width or SD, whose range is wide
            choices[name].add(math.sqrt(math.prod(parameters[name].plausible)))
    combinations = product(
        *(np.unique(np.clip([*choices[name]], *parameters[name].bounds)) for name in choices)
    )
    return [{**known, **dict(zip(choices, values, strict=True))} for values in combinations]


def _without_each(fit: Fit) -> Floats:
    """For each unit, the optimum of the others: one step of the optimiser from that of all."""
    layout, point, (_, gradients, curvatures) = fit.layout, fit.point[:, None], fit.terms
    slopes, bends = (terms.sum(axis=0) - terms[:, None] for terms in (gradients, curvatures))
    steps = bounded_step(
        bends, slopes, np.full(len(point), _DAMPING), layout.low - point, layout.high - point
    )
    return np.asarray(np.clip(point + steps, layout.low, layout.high)[:, 0])
