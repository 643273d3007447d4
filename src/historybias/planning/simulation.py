"""One simulated experiment, from the arguments that users give."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from historybias.common.options import resolve_seed
from historybias.design.designs import Design
from historybias.planning.experiment import Experiment, Observers
from historybias.trials.table import Trials


def simulate(
    observer: Observers,
    participants: int | None = None,
    trials: int | None = None,
    seed: int | None = None,
    *,
    period: float | str | None = None,
    log: bool = False,
    unit: str | None = None,
    sequence: str | Sequence[float] = "uniform",
    levels: int | Sequence[float] | None = None,
    stimulus_range: Sequence[float] | None = None,
    blocks: int = 1,
    between: bool = False,
    preset: str | None = None,
    schedule: Any = None,
) -> Trials:
    """Simulate an experiment, ready for `analyze` or `fit_choice`.

    Parameters
    ----------
    observer
        A `HistoryObserver`, `CurveObserver`, `MechanismObserver` or `ChoiceObserver`. For conditions, a
        mapping from each one's label to a history observer.
    participants
        How many people: 30, or those of the schedule. A schedule's lists are used in turn.
    trials
        How many for each participant: 360, or those of the preset or schedule.
    seed
        Fixes everything random. Without it, one is drawn and recorded.
    period
        The length of the circle, pi, 2pi, or linear. It is 180 unless given.
    log
        Use a log scale for a linear feature.
    unit
        The name of the unit, for axes and sentences.
    sequence
        "uniform"; "balanced" in distance from the previous stimulus; autocorrelated, "positive" or
        "negative"; or your own list of stimuli.
    levels
        The number of evenly spaced stimuli, or a list of them. Without it they are continuous, except that
        a choice observer sees -21 to 21 in steps of 3 from the boundary.
    stimulus_range
        The lowest and highest stimulus, on a linear feature or part of a circle.
    blocks
        The number of equal blocks. History does not cross from one to the next.
    between
        Give each condition its own group of `participants`, rather than interleaving them.
    preset
        A paper's task: "sheehan2023", "luu-stocker-1", "luu-stocker-2" or "luu-stocker-3".
    schedule
        The trials to respond to: `Trials`, or a DataFrame, file or folder with `stimulus` and any of
        `participant`, `block`, `trial_number`, `condition`, `boundary` and `given_answer`.

    Examples
    --------
    >>> hb.simulate(hb.HistoryObserver(prior="response"), participants=30, trials=360, seed=0)
    <Trials: 10,800 trials, 30 participants, period 180>
    """
    design = Design.of(
        period,
        log,
        unit,
        schedule,
        sequence=sequence,
        levels=levels,
        stimulus_range=stimulus_range,
        blocks=blocks,
        between=between,
        preset=preset,
    )
    experiment = Experiment.of(observer, design, participants, trials)
    seed = resolve_seed(seed)
    return replace(experiment.run(seed), settings=experiment.settings() | {"seed": seed})
