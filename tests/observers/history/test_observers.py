from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import historybias as hb
from historybias.history.published.analysis import participant_amplitudes
from tests.plain import observer as plain

UNIFORM = {"cardinal_bias": 0, "oblique_effect": 0}
LINE = {"period": "linear", "stimulus_range": (2, 10)}


def wrap(degrees):
    return (degrees + 90) % 180 - 90


def arrays(observer, participants, trials, **design):
    """Stimuli and errors, a row for each participant."""
    table = hb.simulate(observer, participants, trials, seed=0, **design).table
    stimuli, responses = (
        table[name].to_numpy().reshape(participants, -1) for name in ("stimulus", "response")
    )
    errors = np.log(responses / stimuli) if design.get("log") else responses - stimuli
    return stimuli, errors if design.get("period") == "linear" else wrap(errors)


def dovm(degrees, width):
    def curve(x):
        return np.sin(x) * np.exp(width * np.cos(x))

    return curve(np.radians(2 * degrees)) / curve(np.linspace(0, np.pi, 100_000)).max()


@pytest.mark.parametrize(
    ("observer", "mean_error", "corrected", "joint"),
    [
        (hb.HistoryObserver("none", **UNIFORM), 6.74, (0.1, 0.1), None),
        (hb.HistoryObserver("stimulus", **UNIFORM), 7.85, (7.8, 6.2), (8.4, -1.0)),
        (hb.HistoryObserver("response", **UNIFORM), 7.85, (6.2, 7.8), None),
        (hb.HistoryObserver("none"), 9.06, (0.0, -0.2), None),
        (hb.HistoryObserver("stimulus"), 10.04, (7.1, 5.0), (8.4, -2.1)),
        (hb.HistoryObserver("response"), 10.11, (5.1, 6.6), (0.8, 6.3)),
        (hb.HistoryObserver("response", repulsion=6), 10.10, (None, 2.6), (-4.3, 5.5)),
    ],
)
def test_reference_values(observer, mean_error, corrected, joint):
    trials = hb.simulate(observer, 1, 300_000, seed=0)
    assert np.abs(wrap(trials.table.response - trials.table.stimulus)).mean() == pytest.approx(
        mean_error, abs=0.05
    )
    amplitudes = participant_amplitudes(trials, harmonics=3)[0]
    # None stands where the fit has several optima, so that the reference depends on its optimiser.
    for amplitude, expected in zip(amplitudes, (*corrected, *(joint or (None, None))), strict=True):
        assert expected is None or amplitude == pytest.approx(expected, abs=0.35)


@pytest.mark.parametrize(("prior", "repulsion"), [("stimulus", 0), ("response", 6)])
def test_responses_are_distributed_as_the_literal_observers(prior, repulsion):
    stimuli = np.tile([10.0, 32, 140, 110], 500)
    literal = wrap(plain.respond(stimuli, np.random.default_rng(0), prior, repulsion=repulsion) - stimuli)
    _, errors = arrays(hb.HistoryObserver(prior, repulsion=repulsion), 20, None, sequence=stimuli)
    for place in range(4):
        assert stats.ks_2samp(literal[place::4], errors[:, place::4].ravel()).pvalue > 0.005


def test_curves_on_a_circle_are_as_stated():
    stimuli, errors = arrays(hb.CurveObserver(-2, 5, width=4, noise_sd=0), 3, 200)
    to_stimulus, to_response = stimuli[:, :-1] - stimuli[:, 1:], (stimuli + errors)[:, :-1] - stimuli[:, 1:]
    assert errors[:, 1:] == pytest.approx(5 * dovm(to_response, 4) - 2 * dovm(to_stimulus, 4), abs=1e-6)
    assert errors[:, 0] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("log", [False, True])
def test_curves_on_a_line_are_as_stated(log):
    observer = hb.CurveObserver(0.1, 0.2, width=0.7, noise_sd=0, central_tendency=0.3)
    stimuli, errors = arrays(observer, 3, 200, log=log, **LINE)
    x = np.log(stimuli) if log else stimuli
    expected = 0.3 * (x.mean() - x[:, 1:])
    for amplitude, before in ((0.1, x), (0.2, x + errors)):
        ratio = (before[:, :-1] - x[:, 1:]) / 0.7
        expected += amplitude * ratio * np.exp(0.5 - ratio**2 / 2)
    assert errors[:, 1:] == pytest.approx(expected)


def test_history_stops_at_blocks_and_skips_missing_responses():
    _, errors = arrays(hb.CurveObserver(0, 5, noise_sd=0, missing_rate=0.2), 50, 100, blocks=4)
    assert np.isnan(errors).mean() == pytest.approx(0.2, abs=0.02)
    assert np.nanmax(np.abs(errors[:, ::25])) < 1e-9
    assert np.nanmax(np.abs(errors[:, 1:][np.isnan(errors[:, :-1])])) < 1e-9
    assert np.nanstd(errors) > 1


