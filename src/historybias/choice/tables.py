"""The participants' outcomes gathered into a result's tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from historybias.choice import comparison, incongruence
from historybias.choice.estimators import prior_density
from historybias.choice.participant import Outcome
from historybias.choice.study import Study
from historybias.choice.summaries import DATA, curve_columns
from historybias.choice.tally import Bins
from historybias.common.tidy import merged_names, stack

_PRIOR_POINTS = 101
_PRIOR_COLUMNS = ["experiment", "participant", "model", "stimulus", "density"]


def gather(
    study: Study,
    outcomes: Mapping[str, Outcome],
    bins: Mapping[str, Bins],
    own_choices: pd.DataFrame | None = None,
) -> dict[str, pd.DataFrame]:
    """Every table by its name. `own_choices` has psychometric curves from outside the study."""
    fits, parameters, differences = (
        [{"participant": who, **row} for who, outcome in outcomes.items() for row in getattr(outcome, name)]
        for name in ("fits", "parameters", "differences")
    )
    models = len(fits) // len(outcomes)
    compared = comparison.with_deltas(fits, models)
    return {
        "participants": pd.DataFrame(compared, columns=merged_names(compared)),
        "parameters": pd.DataFrame(parameters),
        "comparison": comparison.compare(fits, models),
        "differences": comparison.sum_tests(pd.DataFrame(differences)),
        "participant_differences": pd.DataFrame(differences),
        "priors": _priors(outcomes),
        "failures": study.failures,
        "left_out": study.left_out,
        **_summaries(study, outcomes, bins, own_choices),
    }


def choices_made(curves: pd.DataFrame) -> pd.DataFrame:
    """The participants' own rows of a table of curves."""
    return curves[curves["source"] == DATA]


def _summaries(
    study: Study, outcomes: Mapping[str, Outcome], bins: Mapping[str, Bins], own_choices: pd.DataFrame | None
) -> dict[str, pd.DataFrame]:
    experiments, parts = study.experiments(), {}
    for name, samples in experiments.items():
        tallies = {who: outcomes[who].tallies[name] for who in samples}
        parts[name] = curve_columns(tallies, next(iter(samples.values())).levels, bins[name])
    known = [] if own_choices is None else [own_choices]
    if study.given:
        own = [
            pd.DataFrame(parts[name]["participant_psychometric"]) for name in parts if name not in study.given
        ]
        known += map(choices_made, own)
    curves = dict(iter(pd.concat(known).groupby("participant"))) if known else {}
    for name, samples in experiments.items():
        people = [
            incongruence.incongruence(sample, bins[name], curves.get(who), outcomes[who].observers[name])
            for who, sample in samples.items()
        ]
        counts = {column: np.array([row[column] for row in people]) for column in people[0]}
        parts[name]["participant_summary"] |= counts | {
            "outlier_range": [one.span for one in samples.values()]
        }
        parts[name]["summary"] |= incongruence.pooled(counts) | {"given": name in study.given}
    tables = next(iter(parts.values()))
    return {
        table: stack({"experiment": name} | part[table] for name, part in parts.items()) for table in tables
    }


def _priors(outcomes: Mapping[str, Outcome]) -> pd.DataFrame:
    blocks = []
    for who, outcome in outcomes.items():
        for experiment, observers in outcome.observers.items():
            for model, observer in observers.items():
                if observer.model in ("self-consistent", "unconditioned"):
                    width, taper = observer.prior_width, observer.prior_taper
                    stimuli = np.linspace(-1.02, 1.02, _PRIOR_POINTS) * width * (1 + taper)
                    keys = {"experiment": experiment, "participant": who, "model": model}
                    blocks.append(
                        keys | {"stimulus": stimuli, "density": prior_density(stimuli, width, taper)}
                    )
    return stack(blocks) if blocks else pd.DataFrame(columns=_PRIOR_COLUMNS)
