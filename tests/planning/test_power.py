import numpy as np
import pandas as pd
import pytest
from scipy import stats

import historybias as hb
from historybias.history.published.analysis import participant_amplitudes
from historybias.history.verdict import found
from historybias.planning import runner
from historybias.planning.questions import share, t_power
from historybias.planning.search import _first_true
from tests.observers.history.test_mechanisms import WINDOW

DRAWN = hb.CurveObserver(response_amplitude=4)
QUICK = {"seed": 0, "workers": 1}


def chances(result):
    return result.power.set_index("test")["power"]


def test_power_at_zero_effect_is_alpha():
    # A large alpha needs fewer experiments to measure.
    result = hb.power(hb.CurveObserver(), 8, 100, experiments=300, alpha=0.25, **QUICK)
    power, error = chances(result), np.sqrt(0.25 * 0.75 / 300)
    assert power[["overall", "stimulus", "response"]].tolist() == pytest.approx([0.25] * 3, abs=3 * error)
    assert power[["wrong source", "difference"]].max() < 0.25 + 3 * error
    assert "true source" not in power


@pytest.mark.parametrize("method", ["robust", "sheehan2023"])
def test_power_is_that_of_a_plain_loop(method):
    outcomes = []
    for run in range(25):
        result = hb.analyze(hb.simulate(DRAWN, 6, 150, runner.run_seed(0, run)), method=method)
        named = found(result.effects)
        outcomes.append(
            {"true source": "response" in named, "wrong source": "stimulus" in named}
            | dict(zip(result.effects.source, result.effects.p_value < 0.05, strict=True))
        )
    plain = pd.DataFrame(outcomes).mean()
    power = chances(hb.power(DRAWN, 6, 150, experiments=25, method=method, **QUICK))
    assert power[plain.index].tolist() == pytest.approx(plain.tolist())
    assert 0 < plain["response"] < 1


def test_a_cell_does_not_depend_on_its_grid():
    grid = hb.power(DRAWN, [6, 8], [60, 90], vary={"noise_sd": np.array([5, 20])}, experiments=4, **QUICK)
    alone = hb.power(hb.CurveObserver(0, 4, noise_sd=5), 8, 90, experiments=4, **QUICK)
    cell = grid.power.query("noise_sd == 5 and participants == 8 and trials == 90")
    assert (len(grid.summary), cell.power.tolist()) == (8, alone.power.power.tolist())


def test_a_contrast_is_found_only_where_conditions_differ():
    vary = {"b.response_amplitude": [4, 14]}
    result = hb.power({"a": DRAWN, "b": DRAWN}, 10, 300, vary=vary, experiments=12, **QUICK)
    assert result.settings["test"] == "response contrast"
    same, different = result.summary["response_contrast"]
    assert same < 0.2 < 0.8 < different


@pytest.mark.parametrize(("axis", "step"), [("participants", 1), ("trials", 10)])
def test_solving_finds_where_power_crosses_the_target(axis, step):
    options = {"test": "response", "calculation": "effect-size", **QUICK}
    result = hb.power(hb.CurveObserver(0, 5), 8, 100, solve=axis, target=0.9, **options)
    [size] = result.solutions[axis]
    design = {"participants": 8, "trials": 100, axis: [size - step, size]}
    below, at = hb.power(hb.CurveObserver(0, 5), **design, **options).summary["response"]
    assert below < 0.9 <= at == result.solutions["power"][0]
    assert "smallest design" in result.verdict


def test_a_solution_rests_on_every_experiment():
    result = hb.power(hb.CurveObserver(0, 12), 8, 100, target=0.5, experiments=60, **QUICK)
    assert result.solutions[["participants", "experiments", "reached"]].values.tolist() == [[6, 60, True]]
    assert result.power.query("participants == 8").experiments.max() == 50
    assert any("no fewer than 6" in note for note in result.notes)


