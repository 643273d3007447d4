"""Trials in time order, and which of them follow each other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.common.wording import counted, listed
from historybias.trials.privacy import unaddressed
from historybias.trials.space import Space


@dataclass(frozen=True, eq=False)
class Trials:
    """A study's trials, made by `read_trials` or `simulate`.

    Attributes
    ----------
    table
        A row for each trial, grouped by participant and in time order, with a default index. It always has
        `participant`, `stimulus`, `response` (NaN for none), `run` and `selected`. A run is an unbroken
        stretch of trials, numbered upward from 0 through the table: history never crosses from one to the
        next. `selected` is False where `where` left a trial out; such a trial still serves as history.
        `block`, `trial`, `condition`, `choice`, `feedback` and `boundary` are there if they were named.
        Labels are categorical text, with no unused category. Values are in the user's units, unwrapped.
    space
        The feature space.
    factors, moderators, inducers
        The user's name for each, and its column in `table`.
    dropped
        How many rows of the input are not in `table`, by reason.
    order_fault
        Why the rows' order is not their order in time, if it is not.
    settings
        How the trials were read or simulated, as JSON values. For trials that were read, `summary` lists
        what was found, as sentences. `criteria` has each part of `where`: its `text`, the trials that it
        `removed` after the parts before it, and whether it selects `on_outcome`, the response or the error.
    """

    table: pd.DataFrame
    space: Space
    factors: Mapping[str, str] = field(default_factory=dict)
    moderators: Mapping[str, str] = field(default_factory=dict)
    inducers: Mapping[str, str] = field(default_factory=dict)
    dropped: Mapping[str, int] = field(default_factory=dict)
    order_fault: str | None = None
    settings: Mapping[str, object] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        period = f"period {self.space.period:g}" if self.space.circular else "linear"
        people = counted(len(self.labels("participant")), "participant")
        return f"<Trials: {counted(len(self), 'trial')}, {people}, {period}>"

    def describe(self) -> str:
        """How many people, files and trials were found, and what was skipped or assumed."""
        lines = list(cast(list[str], self.settings.get("summary", [repr(self)])))
        if skipped := cast(list[str], self.settings.get("skipped_files")):
            lines.append(f"Skipped: {listed(skipped)}.")
        return "\n".join(lines)

    def record(self) -> dict[str, object]:
        """The settings as a result may save them: with no e-mail address, and no skipped file's name."""
        return {name: unaddressed(value) for name, value in self.settings.items() if name != "skipped_files"}

    def values(self, column: str) -> Floats:
        """A numeric column."""
        return self.table[column].to_numpy(dtype=np.float64)

    def labels(self, column: str) -> list[str]:
        """The distinct labels of a categorical column, in the order of their codes."""
        return list(self._categorical(column).categories.tolist())

    def codes(self, column: str) -> Ints:
        """Each trial's index into `labels(column)`, or -1 where it has no label."""
        return self._categorical(column).codes.astype(np.int64)

    def _categorical(self, column: str) -> pd.Categorical:
        return cast(pd.Categorical, self.table[column].array)  # many times quicker than the `cat` accessor

    def starts(self) -> Ints:
        """The first row of each participant, then the number of rows. Participants' codes rise with rows."""
        return np.concatenate([[0], np.cumsum(np.bincount(self.codes("participant")))])

    def usable(self) -> Bools:
        """Which trials are selected and have a response."""
        return np.asarray(self.table["selected"].to_numpy() & ~np.isnan(self.values("response")))

    def neighbours(self, lag: int) -> Ints:
        """The row `lag` trials earlier in the same run (later if negative), or -1 where there is none."""
        if self.order_fault:
            raise InputError(self.order_fault)
        run = self.table["run"].to_numpy()
        rows = np.arange(len(run)) - lag
        inside = (rows >= 0) & (rows < len(run)) & (run.take(rows, mode="clip") == run)
        return np.where(inside, rows, -1)

    def left_out(self, reasons: Mapping[str, Bools]) -> pd.DataFrame:
        """Count every row that is not analysed, under the first reason that applies to it.

        `reasons` are an analysis's own, each with the trials that it leaves out.
        """
        masks = {
            "not selected by where": ~self.table["selected"].to_numpy(),
            "no response": np.isnan(self.values("response")),
            **reasons,
        }
        counts = dict(self.dropped)
        remaining = np.ones(len(self), dtype=bool)
        for reason, mask in masks.items():
            counts[reason] = counts.get(reason, 0) + int(np.count_nonzero(mask & remaining))
            remaining &= ~mask
        return pd.DataFrame([item for item in counts.items() if item[1]], columns=["reason", "rows"])


def _once(read: Callable[..., Any]) -> Any:
    def kept(self: "Snapshot", *arguments: object) -> Any:
        if (read, arguments) not in self._kept:
            self._kept[read, arguments] = values = read(self, *arguments).view()
            values.flags.writeable = False
        return self._kept[read, arguments]

    return kept


class Snapshot(Trials):
    """Trials whose table will not change, so that an analysis reads each column from pandas only once."""

    values, codes = _once(Trials.values), _once(Trials.codes)
    starts, usable = _once(Trials.starts), _once(Trials.usable)
    _neighbours = _once(Trials.neighbours)

    @classmethod
    def of(cls, trials: Trials) -> Self:
        return (
            trials if isinstance(trials, cls) else cls(*(getattr(trials, one.name) for one in fields(trials)))
        )

    def neighbours(self, lag: int) -> Ints:
        return cast(Ints, self._neighbours(lag)) if lag == 1 else super().neighbours(lag)

    @cached_property
    def _kept(self) -> dict[object, Any]:
        return {}
