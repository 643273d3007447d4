"""Quick, seeded versions of validation/history.py."""

from dataclasses import replace

import pytest
from scipy import stats

import historybias as hb
from validation import hard_designs
from validation import history as validation

EXPERIMENTS, MOST_WRONG = 60, 7


def named(cases, *beginnings):
    return [
        pytest.param(next(case for case in cases if case.name.startswith(text)), id=text)
        for text in beginnings
    ]


def count(score, case, outcome):
    return round(validation.rates(score, case, EXPERIMENTS)[outcome] * EXPERIMENTS)


def test_each_of_these_tests_would_fail_a_true_rate_of_20_percent():
    assert stats.binom.sf(MOST_WRONG, EXPERIMENTS, 0.2) > 0.93
    assert stats.binom.sf(MOST_WRONG, EXPERIMENTS, 0.05) < 0.01


@pytest.mark.parametrize(
    "case",
    named(
        validation.SOURCE_CASES + validation.LINEAR_CASES,
        "No history bias, 4 participants",
        "Stimulus prior, as in the paper",
        "Response prior, 6 distinct stimuli",
        "Stimulus prior, 1 participant",
        "Central tendency, noise grows",
    ),
)
def test_an_absent_source_is_rarely_named(case):
    assert count(validation.found_by_default, case, "verdict names an absent source") <= MOST_WRONG


@pytest.mark.parametrize(
    "design",
    named(
        hard_designs.LASTING + hard_designs.DRIFT + hard_designs.ORDERS + hard_designs.LAB_DESIGNS,
        "Durations; the prior is a running mean",
        "Durations; a quarter of the error variance is 1/f",
        "The same with a time constant of 5",
        "All 30 people see 200 items",
        "Two ranges alternate in named blocks of 10",
        "The same in blocks of 20 that are not named",
        "Colour categories, 30% exact repeats",
    ),
)
def test_hard_designs_rarely_mislead(design):
    assert count(validation.judged, design, "wrong") <= MOST_WRONG


@pytest.mark.parametrize(
    "design",
    named(hard_designs.COMPARISONS, "A constant pull; confidence tracks the", "The same with widths"),
)
def test_false_contrasts_are_rare(design):
    assert count(validation.falsely_compared, design, "false contrast") <= MOST_WRONG


@pytest.mark.parametrize(
    "case",
    named(
        validation.COVERAGE_CASES,
        "Response, 3 deg, width 3, people differ",
        "Stimulus, 3 deg, width 3, 4 part",
    ),
)
def test_intervals_cover(case):
    assert EXPERIMENTS - count(validation.covered, case, "covers it") <= MOST_WRONG


@pytest.mark.parametrize("prior", ["stimulus", "response"])
@pytest.mark.parametrize("design", [{}, {"levels": 6}, {"sequence": "positive"}])
def test_many_short_sittings_do_not_add_up_to_a_false_source(prior, design):
    trials = hb.simulate(hb.HistoryObserver(prior), 1200, 100, seed=1, **design)
    effects = validation.lag_one(trials)[1]
    assert effects.p_value[prior] < 1e-10
    assert effects.p_value["response" if prior == "stimulus" else "stimulus"] > 0.01


@pytest.mark.parametrize(
    ("design", "people"),
    [
        (hard_designs.LASTING[0], 150),
        (hard_designs.LASTING[1], 150),
        (hard_designs.LASTING[3], 200),
        (hard_designs.ORDERS[5], 3000),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_large_study_shows_no_bias(design, people):
    """Its standard errors are small enough to show a bias that would mislead an ordinary one."""
    large = replace(design, world=replace(design.world, people=people))
    effects = validation.lag_one(large.trials(0))[1]
    assert effects.amplitude[list(design.truth)].to_dict() == pytest.approx(design.truth, abs=0.45)


@pytest.mark.parametrize(
    "design",
    named(hard_designs.DRIFT, "A random walk", "Half of the stimuli", "Durations; an offset wanders"),
)
def test_a_large_study_does_not_take_drift_for_a_response_effect(design):
    large = replace(design, world=replace(design.world, people=130))
    assert validation.lag_one(large.trials(0))[1].p_value["response"] > 0.05


def test_the_published_method_names_a_source_that_the_default_does_not():
    rates = validation.rates(validation.found_by_both, validation.Case("", validation.STIMULUS), 15)
    assert rates["published: response"] > 0.8
    assert rates["response"] < 0.2


def test_a_wandering_bias_goes_to_the_baseline():
    observer = replace(validation.NONE, own_bias=4, time_constant=100)
    effect = hb.analyze(hb.simulate(observer, 200, 360, seed=0)).effects.set_index("source").loc["response"]
    assert effect.baseline > 0.3
    assert effect.ci_low < 0 < effect.ci_high


def test_half_the_trials_give_the_published_methods_power():
    whole, half = validation.POWER_CASES[:2]
    published = [validation.published_effects(whole.trials(i)).p_value["response"] < 0.05 for i in range(200)]
    assert validation.rates(validation.found_by_default, half, 200)["response"] >= sum(published) / 200
