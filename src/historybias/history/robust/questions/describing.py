"""What the default analysis hands to the description: its corrected errors, and its reported curves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from historybias.common.arrays import Floats, Ints
from historybias.common.stats import or_zero, ratio
from historybias.history.description import EVERY_TRIAL, Corrected, Description, Wanted
from historybias.history.robust.estimation import Findings, Question
from historybias.history.robust.group.effect import WHOLE, Effect
from historybias.history.robust.preparation.influence import Errors
from historybias.history.robust.preparation.study import SOURCES, Study
from historybias.history.robust.questions import accounting
from historybias.history.robust.questions.conditions import Split

_LEAST_LEFT = 0.05  # Where less of a pull survives the correction, scaling it up would only magnify noise.


def descriptive_tables(
    findings: Findings,
    effects: Mapping[Question, Effect],
    splits: Sequence[Split],
    controls: Mapping[str, Ints],
    wanted: Wanted,
) -> dict[str, pd.DataFrame]:
    """The tables that assume no shape, beside the very curves that `effects` and `conditions` report."""
    study = findings.study
    nearest = {
        question: effect
        for question, effect in effects.items()
        if question[1] == 1 or question[0] not in SOURCES
    }
    reported = {
        (source, EVERY_TRIAL, EVERY_TRIAL): (effect, WHOLE[0]) for (source, _), effect in nearest.items()
    }
    for split in splits:
        for factor, rows in split.levels:
            for level, weights in zip(factor.levels, rows, strict=True):
                reported[split.source, factor.name, level] = split.effect, weights

    def fit(source: str, distance: Floats, factor: str = EVERY_TRIAL, level: str = EVERY_TRIAL) -> Floats:
        effect, weights = reported[source, factor, level]
        return findings.curve(effect, distance, weights) if weights @ effect.measured else distance * np.nan

    named = replace(study.trials, inducers={name: study.columns[name] for name in study.inducers})
    inducer_lag = next((lag for source, lag in effects if source not in SOURCES), 0)
    distances = {source: study.distances(source, 1) for source in SOURCES[1:]}
    by_source = {source: or_zero(fit(source, distance)) for source, distance in distances.items()}
    pulls = np.array([or_zero(fit("overall", distances["stimulus"])), sum(by_source.values())]).T
    corrected, factors = _corrected(study, [study.errors], pulls), []
    for split in (split for split in splits if split.source == "overall" and split.levels):
        by_cell = _corrected(study, [study.errors, split.errors], pulls)
        factors += [(factor, by_cell) for factor, _ in split.levels]
        if not split.design.bins and all(factor.trial != "previous" for factor in split.design.factors):
            corrected = by_cell  # Conditions may each have a stimulus-specific bias of their own.
    return Description(named, corrected, fit, wanted, inducer_lag, by_source).tables(controls, factors)


def _corrected(study: Study, stages: Sequence[Errors], pulls: Floats) -> Corrected:
    """The errors less the stimulus-specific bias of the participant, and then of the cell if there is one.

    Fitting that bias takes a part of any pull with it, and on a line about half. That part is given back: in
    full for the overall pull, at each unit's own amplitude, and by the leverage for the rest. `pulls` has a
    column for that pull and one for the sum of the two sources'.
    """
    before, _ = accounting.errors_before_and_after(study)
    after = study.trials.space.wrap(before - stages[-1].bias)
    survivors, (amplitude, leverage, terms) = pulls.copy("F"), np.zeros((3, len(pulls)))
    pull, left = pulls[:, 0], survivors[:, 0]
    for stage in (stage for stage in stages if len(stage.rows)):
        rows, units, ranks = stage.rows, stage.smoother.groups, stage.smoother.ranks
        survivors.T[:, rows] = stage.smoother.remove(survivors.T.take(rows, axis=1).T).T
        weighted = (stage.weight * left)[rows]
        size = np.maximum(units.sum(weighted * left[rows]), _LEAST_LEFT * units.sum(pull[rows] ** 2))
        amplitude[rows] = units.each_row(ratio(units.sum(weighted * or_zero(after[rows])), size, 0))
        # A cell refits the first of its participant's terms, on its own trials.
        leverage[rows] *= np.maximum(1 - ratio(units.each_row(ranks), terms[rows], 1), 0)
        leverage[rows] += units.each_row(ranks / units.sizes)
        terms[rows] = units.each_row(ranks)
    errors = amplitude * pull + (after - amplitude * left) / (1 - leverage)
    by_source = errors + (pulls[:, 1] - survivors[:, 1]) - (pull - left)
    return Corrected(
        before,
        after,
        errors,
        by_source,
        np.sqrt(1 - leverage),
        study.values["response"],
        partial(_inflation, pull - left, left),
    )


def _inflation(taken: Floats, left: Floats, weights: Floats) -> float:
    """The factor on the standard error of a weighted sum of errors, from giving back the pull `taken`."""
    added = ratio((weights @ taken) * (weights @ (taken + 2 * left)), left @ left, 0)
    removed = ratio((weights @ taken) ** 2, taken @ taken, 0)
    return float(np.sqrt(1 + np.maximum(ratio(added - removed, weights @ weights, 0), 0)))
