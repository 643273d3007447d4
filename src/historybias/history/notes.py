"""What a reader must know beside the verdict."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from historybias.common.arrays import Floats, Ints
from historybias.common.stats import ALPHA
from historybias.common.tidy import records
from historybias.common.wording import listed, plural
from historybias.history.robust.preparation.axis import Axis
from historybias.history.robust.preparation.groups import Groups
from historybias.history.robust.preparation.influence import FEWEST_TRIALS, fit_errors, unfit
from historybias.history.robust.preparation.study import require_errors
from historybias.history.verdict import SOURCES
from historybias.trials.table import Trials

_TOO_ALIKE = 0.9


def robust_notes(tables: Mapping[str, pd.DataFrame], trials: Trials) -> Iterator[str]:
    yield from _on_sequence(trials)
    bounded = (
        row["source"] for row in records(tables["effects"]) if row["at_bound"] and row["p_value"] < ALPHA
    )
    if sources := dict.fromkeys(bounded):
        yield (
            f"The narrowest curve that can be measured here fits well ({', '.join(sources)}). "
            "If the true one is narrower still, its peak is higher than the amplitude and interval given."
        )
    for name, column in trials.factors.items():
        if len(levels := trials.labels(column)) == 1:
            yield f"The condition {name} is {levels[0]} throughout, so there is nothing to compare."
    if len(conditions := tables["conditions"]):
        tested: dict[str, bool] = defaultdict(bool)
        for row in records(conditions):
            tested[f"{row['factor']} {row['level']}"] |= not math.isnan(row["p_value"])
        if untested := [level for level in tested if not tested[level]]:
            yield (
                f"No effect or contrast could be tested for {listed(untested, show=str)}. "
                f"A level needs at least two participants with {FEWEST_TRIALS} usable trials in it."
            )
    yield from _on_participants(tables["quality"])


def published_notes(tables: Mapping[str, pd.DataFrame], trials: Trials) -> Iterator[str]:
    first = records(tables["effects"])[: len(SOURCES)]
    yield "The published method often names a source that is not there. Compare it with the default method."
    if first[0]["n_participants"] == 1:
        yield "It tests across participants, so it cannot test one. The default method can."
    if at_bound := max(row["n_at_bound"] for row in first):
        yield f"At lag 1, {at_bound:,} of the participants have a fit at a bound, as marked in the fits."
    for fault, codes in _unfit_participants(trials).items():
        if len(codes):
            names = np.array(trials.labels("participant"), dtype=object)[codes].tolist()
            yield _about(names, f"{fault}, but this method keeps everyone. Use where to leave them out")
    yield from _on_participants(tables["quality"])


def _unfit_participants(trials: Trials) -> dict[str, Ints]:
    """Those whom the default method would leave out, by the reason. It is an error if that is everyone."""
    usable, people = trials.usable(), trials.codes("participant")
    rows = np.flatnonzero(usable & (np.bincount(people, usable)[people] >= FEWEST_TRIALS))
    errors = trials.space.difference(trials.values("response"), trials.values("stimulus"))[rows]
    units = Groups.of(people[rows])
    guessing, constant = unfit(errors, units, Axis.of(trials))
    if len(rows) and (guessing | constant).all():
        require_errors(fit_errors(trials))
    faults = {"responses are unrelated to the stimulus": guessing, "the error never varies": constant}
    return {fault: people[rows[units.firsts[applies]]] for fault, applies in faults.items()}


def _on_sequence(trials: Trials) -> list[str]:
    """Say where a linear feature's stimuli are too alike to tell history from central tendency."""
    if trials.space.circular:
        return []
    previous = trials.neighbours(1)
    paired = trials.usable() & (previous >= 0)
    subsets = {"Successive stimuli": paired}
    if "condition" in trials.table:
        for code, level in enumerate(trials.labels("condition")):
            subsets[f"In condition {level}, successive stimuli"] = paired & (
                trials.codes("condition") == code
            )
    position, people = trials.space.position(trials.values("stimulus")), trials.codes("participant")
    notes = []
    for subject, rows in subsets.items():
        now, before = (_centred(position[which], people[rows]) for which in (rows, previous[rows]))
        size = np.sqrt((now @ now) * (before @ before))
        if size > 0 and abs(correlation := now @ before / size) > _TOO_ALIKE:
            notes.append(
                f"{subject} correlate {correlation:.2f}, which leaves too little to separate a pull "
                "toward the previous stimulus from central tendency. Independent stimuli can measure it."
            )
    return notes


def _centred(values: Floats, groups: Ints) -> Floats:
    return np.asarray(values - (np.bincount(groups, values) / np.maximum(np.bincount(groups), 1))[groups])


def _on_participants(quality: pd.DataFrame) -> list[str]:
    groups: dict[str, list[str]] = {}
    for row in records(quality):
        if row["note"]:
            groups.setdefault(row["note"], []).append(row["participant"])
    return [_about(names, note) for note, names in groups.items()]


def _about(names: Sequence[str], note: str) -> str:
    return f"{plural(len(names), 'Participant')} {listed(names, 8, str)}: {note}."
