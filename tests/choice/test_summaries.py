import numpy as np
import pytest
from scipy import stats

import historybias as hb
from historybias.choice.curves import crossover
from tests.choice.studies import read, simulated


def test_curves_are_means_within_and_then_across_participants():
    table = simulated(participants=3, trials=450)
    fit = hb.fit_choice(read(table), starts=2)
    cell = table.query("condition == '6' and stimulus.abs() == 3")
    correct = cell.query("choice * stimulus > 0")
    biases = (
        (correct["choice"] * (correct["response"] - correct["stimulus"]))
        .groupby(correct["participant"])
        .mean()
    )
    row = fit.bias_curves.query("source == 'data' and condition == '6' and distance == 3").iloc[0]
    wanted = [biases.mean(), *stats.ttest_1samp(biases, 0).confidence_interval(), len(correct)]
    assert list(row[["bias", "ci_low", "ci_high", "n_trials"]]) == pytest.approx(wanted)
    shares = fit.participant_psychometric.query("source == 'data' and condition == '6' and stimulus == -3")
    left = cell.query("stimulus < 0")
    assert list(shares["p_cw"]) == pytest.approx((left["choice"] > 0).groupby(left["participant"]).mean())


@pytest.mark.parametrize(
    ("design", "congruent"), [({}, True), ({"given": True}, False), ({"stimulus_range": (-25, 25)}, False)]
)
def test_the_fitted_curves_and_distributions_follow_a_large_sample(design, congruent):
    observer = hb.ChoiceObserver(lapse=0.1, motor_sd=4)
    table = simulated(observer, 10, 1800, **design).assign(participant="1")
    fit = hb.fit_choice(read(table), given="given" in design, congruent_only=congruent, starts=2)
    for curves, column, tolerance in [
        (fit.bias_curves, "bias", 1.2),
        (fit.psychometric, "p_cw", 0.07),
        (fit.distributions, "density", 0.009),
    ]:
        data, model = (curves[column][curves["source"] == source] for source in ("data", "self-consistent"))
        np.testing.assert_allclose(data, model, atol=tolerance)
        assert data.mean() == pytest.approx(model.mean(), abs=tolerance / 10)


@pytest.mark.parametrize(
    ("bias", "wanted"),
    [
        ([3, 1, -3, 2], 2.5),
        ([3, -0.5, 2, -2], 5),
        ([3, np.nan, -1, -2], 3),
        ([2, 0, -1, -1], 2),
        ([3, 2, 1, 1], np.nan),
        ([-1, 1, -1, 0], np.nan),
    ],
)
def test_crossover_is_the_fall_through_zero_that_parts_the_most_bias(bias, wanted):
    assert crossover(np.array([0.0, 2, 4, 6]), np.array(bias, dtype=float)) == pytest.approx(
        wanted, nan_ok=True
    )
