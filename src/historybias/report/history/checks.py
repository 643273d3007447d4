"""The sections of the history report on other analyses, the design check and the published method's fits."""

from functools import partial

from historybias.history.result import HistoryResult
from historybias.report.history import figures
from historybias.report.history.parts import estimate_columns, forest_picture, lag_column
from historybias.report.lookup import space_of
from historybias.report.page import Block, Picture, Section, Table


def sections(result: HistoryResult) -> list[Section]:
    return [_sensitivity(result), _design_check(result), _published(result)]


def _sensitivity(result: HistoryResult) -> Section:
    title, table = "Sensitivity to choices", result.sensitivity
    if table.empty:
        return Section(title, [])
    caption = (
        "The amplitudes at lag 1 under other usual choices, with 95% intervals. With no correction, and in "
        "the published method, a source can appear that is not there."
    )
    columns = {"analysis": "Analysis", "source": "Source"} | estimate_columns(result)
    picture = forest_picture(result, "sensitivity", "Other ways to analyse", table, "analysis", caption)
    return Section(
        title, [picture, Table(table, "The numbers under each choice", columns, folded=True)], folded=True
    )


def _design_check(result: HistoryResult) -> Section:
    title, table = "Design check", result.design_check
    if table.empty:
        return Section(title, [])
    reading = (
        "Observers with a known bias were simulated on this study's own stimulus sequence, with its "
        "participants' noise and stimulus-specific bias, and analysed in the same way. The table gives the "
        "share of experiments with each outcome. A true source that is seldom found means that this design "
        "could miss an effect of that size."
    )
    shares = {
        "right": "Verdict right",
        "found_stimulus": "Stimulus found",
        "found_response": "Response found",
    }
    columns = {"truth": "True source", "amplitude": estimate_columns(result)["amplitude"]}
    columns |= {name: f"{heading} (%)" for name, heading in shares.items()} | {"experiments": "Experiments"}
    percentages = table.assign(**{name: (100 * table[name]).round(1) for name in shares})
    return Section(title, [reading, Table(percentages, columns=columns)])


def _published(result: HistoryResult) -> Section:
    title, fits = "The published method's fits", result.fits
    if fits.empty:
        return Section(title, [])
    reading = (
        "An independent fit has one curve, and the joint fit has both. The overall effect above is the "
        "independent fit against the stimulus, and the other two come from the joint fit. A fit at a bound "
        "reached a limit of its amplitude or width, so the data do not fix that value."
    )
    unit = space_of(result).difference_unit
    tests = {"test": "Test", **lag_column(result.tests), "difference": f"Mean ({unit})"}
    tests |= {"ci_low": "95% CI", "t": "t", "p_value": "p", "n_participants": "Participants"}
    columns = {**lag_column(fits), "fit": "Fit", "against": "Against", "amplitude": f"Amplitude ({unit})"}
    columns |= {"width": "Width", "at_bound": "At a bound", "n_trials": "Trials"}
    previous = fits[fits["order"] == "previous"]
    blocks: list[Block] = [
        reading,
        Table(result.tests, "t-tests on participants' amplitudes, uncorrected", tests),
        Table(previous[previous["pooled"]], "Fits to all trials pooled", columns),
        Table(
            previous[~previous["pooled"]],
            "Each participant's fits",
            {"participant": "Participant"} | columns,
            folded=True,
        ),
    ]
    return Section(title, blocks + _bootstrap(result))


def _bootstrap(result: HistoryResult) -> list[Block]:
    if result.bootstrap.empty:
        return []
    caption = (
        "Amplitudes at lag 1 of surrogate participants, drawn from everyone's trials. They show spread. "
        "They are not a sample of people, so no test follows from them."
    )
    return [
        Picture(
            f"bootstrap-{fit}",
            f"Bootstrap of the {fit} fit",
            partial(figures.bootstrap, result=result, fit=fit),
            caption,
        )
        for fit in ("independent", "joint")
    ]