def test_a_target_out_of_reach_is_said_to_be():
    schedule = hb.schedule(6, 60, seed=0)
    result = hb.power(hb.CurveObserver(0, 0.1), solve="trials", schedule=schedule, experiments=5, **QUICK)
    assert result.solutions[["trials", "reached"]].values.tolist() == [[60, False]]
    assert result.verdict.startswith("No design gives")


@pytest.mark.parametrize("start", [0, 7, 999])
def test_bisection(start):
    for first in (0, 1, 30, 500, 999, 1000):
        assert first <= _first_true(lambda index, first=first: index >= first, start, 1000) <= first * 1.031


def test_the_effect_size_calculation_is_the_papers():
    observer, options = hb.HistoryObserver("response", kappa=3), {"harmonics": 3}
    result = hb.power(observer, 12, 90, calculation="effect-size", alpha=0.001, analysis=options, **QUICK)
    amplitudes = participant_amplitudes(hb.simulate(observer, 60, 90, runner.run_seed(0, 0)), **options)
    for test, values in {
        "overall": amplitudes[:, 0],
        "difference": amplitudes[:, 3] - amplitudes[:, 2],
    }.items():
        t = stats.nct(11, abs(values.mean()) / values.std(ddof=1) * np.sqrt(12))
        assert chances(result)[test] == pytest.approx(t.sf(stats.t.isf(0.0005, 11)), abs=1e-4)


def test_formulas_against_published_values():
    # Cohen (1988): d = 0.5 needs 34 pairs for a power of 0.8.
    assert t_power(np.array([0, 0.5, 40]), 34, 0.05) == pytest.approx([0.05, 0.8078, 1], abs=1e-4)
    interval = stats.binomtest(7, 50).proportion_ci(method="wilson")
    assert (share(7, 50)["ci_low"], share(7, 50)["ci_high"]) == pytest.approx(interval)


def test_a_noisy_pilot_gives_less_power():
    line = {"period": "linear", "stimulus_range": (100, 280)}
    pilots = [hb.simulate(hb.CurveObserver(noise_sd=sd), 4, 200, seed=0, **line) for sd in (5, 40)]
    results = [hb.power(DRAWN, 8, 200, pilot=pilot, experiments=10, **QUICK) for pilot in pilots]
    assert chances(results[0])["overall"] == 1 > 0.5 > chances(results[1])["overall"]


def test_a_pilot_alone_gives_the_effect_and_its_spread():
    pilot = hb.simulate(hb.CurveObserver(0, 6, noise_sd=8, amplitude_spread=0.5), 80, 500, seed=0)
    observer = hb.power(None, 6, 60, pilot=pilot, experiments=1, **QUICK).settings["observer"]
    assert (observer["response_amplitude"], observer["amplitude_spread"]) == pytest.approx((6, 0.5), rel=0.2)
    assert observer["pilot"]["median_noise_sd"] == pytest.approx(8, rel=0.15)


def test_more_trials_tell_choice_observers_apart():
    result = hb.power(hb.ChoiceObserver(), 1, [45, 1800], preset="luu-stocker-3", experiments=3, **QUICK)
    few, many = result.summary["beats_readout"]
    assert few < many == 1
    assert result.summary["wrong_model"].max() == 0


def test_a_model_chosen_beforehand_is_planned_with():
    weak, options = hb.CurveObserver(response_amplitude=2.5), {"width": 3, "compare": "response"}
    result = hb.power(weak, 8, 200, experiments=12, analysis=options, **QUICK)
    analysed = (
        hb.analyze(hb.simulate(weak, 8, 200, runner.run_seed(0, run)), **options) for run in range(12)
    )
    assert result.settings["test"] == "planned"
    assert (
        0
        < chances(result)["planned"]
        == np.mean([one.planned.p_value.iloc[0] < 0.05 for one in analysed])
        < 1
    )


