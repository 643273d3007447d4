"""The lag-1 effects again, under the field's other usual choices."""

from dataclasses import replace

import numpy as np
import pandas as pd

from historybias.common.errors import InputError
from historybias.common.tidy import Columns, stack
from historybias.history.published.analysis import published_tables
from historybias.history.published.preparation import trimmed
from historybias.history.result import ESTIMATE
from historybias.history.robust.estimation import Findings, effect_of
from historybias.history.robust.preparation.influence import Errors, fit_errors
from historybias.history.robust.preparation.model import Model
from historybias.history.robust.preparation.study import SOURCES, Study
from historybias.history.robust.questions.accounting import errors_before_and_after


def sensitivity_table(findings: Findings, rng: np.random.Generator) -> pd.DataFrame:
    """Each analysis changes one thing from the default, but for the last, which is the published method."""
    study, questions = findings.study, [(source, 1) for source in SOURCES]
    analyses = {
        "default": findings.at_lag_one,
        "3-SD trimming": findings.ask(questions, _trimmed(study, "sd")),
        "IQR trimming": findings.ask(questions, _trimmed(study, "iqr")),
        "no correction": findings.ask(
            questions, fit_errors(study.trials, study.errors.cells, study.errors.n_cells, 0)
        ),
    }
    if study.trials.space.circular:
        gaussian = replace(study, model=Model("dog"))
        analyses["DoG curve"] = {
            question: findings.protected(question, effect_of(gaussian, question, effect.sums))
            for question, effect in analyses["default"].items()
        }
    rows: list[Columns] = [
        {"analysis": name, "source": source, **effect.test().columns()}
        for name, effects in analyses.items()
        for (source, _), effect in effects.items()
    ]
    return stack(rows + _published(study, rng))


def _trimmed(study: Study, rule: str) -> Errors:
    """Plain errors for least squares, without the outliers."""
    before, corrected = errors_before_and_after(study)
    cells = np.where(trimmed(corrected, study.people, rule), -1, study.errors.cells)
    errors = fit_errors(study.trials, cells, study.errors.n_cells)
    plain = np.zeros(len(before))
    plain[errors.rows] = errors.smoother.remove(corrected[errors.rows])
    return replace(errors, influence=plain)


def _published(study: Study, rng: np.random.Generator) -> list[Columns]:
    try:
        effects = published_tables(study.trials, 1, rng, lean=True)["effects"]
    except InputError:
        # It needs a circular feature, and more trials than the default does.
        return []
    return [
        {"analysis": "published method"} | {name: effects[name].to_numpy() for name in ("source", *ESTIMATE)}
    ]