@pytest.mark.parametrize(
    ("shape", "expected"), [("sine", [0, 4.1411, 8, 0, -8]), ("sawtooth", [0, 6.6135, 4, 0, -4])]
)
def test_cardinal_bias(shape, expected):
    observer = hb.CurveObserver(noise_sd=0, cardinal_bias=8, cardinal_shape=shape)
    _, errors = arrays(observer, 1, None, sequence=[90, 7.79351, 22.5, 45, 157.5])
    assert errors[0] == pytest.approx(expected, abs=0.01)


def test_noise_by_stimulus():
    _, errors = arrays(hb.CurveObserver(noise_sd=5, oblique_effect=3), 20_000, None, sequence=[90, 45])
    assert errors[:, 1].std() / errors[:, 0].std() == pytest.approx(2, rel=0.03)
    weber = hb.CurveObserver(noise_sd=0.2, noise_growth=1)
    _, errors = arrays(weber, 20_000, None, sequence=[1, 3], period="linear")
    assert errors.std(axis=0) == pytest.approx([0.1, 0.3], rel=0.03)


@pytest.mark.parametrize("observer", [hb.HistoryObserver(kappa=500, **UNIFORM), hb.CurveObserver(noise_sd=1)])
def test_guesses_and_differences_in_noise(observer):
    _, errors = arrays(replace(observer, guess_rate=0.3), 20, 1000)
    assert (np.abs(errors) > 45).mean() == pytest.approx(0.15, abs=0.01)
    _, errors = arrays(replace(observer, noise_spread=0.4), 500, 200)
    assert np.log(errors.std(axis=1)).std() == pytest.approx(0.4, abs=0.04)


def test_amplitudes_differ_between_participants():
    stimuli, errors = arrays(
        hb.CurveObserver(4, noise_sd=0, amplitude_spread=0.5), 2000, None, sequence=[20, 0]
    )
    amplitudes = errors[:, 1] / dovm(stimuli[:, 0], 3)
    assert (amplitudes.mean(), amplitudes.std()) == pytest.approx((4, 2), abs=0.12)


@pytest.mark.parametrize("correlation", [0, 0.6, 1])
def test_a_contrast_differs_between_participants(correlation):
    traits = {"noise_sd": 0, "amplitude_spread": 0.5, "amplitude_correlation": correlation}
    observers = {"a": hb.CurveObserver(2, **traits), "b": hb.CurveObserver(4, **traits)}
    schedule = pd.DataFrame({"stimulus": [40, 20, 0], "condition": ["a", "a", "b"]})
    _, errors = arrays(observers, 3000, None, schedule=schedule)
    amplitudes = errors[:, 1:] / dovm(20, 3)
    assert amplitudes.std(axis=0) == pytest.approx([1, 2], rel=0.05)
    assert np.corrcoef(amplitudes.T)[0, 1] == pytest.approx(correlation, abs=0.05)


def test_a_pull_that_never_dies_away_is_still_exact():
    stimuli, errors = arrays(hb.CurveObserver(0, 80, width=100, noise_sd=0), 2, 500, **LINE)
    ratio = ((stimuli + errors)[:, :-1] - stimuli[:, 1:]) / 100
    assert errors[:, 1:] == pytest.approx(80 * ratio * np.exp(0.5 - ratio**2 / 2), abs=1e-6)


@pytest.mark.parametrize(
    ("course", "correlations"),
    [({}, (1, 1)), ({"sittings": 2}, (1, 0)), ({"time_constant": 20}, np.exp([-0.5, -1.5]))],
)
def test_own_bias_changes_as_stated(course, correlations):
    _, errors = arrays(hb.CurveObserver(noise_sd=0, own_bias=3, **course), 3000, None, sequence=[17, 60] * 20)
    assert errors.std() == pytest.approx(3, rel=0.04)
    assert np.corrcoef(errors.T)[0, [10, 30]] == pytest.approx(correlations, abs=0.05)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: hb.HistoryObserver("stim"), "prior is 'stim'"),
        (lambda: hb.HistoryObserver(kappa=0), "kappa is 0"),
        (lambda: hb.HistoryObserver(kappa=None), "kappa is None"),
        (lambda: hb.CurveObserver(float("nan")), "stimulus_amplitude is nan"),
        (lambda: hb.CurveObserver(guess_rate=5), "guess_rate is 5"),
        (lambda: hb.CurveObserver(sittings=4), "own_bias is 0"),
        (lambda: hb.simulate(hb.HistoryObserver(), **LINE), "needs a circular feature"),
        (lambda: hb.simulate(hb.CurveObserver(cardinal_bias=1), **LINE), "only to a circular"),
        (lambda: hb.simulate(hb.CurveObserver(central_tendency=0.2)), "only to a linear"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(hb.InputError, match=message):
        make()
