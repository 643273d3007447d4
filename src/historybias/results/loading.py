"""Reading a saved result back. The file holds only data: nothing in it is evaluated."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any, get_origin, get_type_hints

import pandas as pd

from historybias.common import json_format
from historybias.common.errors import InputError
from historybias.results.result import Result

_CLASSES = {
    "history": ("history.result", "HistoryResult"),
    "pooled": ("history.studies", "PooledResult"),
    "mechanisms": ("mechanisms.result", "MechanismResult"),
    "choice": ("choice.result", "ChoiceResult"),
    "power": ("planning.result", "PowerResult"),
    "reproduction": ("papers.result", "Reproduction"),
}
_CHECKED_TYPES = (pd.DataFrame, str, int, dict, tuple)


def load(path: str | Path) -> Result:
    """Load a result that `save` or a command wrote.

    Parameters
    ----------
    path
        The folder, or the result.json in it.
    """
    file = Path(path).expanduser()
    if file.is_dir():
        file /= json_format.FILE_NAME
    try:
        saved = json.loads(file.read_bytes())
        number = _format(file, saved)
        recorded = saved.pop("checksums", {})
        result = _build(saved, number)
        if number == 1:
            result._rehearse()  # Format 1 has no checksums, so only use can show damage.
        elif changed := recorded.items() ^ json_format.checksums(saved).items():
            raise ValueError(f"{min(name for name, _ in changed)} has changed since it was saved")
        return result
    except InputError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot read {file}: {error.strerror}. Give the folder that a result was saved in."
        ) from error
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{file} is damaged, or is not a saved result ({cause}). Restore it, or run the analysis again."
        ) from error


def _format(file: Path, saved: Any) -> int:
    number = saved["format"]
    if type(number) is not int or number < 1:
        raise ValueError(f"its format is {number!r}")
    if number > json_format.FORMAT:
        raise InputError(
            f"{file} is in format {number}, from a newer historybias. This one reads up to format "
            f"{json_format.FORMAT}: upgrade it."
        )
    return number


def _build(saved: dict[str, Any], number: int) -> Result:
    if saved["kind"] not in _CLASSES:
        raise ValueError(f"its kind is {saved['kind']!r}")
    module, name = _CLASSES[saved["kind"]]
    result_class: type[Result] = getattr(import_module(f"historybias.{module}"), name)
    hints = get_type_hints(result_class)
    values = {name: json_format.revive(saved[name]) for name in saved.keys() - {"format", "kind"}}
    if number == 1:
        values = result_class.from_format_1(values)
    return result_class(**{name: _field(name, value, hints.get(name)) for name, value in values.items()})


def _field(name: str, value: object, hint: Any) -> Any:
    expected = get_origin(hint) or hint
    if expected is tuple and isinstance(value, list):
        return tuple(value)
    if expected in _CHECKED_TYPES and not isinstance(value, expected):
        raise ValueError(f"{name} is not a {expected.__name__}")
    return value
