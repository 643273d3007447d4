"""The lag-1 effects again, under the field's other usual choices."""

from dataclasses import replace

import numpy as np
import pandas as pd

from historybias.common.errors import InputError
from historybias.common.tidy import Columns, stack
from historybias.history.published.analysis import published_tables
from historybias.history.published.preparation import trimmed
from historybias.history.result import ESTIMATE
from historybias.history.robust.description import errors_before_and_after
from historybias.history.robust.effects import group_estimate
from historybias.history.robust.errors import Errors
from historybias.history.robust.pooling import Pool
from historybias.history.robust.questions import SOURCES
from historybias.history.robust.study import Study
from historybias.history.robust.sums import collect


def sensitivity_table(study: Study, rng: np.random.Generator) -> pd.DataFrame:
    """Each analysis changes one thing from the default, but for the last, which is the published method."""
    sources = study.sources[: len(SOURCES)]
    variants = {
        "default": study.errors,
        "3-SD trimming": _trimmed(study, "sd"),
        "IQR trimming": _trimmed(study, "iqr"),
        "no correction": study.fit_errors(most_terms=0),
    }
    asked = [(name, source) for name in variants for source in sources]
    sums = collect(study.trials, study.tuning, [source.question(variants[name]) for name, source in asked])
    pools = [(name, s, Pool.of(own, s.candidates)) for (name, s), own in zip(asked, sums, strict=True)]
    if study.trials.space.circular:
        gaussian = [study.candidates(source.distances, "dog") for source in sources]
        pools += [
            ("DoG curve", source, Pool.of(own, candidates))
            for source, own, candidates in zip(sources, sums, gaussian, strict=False)
        ]
    rows: list[Columns] = [
        {"analysis": name, "source": s.name} | group_estimate(pool) for name, s, pool in pools
    ]
    return stack(rows + _published(study, rng))


def _trimmed(study: Study, rule: str) -> Errors:
    """Plain errors for least squares, without the outliers."""
    _, corrected = errors_before_and_after(study)
    outlying = trimmed(corrected, study.trials.codes("participant"), rule)
    cells = np.where(outlying, -1, study.errors.cells)
    return replace(study.errors, cells=cells, influence=np.nan_to_num(corrected))


def _published(study: Study, rng: np.random.Generator) -> list[Columns]:
    try:
        effects = published_tables(study.trials, 1, rng, lean=True)["effects"]
    except InputError:
        # It needs a circular feature, and more trials than the default does.
        return []
    return [
        {"analysis": "published method"} | {name: effects[name].to_numpy() for name in ("source", *ESTIMATE)}
    ]
