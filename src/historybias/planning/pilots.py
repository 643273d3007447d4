"""Observers like the participants of a pilot study."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from historybias.common.errors import InputError
from historybias.common.stats import true_sd
from historybias.history.analysis import analyze
from historybias.history.matched import MatchedObserver, Pilot
from historybias.history.verdict import found
from historybias.observers.history.curve import CurveObserver
from historybias.planning.experiment import Observers, by_condition
from historybias.trials.table import Trials


def matched(observer: Observers, trials: Trials) -> Observers:
    """The same curves, in participants like those of `trials`."""
    named, pilot = by_condition(observer), Pilot.of(trials)
    if any(type(item) is not CurveObserver for item in named.values()):
        raise InputError(
            "A pilot sets the noise, so it needs a CurveObserver with the amplitudes, or no observer."
        )
    observers = {label: MatchedObserver(**asdict(item), pilot=pilot) for label, item in named.items()}
    return observers.get("", observers)


def design_like(trials: Trials, design: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a design, with the pilot's feature and range wherever they give none."""
    taken: dict[str, Any] = dict(trials.space.settings())
    lists_stimuli = any(np.ndim(design.get(name, 0)) for name in ("levels", "sequence"))
    if not (trials.space.circular or lists_stimuli) and design.get("schedule") is None:
        stimuli = trials.values("stimulus")
        taken["stimulus_range"] = (float(stimuli.min()), float(stimuli.max()))
    return taken | {name: value for name, value in design.items() if value is not None}


def estimated(trials: Trials) -> CurveObserver:
    """The sources that the pilot's verdict names, with their amplitudes and the larger one's width."""
    result = analyze(trials, seed=0)
    effects = result.effects[result.effects["source"].isin(found(result.effects) - {"overall"})]
    if effects.empty:
        raise InputError(
            "The pilot shows no source of a history bias, so it gives no effect to plan for. State the "
            "smallest that matters, such as response_amplitude=2 in a CurveObserver."
        )
    rows = sorted(effects.to_dict("records"), key=lambda row: -abs(row["amplitude"]))
    people = result.participants[result.participants["source"] == rows[0]["source"]]
    return CurveObserver(
        **{f"{row['source']}_amplitude": row["amplitude"] for row in rows},
        width=rows[0]["width"],
        amplitude_spread=true_sd(*people[["amplitude", "ci_low", "ci_high"]].to_numpy().T)
        / abs(rows[0]["amplitude"]),
    )
