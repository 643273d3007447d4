"""Comparisons that the user names beforehand, such as "response: cue[80 - 20] x delay".

A name is a source, then terms joined by " x ". A term is a factor with its levels in brackets, a moderator,
or some lags.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.common.wording import listed

_LAGS = re.compile(r"lag\s*\[\s*(\d{1,3})(?:\s*to\s*(\d{1,3}))?\s*\]")
_LONGEST = 500


@dataclass(frozen=True)
class Comparison:
    """A weighted sum of one source's amplitudes.

    Attributes
    ----------
    levels
        For each factor that it names, a weight for each level. It averages over the other factors.
    moderator
        The moderator with which it takes the trend, if any.
    lags
        The first and last of the lags that it averages over, if it names any.
    """

    text: str
    source: str
    levels: Mapping[str, Floats] = field(default_factory=dict)
    moderator: str | None = None
    lags: tuple[int, int] | None = None


@dataclass(frozen=True)
class Vocabulary:
    """What the comparisons of one analysis may name. `factors` holds each one's levels."""

    sources: Collection[str]
    factors: Mapping[str, Sequence[str]]
    moderators: Collection[str]
    lags: int

    def parse_all(self, texts: str | Sequence[str]) -> list[Comparison]:
        listing = list(texts) if isinstance(texts, list | tuple) else [] if texts is None else [texts]
        if wrong := [text for text in listing if not isinstance(text, str) or len(text) > _LONGEST]:
            raise InputError(
                f'compare has {wrong[0]!r:.60}. Name a comparison like "response: cue[80 - 20]".'
            )
        return [self.parse(text) for text in dict.fromkeys(str(text).strip() for text in listing)]

    def parse(self, text: str) -> Comparison:
        start = re.match(rf"({_any_of(self.sources)})\s*(?::\s*|$)", text)
        if not start:
            raise InputError(
                f"The comparison {text!r} must begin with a source and a colon, as in "
                f'"response: cue[80 - 20]". The sources are {listed(list(self.sources))}.'
            )
        source, rest = start[1], text[start.end() :]
        if span := _LAGS.fullmatch(rest) if "lag" not in self.factors else None:
            first, last = int(span[1]), int(span[2] or span[1])
            if not 1 <= first <= last <= self.lags:
                raise InputError(
                    f"The comparison {text!r} needs lags from 1 to {self.lags}. Raise lags for more."
                )
            return Comparison(text, source, lags=(first, last))
        term = re.compile(
            rf"(?:({_any_of(self.factors)})\s*\[(.*?)\]|({_any_of(self.moderators)}))(?:\s+x\s+(?=\S)|$)"
        )
        levels: dict[str, Floats] = {}
        moderator = None
        while rest:
            if not (found := term.match(rest)):
                raise InputError(f"The comparison {text!r} has the unknown term {rest!r}. {self._terms()}")
            factor, inside, trend = found.groups()
            if factor in levels or (trend and moderator):
                raise InputError(f"The comparison {text!r} may name each factor once, and one moderator.")
            if trend:
                moderator = trend
            else:
                levels[factor] = _weights(inside, factor, self.factors[factor])
            rest = rest[found.end() :]
        return Comparison(text, source, levels, moderator)

    def _terms(self) -> str:
        factors = [f"{name}[{' - '.join(levels[1::-1])}]" for name, levels in self.factors.items()]
        if terms := [*factors, *self.moderators]:
            return f"Join terms like {listed(terms)} with ' x ', or give lags alone, like 'lag[1]'."
        return "These trials were read with no condition or moderator. Name one when you read them."


def _any_of(names: Collection[str]) -> str:
    """A pattern for any of the names, the longest first. With no names it matches nothing."""
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"


def _weights(text: str, factor: str, levels: Sequence[str]) -> Floats:
    """The mean of the levels before a minus sign, less the mean of those after it.

    A level may itself hold a sign, as -1 does, so each way to cut the text is tried.
    """
    if (alone := _mean_of(text, levels)) is not None:
        return alone
    for sign in re.finditer("-", text):
        first, second = _mean_of(text[: sign.start()], levels), _mean_of(text[sign.end() :], levels)
        if first is not None and second is not None and not np.any(first * second):
            return first - second
    raise InputError(
        f"{factor}[{text}] is not a level of {factor}, or a difference between its levels. "
        f"Those are {listed(levels, 20)}."
    )


def _mean_of(text: str, levels: Sequence[str]) -> Floats | None:
    for names in [text], text.split(" + "), text.split("+"):
        places = [_place(name.strip(), levels) for name in names]
        if -1 not in places:
            return np.bincount(places, minlength=len(levels)) / len(places)
    return None


def _place(name: str, levels: Sequence[str]) -> int:
    """The level of this name, or else of this value, so that 1.0 names the level 1. It is -1 for none."""
    if name in levels:
        return levels.index(name)
    with suppress(ValueError):
        return [float(level) for level in levels].index(float(name))
    return -1
