"""Some readers are compiled code that crashes on a damaged file, and would take a notebook with it."""

import faulthandler
import os
from collections.abc import Callable
from typing import TypeVar

_Content = TypeVar("_Content")


def rehearsed(read: Callable[[], _Content]) -> _Content:
    """Call `read`, once a copy of this process has survived doing so. Windows cannot make such a copy."""
    if hasattr(os, "fork"):
        if not (copy := os.fork()):
            try:
                os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
                faulthandler.disable()
                read()
            finally:
                os._exit(0)
        if os.waitpid(copy, 0)[1]:
            raise ValueError("it crashes the library that reads it")
    return read()
