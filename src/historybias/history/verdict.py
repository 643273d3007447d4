"""What the estimates allow one to say, in plain sentences."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import pandas as pd

from historybias.common.stats import ALPHA
from historybias.common.tidy import records
from historybias.results.display import estimate, interval

Estimate = Mapping[str, Any]
Rows = Sequence[Estimate]

SOURCES = ("overall", "stimulus", "response")
FREE_CURVE_SHARE = 1 / 5  # Of alpha, for a bias that only the free curve shows.

_MOST_LISTED = 3
_HIDDEN_BLOCKS = (
    "These data cannot show whether there is a history bias. Later stimuli seem to pull on reports too, "
    "which no history can do. If stimuli came in blocks or conditions of different ranges, name their "
    "column as block or condition. If stimuli were chosen from earlier responses, this method does not apply."
)
_TRACKING = (
    "Errors differ in size along a moderator, which makes a false trend if the error itself moved the "
    "moderator, as it can move confidence. The test allows for that; list one that you set in assigned."
)


def found(effects: pd.DataFrame, alpha: float = ALPHA, column: str = "p_value") -> set[str]:
    """What the verdict names, from a result's table of `effects`. See `found_in`."""
    return found_in(records(effects), alpha, column)


def found_in(effects: Rows, alpha: float = ALPHA, column: str = "p_value") -> set[str]:
    """Step 8: which of "overall", "stimulus" and "response" the verdict names at lag 1.

    No source is named unless one of the three tests survives a correction for three. The two sources are
    then tested by Holm's method. Where the fitted shape misfits, the free curve can show an overall effect.
    """
    first = _at_lag_one(effects)
    p_values = {source: row[column] for source, row in first.items() if row[column] < alpha}
    overall = first["overall"]
    free = {"overall"} if overall.get("misfit") and overall["p_free"] < alpha * FREE_CURVE_SHARE else set()
    if min(p_values.values(), default=1.0) >= alpha / 3:
        return free
    if min(p_values.get("stimulus", 1.0), p_values.get("response", 1.0)) < alpha / 2:
        return set(p_values) | free
    return {"overall"}


def _at_lag_one(effects: Rows) -> dict[str, Estimate]:
    return {row["source"]: row for row in effects if row["lag"] == 1 and row["source"] in SOURCES}


def verdict(tables: Mapping[str, pd.DataFrame], unit: str, these_people_only: bool) -> str:
    """The verdict on planned tests and lag 1, then on older trials, inducers, conditions and moderators."""

    def rows(name: str) -> Rows:
        return records(tables[name]) if len(tables.get(name, ())) else []

    effects, planned = rows("effects"), rows("planned")
    decided = {row["decision"] for row in rows("decisions") if row["applies"]}
    sentences = _on_planned(planned, unit) if planned else []
    if "hidden blocks" in decided:
        sentences.append(_HIDDEN_BLOCKS)
    else:
        sentences += _on_history(effects, partial(_lobes, tables, unit), unit)
    if bins := rows("lag_bins"):
        sentences += _on_older_trials(bins, rows("fades"))
    inducers = [row for row in effects if row["source"] not in SOURCES]
    sentences += [_on_inducer(row, len(inducers), unit) for row in inducers]
    # The user who planned tests has said which comparisons matter. The others stay in their tables.
    if not planned and (contrasts := rows("contrasts")):
        sentences.append(_on_comparisons(contrasts, "difference between conditions", _contrast, unit))
    if not planned and (moderators := rows("moderators")):
        sentences.append(_on_comparisons(moderators, "trend with a moderator", _trend, unit))
    if "moderator tracks the error" in decided:
        sentences.append(_TRACKING)
    if these_people_only:
        sentences.append("With so few participants, this holds for those tested and not for people at large.")
    return " ".join(sentences)


