"""What the literal versions cost, in seconds, measured now. None counts for more than the authors' code."""

import timeit
from functools import cache

import numpy as np

import historybias as hb
from tests.plain import mechanisms, observer, published


def _best(work, repeat=3):
    return min(timeit.repeat(work, number=1, repeat=repeat))


@cache
def simulated_trial():
    rng = np.random.default_rng()
    stimuli = rng.uniform(0, 180, 360)
    return min(_best(lambda: observer.respond(stimuli, rng, "response")) / 360, 0.5e-3)


@cache
def analysed_participant():
    table = hb.simulate(hb.HistoryObserver("response"), 30, 360).table
    return min(_best(lambda: published.analyze(table)), 1.8) / 30


@cache
def power_grid():
    """Extrapolated: 240 cells of 60 participants, with 225 trials on average, each corrected and fitted."""
    table = hb.simulate(hb.HistoryObserver("response"), 1, 225).table
    stimulus, response = table.stimulus.to_numpy(), table.response.to_numpy()

    def fit():
        errors = published.wrap(response - stimulus)
        errors = (errors - published.bias(stimulus, errors, 3))[1:]
        distances = [published.wrap(values[:-1] - stimulus[1:]) for values in (stimulus, response)]
        return [published.fit(some, errors) for some in (distances[:1], distances[1:], distances)]

    return min(240 * 60 * (225 * simulated_trial() + _best(fit)), 16 * 60)


@cache
def fitted_participant():
    """One mechanism alone, with no stimulus-specific bias, held-out likelihood or intervals."""
    table = hb.simulate(hb.MechanismObserver(), 30, 360).table
    return _best(lambda: mechanisms.fit(table), 1) / 30
