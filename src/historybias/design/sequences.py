"""Sequences of stimuli, a row for each participant."""

import math
from collections.abc import Sequence

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.common.errors import InputError
from historybias.common.options import number, one_of, whole_number
from historybias.trials.space import Space

SEQUENCES = ("uniform", "balanced", "positive", "negative")
_MOST_LEVELS = 3600
# Sheehan and Serences's autocorrelated steps.
_CORRELATED_SHARE = 0.7
_STEP_CONCENTRATION = 1.0


def draw_stimuli(
    space: Space,
    shape: tuple[int, int],
    rng: np.random.Generator,
    sequence: str = "uniform",
    levels: int | Sequence[float] | None = None,
    stimulus_range: Sequence[float] | None = None,
) -> Floats:
    """Draw `shape` (participants, trials) stimuli. The other arguments are those of `simulate`."""
    one_of("sequence", sequence, SEQUENCES)
    if stimulus_range is not None:
        space = Space(None, space.log)  # Part of a circle is a line.
    values = _level_values(space, levels, stimulus_range)
    if sequence == "balanced":
        return _balanced(space, shape, rng, values)
    shares = rng.random(shape) if sequence == "uniform" else _walk(space, shape, rng, sequence)
    if values is None:
        return _place(space, shares, stimulus_range)
    return np.asarray(values.take((shares * len(values)).astype(np.int64), mode="clip"))


def evenly(count: int, shape: tuple[int, int], rng: np.random.Generator) -> Ints:
    """Each number below `count` equally often in every row, shuffled. Which get one turn more is random."""
    orders = rng.permuted(np.tile(np.arange(count), (shape[0], 1)), axis=1)
    return np.asarray(rng.permuted(orders[:, np.arange(shape[1]) % count], axis=1), dtype=np.int64)


def _walk(space: Space, shape: tuple[int, int], rng: np.random.Generator, sequence: str) -> Floats:
    """Autocorrelated shares of the range, each uniform on [0, 1)."""
    centre = 0.0 if sequence == "positive" else math.pi
    correlated = rng.random(shape) < _CORRELATED_SHARE
    correlated[:, 0] = False
    steps = np.where(
        correlated, rng.vonmises(centre, _STEP_CONCENTRATION, shape) / math.tau, rng.random(shape)
    )
    turns = np.cumsum(steps, axis=1) % 1
    # Folding the circle in two gives a walk that reflects at the ends of a line.
    return np.asarray(turns if space.circular else np.abs(2 * turns - 1))


def _balanced(
    space: Space, shape: tuple[int, int], rng: np.random.Generator, values: Floats | None
) -> Floats:
    """Every distance from the previous stimulus as often as every other, in random order."""
    if space.period is None:
        raise InputError(
            "sequence 'balanced' needs a whole circle: within a range, long distances join only its "
            "ends. Use 'uniform'."
        )
    n_steps = shape[1] - 1
    if values is None:
        steps = (np.arange(n_steps) + rng.random((shape[0], n_steps))) / max(n_steps, 1)
        first = rng.random((shape[0], 1))
        return space.position(space.period * np.hstack([first, rng.permuted(steps, axis=1)]).cumsum(axis=1))
    count = len(values)
    if not np.allclose(np.diff(space.position(values)), space.period / count):
        raise InputError("sequence 'balanced' needs levels evenly spaced around the whole circle.")
    moves = np.hstack([rng.integers(count, size=(shape[0], 1)), evenly(count, (shape[0], n_steps), rng)])
    return np.asarray(values[moves.cumsum(axis=1) % count])


def _level_values(
    space: Space, levels: int | Sequence[float] | None, stimulus_range: Sequence[float] | None
) -> Floats | None:
    """The distinct stimuli in order along the axis, or None for a continuous stimulus."""
    if levels is None:
        return None
    if np.ndim(levels) == 0:
        count = whole_number("levels", levels, 2, _MOST_LEVELS)
        places = _place(space, np.linspace(0, 1, count, endpoint=not space.circular), stimulus_range)
        # So that 105 is not 104.99999999999999.
        return np.array([float(f"{place:.14g}") for place in places])
    values = np.unique([_stimulus(space, "levels", level) for level in np.ravel(levels).tolist()])
    if len(values) < 2 or stimulus_range is not None:
        raise InputError(f"levels is {levels!r}. Give two or more distinct stimuli, and no stimulus_range.")
    return np.asarray(values[np.argsort(space.position(values))])


def _place(space: Space, shares: Floats, stimulus_range: Sequence[float] | None) -> Floats:
    """The stimuli that lie `shares` of the way around the circle or along the range."""
    if space.period is not None:
        return shares * space.period
    ends = [] if stimulus_range is None else np.ravel(stimulus_range).tolist()
    if len(ends) != 2 or _stimulus(space, "stimulus_range", ends[0]) >= number("stimulus_range", ends[1]):
        raise InputError(
            f"stimulus_range is {stimulus_range!r}. Give the lowest and highest stimulus, or else "
            "a list of levels."
        )
    return space.shift(ends[0], shares * space.difference(ends[1], ends[0]))


def _stimulus(space: Space, name: str, value: object) -> float:
    stimulus = number(name, value)
    if space.log and stimulus <= 0:
        raise InputError(f"{name} holds {value!r}. On a log scale every stimulus must be above 0.")
    return stimulus
