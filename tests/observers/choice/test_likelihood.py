from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import historybias as hb
from historybias.choice.estimation import lay_out
from historybias.observers.choice.likelihood import ChoiceLikelihood
from historybias.observers.choice.nodes import Precision
from historybias.observers.choice.normal import bell, below
from historybias.observers.choice.observations import split
from historybias.observers.choice.prediction import predict
from tests.choice.studies import MODELS, read, simulated
from tests.observers.contract import assert_likelihood_matches_simulation
from tests.plain import choice as plain

TASKS = pytest.mark.parametrize(
    ("given", "congruent"), [(False, False), (False, True), (True, False), (True, True)]
)


@TASKS
@pytest.mark.parametrize("model", MODELS)
def test_likelihood_matches_the_literal_grid(model, given, congruent):
    observer = hb.ChoiceObserver(model, {"0": 3, "6": 3, "18": 8}, lapse=0.08, guess=0.02, outlier=0.02)
    table = simulated(observer, trials=270, given=given).query("condition != '6'")
    literal = plain.nll(model, table, observer.sigma, observer.values(), given, 180, congruent)
    assert observer.nll(read(table), given, congruent)["nll"].item() == pytest.approx(literal, abs=0.01)


@pytest.mark.parametrize(
    "values",
    [
        {"sigma": 2, "memory_sd": 0.3, "motor_sd": 1, "prior_taper": 0, "prior_width": 60},
        {"sigma": 40, "memory_sd": 30, "motor_sd": 2, "prior_taper": 1, "prior_width": 50},
        {"sigma": 15, "memory_sd": 0.5, "motor_sd": 12, "model": "readout"},
        {"sigma": 3, "memory_sd": 25, "motor_sd": 1.5, "model": "readout", "gamma_shape": 1.05},
    ],
)
def test_likelihood_holds_at_extreme_parameters_and_continuous_stimuli(values):
    observer = hb.ChoiceObserver(**values | {"sigma": {"a": values["sigma"]}})
    study = hb.simulate(observer, 1, 200, seed=1, period=360, stimulus_range=(-60, 60))
    literal = plain.nll(observer.model, study.table, observer.sigma, observer.values(), period=360)
    assert observer.nll(study)["nll"].item() == pytest.approx(literal, abs=0.02)


RATES = {"sigma": 7.0, "lapse": 0.06, "guess": 0.03, "outlier": 0.02}
BIASES = {"side_bias": 2.0, "previous_choice": -1.5, "previous_estimate": 2.0}
OBSERVERS = {
    **{model: hb.ChoiceObserver(model, **RATES) for model in MODELS},
    "biased": hb.ChoiceObserver(
        **RATES, **BIASES, stimulus_bias={"stimulus_sin2": 2, "stimulus_square": 0.003}
    ),
    "lopsided": hb.ChoiceObserver(**RATES, prior_width_ccw=16.0),
    "lopsided, unconditioned": hb.ChoiceObserver("unconditioned", **RATES, prior_width_ccw=16.0),
    "feedback": hb.ChoiceObserver(**RATES, feedback=True, ignored=0.2),
    "resampling": hb.ChoiceObserver("resampling", **RATES, feedback=True, ignored=0.2, side_bias=2.0),
    "resampling, good memory": hb.ChoiceObserver(
        "resampling", **RATES, memory_sd=1.5, feedback=True, ignored=0.01
    ),
}


def design(trials):
    drawn = hb.simulate(hb.ChoiceObserver(sigma=5), 1, trials, seed=0, preset="luu-stocker-1")
    return replace(drawn, table=drawn.table.drop(columns="choice"))


@pytest.mark.parametrize("name", OBSERVERS)
def test_the_likelihood_is_that_of_the_simulation(name):
    observer = replace(OBSERVERS[name], previous_choice=0)  # the test also leaves the choices out
    assert_likelihood_matches_simulation(observer, design(4_500 if name == "biased" else 13_500))


