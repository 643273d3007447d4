"""The comparisons that the user named beforehand, corrected for their own number alone."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from historybias.common.errors import InputError
from historybias.common.tidy import stack
from historybias.history.comparisons import Comparison, Vocabulary
from historybias.history.robust.estimation import Findings, Question
from historybias.history.robust.group.effect import Effect
from historybias.history.robust.group.inference import Inference
from historybias.history.robust.questions.conditions import Split
from historybias.history.robust.questions.designs import MOST_CELLS
from historybias.history.robust.questions.time_course import over_lags
from historybias.history.verdict import SOURCES


def planned_table(
    findings: Findings,
    effects: Mapping[Question, Effect],
    splits: Sequence[Split],
    names: str | Sequence[str],
) -> pd.DataFrame:
    """The `planned` table. `splits` are those of the nearest lag."""
    vocabulary = Vocabulary(
        sources=list(dict.fromkeys(source for source, _ in effects)),
        factors={factor.name: factor.levels for split in splits for factor in split.design.conditions},
        moderators=list(dict.fromkeys(split.design.moderator for split in splits if split.design.moderator)),
        lags=max(lag for source, lag in effects if source in SOURCES),
    )
    comparisons = vocabulary.parse_all(names)
    tests = [_test(findings, effects, splits, comparison, len(comparisons)) for comparison in comparisons]
    return stack(
        {"comparison": comparison.text, "source": comparison.source, "moderator": comparison.moderator or ""}
        | {**tested.columns("estimate"), "p_uncorrected": tested.p_uncorrected}
        for comparison, tested in zip(comparisons, tests, strict=True)
    )


def _test(
    findings: Findings,
    effects: Mapping[Question, Effect],
    splits: Sequence[Split],
    comparison: Comparison,
    family: int,
) -> Inference:
    source = comparison.source
    if comparison.lags:
        if source not in SOURCES:
            raise InputError(
                f"The comparison {comparison.text!r} names lags, but an inducer has only its own."
            )
        return over_lags(findings, effects, source, *comparison.lags).test(family=family)
    if not comparison.levels and not comparison.moderator:
        return next(effect for (name, _), effect in effects.items() if name == source).test(family=family)
    for split in splits:
        design = split.design
        names = [factor.name for factor in design.conditions]
        if (split.source, design.moderator) == (source, comparison.moderator) and set(
            comparison.levels
        ) <= set(names):
            vectors = {names.index(name): weights for name, weights in comparison.levels.items()}
            return split.compare(np.array([design.weights(vectors, split.usable_trials)]), family)
    raise InputError(
        f"The comparison {comparison.text!r} crosses the conditions with the moderator's bins, which makes "
        f"over {MOST_CELLS} cells. Read the trials with fewer conditions."
    )
