"""What the names of files, folders and worksheets say about who responded."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from historybias.common.errors import InputError
from historybias.common.wording import counted, listed
from historybias.trials.sources import File

_PERSON = r"(?:p|pp|s|sub|subj|subject|participant|obs|observer|id|vp)[ _-]?\d+"
_SESSION = (
    r"(?:day|ses|sess|session|block|blk|run|part|half|visit|phase|week)"
    r"[ _(){}-]{0,2}(?:\d+|one|two|three|four|five|six)"
)
_TIME = r"(?:19|20)\d\d[-_]?(?:\d\d|[a-z]{3})[-_]?\d\d(?:[-_t ]?\d\d[h.:_-]?\d\d(?:[.:_-]?\d+)*)?(?!\d)"
_OCCASION = f"{_SESSION}|{_TIME}|pre|post|before|after|practice|training|main|test|retest"
_RANDOM = r"(?=(?:[a-z]*\d+){3})[a-z\d]{8,}"  # such as a recruitment code
_WORD = re.compile(rf"{_TIME}|{_RANDOM}|{_SESSION}|{_PERSON}|[^\W\d_]+\d*|\d+", re.IGNORECASE)
# A field that touches a * ends with its word, and one that touches another field ends with its number.
_FIELD_ENDS = {"*": r"(?![^\W_])", "{": r"(?<=\d)(?!\d)", "": ""}
_BIDS = re.compile(r"(?<![^/_])(sub|ses|task|run)-([A-Za-z0-9]+)")
_JATOS = re.compile(r"study_result_\d+(?=/comp-result_\d+/)")


@dataclass(frozen=True)
class Origin:
    """Where a table is: its file, and its `title` inside that, such as "[Sheet2]".

    `fields` are what its name says, by the user's pattern or else by BIDS. Options may name them as columns.
    """

    file: File
    title: str
    fields: dict[str, str]

    @classmethod
    def of(cls, file: File, title: str, pattern: str | None) -> Self:
        known = {"folder": file.stem.rpartition("/")[0], "file": file.stem, "sheet": file.stem + title}
        if pattern is None:
            return cls(file, title, known | dict(_BIDS.findall(file.name)))
        if found := _regex(pattern).search(file.place.as_posix().removesuffix(file.place.suffix) + title):
            return cls(file, title, known | found.groupdict())
        raise InputError(
            f"{file.name}{title} does not fit names={pattern!r}. In that pattern, "
            "{participant} and the like stand for parts of the name, and * for a part to ignore."
        )


def owners(origins: Sequence[Origin], pattern: str | None) -> tuple[list[str], str]:
    """Each table's participant where no column says, and where these came from."""
    for field, source in (
        ("participant", f"the names that fit {pattern!r}"),
        ("sub", "the BIDS names (sub-)"),
    ):
        if all(field in origin.fields for origin in origins):
            return [origin.fields[field] for origin in origins], source
    if all(results := [_JATOS.search(origin.file.place.as_posix()) for origin in origins]):
        return [found[0] for found in results if found], "the JATOS study results"
    tables: dict[str, list[str]] = {}
    for origin in origins:
        tables.setdefault(origin.file.stem, []).append(origin.title)
    split = {stem for stem, titles in tables.items() if _tables_are_people(stem, titles, len(tables) == 1)}
    names = [origin.file.stem + origin.title * (origin.file.stem in split) for origin in origins]
    if pattern:  # what it takes for a block or a condition does not tell people apart
        names = [_without(name, pattern) for name in names]
    else:
        _refuse_several_each(list(dict.fromkeys(names)))
    if split:
        return names, "the tables inside the files, one each"
    return names, "the files, one each" + ", with their tables as blocks" * (len(origins) > len(tables))


def is_session(name: str) -> bool:
    """Whether a name speaks of an occasion, such as "day2" or a date."""
    return any(_is(_OCCASION, word) for word in _WORD.findall(name))


def differ_by_session(one: str, other: str) -> bool:
    """Whether two names differ only in words for occasions, apart from their endings."""
    words = [set(_WORD.findall(re.sub(r"\.[A-Za-z]+(?=\[|$)", "", name))) for name in (one, other)]
    return all(map(is_session, words[0] ^ words[1]))


def _is(kind: str, word: str) -> bool:
    return bool(re.fullmatch(kind, word, re.IGNORECASE))


def _people(name: str) -> tuple[str, ...]:
    return tuple(word for word in _WORD.findall(name) if _is(_PERSON, word))


