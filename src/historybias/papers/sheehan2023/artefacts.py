"""The two artefacts that make errors seem drawn to a response."""

import historybias as hb
from historybias.papers.draft import Draft
from historybias.papers.sheehan2023.studies import (
    ERROR,
    HARMONICS,
    NEGLIGIBLE,
    PRIORS,
    UNIFORM,
    Studies,
    draw_amplitudes,
    draw_curves,
    pooled,
)

_CLOSE_CORRELATION = 0.9
_CORRECTIONS = {"none": "None", "errors": "Errors", "responses": "Responses too"}


def next_trial(draft: Draft, studies: Studies) -> None:
    draft.section(
        "The next-trial artefact",
        "If responses attract, the next response carries a share of this trial's error, so this error seems "
        "drawn to a response that has not yet been made. The next trial is then no fair control. The paper "
        "predicts the curve from the mean size of an error and the chance that it is positive.",
    )
    observers = {prior: hb.HistoryObserver(prior, **UNIFORM) for prior in PRIORS}
    amplitudes = {prior: pooled(studies.published(item), order="next") for prior, item in observers.items()}
    labelled = {prior.capitalize(): amplitude for prior, amplitude in amplitudes.items()}
    draw_amplitudes(draft, "next-amplitudes", "Apparent pull of the next trial", "Prior", labelled)
    pull = {prior: amplitude["response"] for prior, amplitude in amplitudes.items()}
    draft.claim(
        "Fig. 2D-F",
        "Only a response prior makes the next response seem to attract",
        f"That amplitude, in deg. Holds above {NEGLIGIBLE:g} if the other two observers' are below it.",
        pull["response"],
        pull["response"] > NEGLIGIBLE > max(abs(pull["none"]), abs(pull["stimulus"])),
    )
    _check_prediction(draft, studies.trials(observers["response"]), "next response", "Fig. 3D")


def cardinal(draft: Draft, studies: Studies) -> None:
    draft.section(
        "The cardinal artefact",
        "Cardinal bias piles responses up near the obliques, which is also where it sends errors. Errors "
        "then seem drawn to any other trial's response, even for an observer with no memory. Subtracting "
        f"each participant's bias, fitted with {2 * HARMONICS} sine and cosine terms, is the paper's remedy.",
    )
    observer = hb.HistoryObserver()
    before, after = studies.published(observer, "none"), studies.published(observer)
    draw_curves(draft, "cardinal-before", "No prior, before correction", before, "previous", 3.5)
    draw_curves(draft, "cardinal-after", "No prior, after correction", after, "previous", 3.5)
    spurious = pooled(before, order="shuffled")["response"]
    draft.claim(
        "Fig. 4C, S1A",
        "Cardinal bias alone mimics response attraction, even when shuffled",
        f"The uncorrected amplitude for a shuffled response, in deg. Holds above {NEGLIGIBLE:g}.",
        spurious,
        spurious > NEGLIGIBLE,
    )
    _check_prediction(draft, studies.trials(observer), "cardinal", "Fig. 5D")
    remaining = pooled(after)["response"]
    draft.claim(
        "Fig. 4E-G",
        "Correcting the errors removes the cardinal artefact",
        f"The corrected amplitude for the previous response, in deg. Holds within {NEGLIGIBLE:g} of 0.",
        remaining,
        abs(remaining) < NEGLIGIBLE,
    )
    for prior, title in PRIORS.items():
        results = {
            name: studies.published(hb.HistoryObserver(prior), key) for key, name in _CORRECTIONS.items()
        }
        amplitudes = {name: pooled(result) for name, result in results.items()}
        draw_amplitudes(draft, f"correction-{prior}", f"{title}, independent fits", "Correction", amplitudes)


def _check_prediction(draft: Draft, trials: hb.Trials, artefact: str, figure: str) -> None:
    table = hb.predict_artefacts(trials, HARMONICS, draft.seed)
    curve = table[table["artefact"] == artefact]
    gap = ((curve["observed"] - curve["predicted"]) ** 2).mean() ** 0.5
    panel = draft.panel(
        f"prediction-{artefact.split()[0]}",
        f"The {artefact} artefact and its prediction",
        "Other response minus this stimulus (deg)",
        ERROR,
        f"The two differ by {gap:.2f} deg (root mean square).",
    )
    band = curve["ci_low"], curve["ci_high"]
    panel.add("line", "Simulated", curve["distance"], curve["observed"], *band, colour=1)
    panel.add("dashed", "Predicted", curve["distance"], curve["predicted"], colour=-1)
    correlation = curve["observed"].corr(curve["predicted"])
    draft.claim(
        figure,
        f"The {artefact} artefact follows its prediction",
        f"The correlation of the two curves. Holds above {_CLOSE_CORRELATION}.",
        correlation,
        correlation > _CLOSE_CORRELATION,
    )
