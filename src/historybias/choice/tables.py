"""The participants' outcomes gathered into a result's tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import ndtr

from historybias.choice import adequacy, group
from historybias.choice.curves import ALL, DATA, Bins, curve_columns
from historybias.choice.participant import Account, Outcome
from historybias.choice.study import Study
from historybias.common.tidy import Columns, Row, merged_names, stack
from historybias.fitting.comparison import likelihood_ratio, rank
from historybias.observers.choice.estimators import prior_density
from historybias.observers.choice.models import BUILT_IN
from historybias.observers.choice.observations import Observations
from historybias.trials.table import Trials

_CRITERIA = ["aic", "bic", "cv_nll"]
_PRIOR_POINTS = 101
_PRIOR_COLUMNS = ["experiment", "participant", "model", "stimulus", "density"]
_PUSH = {"estimate": "push", "ci_low": "push_ci_low", "ci_high": "push_ci_high", "p_value": "push_p_value"}
_SMALLEST_PUSH = 0.04  # of the estimates' scatter: a smooth distortion that the fit misses can give this much


def gather(
    study: Study, outcomes: Mapping[str, Outcome], bins: Mapping[str, Bins], own_choices: pd.DataFrame | None
) -> dict[str, pd.DataFrame]:
    """Every table by its name. `own_choices` has psychometric curves from outside the study."""
    fits, parameters, differences = (
        [{"participant": who, **row} for who, outcome in outcomes.items() for row in getattr(outcome, name)]
        for name in ("fits", "parameters", "differences")
    )
    accounts = {
        name: {who: outcomes[who].accounts[name] for who in study.experiment(name)} for name in study.sources
    }
    participants, checks = pd.DataFrame(fits, columns=merged_names(fits)), _adequacy(accounts)
    for name in participants.columns.intersection(_CRITERIA):
        participants[f"delta_{name}"] = participants[name] - participants.groupby("participant")[
            name
        ].transform("min")
    tables = _curves(study, accounts, bins, own_choices)
    return (
        tables
        | _pushes(study, accounts, tables["summary"], tables["participant_summary"])
        | {
            "participants": participants,
            "parameters": pd.DataFrame(parameters),
            "comparison": compare(participants, checks),
            "adequacy": checks,
            "differences": _summed(pd.DataFrame(differences)),
            "participant_differences": pd.DataFrame(differences),
            "priors": _priors(accounts),
            "failures": study.failures,
            "left_out": study.left_out,
        }
    )


def compare(fits: pd.DataFrame, checks: pd.DataFrame) -> pd.DataFrame:
    """Each observer's summed criteria, best AIC first, and how far the participants agree.

    It is adequate if it passes every check on the trials of all participants, and on most people's own.
    """
    by_model = fits.groupby("model", sort=False)
    sums = by_model[list(fits.columns.intersection(["n_params", "nll", *_CRITERIA]))].sum()
    sums = sums.join((sums - sums.min()).filter(_CRITERIA).add_prefix("delta_"))
    ranking = rank(list(sums.index), fits["aic"].to_numpy().reshape(-1, len(sums))).set_index("model")
    table = sums.loc[ranking.index].join(ranking[["ci_low", "ci_high"]].add_prefix("delta_aic_"))
    table = table.join(ranking[["n_participants", "n_best", "n_better"]]).assign(
        n_adequate=by_model["adequate"].sum()
    )
    table["adequate"] = checks.groupby("model")["adequate"].all() & (
        2 * table["n_adequate"] >= table["n_participants"]
    )
    return table.reset_index()


def _adequacy(accounts: Mapping[str, Mapping[str, Account]]) -> pd.DataFrame:
    return pd.DataFrame(
        {"experiment": name, "model": model} | row
        for name, people in accounts.items()
        for model in next(iter(people.values())).predicted
        for row in adequacy.check(
            [one.trials for one in people.values()], [one.predicted[model] for one in people.values()]
        )
    )


def _summed(tests: pd.DataFrame) -> pd.DataFrame:
    """Each likelihood-ratio test summed over participants: does the parameter differ in any of them?"""
    return pd.DataFrame(
        {"model": model, "parameter": name}
        | likelihood_ratio(rows["chi_square"].sum() / 2, 0, rows["df"].sum())
        | {"n_participants": len(rows)}
        for (model, name), rows in (tests.groupby(["model", "parameter"], sort=False) if len(tests) else ())
    )


def _pushes(
    study: Study, accounts: Mapping[str, Mapping[str, Account]], summary: pd.DataFrame, people: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """The tables of the push and the biases, and the two summaries with the push put first."""
    each = group.with_status(
        pd.DataFrame(
            {"experiment": name, "participant": who} | row
            for name, mine in accounts.items()
            for who, account in mine.items()
            for row in account.pushes
        )
    )
    means = group.means(each)
    pushes, own = (table[table["quantity"] == "push"].drop(columns="quantity") for table in (means, each))
    overall = pushes[pushes["condition"] == ALL].filter(["experiment", *_PUSH]).rename(columns=_PUSH)
    scatter = {name: np.median([one.scatter for one in mine.values()]) for name, mine in accounts.items()}
    large = overall["push"].abs() > _SMALLEST_PUSH * overall["experiment"].map(scatter)
    overall["push_found"] = large & (overall["push_ci_low"] * overall["push_ci_high"] > 0)
    own = own.rename(columns={"estimate": "push"}).reset_index(drop=True)
    biases = means[means["quantity"] != "push"].drop(columns="condition").rename(columns={"quantity": "bias"})
    return {
        "summary": summary[["experiment"]].merge(overall).merge(summary),
        "participant_summary": own[own["condition"] == ALL]
        .filter(["experiment", "participant", "push"])
        .merge(people),
        "pushes": pushes.rename(columns={"estimate": "push"}).reset_index(drop=True),
        "participant_pushes": own,
        "contrasts": group.contrasts(
            each, {name: _factors(trials) for name, trials in study.sources.items()}
        ),
        "biases": biases.reset_index(drop=True),
    }


def _factors(trials: Trials) -> dict[str, dict[str, str]]:
    """For each factor, the level of each condition."""
    cells = trials.table.drop_duplicates("condition") if trials.factors else trials.table
    return {
        name: dict(zip(cells["condition"], cells[column], strict=True))
        for name, column in trials.factors.items()
    }


def _curves(
    study: Study,
    accounts: Mapping[str, Mapping[str, Account]],
    bins: Mapping[str, Bins],
    own_choices: pd.DataFrame | None,
) -> dict[str, pd.DataFrame]:
    parts: dict[str, dict[str, Columns]] = {}
    for name, people in accounts.items():
        tallies, levels = (
            {who: one.tallies for who, one in people.items()},
            next(iter(people.values())).trials.levels,
        )
        parts[name] = curve_columns(tallies, [one.selection for one in people.values()], levels, bins[name])
    own = [
        pd.DataFrame(parts[name]["participant_psychometric"])
        for name in parts
        if study.given and name not in study.given
    ]
    own += [] if own_choices is None else [own_choices]
    curves = dict(iter(pd.concat(own).query(f"source == '{DATA}'").groupby("participant"))) if own else {}
    for name, people in accounts.items():
        everyone = study.experiment(name)
        rows = pd.DataFrame(
            _incongruence(everyone[who], people[who], bins[name], curves.get(who)) for who in people
        )
        shares = {
            column: np.average(rows[column], weights=rows["n_trials"])
            for column in rows.filter(regex="share|rate")
        }
        parts[name]["participant_summary"] |= dict(
            rows.assign(outlier_range=[one.span for one in everyone.values()])
        )
        parts[name]["summary"] |= {
            "n_participants": len(rows),
            **{column: rows[column].sum() for column in ("n_trials", "n_incongruent")},
            **shares,
        }
        parts[name]["summary"] |= {
            "expected_from": " and ".join(sorted(set(rows["expected_from"]))),
            "given": name in study.given,
        }
    tables = next(iter(parts.values()))
    return {
        table: stack({"experiment": name} | part[table] for name, part in parts.items()) for table in tables
    }


def _incongruence(
    trials: Observations, account: Account, bins: Bins, own_choices: pd.DataFrame | None
) -> Row:
    """Estimates on the other side from the choice, and with a given answer how many own judgements would be.

    `own_choices` is the participant's psychometric curve from another experiment, if there is one.
    """
    p_cw, source, conditions = np.full(len(trials), np.nan), "", np.array(trials.levels)[trials.level]
    if trials.given and own_choices is not None:
        cells = pd.MultiIndex.from_arrays([conditions, bins.stimuli[bins.of_stimulus(trials.stimulus)]])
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


def _priors(accounts: Mapping[str, Mapping[str, Account]]) -> pd.DataFrame:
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
