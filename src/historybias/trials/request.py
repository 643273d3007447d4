"""What the user asked to read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

from historybias.common.errors import InputError
from historybias.trials.cells import as_number, label
from historybias.trials.sheet import name_key
from historybias.trials.space import Space

_ONE = ("stimulus", "response", "trial", "choice", "feedback", "boundary", "where")
_SEVERAL = ("participant", "block", "condition", "moderator", "inducer", "flags")
_LABELS = ("participant", "block", "condition", "choice", "feedback")


@dataclass(frozen=True)
class Request:
    """The column names or expressions given for each role, and the other options of `read_trials`.

    `codes` and `words` stand for no value anywhere, and `column_codes` in one column. `described` says that
    the options came from the data, so only tables that describe themselves count. Their description may add
    that the choices are `given_answers`, not the participants' own.
    """

    roles: Mapping[str, tuple[str, ...]]
    space: Space
    codes: tuple[float, ...]
    words: tuple[str, ...]
    column_codes: tuple[tuple[str, float | str], ...]
    names: str | None
    tables: tuple[str, ...]
    encoding: str | None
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
        missing = [_code(item) for item in items(options["missing"])]
        return cls(
            texts,
            space,
            codes=tuple(code for column, code in missing if not column and isinstance(code, float)),
            words=tuple(code for column, code in missing if not column and isinstance(code, str)),
            column_codes=tuple((column, code) for column, code in missing if column),
            names=None if options["names"] is None else str(options["names"]),
            tables=_texts("tables", options["tables"]),
            encoding=None if options["encoding"] is None else str(options["encoding"]),
            described=described,
            given_answers=bool(options.get("given")),
        )

    def own_codes(self, column: str) -> list[float | str]:
        """The codes that were declared for this column alone."""
        return [code for name, code in self.column_codes if name_key(name) == name_key(column)]

    def words_for(self, column: str) -> list[str]:
        return [*self.words, *(code for code in self.own_codes(column) if isinstance(code, str))]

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
        missing = [*self.codes, *self.words, *(f"{name}={label(code)}" for name, code in self.column_codes)]
        others = {
            "names": self.names,
            "tables": [*self.tables],
            "encoding": self.encoding,
            "given": self.given_answers,
        }
        return {**given, "missing": missing, **{name: value for name, value in others.items() if value}}


def items(value: object) -> list[object]:
    """An option's values, whether it has none, one or several."""
    if value is None:
        return []
    if isinstance(value, Mapping):
        return [f"{name}={item}" for name, several in value.items() for item in items(several)]
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _code(item: object) -> tuple[str, float | str]:
    """The column of a code such as "rt=-1", if it has one, and the code."""
    column, _, code = str(item).rpartition("=")
    number = as_number(code)
    return column.strip(), code.strip() if number is None else number


def _texts(role: str, value: object) -> tuple[str, ...]:
    given = items(value)
    if not all(isinstance(item, str | Real) for item in given) or (len(given) > 1 and role in _ONE):
        wanted = "one name or expression, as text" if role in _ONE else "a name or a list of names"
        raise InputError(f"{role} is a {type(value).__name__} of {len(given):,}. Give {wanted}.")
    return tuple(dict.fromkeys(map(str, given)))
