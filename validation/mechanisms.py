"""The tables of docs/validation-mechanisms.md.

python -m validation.mechanisms [TABLE ...] [--share 0.1]
"""

import argparse
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import historybias as hb
from historybias.history.source_tests import source_tests
from historybias.mechanisms.analysis import compare
from historybias.mechanisms.estimates import condition_tables, parameter_rows, participants_table
from validation.worlds import Circle, Durations, curve, earlier, read, wrap

ALIKE = {"noise_sd": 9, "cardinal_bias": 4, "own_bias": 2, "guess_rate": 0.03}
VARIED = ALIKE | {"oblique_effect": 1, "noise_spread": 0.25}
TIMING = {"noise_sd": 0.2, "noise_spread": 0.25, "central_tendency": 0.2}
LINE = {"period": "linear", "log": True, "stimulus_range": (0.5, 2)}
# Each gives a mean error that peaks at about 3 degrees, or would without noise.
TRUTHS = {
    "shift": {"amplitude": 3, "width": 3},
    "integration": {"amplitude": 3, "width": 3},
    "bayesian": {"p_stable": 0.45, "prior_sd": 15},
    "swap": {"swap_rate": 0.35, "swap_width": 3},
}
SOURCES = ("stimulus", "response")
COMPILATION = {"stimulus": "theta", "response": "resp", "participant": "obs", "block": "block", "period": 180}
STUDIES = {
    "Sheehan 2023": (
        "sheehan2023/*.csv",
        {"stimulus": "correctAngle", "response": "respAngle", "participant": "subject", "period": 180},
    ),
    "Cicchini 2018": ("compilation/06_*.csv", COMPILATION),
    "Fischer 2014": ("compilation/07_*.csv", COMPILATION),
    "Moon 2022": ("compilation/17_*.csv", COMPILATION | {"period": 360}),
    "Pascucci 2024": ("compilation/20_*.csv", COMPILATION),
    "Sadil 2024": ("compilation/21_*.csv", COMPILATION),
}


def observer(mechanism, source, traits=VARIED, **changes):
    return hb.MechanismObserver(mechanism, source, **traits | TRUTHS.get(mechanism, {}) | changes)


def experiments(who, count, participants=20, trials=360, **design):
    return (hb.simulate(who, participants, trials, seed, **design) for seed in range(count))


def real(name):
    files, options = STUDIES[name]
    return hb.read_trials(Path(os.environ["HISTORYBIAS_DATA"]) / files, **options)


def recovery(runs):
    """How often the generating mechanism and source come first in the default comparison, and are named."""
    cases = [(f"{m}, {s}", m, s, observer(m, s), {}) for m in TRUTHS for s in SOURCES]
    for label, traits in (
        ("strengths differ by half", VARIED | {"amplitude_spread": 0.5}),
        ("one noise level", ALIKE),
    ):
        cases += [
            (f"{m}, response; {label}", m, "response", observer(m, "response", traits), {})
            for m in list(TRUTHS)[:3]
        ]
    cases.append(("the paper's, response", "bayesian", "response", hb.HistoryObserver("response"), {}))
    cases.append(
        ("kalman, response", "kalman", "response", observer("kalman", "response", TIMING, drift_sd=0.4), LINE)
    )
    for label, mechanism, source, who, design in cases:
        outcomes = []
        for trials in experiments(who, runs(50), **design):
            compared = compare(trials)
            first, standing = (
                min(compared.fits, key=lambda fit: fit.held_out.sum()).model,
                compared.conclusion.mechanisms,
            )
            won = (first.mechanism.name, first.source) == (mechanism, source)
            outcomes.append([won, standing == (mechanism,), bool(standing) and mechanism not in standing])
        yield {
            "truth": label,
            **dict(zip(("first", "named", "wrong"), np.mean(outcomes, axis=0), strict=True)),
        }


