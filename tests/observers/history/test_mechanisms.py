from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import historybias as hb
from tests.observers.contract import assert_likelihood_matches_simulation
from tests.plain import mechanisms as plain

LINE = {"period": "linear", "stimulus_range": (2, 10)}
NOISE = {"noise_sd": 10, "tail_weight": 0.15, "guess_rate": 0.03, "cardinal_bias": 4, "oblique_effect": 1}
CURVE, PRIOR = {"amplitude": 5, "width": 3}, {"p_stable": 0.6, "prior_sd": 14}
SWAPS = {"swap_rate": 0.2, "swap_width": 2}


def window(sample, past, weight, reach):
    return sample + weight * (past - sample) / (1 + ((past - sample) / reach) ** 4)


WINDOW = hb.Mechanism("window", window, {"weight": (0, 0.8), "reach": (5, 60)})
HALFWAY = hb.Mechanism(
    "halfway", lambda sample, past, weight: sample + weight * (past - sample), {"weight": (0, 1)}
)


@pytest.mark.parametrize(
    ("mechanism", "source", "parameters"),
    [
        ("none", "response", {}),
        ("shift", "stimulus", CURVE),
        ("shift", "response", CURVE | {"fade": 0.5}),
        ("integration", "response", CURVE | {"repulsion": 3, "repulsion_width": 1}),
        ("integration", "stimulus", CURVE | {"early_share": 0.5}),
        ("integration", "response", CURVE | SWAPS | {"fade": 0.6}),
        ("bayesian", "response", PRIOR),
        ("bayesian", "stimulus", PRIOR | {"early_share": 0.6, "fade": 0.4}),
        ("bayesian-peak", "stimulus", PRIOR),
        ("swap", "response", SWAPS),
        (WINDOW, "response", {"extra": {"weight": 0.4, "reach": 25}}),
    ],
)
def test_likelihood_matches_simulation_on_a_circle(mechanism, source, parameters):
    observer = hb.MechanismObserver(mechanism, source, missing_rate=0.02, **NOISE, **parameters)
    assert_likelihood_matches_simulation(observer, hb.simulate(hb.CurveObserver(), 20, 1000, 1, blocks=20))


@pytest.mark.parametrize(
    ("mechanism", "parameters", "log"),
    [
        ("kalman", {"drift_sd": 0.2, "noise_sd": 0.2}, True),
        ("kalman", {"drift_sd": 1, "noise_sd": 1, "noise_growth": 0.3, "early_share": 0.7}, False),
        ("bayesian", {"p_stable": 0.6, "prior_sd": 1, "noise_sd": 0.8}, False),
        (
            "integration",
            {"amplitude": 0.4, "width": 2, "noise_sd": 0.8, "swap_rate": 0.1, "swap_width": 2},
            False,
        ),
    ],
)
def test_likelihood_matches_simulation_on_a_line(mechanism, parameters, log):
    observer = hb.MechanismObserver(mechanism, guess_rate=0.03, central_tendency=0.2, **parameters)
    design = hb.simulate(hb.CurveObserver(noise_sd=0), 20, 1000, 1, log=log, **LINE)
    assert_likelihood_matches_simulation(observer, design)


@pytest.mark.parametrize(
    "observer",
    [
        hb.MechanismObserver(HALFWAY, "stimulus", extra={"weight": 0.3}),
        hb.MechanismObserver("bayesian-peak", "stimulus", p_stable=0.95, prior_sd=6),
        hb.MechanismObserver("integration", "stimulus", amplitude=-8, width=6),
    ],
)
@pytest.mark.parametrize("previous", [10, 30, 88])
def test_the_density_sums_to_one_where_reports_jump(observer, previous):
    errors = np.arange(-90, 90, 0.1)
    design = hb.simulate(observer, 1, None, 0, sequence=np.tile([previous, 0.0], len(errors)))
    trials = replace(design, table=design.table.assign(response=np.repeat(errors, 2)))
    assert np.exp(observer.log_likelihood(trials)[1::2]).sum() * 0.1 == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("prior", ["none", "stimulus", "response"])
def test_the_papers_observer_has_a_likelihood_too(prior):
    observer = hb.HistoryObserver(
        prior, kappa=5, p_stable=0.4, repulsion=4, guess_rate=0.05, missing_rate=0.02
    )
    assert_likelihood_matches_simulation(observer, hb.simulate(hb.CurveObserver(), 20, 1000, 1))


