"""The experiments that a power analysis covers."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from difflib import get_close_matches
from itertools import product
from math import prod
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from historybias.common.errors import InputError
from historybias.design.designs import Design
from historybias.planning.experiment import Experiment, Observers, by_condition

_MOST_CELLS = 10_000
_OF_THE_DESIGN = ("sequence", "levels", "blocks", "preset")


class Cell(NamedTuple):
    """An experiment, and the values of the varied settings that make it."""

    varied: dict[str, Any]
    experiment: Experiment

    def keys(self) -> dict[str, Any]:
        """The columns that name this cell in a table."""
        return self.varied | {"participants": self.experiment.participants, "trials": self.experiment.trials}


def grid(
    observer: Observers, design: Design, participants: Any, trials: Any, vary: Mapping[str, Any]
) -> list[Cell]:
    """A cell for each combination of the values given."""
    axes = [
        _values(name, values)
        for name, values in (*vary.items(), ("participants", participants), ("trials", trials))
    ]
    if (count := prod(map(len, axes))) > _MOST_CELLS:
        raise InputError(
            f"The grid has {count:,} cells, and the limit is {_MOST_CELLS:,}. Give fewer values."
        )
    cells = []
    for *values, people, length in product(*axes):
        varied = dict(zip(vary, values, strict=True))
        own = {name: value for name, value in varied.items() if name not in _OF_THE_DESIGN}
        layout = {name: value for name, value in varied.items() if name in _OF_THE_DESIGN}
        experiment = Experiment.of(
            changed(observer, own), replace(design, **layout) if layout else design, people, length
        )
        cells.append(Cell(varied, experiment))
    return cells


def changed(observer: Observers, values: Mapping[str, Any]) -> Observers:
    """The observer with other values. A name such as "long.noise_sd" applies to that condition alone."""
    named = by_condition(observer)
    changes: dict[str, dict[str, Any]] = {label: {} for label in named}
    for full_name in sorted(values, key=lambda name: "." in name):
        condition, _, name = full_name.rpartition(".")
        if condition and condition not in named:
            raise InputError(
                f"{full_name} names the condition {condition!r}, but there is none of that name."
            )
        for label in [condition] if condition else named:
            extra = changes[label].get("extra", getattr(named[label], "extra", {}))
            known = [*(item.name for item in fields(named[label])), *extra]
            if name not in known:
                nearest = ", ".join(get_close_matches(name, known, cutoff=0))
                raise InputError(
                    f"A {type(named[label]).__name__} has no {name!r}. The nearest names are {nearest}."
                )
            change = {name: values[full_name]}
            changes[label] |= {"extra": extra | change} if name in extra else change
    observers = {label: replace(item, **changes[label]) for label, item in named.items()}
    return observers.get("", observers)  # type: ignore[no-any-return]


def _values(name: str, values: Any) -> Sequence[Any]:
    listed = list(values) if isinstance(values, list | tuple | range) or np.ndim(values) else [values]
    if not listed or not all(isinstance(value, str | Real | None) for value in listed):
        raise InputError(f"{name} is {values!r}. Give one or more numbers or names.")
    return list(dict.fromkeys(value.item() if isinstance(value, np.generic) else value for value in listed))
