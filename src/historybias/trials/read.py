"""From a user's files or DataFrame to `Trials`."""

from collections.abc import Mapping, Sequence

from historybias.trials.assemble import assemble
from historybias.trials.description import ESSENTIAL, with_description
from historybias.trials.gather import gather
from historybias.trials.request import Request
from historybias.trials.sources import Source
from historybias.trials.table import Trials


def read_trials(
    source: Source,
    *,
    stimulus: str | None = None,
    response: str | None = None,
    period: float | str | None = None,
    participant: str | Sequence[str] | None = None,
    block: str | Sequence[str] | None = None,
    trial: str | None = None,
    condition: str | Sequence[str] | None = None,
    choice: str | None = None,
    feedback: str | None = None,
    boundary: float | str | None = None,
    where: str | None = None,
    missing: float | str | Sequence[float | str] | Mapping[str, object] = (),
    moderator: str | Sequence[str] | None = None,
    inducer: str | Sequence[str] | None = None,
    flags: str | Sequence[str] | None = None,
    log: bool = False,
    unit: str | None = None,
    names: str | None = None,
    tables: str | Sequence[str] | None = None,
    encoding: str | None = None,
) -> Trials:
    """Read a study's trials, put them in time order, and check them.

    Each column option is a column's name or a simple expression, such as "keyDuration / 1000".
    Only the columns that are named are kept. Data from `historybias task` describe themselves, and need
    no option.

    Parameters
    ----------
    source
        A DataFrame, a file, a folder, an archive, a pattern such as "data/*.csv", or a list of paths.
    stimulus
        What was shown.
    response
        What was reported, in the stimulus's units.
    period
        The length of the circle (180 for orientation, 360 for direction), "pi", "2pi", or "linear".
    participant
        Who responded: one or more columns. Without it, each file is one participant.
    block
        One or more columns. History never crosses a change in any of them.
    trial
        Trial numbers, which give time order and show gaps. Without them, the rows are in time order.
    condition
        One or more columns of labels to compare.
    choice
        The side chosen before the estimate: -1 and 1, 0 and 1, or two labels.
    feedback
        The side that was shown as the right answer before the estimate, coded like the choice.
    boundary
        The choice's boundary, a column or a number, unless stimulus and response are relative to it.
    where
        Which trials to analyse, such as "block > 0 and rt < 5". The others still serve as history.
    missing
        Codes for no value, as the file has them. One written as "rt=-1" is for that column alone.
    moderator
        One or more numeric columns with which the effect may grow.
    inducer
        One or more columns of other values that may pull the response, in the stimulus's units.
    flags
        One or more columns that are true where something went wrong. Such trials are counted, and kept.
    log
        Whether to analyse a linear feature on a log scale.
    unit
        The name of the unit, for axes and sentences.
    names
        How files and folders are named, such as "{participant}_day{block}". BIDS names need no pattern.
    tables
        The worksheets or variables to read, where a file has several.
    encoding
        The encoding of text that is neither Unicode nor Western, such as cp1250 or gb18030.

    Raises
    ------
    InputError
        If the data cannot be read or fail a check. Nothing is repaired silently.

    Examples
    --------
    >>> read_trials("data/", stimulus="ori", response="resp", period=180)  # doctest: +SKIP
    <Trials: 720 trials, 6 participants, period 180>
    """
    options = {name: value for name, value in locals().items() if name != "source"}
    described = any(options[name] is None for name in ESSENTIAL)
    request = Request.of(with_description(source, options) if described else options, described)
    return assemble(*gather(source, request))
