"""What the user asked to read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

from historybias.common.errors import InputError
from historybias.trials.cells import as_number
from historybias.trials.space import Space

_ONE = ("stimulus", "response", "trial", "choice", "feedback", "boundary", "where")
_SEVERAL = ("participant", "block", "condition", "moderator", "inducer", "flags")
_LABELS = ("participant", "block", "condition", "choice", "feedback")


@dataclass(frozen=True)
class Request:
    """The column names or expressions given for each role, and the other options of `read_trials`.

    `described` says that the options came from the data, so only tables that describe themselves count.
    Their description may add that the choices are `given_answers`, not the participants' own.
    """

    roles: Mapping[str, tuple[str, ...]]
    space: Space
    codes: tuple[float, ...]
    words: tuple[str, ...]
    described: bool
    given_answers: bool

    @classmethod
    def of(cls, options: Mapping[str, Any], described: bool) -> Self:
        space = Space.parse(options["period"], options["log"], options["unit"])
        texts = {role: _texts(role, options[role]) for role in (*_ONE, *_SEVERAL)}
        for role in ("stimulus", "response"):
            if not texts[role]:
                raise InputError(f"{role} is {options[role]!r}. Name the column that holds it.")
        if texts["stimulus"] == texts["response"]:
            raise InputError(f"stimulus and response are both {options['stimulus']!r}. Name two columns.")
        numbers = {str(value): as_number(value) for value in items(options["missing"])}
        codes = tuple(number for number in numbers.values() if number is not None)
        words = tuple(word for word, number in numbers.items() if number is None)
        return cls(texts, space, codes, words, described, bool(options.get("given")))

    def texts(self, *roles: str) -> list[str]:
        """What was given for these roles, or for all."""
        return [text for role in roles or self.roles for text in self.roles[role]]

    def label_texts(self) -> list[str]:
        """The options whose columns must be read as written."""
        quoted = [text for text in self.texts() if "'" in text or '"' in text]
        return self.texts(*_LABELS) + quoted

    def settings(self) -> dict[str, object]:
        given = {
            role: texts[0] if len(texts) == 1 and role in (*_ONE, "participant") else list(texts)
            for role, texts in self.roles.items()
            if texts
        }
        return {**given, "missing": [*self.codes, *self.words]} | (
            {"given": True} if self.given_answers else {}
        )


def items(value: object) -> list[object]:
    """An option's values, whether it has none, one or several."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _texts(role: str, value: object) -> tuple[str, ...]:
    given = items(value)
    if not all(isinstance(item, str | Real) for item in given) or (len(given) > 1 and role in _ONE):
        wanted = "one name or expression, as text" if role in _ONE else "a name or a list of names"
        raise InputError(f"{role} is a {type(value).__name__} of {len(given):,}. Give {wanted}.")
    return tuple(dict.fromkeys(map(str, given)))
