"""Model-free summaries of errors: sliding means with bands, their scatter, and the folded mean.

`errors` always has one value a row of `trials.table`, NaN where the trial is not analysed.
"""

import math
from collections.abc import Callable, Mapping
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

from historybias.common.arrays import Floats, Ints
from historybias.common.compiled import kernel
from historybias.common.stats import FEWEST_PARTICIPANTS, ratio, t_95
from historybias.trials.space import Space
from historybias.trials.table import Trials

POINTS = 91
HALF_WINDOW = 3  # In steps between points: 6 degrees of 180.
_MOST_DEGREES_OF_FREEDOM = 300
_ROUNDING = 1e-9

# A slot is one of the points or the gap after it, so that a window holds both of its ends: discrete
# stimuli often fall exactly there. Slots past either end of the points complete the outer windows.
_MARGIN = 2 * HALF_WINDOW
_SLOTS = 2 * POINTS - 1 + 2 * _MARGIN
_SLOTS_AROUND = 2 * (POINTS - 1)


def shuffled_neighbours(trials: Trials, rng: np.random.Generator) -> Ints:
    """The row before each row once every participant's trials are shuffled, or -1 for the first."""
    starts = trials.starts()
    order = np.arange(len(trials))
    for start, stop in pairwise(starts.tolist()):
        rng.shuffle(order[start:stop])
    neighbours = np.empty_like(order)
    neighbours[order[1:]] = order[:-1]
    neighbours[order[starts[:-1]]] = -1
    return neighbours


def distances(values: Floats, neighbours: Ints, stimulus: Floats, space: Space) -> Floats:
    """Each neighbour's value minus this trial's stimulus, or NaN where there is no neighbour."""
    return space.difference(np.append(values, np.nan)[neighbours], stimulus)


def bias_curves(
    trials: Trials,
    errors: Floats,
    neighbours_by_order: Mapping[str, Ints],
    fit: Callable[[str, str, Floats], Floats] | None = None,
    inducer_lag: int | None = None,
    responses: Floats | None = None,
) -> pd.DataFrame:
    """The `curves` table of a `HistoryResult`.

    `fit(order, against, distances)` gives the fitted curve. With an `inducer_lag`, each inducer gets a
    curve too, under the order "previous". `responses` stand in for the trials' own as history.
    """
    space, stimulus, starts = trials.space, trials.values("stimulus"), trials.starts()
    history = {
        "stimulus": stimulus,
        "response": trials.values("response") if responses is None else responses,
    }
    wanted = [(order, *item, rows) for order, rows in neighbours_by_order.items() for item in history.items()]
    if inducer_lag is not None:
        rows = trials.neighbours(inducer_lag)
        wanted += [
            ("previous", name, trials.values(column), rows) for name, column in trials.inducers.items()
        ]
    components = _components(errors, space)
    labels, grids, sums, fitted = [], [], [], []
    for order, against, values, rows in wanted:
        distance = distances(values, rows, stimulus, space)
        grid = np.linspace(-1.0, 1.0, POINTS) * _reach(distance, errors, space)
        labels.append((order, against))
        grids.append(grid)
        sums.append(_sums_along(grid, distance, components, starts, space))
        fitted.append(fit(order, against, grid) if fit else np.full(POINTS, np.nan))
    mean, margin, scatter = _summarise(np.concatenate(sums, axis=1), space)
    orders, againsts = np.repeat(np.array(labels, dtype=object), POINTS, axis=0).T
    columns = {"order": orders, "against": againsts, "distance": np.concatenate(grids), "mean": mean}
    columns |= {"ci_low": mean - margin, "ci_high": mean + margin}
    return pd.DataFrame(columns | {"fit": np.concatenate(fitted), "scatter": scatter}, copy=False)


def stimulus_bias(trials: Trials, before: Floats, after: Floats) -> pd.DataFrame:
    """The `stimulus_bias` table of a `HistoryResult`, from the errors before and after correction."""
    space, starts = trials.space, trials.starts()
    position = space.position(trials.values("stimulus"))
    low, high = (0.0, space.period) if space.period else (np.nanmin(position), np.nanmax(position))
    grid = np.linspace(low, high if high > low else low + 1, POINTS)
    columns = {"stimulus": np.exp(grid) if space.log else grid}
    for name, errors in {"before": before, "after": after}.items():
        sums = _sums_along(grid, position, _components(errors, space), starts, space)
        mean, margin, _ = _summarise(sums, space)
        columns |= {name: mean, f"{name}_ci_low": mean - margin, f"{name}_ci_high": mean + margin}
    return pd.DataFrame(columns, copy=False)


def window_means(grid: Floats, distance: Floats, values: Floats, space: Space) -> Floats:
    """The arithmetic mean of `values` in the window of each point of a curve's `grid`."""
    sums = _sums_along(grid, distance, (values, np.ones(len(values))), np.array([0, len(values)]), space)
    return ratio(sums[1], sums[0])


def folded_error(distance: Floats, errors: Floats, space: Space) -> float:
    """The mean error in the direction of the inducer. Zero and half a period have no direction."""
    size = np.abs(distance)
    furthest = space.period / 2 * (1 - _ROUNDING) if space.period else math.inf
    directed = (size > _ROUNDING * (space.period or 0.0)) & (size < furthest) & ~np.isnan(errors)
    return float(np.mean(np.sign(distance) * errors, where=directed)) if directed.any() else math.nan


