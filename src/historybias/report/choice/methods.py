"""A methods paragraph for a choice analysis, ready for a paper."""

from historybias.choice.result import ChoiceResult
from historybias.common.citations import HOLM_1979, JAZAYERI_2007, LUU_2018
from historybias.common.stats import FEWEST_PARTICIPANTS

_OBSERVERS = {
    "self-consistent": "The self-consistent observer reports the posterior mean under a flat prior with "
    "tapered edges, restricted to the chosen side (Luu & Stocker, 2018).",
    "unconditioned": "The unconditioned observer reports the posterior mean under the unrestricted prior.",
    "resampling": "The resampling observer is the self-consistent one, but draws its recalled sample again "
    "until it agrees with the feedback (after Luu & Stocker, 2021).",
    "readout": "The read-out observer reports the peak of the likelihood weighted by a gamma density in the "
    "distance from the boundary. It is a trial-level form of the idea of Jazayeri and Movshon (2007), not "
    "their exact model.",
}


_BIASES = {
    "side_bias": "a constant",
    "stimulus_sin1": "harmonics 1, 2 and 4 of the absolute stimulus",
    "stimulus_linear": "a cubic in the stimulus",
    "previous_choice": "the previous choice",
    "previous_estimate": "a derivative-of-Gaussian curve in the distance to the previous estimate",
}


def paragraph(result: ChoiceResult) -> tuple[str, list[str]]:
    """The paragraph and its references."""
    settings = result.settings
    sentences = [
        f"Choices and estimates were analysed with historybias {result.version}.",
        "Raw bias is the error toward the chosen side on correct trials, averaged within and then across "
        "participants. Each observer draws a sample with normal noise of one SD for each condition, "
        "chooses by its sign unless the answer is given, recalls it with memory noise, and reports an "
        "estimate with motor noise. Lapses reverse the reported choice but not the estimate, and outliers "
        "are uniform.",
        *_design(result),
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
    if len(result.adequacy):
        checks = result.adequacy.drop_duplicates("check")[["check", "tolerance"]].to_numpy()
        sentences.append(
            "An observer was called adequate if, for the pooled trials and for at least half of the "
            "participants, no miss was both significant (p < 0.01) and larger than a set share of trials: "
            f"{', '.join(f'{tolerance:.0%} for the {check}' for check, tolerance in checks)}."
        )
    cited = {HOLM_1979: len(result.contrasts), JAZAYERI_2007: "readout" in settings["model"], LUU_2018: True}
    return " ".join(sentences), [paper for paper, used in cited.items() if used]


def _design(result: ChoiceResult) -> list[str]:
    """What is particular to the design, and how the push was measured."""
    settings = result.settings
    terms = [words for name, words in _BIASES.items() if name in settings["biases"]]
    few = len(result.pushes) and result.pushes["n_participants"].min() < FEWEST_PARTICIPANTS
    sentences = {
        "No choices were recorded, so the likelihood was summed over both.": result.psychometric.empty,
        "The estimate was conditioned on the fed-back side, except on a fitted share of corrected trials. "
        "The push is that of correct trials.": settings["feedback"],
        "The prior had a width for each side.": settings["lopsided"],
        f"The sample's mean was moved by {'; '.join(terms)}.": terms,
        "The push is the step toward the chosen side in a selection model, in which choice and estimate "
        "share sensory noise. The model allowed for a side bias, a smooth distortion of the estimates, noise "
        "that varies with the stimulus and from trial to trial, and with own choices a step that follows the "
        "stimulus. It was fitted to each participant by penalised maximum likelihood. The interval has "
        f"{'trials' if few else 'participants'} as the unit, and includes an allowance for distortions that "
        "the model misses.": len(result.pushes),
        "Contrasts of the push were corrected by Holm's (1979) method.": len(result.contrasts),
    }
    return [sentence for sentence, applies in sentences.items() if applies]


def _fitting(result: ChoiceResult) -> list[str]:
    settings = result.settings
    sentences = [
        "Parameters were fitted to each participant by maximising the joint likelihood of choices and "
        f"estimates from {settings['starts']} starting points, with 95% profile-likelihood intervals."
    ]
    if settings["preprint"]:
        sentences.append(
            "Each side had its own lapse rate, and outliers were fixed and rare. Motor noise was fixed and "
            "small, unless a given answer left it to stand for memory noise."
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
        sentences.append("Differences in parameters were tested by likelihood ratios against one value.")
    if len(settings["model"]) > 1:
        folds = f", and by {settings['folds']}-fold cross-validated likelihood" if settings["folds"] else ""
        sentences.append(f"Observers were compared by AIC and BIC, summed over participants{folds}.")
    return sentences