def test_resampling_is_drawing_again_until_the_feedback_agrees():
    rng, observer = (
        np.random.default_rng(0),
        hb.ChoiceObserver("resampling", 8, lapse=0, outlier=0, feedback=True),
    )
    first = 3 + 8 * rng.normal(size=40_000)
    first = first[first > -19]  # the rest, 0.3% of trials, would take for ever
    recalled = np.full(len(first), -1.0)
    while len(again := np.flatnonzero(recalled < 0)):
        recalled[again] = first[again] + 5 * rng.normal(size=len(again))
        if len(again) < 20:
            recalled[again] = 1.0
    estimates, predicted = observer.estimate(recalled, 8), observer.predict([3]).iloc[0]
    assert estimates[first > 0].mean() == pytest.approx(predicted["mean_cw"], abs=0.08)
    assert estimates[first < 0].mean() == pytest.approx(predicted["mean_ccw"], abs=0.04)


@pytest.mark.parametrize("task", ["own", "given", "no choice", "congruent", "given, congruent", "correct"])
@pytest.mark.parametrize("name", OBSERVERS)
def test_the_compiled_likelihood_and_its_scores_are_those_of_the_plain_one(name, task):
    observer = OBSERVERS[name]
    if observer.feedback and task not in ("own", "correct"):
        return
    trials, model = hb.simulate(observer, 1, 90, seed=1, preset="luu-stocker-1"), observer._model()
    mine = split(
        replace(trials, table=trials.table.drop(columns="condition")), "given" in task, model.biases
    )[0]["1"]
    mine = (
        mine.only_congruent() if "congruent" in task else mine.choosing(0.0) if task == "no choice" else mine
    )
    mine = replace(mine.take(mine.correct), kept="correct") if task == "correct" else mine
    layout = lay_out(model, [mine], [{}], {}, two_lapses=True)
    point = layout.point({"sigma": 7.0} | observer.values() | {"memory_sd": observer.memory_sd + 0.1})
    steps = 1e-5 * np.eye(point.size)[:, None]
    plain_nll = [
        -predict(model, layout.by_cell(layout.decode(at))[0], mine).log_likelihood().sum()
        for at in (point, *(point + steps))
    ]
    values, gradients, _ = ChoiceLikelihood(layout, model, [mine], Precision(0.8, 8.0))(point[None])
    assert values.item() == pytest.approx(plain_nll[0], abs=0.01)
    np.testing.assert_allclose(
        gradients[0, 0], np.subtract(plain_nll[1:], plain_nll[0]) / 1e-5, rtol=0.02, atol=0.1
    )


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_density_matches_simulation_and_the_likelihood(model, given):
    observer = hb.ChoiceObserver(model, sigma={"a": 6}, lapse=0.1, guess=0.03, outlier=0.02)
    design = hb.simulate(
        observer,
        1,
        100_000,
        seed=2,
    )
    design.table[["stimulus", "choice"]] = 3.0, -1.0 if given else np.nan
    choices, estimates = observer.respond(design, np.random.default_rng(3))
    edges = np.linspace(-90, 90, 61)
    fine = observer.density([3], np.linspace(-90, 90, 1200, endpoint=False) + 0.075, given)
    sides = [-1] if given else [1, -1]
    expected = np.ravel(
        [fine["density"][fine["choice"] == side].to_numpy().reshape(60, 20).sum(1) for side in sides]
    )
    counts = np.ravel([np.histogram(estimates[choices == side], edges)[0] for side in sides])
    assert expected.sum() * 0.15 == pytest.approx(1, abs=1e-4)
    assert stats.chisquare(counts, expected / expected.sum() * counts.sum()).pvalue > 0.001

    table = design.table.assign(choice=choices, response=estimates).head(50)
    each = observer.density([3], table["response"], given)["density"].to_numpy().reshape(2, -1)
    wanted = -np.log(np.where(table["choice"] > 0, *each)).sum()
    assert observer.nll(hb.Trials(table, design.space), given)["nll"].item() == pytest.approx(
        wanted, abs=1e-3
    )


def test_the_arithmetic_normal_curve_matches_scipy():
    z = np.linspace(-7, 7, 281)
    np.testing.assert_allclose([bell(value**2) for value in z], np.exp(-(z**2) / 2), rtol=2e-4)
    np.testing.assert_allclose(
        [below(value, stats.norm.pdf(value)) for value in z], stats.norm.cdf(z), atol=1e-7
    )
