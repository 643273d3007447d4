"""Is participant 1 of one file the same person as participant 1 of another?"""

import re
from collections import Counter

import numpy as np

from historybias.common.arrays import Ints
from historybias.common.errors import InputError
from historybias.common.wording import listed
from historybias.trials.columns import Columns
from historybias.trials.names import differ_by_session
from historybias.trials.table import Trials

_STUDY = re.compile(
    r"(?:study|exp|experiment|expt|lab|sample|cohort|group)[ _-]?(?:\d+|[a-z]\b)", re.IGNORECASE
)


def refuse_merged_studies(trials: Trials, columns: Columns, starts: Ints) -> None:
    """Refuse two folders, files or tables that each number their people, unless they are surely sessions.

    `starts` are the first rows of each participant's tables.
    """
    who, names, part = trials.codes("participant"), trials.labels("participant"), columns.tables
    paths = [re.split(r"/|(?=\[)", x.name) for x in columns.parts]
    for depth in range(1, max(map(len, paths)) + 1):
        places = ["/".join(path[:depth]).replace("/[", "[") for path in paths]
        people: dict[str, set[int]] = {}
        for row in starts:
            people.setdefault(places[part[row]], set()).add(int(who[row]))
        first: dict[int, str] = {}
        shared: Counter[tuple[str, str]] = Counter()
        for place, own in people.items():
            numbered = [x for x in own if len(own) > 1 and re.fullmatch(r"\D{0,12}\d{1,4}", names[x])]
            shared.update((other, place) for x in numbered if (other := first.setdefault(x, place)) != place)
        for (one, other), count in shared.items():
            if count < max(2, min(len(people[one]), len(people[other])) / 2):
                continue
            both = sorted(people[one] & people[other])
            rows = [(who == both[0]) & (np.array(places) == place)[part] for place in (one, other)]
            if not _are_sessions(trials, one, other, rows):
                level = "sheet" if one.endswith("]") else "file" if re.search(r"\.\w+$", one) else "folder"
                apart = ", ".join(f'"{text}"' for text in [level, *columns.request.texts("participant")])
                mend = f"give participant=[{apart}]" if "," in apart else "read each on its own"
                raise InputError(
                    f"{one} and {other} both have participants {listed([names[x] for x in both], 3)}. If "
                    f'they are the same people, add block="{level}". If they are not, {mend}.'
                )


def _are_sessions(trials: Trials, one: str, other: str, rows: list[np.ndarray]) -> bool:
    """Whether the names say so, or one person's blocks, conditions or trial numbers differ between them."""

    def differ(column: str) -> bool:
        return column in trials.table and set(trials.table[column][rows[0]]).isdisjoint(
            trials.table[column][rows[1]]
        )

    studies = _STUDY.findall(one) != _STUDY.findall(other)
    occasions = differ_by_session(one, other)
    return differ("block") or (not studies and (occasions or differ("condition") or differ("trial")))
