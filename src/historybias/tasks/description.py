"""A task as data: the phases of a trial, what each shows, and how it is answered."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, is_dataclass, replace
from typing import Any, Self

import numpy as np

from historybias.common.options import one_of
from historybias.tasks.shapes import Column, Number, Shape

_DIAL_COLUMNS = ("dial", "touched", "timed_out", "rt", "response", "error", "abs_error", "close")
_TRIAL_COLUMNS = ("segment", "pixels_per_degree", "frame_ms", "timing_failed", "focus_lost")


@dataclass(frozen=True)
class Dial:
    """An angle that the participant sets. A shape shows it by taking `Column("dial")`.

    Attributes
    ----------
    target, start
        The columns of the right answer and of the dial's first position.
    boundary
        The column of a boundary from which `stimulus` and `response` are measured.
    earliest_ms
        The answer cannot be confirmed sooner.
    tolerance
        An error below this sets the column `close` to 1, for feedback.
    """

    target: str = "stimulus"
    start: str = "dial_start"
    boundary: str | None = None
    earliest_ms: float = 0
    tolerance: float = 10

    def columns(self) -> tuple[str, ...]:
        return (*_DIAL_COLUMNS, *(["absolute_response"] if self.boundary else []))


@dataclass(frozen=True)
class Keys:
    """One of some keys, named as browsers name them ("f", "ArrowLeft"). Its number goes in `column`."""

    column: str
    keys: Mapping[str, int]

    def columns(self) -> tuple[str, ...]:
        return self.column, f"{self.column}_rt"


@dataclass(frozen=True)
class Phase:
    """One display. It lasts `ms`, or until its `response`; then `ms` is the time-out, and may be None.

    It is skipped unless each column in `when` holds something other than 0.
    """

    name: str
    ms: Number | None
    show: Sequence[Shape] = ()
    response: Dial | Keys | None = None
    when: Sequence[str] = ()


@dataclass(frozen=True)
class Task:
    """Everything that a participant sees and does.

    Attributes
    ----------
    phases
        A trial, in order. The first is the interval between trials: it lasts until the previous trial has
        been saved and this one's images are ready. One phase has the `Dial`.
    instructions
        Plain text. A line of three hyphens starts a new page.
    period
        180 for orientation, 360 for direction or location.
    preset
        The preset of `schedule` that draws the lists, if any.
    random
        Further columns, each drawn uniformly between two ends.
    given
        The column of an answer that is shown to the participant in place of their own `choice`.
    practice
        The number of practice trials.
    block_length
        The most trials between breaks, unless the blocks are given.
    background
        A CSS colour.
    """

    name: str
    phases: Sequence[Phase]
    _: KW_ONLY
    instructions: str
    period: float = 180
    preset: str | None = None
    random: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    given: str | None = None
    practice: int = 8
    block_length: int = 60
    background: str = "#808080"

    def with_durations(self, **ms: Number | None) -> Self:
        """The same task with other durations for the named phases, as in `with_durations(delay=4000)`."""
        for name in ms:
            one_of("A phase's name", name, [phase.name for phase in self.phases])
        return replace(
            self, phases=[replace(phase, ms=ms.get(phase.name, phase.ms)) for phase in self.phases]
        )

    def responses(self) -> list[Dial | Keys]:
        return [phase.response for phase in self.phases if phase.response]

    def measured(self) -> list[str]:
        """The columns that the player adds to a trial. Each holds a number or nothing."""
        answers = [name for response in self.responses() for name in response.columns()]
        return [*answers, *(f"{phase.name}_ms" for phase in self.phases), *_TRIAL_COLUMNS]

    def reading(self, conditions: bool) -> dict[str, object]:
        """The options of `read_trials` for this task's data."""
        dial = next(response for response in self.responses() if isinstance(response, Dial))
        options = {
            "stimulus": dial.target,
            "response": "absolute_response" if dial.boundary else "response",
            "period": self.period,
            "participant": "participant",
            "trial": "trial_number",
            "block": ["block", "segment"],
            "where": "not practice",
            "flags": ["timing_failed", "focus_lost"],
            "condition": conditions and "condition",
            "choice": self.given or ("choice" in self.measured() and "choice"),
            "boundary": dial.boundary,
            "given": bool(self.given),
        }
        return {name: value for name, value in options.items() if value}


def as_json(value: Any) -> Any:
    """A task, or a part of one, as the player takes it."""
    if isinstance(value, Column):  # Pairs, as the keys of a JSON object could only be text.
        pairs = None if value.values is None else list(value.values.items())
        return {"column": value.name, "values": as_json(pairs), "plus": as_json(value.plus)}
    if is_dataclass(value):
        parts = {item.name: as_json(getattr(value, item.name)) for item in fields(value)}
        return {"kind": type(value).__name__, **parts}
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
