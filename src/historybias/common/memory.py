"""Work that need not be done again, such as all that simulated experiments with one schedule share."""

from collections.abc import Callable
from typing import Any, TypeVar, TypeVarTuple, cast

import numpy as np

Inputs = TypeVarTuple("Inputs")
Outcome = TypeVar("Outcome")


class Memory:
    """The latest outcome of each function that was called through it."""

    def __init__(self) -> None:
        self._latest: dict[object, tuple[tuple[Any, ...], Any]] = {}

    def call(self, function: Callable[[*Inputs], Outcome], *inputs: *Inputs) -> Outcome:
        """`function(*inputs)`, which is worked out only if the inputs have changed."""
        if function not in self._latest or not all(map(_same, inputs, self._latest[function][0])):
            self._latest[function] = inputs, function(*inputs)
        return cast(Outcome, self._latest[function][1])


def _same(one: Any, other: Any) -> bool:
    return one is other or (np.array_equal(one, other) if isinstance(one, np.ndarray) else one == other)
