"""Simulated participants who are like the real ones of a study."""

import hashlib
import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.common.errors import InputError
from historybias.history.robust.preparation.influence import FEWEST_TRIALS, MOST_ORDER, bias_order, fit_errors
from historybias.observers.history.curve import CurveObserver, Habits
from historybias.observers.history.session import Session
from historybias.trials.space import Space
from historybias.trials.table import Trials

_GRID_POINTS = 721
_ITERATIONS = 30


@dataclass(frozen=True, eq=False, repr=False)
class Pilot:
    """Each real participant's noise SD, rates, and stimulus-specific `bias` at the positions of `grid`."""

    space: Space
    noise_sd: Floats
    guess_rate: Floats
    missing_rate: Floats
    grid: Floats
    bias: Floats

    @classmethod
    def of(cls, trials: Trials) -> Self:
        """Measure them. A participant with too few trials gets the others' median noise and no bias."""
        space, errors = trials.space, fit_errors(trials)
        if np.isnan(errors.error_sd).all():
            raise InputError(
                f"No participant has {FEWEST_TRIALS} responses that follow the stimulus, so there is nobody "
                "to match. Give more trials, or state an observer's noise instead."
            )
        positions = space.position(trials.values("stimulus"))
        low, high = (0.0, space.period) if space.period else (positions.min(), positions.max())
        grid = np.linspace(low, high, _GRID_POINTS)
        raw = space.difference(trials.values("response"), trials.values("stimulus"))
        residuals = space.wrap(raw - errors.bias)
        noise, guesses = errors.error_sd.copy(), errors.guess_rate.copy()
        bias = np.zeros((len(errors.error_sd), _GRID_POINTS))
        for person, (start, stop) in enumerate(pairwise(trials.starts())):
            rows = start + np.flatnonzero(errors.cells[start:stop] >= 0)
            if len(rows):
                rows = rows[np.argsort(positions[rows])]
                bias[person] = np.interp(grid, positions[rows], errors.bias[rows], period=space.period)
            if noise[person] > 0:
                terms = 1 + bias_order(len(rows), MOST_ORDER) * (2 if space.circular else 1)
                noise[person], guesses[person] = _normal_and_guesses(residuals[rows], terms, high - low)
        noise_sd, guess_rate = (
            np.nan_to_num(values, nan=np.nanmedian(values)) for values in (noise, guesses)
        )
        who, selected = trials.codes("participant"), trials.table["selected"].to_numpy()
        unanswered = np.bincount(who, selected & ~trials.usable())
        missing_rate = unanswered / np.maximum(np.bincount(who, selected), 1)
        return cls(space, noise_sd, guess_rate, missing_rate, grid, bias)

    def settings(self) -> dict[str, Any]:
        """A summary as JSON values, with a digest that tells one pilot from another."""
        arrays = (self.noise_sd, self.guess_rate, self.missing_rate, self.grid, self.bias)
        return {
            "participants": len(self.noise_sd),
            "median_noise_sd": float(np.median(self.noise_sd)),
            "mean_guess_rate": float(self.guess_rate.mean()),
            "digest": hashlib.sha256(b"".join(values.tobytes() for values in arrays)).hexdigest()[:16],
        }

    def cast(self, count: int, rng: np.random.Generator) -> Ints:
        """Which real participant each of `count` simulated ones is like. With as many, each is themself."""
        real = len(self.noise_sd)
        return np.arange(real) if count == real else np.resize(rng.permutation(real), count)


def _normal_and_guesses(residuals: Floats, terms: int, span: float) -> tuple[float, float]:
    """Fit the simulator's own mixture. The analysis's heavy tails would pass some guesses off as noise."""
    squares = residuals**2
    variance, guess_rate = float(squares.mean()), 0.05
    for _ in range(_ITERATIONS):
        variance = max(variance, (1e-6 * span) ** 2)
        density = (1 - guess_rate) * np.exp(-squares / (2 * variance)) / math.sqrt(math.tau * variance)
        belief = density / (density + guess_rate / span + 1e-300)
        variance = float(belief @ squares / max(belief.sum() - terms, 1))
        guess_rate = 1 - float(belief.mean())
    return math.sqrt(variance), guess_rate


@dataclass(frozen=True)
class MatchedObserver(CurveObserver):
    """A `CurveObserver` with a `pilot`'s noise, guesses, missing responses and stimulus-specific biases."""

    pilot: Pilot = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("noise_sd", "guess_rate", "missing_rate"):
            if getattr(self, name):
                raise InputError(f"{name} is {getattr(self, name):g}, but the pilot sets it. Leave it out.")

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"pilot": self.pilot.settings()}

    @classmethod
    def _habits(cls, session: Session) -> Habits:
        pilot: Pilot = session.observers[0].pilot
        space = session.design.space
        if not space.same_scale(pilot.space):
            raise InputError(f"The pilot's feature is {pilot.space.settings()}, not {space.settings()}.")
        like = pilot.cast(int(session.participant[-1]) + 1, session.rng)[session.participant]
        places = (session.stimuli * session.unit - pilot.grid[0]) / (pilot.grid[1] - pilot.grid[0] or 1.0)
        nearest = np.rint(places.clip(0, _GRID_POINTS - 1)).astype(np.int64)
        bias = pilot.bias.take(like * _GRID_POINTS + nearest)
        noise_sd = pilot.noise_sd[like]
        return Habits(
            noise_sd / session.unit, bias / session.unit, pilot.guess_rate[like], pilot.missing_rate[like]
        )
