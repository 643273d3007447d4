"""From one or more experiments' Trials to each participant's checked observations."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from historybias.choice import checks
from historybias.common.errors import InputError
from historybias.observers.choice.observations import Observations, split
from historybias.trials.space import Space
from historybias.trials.table import Trials


@dataclass(frozen=True)
class CheckedStudy:
    """The trials of each participant who can be fitted, and an account of everything else."""

    sources: Mapping[str, Trials]
    people: dict[str, list[Observations]]
    biases: list[str]
    failures: pd.DataFrame
    left_out: pd.DataFrame

    @property
    def space(self) -> Space:
        return next(iter(self.sources.values())).space

    @property
    def everything(self) -> list[Observations]:
        return [trials for mine in self.people.values() for trials in mine]

    @property
    def given(self) -> list[str]:
        return list(dict.fromkeys(trials.experiment for trials in self.everything if trials.given))

    def experiment(self, name: str) -> dict[str, Observations]:
        """One experiment's trials by participant."""
        return {
            who: trials for who, mine in self.people.items() for trials in mine if trials.experiment == name
        }

    def settings(self) -> dict[str, Any]:
        data = {name: trials.record() for name, trials in self.sources.items()}
        return {
            "given": self.given if len(self.sources) > 1 else bool(self.given),
            "feedback": any(trials.feedback.any() for trials in self.everything),
            "levels": list(dict.fromkeys(level for trials in self.everything for level in trials.levels)),
            "biases": self.biases,
            "space": self.space.settings(),
            "data": data.get("", data),
        }


def prepare(
    experiments: Mapping[str, Trials],
    given: Collection[str],
    congruent_only: bool,
    biases: list[str],
    barred: Mapping[str, str] = {},
) -> CheckedStudy:
    """Check each participant. `barred` has those who are left out whatever their data, with the reason."""
    space, *other_spaces = (trials.space for trials in experiments.values())
    if not all(map(space.same_scale, other_spaces)):
        raise InputError("The experiments differ in period or scale. Read them all with the same period.")
    people: dict[str, list[Observations]] = {}
    failures, left_out = [], []
    for name, trials in experiments.items():
        _refuse_unusable(trials, name in given, congruent_only)
        everyone, reasons = split(trials, name in given, biases)
        everyone = _with_selection(everyone, trials, name, congruent_only)
        faults = {who: barred.get(who) or checks.fault(mine, space) for who, mine in everyone.items()}
        failures += [(name, who, f"Participant {who} {fault}") for who, fault in faults.items() if fault]
        kept = {who: mine for who, mine in everyone.items() if not faults[who]}
        if not kept:
            others = (
                f" None of the {len(everyone):,} participants can be fitted." if len(everyone) > 1 else ""
            )
            raise InputError(f"{f'In {name}: ' if name else ''}{failures[-len(everyone)][2]}{others}")
        checks.require_own_choices(list(kept.values()))
        reasons["participant not fitted"] = np.array([who not in kept for who in everyone])[
            trials.codes("participant")
        ]
        reasons["estimate contradicts the choice"] = np.zeros(len(trials), dtype=bool)
        for who, mine in kept.items():
            people.setdefault(who, []).append(mine)
            reasons["estimate contradicts the choice"][mine.row] = ~mine.congruent & congruent_only
        left_out += [(name, *row) for row in trials.left_out(reasons).to_numpy()]
    return CheckedStudy(
        experiments,
        people,
        biases,
        pd.DataFrame(failures, columns=["experiment", "participant", "reason"]),
        pd.DataFrame(left_out, columns=["experiment", "reason", "rows"]),
    )


def _refuse_unusable(trials: Trials, given: bool, congruent_only: bool) -> None:
    """An option that would be ignored is refused, lest its user believe that it had an effect."""
    chosen, told = "choice" in trials.table, "feedback" in trials.table
    if trials.inducers:
        raise InputError(
            "A choice analysis cannot use inducer. Leave it out. For the trial before, use biases (--biases)."
        )
    if trials.moderators and "dataset" not in trials.settings:  # a data set's is not the user's request
        raise InputError("A choice analysis cannot use moderator. Leave it out, or bin it as a condition.")
    option = "given" if given else "congruent_only"
    if (given or congruent_only) and not chosen:
        raise InputError(f"{option} needs choices, and there are none. Name them with choice= (--choice).")
    if told and (given or congruent_only):
        raise InputError(f"{option} does not apply to trials with feedback.")


def _with_selection(
    everyone: dict[str, Observations], trials: Trials, experiment: str, congruent_only: bool
) -> dict[str, Observations]:
    """Note it if `where` kept only correct trials, and refuse it if it kept only congruent ones.

    Either selects on the sample, and a likelihood that did not allow for that would find a push.
    """
    kept: Any = "all"
    if not trials.table["selected"].all() and "choice" in trials.table:
        unselected, _ = split(
            replace(trials, table=trials.table.assign(selected=~trials.table["selected"])), False
        )
        pairs = [(mine, unselected[who]) for who, mine in everyone.items() if len(mine)]

        def removed(name: str) -> bool:
            """Whether no kept trial lacks this, though enough were kept for that to be no accident."""
            inside, outside = (sum(np.sum(~getattr(pair[i], name)) for pair in pairs) for i in (0, 1))
            return bool(
                not inside and outside * sum(len(a) for a, _ in pairs) > 10 * sum(len(b) for _, b in pairs)
            )

        if removed("correct") and pairs[0][0].chose:
            kept = "correct"
        on_estimates = any(part["on_outcome"] for part in cast(Any, trials.settings.get("criteria", ())))
        if (on_estimates and removed("congruent") and "feedback" not in trials.table) or (
            kept == "correct" and congruent_only
        ):
            raise InputError(
                "Leaving out estimates that contradict the choice makes a push where there is none. Take "
                "that out of where. congruent_only (--congruent-only) allows for it, among all choices."
            )
    return {who: replace(mine, experiment=experiment, kept=kept) for who, mine in everyone.items()}