def _on_planned(planned: Rows, unit: str) -> list[str]:
    sentences = []
    for row in planned:
        size = f" ({estimate(row, _per_unit(row, unit), 'estimate')})"
        if _untested(row):
            outcome = "could not be made"
        elif row["p_value"] < ALPHA:
            outcome = f"is {'above' if row['estimate'] > 0 else 'below'} zero{size}"
        else:
            outcome = f"cannot be told from zero{size}"
        sentences.append(f'The planned comparison "{row["comparison"]}" {outcome}.')
    allowing = f"Those p-values allow for {len(planned)} planned tests. " if len(planned) > 1 else ""
    return [*sentences, f"{allowing}The rest was not planned."]


def _on_older_trials(bins: Rows, fades: Rows) -> list[str]:
    """Each source's clear stretches of lags beyond the first, and how fast each pull fades."""
    older = [row for row in bins if row["first_lag"] > 1]
    if all(map(_untested, older)):
        return ["These data cannot test for a pull of older trials."]
    sentences = []
    for source, name in {"overall": "trials", "stimulus": "stimuli", "response": "responses"}.items():
        rows = [row for row in older if row["source"] == source]
        stretches: dict[str, list[str]] = {}
        for way, run in groupby(rows, lambda row: direction(row["amplitude"]) * (row["p_value"] < ALPHA)):
            lags = sorted({row[end] for row in run for end in ("first_lag", "last_lag")})
            stretches.setdefault(way, []).append(f"{lags[0]}{f' to {lags[-1]}' * (len(lags) > 1)}")
        pulls = [f"{way} the {name} {' and '.join(lags)} back" for way, lags in stretches.items() if way]
        if pulls:
            times = [_fade(row) for row in fades if row["source"] == source]
            fading = f" ({'; '.join(times)})" if times else ""
            sentences.append(f"Reports were {', and '.join(pulls)}{fading}.")
    if not sentences:
        return [f"No pull of older trials, up to {max(row['last_lag'] for row in older)} back, was found."]
    return [f"Further back, allowing for the number of bins of lags: r{sentences[0][1:]}", *sentences[1:]]


def _fade(row: Estimate) -> str:
    value, low, high = (float(f"{row[f'time_constant{end}']:.2g}") for end in ("", "_ci_low", "_ci_high"))
    ends = f"{low:g} or more" if math.isinf(high) else f"{low:g} to {high:g}"
    return f"the {row['direction']} fades with a time constant of {value:g} trials, 95% CI {ends}"


def _per_unit(row: Estimate, unit: str) -> str:
    return f"{unit} per unit of {row['moderator']}" if row.get("moderator") else unit


def _on_history(effects: Rows, lobes: Callable[[str], str], unit: str) -> list[str]:
    first, named = _at_lag_one(effects), found_in(effects)
    overall = first["overall"]
    # A misfit gives way to the free curve.
    pulls = {
        source: lobes(source) if row.get("misfit") else _pull(row, unit, lobed=overall.get("misfit", False))
        for source, row in first.items()
    }
    sentences = _on_sources(first, named, pulls, unit)
    if not named and overall.get("p_free", 1) < ALPHA and (hint := lobes("overall")):
        sentences.append(f"Short of that standard, there is a hint that reports were {hint}.")
    if "p_without_drift" in overall and (
        doubted := found_in(effects, column="p_without_drift") - named - {"overall"}
    ):
        sentences.append(
            "Errors may drift over trials, and these data cannot tell that from a pull of the previous "
            f"{' or '.join(sorted(doubted))}."
        )
    return sentences


def _pull(row: Estimate, unit: str, lobed: bool) -> str:
    """Such as "drawn toward the previous response (...)"."""
    # Where the overall curve has several lobes, one direction holds only at some distances.
    where = f" at distances near {row['peak_distance']:.3g} {unit}" if lobed else ""
    return f"{direction(row['amplitude'])} {previous(row['source'])}{where} ({estimate(row, unit)})"


def _lobes(tables: Mapping[str, pd.DataFrame], unit: str, source: str) -> str:
    """The same for each lobe of a source's free curve."""
    lobes = [row for row in records(tables["free_curves"]) if row["lobe"] and row["source"] == source]
    return " and ".join(
        f"{direction(lobe['height'])} {'it' if index else previous(source)} at distances near "
        f"{lobe['distance']:.3g} {unit} ({interval(lobe, unit, 'height')}, from the free curve)"
        for index, lobe in enumerate(lobes)
    )


