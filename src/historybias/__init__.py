"""What biased the reports: the previous stimulus, the previous response, or a choice just made?

The public names are listed in `__init__.pyi`. Each is imported on first use, so that `import historybias`
and `--help` are instant.
"""

import re
from pathlib import Path

_LISTED = re.findall(r"^from (\S+) import (\w+)", Path(__file__).with_suffix(".pyi").read_text("utf-8"), re.M)
_HOMES = {name: module for module, name in _LISTED}
__all__ = [name for name in _HOMES if name != "__version__"]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'historybias' has no attribute {name!r}")
    return getattr(__import__(_HOMES[name], fromlist=[name]), name)


def __dir__() -> list[str]:
    return list(_HOMES)
