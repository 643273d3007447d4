"""Does an effect differ between conditions, or grow with a moderator?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from historybias.common.arrays import Floats, Ints
from historybias.common.stats import ratio
from historybias.common.tidy import Columns, stack, unused_name
from historybias.history.robust import decisions
from historybias.history.robust.estimation import Findings, Question
from historybias.history.robust.group.effect import Effect
from historybias.history.robust.group.inference import Inference, spanning
from historybias.history.robust.preparation.influence import Errors, fit_errors
from historybias.history.robust.preparation.study import SOURCES, Study
from historybias.history.robust.questions.designs import Design, Factor, designs

WIDTH_FIXED_BY = 12.0  # This much chi-square of other evidence cuts the price of the search by a factor e.


@dataclass(frozen=True)
class Split:
    """One source's effect in each cell of one design.

    `selection` is set where the cells may have been cut on the error itself: see equation 17.
    """

    source: str
    lag: int
    design: Design
    errors: Errors
    effect: Effect
    selection: Floats | None

    @property
    def label(self) -> Columns:
        return {"source": self.source, "lag": self.lag}

    @property
    def usable_trials(self) -> Ints:
        """Each cell's trials, or 0 where it cannot be tested."""
        return np.asarray(self.effect.pool.trials.sum(axis=0) * self.effect.pool.testable)

    @cached_property
    def levels(self) -> list[tuple[Factor, Floats]]:
        """The factors whose levels are reported, each with its weights. Moderated conditions have none."""
        return (
            []
            if self.design.bins and self.design.conditions
            else list(self.design.levels(self.effect.measured))
        )

    def compare(self, contrasts: Floats, family: int) -> Inference:
        """Test differences between cells."""
        readings = [contrasts] if self.selection is None else [contrasts, contrasts / self.selection]
        return spanning([self._searched_for(weights).test(weights, family) for weights in readings])

    def _searched_for(self, contrasts: Floats) -> Effect:
        """A contrast pays for the search only as far as the cells' other evidence leaves the width open."""
        effect, search = self.effect, self.effect.search
        if effect.own_widths:
            return effect
        amplitudes, variances = np.nan_to_num([effect.pool.amplitudes, effect.pool.variances])[
            ..., search.best
        ]
        own = ratio((contrasts @ amplitudes) ** 2, contrasts**2 @ variances, 0)
        rest = np.maximum(ratio(amplitudes**2, variances, 0).sum() - own, 0)
        return replace(effect, search=replace(search, length=search.length * np.exp(-rest / WIDTH_FIXED_BY)))


def split(
    findings: Findings, design: Design, questions: Sequence[Question], measured: bool = False
) -> list[Split]:
    """The effects in each cell of a design. `measured` says that its moderator was not assigned."""
    errors = _errors_by_cell(findings.study, design)
    selection = decisions.selection_factors(findings.study, errors) if measured and len(errors.rows) else None
    if selection is not None and design.conditions:
        # That conditions differ in noise is no selection. Only what changes along the moderator can be.
        by_condition = selection.reshape(-1, design.shape[-1])
        selection = np.ravel(by_condition / by_condition.mean(axis=1, keepdims=True))
    return [
        Split(
            source,
            lag,
            design,
            errors,
            replace(effect, own_widths=decisions.widths_differ(effect)),
            selection,
        )
        for (source, lag), effect in findings.ask(questions, errors, by_cell=True).items()
    ]


def _errors_by_cell(study: Study, design: Design) -> Errors:
    """Each cell's own stimulus-specific bias is fitted on top of its participant's, which has more trials."""
    trials, shared = study.trials, study.errors.bias
    corrected = trials.table.assign(response=trials.space.shift(trials.values("response"), -shared))
    errors = fit_errors(replace(trials, table=corrected), design.cells(), math.prod(design.shape))
    return replace(errors, bias=errors.bias + shared)


