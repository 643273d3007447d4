"""What a choice analysis found, in sentences."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from historybias.choice.participant import AT_BOUND, FIXED, NOT_IDENTIFIED
from historybias.choice.study import Study
from historybias.common.stats import ALPHA
from historybias.common.wording import counted, listed
from historybias.results import display

CLEAR_AIC = 10.0

_WRONG_ANSWERS_NOTED = 0.05


def worded(study: Study, tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    """A result's tables with its verdict and notes."""
    return {
        "verdict": _verdict(tables, study.space.difference_unit),
        "notes": _notes(study, tables),
        **tables,
    }


def _verdict(tables: Mapping[str, pd.DataFrame], unit: str) -> str:
    """The bias without a model, then the best observer, then what differs between experiments."""
    sentences = [_bias(row, unit) for row in tables["summary"].to_dict("records")]
    sentences += _ranking(tables["comparison"], tables["participants"], scored=tables["parameters"].empty)
    best = tables["comparison"]["model"].iloc[0]
    tests = tables["differences"].to_dict("records")
    # A parameter that the best observer lacks is reported for the next that has it.
    for name in dict.fromkeys(test["parameter"] for test in tests):
        mine = [test for test in tests if test["parameter"] == name]
        sentences.append(_difference(next((test for test in mine if test["model"] == best), mine[0])))
    return " ".join(sentences)


def _notes(study: Study, tables: Mapping[str, pd.DataFrame]) -> tuple[str, ...]:
    """What a reader must know before using the numbers."""
    found = []
    if len(study.failures):
        count, first = study.failures["participant"].nunique(), study.failures["reason"].iloc[0]
        found.append(f"Left out: {counted(count, 'participant')}, listed in the table of failures. {first}")
    if len(tables["parameters"]):
        found += _fit_notes(tables["participants"], tables["parameters"], bool(study.given))
    for name, samples in study.experiments().items():
        where = f" in {name}" if name else ""
        wrong = np.mean(np.concatenate([one.choice * one.stimulus < 0 for one in samples.values()]))
        if name in study.given and wrong > _WRONG_ANSWERS_NOTED:
            found.append(
                f"{wrong:.0%} of the given answers{where} name the wrong side. If they are the participants' "
                "own choices, fit them as such."
            )
        if any(sample.all_round for sample in samples.values()):
            found.append(
                f"Stimuli{where} reach the far side of the circle, where the two sides meet again. The "
                "observers know one boundary only, and explain wrong choices there as lapses or outliers."
            )
    return tuple(found)


def _bias(row: Mapping[Any, Any], unit: str) -> str:
    size, low, high = (display.number(row[name]) for name in ("near_bias", "ci_low", "ci_high"))
    start = f"In {row['experiment']}, estimates" if row["experiment"] else "Estimates"
    distance = row["nearest_distance"]
    place = f"{display.number(distance)} {unit} from the boundary" if distance else "on the boundary"
    spread = "" if np.isnan(row["ci_low"]) else f" (95% CI {low} to {high})"
    text = f"{start} of a stimulus {place} were biased by {size} {unit} toward the chosen side{spread}"
    if np.isnan(row["crossover"]):
        return f"{text}."
    return f"{text}, and the bias reversed at {display.number(row['crossover'])} {unit}."


def _ranking(comparison: pd.DataFrame, fits: pd.DataFrame, scored: bool) -> list[str]:
    best, *others = comparison.to_dict("records")
    if not others:
        done = "scored on these trials without refitting" if scored else "fitted"
        return [f"The {best['model']} observer was {done}, and no other was compared with it."]
    count = best["n_participants"]
    sentences = [
        f"The {best['model']} observer {'predicts these trials' if scored else 'fits'} best"
        + (f" overall, and for {best['n_best']:,} of {count:,} participants." if count > 1 else ".")
    ]
    aic = fits.pivot(index="participant", columns="model", values="aic")
    return sentences + [_rival(best, rival, aic) for rival in others]


def _rival(best: Mapping[Any, Any], rival: Mapping[Any, Any], aic: pd.DataFrame) -> str:
    name = f"{rival['model']} observer"
    gap = f"{'summed ' if best['n_participants'] > 1 else ''}AIC {display.number(rival['delta_aic'])} higher"
    if rival["delta_aic"] <= CLEAR_AIC:
        return f"These data cannot tell it from the {name} ({gap})."
    if "cv_nll" in best and rival["cv_nll"] < best["cv_nll"]:
        return f"The {name} ({gap}) predicts held-out trials better, though."
    if rival["delta_aic_ci_low"] > 0 or rival["n_better"] == 0:
        return f"The {name} is clearly worse ({gap})."
    leads = aic.rsub(aic[rival["model"]], axis="index")
    if len(stronger := leads.columns[(leads.min() > 0) & (leads.sum() > CLEAR_AIC)]):
        return f"The {name} is clearly worse ({gap}): the {stronger[0]} one beats it for every participant."
    better = rival["n_better"]
    return f"The {name} is worse overall ({gap}), but not reliably across people: it is better for {better}."


def _difference(test: Mapping[Any, Any]) -> str:
    p_value = display.p_statement(test["p_value"])
    figures = f"chi-square({test['df']}) = {display.number(test['chi_square'])}, {p_value}"
    subject = f"The {test['model']} observer's {test['parameter']}"
    count = test["n_participants"]
    tested = f"({counted(count, 'participant')}, {figures})"
    if test["p_value"] >= ALPHA:
        return f"{subject} shows no clear difference between the experiments {tested}."
    return (
        f"{subject} differs between the experiments{' in at least one person' if count > 1 else ''} {tested}."
    )


def _fit_notes(fits: pd.DataFrame, parameters: pd.DataFrame, given: bool) -> list[str]:
    found = []
    if given and "memory_sd" in set(parameters["parameter"][parameters["upper_bound"] == 0]):
        found.append(
            "Where the answer is given, sensory and memory noise cannot be told apart. "
            "With memory_sd fixed at 0, each sigma is the two together."
        )
    statuses = Counter(parameters["status"])
    if marked := statuses[AT_BOUND] + statuses[NOT_IDENTIFIED]:
        whose = " of all the observers" if fits["model"].nunique() > 1 else ""
        found.append(
            f"Of the {statuses.total() - statuses[FIXED]:,} fitted parameters{whose}, {marked:,} "
            f"{'are' if marked > 1 else 'is'} marked as at a bound or not identified. "
            "For those, report the interval, not the value."
        )
    rows = zip(fits["participant"], fits["model"], fits["starts_disagree"], strict=True)
    if unsure := [f"{who} ({model})" for who, model, disagree in rows if disagree]:
        named = listed(unsure, show=str)
        found.append(f"The starts disagree for participant {named}. More starts may find a better fit.")
    return found
