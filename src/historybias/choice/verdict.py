"""What a choice analysis found, in sentences."""

from collections import Counter
from collections.abc import Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from historybias.choice.adequacy import side_name
from historybias.choice.checks import all_round, scale
from historybias.choice.curves import ALL
from historybias.choice.study import CheckedStudy
from historybias.common.stats import ALPHA, FEWEST_PARTICIPANTS, holm
from historybias.common.tidy import Row
from historybias.common.wording import counted, listed
from historybias.fitting.profiles import AT_BOUND, FIXED, NOT_IDENTIFIED
from historybias.observers.choice import biases
from historybias.observers.choice.observations import Observations
from historybias.results import display

CLEAR_AIC = 10.0

Tables = Mapping[str, pd.DataFrame]

_WRONG_ANSWERS_NOTED, _COMPRESSION_NOTED = 0.05, 0.2

_BIASES = {
    biases.SIDE: ("clockwise", "counter-clockwise"),
    biases.PREVIOUS_CHOICE: ("toward the previous choice", "away from the previous choice"),
    biases.PREVIOUS_ESTIMATE: ("toward the previous estimate", "away from the previous estimate"),
}


def verdict(study: CheckedStudy, tables: Tables) -> str:
    """The push, what changes it, the other biases, the observers, and their parameters that differ."""
    unit, summary = study.space.difference_unit, tables["summary"]
    sentences = []
    for row in _records(summary):
        sentences += _push(row, next(iter(study.experiment(row["experiment"]).values())), unit)
    sentences += _contrasts(tables["contrasts"], unit) + _biases(tables["biases"], study.biases, unit)
    sentences += ranking(tables, pushed=any(summary["push_found"] & (summary["push"] > 0)))
    best, tests = tables["comparison"]["model"].iloc[0], _records(tables["differences"])
    # A parameter that the best observer lacks is reported for the next that has it.
    for name in dict.fromkeys(test["parameter"] for test in tests):
        mine = [test for test in tests if test["parameter"] == name]
        test = next((test for test in mine if test["model"] == best), mine[0])
        sentences.append(_difference(test, "experiments" if len(summary) > 1 else "conditions"))
    return " ".join(sentences)


def notes(study: CheckedStudy, tables: Tables) -> tuple[str, ...]:
    """What a reader must know before using the numbers."""
    found = []
    if len(study.failures):
        count, first = study.failures["participant"].nunique(), study.failures["reason"].iloc[0]
        found.append(f"Left out: {counted(count, 'participant')}, listed in the table of failures. {first}")
    overall = [row for row in _records(tables["participant_pushes"]) if row["condition"] == ALL]
    odd = [
        f"{row['participant']} ({row['status']}, {display.number(row['push'])})"
        for row in overall
        if row["status"] != "measured"
    ]
    if odd:
        found.append(f"The group's push leaves out participant {listed(odd, show=str)}.")
    sizes = Counter(row["experiment"] for row in overall if row["status"] == "measured")
    if min(sizes.values()) < FEWEST_PARTICIPANTS:
        found.append(
            f"With fewer than {FEWEST_PARTICIPANTS} participants, the interval of the push comes from their "
            "trials. It is about these people only."
        )
    for name in study.sources:
        found += _design_notes(
            study, list(study.experiment(name).values()), tables, f" in {name}" if name else ""
        )
    if len(tables["parameters"]):
        found += _fit_notes(tables["participants"], tables["parameters"], bool(study.given))
    return tuple(found)


def _push(row: Mapping[Any, Any], trials: Observations, unit: str) -> list[str]:
    start = f"In {row['experiment']}, estimates" if row["experiment"] else "Estimates"
    figures = display.estimate(
        {key.removeprefix("push_"): row[key] for key in row if "push" in key}, unit, "push"
    )
    toward, away = f"toward {side_name(trials)}", f"away from {side_name(trials)}"
    if not (trials.choice.any() or trials.feedback.any()):
        toward, away = "away from the boundary", "toward the boundary"
    beyond = f"beyond what {'selection' if trials.chose else 'a smooth distortion'} explains"
    push = f"{start} were pushed {toward if row['push'] > 0 else away}, {beyond} ({figures})."
    if not row["push_found"]:
        push = f"{start} show no clear push {toward}, {beyond} ({figures})."
    distance, decimals = row["nearest_distance"], display.decimals_for(abs(row["near_bias"]))
    place = f"{display.number(distance)} {unit} from the boundary" if distance else "on the boundary"
    raw, selection = (display.number(row[name], decimals) for name in ("near_bias", "selection_bias"))
    sentences = [push, f"The raw bias {place} was {raw} {unit}, and would be {selection} with no push."]
    if row["push_found"] and not np.isnan(row["crossover"]):
        sentences.append(f"It reversed at {display.number(row['crossover'])} {unit} from the boundary.")
    return sentences


