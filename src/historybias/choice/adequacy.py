"""Whether an observer describes the data: the choices, the estimates, and the estimates after an error."""

from collections.abc import Sequence

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.stats import ratio
from historybias.common.tidy import Row
from historybias.fitting.adequacy import Miss, distribution_miss, mean_miss
from historybias.observers.choice.observations import Observations

CHOICES, ESTIMATES = "choices", "estimates"
AFTER_ERRORS, SIDES_AFTER_ERRORS = "estimates after an error", "side of the estimate after an error"
# The largest miss that is let pass. Each is a share of the trials that it is about.
TOLERANCES = {CHOICES: 0.07, ESTIMATES: 0.15, AFTER_ERRORS: 0.2, SIDES_AFTER_ERRORS: 0.12}

_DISTANCES = ["near the boundary", "at middling distances", "far from the boundary"]
_STIMULI = [*reversed(_DISTANCES), "on the boundary", *_DISTANCES]


def check(pairs: Sequence[tuple[Observations, Floats]]) -> list[Row]:
    """A row for each check that applies, over these participants' trials in one experiment.

    Each one's come with three rows: the observer's probability of a clockwise choice, each estimate's
    quantile, and the probability that it is incongruent.
    """
    people, predicted = zip(*pairs, strict=True)
    level, stimulus, choice, correct, congruent = (
        np.concatenate([getattr(trials, name) for trials in people])
        for name in ("level", "stimulus", "choice", "correct", "congruent")
    )
    (p_cw, quantiles, p_incongruent), first = np.concatenate(predicted, axis=1), people[0]
    thirds, rows = 2.999 * stimulus / np.abs(stimulus).max(), []

    def add(name: str, miss: Miss, places: Sequence[str], how: str) -> None:
        condition, place = divmod(miss.worst, len(places))
        label = first.levels[condition] and f"in condition {first.levels[condition]}"
        worst = ", ".join(filter(None, [how, places[place], label])) if miss.size else ""
        row = {"check": name, "miss": miss.size, "tolerance": TOLERANCES[name], "p_value": miss.p_value}
        rows.append(row | {"adequate": not miss.exceeds(TOLERANCES[name]), "worst": worst})

    def add_shares(
        name: str, seen: Bools, expected: Floats, bins: Ints, places: Sequence[str], what: str
    ) -> None:
        miss = mean_miss(seen - expected, expected * (1 - expected), bins)
        shares = (
            ratio(values[bins == miss.worst].sum(), np.sum(bins == miss.worst)) for values in (seen, expected)
        )
        add(name, miss, places, f"{next(shares):.0%} {what} where it predicts {next(shares):.0%}")

    def add_shapes(name: str, mine: Floats, bins: Ints, places: Sequence[str]) -> None:
        miss = distribution_miss(mine, bins)
        add(name, miss, places, _shape(mine[bins == miss.worst], first))

    if first.chose and first.kept != "correct":
        bins = level * len(_STIMULI) + np.round(thirds).astype(np.int64) + len(_DISTANCES)
        add_shares(CHOICES, choice > 0, p_cw, bins, _STIMULI, "are clockwise")
    bins = level * len(_DISTANCES) + np.abs(thirds).astype(np.int64)
    add_shapes(ESTIMATES, quantiles[correct], bins[correct], _DISTANCES)
    if (wrong := ~correct).any():  # errors are too few to split by distance
        add_shapes(AFTER_ERRORS, quantiles[wrong], level[wrong], [""])
        away = f"are not on {side_name(first)}"
        add_shares(SIDES_AFTER_ERRORS, ~congruent[wrong], p_incongruent[wrong], level[wrong], [""], away)
    return rows


def _shape(quantiles: Floats, trials: Observations) -> str:
    """The main way in which these quantiles are not uniform."""
    centred = 2 * quantiles - 1
    shift, spread = np.sqrt(3) * centred.sum(), np.sqrt(5) * ((3 * centred**2 - 1) / 2).sum()
    if abs(spread) > abs(shift):
        return f"they are {'more' if spread > 0 else 'less'} scattered than it predicts"
    return f"they lie {'farther' if shift > 0 else 'less far'} toward {side_name(trials)} than it predicts"


def side_name(trials: Observations) -> str:
    if trials.feedback.any():
        return "the fed-back side"
    return "the given side" if trials.given else "the chosen side" if trials.chose else "the stimulus's side"
