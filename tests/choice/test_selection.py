"""The selection model against its own equations."""

from dataclasses import replace

import numpy as np
import pytest

from historybias.choice import push
from historybias.choice.selection import Reports
from historybias.observers.choice.observations import split
from tests.choice.studies import read
from tests.plain.choice import reports

VALUES = {"push": 0.4, "gain": 0.9, "shared": 0.8, "sigma": 0.7, "late_sd": 0.5, "variability": 0.4}
VALUES |= {"lapse": 0.05, "outlier": 0.01, "side_bias": 1.0, "skew": 0.05, "bend": -0.1, "curl": 0.2}
DESIGNS = {
    "own choice": lambda trials: replace(trials, feedback=0 * trials.feedback),
    "feedback": lambda trials: trials,
    "correct": lambda trials: replace(trials.take(trials.correct), kept="correct"),
    "given": lambda trials: replace(trials, feedback=0 * trials.feedback, given=True),
    "no choice": lambda trials: replace(trials, feedback=0 * trials.feedback).choosing(0.0),
}


def model_and_values(design, **changes):
    table = reports(np.random.default_rng(0), 1, 300, **changes)
    trials = DESIGNS[design](split(read(table, feedback="feedback"), False)[0]["1"])
    model, _ = push._standardised(trials, {"side_bias": np.ones(len(trials))})
    return model, dict.fromkeys([*model.early, *model.late, *model.noise], 0.1) | VALUES


@pytest.mark.parametrize("scale", [{}, {"scale_end": 21}, {"rounding": 7, "scale_end": 21}])
@pytest.mark.parametrize("design", DESIGNS)
def test_the_scores_are_the_derivatives(design, scale):
    model, values = model_and_values(design, **scale)
    scores = model(values, slice(None))[1]
    for name, value in values.items():
        up, down = (model(values | {name: value + step}, slice(None))[0] for step in (1e-6, -1e-6))
        np.testing.assert_allclose(scores[name], (up - down) / 2e-6, rtol=1e-4, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("warp", [{}, {"bend": -3.0, "curl": 3.0}])
@pytest.mark.parametrize("design", ["own choice", "given", "no choice"])
def test_the_density_sums_to_one_however_the_estimates_are_distorted(design, warp):
    model, values = model_and_values(design)
    grid, step = np.linspace(-model.trials.span / 2, model.trials.span / 2, 8001, retstep=True)
    same = np.full(len(grid), np.argmin(np.abs(model.trials.stimulus - 0.5)))
    terms = {
        kind: {name: term[same] for name, term in getattr(model, kind).items()}
        for kind in ("early", "late", "noise")
    }
    total = 0.0
    for choice in (1.0, -1.0) if design == "own choice" else (float(design == "given"),):
        trials, exact = (
            model.trials.take(same).choosing(choice),
            Reports(grid[None], 0 * grid[None], np.ones(1)),
        )
        total += (
            step
            * np.exp(
                replace(model, trials=trials, reports=exact, **terms)(values | warp, slice(None))[0]
            ).sum()
        )
    assert total == pytest.approx(1, abs=1e-3)
