"""Everything that the method decides from the responses, and the record of every decision that it made.

`preparation/sequence.py` holds the rules that need only the order of the trials, and `group/drift.py` those
for drift.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import chdtrc

from historybias.common.arrays import Floats
from historybias.common.stats import FEWEST_PARTICIPANTS, Z_95, ratio
from historybias.common.wording import listed
from historybias.history.robust.group.drift import Drift
from historybias.history.robust.group.effect import Effect
from historybias.history.robust.group.free_curve import FreeCurve
from historybias.history.robust.preparation import windows
from historybias.history.robust.preparation.basis import narrowest_peak
from historybias.history.robust.preparation.influence import Errors
from historybias.history.robust.preparation.study import Study
from historybias.history.robust.preparation.windows import RECENT

# Each is the p-value below which the data are taken to show the thing.
HIDDEN_BLOCKS_P = 0.002
MISFIT_P = 0.01
WIDTHS_DIFFER_P = 0.1

LATER_STIMULI = (1, 2)  # The next one shows stimuli made from responses, and two show blocks better.
LEAST_MISFIT = 1 / 3  # A miss under this share of the curve's height changes no conclusion.
AS_GOOD = 1.0  # In chi-square.


def later_stimuli_pull(later: Effect) -> bool:
    """No history can do that. Something unnamed, such as blocks of different ranges, shapes both."""
    p_value = later.pool.at(int(later.candidates.penalties.argmin())).p_positive()
    return 2 * min(p_value, 1 - p_value) < HIDDEN_BLOCKS_P


def at_bound(effect: Effect) -> bool:
    """Whether the narrowest candidate fits as well as any."""
    return bool(
        effect.measured[0] and len(effect.search.deficits) > 1 and effect.search.deficits[-1] < AS_GOOD
    )


def misfits(curve: FreeCurve) -> bool:
    """Whether the free curve differs from the fitted shape, clearly and by enough to matter."""
    if not (curve.p_misfit < MISFIT_P and (lobes := curve.lobes())):
        return False
    miss = np.abs(curve.height - curve.fitted) - curve.margin / 2
    return len(lobes) > 1 or bool(np.nanmax(miss) > LEAST_MISFIT * np.abs(curve.height[lobes]).max())


def widths_differ(effect: Effect) -> bool:
    """Whether cells fit better with widths of their own, by a likelihood-ratio test."""
    fits = effect.cell_fits[effect.measured]
    gain = fits.max(axis=1).sum() - fits.sum(axis=0).max()
    return len(fits) > 1 and bool(chdtrc(len(fits) - 1, gain) < WIDTHS_DIFFER_P)


def selection_factors(study: Study, binned: Errors) -> Floats | None:
    """Equation 17: by how much each bin's amplitude would shrink or swell if it were cut on the error itself.

    None if the bins' errors are alike in size, so that the question does not arise.
    """
    rows = binned.rows[study.errors.cells[binned.rows] >= 0]
    people, bins, pooled = study.people[rows], binned.cells[rows], study.errors.influence[rows]
    power = ratio(np.bincount(people, pooled**2), np.bincount(people))[people]
    shares = binned.influence[rows] * pooled / power
    counts = np.bincount(bins, minlength=binned.n_cells)
    factors = ratio(np.bincount(bins, shares, binned.n_cells), counts, shares.mean())
    chi_square = counts @ (factors - shares.mean()) ** 2 / shares.var()
    return (
        factors / shares.mean() if chi_square > max(int(np.count_nonzero(counts)) - 1, 1) * Z_95**2 else None
    )


def record(
    study: Study,
    *,
    by_participant: bool,
    drift: Drift,
    hidden_blocks: bool,
    misfit: Sequence[str],
    own_widths: Sequence[str],
    tracking: Sequence[str],
) -> Iterator[tuple[str, bool, str]]:
    """Each decision: its name, whether it applies, and what follows if it does."""
    sequence, axis = study.sequence, study.axis
    if axis.space.circular and study.model.width is None and study.model.shape in ("dovm", "dog"):
        peak = f"{narrowest_peak(study.basis.harmonics) * axis.per_radian:.2g} {axis.space.unit}"
        yield "narrowest curve", True, f"The narrowest curve considered peaked at {peak}."
    yield (
        "few participants",
        not by_participant,
        f"With fewer than {FEWEST_PARTICIPANTS} participants, trials were the unit of inference.",
    )
    yield (
        "large pull",
        study.errors.large_pull,
        "The pull was as large as the noise, so a rough fit of it was set aside while the noise was fitted.",
    )
    yield (
        "shared order",
        bool(len(sequence.positions)),
        "Participants shared a trial order, so standard errors also treated each place in it as a cluster.",
    )
    yield (
        "autocorrelated stimuli",
        sequence.autocorrelated,
        "Successive stimuli were correlated, so the overall effect's baseline was the stimulus as far ahead "
        "as the inducing one was behind.",
    )
    yield (
        "uneven order",
        sequence.uneven,
        "Successive stimuli were more or less alike than chance would make them, so each source's own part "
        "was also freed of the error that distant trials with the nearest stimuli shared, and its baseline "
        "was adjusted for the stimuli's nearness.",
    )
    yield (
        "few distinct stimuli",
        bool(sequence.lattice),
        "Stimuli took few distinct values, so the stimulus's own part was also freed of harmonics "
        f"{listed(sequence.lattice)} of the response.",
    )
    yield (
        "patterned conditions",
        bool(sequence.groups.any()),
        "Conditions alternated or came in runs, so each had its own stimulus-specific bias and noise in the "
        "main effects too.",
    )
    baselines = windows.stretches(study.people, study.blocks, study.runs, windows.SHORTEST_BLOCK)
    yield (
        "very short blocks",
        bool(np.any(np.diff(study.blocks) > np.diff(baselines))),
        f"Baselines crossed blocks of under {windows.SHORTEST_BLOCK} trials, which have no room for one.",
    )
    yield (
        "hidden blocks",
        hidden_blocks,
        "Later stimuli seemed to pull on reports, which no history can do, so no effect was estimated.",
    )
    yield (
        "slow drift",
        drift.slow,
        "Errors drifted over tens of trials, so the two sources' intervals span the estimates with the far "
        "baseline and with the baseline extrapolated along log distance, and an effect was named only if all "
        "agreed.",
    )
    yield (
        "fast drift",
        drift.fast,
        f"The two sources were opposed at lags {RECENT[0]} to {RECENT[1]}, as when errors drift over a few "
        "trials, so their intervals also span the estimate with that drift extrapolated and removed.",
    )
    yield (
        "shape misfits",
        bool(misfit),
        f"The fitted shape missed the free curve ({_once_each(misfit)}), so the verdict describes the "
        "free curve.",
    )
    yield (
        "widths differ",
        bool(own_widths),
        f"Cells differed in width ({_once_each(own_widths)}), so each had its own, and their standard "
        "errors included its uncertainty.",
    )
    yield (
        "moderator tracks the error",
        bool(tracking),
        f"The size of the error varied with {_once_each(tracking)}, so the interval of "
        "the trend also spans the estimate that holds if the error moved the moderator.",
    )


def _once_each(names: Sequence[str]) -> str:
    return listed(list(dict.fromkeys(names)), show=str)
