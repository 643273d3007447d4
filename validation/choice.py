"""Error rates of the push and of adequacy, and recovery of parameters and observers, as Markdown tables.

python -m validation.choice [push] [hard] [large] [no-choice] [few] [adequacy] [recovery] [differences]
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import historybias as hb
from historybias.common.parallel import run_jobs
from historybias.observers.choice.models import MODELS
from tests.plain.choice import reports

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


def recovery(repeats, workers):
    cases = [(design, model) for design in DESIGNS for model in MODELS]
    jobs = [(*case, 100_000 * number + i) for number, case in enumerate(cases) for i in range(repeats // 4)]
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


def differences(repeats, workers):
    sizes = {1.0: repeats, 0.8: repeats // 4}
    found = {
        ratio: np.mean(
            list(run_jobs(lambda job: differs(*job), [(ratio, i) for i in range(size)], "Testing", workers))
        )
        for ratio, size in sizes.items()
    }
    show(pd.DataFrame({"participants": sizes, "found": found}).rename_axis("ratio of widths"))


# What each case changes in `reports`: an observer who reports its sample, unless it has a push.
CASES = {
    "reports its sample": {},
    "the same, with no noise after the choice": {"memory": 0, "motor": 0},
    "cardinal bias of 2 deg": {"cardinal": 2},
    "the same, before the noise": {"early_cardinal": 2},
    "the same, in the report alone": {"late_cardinal": 2},
    "side bias of 3 deg": {"side": 3},
    "criterion 3 deg off": {"criterion": 3},
    "criterion wavers by 3 deg": {"jitter": 3},
    "compressed to 0.6": {"gain": 0.6},
    "5% lapses, 2% outliers": {"lapse": 0.05, "outlier": 0.02},
    "three noise levels, Bayesian compression": {"sigmas": (4, 6, 9), "prior": 30},
    "pushed 3 deg toward the choice": {"push": 3},
    "pushed 4 deg away from it": {"push": -4},
    "pushed 3 deg, SD 1.5 across people": {"push": 3, "spread": 1.5},
}
# Observers with no push, whose noise is far from normal or whose estimates bend sharply at the boundary.
HARD_CASES = {
    "noise SD varies from trial to trial": {"variability": 0.5},
    "noise has heavy tails": {"sigmas": (4.5,), "tails": 3},
    "noise grows from 3 to 10 deg away from the boundary": {"sigmas": (3,), "sigma_growth": 0.11},
    "noise is proportional to a magnitude": {"weber": 0.025},
    "Bayesian compression": {"prior": 30},
    "repulsion of 4 deg that follows the stimulus": {"repulsion": 4},
    "the same, before the choice": {"early_repulsion": 4},
    "step of 7 deg that follows the stimulus": {"step": 7},
    "reports stop at the ends of the range": {"scale_end": 21},
    "seven-point scale": {"rounding": 7, "scale_end": 21},
    "criterion is noisier than the sample": {"sigmas": (3,), "jitter": 4, "memory": 0},
}
POWER_CASES = {f"pushed {push} deg": {"push": push} for push in (1, 2)}
WITHOUT_CHOICES = {
    "reports its sample": {},
    "cardinal and side bias, 2% outliers": {"cardinal": 2, "side": 3, "outlier": 0.02},
    "noise SD varies from trial to trial": {"variability": 0.5},
    "pushed 3 deg away from the boundary": {"push": 3},
    "pushed 4 deg toward it": {"push": -4},
}
# The observer is held still, since the push does not depend on it and fitting it is most of the work.
HELD = {
    "sigma": 6,
    "memory_sd": 3,
    "motor_sd": 2,
    "gamma_shape": 2,
    "gamma_scale": 9,
    "lapse": 0.02,
    "outlier": 0.01,
}


def push_of(case, recorded, seed, participants, trials):
    """Whether one study's interval covers the true push, and what its verdict found."""
    table = reports(np.random.default_rng(seed), participants, trials, **case)
    columns = {name: name for name in table if name != "feedback" and (recorded or name != "choice")}
    fit = hb.fit_choice(
        hb.read_trials(table, period=180, **columns), "readout", parameters=HELD, starts=1, workers=1
    )
    row = fit.summary.iloc[0]
    covered = row["push_ci_low"] < case.get("push", 0) < row["push_ci_high"]
    return {"push": row["push"], "found": row["push_found"], "covered": covered}


def push(cases, participants, trials, repeats, workers, recorded=True, share=1.0):
    """A row for each case, from a `share` of the repeats."""
    studies = max(round(share * repeats), 1)
    print(f"\n| {studies} studies of {participants} by {trials} | push | found | covered |\n|{'---|' * 4}")
    for number, (name, case) in enumerate(cases.items()):
        jobs = [(case, recorded, 1000 * number + i, participants, trials) for i in range(studies)]
        means = pd.DataFrame(run_jobs(lambda job: push_of(*job), jobs, name, workers)).mean()
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in means)} |", flush=True)


def adequate(model, design, seed):
    """Whether the observer that made a small, a long or a wide study is called adequate."""
    rng = np.random.default_rng(seed)
    observer = random_observer(
        "self-consistent" if model == "resampling" else model, rng, given=design == "given"
    )
    observer = replace(observer, model=model, feedback=design == "feedback")
    participants, trials = [(1, 450), (2, 1800), (6, 450)][seed % 3]
    study = hb.simulate(
        observer, participants, trials, seed, preset=f"luu-stocker-{3 if design == 'given' else 1}"
    )
    if design == "no choice":
        study = replace(study, table=study.table.drop(columns="choice"))
    return hb.fit_choice(study, model, starts=6, workers=1).comparison["adequate"].item()


def adequacy(repeats, workers):
    cases = [(model, "own choice") for model in MODELS] + [("resampling", "feedback")]
    cases += [("self-consistent", design) for design in ("given", "no choice", "feedback")]
    rows = {
        case: np.mean(
            list(run_jobs(lambda job: adequate(*job), [(*case, i) for i in range(repeats // 2)], "", workers))
        )
        for case in cases
    }
    show(pd.Series(rows, name="adequate").rename_axis(["observer", "design"]).to_frame())


def show(table):
    table = table.reset_index()
    print(f"\n| {' | '.join(table.columns)} |\n|{'---|' * len(table.columns)}")
    for row in table.itertuples(index=False):
        print(
            f"| {' | '.join(f'{cell:.3f}' if isinstance(cell, float) else str(cell) for cell in row)} |",
            flush=True,
        )


TABLES = {
    "push": partial(push, CASES, 6, 1200),
    "hard": partial(push, HARD_CASES | POWER_CASES, 8, 300, share=0.5),
    "large": partial(push, HARD_CASES | POWER_CASES, 100, 300, share=0.04),
    "no-choice": partial(push, WITHOUT_CHOICES, 6, 1200, recorded=False),
    "few": partial(push, {"reports its sample": {}}, 2, 600, recorded=False),
    "adequacy": adequacy,
    "recovery": recovery,
    "differences": differences,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--repeats", type=int, default=150, help="studies for each case of the push")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    for table in arguments.tables:
        TABLES[table](arguments.repeats, arguments.workers)


if __name__ == "__main__":
    main()
