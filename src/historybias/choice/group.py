"""The push and the biases across participants, and contrasts of the push."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from historybias.choice.curves import ALL
from historybias.common.arrays import Bools, Floats
from historybias.common.stats import FEWEST_PARTICIPANTS, holm, t_95
from historybias.common.tidy import Row

_OUTLIER_LEVEL = 0.002  # the chance that a group of normal people loses one
_VAGUE = 5.0  # times the median standard error
_CONTRASTS = ["factor", "first", "second", "difference", "ci_low", "ci_high", "p_value", "n_participants"]


def with_status(each: pd.DataFrame) -> pd.DataFrame:
    """Mark, in each experiment, the participants whose push must not sway the group's."""
    each = each.assign(status="measured")
    for experiment, rows in each[(each["quantity"] == "push") & (each["condition"] == ALL)].groupby(
        "experiment"
    ):
        pushes, errors = rows["estimate"].to_numpy(), rows["standard_error"].to_numpy()
        vague = rows["bounded"].to_numpy() | (errors > _VAGUE * np.median(errors))
        vague &= not vague.all()
        for status, marked in (("outlier", _outlying(pushes, errors, ~vague)), ("not identified", vague)):
            theirs = (each["experiment"] == experiment) & each["participant"].isin(
                rows["participant"][marked]
            )
            each.loc[theirs, "status"] = status
    return each.drop(columns="bounded")


def means(each: pd.DataFrame) -> pd.DataFrame:
    """Each quantity's mean over participants in each experiment and condition."""
    keys = ["experiment", "quantity", "condition"]
    groups = each[each["status"] == "measured"].groupby(keys, sort=False)
    return pd.DataFrame([dict(zip(keys, key, strict=True)) | _test([rows]) for key, rows in groups])


def contrasts(each: pd.DataFrame, factors: Mapping[str, Mapping[str, Mapping[str, str]]]) -> pd.DataFrame:
    """The difference in push between each pair of experiments, and of a factor's levels within each.

    `factors` has, for each experiment and factor, the level of each condition. The p-values are corrected
    for all the contrasts by Holm's method.
    """
    pushes = each[(each["quantity"] == "push") & (each["status"] == "measured")]
    overall = pushes[pushes["condition"] == ALL]
    rows = [{"experiment": ""} | row for row in _pairs(overall, "experiment", overall["experiment"])]
    for experiment, named in factors.items():
        mine = pushes[(pushes["experiment"] == experiment) & (pushes["condition"] != ALL)]
        for factor, levels in named.items():
            rows += [
                {"experiment": experiment} | row
                for row in _pairs(mine, factor, mine["condition"].map(levels))
            ]
    table = (
        pd.DataFrame(rows)
        .rename(columns={"estimate": "difference"})
        .reindex(columns=["experiment", *_CONTRASTS])
    )
    return table.assign(p_value=holm(table["p_value"].to_numpy(dtype=float)))


def _pairs(pushes: pd.DataFrame, factor: str, levels: "pd.Series[str]") -> list[Row]:
    """The second level's push minus the first's: within participants if most of them have both."""
    by_level = {}
    for level, rows in pushes.assign(variance=pushes["standard_error"] ** 2).groupby(levels, sort=False):
        people = rows.groupby("participant")
        errors = people["variance"].sum() ** 0.5 / people.size()
        by_level[level] = pd.DataFrame({"estimate": people["estimate"].mean(), "standard_error": errors})
    found = []
    for (first, a), (second, b) in combinations(by_level.items(), 2):
        both = a.index.intersection(b.index)
        groups = [b, a.assign(estimate=-a["estimate"])]
        if 2 * len(both) > max(len(a), len(b)):
            a, b = a.loc[both], b.loc[both]
            groups = [(b - a).assign(standard_error=np.hypot(a["standard_error"], b["standard_error"]))]
        # Different people differ by more than their trials say, however few they are.
        test = _test(groups, FEWEST_PARTICIPANTS if len(groups) == 1 else 0)
        found.append({"factor": factor, "first": first, "second": second} | test)
    return found


def _test(groups: list[pd.DataFrame], fewest: int = FEWEST_PARTICIPANTS) -> Row:
    """The sum of the groups' means, by Welch's t. With too few participants, trials are the unit."""
    sizes, estimate = (
        np.array([len(rows) for rows in groups]),
        sum(rows["estimate"].mean() for rows in groups),
    )
    if sizes.min() >= fewest:
        variances = np.array([rows["estimate"].var() for rows in groups]) / sizes
        df = variances.sum() ** 2 / (variances**2 / np.maximum(sizes - 1, 1)).sum()
    else:
        variances, df = np.array([(rows["standard_error"] ** 2).mean() for rows in groups]) / sizes, np.inf
    error = np.sqrt(variances.sum())
    margin = float(t_95(df) * error)
    interval = {"estimate": estimate, "ci_low": estimate - margin, "ci_high": estimate + margin}
    return interval | {"p_value": 2 * stdtr(df, -abs(estimate) / error), "n_participants": int(sizes.sum())}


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
