"""A command takes its options from the Python functions that it calls, so that each is declared once.

An argument's name, type and default come from the function's signature, and its help from the "Parameters"
of the docstring. In the shell:

- `bool` is a flag, and `Literal` lists the choices;
- a sequence is an option that is repeated, and one value stays one value if the function accepts that;
- a mapping is a repeated NAME=VALUE;
- an argument that only Python can give, such as `Trials` or a function, is left out.
"""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce, wraps
from operator import or_
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, TypeAlias, Union, get_args, get_origin

import docstring_parser
from cyclopts import Group, Parameter, Token

from historybias.cli.outline import outline
from historybias.common.errors import InputError

Arguments: TypeAlias = dict[str, Any]
Command: TypeAlias = Callable[..., None]

_WORD_TYPES = (int, float, str, Path)  # A word becomes the first of these that it can.
_NUMBERS = {int: "a whole number", float: "a number"}


@dataclass(frozen=True)
class OptionsOf:
    """The arguments of `function`, except those in `without`, under the heading `title` in the help.

    A public function is given by its name, so that it is not imported for `--help`. `prefix` goes before each
    option's name. `shell_defaults` are for a command that is documented to differ.
    """

    function: str | Callable[..., Any]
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
        added = _added_options(groups, own)

        @wraps(command)
        def run(*words: Any, **given: Any) -> None:
            passed = {group: dict(source.shell_defaults) for group, source in groups.items()}
            for key, (group, option) in added.items():
                if key in given:
                    passed[group][option.argument.name] = option.value(given.pop(key))
            command(*words, **given, **passed)

        # cyclopts reads the options from this signature.
        greedy = all(item.kind is not item.VAR_POSITIONAL for item in own)
        texts = _help_texts(command)
        declared = [
            _annotated(item, Parameter(help=texts[item.name])) if item.name in texts else item for item in own
        ]
        declared += [option.declaration(key, greedy) for key, (_, option) in added.items()]
        run.__signature__ = inspect.Signature(sorted(declared, key=lambda item: item.kind))  # type: ignore[attr-defined]
        run.__annotations__ = {item.name: item.annotation for item in declared}
        return run

    return decorate


def word_value(word: str) -> Any:
    """A whole number, a number, a pair written LOW:HIGH, or else the text."""
    for parse in (int, float, lambda pair: tuple(map(float, pair.split(":")))):
        with suppress(ValueError):
            return parse(word)
    return word


class _Option:
    """An argument of a Python function, as it is written in the shell."""

    def __init__(self, argument: inspect.Parameter, name: str, text: str, heading: Group) -> None:
        self.argument, self.name, self.text, self.heading = argument, name, text, heading
        members = _members(argument.annotation)
        values = [get_args(item)[1] for item in members if _is_a(item, Mapping)]
        items = [
            get_args(item)[0] for item in members if _is_a(item, Collection) and not _is_a(item, Mapping)
        ]
        self.takes_one, self.takes_several = bool(_word_types(*members)), bool(_word_types(*items))
        self.word_types = _word_types(*members, *items)
        self.is_flag = bool in members
        self.takes_pairs = not self.word_types and (Any in values or bool(_word_types(*values)))

    def shell_type(self) -> Any:
        """The type for cyclopts, or None if only Python can give this argument."""
        if self.is_flag or self.takes_pairs:
            return bool if self.is_flag else list[str]
        word: Any = reduce(or_, self.word_types) if self.word_types else None
        return list[word] if self.takes_several else word

    def declaration(self, key: str, greedy: bool) -> inspect.Parameter:
        """A `greedy` list takes all the words after it. That cannot be, where those could be files."""
        kind, default = self.shell_type(), self.argument.default
        parsing = Parameter(
            f"--{self.name.replace('_', '-')}",
            help=self.text,
            group=self.heading,
            converter=None if self.is_flag or self.takes_pairs else lambda _, tokens: self._convert(tokens),
            negative=None if self.is_flag and default is not False else (),
            consume_multiple=greedy and get_origin(kind) is list,
            allow_leading_hyphen=kind is str,  # such as the expression "-resp"
            json_list=False,
            show_default=default not in (None, (), self.argument.empty) and default is not False,
        )
        return _annotated(
            self.argument.replace(name=key, kind=self.argument.KEYWORD_ONLY, annotation=kind), parsing
        )

    def value(self, given: Any) -> Any:
        """What the function receives."""
        if not self.takes_pairs:
            return given
        if lone := [word for word in given if "=" not in word]:
            raise InputError(f"{self.name} is {lone[0]!r}. Write it as NAME=VALUE, or NAME=LOW:HIGH.")
        return {name: word_value(text) for name, _, text in (word.rpartition("=") for word in given)}

    def _convert(self, tokens: Sequence[Token]) -> Any:
        values = [self._word(token.value) for token in tokens]
        return values[0] if len(values) == 1 and self.takes_one else values

    def _word(self, word: str) -> Any:
        # Not left to cyclopts, which rounds 2.5 where a whole number is allowed.
        for kind in self.word_types:
            choices = {str(choice): choice for choice in get_args(kind)}
            with suppress(KeyError, ValueError):
                return choices[word] if choices else kind(word)
        wanted = [part for kind in self.word_types for part in get_args(kind) or [_NUMBERS[kind]]]
        raise ValueError(f"Give {' or '.join(map(str, wanted))}.")


def _added_options(
    groups: dict[str, OptionsOf], own: list[inspect.Parameter]
) -> dict[str, tuple[str, _Option]]:
    """Each option that the groups add, with its group, under a name for the command's signature."""
    added, taken = {}, {item.name for item in own}
    for place, (group, source) in enumerate(groups.items()):
        function = outline(source.function) if isinstance(source.function, str) else source.function
        texts = _help_texts(function, source.prefix)
        heading = Group(source.title, sort_key=place)
        for name, argument in inspect.signature(function, eval_str=True).parameters.items():
            argument = argument.replace(default=source.shell_defaults.get(name, argument.default))
            option = _Option(argument, source.prefix + name, texts.get(name, ""), heading)
            if option.shell_type() and option.name not in taken and name not in source.without:
                taken.add(option.name)
                added[f"{group}_{name}"] = (group, option)
    return added


def _help_texts(function: Callable[..., Any], prefix: str = "") -> dict[str, str]:
    texts = {}
    for entry in docstring_parser.parse(function.__doc__ or "", docstring_parser.Style.NUMPYDOC).params:
        first, *others = entry.arg_name.split(", ")
        texts[first] = " ".join((entry.description or "").replace("`", "").split())
        texts |= dict.fromkeys(others, f"See --{prefix}{first.replace('_', '-')}.")
    return texts


def _annotated(argument: inspect.Parameter, parsing: Parameter) -> inspect.Parameter:
    return argument.replace(annotation=Annotated[argument.annotation, parsing])


def _members(hint: Any) -> list[Any]:
    return list(get_args(hint)) if get_origin(hint) in (Union, UnionType) else [hint]


def _is_a(hint: Any, kind: type) -> bool:
    origin = get_origin(hint)
    return isinstance(origin, type) and issubclass(origin, kind)


def _word_types(*hints: Any) -> list[Any]:
    members = [member for hint in hints for member in _members(hint)]
    choices = [item for item in members if get_origin(item) is Literal]
    return [*choices, *(kind for kind in _WORD_TYPES if kind in members)]
