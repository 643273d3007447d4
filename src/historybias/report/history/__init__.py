"""The report of a serial-dependence analysis."""

from dataclasses import replace
from functools import partial

import pandas as pd

from historybias.common.wording import counted
from historybias.history.result import DIFFERENCE, HistoryResult, nearest_effects
from historybias.history.verdict import SOURCES
from historybias.report import style
from historybias.report.history import checks, comparisons, curves, figures, methods, shapeless, time_course
from historybias.report.history.parts import (
    INTERVAL,
    SLOPE,
    difference_heading,
    estimate_columns,
    forest_picture,
    lag_column,
)
from historybias.report.lookup import rows, space_of
from historybias.report.page import Block, Page, Picture, Section, Table

_CONTROLS = {
    "next": "Next trial: the future cannot bias a report, so with independent stimuli the overall amplitude "
    "should be near zero. The split into sources need not be. When responses attract each other, the next "
    "one follows this trial's error, which looks like a pull toward the next response.",
    "shuffled": "Shuffled order: each participant's trials in random order. Every amplitude should be near "
    "zero. A clear one points to a stimulus-specific bias that is still in the errors.",
    "distant": "Distant trials: the same estimate from much later trials, which cannot pull. A bias that "
    "drifts slowly shows here as attraction to responses and repulsion from stimuli. This baseline is "
    "already subtracted from the effects.",
}


def page(result: HistoryResult) -> Page:
    """What was asked comes first. The checks that come with every analysis are folded away."""
    sections = [
        comparisons.planned(result),
        _effects(result),
        *comparisons.sections(result),
        shapeless.bias_curves(result),
        shapeless.free_curves(result),
        time_course.section(result),
        shapeless.model_free(result),
        shapeless.scatter(result),
        _stimulus_bias(result),
        _controls(result),
        *checks.sections(result),
        _decisions(result),
        _participants(result),
        _left_out(result),
    ]
    return Page("Serial dependence", sections, methods.subtitle(result), *methods.paragraph(result))


def plot(result: HistoryResult, target: style.Target) -> None:
    """The bias curves, and beside them the effects if the target is a Figure."""
    first, *others = style.panels(target, 2)
    curves.both_sources(first, result, "previous")
    first.legend(frameon=False)  # Inside the Axes, so that the user can add a title.
    for axes in others:
        figures.forest(axes, result, nearest_effects(result.effects), "source")


def _effects(result: HistoryResult) -> Section:
    nearest, space = nearest_effects(result.effects), space_of(result)
    caption = (
        "Points are amplitudes, the peak height of the bias curve, and lines are 95% intervals. Positive is "
        "attraction and negative is repulsion. The overall effect is the classic curve against the previous "
        "stimulus, whichever source causes it. The stimulus and response effects each allow for the other."
    )
    if figures.inducers(result):
        caption += " The other rows are inducers: the pull of another column's value."
    columns = {"source": "Source", **lag_column(nearest), **estimate_columns(result)}
    return Section(
        "Effects",
        [
            forest_picture(result, "effects", "The pull of each source", nearest, "source", caption),
            Table(
                nearest,
                "Effects, with uncorrected p",
                columns | ({} if space.circular else SLOPE),
            ),
            _differences(result),
            _shapes(result),
            ""
            if space.circular or result.settings["shape"] != "dog" or result.settings.get("width")
            else methods.STRAIGHT_LINE,
        ],
    )


def _differences(result: HistoryResult) -> Table:
    columns = {"test": "Test", "difference": difference_heading(result)} | INTERVAL
    return Table(rows(result.tests, test=DIFFERENCE, lag=1), "Do the sources differ?", columns)


def _shapes(result: HistoryResult) -> Table:
    space = space_of(result)
    unit = space.difference_unit
    columns = {
        "source": "Source",
        "peak_distance": f"Peak at ({unit})",
    }
    if result.settings["shape"] == "dovm":
        columns["width"] = "Width (w)"
    if space.circular:
        columns |= SLOPE
    columns |= {"n_trials": "Trials", "n_at_bound": "Fits at a bound"}
    return Table(nearest_effects(result.effects), "The curves' shapes", columns, folded=True)


