"""Step 6: whether errors drift, and the other readings of an effect that this makes credible."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from historybias.common.stats import ALPHA, ratio
from historybias.history.robust.group.effect import Effect
from historybias.history.robust.preparation.study import RIVALS, SOURCES, Study
from historybias.history.robust.preparation.windows import FAR, NEAR, RECENT
from historybias.history.robust.regression.sums import Reading

# Each is the one-sided p-value below which the data are taken to show the drift.
SLOW_DRIFT_P = 0.025
FAST_DRIFT_P = 0.01
FAST_DRIFT_P_IN_DOUBT = 0.25  # Where a pull of the response would not by itself explain the overall effect.

DRIFT_LEFT = 0.85  # Holding older responses constant takes up the rest of the drift.
DRIFT_IMBALANCE = 1.25  # By chance, drift may seem this much larger in one source than in the other.

# Drift looks like attraction to responses with as much repulsion from stimuli.
_SIGNS = {"stimulus": -1, "response": 1}


@dataclass(frozen=True)
class Drift:
    """Whether errors drift over tens of trials, and over a few.

    `shares` says how much of each source's pull at the last few lags such fast drift could explain.
    """

    slow: bool = False
    fast: bool = False
    shares: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, study: Study, effects: Mapping[str, Effect]) -> Self:
        overall, stimulus, response = (effects[source] for source in SOURCES)
        slow, opposed = _p_value(response, Reading(0, slow_step=1)) < SLOW_DRIFT_P, 0.0
        for source, sign in _SIGNS.items():
            # Both steps together, from the far ring to the last few trials, show fast drift best.
            if not (p_value := _p_value(effects[source], Reading(0, sign, sign))) < FAST_DRIFT_P_IN_DOUBT:
                return cls(slow)
            opposed = max(opposed, p_value)
        only_response = overall.test().p_value[0] < ALPHA <= stimulus.test().p_value[0]
        if only_response and opposed >= FAST_DRIFT_P:
            return cls(slow)
        gain = study.response_gain
        return cls(slow, True, {source: _share(effects, source, gain) for source in RIVALS})

    def __bool__(self) -> bool:
        return self.slow or self.fast

    def allowances(self, source: str, lag: int) -> list[Reading]:
        """Equation 12. A slow step may also be a response that pulls for long, so it is added back too."""
        readings: list[Reading] = []
        if self.slow:
            readings += [Reading(slow_step=-DRIFT_LEFT * _reach(lag, NEAR, FAR)), Reading(slow_step=1)]
        if self.fast:
            readings += [Reading(fast_step=-DRIFT_LEFT * _reach(lag, RECENT, NEAR) * self.shares[source])]
        return readings


def _p_value(effect: Effect, step: Reading) -> float:
    return effect.pool_of(step, effect.curve).p_positive()


def _share(effects: Mapping[str, Effect], source: str, gain: float) -> float:
    """A source's fast step is drift only as far as the other source mirrors it.

    What drifts is the response less `gain` times the stimulus, so the stimulus's step is that much smaller.
    """
    steps = {
        name: effects[name].pool_of(Reading(0, fast_step=sign), effects[source].curve).amplitudes.item()
        for name, sign in _SIGNS.items()
    }
    steps["stimulus"] /= gain
    return float(np.fmin(DRIFT_IMBALANCE * ratio(steps[RIVALS[source]], steps[source]), 1).clip(min=0))


def _reach(lag: int, inner: tuple[int, int], outer: tuple[int, int]) -> float:
    """Kappa: how many steps like that from `outer` to `inner` lead from the near ring to `lag`."""

    def log_distance(ring: tuple[int, int]) -> float:
        return float(np.log(np.arange(ring[0], ring[1] + 1) + lag - 1).mean())

    return float((log_distance(NEAR) - np.log(lag)) / (log_distance(outer) - log_distance(inner)))
