"""The command `historybias choice`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from historybias.cli.finish import finish
from historybias.cli.reading import ReadOptions
from historybias.common.errors import InputError

if TYPE_CHECKING:
    from historybias.trials.table import Trials

_FIT = Parameter(group=Group("Fitting", sort_key=10), negative=())
_SEVERAL = Parameter(group=Group("Several experiments", sort_key=11), negative=())
_Model = Literal["self-consistent", "unconditioned", "readout"]

_SCORED_FOLDER = "scored"


def choice(
    *sources: Annotated[Path, Parameter(required=True)],
    read: ReadOptions,
    out: Annotated[Path, _FIT] = Path("out"),
    model: Annotated[tuple[_Model, ...], _FIT] = (),
    given: Annotated[bool, _FIT] = False,
    parameters: Annotated[tuple[str, ...], _FIT] = (),
    preprint: Annotated[bool, _FIT] = False,
    congruent_only: Annotated[bool, _FIT] = False,
    starts: Annotated[int, _FIT] = 20,
    folds: Annotated[int | None, _FIT] = None,
    seed: Annotated[int, _FIT] = 0,
    workers: Annotated[int | None, _FIT] = None,
    scheduler: Annotated[str | None, _FIT] = None,
    joint: Annotated[bool, _SEVERAL] = False,
    given_in: Annotated[tuple[str, ...], _SEVERAL] = (),
    shared: Annotated[tuple[str, ...], _SEVERAL] = (),
    differs: Annotated[tuple[str, ...], _SEVERAL] = (),
    score: Annotated[Path | None, _SEVERAL] = None,
    score_given: Annotated[bool, _SEVERAL] = False,
) -> None:
    """Fit and compare observers of the bias that a choice leaves on an estimate, and write a report.

    Name the choices with --choice, and the noise level, if there is one, with --condition.

    Parameters
    ----------
    sources
        Files, folders or patterns that hold the trials.
    out
        The folder for report.html, result.json, the tables and the figures.
    model
        An observer to fit. Repeat the option for several. All three, unless given.
    given
        The choice column holds an answer that participants were given.
    parameters
        Fix a parameter, as in motor_sd=2, or bound it, as in prior_width=10:80. Repeat for several.
    preprint
        Fit the form of Luu and Stocker's preprint: a lapse and a guess rate, and fixed, small motor noise.
    congruent_only
        Leave out estimates that contradict their choice, and condition the likelihood on that.
    starts
        The number of starting points of each fit.
    folds
        The folds of the cross-validated likelihood, or 0 for none. 5 if observers are compared.
    seed
        Draws the starts and the folds.
    workers
        How many cores to use. All, if the work is worth it.
    scheduler
        The address of a Dask scheduler whose workers fit the participants.
    joint
        Take each source as an experiment, named as its file or folder without the extension.
    given_in
        With --joint, an experiment in which the answer was given. Repeat the option for several.
    shared
        With --joint, a parameter with one value for all experiments, or all. Repeat the option for several.
    differs
        With --joint, a parameter to test for a difference between experiments. Repeat the option for several.
    score
        Other trials of the same participants to predict with the fit. That report goes to scored/ in --out.
    score_given
        The answer was given in the trials of --score.
    """
    from historybias.choice.analysis import fit_choice
    from historybias.choice.result import ChoiceResult
    from historybias.common import parallel

    if (score and joint) or (score_given and not score):
        raise InputError("--score-given needs --score, which takes the fit of one experiment, not --joint.")
    inputs = [*sources, score] if score else list(sources)
    ChoiceResult.check_folder(out, inputs)
    trials = _experiments(sources, read) if joint else read.read(sources)
    others = read.read([score]) if score else None
    with parallel.cluster(scheduler):
        result = fit_choice(
            trials,
            model or "all",
            given or given_in or False,
            seed,
            parameters=dict(map(_setting, parameters)),
            preprint=preprint,
            congruent_only=congruent_only,
            shared="all" if shared == ("all",) else shared,
            differs=differs,
            starts=starts,
            folds=folds,
            workers=workers,
        )
    finish(result, out, inputs)
    if others is not None:
        print()
        finish(result.score(others, score_given), out / _SCORED_FOLDER, inputs)


def _experiments(sources: Sequence[Path], read: ReadOptions) -> dict[str, "Trials"]:
    names = [source.stem for source in sources]
    if len(set(names)) < max(len(names), 2):
        raise InputError(
            f"--joint needs two or more sources with different names, but has {', '.join(names)}."
        )
    return {name: read.read([source]) for name, source in zip(names, sources, strict=True)}


def _setting(text: str) -> tuple[str, tuple[float, float]]:
    name, _, ends = text.rpartition("=")
    low, _, high = ends.partition(":")
    try:
        return name, (float(low), float(high or low))
    except ValueError:
        raise InputError(f"--parameters is {text!r}. Write it as motor_sd=2 or prior_width=10:80.") from None
