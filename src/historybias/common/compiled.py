"""The one way that a loop is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Sums may be reordered so that they vectorise, but NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, cache it on disk, and release the GIL while it runs."""
    # Without inlining, the process that compiles a kernel rounds differently from those that load it.
    compiled: Any = numba.njit(nogil=True, forceinline=True, error_model="numpy", fastmath=_FAST_MATH)(
        function
    )
    with suppress(RuntimeError):  # With nowhere to write, as in a read-only container, each run compiles.
        compiled.enable_caching()
    return cast(Function, compiled)