def _tables_are_people(stem: str, titles: list[str], only_file: bool) -> bool:
    if len(titles) == 1:
        return False
    if len(set(map(_people, titles)) - {()}) > 1 or "jatos" in stem.lower():
        return True
    if not only_file or _people(stem) or all(map(is_session, titles)):
        return False
    if "(:," in titles[0]:
        raise InputError(
            f"The matrices in {stem} could hold {len(titles)} participants, or as many blocks of one. For "
            'participants give participant="sheet", and for blocks participant="file".'
        )
    return True


def _regex(pattern: str) -> re.Pattern[str]:
    parts = re.split(r"(\{[A-Za-z]\w*\}|\*)", re.sub(r"\.[A-Za-z]{2,7}(\.gz)?(?=\[|$)", "", pattern))
    fields = [part for part in parts[1::2] if part != "*"]
    if not fields or len(parts) > 21:
        raise InputError(f"names is {pattern!r}. Give a pattern such as '{{participant}}_day{{block}}'.")
    for i, part in enumerate(parts):
        if i % 2 == 0 or part == "*":
            parts[i] = "[^/]*" if i % 2 else re.escape(part)
        elif fields.index(part) < sum(other.startswith("(?P") for other in parts[:i]):
            parts[i] = f"(?P={part[1:-1]})"
        else:
            touching = parts[i + 2][0] if parts[i + 1 : -1][:1] == [""] else ""
            parts[i] = rf"(?P<{part[1:-1]}>[^/\[\]]+?){_FIELD_ENDS[touching]}"
    return re.compile(rf"(?<![^/]){''.join(parts)}(?:\[[^/]*)?$", re.IGNORECASE)


def _without(name: str, pattern: str) -> str:
    found = _regex(pattern).search(name)
    spans = (
        [found.span(key) for key in {"block", "session", "condition"} & {*found.groupdict()}] if found else []
    )
    return "".join(x for i, x in enumerate(name) if not any(a <= i < b for a, b in spans)) or "1"


def _refuse_several_each(names: list[str]) -> None:
    """Names are people if some word in them, which is no occasion, differs in every one."""
    words = [_WORD.findall(name) for name in names]
    places = [[own[i] if i < len(own) else "" for own in words] for i in range(max(map(len, words)))]
    occasions = [i for i, column in enumerate(places) if all(map(is_session, column))]
    coded = [i for i, column in enumerate(places) if all(_is(_PERSON, word) for word in column)]
    others = [i for i, column in enumerate(places) if i not in occasions and len(set(column)) > 1]
    if len(names) == 1 or any(len(set(places[i]) - {""}) == len(names) for i in coded or others):
        return
    sessions = [i for i in occasions if len(set(places[i])) > 1 and not _is(_TIME, places[i][0])]
    if not (coded or others or sessions):
        return  # only the time differs, as when nobody typed a code
    person = max(coded or others, key=lambda i: len(set(places[i]) - {""}) * all(places[i]), default=None)
    pattern = _suggestion(names[0], places, person, occasions)
    found = [_regex(pattern).search(name) for name in names]
    people = sorted({own.groupdict().get("participant", "1") for own in found if own})
    gives = f", which gives {counted(len(people), 'participant')} ({listed(people, 4)})" * all(found)
    raise InputError(
        f"The names {listed(names, 4)} suggest that one person has several, so they are not counted as "
        f'people. Say how they are built, as with names="{pattern}"{gives}. If each is a different person, '
        f'give participant="{"sheet" if "[" in names[0] else "file"}".'
    )


def _suggestion(name: str, places: list[list[str]], person: int | None, occasions: list[int]) -> str:
    """The first name as a pattern, with a field or * for each word that varies."""
    varying = [i for i, column in enumerate(places) if len(set(column)) > 1 and i != person]
    block = next((i for i in [*occasions, *varying] if i in varying and all(places[i])), None)
    pattern, end = "", 0
    for i, word in enumerate(_WORD.finditer(name)):
        if not all(places[i]):
            break
        stem = re.sub(r"\d+$", "", word[0]) if _is(_SESSION, word[0]) and word[0][-1].isdigit() else ""
        kinds = {block: stem + "{block}", person: "{participant}"}
        pattern, end = (
            pattern + name[end : word.start()] + kinds.get(i, "*" if i in varying else word[0]),
            word.end(),
        )
    return pattern + (name[end:] if all(places[-1]) else "*")
