"""Does an effect differ between conditions, or grow with a moderator?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from historybias.common.arrays import Floats
from historybias.common.tidy import Columns, stack
from historybias.history.robust import decisions
from historybias.history.robust.designs import Design, Row, designs
from historybias.history.robust.effect import Effect
from historybias.history.robust.estimation import Findings, Question
from historybias.history.robust.inference import Inference, spanning
from historybias.history.robust.influence import fit_errors
from historybias.history.robust.study import SOURCES


@dataclass(frozen=True)
class Split:
    """One source's effect in each cell of one design.

    `selection` is set where the cells may have been cut on the error itself: see equation 17.
    """

    source: str
    lag: int
    design: Design
    effect: Effect
    selection: Floats | None

    @property
    def label(self) -> Columns:
        return {"source": self.source, "lag": self.lag}

    def compare(self, contrasts: Floats, family: int) -> Inference:
        """Test differences between cells."""
        readings = [contrasts] if self.selection is None else [contrasts, contrasts / self.selection]
        return spanning([self.effect.test(weights, family) for weights in readings])


def split(
    findings: Findings, design: Design, questions: Sequence[Question], measured: bool = False
) -> list[Split]:
    """The effects in each cell of a design. `measured` says that its cells were not assigned."""
    errors = fit_errors(findings.study.trials, design.cells(), math.prod(design.shape))
    selection = decisions.selection_factors(findings.study, errors) if measured and len(errors.rows) else None
    return [
        Split(source, lag, design, replace(effect, own_widths=decisions.widths_differ(effect)), selection)
        for (source, lag), effect in findings.ask(questions, errors, by_cell=True).items()
    ]


def splits_by_lag(
    findings: Findings, lags: int, inducer_lag: int, by: str, assigned: Sequence[str]
) -> list[list[Split]]:
    """Every split that the study's conditions and moderators call for. Inducers are compared beside lag 1."""
    study, found = findings.study, []
    for lag in range(1, lags + 1):
        questions = [(source, lag) for source in SOURCES] + [
            (name, inducer_lag) for name in study.inducers if lag == 1
        ]
        found.append(
            [
                one
                for design in designs(study.trials, by, study.trials.neighbours(lag))
                for one in split(findings, design, questions, design.may_track_error(assigned))
            ]
        )
    return found


def condition_tables(splits: list[list[Split]]) -> dict[str, pd.DataFrame]:
    """The tables `conditions`, `contrasts` and `moderators`. Each lag's tests are a family."""
    return {
        "conditions": stack(_levels(one) for family in splits for one in family),
        "contrasts": stack(
            rows
            for family in splits
            for rows in _contrasts([one for one in family if one.design.values is None])
        ),
        "moderators": stack(
            row
            for family in splits
            for row in _trends([one for one in family if one.design.values is not None])
        ),
    }


def _levels(split: Split) -> Columns:
    effect = split.effect
    rows = list(split.design.levels(effect.measured))
    weights = np.array([row.weights for row in rows])
    slope = effect.test(weights, slope=True)
    return {
        **split.label,
        **_names(rows, "level"),
        **effect.test(weights).columns(),
        "peak_distance": np.where(
            weights.any(axis=1), weights @ effect.candidates.peaks[effect.best], np.nan
        ),
        "slope": slope.value,
        "slope_ci_low": slope.ci_low,
        "slope_ci_high": slope.ci_high,
        **effect.counts(weights),
    }


def _contrasts(splits: list[Split]) -> Iterator[Columns]:
    compared = [
        (split, rows)
        for split in splits
        if (rows := list(split.design.contrasts(split.effect.pool.testable)))
    ]
    family = sum(len(rows) for _, rows in compared)
    for split, rows in compared:
        tested = split.compare(np.array([row.weights for row in rows]), family)
        yield {**split.label, **_names(rows, "contrast"), **_corrected(tested, "difference")}


def _trends(splits: list[Split]) -> Iterator[Columns]:
    for split in splits:
        pool = split.effect.pool
        tested = split.compare(split.design.trend(pool.trials.sum(axis=0) * pool.testable)[None], len(splits))
        yield {**split.label, "moderator": split.design.factors[0].name, **_corrected(tested, "change")}


def _names(rows: list[Row], column: str) -> Columns:
    return {"factor": [row.factor for row in rows], column: [row.name for row in rows]}


def _corrected(inference: Inference, name: str) -> Columns:
    return {**inference.columns(name), "p_uncorrected": inference.p_uncorrected}
