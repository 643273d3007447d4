"""The number inside text, such as the angle in the name of an image."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.trials.cells import shown

_NUMBER = re.compile(r"(-?(?:[0-9]+(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+))")
_GOES_ON = re.compile(r"[0-9](?:[,p]|e[+-])[0-9]")  # as in 22,5 and 22p5 and 1e-3


def numbers_inside(texts: Sequence[str], column: str, after: str | None) -> Floats:
    """The number that follows `after` in each text or, without that, the one number in which they differ."""
    texts = [text.replace("\u2212", "-") for text in texts]
    if after is None:
        found = _varying([_NUMBER.split(text) for text in texts], column)
    else:
        search = re.compile(rf"{re.escape(after)}\s*{_NUMBER.pattern}").search
        found = [(text[: hit.start(1)], hit[1]) if (hit := search(text)) else None for text in texts]
    for text, part in zip(texts, ("".join(own or ()) for own in found), strict=True):
        if part and _GOES_ON.match(text, text.find(part) + len(part) - 1):
            raise InputError(
                f"Column {column!r} holds {shown(text)!r}. Write its number with a decimal point."
            )
    # In "tilt-23" a hyphen only joins, unless others lack it.
    hyphens = all(before[-1:].isalnum() and number[0] == "-" for before, number in filter(None, found))
    return np.array([float(own[1][hyphens:]) if own else np.nan for own in found])


def _varying(pieces: list[list[str]], column: str) -> list[tuple[str, str] | None]:
    """Texts of another form, such as "Block 2 of 5", must not pass for values."""
    numbered = [own for own in pieces if len(own) > 1]
    forms = Counter(tuple(own[::2]) for own in numbered if own[::2] != ["", ""])
    if not forms:
        return [("", own[1]) if len(own) > 1 else None for own in pieces]
    usual = [own for own in numbered if tuple(own[::2]) == forms.most_common(1)[0][0]]
    places = [i for i in range(1, len(usual[0]), 2) if len({own[i] for own in usual}) > 1] or [1]
    if len(forms) > 1 or len(places) > 1:
        odd = next((own for own in numbered if own not in usual), usual[-1])
        raise InputError(
            f"Column {column!r} holds {shown(''.join(usual[0]))!r} and {shown(''.join(odd))!r}, so "
            "it is unclear which number is meant. Give the text that comes just before it on every trial, as "
            f"in number({column}, {usual[0][places[0] - 1][-8:]!r})."
        )
    at = [1 if own[::2] == ["", ""] else places[0] for own in pieces]
    return [(own[i - 1], own[i]) if len(own) > 1 else None for own, i in zip(pieces, at, strict=True)]
