"""Counts and lists in sentences."""

from collections.abc import Callable, Sequence
from typing import Any


def plural(count: int, noun: str) -> str:
    """A regular noun in the form that suits `count`."""
    return noun if count == 1 else f"{noun}s"


def counted(count: int, noun: str) -> str:
    """Such as "1 trial" or "1,200 trials"."""
    return f"{count:,} {plural(count, noun)}"


def listed(values: Sequence[object], most: int = 6, show: Callable[[Any], str] = repr) -> str:
    """The first few values, quoted unless `show` says otherwise, and how many more there are."""
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(show, values[:most])) + more
