"""Columns of labels."""

from collections.abc import Callable, Sequence
from typing import cast
from unicodedata import normalize

import numpy as np
import pandas as pd

from historybias.common.arrays import Ints
from historybias.common.errors import InputError
from historybias.common.wording import listed
from historybias.trials.cells import fold, natural_order

_MOST_SWITCHES = 6


def merge(pieces: Sequence[tuple[Ints, Sequence[str | None]]]) -> pd.Categorical:
    """Join labelled rows, with the labels in natural order."""
    names = sorted({name for _, labels in pieces for name in labels if name is not None}, key=natural_order)
    rank: dict[str | None, int] = {None: -1, **{name: i for i, name in enumerate(names)}}
    codes = np.concatenate([np.array([rank[name] for name in labels])[codes] for codes, labels in pieces])
    return categorical(codes, names)


def one_spelling(
    labels: pd.Categorical, sessions: Ints, column: str, notes: list[str], key: Callable[[str], str] = fold
) -> pd.Categorical:
    """Make one label of those that have the same `key`, and note that.

    Spellings that keep alternating within a session may be meant, as "a" and "A" for two stimuli.
    """
    names = list(labels.categories)
    spellings: dict[str, list[int]] = {}
    for code, name in enumerate(names):
        spellings.setdefault(key(name), []).append(code)
    if len(spellings) == len(names):
        return labels
    for codes in (codes for codes in spellings.values() if len(codes) > 1):
        rows = np.flatnonzero(np.isin(labels.codes, codes))
        rows = rows[np.argsort(sessions[rows], kind="stable")]
        own, written = labels.codes[rows], [names[code] for code in codes]
        switches = sessions[rows][1:][(own[1:] != own[:-1]) & (np.diff(sessions[rows]) == 0)]
        look_alike = len({normalize("NFC", name) for name in written}) == 1
        if (
            not look_alike
            and len(switches)
            and np.unique(switches, return_counts=True)[1].max() > _MOST_SWITCHES
        ):
            raise InputError(
                f"In column {column!r}, {listed(written)} take turns, so they may or may not be one label. "
                "Spell them alike if they are, and give them different names if they are not."
            )
        usual = names[max(codes, key=lambda code: np.count_nonzero(own == code))]
        notes.append(f"In column {column!r}, {listed(written)} were taken as one label, {usual!r}.")
        for code in codes:
            names[code] = usual
    return merge([(labels.codes.astype(np.int64), [*names, None])])


def categorical(codes: Ints, names: "Sequence[str] | pd.Index[str]") -> pd.Categorical:
    return cast(pd.Categorical, pd.Categorical.from_codes(codes, pd.Index(names, dtype=str), validate=False))


def take(labels: pd.Categorical, rows: Ints) -> pd.Categorical:
    """Some rows' labels, with no unused category."""
    codes = labels.codes[rows].astype(np.int64)
    used = np.bincount(codes + 1, minlength=len(labels.categories) + 1)[1:] > 0
    if used.all():
        return labels[rows]
    return categorical(np.append(np.cumsum(used) - 1, -1)[codes], list(labels.categories[used]))


def crossed(factors: Sequence[pd.Categorical], gap: str | None) -> pd.Categorical:
    """One label for each combination. Where a factor has none it reads `gap`, or else the row has none."""
    if len(factors) == 1:
        return factors[0]
    codes = np.zeros(len(factors[0]), dtype=np.int64)
    for factor in factors:
        codes = pd.factorize(codes * (len(factor.categories) + 1) + factor.codes + 1, sort=True)[0]
    example = np.zeros(codes.max() + 1, dtype=np.int64)
    example[codes] = np.arange(len(codes))
    words = zip(
        *(np.array([*f.categories, gap], dtype=object)[f.codes[example]] for f in factors), strict=True
    )
    joined = [None if None in each else ", ".join(each) for each in words]
    names = [name for name in joined if name is not None]
    if len(set(names)) < len(names):
        raise InputError("Two combinations of labels read alike once joined by commas. Rename the labels.")
    kept = np.array([name is not None for name in joined])
    return categorical(np.where(kept, np.cumsum(kept) - 1, -1)[codes], names)
