"""Time a choice analysis of each design, and one likelihood beside the literal grid, in seconds of CPU.

python -m benchmarks.choice
"""

import time
from dataclasses import replace

import numpy as np

import historybias as hb
from benchmarks.timing import print_table
from historybias.observers.choice.likelihood import exact_nll
from historybias.observers.choice.models import MODELS
from historybias.observers.choice.observations import split
from tests.plain import choice as literal

PARTICIPANTS, TRIALS = 6, 1800


def least_seconds(work, repeats=2):
    def timed():
        started = time.process_time()
        work()
        return time.process_time() - started

    return min(timed() for _ in range(repeats))


def study(participants=PARTICIPANTS, **observer):
    return hb.simulate(hb.ChoiceObserver(**observer), participants, TRIALS, seed=0)


def analyses():
    own = study()
    designs = {
        "The default: the push and one observer": (own, {}),
        "Three observers, cross-validated": (own, {"model": "all"}),
        "Without choices": (replace(own, table=own.table.drop(columns="choice")), {}),
        "All other biases": (own, {"biases": "all"}),
        "Feedback, four observers": (study(feedback=True), {"model": "all"}),
        "The default, 100 participants": (study(100), {}),
    }
    for name, (trials, options) in designs.items():
        took = least_seconds(
            lambda trials=trials, options=options: hb.fit_choice(trials, workers=1, **options)
        )
        yield [name, f"{took:.2g}", f"{took / len(trials.labels('participant')):.2g}"]


def likelihoods():
    observer, trials = hb.ChoiceObserver(), study(1)
    cells = split(trials, False)[0]["1"].by_level()
    values = np.array([[observer.sigma[level], *observer.values().values()] for level in cells])
    ours = least_seconds(lambda: exact_nll(MODELS[observer.model], list(cells.values()), values), 20)
    grid = least_seconds(lambda: literal.nll(observer.model, trials.table, observer.sigma, observer.values()))
    yield [
        f"One participant's likelihood, {TRIALS:,} trials",
        f"{ours:.2g}",
        f"{grid:.2g}",
        f"{grid / ours:.0f}",
    ]


if __name__ == "__main__":
    print_table(
        [f"{PARTICIPANTS} participants by {TRIALS:,} trials", "Seconds", "For each participant"], analyses()
    )
    print_table(["Work", "Seconds", "The literal grid's", "Times as fast"], likelihoods())
