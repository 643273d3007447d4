"""Our own addition: the paper's observer, which it only simulates, fitted to its data."""

import historybias as hb
from historybias.papers.draft import Draft, Mark

_PAPERS = "bayesian-peak"


def write(draft: Draft, trials: hb.Trials) -> None:
    fit = hb.fit_history(
        trials, [_PAPERS, "bayesian", "integration", "shift"], draft.seed, fixed={"repulsion_width": 1}
    )
    own = fit.comparison[fit.comparison["mechanism"] == _PAPERS]["model"].iloc[0]
    draft.section(
        "Our addition: the observer fitted to the data",
        f"The paper simulates its observer and does not fit it, so nothing here is its claim. {_PAPERS} is "
        "that observer, with noise and stimulus-specific biases measured for each participant. bayesian "
        "reports the posterior's mean instead, integration pulls the sample along a bias curve, and shift "
        f"is the bias curve alone. {fit.verdict}",
    )
    gains = {"model": "name", "held_out_gain": "estimate", "gain_ci_low": "ci_low", "gain_ci_high": "ci_high"}
    draft.estimates(
        "Held-out log-likelihood, over that of no history", fit.comparison[list(gains)].rename(columns=gains)
    )
    values = fit.parameters[fit.parameters["model"] == own].rename(
        columns={"parameter": "name", "value": "estimate"}
    )
    draft.estimates(f"{own}. The paper simulates a p_stable of 0.8 and a prior_sd of 8.3 deg", values)
    curves = fit.curves[fit.curves["against"] == "response"]
    for measure, title in (("mean", "Mean error"), ("scatter", "SD of errors")):
        panel = draft.panel(
            f"fitted-{measure}", title, "Distance to the previous response (deg)", f"{title} (deg)"
        )
        for colour, (model, rows) in enumerate(curves.groupby("model", sort=False), start=-1):
            name = str(model).partition(",")[0]
            mark: Mark = "points" if name == "data" else "line"
            interval = rows[f"{measure}_ci_low"], rows[f"{measure}_ci_high"]
            if name != "none":
                panel.add(mark, name, rows["distance"], rows[measure], *interval, colour=colour)
