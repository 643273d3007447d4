"""Each thing that the method decides from the data is decided where it should be, saved, and said."""

from dataclasses import replace

import numpy as np
import pytest

import historybias as hb
from historybias.history.source_tests import source_tests
from historybias.report.history.methods import paragraph
from validation import lab_designs
from validation.worlds import Circle, Durations, width_of


def analyzed(world, seed=0, **options):
    return hb.analyze(world(np.random.default_rng(seed)), seed=0, **options)


def decided(result):
    return set(result.decisions.decision[result.decisions.applies]) - {"narrowest curve"}


def test_a_plain_study_needs_no_decision():
    result = analyzed(Circle(response=(3,)), seed=1)
    assert not decided(result)
    assert result.found == {"overall", "response"}


@pytest.mark.parametrize(
    ("world", "decision"),
    [
        (Circle(people=3), "few participants"),
        (Circle((5,), noise=2), "large pull"),
        (Circle(trials=200, items=4), "shared order"),
        (Circle(walk=10), "autocorrelated stimuli"),
        (lab_designs.colour_repeats, "uneven order"),
        (lab_designs.colour_sets, "few distinct stimuli"),
        (lab_designs.alternating_sides, "patterned conditions"),
        (Durations(ranges=5), "very short blocks"),
        (Circle(drift=(4, 20)), "slow drift"),
        (Circle(drift=(5, 4)), "fast drift"),
        (Circle((3,), conditions={"a": (8, 1), "b": (1, 1)}), "widths differ"),
        (Circle((4,), confidence="error"), "moderator tracks the error"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_decisions_are_saved_and_stated(world, decision):
    result = analyzed(world)
    assert decision in decided(result)
    assert result.decisions.set_index("decision").consequence[decision] in paragraph(result)[0]


def test_many_repeats_are_not_taken_for_a_shared_order():
    assert "shared order" not in decided(analyzed(Circle(repeats=0.5)))
    assert "shared order" in decided(analyzed(Circle(repeats=0.5, items=2)))


def test_the_verdict_says_when_a_pull_cannot_be_told_from_drift():
    result = analyzed(Durations(pink_share=0.25))
    assert not result.found
    assert result.effects.p_without_drift[2] < 0.001
    assert "cannot tell that from a pull of the previous response" in result.verdict


def test_a_strong_pull_on_top_of_drift_is_still_named():
    assert "response" in analyzed(Durations(0.2, pink_share=0.25)).found


def test_unnamed_blocks_get_no_answer_and_advice_that_works():
    hidden, named = (analyzed(Durations(ranges=20, named=named)) for named in (False, True))
    assert hidden.effects.amplitude.isna().all()
    assert "name their column as block" in hidden.verdict
    assert named.verdict.startswith("No history bias was found")


def test_stimuli_that_were_made_from_responses_get_no_answer():
    assert all(
        "hidden blocks" in decided(analyzed(lab_designs.serial_reproduction, seed)) for seed in range(6)
    )


def test_the_verdict_describes_a_curve_with_two_lobes():
    result = analyzed(Circle((1.5,), width=4, far_lobe=3, people=100))
    lobes = result.free_curves.query("lobe and source == 'overall'")
    assert lobes.distance.tolist() == pytest.approx([13, 70], abs=6)
    assert lobes.height.tolist() == pytest.approx([1.4, -3], abs=0.45)
    assert result.verdict.index("drawn toward") < result.verdict.index("pushed away")


@pytest.mark.parametrize("peak", [3.6, 9, 120])
def test_curves_from_a_hundredth_to_a_third_of_the_period_are_measured(peak):
    overall = analyzed(
        Circle((1.5,), people=100, period=360, noise=4, width=width_of(peak, 360))
    ).effects.iloc[0]
    assert overall.amplitude == pytest.approx(1.5, abs=0.25)
    assert overall.peak_distance == pytest.approx(peak, rel=0.15)


def test_a_pull_far_larger_than_the_noise_is_not_overstated():
    assert analyzed(Circle((5,), noise=1, people=6)).effects.amplitude[0] == pytest.approx(5, abs=0.12)


def test_a_cardinal_bias_on_a_full_circle_is_removed_from_few_trials():
    bias = analyzed(Circle(period=360, cardinal=7, trials=60, people=60, personal=0)).stimulus_bias
    assert bias.before.abs().max() > 5.5
    assert bias.after.abs().max() < 1.5


def test_a_wild_earlier_response_does_not_hide_a_pull():
    trials = Durations(0.15)(np.random.default_rng(0))
    slips = replace(trials, table=trials.table.copy())
    slips.table.loc[::100, "response"] = 60.0
    assert hb.analyze(slips).effects.slope[2] == pytest.approx(hb.analyze(trials).effects.slope[2], abs=0.01)


def test_a_moderator_that_was_assigned_is_not_suspected():
    assert not decided(analyzed(Circle((4,), confidence="precision"), assigned="confidence")) & {
        "moderator tracks the error"
    }


def test_no_lag_depends_on_how_many_were_asked_for():
    few, many = (analyzed(Circle((3, 2), people=6, trials=150), lags=lags).effects for lags in (2, 60))
    columns = ["amplitude", "ci_low", "ci_high", "p_value"]
    assert few[columns].equals(many[columns].head(6))
    assert many.amplitude.notna().all()


def test_the_scatter_shows_a_pull_on_the_sample_more_clearly_than_the_mean_does():
    observer = hb.MechanismObserver("integration", "response", amplitude=2, noise_sd=12)
    tests = source_tests(hb.simulate(observer, 40, 360, seed=0)).set_index("source")
    assert tests.p_scatter["response"] < tests.p_mean["response"] / 100
    assert tests.p_value["stimulus"] > 0.05
