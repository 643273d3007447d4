"""What the user asked to read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

from historybias.common.errors import InputError
from historybias.trials.cells import as_number, label
from historybias.trials.sheet import name_key
from historybias.trials.space import Space

# A role is what an option's column is for. These take one column, and those several.
_ONE = ("stimulus", "response", "trial", "choice", "feedback", "boundary", "where")
_SEVERAL = ("participant", "block", "condition", "moderator", "inducer", "flags")
LABEL_ROLES = ("participant", "block", "condition", "choice", "feedback")


@dataclass(frozen=True)
class Request:
    """The column names or expressions given for each role, and the other options of `read_trials`.

    `missing` pairs each code for no value with its column, which is "" if it is for any. `described` says
    that the options came from the data, so only tables that describe themselves count. Their description may
    add that the choices were `given` to the participants, and are not their own.
    """

    roles: Mapping[str, tuple[str, ...]]
    space: Space
    missing: tuple[tuple[str, float | str], ...]
    names: str | None
    tables: tuple[str, ...]
    encoding: str | None
    described: bool
    given: bool

    @classmethod
    def of(cls, options: Mapping[str, Any], described: bool) -> Self:
        space = Space.parse(options["period"], options["log"], options["unit"])
        texts = {role: _texts(role, options[role]) for role in (*_ONE, *_SEVERAL)}
        for role in ("stimulus", "response"):
            if not texts[role]:
                raise InputError(f"{role} is {options[role]!r}. Name the column that holds it.")
        if texts["stimulus"] == texts["response"]:
            raise InputError(f"stimulus and response are both {options['stimulus']!r}. Name two columns.")
        return cls(
            texts,
            space,
            missing=tuple(map(_code, items(options["missing"]))),
            names=None if options["names"] is None else str(options["names"]),
            tables=_texts("tables", options["tables"]),
            encoding=None if options["encoding"] is None else str(options["encoding"]),
            described=described,
            given=bool(options.get("given")),
        )

    def texts(self, *roles: str) -> list[str]:
        """What was given for these roles, or for all."""
        return [text for role in roles or self.roles for text in self.roles[role]]

    def codes(self, column: str = "") -> list[float | str]:
        """The codes that were declared for this column alone or, without one, for any."""
        return [code for name, code in self.missing if name_key(name) == name_key(column)]

    def words(self, column: str) -> list[str]:
        """The codes that are words and apply to this column."""
        return [code for code in (*self.codes(), *self.codes(column)) if isinstance(code, str)]

    def settings(self) -> dict[str, object]:
        """The options as a result records them."""
        roles = {
            role: texts[0] if len(texts) == 1 and role in (*_ONE, "participant") else list(texts)
            for role, texts in self.roles.items()
        }
        others = {"names": self.names, "tables": [*self.tables], "encoding": self.encoding}
        chosen = {name: value for name, value in (roles | others | {"given": self.given}).items() if value}
        return chosen | {
            "missing": [f"{name}={label(code)}" if name else code for name, code in self.missing]
        }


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
