"""Several studies at once: a random-effects summary of their finished results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr, stdtr

from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.common.options import one_of
from historybias.common.stats import ALPHA, Z_95, holm, ratio, t_95, true_sd
from historybias.common.tidy import Row, records
from historybias.common.wording import listed
from historybias.history.result import ESTIMATE, HistoryResult
from historybias.history.verdict import SOURCES, direction, previous
from historybias.results import display
from historybias.results.loading import load
from historybias.results.result import Result
from historybias.trials.space import Space

Study = HistoryResult | str | Path

_ENDS = ["ci_low", "ci_high"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PooledResult(Result):
    """What several studies show together. `settings["unit"]` names the scale of every amplitude.

    Attributes
    ----------
    effects
        For each `source` and `lag`: the mean `amplitude` over studies, with `ci_low`, `ci_high` and
        `p_value`; the SD between the studies' true effects, `study_sd`; the share of their variance that is
        not noise, `i_squared`; the test that they differ, `p_heterogeneity`; and `n_studies`.
    studies
        Each `study`'s estimate for each `source` and `lag`, with its `standard_error`, its share of the
        `weight`, and `n_participants`.
    scatter_tests, study_scatter_tests
        The same two tables for each `contrast` of the scatter of errors, in `percent`. The summary's
        intervals and p-values are each for one test.
    """

    kind: ClassVar[str] = "pooled"
    headline: ClassVar[str] = "effects"
    headline_columns: ClassVar[tuple[str, ...]] = ("source", "lag", *ESTIMATE, "study_sd", "n_studies")

    effects: pd.DataFrame
    studies: pd.DataFrame
    scatter_tests: pd.DataFrame = field(default_factory=pd.DataFrame)
    study_scatter_tests: pd.DataFrame = field(default_factory=pd.DataFrame)


def pool(
    studies: Mapping[str, Study] | Sequence[Study], scale: Literal["period", "noise"] = "period"
) -> PooledResult:
    """Summarise the serial dependence of several studies, each analysed by itself with its own period.

    The interval allows for the studies' true effects differing, so it is wide with only two or three.

    Parameters
    ----------
    studies
        Results of `analyze`, or the folders that they were saved in. A mapping gives each a name.
    scale
        What makes the studies comparable. "period" takes each amplitude as a share of its period, in the
        first study's units, or takes slopes if every feature is linear. "noise" takes it as a share of
        the SD of the study's errors, which suits any mixture of features.

    Examples
    --------
    >>> hb.pool({"Orientation": first, "Motion": "motion-results/"}).effects
    """
    one_of("scale", scale, ("period", "noise"))
    results = _named(studies)
    spaces = [Space.parse(**result.settings["space"]) for result in results.values()]
    measure, factors, unit = _common_scale(results, spaces, scale)
    estimates = pd.concat(
        [
            _estimates(name, result, measure, factor)
            for (name, result), factor in zip(results.items(), factors, strict=True)
        ],
        ignore_index=True,
    )
    effects, estimates = _summarise(_for_people_at_large(estimates), ["source", "lag"], "amplitude")
    if effects.empty:
        raise InputError("No effect has an interval in two of these studies, so there is nothing to pool.")
    scatter = {name: r.scatter_tests for name, r in results.items() if len(r.scatter_tests)}
    scatter_tests = study_tests = pd.DataFrame()
    if len(scatter) > 1:
        study_tests = pd.concat(scatter, names=["study"]).reset_index("study").reset_index(drop=True)
        scatter_tests, study_tests = _summarise(study_tests, ["contrast"], "percent")
    return PooledResult(
        verdict=_verdict(effects, len(results), unit),
        notes=tuple(_notes(results, estimates)),
        settings={"scale": scale, "measure": measure, "unit": unit, "studies": list(results)}
        | {"periods": [space.settings()["period"] for space in spaces]},
        seed=0,
        effects=effects,
        studies=estimates,
        scatter_tests=scatter_tests,
        study_scatter_tests=study_tests,
    )


def random_effects(values: Floats, errors: Floats, name: str) -> tuple[Row, Floats]:
    """The mean of estimates whose true values differ, and each one's share of the weight.

    The variance between them is Paule and Mandel's. The interval is Hartung and Knapp's, but never
    narrower than the normal one, which theirs is when the estimates happen to agree.
    """
    df = len(values) - 1

    def fit(between: float) -> tuple[Floats, float, float]:
        weights = 1 / (errors**2 + between)
        mean = float(np.average(values, weights=weights))
        return weights, mean, float(weights @ (values - mean) ** 2)

    # The weighted sum of squares Q falls as the variance between studies grows. Bisect for Q = df.
    low, high = 0.0, float(values.var(ddof=1))
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if fit(middle)[2] > df else (low, middle)
    (weights, mean, q), q_alike = fit(low), fit(0.0)[2]
    normal_error = weights.sum() ** -0.5
    t_error = normal_error * max(np.sqrt(q / df), 1e-9)
    margin = max(float(t_95(df)) * t_error, Z_95 * normal_error)
    summary = {
        name: mean,
        "ci_low": mean - margin,
        "ci_high": mean + margin,
        "p_value": 2 * max(stdtr(df, -abs(mean) / t_error), ndtr(-abs(mean) / normal_error)),
        "study_sd": np.sqrt(low),
        "i_squared": 1 - df / max(q_alike, df),
        "p_heterogeneity": chdtrc(df, q_alike),
        "n_studies": len(values),
    }
    return summary, weights / weights.sum()


def _named(studies: Mapping[str, Study] | Sequence[Study]) -> dict[str, HistoryResult]:
    if isinstance(studies, str) or not isinstance(studies, Mapping | Sequence) or len(studies) < 2:
        raise InputError("pool needs a list of two or more results of analyze, or of their folders.")
    if isinstance(studies, Mapping):
        named = [(str(name), study) for name, study in studies.items()]
    else:
        names = [
            Path(s).name if isinstance(s, str | Path) else f"Study {n}" for n, s in enumerate(studies, 1)
        ]
        # Folders that end alike, such as a/out and b/out, are named in full.
        named = [
            (name if names.count(name) == 1 else str(s), s) for name, s in zip(names, studies, strict=True)
        ]
    results: dict[str, HistoryResult] = {}
    for name, study in named:
        result = load(study) if isinstance(study, str | Path) else study
        if not isinstance(result, HistoryResult):
            raise InputError(f"{name} is a {type(result).__name__}. pool takes results of analyze.")
        for other, earlier in results.items():
            if earlier.quality.equals(result.quality):
                raise InputError(f"{other} and {name} are of the same trials. Give each study once.")
        results[name] = result
    return results


def _common_scale(
    results: Mapping[str, HistoryResult], spaces: list[Space], scale: str
) -> tuple[str, list[float], str]:
    """The column of `effects` to pool, each study's factor for it, and the unit that it then has."""
    if scale == "noise":
        sds = [r.quality.loc[r.quality["n_analysed"] > 0, "error_sd"].mean() for r in results.values()]
        return "amplitude", [1 / float(sd) for sd in sds], "error SDs"
    if not any(space.circular for space in spaces):
        return "slope", [1.0] * len(spaces), "per unit of distance"
    if not all(space.circular for space in spaces):
        raise InputError('These studies mix circular and linear features. Pool them with scale="noise".')
    first = spaces[0]
    factors = [first.per_radian / space.per_radian for space in spaces]
    return "amplitude", factors, first.unit + (f" of {first.period:.4g}" if len(set(factors)) > 1 else "")