def previous(source: str) -> str:
    return f"the previous {'trial' if source == 'overall' else source}"


def _on_sources(
    first: Mapping[str, Estimate], named: set[str], pulls: Mapping[str, str], unit: str
) -> list[str]:
    overall, sources = first["overall"], SOURCES[1:]
    if all(math.isnan(row["p_value"]) for row in first.values()):
        return ["These data cannot show whether there is a history bias: no effect could be tested."]
    if not named:
        sentences = [
            "No history bias was found, allowing for three tests "
            f"(overall {estimate(overall, unit)}). "
            "That does not show that there is none: one within the interval remains possible."
        ]
        if any(row["p_value"] < ALPHA for row in first.values()):
            sentences.append(f"The data are inconclusive: with three tests, one needs p < {ALPHA / 3:.3f}.")
        return sentences + [
            _not_found(source, first[source], unit) for source in sources if _untested(first[source])
        ]
    if named == {"overall"}:
        sizes = "; ".join(f"{source} {estimate(first[source], unit)}" for source in sources)
        return [
            f"There is a history bias, but these data cannot tell its source ({sizes}).",
            f"Overall, reports were {pulls['overall']}.",
        ]
    found_pulls = [pulls[source] for source in reversed(sources) if source in named]
    lead = (
        [f"Overall, reports were {pulls['overall']}.", "By source, reports"]
        if overall.get("misfit")
        else ["Reports"]
    )
    rest = [_not_found(source, first[source], unit) for source in sources if source not in named]
    return [*lead[:-1], f"{lead[-1]} were {', and '.join(found_pulls)}.", *rest]


def _not_found(source: str, row: Estimate, unit: str) -> str:
    if _untested(row):
        return f"These data cannot measure an effect of the previous {source}."
    return (
        f"No effect of the previous {source} was found ({estimate(row, unit)}), "
        "though one within that interval remains possible."
    )


def _on_inducer(row: Estimate, tested: int, unit: str) -> str:
    when = {0: "", 1: " of the previous trial"}.get(row["lag"], f" of {row['lag']} trials before")
    if _untested(row):
        return f"These data cannot measure a pull of {row['source']}{when}."
    if row["p_value"] < ALPHA / tested:
        return f"Reports were {direction(row['amplitude'])} {row['source']}{when} ({estimate(row, unit)})."
    allowing = f", allowing for {tested} inducers" if tested > 1 else ""
    return f"No pull of {row['source']}{when} was found{allowing} ({estimate(row, unit)})."


def _on_comparisons(
    table: Rows, noun: str, word: Callable[[Estimate, str], tuple[str, str]], unit: str
) -> str:
    """Each claim that `word` makes of a clear row, once, with the figures of its clearest row."""
    rows = [row for row in table if row["lag"] <= 1 or row["source"] not in SOURCES]
    if all(map(_untested, rows)):
        return f"These data cannot test for a {noun}."
    clear = sorted((row for row in rows if row["p_value"] < ALPHA), key=lambda row: row["p_value"])
    figures: dict[str, str] = {}
    for row in clear:
        figures.setdefault(*word(row, unit))
    claims = [f"{claim} ({size})" for claim, size in figures.items()]
    if not claims:
        return f"No {noun} was found, which does not show that there is none."
    more = f"; the table has {len(claims) - _MOST_LISTED} more" if len(claims) > _MOST_LISTED else ""
    return f"Allowing for the number of comparisons, {'; '.join(claims[:_MOST_LISTED])}{more}."


def _contrast(row: Estimate, unit: str) -> tuple[str, str]:
    size = estimate(row, _per_unit(row, unit), "difference")
    return f"the {row['source']} effect differs by {row['factor']}", f"{row['contrast']}: {size}"


def _trend(row: Estimate, unit: str) -> tuple[str, str]:
    size = estimate(row, f"{unit} per unit", "change")
    return f"the {row['source']} effect changes with {row['moderator']}", size


def _untested(row: Estimate) -> bool:
    return math.isnan(row["p_value"])


def direction(amplitude: float) -> str:
    return "drawn toward" if amplitude > 0 else "pushed away from"
