"""Uncertainty from the curvature at the optimum, with participants or with trials as the unit."""

import numpy as np

from historybias.common.arrays import Bools, Floats
from historybias.common.stats import Mean, t_95
from historybias.fitting.fit import Fit

Information = tuple[Floats, Bools]

_STEP = 1e-4
_RIDGE = 1e-6  # keeps a slot that the data say nothing about from making a matrix singular


def jackknife(fit: Fit, information: Information | None = None) -> Floats:
    """Each slot's value with each participant left out in turn, by one Newton step.

    For a slot that each participant has their own of, it is the mean of the others' values.
    Pass this, or any function of its columns, to `jackknife_interval`.
    """
    layout, shared = fit.layout, fit.layout.shared
    curvatures, moving = information or observed_information(fit)
    follow, reduced = _eliminated(curvatures, shared)
    gradients = (fit.terms.gradients * moving)[:, :shared]
    moves = np.linalg.solve(reduced.sum(axis=0) - reduced, gradients[..., None])[..., 0]
    moved = fit.point.copy()
    moved[:, :shared] += moves
    values, own, used = layout.decode(np.clip(moved, layout.low, layout.high)), np.s_[:, shared:], layout.used
    slopes = (layout.decode(fit.point + _STEP) - fit.values)[own][..., None] / _STEP * follow
    others = (
        (values * used)[own].sum(axis=0) - (values * used)[own] + np.matvec(slopes.sum(0) - slopes, moves)
    )
    values[own] = others / np.maximum(used[own].sum(axis=0) - used[own], 1)
    return values


def jackknife_interval(estimates: Floats, replicates: Floats) -> Mean:
    """The 95% t interval of `estimates`, from their values with each participant left out in turn."""
    count = len(replicates)
    error = np.sqrt((count - 1) * np.var(replicates, axis=0))
    margin = t_95(count - 1) * error
    return Mean(estimates, estimates - margin, estimates + margin, error, count)


def standard_errors(fit: Fit, information: Information | None = None) -> Floats:
    """Each participant's error in each slot on the optimiser's scale, with trials as the unit.

    An interval is `layout.decode(clip(point +- 1.96 errors))`. A slot at a bound has no error.
    """
    curvatures, moving = information or observed_information(fit)
    shared = fit.layout.shared
    follow, reduced = _eliminated(curvatures, shared)
    covariance = np.linalg.inv(reduced.sum(axis=0))
    own = np.linalg.inv(curvatures[:, shared:, shared:]) + follow @ covariance @ follow.swapaxes(1, 2)
    variances = np.hstack([np.tile(np.diag(covariance), (len(own), 1)), own.diagonal(axis1=1, axis2=2)])
    return np.where(moving & (variances > 0), np.sqrt(np.abs(variances)), np.nan)


def score_information(fit: Fit) -> Information:
    """The scores' outer product, in place of `observed_information` for a likelihood read from tables."""
    moving = (fit.layout.low < fit.point) & (fit.point < fit.layout.high)
    curvatures = fit.terms.curvatures * (moving[:, None] & moving[..., None])
    return curvatures + _RIDGE * np.eye(moving.shape[1]), moving


def score_covariance(fit: Fit) -> Floats:
    """The covariance of one participant's values, from the outer product of the trials' scores.

    A slot at its bound counts as free, since a bound that stops a runaway fit has measured nothing.
    """
    free = fit.layout.free
    information = fit.terms.curvatures[0] * np.outer(free, free) + _RIDGE * np.eye(len(free))
    slopes = (fit.layout.decode(fit.point + _STEP) - fit.values) / _STEP * free
    return np.asarray(np.linalg.inv(information) * np.outer(slopes, slopes))


def observed_information(fit: Fit) -> Information:
    """Each participant's second derivatives, by differences, in the slots that are off their bounds."""
    layout, point = fit.layout, fit.point
    moving = (layout.low < point) & (point < layout.high)
    columns, identity = np.flatnonzero(moving.any(axis=0)), np.eye(point.shape[1])
    curvatures = np.zeros((*point.shape, point.shape[1]))
    if len(columns):
        steps = np.where(point + _STEP > layout.high, -_STEP, _STEP)
        turns = (
            fit.likelihood(point + identity[columns, None] * steps * moving).gradients - fit.terms.gradients
        )
        curvatures[:, columns] = turns.swapaxes(0, 1) / steps[:, columns, None]
    curvatures += (curvatures.swapaxes(1, 2) - curvatures) / 2
    curvatures *= moving[:, None] & moving[..., None]
    curvatures += _RIDGE * identity
    return curvatures, moving


def _eliminated(curvatures: Floats, shared: int) -> tuple[Floats, Floats]:
    """How each participant's own slots follow the shared ones, and the curvature that is left in those."""
    follow = -np.linalg.solve(curvatures[:, shared:, shared:], curvatures[:, shared:, :shared])
    reduced = curvatures[:, :shared, :shared] + curvatures[:, :shared, shared:] @ follow
    return np.asarray(follow, dtype=np.float64), reduced
