"""How often the verdict is right for observers with a known bias, on the user's own stimuli."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from historybias.common.parallel import run_jobs
from historybias.history.matched import MatchedObserver, Pilot
from historybias.history.verdict import found
from historybias.observers.shapes import dovm_width
from historybias.trials.table import Trials

EXPERIMENTS = 200

_TRUTHS = ("none", "stimulus", "response")
_BATCH = 10
_USUAL_AMPLITUDE = 0.2  # As a share of the noise SD: 2 degrees where errors have an SD of 10.


@dataclass(frozen=True)
class _Batch:
    design: Trials
    observer: MatchedObserver
    effects_of: Callable[[Trials], pd.DataFrame]
    seed: tuple[int, ...]


def design_check_table(
    trials: Trials,
    effects: pd.DataFrame,
    effects_of: Callable[[Trials], pd.DataFrame],
    seed: int,
    workers: int | None,
) -> pd.DataFrame:
    """The `design_check` table. `effects` are the study's own, and `effects_of` analyses a simulated one.

    The simulated bias is like the largest that was found, or of a usual size if none was.
    """
    design = replace(trials, factors={}, moderators={}, inducers={})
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
        _Batch(design, observer, effects_of, (seed, truth, batch))
        for truth, observer in enumerate(observers)
        for batch in range(EXPERIMENTS // _BATCH)
    ]
    verdicts = [
        named for batch in run_jobs(_verdicts, batches, "Checking the design", workers) for named in batch
    ]
    rows = []
    for index, truth in enumerate(_TRUTHS):
        own = verdicts[index * EXPERIMENTS : (index + 1) * EXPERIMENTS]
        right = [not named if truth == "none" else named - {"overall"} == {truth} for named in own]
        shares = {f"found_{source}": np.mean([source in named for named in own]) for source in _TRUTHS[1:]}
        size = 0.0 if truth == "none" else amplitude
        rows.append(
            {"truth": truth, "amplitude": size, "experiments": EXPERIMENTS, **shares, "right": np.mean(right)}
        )
    return pd.DataFrame(rows)


def _verdicts(batch: _Batch) -> list[set[str]]:
    rng, design = np.random.default_rng(batch.seed), batch.design
    tables = (design.table.assign(response=batch.observer.respond(design, rng)) for _ in range(_BATCH))
    return [found(batch.effects_of(replace(design, table=table))) for table in tables]
