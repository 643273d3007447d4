"""Profile-likelihood intervals: how far each parameter can move while the others make up for it.

Unlike standard errors, they follow curved ridges, stop at bounds, and show what the data leave open.
They are for a fit to one participant.
"""

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.stats import Z_95
from historybias.fitting.fit import Fit, refit
from historybias.fitting.optimise import minimise

FIXED, MEASURED, AT_BOUND, NOT_IDENTIFIED = "fixed", "measured", "at bound", "not identified"

_NEAR_ENOUGH = 0.15  # of Z_95's scale; the rest of the way is a straight line
_TOLERANCE = 0.02
_MOST_ROUNDS = 12
_MOST_GROWTH = 3.0
_LEVEL, _AWAY = 1.0, 0.02
_NEARLY_POSSIBLE = 1e-6
_WIDEST_RATIO = 10


def with_intervals(fit: Fit, wanted: Bools | bool = True) -> tuple[Fit, Floats]:
    """The fit, and the lowest and highest value of each `wanted` slot's 95% interval.

    A profile that runs nearly level may pass a better optimum, and then that one is returned.
    """
    intervals, level_points = _intervals(fit, wanted)
    better = refit(fit, level_points[:, None]) if len(level_points) else fit
    return (fit, intervals) if better is fit else with_intervals(better, wanted)


def statuses(fit: Fit, intervals: Floats) -> list[str]:
    """How well each slot is known.

    Not identified means an interval that is tenfold, or ended by a bound that nature did not set.
    """
    layout = fit.layout
    parameters = [layout.parameters[slot.parameter] for slot in layout.slots]
    sizes = np.array([parameter.length and parameter.power > 0 for parameter in parameters])
    bounds, possible = np.array([layout.lowest, layout.highest]), np.array([p.possible for p in parameters]).T
    natural, reached = np.abs(bounds - possible) <= _NEARLY_POSSIBLE * ~sizes, bounds == intervals
    vague = sizes & (intervals[1] > _WIDEST_RATIO * intervals[0])
    unknown = vague | reached.all(axis=0) | (reached & ~natural).any(axis=0)
    cases = [~layout.free, unknown, (bounds == fit.values).any(axis=0)]
    return list(np.select(cases, [FIXED, NOT_IDENTIFIED, AT_BOUND], MEASURED).tolist())


def _intervals(fit: Fit, wanted: Bools | bool) -> tuple[Floats, Floats]:
    layout, point = fit.layout, fit.point[0]
    rooms = np.array([point - layout.low, layout.high - point])
    sides, slots = np.nonzero((rooms > 0) & wanted)
    signs = 2.0 * sides - 1
    ends, level_points = np.array([point, point]), np.empty((0, len(point)))
    if len(slots):
        room = rooms[sides, slots]
        distances, level_points = _distances(fit, slots, signs, room)
        bounds = np.array([layout.low, layout.high])[sides, slots]
        ends[sides, slots] = np.where(distances < room, point[slots] + signs * distances, bounds)
    rivals = fit.optima.points[fit.optima.values < fit.nll + Z_95**2 / 2, 0]
    reached = np.vstack([ends, rivals])
    return layout.decode(np.array([reached.min(axis=0), reached.max(axis=0)])), level_points


def _distances(fit: Fit, slots: Ints, signs: Floats, room: Floats) -> tuple[Floats, Floats]:
    """How far each slot goes before the root of the deviance, which is nearly linear, reaches `Z_95`.

    Also the points on the way that were nearly as good as the fit though well away from it, best first.
    """
    paths, distances = _first_guess(fit, slots, signs)
    inner = np.zeros((2, len(slots)))  # the farthest distance found inside the interval, and its root
    outer = np.full((2, len(slots)), np.inf)
    anchors = np.tile(fit.point, (len(slots), 1))
    active, level = np.arange(len(slots)), []
    for _ in range(_MOST_ROUNDS):
        tried = np.minimum(distances[active], room[active])
        onward = tried - inner[0, active]
        points, roots = _profile(fit, anchors[active] + onward[:, None] * paths[active], slots[active])
        paths[active] = (points - anchors[active]) / onward[:, None]
        level += [(roots[i], points[i]) for i in np.flatnonzero((roots < _LEVEL) & (tried > _AWAY))]
        inside = roots < Z_95
        anchors[active[inside]] = points[inside]
        rise = np.maximum((roots - inner[1, active]) / onward, 1e-9)
        inner[:, active[inside]] = tried[inside], roots[inside]
        outer[:, active[~inside]] = tried[~inside], roots[~inside]
        (near, near_root), (far, far_root) = inner[:, active], outer[:, active]
        bracketed = np.isfinite(far)
        rise[bracketed] = (far_root - near_root)[bracketed] / (far - near)[bracketed]
        distances[active] = np.minimum(near + (Z_95 - near_root) / rise, _MOST_GROWTH * tried)
        active = active[(np.abs(roots - Z_95) > _NEAR_ENOUGH) & (near < room[active])]
        if not len(active):
            break
        # A wall beyond a plain would draw the straight line's crossing ever closer to the near end.
        walled = active[
            (outer[1, active] > 2 * Z_95) & (inner[0, active] > 0) & np.isfinite(outer[0, active])
        ]
        distances[walled] = np.maximum(distances[walled], (2 * inner[0, walled] + outer[0, walled]) / 3)
    distances[active] = outer[0, active]
    return distances, np.array([point for _, point in sorted(level, key=lambda item: item[0])])


def _first_guess(fit: Fit, slots: Ints, signs: Floats) -> tuple[Floats, Floats]:
    """The direction of each profile, and the distance to its end, were the likelihood quadratic."""
    layout, point = fit.layout, fit.point[0]
    curvature, gradient = fit.terms.curvatures[0], fit.terms.gradients[0]
    identity = np.eye(len(point))
    moving = ((layout.low < point) & (point < layout.high)) | (identity[slots] > 0)
    systems = np.where(moving[:, :, None] & moving[:, None], curvature + identity, identity)
    columns = np.linalg.solve(systems, identity[slots, :, None])[..., 0]
    variances = columns[np.arange(len(slots)), slots]
    slopes = np.maximum(signs * gradient[slots], 0) * variances
    distances = np.sqrt(slopes**2 + Z_95**2 * variances) - slopes
    return columns * (signs / variances)[:, None], np.minimum(distances, 0.7)


def _profile(fit: Fit, starts: Floats, slots: Ints) -> tuple[Floats, Floats]:
    """The best points that keep each start's slot where it is, and the roots of their deviances."""
    layout = fit.layout
    starts = np.clip(starts, layout.low, layout.high)[:, None]
    held = np.arange(starts.shape[2]) == slots[:, None, None]
    low, high = np.where(held, starts, layout.low), np.where(held, starts, layout.high)
    optima = minimise(lambda points, _: fit.likelihood(points), starts, low, high, _TOLERANCE)
    return optima.points[:, 0], np.sqrt(2 * np.maximum(optima.values - fit.nll, 0))
