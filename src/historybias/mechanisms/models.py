"""Which models a comparison holds."""

from collections.abc import Sequence
from typing import Any

from historybias.common.errors import InputError
from historybias.common.options import one_of
from historybias.observers.history.mechanisms import BUILT_IN, EXTRAS, find_mechanism
from historybias.observers.history.model import SOURCES, HistoryModel
from historybias.trials.space import Space

NO_HISTORY = HistoryModel(BUILT_IN["none"], "none")


def choose_models(
    space: Space, mechanisms: Any = None, sources: Any = None, extras: Any = None
) -> list[HistoryModel]:
    """No history, then each mechanism toward each source: plain, and with each entry of `extras`."""
    chosen = dict.fromkeys(map(find_mechanism, listed(mechanisms, usual_mechanisms(space))))
    if len({mechanism.name for mechanism in chosen}) < len(chosen):
        raise InputError("Two of the mechanisms have one name. Give each its own.")
    for source in (sources := listed(sources, SOURCES)):
        one_of("source", source, SOURCES)
    plain = [HistoryModel(one, source) for one in chosen if one.name != "none" for source in sources]
    if not plain:
        raise InputError('There is nothing to compare with "none". Give another mechanism and a source.')
    models = [NO_HISTORY, *plain]
    for entry in listed(extras, ["repulsion"]):
        if not (added := _parsed(entry)):
            continue
        suited = [model for model in plain if set(added) <= set(model.possible_extras())]
        if not suited:
            raise InputError(f"None of these mechanisms can take {entry!r}. Leave it out.")
        # Repulsion from the very value that attracts looks like a weaker pull, so it is not the default.
        suited = [model for model in suited if extras is not None or model.source == "response"]
        models += [HistoryModel(model.mechanism, model.source, added) for model in suited]
    return list(dict.fromkeys(models))


def usual_mechanisms(space: Space) -> tuple[str, ...]:
    return "shift", "integration", "bayesian" if space.circular else "kalman", "swap"


def listed(given: Any, usual: Sequence[Any] = ()) -> list[Any]:
    """One or several things, or names with commas between, as a list. None gives the `usual` ones."""
    if given is None:
        return list(usual)
    if isinstance(given, list | tuple):
        return [item for part in given for item in listed(part, [None])]
    return [name.strip() for name in given.split(",")] if isinstance(given, str) else [given]


def _parsed(entry: Any) -> tuple[str, ...]:
    names = {name.strip() for name in str(entry).split("+")}
    for name in names:
        one_of("An extra", name, [*EXTRAS, "none"])
    return tuple(name for name in EXTRAS if name in names)
