"""How the two explanations work and what they predict. Nothing here needs the data."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

import historybias as hb
from historybias.papers.draft import OURS, Draft
from historybias.papers.luu_stocker.figures import BIAS, COLOURS, DISTANCE, NAMES, STIMULUS, noise_levels
from historybias.papers.luu_stocker.study import (
    CLEAR_AIC,
    GIVEN,
    READOUT,
    SELF_CONSISTENT,
    UNCONDITIONED,
    fit_all,
    lead_over,
)

PARTICIPANTS = 5

_DISTANCES = np.linspace(0, 21, 85)
_SAMPLE, _SIGMA = 2.0, 5.5
_WIDE, _NARROW = 30, 20


def mechanisms(draft: Draft) -> None:
    draft.section(
        "Two explanations",
        "An observer says whether an orientation is clockwise of a boundary, then estimates it. The "
        "self-consistent observer treats its choice as a fact: it drops the other side from its prior, and "
        "reports the posterior's mean. The read-out observer weights the evidence as suits the choice, "
        "little at the boundary and most to either side, and reports the peak of the product. The "
        "unconditioned observer, a control, keeps its whole prior.",
    )
    x = np.linspace(-35, 35, 701)
    bayesian, readout = hb.ChoiceObserver(prior_taper=0), hb.ChoiceObserver(READOUT)
    prior = np.where((x > 0) & (x < bayesian.prior_width), 1.0, 0.0)
    weights = stats.gamma.pdf(np.abs(x), readout.gamma_shape, scale=readout.gamma_scale)
    _draw_mechanism(draft, bayesian, x, prior, "Prior")
    _draw_mechanism(draft, readout, x, weights, "Weights")
    caption = "After a clockwise choice. Memory noise can carry the sample across the boundary."
    panel = draft.panel(
        "estimators", "From sample to estimate", "Recalled sample (deg)", "Estimate (deg)", caption
    )
    recalled = np.linspace(-15, 25, 400)
    for model, name in NAMES.items():
        panel.add(
            "line", name, recalled, hb.ChoiceObserver(model).estimate(recalled, _SIGMA), colour=COLOURS[model]
        )


def predictions(draft: Draft) -> None:
    draft.section(
        "What they predict",
        "Bias is the error toward the chosen side on correct trials. With its own choice even the "
        "unconditioned observer shows some, because sorting trials by the choice also sorts them by their "
        "sensory noise. A given answer does no such sorting, and only the self-consistent observer uses it. "
        "All have ChoiceObserver's default parameters, and no lapses.",
    )
    near = {}
    for model, name in NAMES.items():
        for given, task in {False: "own choice", True: "answer given"}.items():
            curves = hb.ChoiceObserver(model, lapse=0).predict(_DISTANCES, given)
            panel = draft.panel(
                f"predicted-{model}-{task.split()[1]}", f"{name}, {task}", DISTANCE, BIAS, y_limits=(-7, 13)
            )
            for level, rows, colour in noise_levels(curves):
                panel.add("line", level, rows["stimulus"], rows["bias"], colour=colour)
            near[model, given] = curves.query("stimulus == 0")["bias"].to_numpy()
    extra = np.mean(near[SELF_CONSISTENT, False] - near[UNCONDITIONED, False])
    draft.claim(
        "Fig. 1d",
        "Conditioning on the choice repels estimates from the boundary",
        "Bias on the boundary, self-consistent minus unconditioned, in deg. Holds above 0.",
        extra,
        extra > 0,
    )
    kept, lost = near[SELF_CONSISTENT, True].mean(), near[READOUT, True].mean()
    draft.claim(
        "Fig. 2d",
        "A given answer biases the self-consistent observer, not the read-out",
        f"The first's bias on the boundary, in deg; the read-out's is {lost:z.1f}. Holds above 1 if the "
        "read-out's is within 0.1 of 0.",
        kept,
        kept > 1 and abs(lost) < 0.1,
    )
    _prior_width(draft)


def recovery(draft: Draft) -> None:
    draft.section(
        "Telling them apart",
        f"Each explanation simulates {PARTICIPANTS} participants in the design of Experiment 1 and of "
        "Experiment 3, and both are fitted to each. The wrong one should have the higher AIC.",
    )
    leads = {}
    for experiment in (1, GIVEN):
        for model, sign in {SELF_CONSISTENT: 1, READOUT: -1}.items():
            observer, preset = hb.ChoiceObserver(model), f"luu-stocker-{experiment}"
            trials = hb.simulate(observer, PARTICIPANTS, seed=draft.seed, preset=preset)
            fit = fit_all(draft, trials, experiment, folds=0)
            leads[f"{NAMES[model]}, Experiment {experiment}"] = sign * lead_over(fit, READOUT).sum()
    table = pd.DataFrame(leads.items(), columns=["name", "estimate"])
    draft.estimates("The true explanation's lead in summed AIC", table)
    least = min(leads.values())
    draft.claim(
        OURS,
        "These designs can tell the two explanations apart",
        f"The true one's least lead in summed AIC, over {len(leads)} simulations. Holds above {CLEAR_AIC}.",
        least,
        least > CLEAR_AIC,
    )


def _draw_mechanism(
    draft: Draft,
    observer: hb.ChoiceObserver,
    x: NDArray[np.float64],
    weights: NDArray[np.float64],
    words: str,
) -> None:
    model, (estimate,) = str(observer.model), observer.estimate(np.array([_SAMPLE]), _SIGMA)
    caption = f"A sample at {_SAMPLE:g} deg gives an estimate of {estimate:.1f} deg (dashed)."
    panel = draft.panel(
        f"how-{model}", NAMES[model], STIMULUS, "Relative height", caption, y_limits=(0, 1.05)
    )
    likelihood = stats.norm.pdf(x, _SAMPLE, np.hypot(_SIGMA, observer.memory_sd))
    panel.add("line", "Likelihood", x, likelihood / likelihood.max(), colour=-1)
    panel.add("line", words, x, 0.5 * weights / weights.max(), colour=0)
    product = likelihood * weights
    panel.add("line", "Product", x, 0.8 * product / product.max(), colour=COLOURS[model])
    panel.add("dashed", "", [estimate, estimate], [0, 1], colour=COLOURS[model])


def _prior_width(draft: Draft) -> None:
    caption = "The self-consistent observer's own choices, averaged over noise levels."
    panel = draft.panel("predicted-widths", "A wide and a narrow prior", DISTANCE, BIAS, caption)
    crossovers = {}
    for colour, width in enumerate((_WIDE, _NARROW)):
        curves = hb.ChoiceObserver(prior_width=width, lapse=0).predict(_DISTANCES)
        curve = curves.groupby("stimulus")["bias"].mean()
        panel.add("line", f"Width {width} deg", curve.index, curve, colour=colour)
        crossovers[width] = _DISTANCES[np.argmin(curve.abs())]
    shift = crossovers[_WIDE] - crossovers[_NARROW]
    draft.claim(
        "Fig. 2b",
        "A narrower prior makes the bias reverse nearer the boundary",
        f"How much nearer, in deg, for a width of {_NARROW} than of {_WIDE}. Holds above 0.",
        shift,
        shift > 0,
    )
