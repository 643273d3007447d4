"""How an effect changes with the lag: its mean in bins of lags, and the fades that describe it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from historybias.common.arrays import Floats
from historybias.common.stats import ALPHA, ratio
from historybias.common.tidy import Columns, stack
from historybias.history.averages import Average
from historybias.history.fades import fit_fades
from historybias.history.robust.estimation import Findings, Question
from historybias.history.robust.group.effect import WHOLE, Effect
from historybias.history.robust.group.pooling import Pool
from historybias.history.robust.preparation.windows import NEAR
from historybias.history.robust.regression.sums import Sums
from historybias.history.verdict import SOURCES

LAST_LAGS = (1, 2, 3, 5, 9, 20, 40)  # Of each bin. Effects are weaker further back, so bins are wider.


def time_course_tables(
    findings: Findings, effects: Mapping[Question, Effect], lags: int
) -> dict[str, pd.DataFrame]:
    """The tables `lag_bins` and `fades`."""
    if lags == 1:
        return {}
    last = [*(lag for lag in LAST_LAGS if lag < lags), lags]
    ends = list(zip([1, *(lag + 1 for lag in last)], last, strict=False))
    bins: list[Columns] = []
    fades: list[Columns] = []
    for source in SOURCES:
        binned = [over_lags(findings, effects, source, *pair) for pair in ends]
        # Lag 1 has the verdict's own correction, so it is no member of the older bins' family.
        tests = [
            binned[0].test(),
            *(effect.test(family=len(SOURCES) * len(binned[1:])) for effect in binned[1:]),
        ]
        bins += [
            {"source": source, "first_lag": first, "last_lag": last, **tested.columns()}
            | {"p_uncorrected": tested.p_uncorrected, "peak_distance": effect.candidates.peaks[effect.best]}
            for (first, last), effect, tested in zip(ends, binned, tests, strict=True)
        ]
        # A fade is fitted for each direction that some bin shows, the nearer one first.
        levels = [ALPHA / len(SOURCES), *[ALPHA] * len(binned[1:])]
        clear = [one for one, level in zip(tests, levels, strict=True) if one.p_value[0] < level]
        signs = list(dict.fromkeys(np.sign(one.value[0]) for one in clear))
        if signs and findings.study.model.shape != "free":
            shared = int(np.argmin(sum(effect.search.deficits for effect in binned)))
            by_lag = [effects[source, lag] for lag in range(1, lags + 1)]
            peak = {"peak_distance": by_lag[0].candidates.peaks[shared]}
            # A slower fade of the other sign takes from the first one, even if it is only hinted at.
            hinted = list(
                dict.fromkeys(np.sign(one.value[0]) for one in tests if one.p_uncorrected[0] < ALPHA)
            )
            others = [hinted] if hinted != signs and hinted[:1] == signs else []
            fades += [{"source": source, **fade, **peak} for fade in _fades(by_lag, shared, signs, others)]
    return {"lag_bins": stack(bins), "fades": stack(fades)}


def over_lags(
    findings: Findings, effects: Mapping[Question, Effect], source: str, first: int, last: int
) -> Effect:
    """One amplitude and width for all of these lags, from the total of their sums."""
    if first == last:
        return effects[source, first]
    parts = [effects[source, lag].sums for lag in range(first, last + 1)]
    parts = parts if findings.drift else [part.mixed() for part in parts]
    shared_noise = _correlations(len(parts)).sum() / len(parts)
    sums = Sums(
        score=np.sum([part.score for part in parts], axis=0),
        information=np.sum([part.information for part in parts], axis=0),
        variance=np.sum([part.variance for part in parts], axis=0) * shared_noise,
        trials=np.max([part.trials for part in parts], axis=0),
        by_position=np.sum([part.by_position for part in parts], axis=0),
    )
    alike = effects[source, (first + last) // 2]
    return replace(Effect.of(sums, alike.candidates, alike.largest_error), allowances=alike.allowances)


def _correlations(lags: int) -> Floats:
    """Between the estimates at successive lags, whose baselines are means of nearly the same trials."""
    size, apart = NEAR[1] - NEAR[0] + 1, np.abs(np.subtract.outer(np.arange(lags), np.arange(lags)))
    return np.asarray((np.eye(lags) + np.maximum(size - apart, 0) / size**2) / (1 + 1 / size))


def _fades(
    by_lag: Sequence[Effect], width: int, signs: list[float], others: list[list[float]]
) -> list[Columns]:
    """The fades at one width. Intervals span each allowance for drift, and fits with any `others`."""
    pools = [[effect.pool, *map(effect.pool_of, effect.allowances)] for effect in by_lag]
    readings = [_amplitudes([pool.at(width) for pool in reading]) for reading in zip(*pools, strict=True)]
    fits = [fit_fades(reading, np.array(signs)) for reading in readings]
    fits += [fit_fades(readings[0], np.array(other)) for other in others]
    return [
        plain
        | {name: min(fade[name] for fade in (plain, *rest)) for name in plain if name.endswith("ci_low")}
        | {name: max(fade[name] for fade in (plain, *rest)) for name in plain if name.endswith("ci_high")}
        for plain, *rest in zip(*fits, strict=False)
    ]


def _amplitudes(pools: Sequence[Pool]) -> Average:
    """Each lag's amplitude, with deviations that hold how the lags vary together."""
    values = np.array([pool.amplitudes.item() for pool in pools])
    errors, df = np.array([pool.standard_errors(WHOLE) for pool in pools]).reshape(-1, 2).T
    if pools[0].by_participant:
        together = np.column_stack(
            [(pool.shares - pool.amplitudes * pool.leverage).ravel() for pool in pools]
        )
    else:
        together = np.linalg.cholesky(_correlations(len(pools))).T.astype(np.float64)
    return Average(values, ratio(together * errors, np.linalg.norm(together, axis=0)), df)
