"""The options that state an observer, shared by the commands that simulate one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from difflib import SequenceMatcher
from functools import partial
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from historybias import ChoiceObserver, CurveObserver, HistoryObserver
from historybias.cli.options import word_value
from historybias.design.schedules import labels
from historybias.planning.experiment import Observers
from historybias.planning.grid import changed

_OBSERVER_HELP = """\
The kind of observer, if its parameters do not say. Give each parameter as an option, such as \
--response-amplitude 2, or by condition, --response-amplitude short=1 long=3.

curve: stimulus-amplitude, response-amplitude, width, noise-sd, central-tendency, noise-growth

history (Sheehan and Serences): prior (none, stimulus or response), kappa, p-stable, repulsion

either of those: cardinal-bias, cardinal-shape (sine or sawtooth), oblique-effect, guess-rate, missing-rate, \
amplitude-spread, noise-spread, own-bias, sittings, time-constant

choice (Luu and Stocker): model (self-consistent, unconditioned or readout), sigma (a number, or LEVEL=SD \
for each noise level), memory-sd, motor-sd, prior-width, prior-taper, gamma-shape, gamma-scale, lapse, \
guess, outlier"""

SEVERAL = Parameter(consume_multiple=True, negative=(), json_list=False, show_default=False)
Kind = Annotated[Literal["curve", "history", "choice"] | None, Parameter(help=_OBSERVER_HELP)]
Values = Annotated[list[str], SEVERAL, Parameter(show=False)]
Paths = Annotated[tuple[str, ...], SEVERAL]
Schedule = Annotated[Paths, Parameter(help="Files or a folder of trial lists, such as `schedule` writes.")]
Conditions = Annotated[tuple[str, ...], SEVERAL, Parameter(help="Labels of conditions, each equally often.")]


def stated_observer(
    kind: Kind, parameters: Mapping[str, Sequence[str]], conditions: Sequence[str]
) -> tuple[Observers, dict[str, list[Any]]]:
    """The observer with each parameter's first value, and the parameters that have several."""
    kinds = {"curve": CurveObserver, "history": HistoryObserver, "choice": ChoiceObserver}
    values = _by_name(parameters)
    make = kinds[kind] if kind else max(kinds.values(), key=partial(_likeness, values))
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


def _likeness(names: Iterable[str], kind: type) -> float:
    """How well an observer's parameters match these names, misspelt or not."""
    known = [item.name for item in fields(kind)]
    return sum(
        max(SequenceMatcher(None, name.rpartition(".")[2], own).ratio() for own in known) for name in names
    )