def _contrasts(contrasts: pd.DataFrame, unit: str) -> list[str]:
    """For each factor, its clearest contrast."""
    sentences = []
    for (experiment, factor), mine in groupby(_records(contrasts), itemgetter("experiment", "factor")):
        start, rows = f"In {experiment}, the push" if experiment else "The push", list(mine)
        row = max(rows, key=lambda row: abs(row["difference"]) / (row["ci_high"] - row["ci_low"]))
        figures = f"{row['second']} minus {row['first']}: {display.estimate(row, unit, 'difference')}"
        if row["p_value"] < ALPHA:
            sentences.append(f"{start} differed by {factor} ({'most clearly ' * (len(rows) > 1)}{figures}).")
        else:
            sentences.append(
                f"{start} did not clearly differ by {factor}{f' ({figures})' * (len(rows) == 1)}."
            )
    return sentences


def _biases(table: pd.DataFrame, asked: list[str], unit: str) -> list[str]:
    rows = [row for row in _records(table) if row["bias"] in asked and row["bias"] in _BIASES]
    sentences = []
    for row, p_value in zip(rows, holm(np.array([row["p_value"] for row in rows])), strict=True):
        row["p_value"] = p_value
        start = f"In {row['experiment']}, judgements" if row["experiment"] else "Judgements"
        ways, figures = _BIASES[row["bias"]], display.estimate(row, unit, "estimate")
        found = (
            f"were biased {ways[row['estimate'] < 0]}"
            if row["p_value"] < ALPHA
            else f"showed no clear bias {ways[0]}"
        )
        sentences.append(f"{start} {found} ({figures}).")
    return sentences


def ranking(tables: Tables, pushed: bool) -> list[str]:
    """Which observer fits best, if any describes the data, and how the others fare."""
    comparison, scored = tables["comparison"], tables["parameters"].empty
    best, *others = _records(comparison)
    name, count = f"{best['model']} observer", best["n_participants"]
    if not others:
        done = ", scored on these trials without refitting," if scored else ""
        fares = (
            "describes the data" if best["adequate"] else f"does not describe the data: {_miss(best, tables)}"
        )
        return [f"The {name}{done} {fares}. No other was compared with it."]
    if not comparison["adequate"].any():
        return [
            "None of these observers describes the data.",
            f"The {name} comes closest, but {_miss(best, tables)}.",
        ]
    people = f" overall, and for {best['n_best']:,} of {count:,} participants" if count > 1 else ""
    sentences = [f"The {name} {'predicts these trials' if scored else 'fits'} best{people}."]
    if best["adequate"]:
        sentences.append("It describes the data.")
    else:
        adequate = " and the ".join(comparison["model"][comparison["adequate"]])
        sentences.append(
            f"Unlike the {adequate} observer it does not describe the data: {_miss(best, tables)}."
        )
    if not pushed and best["model"] != "unconditioned":
        return [
            *sentences,
            "With no push away from the boundary, that is no evidence about the choice: a plain "
            "stimulus-specific bias can give such a win.",
        ]
    aic = tables["participants"].pivot(index="participant", columns="model", values="aic")
    return sentences + [_rival(best, rival, aic) for rival in others]


