"""The sections of the history report that assume no shape: curves, the model-free bias and the scatter."""

from functools import partial

from historybias.history.result import HistoryResult, nearest_effects
from historybias.history.verdict import SOURCES
from historybias.report.history import curves, figures
from historybias.report.history.parts import INTERVAL, source_names
from historybias.report.lookup import space_of
from historybias.report.page import Block, Picture, Section, Table

_CURVES = {
    "overall": "The classic curve: errors against the distance to the previous stimulus.",
    "stimulus": "The errors less the fitted pull of the previous response.",
    "response": "The errors less the fitted pull of the previous stimulus.",
}


def bias_curves(result: HistoryResult) -> Section:
    reading = (
        "Sliding means of the corrected error, with 95% bands. Rising through zero is attraction. "
        "Each dashed fit is the effect reported above. That also allows for older trials and for drift, "
        "which the sliding means do not."
    )
    alone = result.effect_curves.empty  # As in a result of format 1.
    both = Picture(
        "curves",
        "Against the previous trial",
        partial(curves.both_sources, result=result, order="previous"),
        "Sliding means with 95% bands. A bias toward either source shows in both, since they are much alike.",
        on_page=alone,
    )
    pictures = [
        Picture(
            f"curve-{label}{'-folded' * folded}",
            f"The {source} effect{', folded' * folded}",
            partial(curves.effect, result=result, source=source, folded=folded),
            _CURVES.get(source, ""),
            on_page=not folded,
        )
        for source, label in source_names(result).items()
        for folded in (False, True)
    ]
    blocks: list[Block] = [both] if alone else [reading, *pictures, both]
    return Section("Bias curves", blocks)


def free_curves(result: HistoryResult) -> Section:
    """Open where the fitted shape misfits, or was not used. Otherwise the overall curve stands for all."""
    title, nearest = "Free curves", nearest_effects(result.effects)
    if result.free_curves.empty:
        return Section(title, [])
    misfits = set(nearest.loc[nearest["misfit"], "source"])
    reading = (
        "The same analysis as the effects, with no shape assumed. Each band holds the whole curve with 95% "
        "confidence, so the pull is clear wherever it leaves zero. Dots mark the clearest distances."
    )
    pictures = [
        Picture(
            f"free-{source}",
            f"The {source} effect, free",
            partial(curves.free, result=result, source=source),
            on_page=source in misfits | {"overall"},
        )
        for source in SOURCES
    ]
    columns = {
        "source": "Source",
        "p_free": "p, any pull",
        "p_misfit": "p, against the fit",
        "misfit": "Misfits",
    }
    tests = Table(nearest[nearest["source"].isin(SOURCES)], "The free curves' tests", columns)
    return Section(
        title, [reading, *pictures, tests], folded=not misfits and result.settings["shape"] != "free"
    )


def model_free(result: HistoryResult) -> Section:
    title, table = "Model-free bias", result.model_free
    if table.empty:
        return Section(title, [])
    unit, (low, high) = space_of(result).difference_unit, table[["distance_low", "distance_high"]].iloc[0]
    where = "at any distance" if high == float("inf") else f"at distances from {low:.3g} to {high:.3g} {unit}"
    reading = (
        f"The mean corrected error toward the previous trial, {where}. It assumes no shape, but it does not "
        "tell one source from the other, and against the response it includes any drift."
    )
    columns = {
        "against": "Against",
        **({"factor": "Factor", "level": "Level"} if table["factor"].any() else {}),
    }
    numbers = Table(table, "With uncorrected p", columns | {"bias": f"Bias ({unit})"} | INTERVAL)
    return Section(title, [reading, numbers], folded=result.settings.get("bias_range") is None)


def scatter(result: HistoryResult) -> Section:
    title = "Scatter of errors"
    if result.scatter.empty:
        return Section(title, [])
    caption = (
        "The SD of errors without their biases or guesses. Points are means over participants, "
        "with 95% intervals. Grey lines, where drawn, are participants. Read a difference from the tests, "
        "which compare each participant with themselves."
    )
    sds = {"range": "Range", "sd": f"SD ({space_of(result).difference_unit})", "ci_low": "95% CI"}
    tests = {"contrast": "Ranges", "percent": "Difference (% of own SD)"} | INTERVAL
    blocks: list[Block] = [
        Picture(
            "scatter",
            "By distance to the previous stimulus",
            partial(figures.scatter, result=result),
            caption,
        ),
        Table(result.scatter, "Each range", sds),
        Table(result.scatter_tests, "Differences, corrected for their number", tests),
    ]
    return Section(title, blocks, folded=True)
