"""The push and the biases across participants, and contrasts of the push."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations

import numpy as np
from scipy.special import stdtr, stdtrit

from historybias.choice.curves import ALL
from historybias.choice.participant import Account
from historybias.choice.push import Push, row_name
from historybias.common.arrays import Bools, Floats
from historybias.common.stats import ALPHA, FEWEST_PARTICIPANTS, holm, t_95
from historybias.common.tidy import Columns, Row
from historybias.trials.table import Trials

# Each participant's estimate and its variance.
Estimates = dict[str, tuple[float, float]]

_OUTLIER_LEVEL = 0.002  # the chance that a group of normal people loses one
_LEAST_SPREAD = 0.05  # of the participants' own variance
_VAGUE = 5.0  # times the median standard error
# What a distortion that the model misses can add to everyone's push alike, as two independent SDs: a share of
# the estimates' scatter, and a share of one participant's error, since few trials show a distortion poorly.
_MISSED_OF_SCATTER, _MISSED_OF_ERROR = 0.02, 0.35
_OVERFITTED_BELOW = 600  # trials. Fitted to fewer, a shape moves the push by a larger share of its error.


def push_rows(
    accounts: Mapping[str, Mapping[str, Account]], sources: Mapping[str, Trials]
) -> dict[str, list[Row]]:
    """The rows of the tables of pushes, contrasts and biases, from each experiment's accounts."""
    rows: dict[str, list[Row]] = {"pushes": [], "participant_pushes": [], "contrasts": [], "biases": []}
    overall, scatters = {}, {}
    for name, people in accounts.items():
        pushes, biases = defaultdict[str, Estimates](dict), defaultdict[str, Estimates](dict)
        for (who, account), status in zip(people.items(), _statuses(people), strict=True):
            for condition, (push, variance) in account.push.pushes.items():
                keys = {"experiment": name, "participant": who, "condition": condition}
                rows["participant_pushes"].append(
                    keys | {"push": push, "standard_error": variance**0.5, "status": status}
                )
            for found, own in ((pushes, account.push.pushes), (biases, account.push.biases)):
                for key in own if status == "measured" else ():
                    found[key][who] = own[key]
        scatter = scatters[name] = float(np.median([account.push.scatter for account in people.values()]))
        missed = _missed([_open_variance(account.push) for account in people.values()], scatter)
        rows["pushes"] += [
            {"experiment": name, "condition": key} | mean("push", mine, missed=missed)
            for key, mine in pushes.items()
        ]
        rows["biases"] += [
            {"experiment": name, "bias": key} | mean("estimate", biases[key]) for key in biases
        ]
        for factor, column in sources[name].factors.items():
            rows["contrasts"] += _contrasts(name, factor, _by_level(pushes, sources[name], column), scatter)
        overall[name] = pushes[ALL]
    rows["contrasts"] += _contrasts("", "experiment", overall, max(scatters.values()))
    for row, p_value in zip(
        rows["contrasts"], holm(np.array([row["p_value"] for row in rows["contrasts"]])), strict=True
    ):
        row["p_value"] = p_value
    return rows


def headline(overall: Row) -> Columns:
    """The summary's columns for an experiment's push."""
    figures = {f"push_{key}": overall[key] for key in ("ci_low", "ci_high", "p_value")}
    return {"push": overall["push"], **figures, "push_found": overall["p_value"] < ALPHA}


