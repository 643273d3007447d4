"""What a comparison of mechanisms says, in plain sentences."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from historybias.common.stats import ALPHA, FEWEST_PARTICIPANTS
from historybias.common.wording import counted, listed
from historybias.mechanisms.comparison import Conclusion, beats
from historybias.mechanisms.fits import ModelFit
from historybias.mechanisms.noise import Described
from historybias.results import display

MEANINGS = {
    "none": "the past has no effect",
    "shift": "the pull depends on the true stimulus, and all the noise comes after it",
    "integration": "the past pulls on the noisy sample",
    "bayesian": "the report is the mean of a posterior, so noisier samples are pulled more",
    "bayesian-peak": "the report is the peak of a posterior, so noisier samples are pulled more",
    "kalman": "the sample is averaged with the past, with more weight on the past when it is noisier",
    "swap": "on some trials the past is reported in place of the stimulus",
}
EXTRA_MEANINGS = {
    "repulsion": "repulsion from the previous stimulus",
    "swaps": "swaps",
    "fade": "a pull from older trials",
    "early_share": "noise after the pull",
}
_LENGTHS = ("amplitude", "repulsion", "prior_sd", "drift_sd")


def verdict(
    fits: Sequence[ModelFit], conclusion: Conclusion, tables: Mapping[str, pd.DataFrame], study: Described
) -> str:
    """The mechanism, or those that cannot be told apart; then the source, adequacy and conditions."""
    tests = ", ".join(
        f"previous {source}: {'not testable' if pd.isna(p) else display.p_statement(p)}"
        for source, p in zip(tables["tests"]["source"], tables["tests"]["p_value"], strict=True)
    )
    found = " and ".join(f"of the previous {source}" for source in conclusion.sources)
    found = f"an effect {found}" if found else "neither source"
    on_sources = f"Tests that trust no mechanism find {found} ({tests}; each needs p < {ALPHA / 2})."
    if not conclusion.contenders:
        return f"No mechanism is named. {on_sources} {_why_none(fits[0], conclusion)}".strip()
    rivals = len({fit.model.mechanism for fit in fits}) - 1
    sentences = [_on_mechanism(conclusion, rivals, conclusion.best.repels(study))]
    leader, best = conclusion.contenders[0].model, conclusion.best.model
    if idle := [EXTRA_MEANINGS[extra] for extra in leader.extras if extra not in best.extras]:
        sentences.append(f"Adding {' and '.join(idle)} does not reliably help.")
    sentences += [on_sources, _on_adequacy(conclusion, tables["comparison"])]
    return " ".join(sentences + _on_contrasts(tables["contrasts"], study.trials.space.difference_unit))


def notes(tables: Mapping[str, pd.DataFrame], criteria: Sequence[Mapping[str, Any]]) -> list[str]:
    """What else a reader should know."""
    quality, comparison, said = tables["quality"], tables["comparison"], []
    for reason, people in quality[quality["note"] != ""].groupby("note")["participant"]:
        said.append(
            f"{counted(len(people), 'participant')} could not be fitted, as {reason}: {listed(list(people))}."
        )
    if (quality["note"] == "").sum() < FEWEST_PARTICIPANTS:
        said.append(
            f"With under {FEWEST_PARTICIPANTS} participants, stretches of trials are the unit of "
            "uncertainty, so the conclusions are about these people only."
        )
    if len(stopped := comparison["model"][~comparison["converged"]]):
        said.append(
            f"The fit of {listed(list(stopped))} stopped before it converged, so its gain may be too low."
        )
    for criterion in criteria:
        if criterion["on_outcome"] and criterion["removed"]:
            said.append(
                f"{criterion['text']} cuts trials by their errors, whose whole distribution is what the "
                "models describe. They allow for guesses already, so fit them without that criterion."
            )
    return said


def _why_none(none: ModelFit, conclusion: Conclusion) -> str:
    if not beats(conclusion.best, none):
        return "No mechanism toward it predicts reliably better than no history." * bool(conclusion.sources)
    if conclusion.sources:
        return "But the models that predict best pull toward the other source."
    return (
        "Some models predict better than no history, but so they would with errors that drift, or with one "
        "trial order for everyone. analyze can say whether there is an overall bias."
    )


def _on_mechanism(conclusion: Conclusion, rivals: int, repels: bool) -> str:
    model = conclusion.best.model
    name = model.mechanism.name
    direction = "away from" if repels else "toward"
    added = " and ".join(EXTRA_MEANINGS[extra] for extra in model.extras)
    source = f"{direction} the previous {model.source}" + f", with {added}" * bool(added)
    if conclusion.mechanism is None:
        *others, last = conclusion.mechanisms
        return (
            f"The data cannot tell {', '.join(others)} and {last} apart. Of those, {name} predicts best, "
            f"{source}, but not reliably."
        )
    meaning = f": {MEANINGS[name]}" if name in MEANINGS else ""
    beaten = "every other mechanism that was tried" if rivals > 1 else "no history, its only rival"
    either = " The other source fits about as well." * (len(conclusion.contenders) > 1)
    return (
        f"The best mechanism is {name}, {source}{meaning}. It reliably predicts better than {beaten}.{either}"
    )


def _on_adequacy(conclusion: Conclusion, comparison: pd.DataFrame) -> str:
    best = comparison[comparison["model"] == conclusion.best.model.name].iloc[0]
    if best["adequate"]:
        return "The best model describes the errors adequately."
    if comparison["adequate"].any():
        return f"The best model does not describe the errors fully: it misses {best['misses']}."
    return f"None of these models describes the errors fully: the best misses {best['misses']}."


def _on_contrasts(contrasts: pd.DataFrame, unit: str) -> list[str]:
    if contrasts.empty:
        return []
    clear = contrasts[contrasts["p_value"] < ALPHA].sort_values("p_value")
    return [
        f"Its {row['parameter']} differs by {row['factor']} ({row['contrast']}: "
        f"{display.estimate(row, unit * (row['parameter'] in _LENGTHS), 'difference').replace(' ,', ',')})."
        for row in clear.drop_duplicates(["factor", "parameter"]).to_dict("records")
    ] or [f"No difference between conditions was found in {' or '.join(contrasts['parameter'].unique())}."]
