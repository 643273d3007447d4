"""The push: how far an estimate moves toward the chosen side, beyond what selection explains.

The trials with a clockwise choice are those whose sample fell clockwise, so even an observer who reports its
sample seems biased. The push is therefore a parameter of a model that has this selection in it: `selection`.
It is fitted in standard units, in which the estimates scatter by 1 and rise by about 1 for each of stimulus.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from historybias.choice.curves import ALL, Bins, Tally
from historybias.choice.selection import WARPS, Reports, SelectionModel, Terms
from historybias.common.arrays import Floats, Ints
from historybias.common.stats import Z_95, ratio
from historybias.fitting.fit import Fit, descend, maximise
from historybias.fitting.intervals import score_covariance
from historybias.fitting.likelihood import TrialLikelihood
from historybias.fitting.optimise import Evaluation
from historybias.fitting.parameters import Layout, Parameter, Slot
from historybias.fitting.profiles import with_intervals
from historybias.observers.choice import biases
from historybias.observers.choice.models import RATES
from historybias.observers.choice.observations import Observations

_FEWEST_TRIALS, _MOST_CONDITIONS = 50, 12  # for conditions to have a push each
_FEWEST_FOR_SHAPE = 300  # trials, for conditions to differ in the shape of their estimates too
_BLUR = 0.18  # of the estimates' scatter
_POINTS = 8  # over the estimates that one report stands for
_TAIL = 5.0  # how far beyond the stimuli the estimates would reach, if the scale did not end
_TOLERANCE = 0.01  # in nats
_ERRORS_IN_AN_ARM = 1.5  # by simulation: with no side known, a fit can imitate a push in many ways
_PILED = 0.01  # the share of estimates at an end of the scale that shows it to have stopped them
_GOLDEN = (5**0.5 - 1) / 2
_LEAST_LATE_SD = 5 / 6 * _BLUR
_BY_CONDITION = ("gain", "shared", "late_sd", "bend", "curl")
# The weights that are there only to protect the push, each with the SD of its prior.
_SHAPES = {
    "offset": 1.0,
    "early_rise": 2.0,
    "late_square": 0.2,
    "late_cube": 0.2,
    "late_rise": 0.5,
    "late_step": 0.5,
    "noise_side": 1.0,
    "noise_far": 2.0,
    "noise_near": 2.0,
    "skew": 0.5,
    "bend": 0.6,
    "curl": 6.0,
}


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
    shapes, trials
        How many shapes of the estimates were fitted apart, and to how many trials in all.
    selection
        The trials with the push taken out of their estimates.
    """

    pushes: dict[str, tuple[float, float]]
    biases: dict[str, tuple[float, float]]
    bounded: bool
    scatter: float
    shapes: int
    trials: int
    selection: Tally


def row_name(condition: str) -> str:
    """A condition's name among the pushes, where "all" is the mean over conditions."""
    return f"{condition} (condition)" if condition == ALL else condition


def fit_push(trials: Observations, bias_names: list[str], bins: Bins, congruent_only: bool) -> Push:
    """Fit the selection model. `bias_names` are those of the trials' covariates.

    All trials are fitted, since leaving out incongruent ones would make a push. Only `selection` lacks them.
    """
    trials = trials.take(np.argsort(trials.level, kind="stable"))  # sorted trials are read without copying
    covariates = {biases.SIDE: np.ones(len(trials))} | dict(zip(bias_names, trials.covariates, strict=True))
    model, scatter = _standardised(trials, covariates)
    levels, cell = np.unique(trials.level, return_inverse=True)
    layout = _layout(model, [trials.levels[level] for level in levels], np.bincount(cell))
    fit, covariance = _fitted(_Penalised(layout, model, cell), trials)

    def estimates(sums: dict[str, Floats]) -> dict[str, tuple[float, float]]:
        """Each is a weighted sum of slots."""
        free = {key: w for key, w in sums.items() if w @ layout.free}
        return {key: (float(w @ fit.values[0]), float(w @ covariance @ w)) for key, w in free.items()}

    slots = np.eye(len(layout.slots))
    pushes = scatter * slots[layout.uses[:, list(layout.parameters).index("push")]]
    counts = np.bincount(cell, ~trials.corrected)
    parts = {row_name(one["part"]): row for one, row in zip(layout.cells, pushes, strict=True) if one["part"]}
    values = dict(zip(layout.parameters, layout.by_cell(fit.values)[cell].T, strict=True))
    unpushed = replace(trials, estimate=trials.estimate - scatter * values["push"] * model.sides(values))
    return Push(
        estimates({ALL: counts @ pushes / counts.sum()} | parts),
        estimates({name: slots[layout.slots.index(Slot(name))] for name in covariates}),
        np.abs(values["push"]).max() >= layout.parameters["push"].bounds[1] or not fit.converged,
        scatter,
        len({cell["shape"] for cell in layout.cells}),
        len(trials),
        Tally(bins, len(trials.levels)).observe(unpushed.only_congruent() if congruent_only else unpushed),
    )


