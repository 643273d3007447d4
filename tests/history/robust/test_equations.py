import numpy as np
import pytest
from scipy import optimize, stats

import historybias as hb
from historybias.history.robust.group.inference import Profile, infer
from historybias.history.robust.preparation.axis import Axis
from historybias.history.robust.preparation.basis import HARMONICS, basis_of
from historybias.history.robust.preparation.influence import fit_errors
from historybias.history.robust.preparation.model import Model
from historybias.history.robust.preparation.study import Study
from historybias.observers.shapes import dog, dovm
from tests.plain import robust as plain


@pytest.fixture(scope="module")
def six_people():
    observer = hb.CurveObserver(
        -3, 5, guess_rate=0.1, cardinal_bias=6, amplitude_spread=0.5, noise_spread=0.3
    )
    trials = hb.simulate(observer, 6, 150, seed=1)
    study = Study.of(trials, Model(width=3))
    columns = [np.deg2rad(2 * trials.values(name)) for name in ("stimulus", "response")]
    parts = (np.split(values, 6) for values in (*columns, study.errors.influence))
    people = [plain.Person(*own, study.basis.series) for own in zip(*parts, strict=True)]
    return hb.analyze(trials, lags=7, width=3), people, study


@pytest.mark.parametrize(
    ("source", "lag"), [("overall", 1), ("stimulus", 1), ("response", 1), ("response", 2), ("overall", 7)]
)
def test_the_groups_estimate_matches_the_literal_equations(six_people, source, lag):
    result, people, study = six_people
    assert not result.decisions.set_index("decision").applies[["slow drift", "fast drift"]].any()
    phases = np.linspace(0, np.pi, 240)
    curve = np.linalg.lstsq(study.basis.at(phases), dovm(phases, 3))[0]
    expected = plain.estimate(people, source, lag, curve, study.basis.n_coarse)
    found = result.effects.set_index(["source", "lag"]).loc[source, lag]
    assert found[["amplitude", "ci_low", "ci_high", "p_value"]].tolist() == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("circular", "harmonics"), [*((True, count) for count in HARMONICS), (False, HARMONICS[0])]
)
def test_basis_curves_reproduce_every_candidate(circular, harmonics):
    design = {} if circular else {"period": "linear", "stimulus_range": (1, 9)}
    axis, basis = (
        Axis.of(hb.simulate(hb.CurveObserver(), 2, 50, seed=0, **design)),
        basis_of(circular, harmonics),
    )
    distances = np.linspace(0, 90 if circular else 8, 2000)
    candidates = basis.candidates(axis, distances, "dovm" if circular else "dog", None)
    phases, widths = distances / axis.per_radian, candidates.widths[:, None]
    exact = (
        dovm(phases, widths) if circular else dog(distances, widths) / dog(candidates.peaks[:, None], widths)
    )
    assert np.abs(candidates.coordinates @ basis.at(phases).T - exact).max() < 0.02


def test_noise_fit_is_the_maximum_likelihood_one():
    trials = hb.simulate(hb.CurveObserver(noise_sd=8, guess_rate=0.2, cardinal_bias=6), 1, 4000, seed=0)
    fit = fit_errors(trials)
    assert fit.bias == pytest.approx(6 * np.sin(np.deg2rad(4 * trials.values("stimulus"))), abs=1.5)
    residuals = trials.space.difference(trials.values("response"), trials.values("stimulus") + fit.bias)

    def loss(parameters):
        scale, guesses = parameters
        return -np.log((1 - guesses) * stats.t.pdf(residuals, 7, scale=scale) + guesses / 180).sum()

    best = optimize.minimize(loss, [8, 0.1], bounds=[(1, 40), (0.001, 0.9)]).x
    assert fit.guess_rate[0] == pytest.approx(best[1], abs=0.01)
    assert fit.error_sd[0] == pytest.approx(8, rel=0.15)


def test_influence_moves_one_for_one_with_a_bias():
    trials = hb.simulate(hb.CurveObserver(noise_sd=25, guess_rate=0.3), 1, 200_000, seed=0)
    push = np.resize([3.0, -3.0], len(trials))
    plain_influence = fit_errors(trials).influence
    trials.table["response"] += push
    assert (fit_errors(trials).influence - plain_influence) @ push / (push @ push) == pytest.approx(
        1, rel=0.05
    )


def profile_of(values, length, df):
    fit = values**2
    ones = np.ones((1, len(values)))
    return Profile(values * ones, ones, np.ones(1), np.array([df]), fit.max() - fit, fit.argmax(), length)


def test_with_no_choice_of_width_inference_is_a_t_test():
    inference = infer(profile_of(np.array([2.5]), 0.0, 9.0))
    assert inference.p_value[0] == pytest.approx(2 * stats.t.sf(2.5, 9))
    assert (inference.ci_low[0], inference.ci_high[0]) == pytest.approx(stats.t.interval(0.95, 9, 2.5))


def test_tube_formula_matches_simulated_maxima_and_the_interval_agrees():
    rng, angles = np.random.default_rng(0), np.linspace(0, 1.5, 40)
    paths = rng.standard_normal((1500, 2)) @ np.array([np.cos(angles), np.sin(angles)])
    inferences = [infer(profile_of(path, 1.5, 1e6)) for path in paths]
    significant = np.array([item.p_value[0] < 0.05 for item in inferences])
    assert significant.mean() == pytest.approx(0.05, abs=0.015)
    assert significant.tolist() == [item.ci_low[0] > 0 or item.ci_high[0] < 0 for item in inferences]
