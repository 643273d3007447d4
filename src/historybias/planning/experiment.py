"""An experiment that can be run many times: observers, a design and a size."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from historybias.common.errors import InputError
from historybias.design.designs import Design
from historybias.design.presets import CHOICE_STIMULI
from historybias.design.schedules import labels
from historybias.observers import contract
from historybias.observers.history.traits import Observer
from historybias.trials.table import Trials

Observers: TypeAlias = Observer | contract.Observer | Mapping[Any, Observer]


@dataclass(frozen=True, eq=False)
class Experiment:
    """Who responds to what, and how often. `observers` is by condition, or has one under the label ""."""

    observers: Mapping[str, Any]
    design: Design
    participants: int
    trials: int

    @classmethod
    def of(cls, observer: Observers, design: Design, participants: int | None, trials: int | None) -> Self:
        named = by_condition(observer)
        if _chooses(observer):
            stimuli = (design.levels, design.stimulus_range, design.preset, design.template)
            if all(option is None for option in stimuli):
                if design.space.log or (design.space.period or math.inf) < 4 * max(CHOICE_STIMULI):
                    raise InputError("The usual stimuli, -21 to 21, do not suit this feature. Give levels.")
                design = replace(design, levels=CHOICE_STIMULI)
        return cls(named, design, *design.size(participants, trials))

    @property
    def of_choice(self) -> bool:
        return _chooses(self.observers.get(""))

    @property
    def conditions(self) -> list[str]:
        """The labels that the observers tell apart."""
        return self.observers[""].levels if self.of_choice else [name for name in self.observers if name]

    @property
    def groups(self) -> int:
        """How many groups of `participants` there are."""
        return len(self.conditions) if self.design.between else 1

    def settings(self) -> dict[str, Any]:
        """The experiment as JSON values."""
        described = {
            name: {"kind": type(item).__name__, **item.settings()} for name, item in self.observers.items()
        }
        size = {"participants": self.participants, "trials": self.trials}
        return {"observer": described.get("", described), **size, "design": self.design.settings()}

    def run(self, seed: int) -> Trials:
        """The trials of one run of the experiment."""
        rng = np.random.default_rng(seed)
        trials = self.design.draw(self.participants, self.trials, self.conditions, rng)
        if (self.conditions or self.of_choice) and "condition" in trials.table:
            if (trials.codes("condition") < 0).any():
                raise InputError("A trial of the schedule has no condition. Fill it in.")
            trials = replace(trials, factors={"condition": "condition"})
        if self.of_choice:
            self._choose(trials, rng)
        else:
            observers = list(self.observers.values())
            trials.table["response"] = observers[0].respond_in_turn(
                observers, self._turns(trials), trials, rng
            )
        return trials

    def _turns(self, trials: Trials) -> Any:
        if not self.conditions:
            return np.zeros(len(trials), dtype=np.int64)
        if unknown := set(trials.labels("condition")) - set(self.observers):
            raise InputError(f"There is no observer for the condition {min(unknown)!r}. Give one for each.")
        if unused := set(self.observers) - set(trials.labels("condition")):
            raise InputError(
                f"The design has no trial of the condition {min(unused)!r}. Leave its observer out."
            )
        turns = [self.conditions.index(label) for label in trials.labels("condition")]
        return np.array(turns, dtype=np.int64)[trials.codes("condition")]

    def _choose(self, trials: Trials, rng: np.random.Generator) -> None:
        table = trials.table
        # A choice in real trials was the participant's own. Only a given answer belongs to the design.
        shown = table.drop(columns="choice", errors="ignore")
        if "given_answer" in table:
            shown["choice"] = pd.to_numeric(table["given_answer"], errors="coerce")
            if len(wrong := table["given_answer"][shown["choice"].abs() != 1]):
                raise InputError(f"given_answer holds {wrong.iloc[0]!r}. Give -1 or 1 on every trial.")
        for name, values in self.observers[""].simulate(replace(trials, table=shown), rng).items():
            table[name] = values


def by_condition(observer: Observers) -> dict[str, Any]:
    """The observer of each condition, or the only one under the label ""."""
    if isinstance(observer, Observer) or _chooses(observer):
        return {"": observer}
    kinds = {type(item) for item in observer.values()} if isinstance(observer, Mapping) else set()
    if not isinstance(observer, Mapping) or len(kinds) != 1 or not issubclass(kinds.pop(), Observer):
        raise InputError(
            f"observer is {observer!r:.80}. Give a HistoryObserver(), CurveObserver(), MechanismObserver() "
            "or ChoiceObserver(), or a mapping from each condition to a history observer, all of one kind."
        )
    return dict(zip(labels(observer), observer.values(), strict=True))


def _chooses(observer: object) -> bool:
    """Whether it is a choice observer. Their module loads a compiler, which history observers do not need."""
    if isinstance(observer, Observer | Mapping | None):
        return False
    from historybias.observers.choice.observer import ChoiceObserver

    return isinstance(observer, ChoiceObserver)
