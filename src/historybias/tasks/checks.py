"""Find the mistakes in a task before a participant does."""

import re
from collections.abc import Collection
from dataclasses import fields

import pandas as pd

from historybias.common.errors import InputError
from historybias.common.options import number, one_of
from historybias.common.wording import listed
from historybias.tasks.description import Dial, Keys, Phase, Task
from historybias.tasks.shapes import Column, Shape, Words

_SIGNED = {"angle", "eccentricity", "orientation", "start", "span"}


def check_task(task: Task, trials: pd.DataFrame) -> None:
    """Refuse a task that could not be shown with these trials."""
    if sum(isinstance(response, Dial) for response in task.responses()) != 1:
        raise InputError(f"The task {task.name!r} needs exactly one phase whose response is a Dial.")
    first = task.phases[0]
    if first.response or first.when:
        raise InputError(f"The first phase, {first.name!r}, is the interval between trials. Put one first.")
    columns = pd.Index([*trials, *task.measured()])
    for name in columns:
        if not name.isidentifier() or columns.duplicated()[columns == name].any():
            raise InputError(
                f"The column {name!r} is made twice, or is not a plain word. Rename its phase or response."
            )
    known = list(trials.columns)
    for phase in task.phases:
        try:
            _check_phase(phase, trials, known)
        except InputError as error:
            raise InputError(f"In the phase {phase.name!r}: {error}") from None
        known += phase.response.columns() if phase.response else ()
    if task.given:
        one_of("given", task.given, list(trials))


def _check_phase(phase: Phase, trials: pd.DataFrame, known: list[str]) -> None:
    if isinstance(phase.when, str) or isinstance(phase.show, Shape):
        raise InputError("show and when are lists. Put square brackets round them.")
    for name in phase.when:
        one_of("A column of when", name, known)
    if phase.ms is not None or not phase.response:
        for ms in _values(phase.ms, trials, known):
            number("ms", ms, 1)
    if isinstance(dial := phase.response, Dial):
        for name in filter(None, (dial.target, dial.start, dial.boundary)):
            for angle in _values(Column(name), trials, list(trials.columns)):
                number(name, angle)
        known = [*known, "dial"]
    elif isinstance(phase.response, Keys):
        for key, code in phase.response.keys.items():
            number(f"The number of the key {key!r}", code)
    for shape in phase.show:
        _check_shape(shape, trials, known)


def _check_shape(shape: Shape, trials: pd.DataFrame, known: list[str]) -> None:
    if not isinstance(shape, Shape):
        raise InputError(f"show holds {shape!r}. Give shapes, such as Dot(size=0.5).")
    for item in fields(shape):
        for value in _values(getattr(shape, item.name), trials, known):
            if item.type == Words:
                for name in re.findall(r"\{(\w+)\}", str(value)):
                    one_of("A column in braces", name, known)
            elif item.name in _SIGNED:
                number(item.name, value)
            else:
                number(item.name, value, 0, 1 if item.name == "contrast" else 100_000)


def _values(value: object, trials: pd.DataFrame, known: list[str]) -> Collection[object]:
    """The values that a setting can take, as far as they are known beforehand. Of numbers, the extremes."""
    if not isinstance(value, Column):
        return [value]
    one_of("A column's name", value.name, known)
    column = trials.get(value.name, pd.Series([], dtype=object))
    if value.values is not None:
        if lacking := [label for label in column.unique().tolist() if label not in value.values]:
            raise InputError(f"The column {value.name!r} holds {listed(lacking)}. Give a value for each.")
        return list(value.values.values())
    if pd.api.types.is_numeric_dtype(column):
        return list(column.agg(["min", "max"]).dropna() + value.plus)
    return list(column.unique())
