"""Estimates on the other side from the choice, beside how many there would be had observers judged alone."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import ndtr

from historybias.choice.observer import ChoiceObserver
from historybias.choice.sample import Sample
from historybias.choice.tally import Bins
from historybias.common.tidy import Columns

FROM_CHOICES, FROM_FIT = "own choices", "fitted noise"


def incongruence(
    sample: Sample, bins: Bins, own_choices: pd.DataFrame | None, observers: Mapping[str, ChoiceObserver]
) -> dict[str, object]:
    """A participant's counts. `own_choices` is their psychometric curve from another experiment, if any."""
    return {
        "n_trials": len(sample),
        "n_incongruent": int(np.count_nonzero(~sample.congruent)),
        "incongruent_share": float(np.mean(~sample.congruent)),
        "error_rate": np.nan if sample.given else np.mean(1 - np.sign(sample.choice * sample.stimulus)) / 2,
        **_expected(sample, bins, own_choices, observers),
    }


def pooled(people: Columns) -> dict[str, object]:
    """The same over all of an experiment's trials."""
    shares = ("incongruent_share", "error_rate", "expected_share")
    return {
        "n_participants": len(people["n_trials"]),
        **{name: int(people[name].sum()) for name in ("n_trials", "n_incongruent")},
        **{name: np.average(people[name], weights=people["n_trials"]) for name in shares},
        "expected_from": " and ".join(sorted(set(people["expected_from"]))),
    }


def _expected(
    sample: Sample, bins: Bins, own_choices: pd.DataFrame | None, observers: Mapping[str, ChoiceObserver]
) -> Mapping[str, object]:
    """How often the participant's own judgement would differ from the given answer."""
    if not sample.given:
        return {"expected_share": np.nan, "expected_from": ""}
    p_cw, source = np.full(len(sample), np.nan), FROM_CHOICES
    if own_choices is not None:
        curve = own_choices.groupby(["condition", "stimulus"])["p_cw"].mean()
        cells = [np.array(sample.levels)[sample.level], bins.stimuli[bins.of_stimulus(sample.stimulus)]]
        p_cw = curve.reindex(pd.MultiIndex.from_arrays(cells)).to_numpy()
    if np.isnan(p_cw).any():
        levels, level = np.unique(sample.level, return_inverse=True)
        observer = observers.get("self-consistent") or next(iter(observers.values()))
        sigmas = observer.sigmas([sample.levels[index] for index in levels])
        p_cw, source = ndtr(sample.stimulus / sigmas[level]), FROM_FIT
    return {"expected_share": np.where(sample.choice > 0, 1 - p_cw, p_cw).mean(), "expected_from": source}
