"""The methods paragraph of the history report, which says only what this analysis did."""

from historybias.common import citations
from historybias.common.stats import ALPHA
from historybias.common.wording import counted
from historybias.history.published.fitting import SURROGATE_TRIALS
from historybias.history.result import HistoryResult
from historybias.history.robust.designs import MOST_EXACT_VALUES
from historybias.history.robust.influence import MOST_ORDER as MOST_TERMS
from historybias.history.robust.windows import NEAR as RINGS
from historybias.report import selection
from historybias.report.history.figures import inducers
from historybias.report.lookup import space_of

# Each is listed if the paragraph names its first author.
_REFERENCES = {
    "Holm": citations.HOLM_1979,
    "Hotelling": citations.HOTELLING_1939,
    "Sheehan": citations.SHEEHAN_2023,
    "Šidák": citations.SIDAK_1967,
}
STRAIGHT_LINE = (
    "A straight line replaced the curve unless that fitted significantly better. A line's amplitude is its "
    "height at the 99th percentile of the distances, which stands as its peak."
)
_SHAPES = {
    "dovm": "the derivative of a von Mises",
    "dog": "the derivative of a Gaussian",
    "sine": "a sine",
    "line": "a straight line",
    "free": "left free",
}
_TRIMS = {
    None: "No trial was trimmed.",
    "sd": "Errors more than 3 SD from their participant's mean were left out.",
    "iqr": "Errors more than 1.5 interquartile ranges outside their participant's quartiles were left out.",
}


def subtitle(result: HistoryResult) -> str:
    space = space_of(result)
    feature = f"period {space.period:g} {space.unit}" if space.circular else "linear feature"
    method = "robust method" if _is_robust(result) else "method of Sheehan and Serences (2023)"
    return " \N{MIDDLE DOT} ".join([*_sample(result), feature + (", log scale" if space.log else ""), method])


def paragraph(result: HistoryResult) -> tuple[str, list[str]]:
    """The paragraph, and the references that it cites."""
    sentences = [
        *_data(result),
        *(_robust(result) if _is_robust(result) else _published(result)),
        f"A bias at lag 1 was claimed only if the overall, stimulus or response effect had p < {ALPHA}/3, "
        f"and the two sources were then tested at {ALPHA} by the method of Holm (1979).",
        *_questions(result),
    ]
    paragraph = " ".join(sentences)
    return paragraph, [reference for author, reference in _REFERENCES.items() if author in paragraph]


def _is_robust(result: HistoryResult) -> bool:
    return bool(result.settings["method"] == "robust")


def _sample(result: HistoryResult) -> tuple[str, str]:
    analysed = result.quality["n_analysed"]
    return counted(int((analysed > 0).sum()), "participant"), counted(int(analysed.sum()), "trial")


def _data(result: HistoryResult) -> list[str]:
    space, (participants, trials) = space_of(result), _sample(result)
    error = "the response minus the stimulus"
    if space.period:
        error += f", wrapped to ±{space.period / 2:g} {space.unit}"
    elif space.log:
        error = "the natural logarithm of the response over the stimulus"
    lags = result.settings["lags"]
    earlier = "the previous trial" if lags == 1 else f"each of the {lags} previous trials"
    return [
        f"We analysed {trials} from {participants} with historybias {result.version}.",
        *selection.sentences(result.settings, result.left_out),
        f"The error on each trial was {error}.",
        f"We related it to the stimulus and response of {earlier}, within unbroken runs of trials.",
        f"The bias curve was {_SHAPES[result.settings['shape']]}. Amplitudes are its peak height, and "
        "positive values mean attraction.",
    ]


def _robust(result: HistoryResult) -> list[str]:
    terms = (
        f"an intercept and up to {MOST_TERMS} harmonics"
        if space_of(result).circular
        else f"a polynomial of degree up to {MOST_TERMS}"
    )
    if result.settings["inference"] == "participants":
        tests = "Two-sided t-tests across participants"
    else:
        tests = "Two-sided sandwich tests across trials, which apply to these participants only,"
    return [
        "A stimulus-specific bias can mimic a history bias (Sheehan & Serences, 2023), so each "
        f"participant's was fitted with {terms}, under Student-t noise mixed with uniform guesses. Each "
        "error was then replaced by its influence value, and no trial was trimmed.",
        "The response effect was identified from the part of the earlier response that its stimulus could "
        "not predict, holding a flexible curve in stimulus distance constant, and the stimulus effect "
        "likewise with the roles swapped. The overall effect is the curve in stimulus distance alone.",
        *(["Later lags held nearer ones constant."] if result.settings["lags"] > 1 else []),
        f"A slow baseline, the same coefficient for trials {RINGS[0]} to {RINGS[-1]} later, was subtracted.",
        "Participants shared the curve's width and each had their own amplitude. They counted about equally "
        "in the mean, except that very imprecise ones counted less.",
        *([] if space_of(result).circular else [STRAIGHT_LINE]),
        f"{tests} allowed for the choice of width by the tube formula (Hotelling, 1939), and 95% intervals "
        "were profiled over widths.",
    ]


def _published(result: HistoryResult) -> list[str]:
    settings = result.settings
    harmonics = counted(settings["harmonics"], "harmonic")
    removed = f"Each participant's stimulus-specific bias was fitted with {harmonics} and subtracted from"
    correction = {
        "errors": f"{removed} the errors.",
        "responses": f"{removed} the errors and the responses.",
        "none": "Errors were not corrected for stimulus-specific bias.",
    }
    surrogates = (
        f"{counted(settings['bootstrap'], 'surrogate participant')} of {SURROGATE_TRIALS} pooled trials"
    )
    return [
        "The analysis followed Sheehan and Serences (2023).",
        _TRIMS[settings["trim"]],
        correction[settings["correct"]],
        "For each participant, curves in the distance to the earlier stimulus and to the earlier response "
        "were fitted by least squares, singly and jointly, with a free width and an amplitude of at most a "
        "twelfth of the period. The overall effect is the single fit against the stimulus, and the stimulus "
        "and response effects come from the joint fit.",
        "Amplitudes were tested by two-sided t-tests across participants.",
        *([f"Their spread was described by {surrogates}."] if settings["bootstrap"] else []),
    ]


def _questions(result: HistoryResult) -> list[str]:
    sentences = []
    if len(result.contrasts):
        factors = ", ".join(result.contrasts["factor"].unique())
        sentences.append(f"Amplitudes were compared between the levels of {factors}.")
    if len(result.moderators):
        names = " and ".join(result.moderators["moderator"].unique())
        sentences.append(
            f"Moderation by {names} was tested as a linear trend across up to {MOST_EXACT_VALUES} bins."
        )
    if sentences:
        sentences.append("These tests were corrected for their number at each lag (Šidák, 1967).")
    if others := inducers(result):
        lag = result.settings["inducer_lag"]
        when = f"{counted(lag, 'trial')} earlier" if lag else "on the same trial"
        sentences.append(f"A curve was also fitted against {' and '.join(others)} {when}.")
    return sentences