def _standardised(trials: Observations, covariates: Terms) -> tuple[SelectionModel, float]:
    """The model of these trials in standard units, and the scatter. Biases stay in the user's units."""
    slope, offset = np.polyfit(trials.stimulus, trials.estimate, 1)
    scatter = replace(trials, estimate=trials.estimate - offset + (1 - slope) * trials.stimulus).error_sd()
    unit = scatter / max(slope, 0.1)
    stimulus, far = trials.stimulus / unit, trials.stimulus / trials.reach
    trials = replace(
        trials, stimulus=stimulus, estimate=trials.estimate / scatter, span=trials.span / scatter
    )
    early = {name: covariate / unit for name, covariate in covariates.items()}
    late = {"offset": np.ones(len(trials))}
    if "stimulus_cube" not in covariates:
        late |= {"late_square": far**2, "late_cube": far**3}
    if trials.chose:  # only own choices tell a push from a step that follows the stimulus
        early |= {"early_rise": np.tanh(stimulus)}
        late |= {"late_rise": np.tanh(stimulus), "late_step": np.sign(stimulus)}
    noise = {"noise_side": far, "noise_far": np.abs(far), "noise_near": np.exp(-np.abs(stimulus))}
    return SelectionModel(trials, _reports(trials), early, late, noise), scatter


def _reports(trials: Observations) -> Reports:
    """The estimates that each report stands for.

    On a coarse scale those are all that round to it. At an end of the scale, they are all that lie beyond.
    """
    values, counts = np.unique(trials.estimate, return_counts=True)
    step = np.median(np.diff(values))
    coarse = step > 2 * _BLUR
    reports = trials.estimate if coarse else _blurred(trials)
    stopped = coarse | (counts[[0, -1]] > np.maximum(counts[[1, -2]], max(_PILED * len(trials), 3)))
    nodes, weights = np.polynomial.legendre.leggauss(_POINTS if stopped.any() else 1)
    points = reports + coarse * step / 2 * nodes[:, None]
    beyond = np.zeros_like(points)
    inside = step / 2 if coarse else 2.5 * _BLUR  # how far rounding or blurring reaches in from an end
    for sign, end in np.array([(-1, values[0]), (1, values[-1])])[stopped]:
        there = (trials.estimate == end) | (sign * (end - reports) < inside)
        points[:, there] = end - sign * inside
        beyond[:, there] = sign * (_TAIL + max(trials.reach - sign * end, 0)) * (nodes[:, None] + 1) / 2
    return Reports(points, beyond, weights / 2)


def _blurred(trials: Observations) -> Floats:
    """The estimates with a little normal noise on each, which the fit takes for late noise.

    Otherwise reports with no noise after the choice have sharp edges that only a push could imitate. The
    noise is quantiles, spread evenly along any stretch of estimates, so it needs no seed and adds no bias.
    """
    side = trials.side
    ranks = np.argsort(
        np.lexsort([trials.level, trials.choice, side * trials.stimulus, side * trials.estimate])
    )
    return np.asarray(trials.estimate + side * _BLUR * ndtri((ranks + 0.5) * _GOLDEN % 1))


