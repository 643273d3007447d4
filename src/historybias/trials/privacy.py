"""Keep e-mail addresses, which online studies put in file names and cells, out of everything saved."""

import re
from collections.abc import Callable, Iterable
from typing import Any

_ADDRESS = re.compile(r"[\w.+%'-]{1,64}(?:@|%40)(?:[^\W_][\w-]{0,62}\.){1,8}[^\W\d_]{2,24}")


def unaddressed(value: Any) -> Any:
    """A JSON value without the addresses in its text."""
    if isinstance(value, dict):
        return {unaddressed(key): unaddressed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [unaddressed(item) for item in value]
    return _ADDRESS.sub("[address]", value) if isinstance(value, str) else value


def aliases(labels: Iterable[str]) -> Callable[[str], str] | None:
    """A renaming that numbers the addresses in these labels in alphabetical order, if there are any."""
    found = {x for label in labels if "@" in label or "%40" in label for x in _ADDRESS.findall(label)}
    numbers = {address: i for i, address in enumerate(sorted(found, key=lambda x: (x.casefold(), x)), 1)}
    if not numbers:
        return None
    return lambda text: _ADDRESS.sub(lambda match: f"address {numbers.get(match[0], '')}".strip(), text)
