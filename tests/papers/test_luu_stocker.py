from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import historybias as hb
from historybias.cli import main
from historybias.papers import luu_stocker
from historybias.papers.draft import Draft
from historybias.papers.luu_stocker import explanations
from historybias.papers.luu_stocker.study import FittedExperiments


def offline(experiment, folder):
    raise hb.InputError("The data were not downloaded.")


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    out = tmp_path_factory.mktemp("reproduction")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hb.datasets, "luu_stocker", offline)
        patch.setattr(explanations, "PARTICIPANTS", 2)
        assert main(["reproduce", "luu-stocker", "--seed", "0", "--workers", "1", "--out", str(out)]) == 0
    return hb.load(out)


def reproduction_of(trials):
    draft = Draft(0, None, 1)
    luu_stocker.write_experiments(draft, FittedExperiments.of(draft, trials, folds=2))
    return draft.finish("luu-stocker", "", "", ())


@pytest.fixture(scope="module")
def real(public_data):
    return reproduction_of({n: hb.datasets.luu_stocker(n, public_data) for n in (1, 2, 3)})


def claims(result, words):
    both = pd.concat([result.own_tests, result.claims])
    return both[both.claim.str.contains(words, regex=False)]


def test_without_data_the_simulated_claims_are_checked(simulated):
    assert simulated.notes == ("Only the simulated parts were run: The data were not downloaded.",)
    assert list(simulated.claims.holds) == [True] * 3
    assert list(simulated.own_tests.holds) == [True]


def test_the_sketches_show_what_the_observers_compute(simulated):
    def product_and_estimate(panel):
        rows = simulated.series[simulated.series.panel == panel]
        return rows[rows.name == "Product"], rows[rows.mark == "dashed"].x.iloc[0]

    posterior, estimate = product_and_estimate("how-self-consistent")
    assert np.average(posterior.x, weights=posterior.y) == pytest.approx(estimate, abs=0.1)
    weighted, estimate = product_and_estimate("how-readout")
    assert weighted.x[weighted.y.idxmax()] == pytest.approx(estimate, abs=0.1)


def test_a_named_folder_without_the_data_is_refused(tmp_path):
    with pytest.raises(hb.InputError, match="is not in"):
        hb.reproduce("luu-stocker", folder=tmp_path)


@pytest.mark.parametrize(
    ("words", "values", "tolerance"),
    [
        ("Estimates are repelled", [(6.38 + 8.03 + 11.24) / 3], 0.01),
        ("grows with stimulus noise", [11.24 - 6.38], 0.01),
        ("A given answer repels", [(3.46 + 5.08 + 6.34) / 3], 0.01),
        ("(group curves)", [19.96 - 12.65], 0.01),
        ("(group medians)", [36.7 - 23.8], 0.2),
        ("predicts the shape", [85], 0.5),
        ("predicts the size", [1.4], 0.05),
        ("rarely contradict", [100 * 449 / 9000], 0.01),
        ("act on the given answer", [100 * 325 / 9000], 0.01),
        ("colour errors", [449 / 9000 / 0.0198], 0.01),
        ("beats the read-out", [-52, -73, 1135], 1.5),
        ("beats the unconditioned", [3242, 2968, 2154], 1.5),
    ],
)
def test_numbers_match_an_independent_implementation(real, words, values, tolerance):
    assert list(claims(real, words).value) == pytest.approx(values, abs=tolerance)


def test_the_papers_claims_hold_and_our_stricter_tests_are_apart(real):
    assert real.claims.holds.all()
    assert real.claims.figure.str.fullmatch(r"(Ext\. )?Fig\. \d.*").all()
    assert list(real.own_tests.query("not holds").claim) == [
        "With the range shown, the prior is narrower (within participant 1)",
        "Experiment 2 predicts the size of Experiment 3's bias",
        "The self-consistent observer beats the read-out in Experiment 1",
        "The self-consistent observer beats the read-out in Experiment 2",
    ]
    assert "7 of the 10" in real.sections.text.iloc[-1]


def test_an_unidentified_width_is_shown_only_as_an_interval(real):
    row = real.estimates.set_index("name").loc["Experiment 1, participant 2 (not identified)"]
    assert np.isnan(row.estimate)
    assert row.ci_low < row.ci_high
    assert real.series.query("panel == 'widths' and category == '2'").y.isna().tolist() == [True]


def test_every_panel_shows_all_that_it_draws(real, simulated):
    for result in (real, simulated):
        assert result.panels.panel.is_unique
        points = result.series.dropna(subset="y").merge(result.panels, on="panel")
        assert set(points.panel) == set(result.panels.panel)
        assert not ((points.y < points.y_low) | (points.y > points.y_high)).any()


def test_the_claims_follow_the_data():
    def experiment(number, people):
        preset = f"luu-stocker-{number}"
        trials = hb.simulate(hb.ChoiceObserver("readout"), 3, 900, seed=number, preset=preset)
        table = trials.table.assign(
            participant=trials.table.participant.cat.rename_categories(people), ok=1.0
        )
        return replace(
            trials, table=table, moderators={"colour_correct": "ok"}, settings={"dataset": "made up"}
        )

    result = reproduction_of(
        {n: experiment(n, ["a", "b", "c"] if n == 1 else ["a", "d", "e"]) for n in (1, 2, 3)}
    )
    assert claims(result, "Estimates are repelled").holds.item()
    assert not claims(result, "A given answer repels").holds.item()
    assert not claims(result, "act on the given answer").holds.item()
    assert not claims(result, "much the same").holds.item()
    assert not claims(result, "predicts it better").holds.item()
    assert (claims(result, "beats the read-out").value < -10).all()
