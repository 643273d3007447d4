"""What the user asked to read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from historybias.common.errors import InputError
from historybias.trials.cells import as_number

_SEVERAL = ("block", "condition", "moderator", "inducer")
_LABELS = ("participant", "block", "condition", "choice")


@dataclass(frozen=True)
class Request:
    """The column names or expressions given for each role, and the codes for no response."""

    roles: Mapping[str, tuple[str, ...]]
    codes: tuple[float, ...]
    words: tuple[str, ...]

    @classmethod
    def of(cls, missing: object, **roles: object) -> Self:
        texts = {role: _texts(role, value) for role, value in roles.items()}
        for role in ("stimulus", "response"):
            if not texts[role]:
                raise InputError(f"{role} is {roles[role]!r}. Name the column that holds it.")
        if texts["stimulus"] == texts["response"]:
            raise InputError(f"stimulus and response are both {roles['stimulus']!r}. Name two columns.")
        numbers = {str(value): as_number(value) for value in _items(missing)}
        codes = tuple(number for number in numbers.values() if number is not None)
        return cls(texts, codes, tuple(word for word, number in numbers.items() if number is None))

    def texts(self, *roles: str) -> list[str]:
        """What was given for these roles, or for all."""
        return [text for role in roles or self.roles for text in self.roles[role]]

    def label_texts(self) -> list[str]:
        """The options whose columns must be read as written."""
        quoted = [text for text in self.texts() if "'" in text or '"' in text]
        return self.texts(*_LABELS) + quoted

    def settings(self) -> dict[str, object]:
        given = {
            role: list(texts) if role in _SEVERAL else texts[0] for role, texts in self.roles.items() if texts
        }
        return {**given, "missing": [*self.codes, *self.words]}


def _items(value: object) -> list[object]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _texts(role: str, value: object) -> tuple[str, ...]:
    items = _items(value)
    if not all(isinstance(item, str | int) for item in items) or (len(items) > 1 and role not in _SEVERAL):
        wanted = "a name or a list of names" if role in _SEVERAL else "one name or expression, as text"
        raise InputError(f"{role} is a {type(value).__name__} of {len(items):,}. Give {wanted}.")
    return tuple(dict.fromkeys(map(str, items)))
