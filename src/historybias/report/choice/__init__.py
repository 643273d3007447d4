"""The report of a choice analysis."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from historybias.choice.result import MARKS, ChoiceResult
from historybias.common.wording import counted
from historybias.fitting.profiles import NOT_IDENTIFIED
from historybias.report import style
from historybias.report.choice import figures, methods
from historybias.report.choice.figures import MOST_LINES
from historybias.report.lookup import rows, space_of
from historybias.report.page import Block, Page, Picture, Section, Table

_MOST_LEVELS = 6
_CRITERIA = {
    "nll": "NLL",
    "delta_aic": "\N{GREEK CAPITAL LETTER DELTA}AIC",
    "delta_bic": "\N{GREEK CAPITAL LETTER DELTA}BIC",
    "delta_cv_nll": "\N{GREEK CAPITAL LETTER DELTA} held-out NLL",
}
_TEST = {"model": "Observer", "parameter": "", "chi_square": "Chi-square", "df": "df", "p_value": "p"}


def page(result: ChoiceResult) -> Page:
    sections = [
        _push(result),
        _adequacy(result),
        _comparison(result),
        _curves(result),
        _distributions(result),
        _differences(result),
        _parameters(result),
        _priors(result),
        _without_a_model(result),
        _participants(result),
        Section("Left out", [_table(result.failures, "Participants"), _table(result.left_out, "Rows")]),
    ]
    people, trials = result.comparison["n_participants"].iloc[0], result.summary["n_trials"].sum()
    subtitle = f"{counted(people, 'participant')}, {counted(trials, 'trial')}"
    return Page("Choice-induced bias", sections, subtitle, *methods.paragraph(result))


def plot(result: ChoiceResult, target: style.Target) -> None:
    """The first experiment's bias curves with the best observer, and on a Figure what selection gives."""
    bias, *others = style.panels(target, 2)
    experiment, model = result.summary["experiment"].iloc[0], result.comparison["model"].iloc[0]
    curves = rows(result.bias_curves, experiment=experiment)
    figures.bias(bias, result, curves, model)
    for axes in others:
        if "selection" in curves:
            figures.selection(axes, result, curves)
        else:
            figures.psychometric(axes, result, rows(result.psychometric, experiment=experiment), model)


def _push(result: ChoiceResult) -> Section:
    if result.pushes.empty:
        return Section("The push", [])
    blocks: list[Block] = [
        "The raw bias is the error toward the chosen side on correct trials. Some of it is only selection: a "
        "clockwise choice is made when the stimulus happened to look clockwise. The push is the rest. It "
        "shows a gap in the estimates at the boundary, and the observers below are accounts of what made "
        "that gap."
    ]
    for number, experiment in enumerate(result.summary["experiment"], 1):
        raw = partial(
            figures.selection, result=result, curves=rows(result.bias_curves, experiment=experiment)
        )
        push = partial(figures.push, result=result, experiment=experiment)
        blocks += [
            Picture(f"selection-{number}", _title(experiment, "Raw bias"), raw, "Dashed lines have no push."),
            Picture(f"push-{number}", _title(experiment, "Push"), push, "Grey dots are participants."),
        ]
    lead, test = _lead(result), {"ci_low": "", "p_value": "p", "n_participants": "Participants"}
    contrast = {"factor": "", "second": "Level", "first": "Minus", "difference": ""} | test
    each = {"participant": "", "condition": "", "push": "", "standard_error": "", "status": ""}
    return Section(
        "The push",
        [
            *blocks,
            Table(result.pushes, "The push in each condition", lead | {"condition": "", "push": ""} | test),
            Table(result.contrasts, "Contrasts, with p corrected for their number", lead | contrast),
            Table(
                result.biases,
                "Other biases",
                lead | {"bias": "", "estimate": ""} | test,
                not result.settings["biases"],
            ),
            Table(result.participant_pushes, "Each participant's push", lead | each, folded=True),
        ],
    )


