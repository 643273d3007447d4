"""Checks on the options that users pass, worded the same everywhere."""

import math
import secrets
from collections.abc import Collection
from numbers import Integral, Real

from historybias.common.errors import InputError


def one_of(name: str, value: object, allowed: Collection[object]) -> None:
    """Refuse a `value` that is not among `allowed`."""
    if value not in tuple(allowed):
        raise InputError(f"{name} is {value!r}. Choose from {', '.join(map(repr, allowed))}.")


def whole_number(name: str, value: object, low: int, high: float = math.inf) -> int:
    """Return `value` as an int from `low` to `high`, or refuse it."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} is {value!r}. Give a whole number{_range(low, high)}.")
    return int(value)


def number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a finite float from `low` to `high`, or refuse it."""
    if not isinstance(value, Real) or not math.isfinite(value) or not low <= float(value) <= high:
        raise InputError(f"{name} is {value!r}. Give a finite number{_range(low, high)}.")
    return float(value)


def resolve_seed(seed: int | None) -> int:
    """Return the user's seed, or a fresh one for the result to record."""
    return secrets.randbits(32) if seed is None else whole_number("seed", seed, 0)


def _range(low: float, high: float) -> str:
    if high < math.inf:
        return f" from {low:,} to {high:,}"
    return f" of {low:,} or more" if low > -math.inf else ""
