"""The command `historybias choice`."""

from collections.abc import Sequence
from pathlib import Path

import historybias as hb
from historybias.cli.options import Arguments, OptionsOf, takes
from historybias.cli.shared import READING, Flag, Out, Scheduler, Source, finish, read
from historybias.common import parallel
from historybias.trials.privacy import aliases


@takes(reading=READING, fitting=OptionsOf("fit_choice", "Fitting", shell_defaults={"model": "all"}))
def choice(
    *sources: Source,
    reading: Arguments,
    fitting: Arguments,
    out: Out = Path("out"),
    scheduler: Scheduler = None,
    joint: Flag = False,
    given_in: list[str] | None = None,
    score: Path | None = None,
    score_given: Flag = False,
) -> None:
    """Measure how far a choice pushes the estimate that follows, compare observers, and write a report.

    Name the choices with --choice, any feedback with --feedback, and noise levels with --condition.

    Parameters
    ----------
    joint
        Take each source as an experiment, named as its file or folder without the extension.
    given_in
        With --joint, an experiment in which the answer was given. Repeat the option for several.
    score
        Other trials of the same participants to predict with the fit. That report goes to scored/ in --out.
    score_given
        The answer was given in the trials of --score.
    """
    if (score and joint) or (score_given and not score):
        raise hb.InputError(
            "--score-given needs --score, which takes the fit of one experiment, not --joint."
        )
    inputs = [*sources, score] if score else list(sources)
    hb.ChoiceResult.check_folder(out, inputs)
    trials = _experiments(sources, reading) if joint else read(sources, reading)
    others = read([score], reading) if score else None
    if given_in:
        fitting.setdefault("given", given_in)
    with parallel.cluster(scheduler):
        result = hb.fit_choice(trials, **fitting)
    scored = {} if others is None else {"scored": result.score(others, score_given or None)}
    finish(result, out, inputs, **scored)


def _experiments(sources: Sequence[Path], reading: Arguments) -> dict[str, "hb.Trials"]:
    names = [source.stem for source in sources]
    names = list(map(aliases(names) or str, names))
    if len(set(names)) < max(len(names), 2):
        raise hb.InputError(
            f"--joint needs two or more sources with different names, but has {', '.join(names)}."
        )
    return {name: read([source], reading) for name, source in zip(names, sources, strict=True)}