def coverage(runs):
    """How often intervals cover the truth, for the group and for each participant's strength."""
    cases = [(f"{m}, response", observer(m, "response"), (), {}) for m in TRUTHS]
    cases += [(f"{m}, stimulus", observer(m, "stimulus"), (), {}) for m in ("integration", "bayesian")]
    cases += [
        (
            "integration; strengths differ by half",
            observer("integration", "response", amplitude_spread=0.5),
            (),
            {},
        ),
        ("integration; 3 by 1,200", observer("integration", "response"), (3, 1200), {}),
        ("shift; 120 by 60", observer("shift", "response"), (120, 60), {}),
        (
            "integration + repulsion",
            observer("integration", "response", repulsion=2, repulsion_width=1),
            (),
            {},
        ),
        ("kalman", observer("kalman", "response", TIMING, drift_sd=0.4), (), LINE),
    ]
    for label, who, size, design in cases:
        truth, covered = who.parameters, []
        count = runs(600 if label == "bayesian, response" else 200)
        for trials in experiments(who, count, *size, **design):
            compared = compare(
                trials, who.mechanism, who.source, "+".join(who.model.extras) or "none", tests=NO_TESTS
            )
            fit = compared.fits[-1]
            rows = [
                row for row in parameter_rows(fit, compared.study) if row["parameter"] in fit.model.parameters
            ]
            covered.append(
                {row["parameter"]: row["ci_low"] <= truth[row["parameter"]] <= row["ci_high"] for row in rows}
            )
            if len(covered) <= runs(20) and not who.amplitude_spread:
                people = participants_table(fit, compared.study)
                covered[-1]["strength"] = ((people["ci_low"] < 1) & (people["ci_high"] > 1)).mean()
        shares = pd.DataFrame(covered).mean()
        yield {"truth": label, "covered": ", ".join(f"{name} {share:.1%}" for name, share in shares.items())}


def contrasts(runs):
    """How often equal amplitudes seem to differ between conditions whose noise does."""
    for between in (False, True):
        who = {
            str(sd): observer("integration", "response", noise_sd=sd, amplitude_spread=0.3) for sd in (7, 12)
        }
        found = []
        for trials in experiments(who, runs(60), 10 if between else 20, between=between):
            compared = compare(trials, "integration", "response", "none", tests=NO_TESTS)
            found.append(
                condition_tables(compared.fits[1], compared.study, ["amplitude"])[1]["p_value"][0] < 0.05
            )
        yield {"design": "two groups of 10" if between else "20, interleaved", "found": np.mean(found)}


def shuffled(trials, rng):
    order = np.lexsort([rng.random(len(trials)), trials.codes("participant")])
    columns = {name: trials.values(name)[order] for name in ("stimulus", "response")}
    return replace(trials, table=trials.table.assign(**columns))


def without_history(runs):
    """How often any mechanism is left standing where there is no history."""
    worlds = {
        "Orientation": Circle(),
        "A random walk of 10-deg steps": Circle(walk=10),
        "One order for all 30, of 200 items": Circle(items=4, noise=5, people=30, trials=200),
        "500 people by 25 trials": Circle(people=500, trials=25),
        "Ranges alternate in named blocks of 10": Durations(ranges=10),
        "The same in blocks of 20": Durations(ranges=20),
        "The same, blocks of 10 not named": Durations(ranges=10, named=False),
        "Drift: a quarter of the variance is 1/f": Durations(pink_share=0.25),
        "Drift: a tenth": Durations(pink_share=0.1),
        "Drift: two groups": Durations(pink_share=0.25, people=40, group_noise=(0.1, 0.2)),
        "Drift: a bias wanders over 20 trials": Circle(drift=(4, 20)),
        "Drift: over 5 trials": Circle(drift=(4, 5)),
    }
    if "HISTORYBIAS_DATA" in os.environ:
        worlds |= {f"{name}, shuffled": partial(shuffled, real(name)) for name in STUDIES}
    for label, world in worlds.items():
        named = []
        for seed in range(runs(100)):
            trials = world(np.random.default_rng(seed))
            tests = source_tests(trials)
            # Nothing can be named without a test's leave, so only then is the fit needed.
            named.append(
                tests["p_value"].min() < 0.025 and bool(compare(trials, tests=tests).conclusion.contenders)
            )
        yield {"design": label, "named": np.mean(named)}


