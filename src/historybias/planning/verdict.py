"""What a power analysis says, in plain sentences."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from historybias.common.stats import FEWEST_PARTICIPANTS
from historybias.common.wording import counted
from historybias.planning.experiment import Experiment
from historybias.planning.questions import (
    PLANNED,
    TRUE_MECHANISM,
    TRUE_MODEL,
    TRUE_SOURCE,
    WRONG_MECHANISM,
    WRONG_MODEL,
    WRONG_SOURCE,
    EffectSizeQuestion,
    Question,
)
from historybias.results import display

USUAL_TARGET = 0.8
PILOT_NOTE = (
    "The effect is the pilot's own estimate, and one that reached significance tends to be too large. For a "
    "safer plan, state the smallest amplitude that matters."
)

_MEANINGS = {
    TRUE_SOURCE: "the verdict names the true source",
    WRONG_SOURCE: "the verdict names a source that is not there",
    "overall": "the overall history bias is significant",
    "stimulus": "the effect of the previous stimulus is significant",
    "response": "the effect of the previous response is significant",
    "difference": "the two sources differ significantly",
    "independent response": "the effect of the previous response, fitted alone, is significant",
    "independent difference": "the two sources, each fitted alone, differ significantly",
    PLANNED: "every planned comparison is significant",
    TRUE_MECHANISM: "the verdict names the true mechanism",
    WRONG_MECHANISM: "the verdict names only mechanisms that are not there",
    TRUE_MODEL: "the true observer clearly beats every rival",
    WRONG_MODEL: "a rival clearly beats the true observer",
}


def meaning(test: str) -> str:
    """What happens in an experiment that counts toward this test's power."""
    if test.endswith(" contrast"):
        return f"the {test.removesuffix(' contrast')} effect differs significantly between conditions"
    return _MEANINGS.get(test) or f"the true observer clearly {test}"


def verdict(power: pd.DataFrame, solutions: pd.DataFrame, settings: Mapping[str, Any]) -> str:
    """The chance for the main test, or the design that reaches the target, then that of a wrong source."""
    test, keys = settings["test"], [*settings["vary"], "participants", "trials"]
    if len(solutions):
        first = _on_solutions(solutions, settings)
        power = power.merge(solutions[keys])
    else:
        rows = power[power["test"] == test]
        where = (
            f"With {_design(rows.iloc[0], settings)}" if len(rows) == 1 else f"Across {len(rows):,} designs"
        )
        first = f"{where}, the chance that {meaning(test)} is {_chances(rows)}."
        enough = rows[rows["power"] >= USUAL_TARGET]
        if len(rows) > 1 and len(enough) and not settings["vary"]:
            cheapest = enough.iloc[(enough["participants"] * enough["trials"]).argmin()]
            first += (
                f" Of those that reach {USUAL_TARGET:.0%}, {_design(cheapest, settings)} is the smallest."
            )
    wrong = power[power["test"].isin({WRONG_SOURCE, WRONG_MECHANISM, WRONG_MODEL} - {test})]
    if wrong.empty:
        return first
    return f"{first} The chance that {meaning(wrong['test'].iloc[0])} is {_chances(wrong)}."


def notes(experiments: Sequence[Experiment], question: Question, refusals: Sequence[str]) -> list[str]:
    """What limits the answer for these designs."""
    said = []
    if refusals:
        said.append(
            f"The analysis refused {len(refusals):,} experiments, which count as finding nothing. "
            f"{min(refusals)}"
        )
    people = min(one.participants * one.groups for one in experiments)
    if people < question.fewest_participants == FEWEST_PARTICIPANTS:
        said.append(
            f"With under {FEWEST_PARTICIPANTS} participants the analysis speaks only of those tested, so its "
            "power is not comparable with that of a larger study."
        )
    if isinstance(question, EffectSizeQuestion):
        said.append(
            "Each effect size comes from one sample, so a power near alpha reads too high: see its interval. "
            "The published method can also give power to a source that is not there."
        )
    elif not experiments[0].of_choice and not any(
        observer.amplitude_spread for one in experiments for observer in one.observers.values()
    ):
        said.append(
            "Every simulated participant has the same history bias. If real ones differ, you need more of "
            "them: set amplitude_spread."
        )
    return said


def _on_solutions(solutions: pd.DataFrame, settings: Mapping[str, Any]) -> str:
    goal = f"a chance of {100 * settings['target']:g}% that {meaning(settings['test'])}"
    reached = solutions[solutions["reached"]]
    if len(solutions) == 1:
        design, chance = _design(solutions.iloc[0], settings), _chances(solutions)
        if len(reached):
            return f"The smallest design with {goal} is {design}, where it is {chance}."
        return f"No design gives {goal}: even with {design}, it is {chance}."
    axis, missed = settings["solve"], len(solutions) - len(reached)
    if reached.empty:
        return f"No number of {axis} gives {goal}, in any of {missed:,} cases."
    never = f" In {missed:,} of {len(solutions):,} cases no number is enough." if missed else ""
    sizes = " to ".join(dict.fromkeys(f"{size:,}" for size in (reached[axis].min(), reached[axis].max())))
    return f"It takes {sizes} {axis} for {goal}; the table has each case.{never}"


def _design(row: "pd.Series[Any]", settings: Mapping[str, Any]) -> str:
    people = counted(row["participants"], "participant")
    group = " a group" if settings["design"]["between"] else ""
    at_most = "up to " if settings["design"]["schedule"] else ""
    varied = "".join(f", {name} {row[name]}" for name in settings["vary"])
    return f"{people}{group} and {at_most}{row['trials']:,} trials each{varied}"


def _chances(rows: pd.DataFrame) -> str:
    if len(rows) > 1:
        return " to ".join(dict.fromkeys(map(_percent, (rows["power"].min(), rows["power"].max()))))
    value, low, high = (_percent(rows[name].iloc[0]) for name in ("power", "ci_low", "ci_high"))
    return f"{value} (95% Monte Carlo interval {low} to {high})"


def _percent(value: float) -> str:
    return f"{display.number(100 * value, int(0 < value < 0.1 or 0.99 < value < 0.9995))}%"
