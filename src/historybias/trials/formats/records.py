"""JSON: one value, JSON Lines, or values end to end as JATOS exports them."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from statistics import median
from typing import Any

import pandas as pd

from historybias.trials.formats.arrays import side_by_side, with_shared
from historybias.trials.sheet import SHORTEST_TABLE, Sheet, limit_rows, name_key

_BETWEEN = re.compile(r"[\s,]*")


def looks_like_json(text: str) -> bool:
    """A table may have JSON for a title, but not on its second line too."""
    return bool(re.match(r'\s*(?:\[\s*){0,3}\{\s*"[^\n]*+\s*+(?:[\[\]{}]|"[^"\n]*"\s*:|\Z)', text))


def sheets(text: str, name: str, named: str) -> Iterator[Sheet]:
    values = list(_values(text))
    lists = [value for value in values if isinstance(value, list) and value]
    objects = [value for value in values if isinstance(value, dict)]
    if len(values) == 1:
        whole = values[0]
    elif lists and median(map(len, lists)) >= SHORTEST_TABLE:
        whole = [*lists, objects]
    else:
        whole = [*chain.from_iterable(x if isinstance(x, list) else [x] for x in values)]
    return _tables(whole, name, {}, name_key(named))


def _values(text: str) -> Iterator[Any]:
    decoder, place = json.JSONDecoder(), 0
    while (gap := _BETWEEN.match(text, place)) and gap.end() < len(text):
        value, place = decoder.raw_decode(text, gap.end())
        yield value


def _tables(value: Any, name: str, outer: dict[str, Any], named: str) -> Iterator[Sheet]:
    """Lists of records and objects of columns, however deep.

    `outer` holds the single values of the enclosing objects that are `named`, such as a participant's code.
    """
    if isinstance(value, list):
        if records := [item for item in value if isinstance(item, dict)]:
            yield _records(name, records, outer)
        for i, item in enumerate(value):
            if isinstance(item, list) or (isinstance(item, dict) and _holds_list(item)):
                yield from _tables(item, f"{name}[{i + 1}]", outer, named)
    elif isinstance(value, dict):
        # pandas saves each column as an object keyed by row.
        fields = {
            key: list(item.values()) if isinstance(item, dict) and all(map(str.isdigit, item)) else item
            for key, item in value.items()
        }
        single = (key for key, item in fields.items() if not isinstance(item, list | dict))
        shared = outer | {key: fields[key] for key in single if name_key(key) in named}
        yield from side_by_side(name, {key: item for key, item in fields.items() if _is_flat(item)}, shared)
        for key, item in fields.items():
            if isinstance(item, list | dict):
                yield from _tables(item, f"{name}[{key}]", shared, named)


def _records(name: str, records: list[dict[str, Any]], shared: dict[str, Any]) -> Sheet:
    """A key that holds a long list in the first and last records is no column, but a table inside them."""
    limit_rows(len(records), name)
    keys = [
        key
        for key in dict.fromkeys(chain.from_iterable(records))
        if not all(isinstance(x := records[i].get(key), list) and len(x) >= SHORTEST_TABLE for i in (0, -1))
    ]
    return with_shared(
        name, keys, lambda key: pd.Series([row.get(key) for row in records]), len(records), shared
    )


def _holds_list(item: dict[str, Any]) -> bool:
    kinds = set(map(type, item.values()))
    return list in kinds or (
        dict in kinds and any(_holds_list(x) for x in item.values() if isinstance(x, dict))
    )


def _is_flat(value: Any) -> bool:
    return isinstance(value, list) and not any(isinstance(item, dict) for item in value)