def _miss(observer: Mapping[Any, Any], tables: Tables) -> str:
    checks, fits = (
        table[table["model"] == observer["model"]] for table in (tables["adequacy"], tables["participants"])
    )
    failed = checks[~checks["adequate"]]
    if failed.empty:
        misses = fits["misses"][~fits["adequate"]]
        commonest = misses.str.split(", ").explode().mode()[0]
        return f"it misses {len(misses):,} of the {len(fits):,} participants, most often in the {commonest}"
    row = failed.iloc[(failed["miss"] / failed["tolerance"]).argmax()]
    place = f" in {row['experiment']}" if row["experiment"] else ""
    size = f"{row['miss']:.1%} of trials, where {row['tolerance']:.1%} would pass"
    return f"it misses the {row['check']}{place} by {size} (at worst, {row['worst']})"


def _rival(best: Mapping[Any, Any], rival: Mapping[Any, Any], aic: pd.DataFrame) -> str:
    name = f"{rival['model']} observer"
    gap = f"{'summed ' if best['n_participants'] > 1 else ''}AIC {display.number(rival['delta_aic'])} higher"
    if rival["delta_aic"] <= CLEAR_AIC:
        return f"These data cannot tell it from the {name} ({gap})."
    if "cv_nll" in best and rival["cv_nll"] < best["cv_nll"]:
        return f"The {name} ({gap}) predicts held-out trials better, though."
    if rival["delta_aic_ci_low"] > 0 or rival["n_better"] == 0:
        each = ", and higher for every participant" if rival["delta_aic_ci_low"] <= 0 else ""
        return f"The {name} is clearly worse ({gap}{each})."
    leads = aic.rsub(aic[rival["model"]], axis="index")
    if len(stronger := leads.columns[(leads.min() > 0) & (leads.sum() > CLEAR_AIC)]):
        return f"The {name} is clearly worse ({gap}): the {stronger[0]} one beats it for every participant."
    better = rival["n_better"]
    return f"The {name} is worse overall ({gap}), but not reliably across people: it is better for {better}."


def _difference(test: Mapping[Any, Any], between: str) -> str:
    p_value = display.p_statement(test["p_value"])
    figures = f"chi-square({test['df']}) = {display.number(test['chi_square'])}, {p_value}"
    subject = f"The {test['model']} observer's {test['parameter']}"
    count = test["n_participants"]
    tested = f"({counted(count, 'participant')}, {figures})"
    if test["p_value"] >= ALPHA:
        return f"{subject} shows no clear difference between the {between} {tested}."
    return (
        f"{subject} differs between the {between}{' in at least one person' if count > 1 else ''} {tested}."
    )


def _design_notes(study: CheckedStudy, people: list[Observations], tables: Tables, where: str) -> list[str]:
    first, found = people[0], []
    wrong = np.concatenate([~trials.correct for trials in people])
    crossed = np.concatenate([~trials.congruent for trials in people])[wrong]
    if not first.choice.any():
        found.append(
            f"No choices were named{where}, so the push is measured from the estimates alone. Any sharp bias "
            "at the boundary counts as one, whatever its cause."
        )
    if first.kept == "correct":
        found.append(
            f"Only correct trials were kept{where}. The fits allow for that, but lose much precision."
        )
    if first.given and wrong.mean() > _WRONG_ANSWERS_NOTED:
        found.append(
            f"{wrong.mean():.0%} of the given answers{where} name the wrong side. If they are the "
            "participants' own choices, fit them as such."
        )
    missed = not tables["comparison"]["adequate"].any()
    if first.chose and not first.feedback.any() and missed and 2 * crossed.sum() > len(crossed):
        found.append(
            f"After a wrong choice{where}, {crossed.mean():.0%} of estimates lie on the other side. If "
            "participants were told the true side, name that column with feedback= (--feedback), since "
            "the push is wrong without it."
        )
    if (smallest := min(map(scale, people))) < _COMPRESSION_NOTED:
        found.append(
            f"Some participants' estimates{where} are only {smallest:.2g} times as far from the boundary as "
            "the stimuli. That was taken as compression. If they are in another unit, convert them."
        )
    if any(all_round(trials, study.space) for trials in people):
        found.append(
            f"Stimuli{where} reach the far side of the circle, where the two sides meet again. The "
            "observers know one boundary only, and explain wrong choices there as lapses or outliers."
        )
    return found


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


def _records(table: pd.DataFrame) -> list[Row]:
    """Many times quicker than `to_dict`."""
    return [dict(zip(table.columns, row, strict=True)) for row in table.to_numpy(dtype=object)]
