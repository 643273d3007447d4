"""The methods paragraph of `fit_history`."""

from historybias.mechanisms import noise
from historybias.mechanisms.predictions import MEAN_TOLERANCE, SHAPE_TOLERANCE
from historybias.mechanisms.result import MechanismResult
from historybias.mechanisms.verdict import EXTRA_MEANINGS, MEANINGS
from historybias.observers.history.model import FADING_LAGS
from historybias.report import selection
from historybias.report.lookup import space_of


def methods(result: MechanismResult) -> str:
    settings, table, space = result.settings, result.comparison, space_of(result)
    tried = [name for name in table["mechanism"].unique() if name != "none"]
    described = "; ".join(
        f"{name} ({MEANINGS.get(name, 'defined by the authors')})" for name in sorted(tried)
    )
    sources = " or ".join(name for name in ("stimulus", "response") if name in set(table["source"]))
    extras = [text for name, text in EXTRA_MEANINGS.items() if table["extras"].str.contains(name).any()]
    terms = "harmonics" if space.circular else "polynomial terms"
    unit = "participant" if settings["inference"] == "participants" else "stretch of trials"
    sentences = [
        f"We fitted {len(table)} observer models to the errors{' on a log scale' * space.log} by maximum "
        f"likelihood (historybias {result.version}; see Sheehan & Serences, 2023, for the Bayesian "
        "observer).",
        f"Besides no history, the mechanisms were {described}, toward the previous {sources}.",
        f"Some were also fitted with {', '.join(extras)}." * bool(extras),
        f"That pull reached {FADING_LAGS} trials back." * (EXTRA_MEANINGS["fade"] in extras),
        *(f"{name} was held at {value}." for name, value in settings["fixed"].items()),
        "All shared one description of each participant: a stimulus-specific bias of up to "
        f"{noise.MOST_HARMONICS} {terms}, Student-t noise whose scale could depend on the "
        f"stimulus{' and condition' * bool(settings['vary'])}, and uniform guesses. The bias, and a common "
        "scale, tail weight and odds of guessing, were fitted again with each model.",
        "The parameters of history were shared by all participants. Models were compared by the likelihood "
        f"of each {unit} under the fit to the others (one optimiser step from the fit to all), with paired "
        "95% t intervals. Parameters' intervals are from the jackknife over the same units.",
        "Where people differed in the size of the pull, the intervals of its other parameters were stretched "
        "to take in a fit with a size for each person.",
        "A mechanism was named only if it beat every other in that way, and if a test that assumes no "
        "mechanism found its source at p < 0.025.",
        "A model counted as adequate unless, across distances from the previous stimulus or response, it "
        f"missed the mean error by over {MEAN_TOLERANCE} SD or the distribution by over "
        f"{SHAPE_TOLERANCE:.0%} of trials, at p < 0.01.",
        f"Conditions were compared by letting {' and '.join(settings['vary'])} differ, with Bonferroni's "
        "correction." * bool(settings["vary"]),
        *(selection.sentences(settings, result.left_out) or ["No trial was left out."]),
    ]
    return " ".join(filter(None, sentences))
