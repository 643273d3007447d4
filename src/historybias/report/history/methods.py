"""The methods paragraph of the history report, which says only what this analysis did."""

from historybias.common import citations
from historybias.common.stats import ALPHA
from historybias.common.wording import counted
from historybias.history.curves import WINDOWS_ACROSS
from historybias.history.published.fitting import SURROGATE_TRIALS
from historybias.history.result import HistoryResult
from historybias.history.robust.preparation.influence import MOST_ORDER, NOISE_DF
from historybias.history.robust.preparation.windows import HISTORY, NEAR
from historybias.history.robust.questions.designs import MOST_EXACT_VALUES
from historybias.history.verdict import FREE_CURVE_SHARE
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
_FREE_CURVE = (
    "Where the shape misfitted, the free curve could show an overall bias at "
    f"p < {ALPHA * FREE_CURVE_SHARE:g}."
)
_SHAPES = {
    "dovm": "the derivative of a von Mises",
    "dog": "the derivative of a Gaussian",
    "sine": "a sine",
    "line": "a straight line",
    "free": "left free",
}
_TRIMS = {
    None: "No further trial was trimmed.",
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
        *([_FREE_CURVE] if len(result.free_curves) else []),
        *_questions(result),
        *_description(result),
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
    if result.decisions.empty:  # Only results of format 1 have none.
        return ["The analysis was the default one of that version, whose documentation describes it."]
    if space_of(result).circular:
        terms = f"an intercept and up to {MOST_ORDER} harmonics"
    else:
        terms = f"a polynomial of degree up to {MOST_ORDER}"
    if result.settings["inference"] == "participants":
        tests = "Two-sided tests took participants as clusters."
    else:
        tests = "Two-sided sandwich tests across trials apply to these participants only."
    return [
        "A stimulus-specific bias can mimic a history bias (Sheehan & Serences, 2023), so each "
        f"participant's was fitted with {terms}, under Student-t noise ({NOISE_DF} degrees of freedom) mixed "
        "with uniform guesses. Each error that remained was then replaced by its influence value, which "
        "gives a guess almost no say.",
        "Effects came from one instrumental-variable regression, which held both sources constant at the "
        f"other lags up to {HISTORY[-1][1]}, with coefficients that participants shared.",
        "The response effect was identified from the part of the earlier response that its stimulus could "
        "not predict, and the stimulus effect likewise with the roles swapped. The overall effect is the "
        "curve in stimulus distance, by either route.",
        f"Later trials cannot be causes, so what those {NEAR[0]} to {NEAR[1]} trials later seemed to do was "
        "subtracted as a baseline"
        + (", moved out by one trial for each further lag." if result.settings["lags"] > 1 else "."),
        "Each participant had their own amplitude. They counted about equally in the mean, except that very "
        "imprecise ones counted less.",
        tests,
        *_width(result),
        *result.decisions.loc[result.decisions["applies"], "consequence"],
    ]


def _width(result: HistoryResult) -> list[str]:
    shape, width = result.settings["shape"], result.settings["width"]
    searched = "by the tube formula (Hotelling, 1939)"
    if shape == "free":
        return [f"Its peak was taken where it was clearest, and tests allowed for that choice {searched}."]
    checked = "The fitted shape was tested against a free curve."
    if width is not None:
        meaning = (
            f"a concentration of {width:g}"
            if shape == "dovm"
            else f"a peak at {width:g} {space_of(result).difference_unit}"
        )
        return [f"The curve's width was fixed, with {meaning}.", checked]
    if shape in ("sine", "line"):
        return [checked]
    return [
        *([] if space_of(result).circular else [STRAIGHT_LINE]),
        f"Participants shared the curve's width. Tests allowed for its choice {searched}, and 95% intervals "
        "were profiled over widths.",
        checked,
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
        factors = ", ".join(name for name in result.contrasts["factor"].unique() if " x " not in name)
        sentences.append(
            f"Amplitudes were compared between the levels of {factors}, each level being the plain mean of "
            "its cells."
        )
        if result.settings["by"] == "transition":
            sentences.append(
                "The current trial's conditions were also analysed alone, which gave their main effects."
            )
    if len(result.moderators):
        names = " and ".join(result.moderators["moderator"].unique())
        sentences.append(
            f"Moderation by {names} was tested as a linear trend across up to {MOST_EXACT_VALUES} bins."
        )
    if sentences:
        sentences.append("These tests were corrected for their number at each lag (Šidák, 1967).")
    if len(result.planned):
        names = "; ".join(result.planned["comparison"])
        sentences.append(
            f"The planned comparisons ({names}) were corrected only for their own number (Šidák, 1967)."
        )
    if len(result.lag_bins):
        sentences.append(
            "Lags were also pooled in bins, whose tests were corrected for their number (Šidák, 1967)."
        )
    if len(result.fades):
        sentences.append(
            "For each direction of pull that a bin showed, an exponential fade was fitted to the lags' "
            "amplitudes at one width by least squares, with profile intervals."
        )
    if others := inducers(result):
        lag = result.settings["inducer_lag"]
        when = f"{counted(lag, 'trial')} earlier" if lag else "on the same trial"
        sentences.append(f"A curve was also fitted against {' and '.join(others)} {when}.")
    return sentences


def _description(result: HistoryResult) -> list[str]:
    if result.scatter.empty:
        return []
    space, settings = space_of(result), result.settings
    window = (
        f"{settings['window']:g} {space.difference_unit}"
        if settings["window"]
        else f"1/{WINDOWS_ACROSS} of the axis"
    )
    sentences = [f"Figures show sliding means in a window of {window}."]
    if ends := settings["bias_range"]:
        sentences.append(
            f"The model-free bias was each participant's mean corrected error toward the earlier trial, "
            f"at distances from {ends[0]:g} to {ends[1]:g} {space.difference_unit}, weighted by the "
            "probability that it was no guess."
        )
    return [
        *sentences,
        "Scatter was the SD of each participant's errors about their biases, in three ranges of distance to "
        "the previous stimulus, from a mixture of Gaussian noise and uniform guesses.",
    ]
