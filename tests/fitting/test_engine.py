"""The engine on regressions, whose answers are known in closed form."""

import numpy as np
import pytest
from scipy import stats

from historybias.fitting.adequacy import distribution_miss, mean_miss
from historybias.fitting.comparison import rank
from historybias.fitting.fit import cross_validate, deal, maximise, maximise_each
from historybias.fitting.intervals import jackknife, jackknife_interval, standard_errors
from historybias.fitting.likelihood import TrialLikelihood
from historybias.fitting.parameters import Layout, Parameter, Slot
from historybias.fitting.profiles import statuses, with_intervals

PARAMETERS = {
    "slope": Parameter((-5, 5), (-1, 1)),
    "offset": Parameter((-5, 5), (-1, 1)),
    "sd": Parameter((0.1, 10), (0.5, 2), power=1),
}


def regression(people, varies, trials=60, seed=0, spread=0.5, ranges=None):
    rng = np.random.default_rng(seed)
    who, condition = np.repeat(np.arange(people), trials), np.arange(people * trials) % 2
    x = rng.normal(size=len(who)) + 0.5
    y = (1 + spread * rng.normal(size=people))[who] * x + condition + rng.normal(size=len(who))

    def log_likelihood(values, rows):
        z = (y[rows] - values["slope"] * x[rows] - values["offset"]) / values["sd"]
        return -(z**2) / 2 - np.log(values["sd"]), {"slope": z * x[rows] / values["sd"]}

    cells = [{"participant": str(i), "condition": c} for i in range(people) for c in "ab"]
    layout, cell = Layout(PARAMETERS, cells, varies).bounded(ranges or {}), 2 * who + condition
    return TrialLikelihood(layout, log_likelihood, cell, deal(cell, 3, rng)), x, y, who, condition


def fitted(likelihood, starts=3):
    return maximise(likelihood, likelihood.layout.starts(starts, np.random.default_rng(0)))


def test_shared_and_own_parameters_are_those_of_least_squares():
    likelihood, x, y, who, condition = regression(12, {"slope": ["participant"], "offset": ["condition"]})
    fit = fitted(likelihood)
    design = np.column_stack([np.eye(2)[condition], np.eye(12)[who] * x[:, None]])
    expected, squares, *_ = np.linalg.lstsq(design, y)
    sd = np.sqrt(squares[0] / len(y))
    assert [slot.parameter for slot in fit.layout.slots] == ["offset", "offset", "sd", "slope"]
    assert fit.layout.n_params == 15
    assert fit.values[0, :3] == pytest.approx([*expected[:2], sd], abs=0.005)
    assert fit.values[:, 3] == pytest.approx(expected[2:], abs=0.01)
    errors = sd * np.sqrt(np.diag(np.linalg.inv(design.T @ design)))
    assert standard_errors(fit)[:, 3] * 10 / 3 == pytest.approx(errors[2:], rel=0.01)

    left_out = np.array([np.linalg.lstsq(design[who != i], y[who != i])[0] for i in range(12)])
    assert jackknife(fit)[:, :2] == pytest.approx(left_out[:, :2], abs=0.005)
    assert jackknife(fit)[:, 3] == pytest.approx(left_out[:, 2:].sum(axis=1) / 11, abs=0.005)

    held_out = np.zeros(12)
    for fold in range(3):
        out = likelihood.folds == fold
        weights, squares, *_ = np.linalg.lstsq(design[~out], y[~out])
        variance = squares[0] / (~out).sum()
        held_out += np.bincount(who, out * ((y - design @ weights) ** 2 / variance + np.log(variance)) / 2)
    assert cross_validate(fit, 3) == pytest.approx(held_out, abs=0.2)


def test_bounds_hold_for_many_participants_at_once():
    likelihood, x, y, who, _ = regression(
        300, {"slope": ["participant"]}, ranges={Slot("slope"): (0.8, 1.2), Slot("offset"): (0.5, 0.5)}
    )
    fit = fitted(likelihood, 1)
    free = np.bincount(who, x * (y - 0.5)) / np.bincount(who, x * x)
    assert fit.converged
    assert fit.values[:, 2] == pytest.approx(np.clip(free, 0.8, 1.2), abs=0.01)


def test_participants_who_share_nothing_are_each_fitted():
    likelihood, x, y, who, _ = regression(5, dict.fromkeys(PARAMETERS, ("participant",)))
    fit = maximise_each(likelihood, likelihood.layout.point({"sd": 1.0}))
    expected = [np.polyfit(x[who == i], y[who == i], 1) for i in range(5)]
    assert fit.values[:, :2] == pytest.approx(np.array(expected), abs=0.02)


def test_intervals_allow_for_people_differing():
    covered = 0
    for seed in range(150):
        fit = fitted(regression(10, {}, seed=seed)[0], 1)
        interval = jackknife_interval(fit.values[0], jackknife(fit))
        covered += interval.ci_low[0] < 1 < interval.ci_high[0]
    assert 0.9 < covered / 150 < 0.99  # with trials as the unit, 0.4


def test_profile_intervals_are_those_of_a_regression():
    likelihood, x, y, *_ = regression(1, {}, trials=400, ranges={Slot("offset"): (-5, 0.2)})
    fit, intervals = with_intervals(fitted(likelihood))
    slope = x @ (y - 0.2) / (x @ x)
    margin = 1.96 * np.sqrt(np.mean((y - 0.2 - slope * x) ** 2) / (x @ x))
    assert intervals[:, 0] == pytest.approx([slope - margin, slope + margin], abs=0.005)
    assert statuses(fit, intervals) == ["measured", "not identified", "measured"]


def test_ranking_is_a_paired_t_test():
    losses = np.random.default_rng(0).normal(size=(9, 2)) + np.array([1, 0])
    table, test = rank(["a", "b"], losses), stats.ttest_rel(*losses.T)
    assert list(table["model"]) == ["b", "a"]
    assert table.loc[0, "p_value"] == pytest.approx(test.pvalue)
    assert table.loc[0, "ci_low"] == pytest.approx(9 * test.confidence_interval().low)


@pytest.mark.parametrize("trials", [5_000, 200_000])
def test_the_size_of_a_miss_does_not_grow_with_the_trials(trials):
    rng = np.random.default_rng(0)
    bins, noise = rng.integers(10, size=trials), rng.normal(size=trials)
    miss = mean_miss(noise + (bins == 3), 1.0, bins)
    assert miss.size == pytest.approx(np.sqrt(0.1), abs=0.04)
    assert miss.worst == 3
    assert not mean_miss(noise + 0.03, 1.0, bins).exceeds(0.1)
    assert not distribution_miss(stats.norm.cdf(noise * 1.05), bins).exceeds(0.1)
    assert distribution_miss(stats.norm.cdf(noise * 1.5), bins).exceeds(0.1)


def test_a_true_model_misses_by_chance_as_often_as_stated():
    rng, bins = np.random.default_rng(0), np.arange(600) % 12
    sds = 0.2 + bins / 4
    means = [mean_miss(sds * rng.normal(size=600), sds**2, bins).p_value for _ in range(1000)]
    shapes = [distribution_miss(rng.random(600), bins).p_value for _ in range(1000)]
    assert np.mean(np.array([means, shapes]) < 0.05, axis=1) == pytest.approx(0.05, abs=0.02)
