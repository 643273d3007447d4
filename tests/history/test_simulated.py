import gc
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtri

import historybias as hb
from historybias.common.memory import Memory
from historybias.history import simulated
from historybias.history.options import Options
from historybias.history.robust.preparation.sources import Series
from validation import hard_designs

ATTRACTED = hb.CurveObserver(response_amplitude=1.5, guess_rate=0.05, missing_rate=0.05)


def statistics(p_values):
    return ndtri(np.clip(np.array(list(p_values), dtype=float) / 2, 1e-12, 1))


def assert_same_tests(trials, **options):
    tests, result = simulated.tests(trials, Options(**options), 0.05, Memory()), hb.analyze(trials, **options)
    assert tests.named == set(result.found) == simulated.named(trials, Options(**options), Memory())
    rows = [*tests.effects, tests.difference, *tests.contrasts, *tests.planned]
    tables = [result.effects[:3], result.tests[:1], result.contrasts, result.planned]
    expected = statistics(p for table in tables for p in table.get("p_value", []))
    assert statistics(row["p_value"] for row in rows) == pytest.approx(expected, abs=0.03, nan_ok=True)


@pytest.mark.parametrize(
    "design",
    hard_designs.LAB_DESIGNS + hard_designs.DRIFT + hard_designs.SHAPES[4:6],
    ids=lambda one: one.name,
)
def test_a_simulation_concludes_what_the_analysis_does(design):
    assert_same_tests(design.trials(0))


def test_also_with_options():
    conditions = hb.simulate({"a": ATTRACTED, "b": replace(ATTRACTED, response_amplitude=3)}, 8, 200, seed=0)
    assert_same_tests(conditions, by="previous", width=2)
    assert_same_tests(conditions, compare=["response: condition[b - a]"])
    assert_same_tests(hb.simulate(ATTRACTED, 8, 200, seed=0), method="sheehan2023", trim="sd")


def test_what_is_kept_from_earlier_experiments_changes_nothing():
    first, other_stimuli = (hb.simulate(ATTRACTED, 6, 120, seed=seed) for seed in (0, 1))
    responses = ATTRACTED.respond(first, np.random.default_rng(2))
    other_responses = replace(first, table=first.table.assign(response=responses))
    other_runs = replace(first, table=first.table.assign(run=np.arange(len(first)) // 60))
    memory = Memory()
    for trials in (first, other_responses, other_runs, first, other_stimuli):
        assert simulated.tests(trials, Options(), 0.05, memory) == simulated.tests(
            trials, Options(), 0.05, Memory()
        )


def test_an_analysis_frees_its_arrays_without_the_garbage_collector():
    trials = hb.simulate({"a": ATTRACTED, "b": ATTRACTED}, 6, 120, seed=0, sequence="positive")

    def held():
        return sum(type(one) is Series for one in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = held()
        hb.analyze(trials, lags=2)
        simulated.tests(trials, Options(), 0.05, Memory())
        assert held() == before
    finally:
        gc.enable()


def test_also_where_the_stimulus_has_no_curve():
    assert_same_tests(hb.simulate(hb.CurveObserver(response_amplitude=3), 8, 200, 0, levels=2))
