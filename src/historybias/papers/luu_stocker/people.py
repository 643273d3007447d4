"""How people differ: in their noise, in their bias, and from Experiment 2 to Experiment 3."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, stats

import historybias as hb
from historybias.papers.draft import Draft
from historybias.papers.luu_stocker.figures import BIAS, noise_levels
from historybias.papers.luu_stocker.study import (
    GIVEN,
    FittedExperiments,
    Values,
    crossovers,
    fitted_widths,
    mean_curves,
)

_CLOSE = 0.5  # a correlation
_LAPSE = 0.02
_NOT_NAIVE = "1"
_RANGE, _ABOUT_20 = 21, (15, 25)
_NOISE = "SD of the psychometric curve (deg)"


def noise(draft: Draft, study: FittedExperiments) -> None:
    draft.section(
        "Noise, bias and priors in Experiment 1",
        "A person's noise is the SD of a normal curve fitted to their choices alone, so the estimates have "
        "no part in it. A larger SD is a shallower psychometric curve. The caption of Extended Data Figure 1 "
        "calls the curves steeper with more noise. We take that for a slip, and test the opposite.",
    )
    fit = study.fits[1]
    choices = fit.participant_psychometric.query("source == 'data'")
    people = choices.groupby(["participant", "condition"], sort=False)[["stimulus", "p_cw", "n_trials"]]
    table = fit.participant_bias_curves.query("source == 'data' and distance == 0")
    table = table.join(people.apply(_psychometric_sd).rename("sd"), on=["participant", "condition"])
    slopes = draft.panel("noise-slopes", "Choices by noise level", "Participant", _NOISE)
    against = draft.panel(
        "noise-bias", "Bias against noise", _NOISE, BIAS, "Each participant, on the boundary."
    )
    for name, rows, colour in noise_levels(table):
        slopes.add("points", name, rows["participant"], rows["sd"], colour=colour)
        against.add("points", name, rows["sd"], rows["bias"], colour=colour)
    rising = table.groupby("participant")["sd"].is_monotonic_increasing
    draft.claim(
        "Fig. 1b",
        "Discrimination worsens steadily with stimulus noise",
        f"The number of participants whose curve flattens at each step. Holds for most of {len(rising)}.",
        rising.sum(),
        rising.mean() > 0.5,
    )
    means = table.groupby("participant")[["sd", "bias"]].mean()
    _claim_correlation(draft, "Ext. Fig. 1", "Noisier people are more biased", means["sd"], means["bias"])
    _naive(draft, fit)


def consistency(draft: Draft, study: FittedExperiments) -> None:
    draft.section(
        "The same people in Experiments 2 and 3",
        "Each point is a participant, or one distance of their bias curve. The dashed line is no change.",
    )
    fits = study.fits[2], study.fits[GIVEN]
    measures: dict[str, tuple[str, str, list[Any]]] = {
        "push": (
            "the size of their bias",
            "Push",
            [fit.participant_summary.set_index("participant")["push"] for fit in fits],
        ),
        "curves": ("the shape of their bias", "Bias", [mean_curves(fit).stack() for fit in fits]),
        "widths": ("their prior", "Prior width", [fitted_widths(fit)["estimate"] for fit in fits]),
    }
    for name, (words, label, pair) in measures.items():
        both = pd.concat(pair, axis=1, keys=["own", "given"]).dropna()
        panel = draft.panel(f"same-{name}", label, "Experiment 2 (deg)", f"Experiment {GIVEN} (deg)")
        ends = [both.to_numpy().min(), both.to_numpy().max()]
        panel.add("dashed", "", ends, ends, colour=-1)
        panel.add("points", "", both["own"], both["given"], colour=0)
        _claim_correlation(draft, "Ext. Fig. 3", f"People keep {words} in both", both["own"], both["given"])


def _naive(draft: Draft, fit: hb.ChoiceResult) -> None:
    crossings = crossovers(fit).drop(_NOT_NAIVE, errors="ignore").fillna(np.inf)
    low, high = _ABOUT_20
    draft.claim(
        "Ext. Fig. 1",
        "The naive participants' bias reverses at about 20 deg",
        "The median of "
        f"{', '.join(f'{value:.1f}' if value < np.inf else 'beyond 21' for value in crossings)}, taking the "
        f"last stimulus for a curve that has not yet reversed. Holds from {low} to {high}.",
        (median := crossings.clip(upper=_RANGE).median()),
        low <= median <= high,
    )
    least = fitted_widths(fit)["estimate"].drop(_NOT_NAIVE, errors="ignore").min()
    measure = f"The narrowest of their priors, in deg. Holds above the true range, {_RANGE}."
    draft.claim(
        "Ext. Fig. 1", "The naive participants overestimate the range", measure, least, least > _RANGE
    )


def _claim_correlation(draft: Draft, figure: str, claim: str, first: Values, second: Values) -> None:
    r = first.corr(second)
    people = first.index.get_level_values("participant").nunique()
    draft.claim(
        figure, claim, f"The correlation, among only {people} people. Holds above {_CLOSE}.", r, r > _CLOSE
    )


def _psychometric_sd(curve: pd.DataFrame) -> float:
    stimulus, p_cw, count = curve.to_numpy().T

    def loss(values: Any) -> float:
        p = _LAPSE + (1 - 2 * _LAPSE) * stats.norm.cdf(stimulus, values[0], np.exp(values[1]))
        return float(-count @ (p_cw * np.log(p) + (1 - p_cw) * np.log(1 - p)))

    return float(np.exp(optimize.minimize(loss, [0.0, 2.0]).x[1]))
