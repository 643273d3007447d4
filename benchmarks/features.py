"""What is timed. Each function makes fresh random input for some participants, in an empty working folder."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import historybias as hb
from benchmarks import literal

DATA = os.environ.get("HISTORYBIAS_DATA")
TRIALS = 360
STUDIES, CHOICE_STUDIES = (1, 30, 3000), (1, 5, 500)
OBSERVER = hb.HistoryObserver("response")
COLUMNS = {"stimulus": "stimulus", "response": "response", "participant": "participant", "period": 180}


@dataclass(frozen=True)
class Work:
    """The same job through Python and the command line, and what the literal version costs."""

    python: Callable[[], object]
    command: list[str] | None = None
    literal: Callable[[], float] | None = None


def flags(options):
    pairs = ((f"--{name.replace('_', '-')}", value) for name, value in options.items())
    return [part for flag, value in pairs for part in ([flag] if value is True else [flag, str(value)])]


def saved(trials):
    table = trials.table.drop(columns=["run", "selected"]).astype({"participant": str})
    table.to_csv("trials.csv", index=False)
    return table


def simulation(people):
    return Work(
        lambda: hb.simulate(OBSERVER, people, TRIALS),
        ["simulate", *flags({"prior": "response", "participants": people, "out": "simulated.csv"})],
        lambda: people * TRIALS * literal.simulated_trial(),
    )


def schedule(people):
    options = {"participants": people, "preset": "sheehan2023"}
    return Work(lambda: hb.schedule(**options), ["schedule", "--replace", *flags(options)])


def reading(people):
    saved(hb.simulate(OBSERVER, people, TRIALS))
    return Work(lambda: hb.read_trials("trials.csv", **COLUMNS))


def reading_and_analysis(people):
    read = reading(people).python
    return Work(lambda: hb.analyze(read()))


def analysis(observer=OBSERVER, design=None, read=None, compared=False, **options):
    def work(people):
        table, columns = saved(hb.simulate(observer, people, TRIALS, **design or {})), COLUMNS | (read or {})
        return Work(
            lambda: hb.analyze(hb.read_trials(table, **columns), **options),
            ["analyze", "trials.csv", *flags(columns | options)],
            (lambda: people * literal.analysed_participant()) if compared else None,
        )

    return work


def mechanisms(models, **options):
    """The literal version fits one model, so its time for several is extrapolated."""

    def work(people):
        table = saved(hb.simulate(hb.MechanismObserver(), people, TRIALS))
        return Work(
            lambda: hb.fit_history(hb.read_trials(table, **COLUMNS), **options),
            ["history", "trials.csv", *flags(COLUMNS | options)],
            lambda: models * people * literal.fitted_participant(),
        )

    return work


def saving(people):
    result = hb.analyze(hb.simulate(OBSERVER, people, TRIALS))
    return Work(lambda: result.save("out"))


def loading(people):
    hb.analyze(hb.simulate(OBSERVER, people, TRIALS)).save("out")
    return Work(lambda: hb.load("out"))


def power(people):
    options = {"participants": people, "experiments": 5, "workers": 1}
    return Work(lambda: hb.power(OBSERVER, **options), ["power", "--prior", "response", *flags(options)])


def power_grid(people):
    kappas = np.round(2 ** np.arange(1, 6, 0.5), 2).tolist()
    vary = {"prior": ["none", "stimulus", "response"], "repulsion": [0, 6], "kappa": kappas}
    options = {"calculation": "effect-size", "alpha": 0.001, "workers": 1}
    lists = {"trials": [90, 180, 270, 360], **vary, "analysis": ["harmonics=3"], "participants": [people]}
    return Work(
        lambda: hb.power(OBSERVER, people, lists["trials"], vary=vary, analysis={"harmonics": 3}, **options),
        [
            "power",
            *flags(options),
            *(str(part) for name, values in lists.items() for part in (f"--{name}", *values)),
        ],
        literal.power_grid,
    )


def choice_fit(**design):
    def work(people):
        return _choice(saved(hb.simulate(hb.ChoiceObserver(), people, 1800, **design)), "trials.csv", {})

    return work


def _choice(source, path, read):
    columns = COLUMNS | {"choice": "choice", "condition": "condition"} | read
    options = {"model": "self-consistent", "workers": 1}
    return Work(
        lambda: hb.fit_choice(hb.read_trials(source, **columns), **options),
        ["choice", str(path), *flags(columns | options)],
    )


def sheehan(people):
    path = Path(DATA, "sheehan2023", "task_events_local_v9.csv")
    columns = {"stimulus": "correctAngle", "response": "respAngle", "participant": "subject", "period": 180}
    return Work(lambda: hb.analyze(hb.read_trials(path, **columns)), ["analyze", str(path), *flags(columns)])


def luu(people):
    path = Path(DATA, "luu2018", "exp1.csv")
    return _choice(path, path, {"response": "estimate", "condition": "noise"})


LINE = {"period": "linear"}
FEATURES = {
    "Simulate": (simulation, (*STUDIES[:2], 1000, STUDIES[2])),
    "Schedule": (schedule, STUDIES),
    "Read a CSV": (reading, STUDIES),
    "Default analysis": (analysis(compared=True), (*STUDIES[:2], 1000, STUDIES[2])),
    "Published analysis": (analysis(compared=True, method="sheehan2023"), (*STUDIES[:2], 1000, STUDIES[2])),
    "Read and analyse 0.1, 1 and 10 million trials": (reading_and_analysis, (278, 2778, 27778)),
    "60 lags, with bins and fades": (analysis(lags=60), STUDIES[:2]),
    "7 lags": (analysis(lags=7), STUDIES),
    "Transitions of 2 conditions": (
        analysis(dict.fromkeys("ab", OBSERVER), read={"condition": "condition"}, by="transition"),
        STUDIES,
    ),
    "Linear feature": (analysis(hb.CurveObserver(0.02), LINE | {"stimulus_range": (1, 2)}, LINE), STUDIES),
    "With sensitivity": (analysis(sensitivity=True), STUDIES),
    "With design check": (analysis(check_design=True, workers=1), STUDIES[:2]),
    "One mechanism": (mechanisms(1, mechanisms="integration", toward="response", extras="none"), (1, 30)),
    "Default comparison of mechanisms": (mechanisms(12), (1, 30, 300, 1000)),
    "Save with report": (saving, STUDIES),
    "Load": (loading, STUDIES),
    "Power, 5 experiments": (power, STUDIES),
    "The paper's power grid": (power_grid, (30,)),
    "Choice fit": (choice_fit(preset="luu-stocker-1"), CHOICE_STUDIES),
    "Choice fit, continuous stimuli": (choice_fit(stimulus_range=(-21, 21)), CHOICE_STUDIES[:2]),
}
if DATA:
    FEATURES |= {"Sheehan's data": (sheehan, (18,)), "Luu's Experiment 1": (luu, (5,))}
