"""The options that state an observer, shared by the commands that simulate one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from difflib import get_close_matches
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import historybias as hb
from historybias.cli.options import word_value

# By name, so that only the one in use is imported.
_KINDS = {
    "curve": "CurveObserver",
    "history": "HistoryObserver",
    "mechanism": "MechanismObserver",
    "choice": "ChoiceObserver",
}
_OBSERVER_HELP = """\
The kind of observer, if its parameters do not say. Give each parameter as an option, such as \
--response-amplitude 2, or by condition, --response-amplitude short=1 long=3.

curve: stimulus-amplitude, response-amplitude, width, noise-sd, central-tendency, noise-growth

history (Sheehan and Serences): prior (none, stimulus or response), kappa, p-stable, repulsion

mechanism (as the history command fits): mechanism, source, amplitude, width, p-stable, prior-sd, drift-sd, \
swap-rate, swap-width, repulsion, repulsion-width, fade, early-share, tail-weight, and the noise of curve

any of those: cardinal-bias, cardinal-shape (sine or sawtooth), oblique-effect, guess-rate, missing-rate, \
amplitude-spread, amplitude-correlation, noise-spread, own-bias, sittings, time-constant

choice (Luu and Stocker): model (self-consistent, unconditioned, readout or resampling), \
sigma (a number, or LEVEL=SD \
for each noise level), memory-sd, motor-sd, prior-width, prior-taper, gamma-shape, gamma-scale, lapse, \
guess, outlier, feedback (1 for yes), ignored, prior-width-ccw, side-bias, previous-choice, \
previous-estimate"""

SEVERAL = Parameter(consume_multiple=True, negative=(), json_list=False, show_default=False)
Kind = Annotated[Literal["curve", "history", "mechanism", "choice"] | None, Parameter(help=_OBSERVER_HELP)]
Values = Annotated[list[str], SEVERAL, Parameter(show=False)]
Paths = Annotated[tuple[str, ...], SEVERAL]
Schedule = Annotated[Paths, Parameter(help="Files or a folder of trial lists, such as `schedule` writes.")]
Conditions = Annotated[tuple[str, ...], SEVERAL, Parameter(help="Labels of conditions, each equally often.")]


def stated_observer(
    kind: Kind, parameters: Mapping[str, Sequence[str]], conditions: Sequence[str]
) -> tuple[Any, dict[str, list[Any]]]:
    """The observer with each parameter's first value, and the parameters that have several."""
    from historybias.design.schedules import labels
    from historybias.planning.grid import changed

    values = _by_name(parameters)
    make = getattr(hb, _KINDS[kind or _kind_of(values)])
    conditions = conditions or list(dict.fromkeys(name.rpartition(".")[0] for name in values if "." in name))
    observer = {label: make() for label in labels(conditions)} or make()
    first = {name: listed[0] for name, listed in values.items()}
    return changed(observer, first), {name: listed for name, listed in values.items() if len(listed) > 1}


def _by_name(parameters: Mapping[str, Sequence[str]]) -> dict[str, list[Any]]:
    """Each parameter's values, under "label.name" for those of one condition."""
    values: dict[str, list[Any]] = {}
    for option, texts in parameters.items():
        name, pairs = option.replace("-", "_"), [text.rpartition("=") for text in texts]
        if name == "sigma" and all(label for label, _, _ in pairs):
            values[name] = [{label: word_value(text) for label, _, text in pairs}]
            continue
        for label, _, text in pairs:
            values.setdefault(f"{label}.{name}" if label else name, []).append(word_value(text))
    return values


def _kind_of(names: Iterable[str]) -> str:
    """The first kind of observer that has all these parameters, or else the one that has most of them."""
    given = {name.rpartition(".")[2] for name in names}
    known = {}
    for kind, name in _KINDS.items():
        known[kind] = {item.name for item in fields(getattr(hb, name))}
        if given <= known[kind]:
            return kind
    if unknown := given.difference(*known.values()):
        nearest = ", ".join(get_close_matches(min(unknown), set().union(*known.values()), cutoff=0))
        raise hb.InputError(f"No observer has {min(unknown)!r}. The nearest names are {nearest}.")
    return max(known, key=lambda kind: len(given & known[kind]))
