"""From one or more experiments' Trials to each participant's samples."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from historybias.choice import checks
from historybias.choice.sample import Sample
from historybias.common.arrays import Bools, Floats
from historybias.common.errors import InputError
from historybias.trials.space import Space
from historybias.trials.table import Trials

MOST_LEVELS = 50

_DIGITS = 9


@dataclass(frozen=True)
class Study:
    """The samples of each participant who can be fitted, and an account of everything else."""

    space: Space
    given: list[str]
    people: dict[str, list[Sample]]
    failures: pd.DataFrame
    left_out: pd.DataFrame

    def experiments(self) -> dict[str, dict[str, Sample]]:
        """Each experiment's samples by participant."""
        found: dict[str, dict[str, Sample]] = {}
        for participant, samples in self.people.items():
            for sample in samples:
                found.setdefault(sample.experiment, {})[participant] = sample
        return found

    def settings(self, experiments: Mapping[str, Trials]) -> dict[str, object]:
        """What a result records of the `experiments` that this study was made from."""
        firsts = [next(iter(samples.values())) for samples in self.experiments().values()]
        data = {name: trials.record() for name, trials in experiments.items()}
        return {
            "given": self.given if len(experiments) > 1 else bool(self.given),
            "levels": list(dict.fromkeys(level for sample in firsts for level in sample.levels)),
            "space": self.space.settings(),
            "data": data.get("", data),
        }


def prepare(
    experiments: Mapping[str, Trials],
    given: Collection[str],
    congruent_only: bool,
    barred: Mapping[str, str] = {},
) -> Study:
    """Check each participant. `barred` has those who are left out whatever their data, with the reason."""
    space, *other_spaces = (trials.space for trials in experiments.values())
    if not all(map(space.same_scale, other_spaces)):
        raise InputError("The experiments differ in period or scale. Read them all with the same period.")
    people: dict[str, list[Sample]] = {}
    failures, left_out = [], []
    for name, trials in experiments.items():
        samples, reasons = split(trials, name, name in given)
        faults = {who: barred.get(who) or checks.fault(sample) for who, sample in samples.items()}
        failures += [(name, who, f"Participant {who} {fault}") for who, fault in faults.items() if fault]
        kept = {who: sample for who, sample in samples.items() if not faults[who]}
        if not kept:
            others = f" None of the {len(samples):,} participants can be fitted." if len(samples) > 1 else ""
            raise InputError(f"{f'In {name}: ' if name else ''}{failures[-len(samples)][2]}{others}")
        checks.require_own_choices(list(kept.values()))
        for who, sample in kept.items():
            people.setdefault(who, []).append(sample)
        unfitted = np.array([who not in kept for who in samples])
        reasons["participant not fitted"] = unfitted[trials.codes("participant")]
        if congruent_only:
            reasons["estimate contradicts the choice"] = trials.values("choice") * _relative(trials)[1] < 0
        left_out += [(name, *row) for row in trials.left_out(reasons).to_numpy()]
    return Study(
        space,
        list(given),
        people,
        pd.DataFrame(failures, columns=["experiment", "participant", "reason"]),
        pd.DataFrame(left_out, columns=["experiment", "reason", "rows"]),
    )


def split(trials: Trials, experiment: str, given: bool) -> tuple[dict[str, Sample], dict[str, Bools]]:
    """Each participant's usable trials, and by reason the trials that are not usable."""
    if "choice" not in trials.table:
        raise InputError("These trials have no choices. Name their column with choice= (--choice).")
    stimulus, estimate = _relative(trials)
    choice, leveled = trials.values("choice"), "condition" in trials.table
    levels = tuple(trials.labels("condition")) if leveled else ("",)
    if len(levels) > MOST_LEVELS:
        raise InputError(
            f"The condition has {len(levels):,} values, and each would get its own sigma. "
            f"Name a column with at most {MOST_LEVELS} noise levels."
        )
    level = trials.codes("condition") if leveled else np.zeros(len(trials), dtype=np.int64)
    reasons = {"no choice": np.isnan(choice), "no noise level": level < 0, "no boundary": np.isnan(stimulus)}
    usable = trials.usable() & ~np.any(list(reasons.values()), axis=0)
    samples = {}
    for who, (first, last) in zip(trials.labels("participant"), pairwise(trials.starts()), strict=True):
        rows = first + np.flatnonzero(usable[first:last])
        span = trials.space.period or 2 * float(np.abs([stimulus[rows], estimate[rows]]).max(initial=0))
        columns = level[rows], stimulus[rows], choice[rows], estimate[rows], np.ones(len(rows))
        samples[who] = Sample(experiment, given, trials.space.circular, span, levels, *columns)
    return samples, reasons


def _relative(trials: Trials) -> tuple[Floats, Floats]:
    """Stimuli and estimates from the boundary. On a circle, an estimate is taken next to its stimulus."""
    space, stimulus = trials.space, trials.values("stimulus")
    if "boundary" in trials.table:
        relative = space.difference(stimulus, trials.values("boundary"))
    elif space.log:
        raise InputError("On a log scale, stimuli need a boundary. Name its column with boundary=.")
    else:
        relative = space.wrap(stimulus)
    estimate = relative + space.difference(trials.values("response"), stimulus)
    # Subtraction leaves dust that would split one stimulus into many, and move 0 off the boundary.
    largest = np.abs(relative[np.isfinite(relative)]).max(initial=0)
    decimals = _DIGITS - int(np.log10(largest or 1))
    return relative.round(decimals) + 0.0, estimate.round(decimals)
