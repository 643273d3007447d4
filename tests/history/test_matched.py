from dataclasses import replace

import numpy as np
import pytest

import historybias as hb
from historybias.history.matched import MatchedObserver, Pilot

PEOPLE = {"own_bias": 4, "noise_spread": 0.4, "guess_rate": 0.1, "missing_rate": 0.05}


@pytest.mark.parametrize("space", [{}, {"period": "linear", "stimulus_range": (100, 280)}])
def test_each_simulated_participant_is_like_their_real_one(space):
    trials = hb.simulate(hb.CurveObserver(noise_sd=7, **PEOPLE), 8, 3000, seed=0, **space)
    pilot = Pilot.of(trials)
    responses = MatchedObserver(pilot=pilot).respond(trials, np.random.default_rng(1))
    again = Pilot.of(replace(trials, table=trials.table.assign(response=responses)))
    assert pilot.noise_sd.max() > 1.5 * pilot.noise_sd.min()
    assert again.noise_sd == pytest.approx(pilot.noise_sd, rel=0.08)
    assert again.guess_rate == pytest.approx(pilot.guess_rate, abs=0.04)
    assert again.missing_rate == pytest.approx(0.05, abs=0.02)
    assert np.std(again.bias - pilot.bias) < 0.25 * np.std(pilot.bias)


def test_a_stated_bias_is_recovered_from_matched_participants():
    pilot = Pilot.of(hb.simulate(hb.CurveObserver(**PEOPLE), 5, 400, seed=0))
    trials = hb.simulate(MatchedObserver(response_amplitude=3, pilot=pilot), 100, 400, seed=1)
    amplitudes = hb.analyze(trials).effects.set_index("source")["amplitude"]
    assert amplitudes[["stimulus", "response"]].tolist() == pytest.approx([0, 3], abs=0.4)


def test_what_cannot_be_matched_is_refused():
    with pytest.raises(hb.InputError, match="nobody"):
        Pilot.of(hb.simulate(hb.CurveObserver(), 3, 10, seed=0))
    pilot = Pilot.of(hb.simulate(hb.CurveObserver(), 3, 100, seed=0))
    with pytest.raises(hb.InputError, match="the pilot sets it"):
        MatchedObserver(noise_sd=3, pilot=pilot)
    with pytest.raises(hb.InputError, match="pilot's feature"):
        hb.simulate(MatchedObserver(pilot=pilot), period=360)
