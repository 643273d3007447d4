"""A command takes its options from the Python functions that it calls, so that each is declared once.

An argument's name, type and default come from the function's signature, and its help from the "Parameters"
of the docstring. In the shell:

- `bool` is a flag, and `Literal` lists the choices;
- a sequence is an option that is repeated, and one value stays one value if the function accepts that;
- a mapping is a repeated NAME=VALUE;
- an argument that only Python can give, such as `Trials` or a function, is left out.
"""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, TypeAlias, Union, get_args, get_origin, get_type_hints

import docstring_parser
from cyclopts import Group, Parameter, Token

from historybias.common.errors import InputError

Arguments: TypeAlias = dict[str, Any]
Command: TypeAlias = Callable[..., None]

_WORD_TYPES = (int, float, str, Path)  # A word becomes the first of these that it can.
_NUMBERS = {int: "a whole number", float: "a number"}


@dataclass(frozen=True)
class OptionsOf:
    """The arguments of `function`, except those in `without`, under the heading `title` in the help.

    `prefix` goes before each option's name, and makes the required ones optional.
    """

    function: Callable[..., Any]
    title: str
    without: Collection[str] = ()
    prefix: str = ""
    shell_defaults: Arguments = field(default_factory=dict)


def takes(**groups: OptionsOf) -> Callable[[Command], Command]:
    """Give a command the options of other functions.

    The command's argument of each group's name receives what the user gave, ready for `function(**given)`.
    An option that the command or an earlier group already has is not added again.
    """

    def decorate(command: Command) -> Command:
        own = [item for item in inspect.signature(command).parameters.values() if item.name not in groups]
        taken = {item.name for item in own}
        # After `--block a`, a further word could be a file, if the command takes any number of those.
        greedy = all(item.kind is not item.VAR_POSITIONAL for item in own)
        added = {}
        for place, (group, options) in enumerate(groups.items()):
            heading = Parameter(group=Group(options.title, sort_key=place))
            for argument, form, text in _arguments(options):
                if (name := options.prefix + argument.name) not in taken:
                    taken.add(name)
                    naming = Parameter(f"--{name.replace('_', '-')}", help=text)
                    hint: Any = Annotated[
                        form.hint(), form.parsing(argument.default, greedy), heading, naming
                    ]
                    option = argument.replace(name=f"{group}_{argument.name}", annotation=hint)
                    added[option.name] = (option, group, argument.name, form)

        @wraps(command)
        def run(*words: Any, **given: Any) -> None:
            passed = {group: dict(options.shell_defaults) for group, options in groups.items()}
            for key in [key for key in added if key in given]:
                _, group, name, form = added[key]
                passed[group][name] = _pairs(name, given.pop(key)) if form.pairs else given.pop(key)
            command(*words, **given, **passed)

        every = sorted([*own, *(option for option, *_ in added.values())], key=lambda item: item.kind)
        run.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        run.__annotations__ = {item.name: item.annotation for item in every}
        return run

    return decorate


def word_value(word: str) -> Any:
    """A whole number, a number, a pair written LOW:HIGH, or else the text."""
    for parse in (int, float, lambda pair: tuple(map(float, pair.split(":")))):
        with suppress(ValueError):
            return parse(word)
    return word


class _Form:
    """How an argument of some Python type is written in the shell."""

    def __init__(self, hint: Any) -> None:
        members = _members(hint)
        items = [
            get_args(item)[0] for item in members if _is_a(item, Collection) and not _is_a(item, Mapping)
        ]
        values = [get_args(item)[1] for item in members if _is_a(item, Mapping)]
        self.flag = bool in members
        self.one, self.several = _word_types(hint), _word_types(*items)
        self.words = _word_types(hint, *items)
        self.pairs = not self.words and (Any in values or bool(_word_types(*values)))

    def hint(self) -> Any:
        """The type for cyclopts, or None if there is no form."""
        if self.flag or self.pairs:
            return bool if self.flag else list[str]
        word: Any = Union[tuple(self.words)] if self.words else None  # noqa: UP007
        return list[word] if self.several else word

    def parsing(self, default: object, greedy: bool) -> Parameter:
        return Parameter(
            converter=None if self.flag or self.pairs else lambda _, tokens: self._convert(tokens),
            negative=None if self.flag and default is not False else (),
            consume_multiple=greedy and get_origin(self.hint()) is list,
            allow_leading_hyphen=self.hint() is str,  # such as the expression "-resp"
            json_list=False,
            show_default=default not in (None, (), inspect.Parameter.empty) and default is not False,
        )

    def _convert(self, tokens: Sequence[Token]) -> Any:
        values = [self._word(token.value) for token in tokens]
        return values[0] if len(values) == 1 and self.one else values

    def _word(self, word: str) -> Any:
        # Not left to cyclopts, which rounds 2.5 where a whole number is allowed.
        for kind in self.words:
            with suppress(ValueError):
                choices = {str(choice): choice for choice in get_args(kind)}
                if word in choices or not choices:
                    return choices[word] if choices else kind(word)
        wanted = [part for kind in self.words for part in get_args(kind) or [_NUMBERS[kind]]]
        raise ValueError(f"Give {' or '.join(map(str, wanted))}.")


def _pairs(name: str, words: list[str]) -> Arguments:
    if lone := [word for word in words if "=" not in word]:
        raise InputError(f"{name} is {lone[0]!r}. Write it as NAME=VALUE, or NAME=LOW:HIGH.")
    return {key: word_value(text) for key, _, text in (word.rpartition("=") for word in words)}


def _arguments(options: OptionsOf) -> Iterator[tuple[inspect.Parameter, _Form, str]]:
    """Each argument that the shell can give, with its form there and its help."""
    hints, texts = get_type_hints(options.function), {}
    docstring = docstring_parser.parse(options.function.__doc__ or "", docstring_parser.Style.NUMPYDOC)
    for entry in docstring.params:
        first, *others = entry.arg_name.split(", ")
        texts[first] = " ".join((entry.description or "").replace("`", "").split())
        texts |= dict.fromkeys(others, f"See --{options.prefix}{first.replace('_', '-')}.")
    for name, argument in inspect.signature(options.function).parameters.items():
        form = _Form(hints.get(name))
        if name not in options.without and form.hint() is not None:
            default = options.shell_defaults.get(name, argument.default)
            default = None if options.prefix and default is argument.empty else default
            yield argument.replace(kind=argument.KEYWORD_ONLY, default=default), form, texts.get(name, "")


def _members(hint: Any) -> list[Any]:
    return list(get_args(hint)) if get_origin(hint) in (Union, UnionType) else [hint]


def _is_a(hint: Any, kind: type) -> bool:
    origin = get_origin(hint)
    return isinstance(origin, type) and issubclass(origin, kind)


def _word_types(*hints: Any) -> list[Any]:
    members = [member for hint in hints for member in _members(hint)]
    choices = [item for item in members if get_origin(item) is Literal]
    return [*choices, *(kind for kind in _WORD_TYPES if kind in members)]