def _stimulus_bias(result: HistoryResult) -> Section:
    cause = (
        "a pull toward or away from the cardinal axes" if space_of(result).circular else "central tendency"
    )
    caption = (
        f"Errors can depend on the stimulus itself, as in {cause}, and that can pass for a history bias. "
    )
    if result.settings.get("correct") == "none":
        caption += "This analysis did not correct for it, so the two curves are the same."
    else:
        caption += "Each participant's own bias is fitted and removed, after which the curve should be flat."
    draw = partial(curves.stimulus_bias, result=result)
    picture = Picture("stimulus-bias", "Mean error by stimulus", draw, f"{caption} Bands are 95% intervals.")
    return Section("Stimulus-specific bias", [picture], folded=True)


def _controls(result: HistoryResult) -> Section:
    controls = result.controls
    blocks: list[Block] = [_CONTROLS[name] for name in controls["control"].unique()]
    blocks += [
        Picture(
            f"control-{order}",
            title,
            partial(curves.both_sources, result=result, order=order),
            "Sliding means of the corrected error, with 95% bands.",
        )
        for order, title in {"next": "Against the next trial", "shuffled": "In shuffled order"}.items()
    ]
    columns = {"control": "Control", "source": "Source"} | estimate_columns(result)
    blocks += [
        replace(forest_picture(result, "controls", "The controls", controls, "control", ""), on_page=False),
        Table(controls, "The controls' amplitudes, with uncorrected p", columns),
    ]
    return Section("Controls", blocks, folded=True)


def _decisions(result: HistoryResult) -> Section:
    columns = {"decision": "Decision", "applies": "Applies"}
    reading = "The methods paragraph says what follows from each one that applies."
    blocks: list[Block] = [reading, Table(result.decisions, columns=columns)] if len(result.decisions) else []
    return Section("What the method decided from the data", blocks, folded=True)


def _participants(result: HistoryResult) -> Section:
    unit = space_of(result).difference_unit
    caption = (
        "Each point is one participant's amplitude at lag 1, and the black line is the group's. One person's "
        "estimate is noisy, so the points spread more than the people differ. Thin lines, where drawn, are "
        "95% intervals."
    )
    picture = Picture(
        "participants", "Each participant", partial(figures.participants, result=result), caption
    )
    columns = {"participant": "Participant"}
    for source in SOURCES:
        columns |= {source: f"{source.capitalize()} ({unit})", f"{source}_ci_low": "95% CI"}
    quality = {"participant": "Participant", "n_trials": "Trials", "n_analysed": "Analysed"}
    quality |= {"error_sd": f"Error SD ({unit})", "guess_rate": "Guess rate", "note": "Note"}
    return Section(
        "Participants",
        [
            picture,
            Table(_amplitudes_by_participant(result), "Each participant's amplitudes", columns),
            Table(_without_blank_columns(result.quality), "Each participant's data", quality, folded=True),
        ],
        folded=True,
    )


def _amplitudes_by_participant(result: HistoryResult) -> pd.DataFrame:
    table = nearest_effects(result.participants).set_index("participant")
    parts = [
        table[table["source"] == source]
        .filter(["amplitude", "ci_low", "ci_high"])
        .add_prefix(f"{source}_")
        .rename(columns={f"{source}_amplitude": source})
        for source in SOURCES
    ]
    return _without_blank_columns(pd.concat(parts, axis="columns").reset_index())


def _without_blank_columns(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table.notna() & table.ne("")).any()]


def _left_out(result: HistoryResult) -> Section:
    total = counted(result.left_out["rows"].sum(), "row")
    sentence = f"The analysis left out {total}, each counted under the first reason that applies."
    blocks: list[Block] = [sentence, Table(result.left_out)] if len(result.left_out) else ["None."]
    return Section("Rows left out", blocks, folded=True)
