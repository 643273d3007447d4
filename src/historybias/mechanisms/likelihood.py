"""One model's likelihood for a whole study, in the form that the fitting engine takes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.fitting.likelihood import Rows, TrialLikelihood
from historybias.fitting.parameters import PARTICIPANT, Layout, Parameter, Range
from historybias.mechanisms.noise import Described
from historybias.observers.history.mechanisms import NOISE, Values, usual_ranges
from historybias.observers.history.model import HistoryModel, Situation, Undone

CONDITION = "condition"


def parameters_of(model: HistoryModel, study: Described, fixed: Mapping[str, Range]) -> dict[str, Parameter]:
    """The noise's shared parameters, then those of history. In that order `ModelDensity` reuses its work."""
    axis, noise_sd = study.situation.axis, study.typical_noise
    ranges = usual_ranges(axis, noise_sd) | model.mechanism.ranges(axis, noise_sd)
    return {
        name: replace(ranges[name], bounds=fixed.get(name, ranges[name].bounds))
        for name in (*reversed(NOISE), *model.parameters)
    }


def study_likelihood(
    model: HistoryModel,
    study: Described,
    parameters: Mapping[str, Parameter],
    unit: Ints,
    varies: Mapping[str, Sequence[str]] = {},
    column: str | None = None,
) -> TrialLikelihood:
    """The likelihood by `unit`, which the engine calls a participant, and by any `column` of conditions."""
    condition = np.zeros_like(unit) if column is None else study.trials.codes(column)[study.rows]
    levels = condition.max() + 2  # Trials with no label, whose code is -1, are a level of their own.
    _, firsts, cell = np.unique(unit * levels + condition, return_index=True, return_inverse=True)
    cells = [{PARTICIPANT: str(unit[row]), CONDITION: str(condition[row])} for row in firsts]
    layout, who = Layout(parameters, cells, varies), study.trials.codes("participant")[study.rows]
    return TrialLikelihood(layout, ModelDensity(model, study), cell, together=who[firsts])


class Batch:
    """Some whole participants' trials."""

    def __init__(self, study: Described, rows: Rows) -> None:
        self.rows, self.errors, self._study = rows, study.errors[rows], study
        self.situation = study.situation.take(rows)

    def with_noise(self, values: Values) -> Situation:
        """Their situation, with the noise and the odds of a guess scaled."""
        trial = self.situation
        guessing = trial.guess_rate * values["guess_odds"]
        return replace(
            trial,
            noise_sd=trial.noise_sd * values["noise_scale"],
            guess_rate=guessing / (guessing + 1 - trial.guess_rate),
        )

    def refit_bias(self, noise: Floats) -> Floats:
        """The stimulus-specific bias was fitted without history, so it took up some. This gives that back."""
        basis, weighted = self._regression
        return np.asarray(basis @ (weighted @ noise))

    @cached_property
    def _regression(self) -> tuple[Any, Any]:
        basis = self._study.basis[self.rows]
        return basis, basis.multiply(self._study.weights[self.rows][:, None]).T.tocsr()


class ModelDensity:
    """Each trial's log-likelihood. The pull is undone again only if something that moves it has changed."""

    def __init__(self, model: HistoryModel, study: Described) -> None:
        self.model, self.study = model, study
        scale_matters = model.mechanism.uses_noise or "early_share" in model.extras
        self._idle = set(NOISE) - ({"noise_scale"} if scale_matters else set())
        self._last: tuple[list[Any], Undone] | None = None

    def __call__(self, values: dict[str, Any], rows: Rows) -> tuple[Floats, dict[str, Floats]]:
        batch = self._batch(rows)
        trial = batch.with_noise(values)
        key = [batch, *(value for name, value in values.items() if name not in self._idle)]
        if self._last is None or any(new is not old for new, old in zip(key, self._last[0], strict=True)):
            self._last = key, self.model.undo(values, trial, batch.errors, batch.refit_bias)
        return self.model.log_density(self._last[1], trial, batch.errors, values["tail_weight"]), {}

    def _batch(self, rows: Rows) -> Batch:
        if self._last is not None and self._last[0][0].rows is rows:
            return self._last[0][0]  # type: ignore[no-any-return]
        if not isinstance(rows, slice):
            return Batch(self.study, rows)
        if (ends := (rows.start, rows.stop)) not in self.study.batches:
            self.study.batches[ends] = Batch(self.study, rows)
        return self.study.batches[ends]  # type: ignore[no-any-return]
