"""Tests of the source that trust no mechanism, and use the errors' scatter as well as their mean."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from historybias.common.arrays import Floats, Waves
from historybias.history.robust.estimation import Findings, effect_of, estimate_lag_one
from historybias.history.robust.preparation.groups import Smoother
from historybias.history.robust.preparation.model import Model
from historybias.history.robust.preparation.own_part import Detail
from historybias.history.robust.preparation.sources import Series
from historybias.history.robust.preparation.study import RIVALS
from historybias.history.robust.regression.batch import Batch
from historybias.history.robust.regression.solving import Evidence, regress
from historybias.history.robust.regression.sums import collect
from historybias.history.robust.regression.terms import other_lags
from historybias.trials.table import Trials

MEAN_SHARE = 0.6  # Of the significance level. The test of the scatter has the rest.
# Responses that cluster, as colours do on categories, follow the stimulus in fine ripples. The score for the
# scatter shares those, so the own parts need more harmonics: up to 12, one for each 18 trials.
FINE_DETAIL = Detail(12, 18)


def source_tests(trials: Trials) -> pd.DataFrame:
    """For the previous stimulus and the previous response, the `p_value` of an effect of its own.

    `p_mean` is the test of `analyze`. `p_scatter` is the best test for a pull that acts on the noisy sample.
    `p_value` pays for making both, but not for there being two sources.
    """
    findings = estimate_lag_one(trials, Model())
    mean = np.array([findings.effects[source].test().p_value[0] for source in RIVALS])
    # The adjustment for autocorrelated stimuli is worked out for the mean alone.
    scatter = np.full(2, np.nan) if findings.study.sequence.autocorrelated else _scatter_p_values(findings)
    either = np.minimum(np.fmin(mean / MEAN_SHARE, scatter / (1 - MEAN_SHARE)), 1)
    return pd.DataFrame(
        {
            "source": list(RIVALS),
            "p_value": np.where(np.isnan(scatter), mean, either),
            "p_mean": mean,
            "p_scatter": scatter,
            "n_participants": [findings.effects[source].counts()["n_participants"][0] for source in RIVALS],
        }
    )


def _scatter_p_values(findings: Findings) -> Floats:
    study = findings.study

    def evidence(batch: Batch) -> Iterator[tuple[str, Evidence]]:
        # Older trials may shift the mean or act on the sample, so both are held constant.
        mean, scatter = _as_scores(batch)
        shifts = other_lags(mean, 1)
        yield from regress(scatter, 1, list(RIVALS), False, bool(findings.drift), shifts).items()

    sums = collect(study, study.errors, evidence, by_cell=False)
    effects = (findings.protected((s, 1), effect_of(study, (s, 1), sums[s])) for s in RIVALS)
    return np.array([effect.test().p_value[0] for effect in effects])


def _as_scores(batch: Batch) -> tuple[Batch, Batch]:
    """Equation 20: two batches whose curves are each trial's score for a shift, and for a pull on the sample.

    Scores have a mean of zero if nothing pulls, so the regression's outcome is a constant.
    """
    study, sources, units = batch.study, batch.sources, batch.units
    psi = np.zeros((len(sources.timeline.people), 1))
    psi[batch.rows, 0] = batch.influence / units.each_row(units.mean(batch.influence**2))
    no_guess = study.errors.weight[batch.part, None]
    harmonics = np.arange(1, study.basis.harmonics + 1) / study.axis.per_radian
    nothing = Smoother.of(units, np.empty((len(batch.rows), 0)), 0 * units.sizes)

    def scored(frame: Waves, detail: Detail) -> Batch:
        stimulus = Series.centred(sources.waves["stimulus"], frame, sources.timeline)
        framed = replace(sources, stimulus=stimulus, detail=detail)
        return replace(batch, sources=framed, smoother=nothing, influence=np.ones(len(batch.rows)))

    return (
        scored(sources.stimulus.frame * psi, sources.detail),
        scored(
            sources.waves["response"].conj() * (psi + 1j * harmonics * no_guess),
            FINE_DETAIL if study.axis.space.circular else sources.detail,
        ),
    )