def test_the_likelihood_is_that_of_the_literal_grid():
    observer = hb.MechanismObserver(noise_sd=10, tail_weight=0.1, guess_rate=0.05, **CURVE)
    trials = hb.simulate(observer, 1, 500, 0)
    stimuli, responses = trials.values("stimulus"), trials.values("response")
    errors, distances = plain.wrap(responses - stimuli)[1:], plain.wrap(responses[:-1] - stimuli[1:])
    literal = plain.log_likelihood(errors, distances, 5, 3, 10, 10, 0.05)
    assert observer.log_likelihood(trials)[1:] == pytest.approx(literal, abs=0.01)


def test_the_early_share_is_noise_before_the_pull_with_more_after_it():
    observer = hb.MechanismObserver("integration", "stimulus", noise_sd=10, early_share=0.4, **CURVE)
    trials = hb.simulate(observer, 1, 50, 0)
    stimuli, responses = trials.values("stimulus"), trials.values("response")
    samples = stimuli[1:, None] + np.linspace(-45, 45, 901)
    x, dense = np.radians(2 * (stimuli[:-1, None] - samples)), np.linspace(0, np.pi, 9999)
    pulled = samples + 5 * np.sin(x) * np.exp(3 * np.cos(x)) / np.max(
        np.sin(dense) * np.exp(3 * np.cos(dense))
    )
    early = stats.norm.pdf(samples, stimuli[1:, None], 10 * np.sqrt(0.4))
    late = stats.norm.pdf((responses[1:, None] - pulled + 90) % 180 - 90, 0, 10 * np.sqrt(0.6))
    assert observer.log_likelihood(trials)[1:] == pytest.approx(np.log((early * late).sum(1) * 0.1), abs=0.01)


def test_kalman_is_the_textbook_filter_once_it_has_settled():
    observer = hb.MechanismObserver("kalman", noise_sd=0.5, drift_sd=0.4)
    trials, samples = (
        hb.simulate(one, 1, 60, 0, **LINE) for one in (observer, replace(observer, drift_sd=1e6))
    )
    estimate, variance = 0.0, 1e9
    for sample in samples.values("response"):
        gain = (variance + 0.4**2) / (variance + 0.4**2 + 0.5**2)
        estimate, variance = estimate + gain * (sample - estimate), gain * 0.5**2
    assert trials.values("response")[-1] == pytest.approx(estimate, abs=1e-6)


@pytest.mark.parametrize(
    ("parameters", "name", "sources"),
    [
        ({}, "none", set()),
        ({"repulsion": 2}, "shift", {"stimulus"}),
        ({"swap_rate": 0.1}, "swap", {"response"}),
    ],
)
def test_with_no_pull_the_extras_name_the_mechanism(parameters, name, sources):
    observer = hb.MechanismObserver("integration", amplitude=0, **parameters)
    assert (observer.mechanism_name, observer.sources) == (name, sources)


def test_shift_is_the_curve_observer():
    habits = {"noise_sd": 0, "cardinal_bias": 6, "width": 2}
    shift = hb.MechanismObserver("shift", amplitude=4, repulsion=1, repulsion_width=2, **habits)
    ours, stated = (
        hb.simulate(one, 3, 100, 0, blocks=4) for one in (shift, hb.CurveObserver(-1, 4, **habits))
    )
    assert ours.values("response") == pytest.approx(stated.values("response"), abs=1e-5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: hb.MechanismObserver("bayes"), "mechanism is 'bayes'"),
        (lambda: hb.MechanismObserver("bayesian", amplitude=3), "has no amplitude"),
        (lambda: hb.MechanismObserver("swap", fade=0.5), "has no fade"),
        (lambda: hb.MechanismObserver(WINDOW, extra={"weight": 1}), r"needs \['reach', 'weight'\]"),
        (lambda: hb.simulate(hb.MechanismObserver("kalman")), "needs a linear feature"),
        (lambda: hb.Mechanism("shift", window, {}), "a name of its own"),
        (lambda: hb.Mechanism("mine", window, {"weight": (0, 1)}), "must take"),
        (lambda: hb.Mechanism("mine", window, {"weight": (1, 0), "reach": 3}), "upper bound of weight"),
        (
            lambda: hb.simulate(hb.MechanismObserver(hb.Mechanism("mine", lambda m, c: 0.9 * m, {}))),
            "move with the sample",
        ),
        (
            lambda: hb.simulate({"a": hb.MechanismObserver("swap"), "b": hb.MechanismObserver("shift")}),
            "one mechanism",
        ),
    ],
)
def test_refusals(make, message):
    with pytest.raises(hb.InputError, match=message):
        make()
