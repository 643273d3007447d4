"""The options that state a design and an observer, shared by the commands that plan an experiment."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from difflib import SequenceMatcher
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

if TYPE_CHECKING:
    from historybias.planning.experiment import Observers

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


@Parameter(name="*", group="The design")
@dataclass(frozen=True, kw_only=True)
class DesignOptions:
    """The arguments that `schedule`, `simulate` and `power` share.

    Parameters
    ----------
    preset
        A paper's task.
    period
        The length of the circle, pi, 2pi, or linear. 180 unless given.
    log
        Use a log scale for a linear feature.
    sequence
        Independent stimuli, every distance from the previous one equally often, or autocorrelated.
    levels
        The number of evenly spaced stimuli, or each of them. Without it they are continuous.
    stimulus_range
        The lowest and highest stimulus, on a linear feature or part of a circle.
    blocks
        The number of equal blocks.
    conditions
        The labels of conditions, each shown equally often.
    between
        Give each condition its own group of participants, rather than interleaving them.
    """

    preset: Literal["sheehan2023", "luu-stocker-1", "luu-stocker-2", "luu-stocker-3"] | None = None
    period: str | None = None
    log: Annotated[bool, Parameter(negative=())] = False
    sequence: Literal["uniform", "balanced", "positive", "negative"] = "uniform"
    levels: Annotated[tuple[float, ...], SEVERAL] = ()
    stimulus_range: Annotated[tuple[float, float] | None, Parameter(negative=())] = None
    blocks: int = 1
    conditions: Annotated[tuple[str, ...], SEVERAL] = ()
    between: Annotated[bool, Parameter(negative=())] = False

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults, except the conditions."""
        usual = asdict(DesignOptions())
        options = {name: value for name, value in asdict(self).items() if value != usual[name]}
        if len(self.levels) == 1:
            options["levels"] = int(self.levels[0]) if self.levels[0].is_integer() else self.levels[0]
        options.pop("conditions", None)
        return options


def stated_observer(
    kind: Kind, parameters: Mapping[str, Sequence[str]], conditions: Sequence[str]
) -> tuple["Observers", dict[str, list[Any]]]:
    """The observer with each parameter's first value, and the parameters that have several."""
    from historybias.choice.observer import ChoiceObserver
    from historybias.design.schedules import labels
    from historybias.observers.history.bayesian import HistoryObserver
    from historybias.observers.history.curve import CurveObserver
    from historybias.planning.grid import changed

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
            values[name] = [{label: _value(text) for label, _, text in pairs}]
            continue
        for label, _, text in pairs:
            values.setdefault(f"{label}.{name}" if label else name, []).append(_value(text))
    return values


def _likeness(names: Iterable[str], kind: type) -> float:
    """How well an observer's parameters match these names, misspelt or not."""
    known = [item.name for item in fields(kind)]
    return sum(
        max(SequenceMatcher(None, name.rpartition(".")[2], own).ratio() for own in known) for name in names
    )


def _value(text: str) -> int | float | str:
    try:
        number = float(text)
    except ValueError:
        return text
    return int(number) if number.is_integer() else number
