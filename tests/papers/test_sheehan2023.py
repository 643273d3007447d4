import pandas as pd
import pytest

import historybias as hb
from historybias.papers.draft import Draft
from historybias.papers.sheehan2023 import experiment, studies


def offline(folder):
    raise hb.InputError("The data were not downloaded.")


@pytest.fixture(scope="module")
def simulated():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hb.datasets, "sheehan2023", offline)
        patch.setattr(studies, "TRIALS", 2000)
        return hb.reproduce("sheehan2023", seed=0, workers=1)


def claims_about(trials):
    draft = Draft(0, None, 1)
    experiment.write(draft, trials)
    result = draft.finish("sheehan2023", "", "", ())
    return pd.concat([result.claims, result.own_tests]).set_index("claim")


def test_without_data_the_simulated_claims_are_checked(simulated):
    assert simulated.notes == ("Only the simulated parts were run: The data were not downloaded.",)
    assert len(simulated.claims) == 16
    assert simulated.claims.figure.str.startswith("Fig. ").all()
    assert set(simulated.claims.query("not holds").figure) <= {"Fig. 6B"}
    (failed,) = simulated.own_tests.query("not holds").claim
    assert "an absent one is not found" in failed


def test_the_whole_power_grid_is_drawn(simulated):
    power = simulated.series[simulated.series.panel.str.startswith("power")]
    assert len(power) == 3 * 2 * 3 * 4 * 10
    assert power.y.between(0, 1).all()
    assert power[power.panel.str.startswith("power-none-0")].y.median() < 0.05


def test_every_panel_has_something_to_draw(simulated):
    assert simulated.panels.panel.is_unique
    assert set(simulated.series.dropna(subset="y").panel) == set(simulated.panels.panel)


def test_what_survives_in_the_papers_data(public_data):
    claims = claims_about(hb.datasets.sheehan2023(public_data))
    attracts = claims.filter(like="The previous response attracts, across", axis=0)
    assert list(attracts.holds) == [False, True]
    assert list(attracts.value) == pytest.approx([2.15, 3.3], abs=0.7)
    lags = claims[claims.section == "Lags 1 to 7"]
    assert list(lags.holds) == [True, True, False, False, False, False]
    assert "lags 1 and 2" in lags.measure.iloc[3]


def test_the_claims_follow_the_data():
    claims = claims_about(hb.simulate(hb.CurveObserver(stimulus_amplitude=5), 12, 400, seed=0))
    more = claims.filter(like="more than the stimulus", axis=0)
    assert (more.value < -3).all()
    assert list(more.holds) == [False, False]
