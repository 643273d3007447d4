"""The normal curve as plain arithmetic, which a compiled loop runs on several numbers at once.

The C library's `exp` and `erfc` take one number at a time, and would be most of a fit's cost.
"""

import math

from historybias.common.compiled import kernel

PEAK = 1 / math.sqrt(math.tau)


@kernel
def bell(square: float) -> float:
    """exp(-square / 2) to a relative 1e-6 out to 5 SDs, and 2e-4 at 7. It levels off at 1e-28."""
    x = min(square, 128.0) * (-1 / 64)
    # The series is summed in pairs, which the processor can work on side by side.
    xx = x * x
    y = 1 + x + xx * (1 / 2 + x / 6) + xx * xx * (1 / 24 + x / 120 + xx * (1 / 720 + x / 5040))
    for _ in range(5):
        y *= y
    return y


@kernel
def below(z: float, height: float) -> float:
    """The probability below `z`, to 1e-7, given the density there (Abramowitz and Stegun, 26.2.17)."""
    t = 1 / (1 + 0.2316419 * abs(z))
    series = 0.319381530 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429)))
    tail = height * t * series
    return tail if z < 0 else 1 - tail