def colours(seed, people=20, trials=360):
    """Reports that cluster on 7 categories, then shift by 6 of 360 deg toward the previous stimulus."""
    rng = np.random.default_rng(seed)
    stimuli = rng.uniform(0, 360, (people, trials))
    samples = stimuli + rng.normal(0, 12, stimuli.shape)
    away = wrap(
        np.array([10, 55, 95, 150, 220, 280, 325]) + rng.normal(0, 8, (people, 1, 7)) - samples[..., None],
        360,
    )
    nearest = np.take_along_axis(away, np.abs(away).argmin(axis=2)[..., None], axis=2)[..., 0]
    pull = 6 * np.nan_to_num(curve(earlier(stimuli, 1) - stimuli, 360, 3))
    return read(stimuli, (samples + 0.6 * nearest + pull + rng.normal(0, 4, stimuli.shape)) % 360, 360)


def level(runs):
    """How often the source that does not act has p below 0.05."""
    found = [p_value(source_tests(colours(seed)), "response") < 0.05 for seed in range(runs(80))]
    yield {"truth": "shift, stimulus; colour categories", "tested": "response", "found": np.mean(found)}
    for source, other in (SOURCES, SOURCES[::-1]):
        cases = {mechanism: (observer(mechanism, source), {}) for mechanism in TRUTHS}
        cases["integration that fades"] = observer("integration", source, fade=0.6), {}
        cases["the paper's"] = hb.HistoryObserver(source), {}
        cases["kalman"] = observer("kalman", source, TIMING, drift_sd=0.4), LINE
        for label, (who, design) in cases.items():
            found = [
                p_value(source_tests(trials), other) < 0.05 for trials in experiments(who, runs(80), **design)
            ]
            yield {"truth": f"{label}, {source}", "tested": other, "found": np.mean(found)}


def power(runs):
    """The power of the test of the response, beside that of `analyze` and of the published method."""
    tests = {
        "source test": source_tests,
        "analyze": lambda trials: hb.analyze(trials).effects,
        "published": lambda trials: hb.analyze(trials, method="sheehan2023").effects,
    }
    for mechanism, amplitude, noise_sd, trials, rival, rivals_trials in (
        ("integration", 2, 12, 72, "published", 360),
        ("integration", 3, 9, 72, "published", 360),
        ("integration", 2, 9, 160, "published", 800),
        ("shift", 2, 12, 240, "analyze", 240),
        ("shift", 1.5, 9, 360, "analyze", 360),
    ):
        who = observer(mechanism, "response", ALIKE, amplitude=amplitude, noise_sd=noise_sd)
        ours, theirs = (
            np.mean(
                [
                    p_value(tests[name](one), "response") < 0.05
                    for one in experiments(who, runs(100), 20, count)
                ]
            )
            for name, count in (("source test", trials), (rival, rivals_trials))
        )
        truth = f"{mechanism}, {amplitude} deg in noise of {noise_sd}"
        yield {
            "truth": truth,
            "trials": trials,
            "power": ours,
            "rival": f"{rival}, {rivals_trials} trials",
            "its power": theirs,
        }


def gains(_):
    """Each plain model's gain in log-likelihood on public data, then those with repulsion."""
    for name in STUDIES:
        fit = hb.fit_history(real(name), seed=0)
        table = fit.comparison.set_index("model").loc[fit.settings["models"][1:]]
        yield {"study": name, **table["gain"].round().astype(int), "standing": ", ".join(fit.contenders)}


def p_value(table, source):
    return table.set_index("source")["p_value"][source]


NO_TESTS = pd.DataFrame({"source": SOURCES, "p_value": 1.0})
TABLES = {
    table.__name__: table for table in (recovery, coverage, contrasts, without_history, level, power, gains)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--share", type=float, default=1.0, help="of the usual number of experiments")
    arguments = parser.parse_args()
    for name in arguments.tables:
        print(f"\n{name}: {TABLES[name].__doc__}")
        for row in TABLES[name](lambda usual: max(round(usual * arguments.share), 1)):
            cells = (f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in row.values())
            print("|", " | ".join(cells), "|", flush=True)
