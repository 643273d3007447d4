import numpy as np
import pytest
from scipy import optimize, stats

import historybias as hb
from historybias.history.robust.errors import fit_errors
from historybias.history.robust.inference import Profile, infer
from historybias.history.robust.study import Study
from historybias.observers.shapes import dog, dovm
from tests.plain import robust as plain


@pytest.mark.parametrize("source", ["overall", "stimulus", "response"])
def test_amplitudes_match_the_literal_equations(source):
    trials = hb.simulate(hb.CurveObserver(-3, 5, guess_rate=0.1, cardinal_bias=6), 1, 360, seed=0)
    effect = hb.analyze(trials).effects.set_index("source").loc[source]
    study = Study(trials, 1, 0)
    stimulus, response = (np.deg2rad(2 * trials.values(name)) for name in ("stimulus", "response"))

    def rival_curves(distances):
        return np.sin(np.outer(distances, plain.HARMONICS)) @ study.tuning.basis.T

    expected = plain.amplitude(stimulus, response, study.errors.influence, source, effect.width, rival_curves)
    assert effect.amplitude == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("design", [{}, {"period": "linear", "stimulus_range": (1, 9)}])
def test_basis_curves_reproduce_every_candidate(design):
    study = Study(hb.simulate(hb.CurveObserver(), 2, 500, seed=0, **design), 1, 0)
    tuning, candidates = study.tuning, study.sources[0].candidates
    distances = np.linspace(0, candidates.peaks.max() if design else 90, 200)
    phases = distances / tuning.per_radian
    curves = candidates.coordinates @ tuning.basis @ np.sin(np.outer(plain.HARMONICS, phases))
    exact = dog(distances, candidates.widths[:, None]) if design else dovm(phases, candidates.widths[:, None])
    assert np.abs(curves - exact / exact.max(axis=1, keepdims=True)).max() < 0.02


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


def profile_of(values, length, freedom):
    fit = values**2
    ones = np.ones((1, len(values)))
    return Profile(
        values * ones,
        ones,
        np.ones(1),
        np.array([freedom]),
        fit.max() - fit,
        fit.argmax(),
        length,
        np.zeros(1),
    )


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
