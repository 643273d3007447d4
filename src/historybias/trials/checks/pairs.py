"""Stimulus and response pairs by participant, and the weight of evidence that every check needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.common.wording import listed, plural
from historybias.trials.space import Space
from historybias.trials.table import Trials

# Evidence is roughly minus the log of a p-value. At this much, a check refuses 1 sound study in 20,000.
CONVINCING = 10.0
_CIRCLE = Space(math.tau)


@dataclass(frozen=True, eq=False)
class Pairs:
    """Trials with a response, grouped by participant, and the options that named the two columns."""

    stimulus: Floats
    response: Floats
    counts: Ints
    names: list[str]
    stimulus_text: str
    response_text: str

    @classmethod
    def of(cls, trials: Trials, group: Ints, names: Sequence[str], texts: Sequence[str]) -> Self:
        """`group` rises with the rows, and indexes `names`."""
        usable = trials.usable()
        counts = np.bincount(group[usable])
        present = [name for name, count in zip(names, counts, strict=False) if count]
        stimulus, response = trials.values("stimulus")[usable], trials.values("response")[usable]
        return cls(stimulus, response, counts[counts > 0], present, *texts)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    @property
    def convincing(self) -> float:
        """The evidence needed against one participant, when every one of them is tested."""
        return CONVINCING + math.log(len(self.names))

    def only(self, chosen: Bools) -> Self:
        """Some participants' pairs."""
        if chosen.all():
            return self
        rows = self.each(chosen)
        names = [name for name, keep in zip(self.names, chosen, strict=True) if keep]
        stimulus, response = self.stimulus[rows], self.response[rows]
        return replace(self, stimulus=stimulus, response=response, counts=self.counts[chosen], names=names)

    def mean(self, values: Any) -> Any:
        """Each participant's mean of a value for each trial."""
        return np.add.reduceat(values, self.starts) / self.counts

    def each(self, values: Any) -> Any:
        """A value for each participant, repeated for each of their trials."""
        return np.repeat(values, self.counts)

    def centred(self, values: Floats) -> Any:
        return values - self.each(self.mean(values))

    def spread(self, values: Floats) -> Any:
        """Each participant's standard deviation."""
        return np.sqrt(self.mean(self.centred(values) ** 2))

    def extent(self, values: Floats) -> tuple[Floats, Floats]:
        """Each participant's lowest value, and the span from there to the highest."""
        low = np.minimum.reduceat(values, self.starts)
        return low, np.maximum.reduceat(values, self.starts) - low

    def evidence(self, strength: Floats) -> Floats:
        """The evidence for each participant's correlation. A negative one gives negative evidence."""
        unexplained = np.maximum(1 - strength**2, 1e-12)
        return np.asarray(-np.sign(strength) * np.maximum(self.counts - 4, 0) / 2 * np.log(unexplained))

    def gain(self, differences: Floats) -> Floats:
        """The evidence that each participant's mean difference is above zero."""
        return self.evidence(self.mean(differences) / np.sqrt(self.mean(differences**2) + 1e-12))

    def refusal(self, guilty: Bools, fault: str, mend: str) -> InputError:
        """Name the participants at fault, and the first of them by example."""
        names = [name for name, found in zip(self.names, guilty, strict=True) if found]
        start = self.starts[guilty.argmax()]
        stimulus, response = self.stimulus[start], self.response[start]
        return InputError(
            f"The responses of {plural(len(names), 'participant')} {listed(names)} {fault} (one trial "
            f"has stimulus {stimulus:g} and response {response:g}). {mend} If only some participants are "
            "affected, correct their data or leave them out with where."
        )

    def mend(self, template: str) -> str:
        """The response option that applies `template` to the present one."""
        return f'response="{template.format(operand(self.response_text))}"'


def cos_and_sin(phases: Floats) -> tuple[Floats, Floats]:
    """To single precision, which is plenty for a check and several times as quick."""
    rough = _CIRCLE.wrap(phases).astype(np.float32)
    return np.cos(rough).astype(np.float64), np.sin(rough).astype(np.float64)


def operand(text: str) -> str:
    """An option's text, safe to use inside a longer expression."""
    return text if text.replace(".", "_").isidentifier() else f"({text})"


def excess(hits: Any, total: Any, chance: Any) -> Any:
    """The evidence that `hits` of `total` are more than a share of `chance`: Chernoff's bound."""
    share = np.clip(hits / np.maximum(total, 1), chance, 1 - 1e-12)
    return total * (share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance)))