def _adequacy(result: ChoiceResult) -> Section:
    if result.adequacy.empty:
        return Section("Adequacy", [])
    checks = {"model": "Observer", "check": "", "miss": "", "tolerance": "", "adequate": "Passes"}
    failed = result.adequacy[~result.adequacy["adequate"]]
    summary = {"model": "Observer", "adequate": "Describes the data", "n_adequate": "Participants described"}
    return Section(
        "Does any observer describe the data?",
        [
            "A miss is roughly the share of trials that an observer gets wrong, beyond chance. An observer "
            "describes the data if no miss is clearly over its tolerance, both for all participants together "
            "and for at least half of them alone.",
            Table(result.comparison, "", summary),
            Table(
                failed,
                "Where they miss",
                _lead(result) | {"model": "Observer", "check": "", "miss": "", "worst": "At worst"},
            ),
            Table(
                result.participants[~result.participants["adequate"]],
                "Participants whom they miss",
                {"participant": "", "model": "Observer", "misses": "In the"},
                folded=True,
            ),
            Table(result.adequacy, "Every check", _lead(result) | checks, folded=True),
        ],
    )


def _curves(result: ChoiceResult) -> Section:
    blocks: list[Block] = [
        "Points are the data, averaged across participants, with 95% intervals if there are three or more. "
        "Lines are the observer."
    ]
    for number, (experiment, given) in enumerate(result.summary[["experiment", "given"]].to_numpy(), 1):
        kinds: list[tuple[str, Callable[..., None], pd.DataFrame]] = [
            ("bias", figures.bias, result.bias_curves)
        ]
        if not given and experiment in set(result.psychometric["experiment"]):
            kinds.append(("choices", figures.psychometric, result.psychometric))
        for index, model in enumerate(result.settings["model"], 1):
            for kind, draw, table in kinds:
                panel = partial(draw, result=result, curves=rows(table, experiment=experiment), model=model)
                title = _title(experiment, f"{kind.capitalize()}: {model}")
                blocks.append(Picture(f"{kind}-{number}-{index}", title, panel))
    return Section("The data and each observer", blocks)


def _distributions(result: ChoiceResult) -> Section:
    blocks: list[Block] = [
        f"All participants' estimates, turned so that {figures.side(result)} is positive. A condition's "
        "correct and incorrect trials together have an area of one."
    ]
    for number, experiment in enumerate(result.summary["experiment"], 1):
        table = rows(result.distributions, experiment=experiment)
        for index, level in enumerate(table["condition"].unique()[:_MOST_LEVELS], 1):
            for correct, name in ((True, "correct"), (False, "incorrect")):
                densities = rows(table, condition=level, correct=correct)
                if densities["density"].any():
                    title = f"{name.capitalize()} trials{f', condition {level}' if level else ''}"
                    panel = partial(figures.distribution, result=result, densities=densities)
                    file = f"estimates-{number}-{name}-{index}"
                    blocks.append(Picture(file, _title(experiment, title), panel, left=0.75))
    return Section("Distributions of estimates", blocks)


def _comparison(result: ChoiceResult) -> Section:
    named = {"model": "Observer", "n_params": "Parameters", **_CRITERIA}
    starts = {"starts_at_best": "Starts at the best", "starts_disagree": "Starts disagree"}
    if len(result.comparison) == 1:
        columns = {"participant": "", "n_trials": "Trials", "nll": "NLL", "aic": "AIC", "bic": "BIC"}
        return Section("Fit", [Table(result.participants, "", columns | {"cv_nll": "Held-out NLL"} | starts)])
    people = min(result.comparison["n_participants"].iloc[0], 2 * MOST_LINES)
    panel = partial(figures.comparison, result=result)
    summed = named | {"delta_aic_ci_low": "95% CI of \N{GREEK CAPITAL LETTER DELTA}AIC", "n_best": "Best for"}
    return Section(
        "Comparison",
        [
            "Lower is better, and each difference is from the best observer. A sum can rest on one person, "
            "so its interval comes from the spread across participants.",
            Table(result.comparison, "Summed over participants", summed),
            Picture(
                "comparison", "Each participant's best observer", panel, height=1.4 + 0.2 * people, left=0.9
            ),
            Table(result.participants, "Each participant", {"participant": ""} | named | starts, folded=True),
        ],
    )


def _differences(result: ChoiceResult) -> Section:
    return Section(
        f"Differences between {'experiments' if len(result.summary) > 1 else 'conditions'}",
        [
            Table(result.differences, "Does the parameter differ in anyone?", _TEST),
            Table(result.participant_differences, "Each participant", {"participant": ""} | _TEST),
        ],
    )