def mean(column: str, *groups: Estimates, fewest: int = FEWEST_PARTICIPANTS, missed: float = 0.0) -> Row:
    """A group's mean, or the second's minus the first's by Welch's t. With few, trials are the unit.

    `missed` is the variance of an error that all participants share, which no number of them averages away.
    """
    values = [np.array(list(group.values())).T for group in groups]
    sizes = np.array([len(group) for group in groups])
    estimate = values[-1][0].mean() - sum(first[0].mean() for first in values[:-1])
    if sizes.min() >= fewest:
        # Fits that the design leaves open all stay near their start, and would seem to agree.
        spreads = np.array([max(each.var(ddof=1), _LEAST_SPREAD * own.mean()) for each, own in values])
        variance = (spreads / sizes).sum() + missed
        df = variance**2 / ((spreads / sizes) ** 2 / (sizes - 1)).sum()
    else:
        variance, df = sum(own.mean() / len(own) for _, own in values) + missed, np.inf
    error = np.sqrt(variance)
    margin = float(t_95(df) * error)
    interval = {column: estimate, "ci_low": estimate - margin, "ci_high": estimate + margin}
    return interval | {"p_value": 2 * stdtr(df, -abs(estimate) / error), "n_participants": int(sizes.sum())}


def _missed(variances: list[float], scatter: float) -> float:
    return float((_MISSED_OF_SCATTER * scatter) ** 2 + _MISSED_OF_ERROR**2 * np.median(variances))


def _open_variance(push: Push) -> float:
    """That of the push under one shape, since what a shape misses is alike in every condition."""
    return push.pushes[ALL][1] * push.shapes * max(_OVERFITTED_BELOW * push.shapes / push.trials, 1)


def _by_level(pushes: Mapping[str, Estimates], trials: Trials, column: str) -> dict[str, Estimates]:
    """For each level of a factor, each participant's mean push over the conditions that have it."""
    found: dict[str, dict[str, list[tuple[float, float]]]] = {label: {} for label in trials.labels(column)}
    for code, condition in enumerate(trials.labels("condition")):
        level = trials.labels(column)[trials.codes(column)[np.argmax(trials.codes("condition") == code)]]
        for who, value in pushes.get(row_name(condition), {}).items():
            found[level].setdefault(who, []).append(value)
    return {
        level: {who: tuple(np.mean(values, axis=0) / [1, len(values)]) for who, values in people.items()}
        for level, people in found.items()
    }


def _contrasts(experiment: str, factor: str, levels: Mapping[str, Estimates], scatter: float) -> list[Row]:
    """The second level's push minus the first's: within participants if most of them have both."""
    rows = []
    for (first, a), (second, b) in combinations(levels.items(), 2):
        names = {"experiment": experiment, "factor": factor, "first": first, "second": second}
        both = {who: (b[who][0] - a[who][0], b[who][1] + a[who][1]) for who in a if who in b}
        if 2 * len(both) > max(len(a), len(b)):
            missed = _missed([variance for _, variance in both.values()], scatter)
            rows.append(names | mean("difference", both, missed=missed))
        elif min(len(a), len(b)) > 1:  # different people differ by more than their trials say, however few
            rows.append(names | mean("difference", a, b, fewest=2))
    return rows


def _statuses(people: Mapping[str, Account]) -> list[str]:
    """For each participant, "measured", or why their push must not sway the group's."""
    pushes, variances = np.array([account.push.pushes[ALL] for account in people.values()]).T
    errors = np.sqrt(variances)
    vague = np.array([account.push.bounded for account in people.values()]) | (
        errors > _VAGUE * np.median(errors)
    )
    vague &= not vague.all()
    outlying = _outlying(pushes, errors, ~vague)
    return list(np.select([vague, outlying], ["not identified", "outlier"], "measured").tolist())


def _outlying(pushes: Floats, errors: Floats, usable: Bools) -> Bools:
    """The participant who is farthest from the rest, if far beyond both their spread and chance (Grubbs)."""
    marked, count = np.zeros(len(pushes), dtype=bool), int(usable.sum())
    if count >= 4:
        farthest = np.argmax(np.abs(pushes - np.median(pushes[usable])) * usable)
        others = usable & (np.arange(len(pushes)) != farthest)
        spread = max(pushes[others].std(ddof=1), np.median(errors[others])) * np.sqrt(count / (count - 1))
        limit = -stdtrit(count - 2, _OUTLIER_LEVEL / 2 / count)
        marked[farthest] = abs(pushes[farthest] - pushes[others].mean()) > limit * spread
    return marked
