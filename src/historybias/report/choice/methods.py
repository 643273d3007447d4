"""A methods paragraph for a choice analysis, ready for a paper."""

from historybias.choice.result import ChoiceResult
from historybias.common.citations import JAZAYERI_2007, LUU_2018

_OBSERVERS = {
    "self-consistent": "The self-consistent observer reports the posterior mean under a flat prior with "
    "tapered edges, restricted to the chosen side (Luu & Stocker, 2018).",
    "unconditioned": "The unconditioned observer reports the posterior mean under the unrestricted prior.",
    "readout": "The read-out observer reports the peak of the likelihood weighted by a gamma density in the "
    "distance from the boundary. It is a trial-level form of the idea of Jazayeri and Movshon (2007), not "
    "their exact model.",
}


def paragraph(result: ChoiceResult) -> tuple[str, list[str]]:
    """The paragraph and its references."""
    settings = result.settings
    sentences = [
        f"Choices and estimates were analysed with historybias {result.version}.",
        "Bias is the error toward the chosen side on correct trials, averaged within and then across "
        "participants. Each observer draws a sample with normal noise of one SD for each noise level, "
        "chooses by its sign unless the answer is given, recalls it with memory noise, and reports an "
        "estimate with motor noise. Lapses reverse the reported choice but not the estimate, and outliers "
        "are uniform.",
        *(_OBSERVERS.get(name, f"The {name} observer has a user's estimator.") for name in settings["model"]),
    ]
    if settings["congruent_only"]:
        sentences.append(
            "Estimates that contradicted their choice were left out, and the likelihood allowed for that."
        )
    if settings.get("scored"):
        sentences.append(
            "Each participant's parameters came from a fit to other trials and were not refitted."
        )
    else:
        sentences += _fitting(result)
    return " ".join(sentences), [JAZAYERI_2007, LUU_2018] if "readout" in settings["model"] else [LUU_2018]


def _fitting(result: ChoiceResult) -> list[str]:
    settings = result.settings
    sentences = [
        "Parameters were fitted to each participant by maximising the joint likelihood of choices and "
        f"estimates from {settings['starts']} starting points, with 95% profile-likelihood intervals."
    ]
    if settings["preprint"]:
        sentences.append(
            "Each side had its own lapse rate, and motor noise and outliers were fixed and small."
        )
    if settings["parameters"]:
        ranges = (
            f"{name} was fixed at {low:g}" if low == high else f"{name} lay from {low:g} to {high:g}"
            for name, (low, high) in settings["parameters"].items()
        )
        sentences.append(f"By choice, {' and '.join(ranges)}.")
    if settings["given"]:
        sentences.append("Parameters that a given answer leaves without a separate effect were fixed at 0.")
    if len(result.summary) > 1:
        common = ", ".join(result.parameters["parameter"][result.parameters["experiment"] == ""].unique())
        sentences.append(
            f"A participant's experiments were fitted jointly, sharing {common or 'no parameter'}."
        )
    if settings["differs"]:
        sentences.append(
            "Differences between experiments were tested by likelihood ratios against one value."
        )
    if len(settings["model"]) > 1:
        folds = f", and by {settings['folds']}-fold cross-validated likelihood" if settings["folds"] else ""
        sentences.append(f"Observers were compared by AIC and BIC, summed over participants{folds}.")
    return sentences