def _parameters(result: ChoiceResult) -> Section:
    if result.parameters.empty:
        return Section("Parameters", [])
    blocks: list[Block] = [f"Noise, widths and scales are in {space_of(result).difference_unit}. {MARKS}"]
    shown = ["participant", "parameter", "experiment", "estimate", "ci_low", "ci_high", "status"]
    for model in result.settings["model"]:
        marked = result.marked(model)
        blocks.append(
            Table(marked, f"The {model} observer", {name: _heading(name) for name in marked.columns})
        )
        blocks.append(_table(rows(result.parameters, model=model)[shown], f"Intervals: {model}", folded=True))
    return Section("Parameters", blocks, folded=True)


def _priors(result: ChoiceResult) -> Section:
    if result.priors.empty or result.parameters.empty:
        return Section("Fitted priors", [])
    blocks: list[Block] = [
        f"A line for each participant, up to {MOST_LINES}. It is dashed where the data leave its width or "
        "its taper open."
    ]
    unsure = rows(result.parameters, status=NOT_IDENTIFIED)
    unsure = unsure[unsure["parameter"].isin(["prior_width", "prior_taper"])]
    for index, (_, curves) in enumerate(result.priors.groupby(["experiment", "model"], sort=False), 1):
        experiment, model = curves.iloc[0][["experiment", "model"]]
        mine = rows(unsure[unsure["experiment"].isin(["", experiment])], model=model)
        panel = partial(figures.priors, result=result, curves=curves, unsure=set(mine["participant"]))
        blocks.append(Picture(f"priors-{index}", _title(experiment, f"Prior: {model}"), panel, left=0.75))
    return Section("Fitted priors", blocks, folded=True)


def _without_a_model(result: ChoiceResult) -> Section:
    curve = {
        "near_bias": "Raw bias",
        "ci_low": "",
        "selection_bias": "With no push",
        "crossover": "Crossover",
    }
    shares = {"n_trials": "Trials", "n_incongruent": "Incongruent", "incongruent_share": "Share"}
    if not result.summary["given"].all():
        shares["error_rate"] = "Error rate"
    text = (
        "The bias is that of the stimuli nearest the boundary, averaged over conditions. A "
        "crossover is where the data show it to reverse. An incongruent estimate lies on the other side from "
        "the choice."
    )
    if result.settings["given"]:
        shares |= {"expected_share": "Expected share", "expected_from": "From"}
        text += (
            " The expected share is how often observers who judged for themselves would have disagreed "
            "with the given answer. It comes from their own choices in another experiment, or else from the "
            "fitted noise, which includes memory noise."
        )
    lead = _lead(result)
    return Section(
        "Raw bias and incongruent trials",
        [
            text,
            Table(result.summary, "Bias", lead | curve),
            Table(result.summary, "Incongruent trials", lead | shares),
            Table(
                result.participant_summary,
                "Each participant",
                lead | {"participant": ""} | curve | shares,
                True,
            ),
            Table(
                result.crossovers,
                "By condition and observer",
                lead | {"source": "", "condition": ""} | curve,
                True,
            ),
        ],
        folded=True,
    )


def _participants(result: ChoiceResult) -> Section:
    people = result.participant_summary[["experiment", "participant"]].head(MOST_LINES)
    blocks: list[Block] = [
        f"The bias curves of up to {MOST_LINES} participants, each with their best observer."
    ]
    for index, (experiment, who) in enumerate(people.to_numpy(), 1):
        model = rows(result.participants, participant=who).sort_values("aic")["model"].iloc[0]
        curves = rows(result.participant_bias_curves, experiment=experiment, participant=who)
        panel = partial(figures.bias, result=result, curves=curves, model=model)
        blocks.append(
            Picture(f"participant-{index}", _title(experiment, f"Participant {who}: {model}"), panel)
        )
    return Section("Each participant", blocks if len(people) > 1 else [], folded=True)


def _table(frame: pd.DataFrame, caption: str, folded: bool = False) -> Table:
    """A table without its column of experiments if that is blank."""
    blank = (frame["experiment"] == "").all()
    return Table(frame.drop(columns="experiment") if blank else frame, caption, folded=folded)


def _lead(result: ChoiceResult) -> dict[str, str]:
    return {"experiment": ""} if len(result.summary) > 1 else {}


def _heading(parameter: str) -> str:
    return parameter.removeprefix("prior_").removeprefix("gamma_").replace("_sd", "").replace("_", " ")


def _title(experiment: str, title: str) -> str:
    return f"{title} ({experiment})" if experiment else title