def test_a_number_of_levels_spans_the_range_of_a_linear_pilot():
    pilot = hb.simulate(hb.CurveObserver(), 3, 100, 0, period="linear", stimulus_range=(10, 50), levels=9)
    result = hb.power(hb.CurveObserver(0, 1), 6, 80, pilot=pilot, levels=5, experiments=1, **QUICK)
    assert result.settings["design"]["stimulus_range"] == [10, 50]


def test_only_a_clear_pull_tells_mechanisms_apart(tmp_path):
    observer = hb.MechanismObserver(WINDOW, extra={"weight": 0.4, "reach": 25})
    analysis = {"mechanisms": "shift", "toward": "response", "extras": "none"}
    options = {"method": "mechanisms", "analysis": analysis, "experiments": 3, **QUICK}
    result = hb.power(observer, 10, 300, vary={"weight": [0.02, 0.5]}, **options)
    assert result.summary[["true_mechanism", "wrong_mechanism"]].to_numpy().tolist() == [[0, 0], [1, 0]]
    assert result.summary["beats_shift"].tolist() == pytest.approx([0, 1], abs=0.4)
    assert "held-out" in (result.save(tmp_path) / "report.html").read_text()
    with pytest.raises(hb.InputError, match="your own"):
        hb.power(observer, checkpoint=tmp_path / "kept", **options)


def test_experiments_too_short_to_analyse_find_nothing():
    result = hb.power(DRAWN, 6, [5, 60], experiments=3, **QUICK)
    assert result.power.query("trials == 5").power.max() == 0
    assert "refused 3 experiments" in result.notes[0]


@pytest.mark.parametrize(
    ("observer", "options", "message"),
    [
        (None, {}, "nothing to simulate"),
        (DRAWN, {"vary": {"noise": [1]}}, "nearest names are noise_sd"),
        (DRAWN, {"vary": {"a.noise_sd": [1]}}, "condition 'a'"),
        (DRAWN, {"vary": ["noise_sd"]}, "Give a dict"),
        (DRAWN, {"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "not both"),
        (DRAWN, {"participants": []}, "participants is"),
        (DRAWN, {"participants": range(1, 200), "trials": range(1, 200)}, "the limit"),
        (DRAWN, {"sequense": "positive"}, "'sequense'"),
        (DRAWN, {"analysis": {"lags": 2}}, "'lags'"),
        (DRAWN, {"method": "best", "experiments": 1}, "method is 'best'"),
        (DRAWN, {"test": "response contrast"}, "test is"),
        (DRAWN, {"target": 80}, "target is 80"),
        (DRAWN, {"trials": 5, "experiments": 2}, "too few trials"),
        (DRAWN, {"calculation": "effect-size", "method": "robust"}, "published method"),
        (DRAWN, {"pilot": "pilot.csv"}, "Give Trials"),
        (hb.CurveObserver(), {"target": 0.8}, "Give every observer an effect"),
        (hb.HistoryObserver(), {"pilot": hb.simulate(DRAWN, 2, 50, 0)}, "needs a CurveObserver"),
        (None, {"pilot": hb.simulate(hb.CurveObserver(), 6, 50, 0)}, "no effect to plan for"),
        (hb.ChoiceObserver(), {"trials": 20, "experiments": 2}, "a fit needs at least 30"),
        (hb.ChoiceObserver(), {"analysis": {"model": "self-consistent"}}, "no rival"),
    ],
)
def test_refusals(observer, options, message):
    with pytest.raises(hb.InputError, match=message):
        hb.power(observer, **options)


def test_an_observer_who_is_only_repelled_is_judged_as_a_shift():
    observer = hb.MechanismObserver("integration", amplitude=0, repulsion=6)
    asked = {"method": "mechanisms", "analysis": {"mechanisms": ["integration"]}, "experiments": 1, "seed": 0}
    assert "beats integration" in set(hb.power(observer, 8, 200, **asked).power.test)
