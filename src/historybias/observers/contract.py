"""What every observer that can be fitted offers. `tests/observers/contract.py` has the test it must pass."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from historybias.common.arrays import Floats
from historybias.trials.table import Trials


class Observer(Protocol):
    """A frozen dataclass whose fields are its parameters, in the user's units."""

    @property
    def parameters(self) -> Mapping[str, float]:
        """The fields that shape its reports, with their values."""

    def simulate(self, design: Trials, rng: np.random.Generator) -> Mapping[str, Floats]:
        """The columns that it fills in on these trials: `response`, and `choice` if it makes one."""

    def log_likelihood(self, trials: Trials) -> Floats:
        """Each trial's log density, per unit of the error and given the trials before. NaN if unusable."""