def _reach(distance: Floats, errors: Floats, space: Space) -> float:
    """How far a curve runs each way. On a line, a few wild responses must not stretch it."""
    if space.period:
        return space.period / 2
    sizes = np.abs(distance[~np.isnan(distance + errors)])
    sizes = sizes[sizes > 0]
    return float(min(sizes.max(), 1.5 * np.quantile(sizes, 0.95))) if len(sizes) else 1.0


def _components(errors: Floats, space: Space) -> tuple[Floats, Floats]:
    """Each error as a vector (y, x), such that the direction of a sum of them gives their mean."""
    if not space.circular:
        return np.array(errors), np.ones(len(errors))
    # One tangent costs less than a sine and a cosine.
    tangent = np.tan(space.phase(errors) / 2)
    scale = 2 / (1 + tangent**2)
    return tangent * scale, scale - 1


def _sums_along(
    grid: Floats, values: Floats, components: tuple[Floats, Floats], starts: Ints, space: Space
) -> Floats:
    steps = (values - grid[0]) * ((POINTS - 1) / (grid[-1] - grid[0]))
    sums = np.zeros((11, POINTS))
    _add_window_sums(steps, *components, starts, space.circular, np.zeros((_SLOTS, 6)), sums)
    return sums


@kernel
def _add_window_sums(
    steps: Floats, y: Floats, x: Floats, starts: Ints, circular: bool, slots: Floats, sums: Floats
) -> None:
    """Sum, for each window, the rows that `_summarise` names."""
    for person in range(len(starts) - 1):
        for row in range(starts[person], starts[person + 1]):
            step = steps[row]
            if abs(step - POINTS // 2) <= POINTS // 2 + HALF_WINDOW and not math.isnan(y[row]):
                slot = math.floor(step + _ROUNDING) + math.ceil(step - _ROUNDING) + _MARGIN
                slots[slot, 0] += 1
                slots[slot, 1] += y[row]
                slots[slot, 2] += x[row]
                slots[slot, 3] += y[row] * y[row]
                slots[slot, 4] += y[row] * x[row]
                slots[slot, 5] += x[row] * x[row]
        if circular:
            _join_ends(slots, 0)
        for point in range(POINTS):
            n = total_y = total_x = 0.0
            for slot in range(2 * point, 2 * point + 2 * _MARGIN + 1):
                n += slots[slot, 0]
                total_y += slots[slot, 1]
                total_x += slots[slot, 2]
            sums[0, point] += n
            sums[1, point] += total_y
            sums[2, point] += total_x
            sums[6, point] += total_y * total_y
            sums[7, point] += total_y * total_x
            sums[8, point] += total_x * total_x
            sums[9, point] += n * n
            sums[10, point] += n > 0
        for slot in range(_SLOTS):
            slots[slot, 0] = slots[slot, 1] = slots[slot, 2] = 0.0
    if circular:
        _join_ends(slots, 3)
    for column in range(3, 6):
        for point in range(POINTS):
            for slot in range(2 * point, 2 * point + 2 * _MARGIN + 1):
                sums[column, point] += slots[slot, column]


@kernel
def _join_ends(slots: Floats, first: int) -> None:
    """Pool, in three columns from `first`, the slots that are the same place on a circle."""
    for slot in range(_SLOTS - _SLOTS_AROUND):
        for column in range(first, first + 3):
            slots[slot, column] += slots[slot + _SLOTS_AROUND, column]
            slots[slot + _SLOTS_AROUND, column] = slots[slot, column]


def _summarise(sums: Floats, space: Space) -> tuple[Floats, Floats, Floats]:
    """Each window's mean, the half-width of its 95% band, and its SD. NaN where trials are too few."""
    n, y, x = sums[:3]
    trial_products, participant_products, (squared_counts, participants) = sums[3:6], sums[6:9], sums[9:]
    with np.errstate(divide="ignore", invalid="ignore"):
        by_participant = participants >= FEWEST_PARTICIPANTS
        # Participants with unequal shares of a window count as fewer than they are.
        units = np.where(by_participant, n**2 / squared_counts, n)
        yy, yx, xx = np.where(by_participant, participant_products, trial_products)
        if space.circular:
            scale, length = space.per_radian, np.hypot(y, x)
            mean, along, across = np.arctan2(y, x), x / length, y / length
            variance = -2 * np.log(length / n)
        else:
            scale, length = 1.0, n
            mean, along, across = y / n, 1.0, y / n
            variance = trial_products[0] / n - mean**2
        # The sandwich variance: the sum over units of the squared deviation across the mean's direction.
        deviations = np.maximum(yy * along**2 - 2 * yx * along * across + xx * across**2, 0)
        freedom = np.clip(np.rint(units - 1), 1, _MOST_DEGREES_OF_FREEDOM).astype(np.int64)
        margin = (
            _t_quantiles().take(freedom, mode="clip") * np.sqrt(deviations * units / (units - 1)) / length
        )
        scatter = np.sqrt(np.maximum(variance, 0) * n / (n - 1))
    return (
        np.where(n > 0, mean * scale, np.nan),
        np.where(n > 1, margin * scale, np.nan),
        np.where(n > 1, scatter * scale, np.nan),
    )


@cache
def _t_quantiles() -> Floats:
    return t_95(np.arange(_MOST_DEGREES_OF_FREEDOM + 1))
