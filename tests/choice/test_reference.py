"""Values from an independent implementation, on Luu and Stocker's data."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import historybias as hb
from tests.choice.studies import luu_stocker

REFERENCE = Path(__file__).parent / "reference"
FIXED = {
    "sigma": {0: 3.66, 6: 5.5, 18: 9.24},
    "memory_sd": 5.35,
    "motor_sd": 3.6,
    "prior_width": 39.18,
    "prior_taper": 0.32 / (4 - 2 * 0.32),
}


def reference(name):
    return pd.read_csv(REFERENCE / f"{name}.csv", dtype={"participant": str})


@pytest.fixture(scope="module")
def fits(public_data):
    return {
        number: hb.fit_choice(luu_stocker(public_data, number), "all", given=number == 3, folds=0, workers=1)
        for number in (1, 2, 3)
    }


@pytest.mark.parametrize(("source", "tolerance", "least"), [("exact", 0.01, -1), ("authors", 0.25, 0.001)])
def test_predictions(source, tolerance, least):
    observer = hb.ChoiceObserver(**FIXED, lapse=0, outlier=0)
    for (given, congruent), wanted in reference(f"predictions_{source}").groupby(
        ["given_choice", "congruent_only"]
    ):
        ours = observer.predict(np.arange(-21, 22, 3), given, congruent)
        np.testing.assert_allclose(ours["p_cw"], wanted["p_cw"], atol=0.01)
        for side, share in (("cw", wanted["p_cw"]), ("ccw", 1 - wanted["p_cw"])):
            columns, rows = [f"mean_{side}", f"sd_{side}"], share.to_numpy() > least
            np.testing.assert_allclose(ours[columns][rows], wanted[columns][rows], atol=tolerance)


def test_likelihood_at_fixed_parameters(public_data):
    observer = hb.ChoiceObserver(**FIXED, lapse=0.02, outlier=0.002)
    for (number, congruent), wanted in reference("nll_at_fixed_parameters").groupby(
        ["experiment", "congruent_only"]
    ):
        ours = observer.nll(luu_stocker(public_data, number), number == 3, congruent)
        assert list(ours["n_trials"]) == list(wanted["n_trials"])
        np.testing.assert_allclose(ours["nll"], wanted["nll"], atol=0.005)


def test_every_fit_reaches_the_best_known_optimum(fits):
    ours = pd.concat(fit.participants.assign(experiment=number) for number, fit in fits.items())
    both = reference("fits").merge(ours, on=["model", "experiment", "participant"], suffixes=("_wanted", ""))
    assert len(both) == 45
    assert list(both["n_params"]) == list(both["n_params_wanted"])
    np.testing.assert_allclose(both["nll"], both["nll_wanted"], atol=0.1)
    main = both[both["model"] == "self-consistent"]
    for name in ("sigma_6", "memory_sd", "motor_sd", "prior_width"):
        np.testing.assert_allclose(main[name], main[f"{name}_wanted"], rtol=0.03)


@pytest.mark.parametrize(
    ("number", "trials", "incongruent", "biases", "crossover", "unconditioned", "readout"),
    [
        (1, 8993, 265, [6.38, 8.03, 11.24], 19.96, 3242, -52),
        (2, 9000, 449, [5.79, 7.36, 9.35], 12.65, 2968, -73),
        (3, 9000, 325, [3.46, 5.08, 6.34], 10.16, 2154, 1135),
    ],
)
def test_summaries(fits, number, trials, incongruent, biases, crossover, unconditioned, readout):
    summary, aic = fits[number].summary.iloc[0], fits[number].comparison.set_index("model")["aic"]
    assert (summary["n_trials"], summary["n_incongruent"]) == (trials, incongruent)
    crossing = fits[number].crossovers.query("source == 'data' and condition == 'all'")["crossover"].item()
    assert crossing == pytest.approx(crossover, abs=0.005)
    at_boundary = fits[number].bias_curves.query("source == 'data' and distance == 0")
    assert list(at_boundary["bias"]) == pytest.approx(biases, abs=0.005)
    above = aic[["unconditioned", "readout"]] - aic["self-consistent"]
    assert list(above) == pytest.approx([unconditioned, readout], abs=1)


def test_a_width_that_the_data_leave_open_is_marked(fits):
    widths = fits[1].parameters.query("model == 'self-consistent' and parameter == 'prior_width'")
    assert list(widths["status"]) == ["measured", "not identified", "measured", "measured", "measured"]
    assert fits[1].marked("self-consistent")["prior_width"][1] == "(60.0?)"


def test_the_verdict_rejects_the_readout_only_with_a_given_answer(fits):
    assert "readout observer fits best" in fits[1].verdict
    assert "self-consistent observer is worse overall" in fits[1].verdict
    assert "readout observer is clearly worse" in fits[3].verdict


def test_the_second_experiment_predicts_the_third(fits, public_data):
    scored = fits[2].score(luu_stocker(public_data, 3), True, "self-consistent", parameters={"lapse": 0})
    curves = scored.bias_curves.pivot(index=["condition", "distance"], columns="source", values="bias")
    overshoot = curves["self-consistent"] - curves["data"]
    assert 1 - (overshoot**2).mean() / curves["data"].var(ddof=0) == pytest.approx(0.85, abs=0.01)
    assert overshoot.mean() == pytest.approx(1.4, abs=0.05)
    shares = scored.summary[["incongruent_share", "expected_share"]].iloc[0]
    assert list(shares) == pytest.approx([0.036, 0.153], abs=0.0005)
