"""One participant's maximum-likelihood fit: a rough search from many starts, then a polish of the best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from historybias.choice.layout import Form, Layout
from historybias.choice.likelihood import Likelihood
from historybias.choice.models import Model
from historybias.choice.nodes import EXACT, GOOD, ROUGH
from historybias.choice.optimise import Ends, minimise
from historybias.choice.sample import Sample
from historybias.common.arrays import Floats, Ints

_STIMULUS_BINS = 7
_STIMULUS_STEP, _ESTIMATE_STEP = 0.7, 0.4  # of the errors' SD
_TRIALS_POOLED_FULLY = 1000
_ROUGH_TOLERANCE, _TOLERANCE = 0.03, 0.001
_NATS_WORTH_POLISHING = 8.0
_MOST_POLISHED = 4
_TRIALS_PER_MERGING_NAT, _MOST_MERGING_NATS = 180, 10.0
_SAME_NATS, _NATS_GAINED = 0.5, 0.02


@dataclass(frozen=True)
class Fit:
    """The best `point`, with every polished optimum in `ends`, whose values come from `likelihood`."""

    samples: Sequence[Sample]
    likelihood: Likelihood
    ends: Ends
    nll: float
    starts_at_best: int

    @property
    def layout(self) -> Layout:
        return self.likelihood.layout

    @property
    def best(self) -> int:
        return int(self.ends.values.argmin())

    @property
    def point(self) -> Floats:
        return np.asarray(self.ends.points[self.best])

    @property
    def n_params(self) -> int:
        return int(self.layout.free.sum())

    @property
    def n_trials(self) -> int:
        return sum(map(len, self.samples))


def fit(model: Model, samples: Sequence[Sample], form: Form, starts: int, seed: int) -> Fit:
    """Fit a participant. Everyone has the same starts, so that no fit depends on who else is in the study."""
    layout = Layout(model, samples, form)
    rough = Likelihood(layout, [_pooled(sample, form) for sample in samples], ROUGH)
    first = layout.starts(starts, np.random.default_rng(seed))
    merge = min(sum(map(len, samples)) / _TRIALS_PER_MERGING_NAT, _MOST_MERGING_NATS)
    found = minimise(lambda points, _: rough(points), first, layout.low, layout.high, _ROUGH_TOLERANCE, merge)
    heads = np.unique(found.leaders)
    heads = heads[np.argsort(found.values[heads], kind="stable")][:_MOST_POLISHED]
    heads = heads[found.values[heads] < found.values.min() + _NATS_WORTH_POLISHING]
    good = Likelihood(layout, samples, GOOD)
    ends, nll = _polish(good, found.points[heads])
    as_good = found.values[heads[ends.values < ends.values.min() + _SAME_NATS]].max()
    agreeing = np.count_nonzero(found.values[found.leaders] < as_good + _SAME_NATS)
    return Fit(samples, good, ends, nll, int(agreeing))


def refit(fitted: Fit, starts: Floats) -> Fit:
    """A better fit from these further starts, or the same one if they find none."""
    ends, nll = _polish(fitted.likelihood, np.vstack([fitted.point, starts[:_MOST_POLISHED]]))
    if nll > fitted.nll - _NATS_GAINED:
        return fitted
    return replace(
        fitted, ends=ends, nll=nll, starts_at_best=fitted.starts_at_best * (fitted.nll - nll < _SAME_NATS)
    )


def _polish(likelihood: Likelihood, starts: Floats) -> tuple[Ends, float]:
    """Where the starts end, and the exact value at the best of those places."""
    layout = likelihood.layout
    ends = minimise(lambda points, _: likelihood(points), starts, layout.low, layout.high, _TOLERANCE)
    return ends, float(likelihood(ends.points[[ends.values.argmin()]], precision=EXACT)[0][0])


def cross_validate(fitted: Fit, folds: int, seed: int) -> float:
    """The summed negative log-likelihood of each fold under a fit to the others."""
    layout, rng = fitted.layout, np.random.default_rng(seed)
    likelihood = Likelihood(layout, fitted.samples, GOOD, [_deal(s, folds, rng) for s in fitted.samples])
    starts = np.tile(fitted.point, (folds, 1))
    trained = minimise(likelihood, starts, layout.low, layout.high, 10 * _TOLERANCE)
    return float((likelihood(trained.points)[0] - trained.values).sum())


def _deal(sample: Sample, folds: int, rng: np.random.Generator) -> Ints:
    """Random folds, balanced over noise levels, that do not depend on the order of the rows."""
    canonical = np.lexsort([sample.choice, sample.stimulus, sample.estimate])
    shuffled = canonical[rng.permutation(len(sample))]
    dealt = np.empty(len(sample), dtype=np.int64)
    dealt[shuffled[np.argsort(sample.level[shuffled], kind="stable")]] = np.arange(len(sample)) % folds
    return dealt


def _pooled(sample: Sample, form: Form) -> Sample:
    """Few trials are pooled finely: they cost little, and one of them can make an optimum."""
    width = sample.error_sd() * min(len(sample) / _TRIALS_POOLED_FULLY, 1)
    stimulus_step = min(np.abs(sample.stimulus).max() / _STIMULUS_BINS, width * _STIMULUS_STEP)
    return sample.pooled(stimulus_step, width * _ESTIMATE_STEP, not form.two_lapses)
