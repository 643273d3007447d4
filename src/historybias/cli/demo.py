"""The command `historybias demo`."""

from dataclasses import replace
from pathlib import Path

import historybias as hb
from historybias.cli.shared import finish

_PARTICIPANTS, _TRIALS = 24, 480
_ATTRACTION, _REPULSION = 3.0, 1.5
_TRUTH = (
    f"These data are simulated. The truth is {_ATTRACTION:g} deg of attraction to the previous response and "
    f"{_REPULSION:g} deg of repulsion from the previous stimulus, with nothing at later lags."
)


def demo(*, out: Path = Path("historybias-demo"), seed: int = 0) -> None:
    """Simulate a small study with a known bias, analyse it and write its report.

    Parameters
    ----------
    out
        The folder for the report.
    seed
        Another seed gives another study.
    """
    hb.HistoryResult.check_folder(out)
    print("Simulating and analysing a study.\n", flush=True)
    observer = hb.CurveObserver(
        response_amplitude=_ATTRACTION, stimulus_amplitude=-_REPULSION, cardinal_bias=4, guess_rate=0.03
    )
    trials = hb.simulate(observer, _PARTICIPANTS, _TRIALS, seed)
    result = hb.analyze(trials, lags=3, seed=seed, sensitivity=True)
    finish(replace(result, notes=(_TRUTH, *result.notes)), out)