def _layout(model: SelectionModel, levels: list[str], counts: Ints) -> Layout:
    """The parameters, and which of them differ by condition or have no part in this design."""
    trials, far = model.trials, model.trials.reach + 3
    parameters = {
        "push": Parameter((-far, far), (0, 0)),
        "gain": Parameter((-1, 4), (0.9, 0.9)),
        "shared": Parameter((-1, 4), (1, 1)),
        "sigma": Parameter((0.01, 50), (0.75, 0.75), power=1),
        "late_sd": Parameter((_LEAST_LATE_SD, 10), (0.27, 1.1), power=1),
        "variability": Parameter((0.05, 1), (0.2, 0.2), power=2, knee=0.5),
        "lapse": RATES["lapse"],
        "outlier": RATES["outlier"],
    }
    for name in (*model.early, *model.late, *model.noise, *WARPS):
        sd = _SHAPES.get(name, 0.0)
        largest = 8 * sd or far / max(np.abs(model.early[name]).max(), 1e-12)
        parameters[name] = Parameter((-largest, largest), (-sd, sd))
    fixed, same = {"stimulus_linear": 0.0} | ({} if trials.chose else {"lapse": 0.0}), {}
    if trials.told:  # with no judgement, nothing tells sensory from late noise, or a side bias from an offset
        fixed |= {"late_sd": _LEAST_LATE_SD, "shared": 1.0, biases.SIDE: 0.0}
    elif not trials.chose:  # the side is the sample's own, and only a prior keeps the gap among the stimuli
        same["shared"], sd = "gain", 0.5 / model.early[biases.SIDE][0]
        parameters[biases.SIDE] = replace(parameters[biases.SIDE], plausible=(-sd, sd))
    fewest = counts.min() if len(levels) <= _MOST_CONDITIONS else 0
    apart, own_shape = bool(fewest >= _FEWEST_TRIALS), bool(fewest >= _FEWEST_FOR_SHAPE)
    cells = [{"condition": level, "part": level * apart, "shape": level * own_shape} for level in levels]
    varies = {"sigma": ["condition"], "push": ["part"]} | {name: ["shape"] for name in _BY_CONDITION}
    layout = Layout(parameters, cells, varies, same)
    held = {slot: fixed[slot.parameter] for slot in layout.slots if slot.parameter in fixed}
    return layout.bounded({slot: (value, value) for slot, value in held.items()})


class _Penalised(TrialLikelihood):
    """The likelihood with a weak prior, which steadies the fit to a few trials.

    It is normal, and a parameter's plausible range is one SD each way. One with no such range has no prior.
    """

    def __call__(self, points: Floats, left_out: Ints | None = None) -> Evaluation:
        values, gradients, curvatures = super().__call__(points, left_out)
        low, high = self.layout.plausible
        away, precision = points - (low + high) / 2, ratio(4.0, (high - low) ** 2, 0)
        return Evaluation(
            values + away**2 @ precision / 2, gradients + precision * away, curvatures + np.diag(precision)
        )


def _fitted(likelihood: _Penalised, trials: Observations) -> tuple[Fit, Floats]:
    """The fit and its covariance, with or without the participant's own choices."""
    layout = likelihood.layout
    if trials.chose:
        fit = Fit(likelihood, descend(likelihood, layout.point({"push": 0.2})[None], _TOLERANCE))
        return fit, score_covariance(fit)
    # Without them, a push of either sign can pass for a smooth curve, and each has its own optimum.
    fit = maximise(likelihood, np.array([layout.point({"push": push}) for push in (-0.6, 0, 0.9)]), merge=10)
    # The likelihood is far from normal, so an error is widened to the longer arm of its profile interval.
    fit, ends = with_intervals(fit, np.array([slot.parameter == "push" for slot in layout.slots]))
    arms, covariance = np.abs(ends - fit.values).max(axis=0), score_covariance(fit)
    errors = arms / (Z_95 if trials.told else _ERRORS_IN_AN_ARM)
    widening = np.maximum(ratio(errors, np.sqrt(np.diag(covariance)), 1), 1)
    return fit, covariance * np.outer(widening, widening)
