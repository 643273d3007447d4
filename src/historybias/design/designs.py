"""What is shown on each trial of an experiment, before anyone has responded."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from historybias.common.errors import InputError
from historybias.common.options import one_of, whole_number
from historybias.design.presets import ORIENTATION, PRESETS
from historybias.design.sequences import draw_stimuli, evenly
from historybias.design.templates import as_schedule, numbered, read_template, repeat_template
from historybias.trials.assemble import MAX_PARTICIPANTS
from historybias.trials.cells import natural_order
from historybias.trials.sheet import MAX_ROWS
from historybias.trials.space import Space
from historybias.trials.table import Trials

_USUAL_PARTICIPANTS, _USUAL_TRIALS = 30, 360


@dataclass(frozen=True, eq=False)
class Design:
    """An experiment of any size. `simulate` describes the fields, and the arguments of `of`."""

    space: Space
    sequence: str = "uniform"
    levels: int | Sequence[float] | None = None
    stimulus_range: Sequence[float] | None = None
    blocks: int = 1
    between: bool = False
    preset: str | None = None
    template: Trials | None = None

    @classmethod
    def of(
        cls,
        period: float | str | None = None,
        log: bool = False,
        unit: str | None = None,
        schedule: Any = None,
        **options: Any,
    ) -> Self:
        """Read the feature, and any `schedule` or list of stimuli. The other `options` are fields."""
        if isinstance(schedule, Trials) and period is None:
            space = schedule.space
        else:
            space = Space.parse(180 if period is None else period, log, unit)
        if not isinstance(options.get("sequence", ""), str):
            if schedule is not None or np.ndim(options["sequence"]) != 1:
                raise InputError(
                    "Give sequence as a name or as one list of stimuli, and that with no schedule."
                )
            schedule = as_schedule(options.pop("sequence"), options.pop("blocks", 1))
        template = schedule if isinstance(schedule, Trials | None) else read_template(schedule, space)
        return cls(space, template=template, **options)

    def __post_init__(self) -> None:
        if self.template is not None:
            self._refuse("A schedule", "sequence", "levels", "stimulus_range", "blocks", "preset")
            if self.template.space != self.space:
                raise InputError(
                    f"The schedule's feature is {self.template.space.settings()}. Leave out period."
                )
        elif self.preset is not None:
            one_of("preset", self.preset, PRESETS)
            if self.space.period != ORIENTATION.period:
                raise InputError(
                    f"The preset {self.preset!r} is in degrees of orientation. Leave out period."
                )
            if not PRESETS[self.preset].keeps_stimuli:
                self._refuse(f"The preset {self.preset!r}", "sequence", "levels", "stimulus_range")

    def size(self, participants: int | None, trials: int | None) -> tuple[int, int]:
        """The participants and trials that were asked for, or else this design's usual ones."""
        usual = (_USUAL_PARTICIPANTS, PRESETS[self.preset].trials if self.preset else _USUAL_TRIALS)
        if self.template is not None:
            lengths = np.diff(self.template.starts())
            usual = (len(lengths), int(lengths.max()))
        return (
            whole_number(
                "participants", usual[0] if participants is None else participants, 1, MAX_PARTICIPANTS
            ),
            whole_number("trials", usual[1] if trials is None else trials, 1, MAX_ROWS),
        )

    def draw(
        self, participants: int, trials: int, conditions: Sequence[str], rng: np.random.Generator
    ) -> Trials:
        """Trials with no responses. `conditions` are assigned, unless the design has its own."""
        listed = self.template is not None and "condition" in self.template.table
        has_own = listed or self.preset is not None
        if self.between and (has_own or len(conditions) < 2):
            raise InputError(
                "between needs two or more conditions, and no preset or schedule that has its own."
            )
        people = participants * (len(conditions) if self.between else 1)
        if people * trials > MAX_ROWS:
            raise InputError(
                f"That is {people * trials:,} trials, and the limit is {MAX_ROWS:,}. Ask for fewer."
            )
        if self.template is None:
            table, order_fault = self._fresh(people, trials, rng), None
        else:
            table, order_fault = repeat_template(self.template, people, trials), self.template.order_fault
        if conditions and not has_own:
            labels = pd.Index(sorted(conditions, key=natural_order))
            who = table["participant"].cat.codes.to_numpy(np.int64)
            codes = who // participants
            if not self.between:
                shown = np.arange(trials) < np.bincount(who)[:, None]  # Lists may differ in length.
                codes = evenly(len(labels), (people, trials), rng)[shown]
            table["condition"] = pd.Categorical.from_codes(codes, labels).remove_unused_categories()
        return Trials(table, self.space, order_fault=order_fault)

    def settings(self) -> dict[str, Any]:
        """The design as JSON values, with a digest that tells one schedule from another."""
        names = ("sequence", "levels", "stimulus_range", "blocks", "between", "preset")
        values = {name: np.asarray(getattr(self, name)).tolist() for name in names}
        return self.space.settings() | values | {"schedule": self._digest}

    @cached_property
    def _digest(self) -> str | None:
        if self.template is None:
            return None
        rows = pd.util.hash_pandas_object(self.template.table, index=False, categorize=False).to_numpy()
        return hashlib.sha256(repr(list(self.template.table)).encode() + rows.tobytes()).hexdigest()[:16]

    def _fresh(self, people: int, trials: int, rng: np.random.Generator) -> pd.DataFrame:
        blocks = whole_number("blocks", self.blocks, 1, trials)
        shape = (people, trials)
        stimuli = draw_stimuli(self.space, shape, rng, self.sequence, self.levels, self.stimulus_range)
        who, block = np.repeat(np.arange(people), trials), np.arange(trials) * blocks // trials
        columns = {
            "participant": numbered(who, people),
            **({"block": numbered(np.tile(block, people), blocks)} if blocks > 1 else {}),
            "trial": np.tile(np.arange(1, trials + 1), people),
            "stimulus": stimuli.ravel(),
            **(PRESETS[self.preset].columns(stimuli, rng) if self.preset else {}),
            "response": np.full(len(who), np.nan),
            "run": who * blocks + np.tile(block, people) if blocks > 1 else who,
            "selected": np.ones(len(who), dtype=bool),
        }
        return pd.DataFrame(columns, copy=False)

    def _refuse(self, owner: str, *names: str) -> None:
        for item in fields(self):
            if item.name in names and not np.array_equal(getattr(self, item.name), item.default):  # type: ignore[arg-type]
                raise InputError(
                    f"{owner} sets the trials itself, so {item.name} does not apply. Leave it out."
                )
