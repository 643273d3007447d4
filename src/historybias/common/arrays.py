"""Names for the array types used throughout."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Waves: TypeAlias = NDArray[np.complex128]
# Simulations work on trials in single precision. Their arrays still go by the names above.
Precision: TypeAlias = type[Any]
