"""The push: how far an estimate moves toward the chosen side, beyond what selection explains.

The trials with a clockwise choice are those whose sample fell clockwise, so even an observer who reports its
sample seems biased. The push is therefore a parameter of an observer who does that and nothing else about
the choice, but may distort the sample in any smooth way: `estimators.pushed`.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from historybias.choice.curves import ALL, Bins, Tally
from historybias.choice.estimation import CONDITION, lay_out
from historybias.common.arrays import Floats
from historybias.common.stats import Z_95, ratio
from historybias.fitting.fit import Fit, maximise
from historybias.fitting.intervals import score_covariance
from historybias.fitting.parameters import Parameter, Slot
from historybias.fitting.profiles import with_intervals
from historybias.observers.choice import biases, estimators
from historybias.observers.choice.likelihood import ChoiceLikelihood
from historybias.observers.choice.models import NOISE, Model
from historybias.observers.choice.nodes import GOOD
from historybias.observers.choice.observations import Observations
from historybias.observers.choice.prediction import predict

_FEWEST_TRIALS, _MOST_CONDITIONS = 50, 12  # for conditions to have a push each
_RIGHT = "not corrected"
_BLUR = 0.18  # of the estimates' scatter
_MOTOR = 5 / 6  # of the blur, so that there is always some noise left for memory
_ZONES = np.array([0.3, 0.95, 1.9])  # where they end, in units of the estimates' scatter
_PILED = 0.01  # the share of estimates at an end of the scale that shows it to have stopped them
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Push:
    """A participant's push in one experiment.

    Attributes
    ----------
    pushes, biases
        An estimate and its variance: over "all" trials and in each condition, and for each bias.
    bounded
        Whether a push ran into its bound, or the fit did not converge.
    scatter
        The SD of the estimates about a straight line.
    selection
        What the fitted observer would do without the push.
    """

    pushes: dict[str, tuple[float, float]]
    biases: dict[str, tuple[float, float]]
    bounded: bool
    scatter: float
    selection: Tally


def row_name(condition: str) -> str:
    """A condition's name among the pushes, where "all" is the mean over conditions."""
    return f"{condition} (condition)" if condition == ALL else condition


def fit_push(
    trials: Observations, bias_names: list[str], bins: Bins, congruent_only: bool, zoned: bool = False
) -> Push:
    """Fit the pushed observer. `bias_names` are those of the trials' covariates.

    All trials are fitted, since leaving out incongruent ones would make a push. Only `selection` lacks them.
    If `zoned`, the stimuli in each zone of distance from the boundary have their own noise and offset, and
    the smooth part has one more term.
    """
    # A side bias, or a bend in the sample's mean such as a cardinal bias gives, must not pass for a push.
    powers = {biases.SIDE: 0} | ({"stimulus_cube": 3} if trials.chose else {})
    added = {name: trials.stimulus**power for name, power in powers.items() if name not in bias_names}
    trials = replace(_unclipped(trials), covariates=np.vstack([trials.covariates, *added.values()]))
    reported, bias_names = list(dict.fromkeys([biases.SIDE, *bias_names])), [*bias_names, *added]
    slope, offset = np.polyfit(trials.stimulus, trials.estimate, 1)
    scatter = replace(trials, estimate=trials.estimate - offset + (1 - slope) * trials.stimulus).error_sd()
    step = np.median(np.diff(np.unique(trials.estimate)))  # of a coarse scale of reports
    blur = max(_BLUR * scatter, float(step) / 2)
    model, cells = (
        _model(trials, bias_names, scatter, blur, zoned),
        _cells(trials, blur, scatter * _ZONES if zoned else np.empty(0)),
    )
    labels = [label for label, _ in cells]
    # What shapes the choice must be the same on correct and corrected trials, to be a probability.
    varies = {
        "sigma": [CONDITION, "distance"],
        "memory_sd": ["part"],
        "motor_sd": ["outcome"],
        "offset": ["zone"],
    }
    layout = lay_out(
        model, [trials], labels, varies | dict.fromkeys(("push", "gain", "bend", "curl"), ("outcome", "part"))
    )
    layout = layout.bounded(
        {slot: (value, value) for slot in layout.slots if (value := _fixed(slot, trials, blur)) is not None}
    )
    gain = float(np.clip(slope, 0.1, 1))
    noise = {"sigma": 0.7 * scatter / gain, "memory_sd": 0.45 * scatter / gain, "motor_sd": 0.45 * scatter}
    # Without choices, a push of either sign can pass for a smooth curve, and each has its own optimum.
    firsts = (0.3,) if trials.choice.any() else (-0.6, 0.0, 0.9)
    starts = np.array([layout.point(noise | {"gain": gain, "push": push * scatter}) for push in firsts])
    fit = maximise(ChoiceLikelihood(layout, model, [cell for _, cell in cells], GOOD), starts, merge=10)
    values, selection = layout.by_cell(fit.values), Tally(bins, len(trials.levels))
    pushes = np.abs(values[:, model.own.start])
    values[:, model.own.start] = 0.0
    for (label, cell), mine in zip(cells, values, strict=True):
        if label["outcome"] == _RIGHT:
            selection.add_means(
                predict(model, mine, cell.only_congruent() if congruent_only else cell, rough=True)
            )
    bounded = pushes.max() >= model.parameters["push"].bounds[1] or not fit.converged
    return Push(*_estimates(fit, cells, reported), bounded, scatter, selection)


