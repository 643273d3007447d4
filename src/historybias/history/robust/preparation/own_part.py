"""Step 2: what is a source's own: the part of a response that its stimulus cannot predict, or the reverse."""

import numpy as np

from historybias.common.arrays import Floats, Ints, Waves
from historybias.history.robust.preparation.axis import Axis
from historybias.history.robust.preparation.groups import Groups, Smoother

MOST_ORDER = 4
TRIALS_PER_ORDER = 45


def own_part(
    source: Waves,
    rival: Waves,
    rival_phase: Floats,
    people: Ints,
    axis: Axis,
    lattice: tuple[int, ...],
    detail: tuple[int, int] = (MOST_ORDER, TRIALS_PER_ORDER),
) -> Waves:
    """Equation 4, for each participant. Trials without a response get zeros.

    A source stays near its rival, so the ratio of their waves changes slowly along the rival. Stimuli on a
    lattice make it ripple as well, at the harmonics `lattice`.
    """
    most_order, trials_per_order = detail
    ratio = rival.conj()
    ratio *= source
    known = np.flatnonzero(ratio[:, 0])
    rows = known if len(known) < len(ratio) else slice(None)
    groups = Groups.of(people[rows])
    orders = np.minimum(groups.sizes // trials_per_order, most_order).tolist()
    terms = axis.smooth_terms(rival_phase[rows], max(orders), lattice)
    smoother = Smoother.of(
        groups, terms, [axis.n_terms(order + len(lattice) * (order > 0)) for order in orders]
    )
    ratio[rows] = smoother.remove(ratio[rows].view(np.float64)).view(np.complex128)
    ratio *= rival
    return ratio
