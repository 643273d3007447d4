"""The simulated observers, and their bias curves when nothing but history biases them."""

import numpy as np
import pandas as pd

import historybias as hb
from historybias.papers.draft import Draft
from historybias.papers.sheehan2023.studies import (
    ERROR,
    NEGLIGIBLE,
    ORDERS,
    PARTICIPANTS,
    PRIORS,
    SOURCES,
    TRIALS,
    UNIFORM,
    Studies,
    draw_curves,
    pooled,
    true_sources_lead,
)

_PAPERS_MEAN_ERROR = 7.8


def encoders_and_prior(draft: Draft, studies: Studies) -> None:
    draft.section(
        "The observers",
        "An orientation is encoded with noise, combined with a prior centred on the previous stimulus or "
        "the previous response, and reported at the posterior's peak. The uniform encoder treats all "
        "orientations alike. The biased one is more precise near the cardinal orientations and is pushed "
        f"away from them. Except for power, each simulation has {PARTICIPANTS} participants and {TRIALS:,} "
        "trials each, where the paper has 360, so that no claim turns on the seed. Figures and claims give "
        "the fit to all of a simulation's trials.",
    )
    bias = draft.panel("encoder-bias", "Bias of the encoders", "Stimulus (deg)", ERROR)
    noise = draft.panel(
        "encoder-noise", "Noise of the encoders", "Stimulus (deg)", "SD (deg)", y_limits=(0, 12)
    )
    encoders = {"Uniform": (hb.HistoryObserver(**UNIFORM), -1), "Biased": (hb.HistoryObserver(), 2)}
    for name, (observer, colour) in encoders.items():
        curve = studies.published(observer).stimulus_bias
        bias.add("line", name, curve["stimulus"], curve["before"], colour=colour)
        trials = studies.trials(observer)
        spread = _errors(trials).groupby(trials.table["stimulus"] // 4 * 4 + 2).std()
        noise.add("line", name, spread.index, spread, colour=colour)
    _draw_prior(draft, hb.HistoryObserver())
    error = _errors(studies.trials(hb.HistoryObserver("response", **UNIFORM))).abs().mean()
    draft.claim(
        "Fig. 3B",
        f"The observer's mean absolute error is {_PAPERS_MEAN_ERROR} deg",
        "With the uniform encoder and a response prior. Holds within 0.15 deg.",
        error,
        abs(error - _PAPERS_MEAN_ERROR) < 0.15,
    )


def bias_curves(draft: Draft, studies: Studies) -> None:
    draft.section(
        "Bias curves",
        "Errors of three observers with the uniform encoder, against the stimulus and the response of the "
        "previous, the next and a shuffled trial. Solid lines are sliding means with 95% bands, and dashed "
        "lines are the fitted derivatives of a von Mises. A curve that rises through zero is attraction.",
    )
    results = {prior: studies.published(hb.HistoryObserver(prior, **UNIFORM)) for prior in PRIORS}
    for prior, result in results.items():
        for order, words in ORDERS.items():
            draw_curves(draft, f"curves-{prior}-{order}", f"{PRIORS[prior]}, {words}", result, order, 10)
    lead = min(true_sources_lead(pooled(results[prior]), prior) for prior in SOURCES)
    draft.claim(
        "Fig. 2A-B",
        "Errors follow the prior's own source more than the other",
        "The true source's amplitude minus the other's, in deg, for the prior where that is less. Holds "
        "above 0.",
        lead,
        lead > 0,
    )
    shuffled = max(pooled(result, order="shuffled").abs().max() for result in results.values())
    draft.claim(
        "Fig. 2G-I",
        "With the uniform encoder, shuffling removes every bias",
        f"The largest amplitude after shuffling, in deg. Holds below {NEGLIGIBLE:g}.",
        shuffled,
        shuffled < NEGLIGIBLE,
    )


def _errors(trials: hb.Trials) -> "pd.Series[float]":
    return pd.Series(trials.space.difference(trials.table["response"], trials.table["stimulus"]))


def _draw_prior(draft: Draft, observer: hb.HistoryObserver) -> None:
    distance, concentration = np.linspace(-90, 90, 181), 1.5 * observer.kappa
    stable = np.exp(concentration * np.cos(np.radians(2 * distance))) / np.i0(concentration)
    density = (observer.p_stable * stable + 1 - observer.p_stable) / 180
    caption = f"With probability {observer.p_stable:g} the world has stayed as it was."
    panel = draft.panel("prior", "The prior", "Distance from its centre (deg)", "Density (per deg)", caption)
    panel.add("line", "", distance, density, colour=2)
