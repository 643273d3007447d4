"""Does an effect differ between conditions, or grow with a moderator?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from historybias.common.arrays import Floats
from historybias.common.tidy import Columns, stack
from historybias.history.robust.designs import Design, Row, designs
from historybias.history.robust.effects import label
from historybias.history.robust.errors import fit_errors
from historybias.history.robust.inference import Profile, infer
from historybias.history.robust.pooling import Pool
from historybias.history.robust.questions import Strata
from historybias.history.robust.study import Source, Study
from historybias.history.robust.sums import collect


@dataclass(frozen=True)
class _Split:
    """One source's effect in each cell of one design."""

    source: Source
    design: Design
    pool: Pool


def condition_tables(study: Study, by: str) -> dict[str, pd.DataFrame]:
    """The tables `conditions`, `contrasts` and `moderators`."""
    levels: list[Columns] = []
    contrasts: list[Columns] = []
    trends: list[Columns] = []
    for lag in range(1, study.lags + 1):
        splits = _splits(study, by, lag)
        levels += [_levels(split) for split in splits]
        contrasts += _contrasts([split for split in splits if split.design.values is None])
        trends += _trends([split for split in splits if split.design.values is not None])
    return {"conditions": stack(levels), "contrasts": stack(contrasts), "moderators": stack(trends)}


def _splits(study: Study, by: str, lag: int) -> list[_Split]:
    # Inducers have one lag of their own, and are compared beside the first.
    sources = [s for s in study.sources if (1 if s.pairing is study.inducer_pairing else s.lag) == lag]
    splits = []
    for design in designs(study.trials, by, study.neighbours[lag - 1]):
        errors = fit_errors(study.trials, design.cells(), int(np.prod(design.shape)))
        asked = sources
        if design.strata is not None:
            codes = design.strata + (design.strata.max() + 1) * (study.strata.codes if study.strata else 0)
            pairing = replace(sources[0].pairing, strata=Strata(codes))
            asked = [replace(s, pairing=pairing) if s.pairing is sources[0].pairing else s for s in sources]
        sums = collect(study.trials, study.tuning, [source.question(errors) for source in asked])
        splits += [_Split(s, design, Pool.of(own, s.candidates)) for s, own in zip(asked, sums, strict=True)]
    return splits


def _levels(split: _Split) -> Columns:
    rows = list(split.design.levels(split.pool.measured))
    weights = np.array([row.weights for row in rows])
    profile = split.pool.combine(weights)
    slope = infer(profile.scaled(split.pool.candidates.slopes))
    return {
        **label(split.source),
        **_names(rows, "level"),
        **infer(profile).columns(),
        "peak_distance": split.pool.candidates.peaks[split.pool.best],
        "slope": slope.value,
        "slope_ci_low": slope.ci_low,
        "slope_ci_high": slope.ci_high,
        **split.pool.counts(weights),
    }


def _contrasts(splits: list[_Split]) -> Iterator[Columns]:
    compared = [
        (split, rows) for split in splits if (rows := list(split.design.contrasts(split.pool.testable)))
    ]
    family = sum(len(rows) for _, rows in compared)
    for split, rows in compared:
        profile = split.pool.combine(np.array([row.weights for row in rows]))
        yield {**label(split.source), **_names(rows, "contrast"), **_corrected(profile, family, "difference")}


def _trends(splits: list[_Split]) -> Iterator[Columns]:
    for split in splits:
        weights: Floats = split.design.trend(split.pool.sums.trials.sum(axis=0) * split.pool.testable)
        estimate = _corrected(split.pool.combine(weights[None]), len(splits), "change")
        yield {**label(split.source), "moderator": split.design.factors[0].name, **estimate}


def _names(rows: list[Row], column: str) -> Columns:
    return {"factor": [row.factor for row in rows], column: [row.name for row in rows]}


def _corrected(profile: Profile, family: int, name: str) -> Columns:
    inference = infer(profile, family)
    return {**inference.columns(name), "p_uncorrected": inference.p_uncorrected}