def splits_by_lag(
    findings: Findings, lags: int, inducer_lag: int, by: str, assigned: Sequence[str]
) -> list[list[Split]]:
    """Every split that the study's conditions and moderators call for. Inducers are compared beside lag 1."""
    study, found = findings.study, []
    for lag in range(1, lags + 1):
        questions = [(source, lag) for source in SOURCES]
        questions += [(name, inducer_lag) for name in study.inducers if lag == 1]
        splits: list[Split] = []
        for design in designs(study.trials, by, lag):
            # Whether a moderator tracks the error is decided from its design without conditions.
            tracks = any(
                one.design.moderator == design.moderator and one.selection is not None for one in splits
            )
            measured = tracks if design.conditions else design.may_track_error(assigned)
            splits += split(findings, design, questions, measured)
        found.append(splits)
    return found


def condition_tables(splits: list[list[Split]]) -> dict[str, pd.DataFrame]:
    """The tables `conditions`, `contrasts` and `moderators`. Each lag's tests are a family."""
    return {
        "conditions": stack(_levels(one) for family in splits for one in family if one.levels),
        "contrasts": contrast_table(splits),
        "moderators": stack(
            row for family in splits for row in _trends([one for one in family if not one.design.conditions])
        ),
    }


def contrast_table(splits: list[list[Split]]) -> pd.DataFrame:
    return stack(rows for family in splits for rows in _contrasts(family))


def participant_conditions(names: Sequence[str], splits: list[list[Split]]) -> pd.DataFrame:
    """Each participant's amplitude in each cell of the conditions, with a column for each factor."""
    blocks = []
    for family in splits:
        # With transitions, the design that has every factor is the last.
        for one in {one.source: one for one in family if not one.design.bins}.values():
            own = one.effect.individuals()
            numbers = {
                **own.columns(),
                "standard_error": own.standard_error,
                "n_trials": one.effect.sums.trials,
            }
            keys = {"participant": np.array(names, dtype=object)[:, None], **one.label}
            cells = zip(*product(*(factor.levels for factor in one.design.factors)), strict=True)
            columns = [unused_name(factor.name, keys | numbers) for factor in one.design.factors]
            blocks.append(keys | dict(zip(columns, cells, strict=True)) | numbers)
    table = stack(blocks)
    return table[table["n_trials"] > 0].reset_index(drop=True) if blocks else table


def _levels(split: Split) -> Columns:
    effect, weights = split.effect, np.vstack([weights for _, weights in split.levels])
    slope = effect.test(weights, slope=True)
    return {
        **split.label,
        "factor": [factor.name for factor, _ in split.levels for _ in factor.levels],
        "level": [level for factor, _ in split.levels for level in factor.levels],
        **effect.test(weights).columns(),
        "peak_distance": np.where(
            weights.any(axis=1), weights @ effect.candidates.peaks[effect.best], np.nan
        ),
        "slope": slope.value,
        "slope_ci_low": slope.ci_low,
        "slope_ci_high": slope.ci_high,
        **effect.counts(weights),
    }


def _contrasts(splits: list[Split]) -> Iterator[Columns]:
    compared = [
        (split, rows) for split in splits if (rows := list(split.design.contrasts(split.usable_trials)))
    ]
    family = sum(len(rows) for _, rows in compared)
    for split, rows in compared:
        tested = split.compare(np.array([row.weights for row in rows]), family)
        names = {"factor": [row.factor for row in rows], "contrast": [row.name for row in rows]}
        yield (
            split.label
            | names
            | _corrected(tested, "difference")
            | {"moderator": split.design.moderator or ""}
        )


def _trends(splits: list[Split]) -> Iterator[Columns]:
    for split in splits:
        tested = split.compare(split.design.weights({}, split.usable_trials)[None], len(splits))
        yield {**split.label, "moderator": split.design.moderator, **_corrected(tested, "change")}


def _corrected(inference: Inference, name: str) -> Columns:
    return {**inference.columns(name), "p_uncorrected": inference.p_uncorrected}
