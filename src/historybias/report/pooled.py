"""The report of several studies pooled."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from historybias.common import citations
from historybias.history.studies import PooledResult
from historybias.report import style
from historybias.report.history.figures import MARKS
from historybias.report.lookup import rows
from historybias.report.page import Page, Picture, Section, Table

_LONGEST_NAME = 22
_SUMMARY = {"ci_low": "95% CI", "p_value": "p", "study_sd": "SD between studies", "n_studies": "Studies"}
_FOREST = (
    "Each square is a study, with its 95% interval, and its area shows its weight. The diamond is their "
    "mean, and its width is the mean's 95% interval."
)


def page(result: PooledResult) -> Page:
    effects, size = result.effects, _size(result)
    nearest = rows(effects, lag=1)
    pictures = [
        _picture(f"forest-{source}", f"The {source} effect", *_effect(result, source))
        for source in nearest["source"]
    ]
    columns = {"source": "Source", "amplitude": size}
    each = {"study": "Study", "lag": "Lag", **columns, "ci_low": "95% CI", "weight": "Weight"}
    sections = [
        Section(
            "Effects",
            [_FOREST, *pictures, Table(nearest, "The means, with uncorrected p", columns | _SUMMARY)],
        ),
        _scatter(result),
        Section(
            "Later lags", [Table(effects.drop(nearest.index), "", {"lag": "Lag"} | columns | _SUMMARY)], True
        ),
        Section("Each study", [Table(result.studies, "", each | {"n_participants": "Participants"})], True),
    ]
    references = [citations.HARTUNG_2001, citations.HOLM_1979, citations.PAULE_1982]
    subtitle = f"{len(result.settings['studies'])} studies"
    return Page("Serial dependence across studies", sections, subtitle, _methods(result), references)


def plot(result: PooledResult, target: style.Target) -> None:
    """A forest plot of each source, or of the first alone on an Axes."""
    sources = rows(result.effects, lag=1)["source"].tolist()
    panels = style.panels(target, len(sources))
    for place, (axes, source) in enumerate(zip(panels, sources, strict=False)):
        _forest(*_effect(result, source), axes)
        axes.set_title(source.capitalize(), fontsize="medium")
        axes.tick_params(labelleft=place == 0)


def _size(result: PooledResult) -> str:
    return f"{result.settings['measure'].capitalize()} ({result.settings['unit']})"


def _effect(result: PooledResult, source: str) -> tuple[pd.DataFrame, pd.DataFrame, str, str, str]:
    studies, summary = (rows(table, source=source, lag=1) for table in (result.studies, result.effects))
    return studies, summary, "amplitude", style.label(_size(result), 40), MARKS[source][0]


def _scatter(result: PooledResult) -> Section:
    tests = result.scatter_tests
    pictures = [
        _picture(
            f"scatter-{contrast.replace(' ', '')}",
            f"Scatter, {contrast}",
            *(rows(result.study_scatter_tests, contrast=contrast), rows(tests, contrast=contrast)),
            *("percent", "Difference in SD (%)", style.GREEN),
        )
        for contrast in tests.get("contrast", [])
    ]
    columns = {"contrast": "Ranges", "percent": "Difference (%)"} | _SUMMARY
    return Section(
        "Scatter of errors", [*pictures, Table(tests, "The means, with uncorrected p", columns)], True
    )


def _picture(
    name: str, title: str, studies: pd.DataFrame, summary: pd.DataFrame, column: str, label: str, colour: str
) -> Picture:
    longest = max(len(style.label(study, _LONGEST_NAME)) for study in ["Mean", *studies["study"]])
    draw = partial(_forest, studies, summary, column, label, colour)
    return Picture(name, title, draw, height=1.1 + 0.26 * len(studies), left=0.25 + 0.068 * longest)


def _forest(
    studies: pd.DataFrame, summary: pd.DataFrame, column: str, label: str, colour: str, axes: Axes
) -> None:
    places, last = np.arange(len(studies)), len(studies) + 0.3
    axes.hlines(places, studies["ci_low"], studies["ci_high"], color=colour, linewidth=1.2)
    axes.scatter(
        studies[column], places, 45 * studies["weight"] / studies["weight"].max(), colour, marker="s"
    )
    mean, low, high = summary[[column, "ci_low", "ci_high"]].to_numpy()[0]
    axes.fill([low, mean, high, mean], last + np.array([0, -0.3, 0, 0.3]), color=style.INK, linewidth=0)
    names = [style.label(study, _LONGEST_NAME) for study in studies["study"]]
    axes.set_yticks([*places, last], [*names, "Mean"])
    axes.tick_params(axis="y", length=0)
    axes.set(ylim=(last + 0.7, -0.6), xlabel=label)
    style.zero_line(axes, vertical=True)


def _methods(result: PooledResult) -> str:
    settings = result.settings
    if settings["scale"] == "noise":
        scale = "Each amplitude was divided by the mean SD of its study's errors."
    elif settings["measure"] == "slope":
        scale = "The effect was the slope of the bias curve at zero distance."
    else:
        scale = f"Each amplitude was taken as a share of its period, and is given in {settings['unit']}."
    return (
        f"We analysed each of {len(settings['studies'])} studies by itself, and pooled them with historybias "
        f"{result.version}. {scale} Standard errors came from the width of each study's 95% interval. Means "
        "are from a random-effects model, with the variance between studies estimated as by Paule and Mandel "
        "(1982). Their intervals and two-sided tests follow Hartung and Knapp (2001), but were never "
        "narrower than the normal interval. The effects at lag 1 were tested by the method of Holm (1979)."
    )
