"""The one pass over the trials: each participant's cross-products, from which every estimate follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.history.robust.person import Person
from historybias.history.robust.questions import RIVALS, SOURCES, Question
from historybias.history.robust.sequence import stretches
from historybias.history.robust.tuning import CURVES, Tuning
from historybias.trials.table import Trials


@dataclass(frozen=True)
class Sums:
    """Cross-products on the basis curves. The first two axes are participant and cell.

    For a curve with coordinates c, the amplitude is c'pull / c'information c, and the variance of its
    numerator is c'variance c. `slow_pull` and `slow_variance` are those of the baseline alone.
    """

    pull: Floats
    information: Floats
    variance: Floats
    slow_pull: Floats
    slow_variance: Floats
    trials: Ints


def collect(trials: Trials, tuning: Tuning, questions: Sequence[Question]) -> list[Sums]:
    """Answer all questions in one pass, a participant at a time so that the work stays in the cache."""
    columns = ["stimulus", "response", *trials.inducers.values()]
    phases = {column: tuning.phase(trials.values(column)) for column in columns}
    bounds = stretches(trials)
    starts = trials.starts().tolist()
    products = [np.zeros((len(starts) - 1, q.errors.n_cells, 4, CURVES, CURVES)) for q in questions]
    counts = [np.zeros((len(starts) - 1, q.errors.n_cells, 2), dtype=np.int64) for q in questions]
    for index, (start, stop) in enumerate(pairwise(starts)):
        own_phases = {column: phase[start:stop] for column, phase in phases.items()}
        person = Person(tuning, slice(start, stop), own_phases, bounds[:, start:stop] - start)
        for question, product, count in zip(questions, products, counts, strict=True):
            person.answer(question, product[index], count[index])
        person.forget()
    return [_unpack(*item) for item in zip(questions, products, counts, strict=True)]


def _unpack(question: Question, products: Floats, counts: Ints) -> Sums:
    trials, held = counts[..., 0], counts[..., 1]
    # Where what is held constant explains the curves, they cannot be measured. Own parts are small anyway.
    least = 1e-8 if question.source in SOURCES else 0.3
    measurable = np.abs(np.einsum("pcii->pc", products[:, :, 0])) > least * trials
    products[~measurable] = 0
    products[:, :, 1:3] *= (trials / np.maximum(trials - held, 1))[..., None, None, None]
    trials = trials * measurable
    if question.errors.pooled:
        products, trials = products.sum(axis=1, keepdims=True), trials.sum(axis=1, keepdims=True)
    information, variance, slow_variance, pulls = np.moveaxis(products, 2, 0)
    if question.source in RIVALS:
        # A distant pair of trials enters the baseline twice, once each way round, with much the same value.
        variance, slow_variance = variance + slow_variance, 2 * slow_variance
    return Sums(pulls[..., 0, :], information, variance, pulls[..., 1, :], slow_variance, trials)
