"""Minimising within bounds from many starts in step, so that Python's overhead is paid once for them all.

The method is Levenberg and Marquardt's, on the outer product of the trials' gradients (Berndt, Hall, Hall and
Hausman). That is the true curvature only for a true model, so the last steps' gradients correct it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints

Objective = Callable[[Floats, Ints], tuple[Floats, Floats, Floats]]

_MOST_STEPS = 200
_LONGEST_STEP = 1.0
_LEAST_DAMPING = 1e-3
_NEAR_DISTANCE = 0.35
_MEMORY = 2


@dataclass(frozen=True)
class Ends:
    """Where each start ended. One that met a better one stopped there, and names it as its `leader`."""

    points: Floats
    values: Floats
    gradients: Floats
    curvatures: Floats
    leaders: Ints
    converged: Bools


def minimise(
    objective: Objective, starts: Floats, low: Floats, high: Floats, tolerance: float, merge: float = 0.0
) -> Ends:
    """Descend from each start until a step promises less than `tolerance`.

    `objective` takes points and the starts that they belong to. The bounds may differ between starts.
    A start stops once it is close to a better one, and within `merge` of it by that one's curvature.
    """
    count, size = starts.shape
    low, high = np.broadcast_to(low, starts.shape), np.broadcast_to(high, starts.shape)
    points, active, leaders = np.clip(starts, low, high), np.arange(count), np.arange(count)
    values, gradients, curvatures = objective(points, active)
    damping = np.maximum(0.1 * np.abs(gradients * (low < high)).max(axis=1), _LEAST_DAMPING)
    moves, turns = np.zeros((2, _MEMORY, count, size))
    for _ in range(_MOST_STEPS):
        here, slope = points[active], gradients[active]
        bend = curvatures[active]
        for move, turn in zip(moves[:, active], turns[:, active], strict=True):
            bend = _corrected(bend, move, turn)
        step = bounded_step(bend, slope, damping[active], low[active] - here, high[active] - here)
        promise = -np.einsum("ij,ij->i", step, slope + np.einsum("ijk,ik->ij", bend, step) / 2)
        going = np.abs(promise) > tolerance
        active, step, promise = active[going], step[going], promise[going]
        if not len(active):
            break
        tried = np.clip(points[active] + step, low[active], high[active])
        new_values, new_gradients, new_curvatures = objective(tried, active)
        gain = values[active] - new_values
        moves[:-1, active], turns[:-1, active] = moves[1:, active], turns[1:, active]
        moves[-1, active], turns[-1, active] = step, new_gradients - gradients[active]
        resisted = np.abs(promise) / np.einsum("ij,ij->i", step, step)
        kept = gain / np.abs(promise)
        eased = np.maximum(damping[active] / np.where(kept > 0.6, 6, 1), _LEAST_DAMPING)
        damping[active] = np.where(kept > 0.2, eased, np.maximum(3 * damping[active], resisted))
        better = gain > 0
        moved = active[better]
        points[moved], values[moved] = tried[better], new_values[better]
        gradients[moved], curvatures[moved] = new_gradients[better], new_curvatures[better]
        if merge:
            _follow_leaders(points, values, curvatures, leaders, active, merge)
            active = active[leaders[active] == active]
    return Ends(points, values, gradients, curvatures, leaders, ~np.isin(np.arange(count), active))


def bounded_step(curvatures: Floats, gradients: Floats, damping: Floats, down: Floats, up: Floats) -> Floats:
    """The damped Newton step. A coordinate that would pass `down` or `up` stops there, and the rest adapt."""
    identity = np.eye(gradients.shape[1])
    down, up = np.maximum(down, -_LONGEST_STEP), np.minimum(up, _LONGEST_STEP)
    damped = curvatures + damping[:, None, None] * identity
    held = ((down > -1e-12) & (gradients >= 0)) | ((up < 1e-12) & (gradients <= 0))
    step = np.zeros_like(gradients)
    for _ in range(gradients.shape[1]):
        system = np.where(held[:, :, None], identity, damped)
        wanted = np.linalg.solve(system, np.where(held, step, -gradients)[..., None])[..., 0]
        room = np.where(wanted < step, down, up) - step
        blocked = ~held & ((wanted < down) | (wanted > up))
        shares = np.divide(room, wanted - step, out=np.ones_like(step), where=blocked)
        share = shares.min(axis=1, keepdims=True)
        step = np.where(held, step, step + share * (wanted - step))
        if not blocked.any():
            break
        held |= blocked & (shares == share)
    return np.asarray(np.clip(step, down, up))


def _corrected(curvatures: Floats, moves: Floats, turns: Floats) -> Floats:
    """The BFGS update, by which a move turns the gradient as it did, with Powell's guard to stay convex."""
    expected = np.einsum("ijk,ik->ij", curvatures, moves)
    supposed = np.einsum("ij,ij->i", expected, moves)[:, None] + 1e-30
    found = np.einsum("ij,ij->i", turns, moves)[:, None]
    trust = 0.8 * supposed / np.maximum(supposed - found, 0.8 * supposed)
    turns = trust * turns + (1 - trust) * expected
    found = trust * found + (1 - trust) * supposed
    added = turns[:, :, None] * (turns / found)[:, None]
    return np.asarray(curvatures + added - expected[:, :, None] * (expected / supposed)[:, None])


def _follow_leaders(
    points: Floats, values: Floats, curvatures: Floats, leaders: Ints, active: Ints, merge: float
) -> None:
    """Give each active start that has come close to a better one that one as its leader."""
    heads = np.flatnonzero(leaders == np.arange(len(leaders)))
    heads = heads[np.argsort(values[heads], kind="stable")]
    apart = points[active] - points[heads, None]
    nats = ((apart @ curvatures[heads]) * apart).sum(axis=2) / 2
    met = (nats < merge) & (np.abs(apart).max(axis=2) < _NEAR_DISTANCE)
    leaders[active] = heads[met.argmax(axis=0)]
    while (leaders[leaders] != leaders).any():
        leaders[:] = leaders[leaders]
