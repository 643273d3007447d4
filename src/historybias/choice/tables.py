"""The participants' outcomes gathered into a result's tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import ndtr

from historybias.choice import adequacy, group
from historybias.choice.curves import ALL, DATA, Bins, curve_columns
from historybias.choice.participant import Account, Outcome
from historybias.choice.study import CheckedStudy
from historybias.common.tidy import Columns, Row, merged_names, stack
from historybias.fitting.comparison import likelihood_ratio, rank
from historybias.observers.choice.estimators import prior_density
from historybias.observers.choice.models import BUILT_IN
from historybias.observers.choice.observations import Observations

_CRITERIA = ("aic", "bic", "cv_nll")
_SHARES = ("incongruent_share", "error_rate", "expected_share")
_PRIOR_POINTS = 101
_PRIOR_COLUMNS = ["experiment", "participant", "model", "stimulus", "density"]

Accounts = Mapping[str, Mapping[str, Account]]  # by experiment and participant


def gather(
    study: CheckedStudy,
    outcomes: Mapping[str, Outcome],
    bins: Mapping[str, Bins],
    own_choices: pd.DataFrame | None,
) -> dict[str, pd.DataFrame]:
    """Every table by its name. `own_choices` has psychometric curves from outside the study."""
    fits, parameters, differences = (
        [{"participant": who, **row} for who, outcome in outcomes.items() for row in getattr(outcome, name)]
        for name in ("fits", "parameters", "differences")
    )
    accounts = {
        name: {who: outcomes[who].accounts[name] for who in study.experiment(name)} for name in study.sources
    }
    rows = group.push_rows(accounts, study.sources) | {"parameters": parameters, "adequacy": []}
    rows |= {"differences": _summed(differences), "participant_differences": differences}
    parts = _curves(study, accounts, bins, own_choices)
    for name, people in accounts.items():
        overall = next(row for row in rows["pushes"] if row["experiment"] == name)
        own = {"participant": list(people), "push": [one.push.pushes[ALL][0] for one in people.values()]}
        parts[name]["summary"] = group.headline(overall) | parts[name]["summary"]
        parts[name]["participant_summary"] = own | parts[name]["participant_summary"]
        for model in next(iter(people.values())).predicted:
            checks = adequacy.check([(one.trials, one.predicted[model]) for one in people.values()])
            rows["adequacy"] += [{"experiment": name, "model": model} | check for check in checks]
    return {
        **{
            table: stack({"experiment": name} | parts[name][table] for name in parts) for table in parts[name]
        },
        **{name: pd.DataFrame(mine) for name, mine in rows.items()},
        **compare(fits, rows["adequacy"]),
        "priors": _priors(accounts),
        "failures": study.failures,
        "left_out": study.left_out,
    }


def compare(fits: list[Row], checks: list[Row]) -> dict[str, pd.DataFrame]:
    """The participants' fits, and each observer's summed criteria, best AIC first.

    An observer is adequate if it passes every check on all participants' trials, and on most people's own.
    """
    models = list(dict.fromkeys(row["model"] for row in fits))
    names = [name for name in ("n_params", "nll", *_CRITERIA, "adequate") if name in fits[0]]
    columns = {name: np.reshape([row[name] for row in fits], (-1, len(models))) for name in names}
    criteria, ranking = [name for name in names if name in _CRITERIA], rank(models, columns["aic"])
    sums = {name: values.sum(axis=0)[ranking.index] for name, values in columns.items()}
    described, failed = sums.pop("adequate"), [row["model"] for row in checks if not row["adequate"]]
    comparison = {
        "model": ranking["model"],
        **sums,
        **{f"delta_{name}": sums[name] - sums[name].min() for name in criteria},
        **{f"delta_aic_{end}": ranking[end] for end in ("ci_low", "ci_high")},
        **{name: ranking[name] for name in ("n_participants", "n_best", "n_better")},
        "n_adequate": described,
        "adequate": ~np.isin(ranking["model"], failed) & (2 * described >= len(columns["aic"])),
    }
    deltas = {name: (columns[name] - columns[name].min(axis=1, keepdims=True)).ravel() for name in criteria}
    fits = [row | {f"delta_{name}": deltas[name][i] for name in criteria} for i, row in enumerate(fits)]
    return {"participants": pd.DataFrame(fits, columns=merged_names(fits)), "comparison": stack([comparison])}


def _summed(tests: list[Row]) -> list[Row]:
    """Each likelihood-ratio test summed over participants: does the parameter differ in any of them?"""
    rows = []
    for model, name in dict.fromkeys((test["model"], test["parameter"]) for test in tests):
        mine = [test for test in tests if (test["model"], test["parameter"]) == (model, name)]
        summed = likelihood_ratio(
            sum(test["chi_square"] for test in mine) / 2, 0, sum(test["df"] for test in mine)
        )
        rows.append({"model": model, "parameter": name, **summed, "n_participants": len(mine)})
    return rows


def _curves(
    study: CheckedStudy, accounts: Accounts, bins: Mapping[str, Bins], own_choices: pd.DataFrame | None
) -> dict[str, dict[str, Columns]]:
    """For each experiment, the columns of its curves and summaries."""
    parts: dict[str, dict[str, Columns]] = {}
    for name, people in accounts.items():
        tallies, levels = (
            {who: one.tallies for who, one in people.items()},
            next(iter(people.values())).trials.levels,
        )
        parts[name] = curve_columns(
            tallies, [one.push.selection for one in people.values()], levels, bins[name]
        )
    own = [
        pd.DataFrame(parts[name]["participant_psychometric"])
        for name in parts
        if study.given and name not in study.given
    ]
    own += [] if own_choices is None else [own_choices]
    curves = dict(iter(pd.concat(own).query(f"source == '{DATA}'").groupby("participant"))) if own else {}
    for name, people in accounts.items():
        everyone = study.experiment(name)
        rows = [_incongruence(everyone[who], people[who], bins[name], curves.get(who)) for who in people]
        each = {column: np.array([row[column] for row in rows]) for column in rows[0]}
        parts[name]["participant_summary"] |= each | {
            "outlier_range": [one.span for one in everyone.values()]
        }
        parts[name]["summary"] |= {
            "n_participants": len(rows),
            **{column: each[column].sum() for column in ("n_trials", "n_incongruent")},
            **{column: np.average(each[column], weights=each["n_trials"]) for column in _SHARES},
            "expected_from": " and ".join(sorted(set(each["expected_from"]))),
            "given": name in study.given,
        }
    return parts


def _incongruence(
    trials: Observations, account: Account, bins: Bins, own_choices: pd.DataFrame | None
) -> Row:
    """Estimates on the other side from the choice, and with a given answer how many own judgements would be.

    `own_choices` is the participant's psychometric curve from another experiment, if there is one.
    """
    p_cw, source, conditions = np.full(len(trials), np.nan), "", np.array(trials.levels)[trials.level]
    if trials.given and own_choices is not None:
        cells = pd.MultiIndex.from_arrays([conditions, bins.stimuli[bins.places(trials.stimulus)[0]]])
        p_cw, source = (
            own_choices.groupby(["condition", "stimulus"])["p_cw"].mean().reindex(cells).to_numpy(),
            "own choices",
        )
    if trials.given and np.isnan(p_cw).any():
        values = account.values.get("self-consistent") or next(iter(account.values.values()))
        p_cw, source = (
            ndtr(trials.stimulus / [values[level]["sigma"] for level in conditions]),
            "fitted noise",
        )
    return {
        "n_trials": len(trials),
        "n_incongruent": int(np.count_nonzero(~trials.congruent)),
        "incongruent_share": float(np.mean(~trials.congruent)),
        "error_rate": np.mean(1 - np.sign(trials.choice * trials.stimulus)) / 2 if trials.chose else np.nan,
        "expected_share": np.where(trials.choice > 0, 1 - p_cw, p_cw).mean(),
        "expected_from": source,
    }


def _priors(accounts: Accounts) -> pd.DataFrame:
    """Each fitted prior that is the same in all conditions."""
    blocks = []
    for experiment, people in accounts.items():
        for who, model, conditions in (
            (who, *item) for who, one in people.items() for item in one.values.items()
        ):
            names = ("prior_width", "prior_taper", "prior_width_ccw")
            priors = {tuple(v.get(name, v.get(names[0], 0.0)) for name in names) for v in conditions.values()}
            width, taper, width_ccw = priors.pop()
            if model in BUILT_IN and width and not priors:
                stimuli = np.linspace(-width_ccw, width, _PRIOR_POINTS) * 1.02 * (1 + taper)
                keys = {"experiment": experiment, "participant": who, "model": model, "stimulus": stimuli}
                blocks.append(keys | {"density": prior_density(stimuli, width, taper, width_ccw)})
    return stack(blocks) if blocks else pd.DataFrame(columns=_PRIOR_COLUMNS)