def _estimates(name: str, result: HistoryResult, measure: str, factor: float) -> pd.DataFrame:
    effects = result.effects[result.effects["source"].isin(SOURCES)]
    ends = _ENDS if measure == "amplitude" else [f"{measure}_{end}" for end in _ENDS]
    value, low, high = factor * effects[[measure, *ends]].to_numpy().T
    table = {"study": name, "source": effects["source"], "lag": effects["lag"], "amplitude": value}
    # A small study's own standard error is uncertain. Taken this way, it keeps the t interval's allowance.
    table |= {"ci_low": low, "ci_high": high, "standard_error": (high - low) / (2 * Z_95)}
    people = result.participants.groupby(["source", "lag"])
    spread = {key: true_sd(rows["amplitude"], rows["ci_low"], rows["ci_high"]) for key, rows in people}
    people_sd = [spread.get(key, 0.0) for key in zip(effects["source"], effects["lag"], strict=True)]
    table |= {
        "n_participants": effects["n_participants"],
        "people_sd": value / effects["amplitude"] * people_sd,
        "these_people_only": result.settings["inference"] == "trials",
    }
    return pd.DataFrame(table)


def _for_people_at_large(estimates: pd.DataFrame) -> pd.DataFrame:
    """A study of very few people has an interval for them alone. Its error gains how far people differ.

    That is measured in all of the studies together.
    """
    keys, size = [estimates["source"], estimates["lag"]], estimates["n_participants"]
    df = (size - 1).clip(lower=0)
    total = (df * estimates["people_sd"] ** 2).groupby(keys).transform("sum")
    variance = ratio(total, df.groupby(keys).transform("sum") * size, 0.0) * estimates["these_people_only"]
    error = np.sqrt(estimates["standard_error"] ** 2 + variance)
    return estimates.assign(standard_error=error).drop(columns=["people_sd", "these_people_only"])


def _summarise(estimates: pd.DataFrame, keys: list[str], name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A summary for each value of `keys` that two studies have, and the estimates with their weights."""
    summaries, weights = [], pd.Series(0.0, estimates.index)
    usable = estimates[np.isfinite(estimates["standard_error"]) & (estimates["standard_error"] > 0)]
    for key, rows in usable.groupby(keys, sort=False):
        if len(rows) > 1:
            values, errors = rows[[name, "standard_error"]].to_numpy().T
            summary, weights[rows.index] = random_effects(values, errors, name)
            summaries.append(dict(zip(keys, key, strict=True)) | summary)
    return pd.DataFrame(summaries), estimates.assign(weight=weights)


def _verdict(effects: pd.DataFrame, count: int, unit: str) -> str:
    rows = records(effects[effects["lag"] == 1].sort_values("p_value"))
    sentences = []
    for row, corrected in zip(rows, holm(np.array([row["p_value"] for row in rows])), strict=True):
        size, subject = display.estimate(row, unit), previous(row["source"])
        sentences.append(
            f"Reports were {direction(row['amplitude'])} {subject} ({size})."
            if corrected < ALPHA
            else f"No mean pull of {subject} was found ({size})."
        )
    if differing := [row["source"] for row in rows if row["p_heterogeneity"] < ALPHA / len(rows)]:
        sentences.append(f"The studies differ by more than their noise ({', '.join(differing)}).")
    return " ".join([f"This is the mean of {count} studies, allowing for {len(rows)} tests.", *sentences])


def _notes(results: Mapping[str, HistoryResult], estimates: pd.DataFrame) -> list[str]:
    notes = []
    if len({result.settings["method"] for result in results.values()}) > 1:
        notes.append("The studies were analysed by different methods, which adds to how much they differ.")
    if unused := estimates.query("lag == 1 and weight == 0")["study"].unique().tolist():
        notes.append(
            f"A study with no interval for an effect is left out of its mean: {listed(unused, show=str)}."
        )
    return notes
