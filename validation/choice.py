"""Recovery, coverage, model recovery and error rates of the choice fits, as Markdown tables.

python -m validation.choice [recovery] [differences] [--participants 120] [--workers N]
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

import historybias as hb
from historybias.common.parallel import run_jobs
from historybias.observers.choice.models import MODELS

TRIALS = 1800
# Each design's arguments of `simulate`, and the size of its range in the paper's.
DESIGNS = {
    "paper's": ({}, 1.0),
    "continuous, period 360, +-60": ({"period": 360, "stimulus_range": (-60, 60)}, 60 / 21),
    "paper's, answer given": ({"preset": "luu-stocker-3"}, 1.0),
}


def random_observer(model, rng, scale=1.0, given=False):
    """An observer from the range of people in Luu and Stocker's data."""

    def between(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    sigma = scale * between(2.5, 6)
    return hb.ChoiceObserver(
        model,
        sigma={"0": sigma, "6": sigma * between(1.2, 1.6), "18": sigma * between(1.8, 2.6)},
        memory_sd=0.0 if given else scale * between(2, 12),
        motor_sd=scale * between(1.5, 4),
        prior_width=scale * between(16, 40),
        prior_taper=rng.uniform(0.1, 0.9),
        gamma_shape=between(2, 10),
        gamma_scale=scale * between(2, 12),
        lapse=between(0.005, 0.06),
        outlier=between(0.001, 0.01),
    )


def recover(design, model, seed):
    """One simulated participant: the generating model's parameters beside the truth, and if it won."""
    arguments, scale = DESIGNS[design]
    given = "preset" in arguments
    observer = random_observer(model, np.random.default_rng(seed), scale, given)
    trials = hb.simulate(observer, participants=1, trials=TRIALS, seed=seed, **arguments)
    fit = hb.fit_choice(trials, "all", given, workers=1)
    truth = observer.values() | {f"sigma_{level}": sd for level, sd in observer.sigma.items()}
    rows = fit.parameters.query("model == @model and status != 'fixed'")
    winners = fit.participants.set_index("model")[["aic", "bic", "cv_nll"]].idxmin()
    return rows.assign(design=design, seed=seed, truth=rows["parameter"].map(truth), **(winners == model))


def recovery(participants, workers):
    cases = [(design, model) for design in DESIGNS for model in MODELS]
    jobs = [(*case, 100_000 * number + i) for number, case in enumerate(cases) for i in range(participants)]
    rows = pd.concat(run_jobs(lambda job: recover(*job), jobs, "Recovering", workers), ignore_index=True)
    rows["covered"] = rows["truth"].between(rows["ci_low"], rows["ci_high"])
    rows["identified"] = rows["status"] != "not identified"
    rows["error"] = rows["estimate"] / rows["truth"] - 1
    by_case = ["design", "model"]
    wins = rows.groupby(by_case, sort=False)[["aic", "bic", "cv_nll"]].mean().add_prefix("wins by ")
    show(wins.assign(coverage=rows[rows["identified"]].groupby(by_case)["covered"].mean()))
    rows["parameter"] = rows["parameter"].str.replace(r"sigma_\d+", "sigma", regex=True)
    show(rows.groupby(["design", "parameter"], sort=False).apply(_parameter_summary))


def _parameter_summary(rows):
    measured = rows[rows["identified"]]
    return pd.Series(
        {
            "identified": rows["identified"].mean(),
            "coverage if identified": measured["covered"].mean(),
            "coverage of all": rows["covered"].mean(),
            "median relative error": measured["error"].median(),
            "median absolute relative error": measured["error"].abs().median(),
        }
    )


def differs(ratio, seed):
    """Whether a test finds a prior that is `ratio` times as wide in a second, noisier experiment."""
    first = random_observer("self-consistent", np.random.default_rng(seed))
    second = replace(first, prior_width=ratio * first.prior_width, motor_sd=1.3 * first.motor_sd)
    experiments = {
        name: hb.simulate(observer, participants=1, trials=TRIALS, seed=2 * seed + index)
        for index, (name, observer) in enumerate({"first": first, "second": second}.items())
    }
    fit = hb.fit_choice(experiments, shared=["sigma", "memory_sd"], differs="prior_width", workers=1)
    return fit.differences["p_value"].item() < 0.05


def differences(participants, workers):
    sizes = {1.0: 2 * participants, 0.8: participants // 2}
    found = {
        ratio: np.mean(
            list(run_jobs(lambda job: differs(*job), [(ratio, i) for i in range(size)], "Testing", workers))
        )
        for ratio, size in sizes.items()
    }
    show(pd.DataFrame({"participants": sizes, "found": found}).rename_axis("ratio of widths"))


def show(table):
    table = table.reset_index()
    print(f"\n| {' | '.join(table.columns)} |\n|{'---|' * len(table.columns)}")
    for row in table.itertuples(index=False):
        print(f"| {' | '.join(f'{cell:.3f}' if isinstance(cell, float) else str(cell) for cell in row)} |")


TABLES = {"recovery": recovery, "differences": differences}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--participants", type=int, default=120, help="for each design and observer")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    for table in arguments.tables:
        TABLES[table](arguments.participants, arguments.workers)


if __name__ == "__main__":
    main()
