"""How often the verdict is right for observers with a known bias, on the user's own stimuli."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from historybias.common.memory import Memory
from historybias.common.parallel import run_jobs
from historybias.history.matched import MatchedObserver, Pilot
from historybias.history.options import Options
from historybias.history.simulated import named
from historybias.history.verdict import found
from historybias.observers.shapes import dovm_width
from historybias.trials.table import Snapshot, Trials

EXPERIMENTS = 200

_TRUTHS = ("none", "stimulus", "response")
_BATCH = 20
_USUAL_AMPLITUDE = 0.2  # As a share of the noise SD: 2 degrees where errors have an SD of 10.


@dataclass(frozen=True)
class _Batch:
    design: Trials
    observer: MatchedObserver
    options: Options
    seed: tuple[int, ...]


def design_check_table(
    trials: Trials,
    effects: pd.DataFrame,
    options: Options,
    seed: int,
    workers: int | None,
) -> pd.DataFrame:
    """The `design_check` table. `effects` are the study's own, and `options` those of its analysis.

    The simulated bias is like the largest that was found, or of a usual size if none was.
    """
    design = Trials(trials.table, trials.space)
    pilot = Pilot.of(design)
    amplitude, width = _USUAL_AMPLITUDE * float(np.median(pilot.noise_sd)), None
    if len(clear := effects[(effects["lag"] == 1) & effects["source"].isin(found(effects))]):
        largest = clear.iloc[int(np.argmax(clear["amplitude"].abs()))]
        amplitude, peak = float(largest["amplitude"]), float(largest["peak_distance"])
        width = float(dovm_width(trials.space.phase(peak))) if trials.space.circular else peak
    observers = [
        MatchedObserver(
            amplitude * (truth == "stimulus"), amplitude * (truth == "response"), width=width, pilot=pilot
        )
        for truth in _TRUTHS
    ]
    batches = [
        _Batch(design, observer, options, (seed, truth, batch))
        for truth, observer in enumerate(observers)
        for batch in range(EXPERIMENTS // _BATCH)
    ]
    verdicts = [
        names for batch in run_jobs(_verdicts, batches, "Checking the design", workers) for names in batch
    ]
    rows = []
    for index, truth in enumerate(_TRUTHS):
        own = verdicts[index * EXPERIMENTS : (index + 1) * EXPERIMENTS]
        right = [not names if truth == "none" else names - {"overall"} == {truth} for names in own]
        shares = {f"found_{source}": np.mean([source in names for names in own]) for source in _TRUTHS[1:]}
        size = 0.0 if truth == "none" else amplitude
        rows.append(
            {"truth": truth, "amplitude": size, "experiments": EXPERIMENTS, **shares, "right": np.mean(right)}
        )
    return pd.DataFrame(rows)


def _verdicts(batch: _Batch) -> list[set[str]]:
    rng, design, memory = np.random.default_rng(batch.seed), Snapshot.of(batch.design), Memory()
    tables = (design.table.assign(response=batch.observer.respond(design, rng)) for _ in range(_BATCH))
    return [named(replace(design, table=table), batch.options, memory) for table in tables]
