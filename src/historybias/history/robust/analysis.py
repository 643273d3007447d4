"""The default analysis, from a study to its tables."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from historybias.common.tidy import Columns, stack
from historybias.history.curves import folded_error, shuffled_neighbours
from historybias.history.robust import description, effects
from historybias.history.robust.conditions import condition_tables
from historybias.history.robust.pooling import Pool
from historybias.history.robust.questions import SOURCES, Pairing
from historybias.history.robust.study import Source, Study
from historybias.history.robust.sums import Sums, collect


def lean_tables(study: Study, by: str) -> dict[str, pd.DataFrame]:
    """Only the estimates, for simulations that repeat an analysis many times."""
    pools = _pools(study, _measure(study, study.sources))
    estimates = [effects.label(source) | effects.group_estimate(pool) for source, pool in pools.items()]
    return {"effects": stack(estimates), "tests": stack(_differences(pools)), **condition_tables(study, by)}


def robust_tables(study: Study, by: str, rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """Every table of the result that the default method fills by itself."""
    trials, first = study.trials, study.sources[: len(SOURCES)]
    controls = {
        "next": Pairing(trials.neighbours(-1), -1, study.strata),
        "shuffled": Pairing(shuffled_neighbours(trials, rng), None, study.strata),
    }
    stand_ins = {(name, s): replace(s, pairing=pairing) for name, pairing in controls.items() for s in first}
    sums = _measure(study, [*study.sources, *stand_ins.values()])
    pools = _pools(study, sums)
    control_pools = {
        (name, s): Pool.of(sums[other], s.candidates, pools[s].best) for (name, s), other in stand_ins.items()
    }
    control_pools |= {("distant", source): effects.slow_baseline(pools[source]) for source in first}

    before, after = description.errors_before_and_after(study)
    orders = {"previous": study.neighbours[0]} | {name: pair.neighbours for name, pair in controls.items()}
    names = trials.labels("participant")
    return {
        "effects": stack(
            effects.effect(s, pool, folded_error(s.distances, after, trials.space))
            for s, pool in pools.items()
        ),
        "participants": stack(effects.individuals(source, pool, names) for source, pool in pools.items()),
        "tests": stack(_differences(pools)),
        "controls": stack(
            {"control": name, "source": source.name} | effects.group_estimate(pool)
            for (name, source), pool in control_pools.items()
        ),
        **condition_tables(study, by),
        **description.curve_tables(study, before, after, orders),
        **description.accounting(
            study, np.max([pools[s].sums.trials * (pools[s].weights > 0) for s in first], axis=0)[:, 0]
        ),
    }


def _measure(study: Study, sources: list[Source]) -> dict[Source, Sums]:
    sums = collect(study.trials, study.tuning, [source.question(study.errors) for source in sources])
    return dict(zip(sources, sums, strict=True))


def _pools(study: Study, sums: dict[Source, Sums]) -> dict[Source, Pool]:
    return {source: Pool.of(sums[source], source.candidates) for source in study.sources}


def _differences(pools: dict[Source, Pool]) -> Iterator[Columns]:
    by_label = {(source.key, source.lag): pool for source, pool in pools.items()}
    for (key, lag), pool in by_label.items():
        if key == "stimulus":
            yield effects.source_difference(lag, pool, by_label["response", lag])
