"""The command `historybias analyze`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from historybias.cli.finish import finish
from historybias.cli.reading import ReadOptions

_ANALYSIS = Parameter(group=Group("Analysis", sort_key=10))
_PUBLISHED = Parameter(group=Group("Only with --method sheehan2023", sort_key=11))


def analyze(
    *sources: Annotated[Path, Parameter(required=True)],
    read: ReadOptions,
    out: Annotated[Path, _ANALYSIS] = Path("out"),
    lags: Annotated[int, _ANALYSIS] = 1,
    method: Annotated[Literal["robust", "sheehan2023"], _ANALYSIS] = "robust",
    by: Annotated[Literal["current", "previous", "transition"], _ANALYSIS] = "current",
    inducer_lag: Annotated[int, _ANALYSIS] = 0,
    sensitivity: Annotated[bool | None, _ANALYSIS] = None,
    check_design: Annotated[bool, _ANALYSIS, Parameter(negative=())] = False,
    seed: Annotated[int | None, _ANALYSIS] = None,
    workers: Annotated[int | None, _ANALYSIS] = None,
    scheduler: Annotated[str | None, _ANALYSIS] = None,
    harmonics: Annotated[int, _PUBLISHED] = 6,
    shape: Annotated[Literal["dovm", "dog"], _PUBLISHED] = "dovm",
    correct: Annotated[Literal["errors", "responses", "none"], _PUBLISHED] = "errors",
    trim: Annotated[Literal["sd", "iqr"] | None, _PUBLISHED] = None,
    bootstrap: Annotated[int, _PUBLISHED] = 0,
) -> None:
    """Find whether the previous stimulus or response biased the reports, and write a report.

    Parameters
    ----------
    sources
        Files, folders or patterns that hold the trials.
    out
        The folder for report.html, result.json, the tables and the figures.
    lags
        Analyse each earlier trial up to this many back.
    method
        Our robust estimator, or the analysis of Sheehan and Serences (2023).
    by
        Whose condition groups a trial: its own, the earlier trial's, or the pair.
    inducer_lag
        Take the inducers from this many trials back. 0 is the same trial.
    sensitivity
        Repeat the headline effect under other usual choices. On for the robust method.
    check_design
        Simulate known biases on this study's own sequence, and count how often the verdict is right.
    seed
        Fixes everything random. Without it, one is drawn and recorded.
    workers
        How many cores the design check may use. All, unless given.
    scheduler
        The address of a Dask scheduler whose workers run the design check.
    harmonics
        The number of harmonics in each participant's stimulus-specific bias.
    shape
        The curve: the derivative of a von Mises, or of a Gaussian.
    correct
        Remove the stimulus-specific bias from the errors, from the responses too, or not at all.
    trim
        Leave out errors beyond 3 SD, or 1.5 interquartile ranges outside the quartiles.
    bootstrap
        The number of surrogate participants to fit.
    """
    from historybias.common import parallel
    from historybias.history import analysis
    from historybias.history.result import HistoryResult

    HistoryResult.check_folder(out, sources)
    with parallel.cluster(scheduler):
        result = analysis.analyze(
            read.read(sources),
            lags=lags,
            method=method,
            seed=seed,
            by=by,
            inducer_lag=inducer_lag,
            sensitivity=method == "robust" if sensitivity is None else sensitivity,
            check_design=check_design,
            workers=workers,
            harmonics=harmonics,
            shape=shape,
            correct=correct,
            trim=trim,
            bootstrap=bootstrap,
        )
    finish(result, out, sources)
