"""The tables of effects: for the group, for each participant, and for the controls."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from historybias.common.tidy import Columns
from historybias.history.result import DIFFERENCE
from historybias.history.robust.inference import infer
from historybias.history.robust.pooling import Pool
from historybias.history.robust.study import Source
from historybias.history.robust.sums import Sums

_AS_GOOD = 1.0

WHOLE = np.ones((1, 1))  # The contrast that takes the only cell as it is.


def label(source: Source) -> dict[str, Any]:
    return {"source": source.name, "lag": source.lag}


def group_estimate(pool: Pool) -> dict[str, Any]:
    return infer(pool.combine(WHOLE)).columns()


def effect(source: Source, pool: Pool, folded_error: float) -> Columns:
    profile, candidates = pool.combine(WHOLE), pool.candidates
    slope = infer(profile.scaled(candidates.slopes))
    known = 1.0 if pool.measured[0] else np.nan
    return {
        **label(source),
        **infer(profile).columns(),
        "width": candidates.widths[pool.best] * known,
        "peak_distance": candidates.peaks[pool.best] * known,
        # With a clear effect, the true curve may then be narrower and higher than any that can be measured.
        "at_bound": bool(pool.measured[0] and pool.deficits[-1] < _AS_GOOD),
        "slope": slope.value,
        "slope_ci_low": slope.ci_low,
        "slope_ci_high": slope.ci_high,
        "baseline": slow_baseline(pool).amplitudes[0, pool.best],
        "folded_error": folded_error,
        **pool.counts(WHOLE),
    }


def individuals(source: Source, pool: Pool, names: Sequence[str]) -> Columns:
    estimates = infer(pool.individuals()).columns()
    return {"participant": names, **label(source), **estimates, "n_trials": pool.sums.trials[:, 0]}


def slow_baseline(pool: Pool) -> Pool:
    """The pull of distant trials, at the effect's width."""
    sums = replace(pool.sums, pull=pool.sums.slow_pull, variance=pool.sums.slow_variance)
    return Pool.of(sums, pool.candidates, pool.best)


def source_difference(lag: int, stimulus: Pool, response: Pool) -> Columns:
    """Response minus stimulus, taking the two as cells that share a width."""
    both = [[getattr(pool.sums, item.name) for pool in (stimulus, response)] for item in fields(Sums)]
    pool = Pool.of(Sums(*(np.concatenate(pair, axis=1) for pair in both)), stimulus.candidates)
    difference = infer(pool.combine(np.array([[-1.0, 1.0]]), cells_independent=False))
    return {"test": DIFFERENCE, "lag": lag, **difference.columns("difference")}