def _model(trials: Observations, bias_names: list[str], scatter: float, blur: float, zoned: bool) -> Model:
    far, zero = trials.reach + 3 * scatter, (0.0, 0.0)
    parameters = {
        "push": Parameter((-far, far), zero),
        "gain": Parameter((-0.5, 4), zero),
        "bend": Parameter((-0.5, 0.5), zero),
        "skew": Parameter((-0.5, 0.5), zero),
        "offset": Parameter((-far, far), zero),
        "reach": Parameter((trials.reach, trials.reach), zero),
    }
    parameters |= {"curl": Parameter((-0.2, 0.2), zero)} if zoned else {}
    weights = {name: biases.weight(name, trials.reach) for name in bias_names}
    mirror = {"skew": ("skew", -1.0), "offset": ("offset", -1.0)}
    noise = NOISE | {
        "motor_sd": Parameter((_MOTOR * blur, 4 * (scatter + blur)), zero, power=2, knee=scatter / 2)
    }
    slack = {"slack": Parameter((0.2, 20), (1.0, 1.0), power=1)} if trials.chose else {}
    return Model("pushed", estimators.pushed, parameters, noise, weights, mirror, slack=slack)


def _fixed(slot: Slot, trials: Observations, blur: float) -> float | None:
    """The value of a slot that has no effect of its own in this design, if it is one."""
    idle = ["ignored", "stimulus_linear"] + ["memory_sd", biases.SIDE] * trials.given
    if slot.parameter in idle or (slot.parameter == "lapse" and not trials.choice.any()):
        return 0.0
    if slot.parameter in ("bend", "curl") and slot.label("outcome") != _RIGHT:
        return 0.0
    # Memory and motor noise do the same to a nearly straight estimator, so only one of the two is free.
    if slot.parameter == "motor_sd" and slot.label("outcome") == _RIGHT and not trials.given:
        return _MOTOR * blur
    return None


def _cells(trials: Observations, blur: float, zone_ends: Floats) -> list[tuple[dict[str, str], Observations]]:
    """The trials by condition and zone, with their labels. Those that feedback corrected are apart."""
    levels = trials.by_level()
    apart = len(levels) <= _MOST_CONDITIONS and min(map(len, levels.values())) >= _FEWEST_TRIALS
    cells = []
    for level, cell in levels.items():
        zones = np.sign(cell.stimulus).astype(int) * np.searchsorted(zone_ends, np.abs(cell.stimulus))
        keys = 2 * zones + (cell.choice * cell.feedback < 0)
        for key in np.unique(keys):
            zone, corrected = divmod(key, 2)
            label = {CONDITION: level, "part": level * apart, "outcome": "corrected" if corrected else _RIGHT}
            label |= {"zone": str(zone), "distance": str(abs(zone))}
            cells.append((label, _blurred(cell.take(keys == key), blur)))
    return cells


def _unclipped(trials: Observations) -> Observations:
    """The trials with estimates that piled up at an end of the scale spread beyond it, as a normal tail.

    The tail is that of a regression on the stimulus and the side, refitted a few times with those estimates.
    """
    values, counts = np.unique(trials.estimate, return_counts=True)
    least = max(_PILED * len(trials), 3)
    ends = [(sign, values[i]) for sign, i in ((-1, 0), (1, -1)) if counts[i] > max(least, counts[i - sign])]
    estimate = trials.estimate.copy()
    for sign, end in ends * 5:
        design = np.column_stack([trials.count, trials.stimulus, trials.side])
        mean, piled = design @ np.linalg.lstsq(design, estimate)[0], trials.estimate == end
        sd = np.std(estimate - mean)
        tail = np.maximum(ndtr(sign * (mean[piled] - end) / sd), 1e-9)
        estimate[piled] = mean[piled] - sign * sd * ndtri(tail * _evenly(sign * trials.stimulus[piled]))
    return replace(trials, estimate=estimate)


def _blurred(trials: Observations, sd: float) -> Observations:
    """The trials with a little normal noise on each estimate, which the fit takes for motor noise.

    Otherwise rounded reports, or reports with no noise after the choice, have sharp edges that only a push
    could imitate. The noise is an even spread of quantiles, so it needs no seed and adds almost no error.
    """
    shares = _evenly(trials.side * trials.stimulus, trials.side * trials.estimate)
    return replace(trials, estimate=trials.estimate + trials.side * sd * ndtri(shares))


def _evenly(*keys: Floats) -> Floats:
    """Numbers from 0 to 1 that are spread evenly along any stretch of the trials, sorted by the `keys`."""
    return np.asarray((np.argsort(np.lexsort(keys)) + 0.5) * _GOLDEN % 1)


def _estimates(
    fit: Fit, cells: list[tuple[dict[str, str], Observations]], bias_names: list[str]
) -> tuple[dict[str, tuple[float, float]], dict[str, tuple[float, float]]]:
    """The pushes and the biases, each a weighted sum of slots."""
    layout, identity = fit.layout, np.eye(len(fit.layout.slots))
    slots = identity[layout.uses[:, list(layout.parameters).index("push")]]
    counts = np.array([len(cell) * (label["outcome"] == _RIGHT) for label, cell in cells])
    pushes = {
        row_name(label["part"]): slot
        for (label, _), slot, count in zip(cells, slots, counts, strict=True)
        if label["part"] and count
    }
    weights = {name: identity[layout.slots.index(Slot(name))] for name in bias_names}
    covariance = score_covariance(fit)
    if not cells[0][1].choice.any():
        # Without choices the likelihood of a push is far from normal, so its profile sets the scale.
        fit, ends = with_intervals(fit, slots.any(axis=0))
        errors = np.abs(ends - fit.values).max(axis=0) / Z_95
        widening = np.maximum(ratio(errors, np.sqrt(np.diag(covariance)), 1), 1)
        covariance *= np.outer(widening, widening)
    first, second = (
        {key: (w @ fit.values[0], w @ covariance @ w) for key, w in sums.items() if w @ layout.free}
        for sums in ({ALL: counts @ slots / counts.sum()} | pushes, weights)
    )
    return first, second
