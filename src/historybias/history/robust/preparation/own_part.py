"""Step 2: what is a source's own: the part of a response that its stimulus cannot predict, or the reverse."""

from typing import NamedTuple

import numpy as np

from historybias.common.arrays import Floats, Ints, Waves
from historybias.history.robust.preparation.axis import Axis, parts
from historybias.history.robust.preparation.groups import Groups, Smoother


class Detail(NamedTuple):
    """How finely a source is predicted from its rival."""

    most_order: int
    trials_per_order: int


USUAL_DETAIL = Detail(6, 45)


def own_part(
    source: Waves,
    rival: Waves,
    rival_phase: Floats,
    people: Ints,
    axis: Axis,
    lattice: tuple[int, ...],
    detail: Detail,
) -> Waves:
    """Equation 4, for each participant. Trials without a response get zeros.

    A source stays near its rival, so the ratio of their waves changes slowly along the rival. Stimuli on a
    lattice make it ripple as well, at the harmonics `lattice`.
    """
    ratio = rival.conj()
    ratio *= source
    known = np.flatnonzero(ratio[:, 0])
    rows = known if len(known) < len(ratio) else slice(None)
    groups = Groups.of(people[rows])
    orders = np.minimum(groups.sizes // detail.trials_per_order, detail.most_order)
    terms = axis.smooth_terms(rival_phase[rows], orders.max(), lattice)
    smoother = Smoother.of(groups, terms, axis.n_terms(orders + len(lattice) * (orders > 0)))
    ratio[rows] = smoother.remove(parts(ratio[rows])).view(ratio.dtype)
    ratio *= rival
    return ratio
