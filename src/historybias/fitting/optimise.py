"""Minimising within bounds from many starts in step, so that Python's overhead is paid once for them all.

The method is Levenberg and Marquardt's, on the outer product of the trials' gradients (Berndt, Hall, Hall and
Hausman). That is the true curvature only for a true model, so the last steps' gradients correct it.

Arrays run over starts, participants and coordinates. Participants are linked only by the first `shared`
coordinates, so a step takes time in proportion to their number.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints

_MOST_STEPS = 200
_LONGEST_STEP = 1.0
_LEAST_DAMPING = 1e-3
_NEAR_DISTANCE = 0.35
_MEMORY = 2


class Evaluation(NamedTuple):
    """Each participant's term of the objective at each point, with its gradient and curvature."""

    values: Floats
    gradients: Floats
    curvatures: Floats


@dataclass(frozen=True)
class Optima:
    """Where each start ended. One that met a better one stopped there, and names it as its `leader`."""

    points: Floats
    terms: Evaluation
    leaders: Ints
    converged: Bools

    @property
    def values(self) -> Floats:
        return np.asarray(self.terms.values.sum(axis=1))


def minimise(
    objective: Callable[[Floats, Ints], Evaluation],
    starts: Floats,
    low: Floats,
    high: Floats,
    tolerance: float,
    shared: int = 0,
    merge: float = 0.0,
) -> Optima:
    """Descend from each start until a step promises less than `tolerance`.

    `objective` takes points and the starts that they belong to. The bounds may differ between starts.
    A start stops once it is close to a better one, and within `merge` of it by that one's curvature.
    """
    count = len(starts)
    low, high = np.broadcast_to(low, starts.shape), np.broadcast_to(high, starts.shape)
    points, active, leaders = np.clip(starts, low, high), np.arange(count), np.arange(count)
    terms = objective(points, active)
    values, gradients, curvatures = terms
    steepest = np.abs(gradients * (low < high)).max(axis=2).mean(axis=1)
    damping = np.maximum(0.1 * steepest, _LEAST_DAMPING)
    moves, turns = np.zeros((2, _MEMORY, *starts.shape))
    for _ in range(_MOST_STEPS):
        here, slope, bend = points[active], gradients[active], curvatures[active]
        for move, turn in zip(moves[:, active], turns[:, active], strict=True):
            bend = _corrected(bend, move, turn)
        step = bounded_step(bend, slope, damping[active], low[active] - here, high[active] - here, shared)
        promise = np.abs(np.einsum("sij,sij->s", step, slope + np.matvec(bend, step) / 2))
        going = promise > tolerance
        active, step, promise = active[going], step[going], promise[going]
        if not len(active):
            break
        tried = np.clip(points[active] + step, low[active], high[active])
        new = objective(tried, active)
        gain = (values[active] - new.values).sum(axis=1)
        moves[:-1, active], turns[:-1, active] = moves[1:, active], turns[1:, active]
        moves[-1, active], turns[-1, active] = step, np.nan_to_num(new.gradients - gradients[active])
        resisted, kept = promise / np.einsum("sij,sij->s", step, step), gain / promise
        eased = np.maximum(damping[active] / np.where(kept > 0.6, 6, 1), _LEAST_DAMPING)
        damping[active] = np.where(kept > 0.2, eased, np.maximum(3 * damping[active], resisted))
        better = gain > 0
        for held, found in zip((points, *terms), (tried, *new), strict=True):
            held[active[better]] = found[better]
        if merge:
            _follow_leaders(points, values.sum(axis=1), curvatures, leaders, active, merge)
            active = active[leaders[active] == active]
    return Optima(points, terms, leaders, ~np.isin(np.arange(count), active))


def bounded_step(
    curvatures: Floats, gradients: Floats, damping: Floats, down: Floats, up: Floats, shared: int = 0
) -> Floats:
    """The damped Newton step. A coordinate that would pass `down` or `up` stops there, and the rest adapt."""
    identity = np.eye(gradients.shape[2])
    down, up = np.maximum(down, -_LONGEST_STEP), np.minimum(up, _LONGEST_STEP)
    damped = curvatures + damping[:, None, None, None] * identity
    slopes = gradients.copy()
    slopes[..., :shared] = gradients[..., :shared].sum(axis=1, keepdims=True)
    held = ((down > -1e-12) & (slopes >= 0)) | ((up < 1e-12) & (slopes <= 0))
    step = np.zeros_like(gradients)
    for _ in range(len(identity) + 1):
        wanted = _solve(np.where(held[..., None], identity, damped), np.where(held, step, -gradients), shared)
        room = np.where(wanted < step, down, up) - step
        blocked = ~held & ((wanted < down) | (wanted > up))
        if not blocked.any():
            return np.asarray(np.clip(wanted, down, up))
        shares = np.divide(room, wanted - step, out=np.ones_like(step), where=blocked)
        share = np.repeat(shares.min(axis=2, keepdims=True), len(identity), axis=2)
        if gradients.shape[1] > 1:  # one participant's bound must not hold everyone back
            share[..., :shared] = shares[..., :shared].min(axis=2, keepdims=True, initial=1)
        step = np.where(held, step, step + share * (wanted - step))
        held |= blocked & (shares == share)
    return np.asarray(np.clip(step, down, up))


def _solve(systems: Floats, targets: Floats, shared: int) -> Floats:
    """Solve each participant's equations, of which the first `shared` are summed over participants."""
    if systems.shape[1] == 1:
        return np.asarray(np.linalg.solve(systems, targets[..., None])[..., 0])
    linked = np.concatenate([systems[..., :shared], targets[..., None]], axis=3)
    own = np.linalg.solve(systems[..., shared:, shared:], linked[..., shared:, :])
    reduced = (linked[..., :shared, :] - systems[..., :shared, shared:] @ own).sum(axis=1, keepdims=True)
    common = np.repeat(np.linalg.solve(reduced[..., :shared], reduced[..., shared:]), own.shape[1], axis=1)
    return np.concatenate([common, own[..., shared:] - own[..., :shared] @ common], axis=2)[..., 0]


def _corrected(curvatures: Floats, moves: Floats, turns: Floats) -> Floats:
    """The BFGS update, by which a move turns the gradient as it did, with Powell's guard to stay convex."""
    expected = np.matvec(curvatures, moves)
    supposed, found = np.vecdot(expected, moves)[..., None], np.vecdot(turns, moves)[..., None]
    supposed = np.maximum(supposed, 1e-30)
    trust = 0.8 * supposed / np.maximum(supposed - found, 0.8 * supposed)
    turns = trust * turns + (1 - trust) * expected
    found = trust * found + (1 - trust) * supposed
    added = turns[..., None] * (turns / found)[..., None, :]
    return np.asarray(curvatures + added - expected[..., None] * (expected / supposed)[..., None, :])


def _follow_leaders(
    points: Floats, values: Floats, curvatures: Floats, leaders: Ints, active: Ints, merge: float
) -> None:
    """Give each active start that has come close to a better one that one as its leader."""
    heads = np.flatnonzero(leaders == np.arange(len(leaders)))
    heads = heads[np.argsort(values[heads], kind="stable")]
    apart = points[active] - points[heads, None]
    nats = (np.matvec(curvatures[heads, None], apart) * apart).sum(axis=(2, 3)) / 2
    met = (nats < merge) & (np.abs(apart).max(axis=(2, 3)) < _NEAR_DISTANCE)
    leaders[active] = heads[met.argmax(axis=0)]
    while (leaders[leaders] != leaders).any():
        leaders[:] = leaders[leaders]
