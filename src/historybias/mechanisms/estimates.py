"""Parameters with their intervals: for the group, for each condition, and for each participant."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from historybias.common.arrays import Bools, Floats
from historybias.common.stats import ALPHA, Z_95, ratio, t_95
from historybias.common.tidy import Row
from historybias.fitting.fit import Fit, descend, maximise_each
from historybias.fitting.intervals import jackknife, jackknife_interval, score_information, standard_errors
from historybias.fitting.parameters import PARTICIPANT, Parameter
from historybias.mechanisms.fits import TOLERANCE, ModelFit
from historybias.mechanisms.likelihood import CONDITION, study_likelihood
from historybias.mechanisms.noise import Described
from historybias.observers.history.model import HistoryModel

_LEAST_INFORMATION, _LONGEST_STEP = 1.0, 0.1  # on the optimiser's scale
# A pull on the sample squeezes the errors, so wherever the pull may differ, the noise behind them must too.
_SCALE = "noise_scale"
_MOST_FLATTENING = 0.9  # the share of the curvature that may be taken away, in any direction
_SIZES_DIFFER = 2.0  # times the variance between units that chance would give
_STRENGTH = Parameter((-9, 11), (1, 1))


def parameter_rows(fitted: ModelFit, study: Described, standing: bool = True) -> list[Row]:
    """A model's rows of `parameters`, with those of history first. One left `standing` is worth a refit."""
    model = fitted.model
    doubt = _moved_by_own_sizes(fitted, study) if standing else 0.0
    rows, _ = _estimates(model, fitted.fit, study, doubt=doubt)
    named = {"model": model.name, "mechanism": model.mechanism.name, "source": model.source}
    return [named | row for row in sorted(rows, key=lambda row: row["parameter"] not in model.parameters)]


def _moved_by_own_sizes(fitted: ModelFit, study: Described) -> Floats:
    """How far the pull's other parameters move, on the optimiser's scale, if each unit has its own size.

    One size for people who differ bends the shape that fits them best: a pull on the sample looks narrower.
    """
    fit, names = fitted.fit, list(fitted.values)
    moves = np.zeros(len(names))
    if len(fitted.model.parameters) < 2:
        return moves
    size, *shapes = fitted.model.parameters
    slot, (_, gradients, curvatures) = names.index(size), fit.terms
    variances = ratio(gradients[:, slot] ** 2, curvatures[:, slot, slot], 0.0)  # 1 by chance alone
    if variances.mean() < _SIZES_DIFFER:
        return moves
    varies = dict.fromkeys([_SCALE, size], (PARTICIPANT,))
    likelihood = study_likelihood(fitted.model, study, fit.layout.parameters, study.unit, varies)
    point = descend(likelihood, likelihood.layout.point(fitted.values)[None], TOLERANCE).points[0, 0]
    for own, value in zip(likelihood.layout.slots, point, strict=True):
        if own.parameter in shapes:
            moves[names.index(own.parameter)] = value - fit.point[0, names.index(own.parameter)]
    return moves


def participants_table(fitted: ModelFit, study: Described) -> pd.DataFrame:
    """Each participant's strength: the factor on the group's pull, with the group's shapes."""
    parameters = {
        name: free if name == _SCALE else replace(free, bounds=(fitted.values[name],) * 2)
        for name, free in fitted.fit.layout.parameters.items()
    }
    parameters["strength"] = _STRENGTH if fitted.model.pulls else replace(_STRENGTH, bounds=(0, 20))
    likelihood = study_likelihood(
        fitted.model,
        study,
        parameters,
        study.participant,
        dict.fromkeys([_SCALE, "strength"], (PARTICIPANT,)),
    )
    layout = likelihood.layout
    fit = maximise_each(likelihood, layout.point(fitted.values | {"strength": 1.0}), TOLERANCE)
    margin = Z_95 * standard_errors(fit, score_information(fit))
    low, high = (
        layout.decode(np.clip(fit.point + sign * margin, layout.low, layout.high)) for sign in (-1, 1)
    )
    labels = study.trials.table["participant"].iloc[study.rows].unique().tolist()
    columns = {"strength": fit.values[:, -1], "ci_low": low[:, -1], "ci_high": high[:, -1]}
    return pd.DataFrame({"participant": labels, "model": fitted.model.name, **columns})


def condition_tables(
    fitted: ModelFit, study: Described, names: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `conditions` and `contrasts` tables, with these parameters differing by each factor."""
    levels: list[Row] = []
    contrasts: list[Row] = []
    for factor, column in study.trials.factors.items():
        varies, labels = dict.fromkeys([_SCALE, *names], (CONDITION,)), study.trials.labels(column)
        likelihood = study_likelihood(
            fitted.model, study, fitted.fit.layout.parameters, study.unit, varies, column
        )
        layout = likelihood.layout
        fit = Fit(likelihood, descend(likelihood, layout.point(fitted.values)[None], TOLERANCE))
        rows, replicates = _estimates(fitted.model, fit, study, varies, column)
        users = layout.used.sum(axis=0)
        for name in names:
            head = {"model": fitted.model.name, "factor": factor, "parameter": name}
            own = {slot.label(CONDITION): i for i, slot in enumerate(layout.slots) if slot.parameter == name}
            slots = {label: own[str(code)] for code, label in enumerate(labels) if str(code) in own}
            levels += [head | {"level": label} | rows[i] for label, i in slots.items()]
            for (first, i), (second, j) in combinations(slots.items(), 2):
                test = jackknife_interval(
                    rows[j]["value"] - rows[i]["value"], replicates[:, j] - replicates[:, i]
                )
                # Groups of different people are as uncertain as the smaller one, as in Welch's test at worst.
                df = min(users[i], users[j]) - 1
                free = rows[i]["status"] != "at bound" or rows[j]["status"] != "at bound"
                error = float(test.error) if free and df else np.nan
                contrast = {"contrast": f"{second} - {first}", "difference": float(test.value)}
                contrasts.append(head | contrast | {"error": error, "df": df})
    return pd.DataFrame(levels), _corrected(pd.DataFrame(contrasts))


def _corrected(contrasts: pd.DataFrame) -> pd.DataFrame:
    """Intervals and p-values that allow for the number of contrasts (Bonferroni)."""
    if contrasts.empty:
        return contrasts
    error, df = (contrasts.pop(name).to_numpy(float) for name in ("error", "df"))
    difference, count = contrasts["difference"].to_numpy(), len(contrasts)
    margin, p = stdtrit(df, 1 - ALPHA / 2 / count) * error, 2 * stdtr(df, -np.abs(ratio(difference, error)))
    return contrasts.assign(
        ci_low=difference - margin,
        ci_high=difference + margin,
        p_value=np.minimum(p * count, 1),
        p_uncorrected=p,
    )


def _estimates(
    model: HistoryModel,
    fit: Fit,
    study: Described,
    varies: Mapping[str, Sequence[str]] = {},
    column: str | None = None,
    doubt: Floats | float = 0.0,
) -> tuple[list[Row], Floats]:
    """Each slot's value and interval, and its value without each unit. `doubt` moves one end further out.

    Fitting each participant's bias and noise to the same trials weakens history by a share that falls as one
    over their number. That share doubles when each half has its own, which measures it (the split-panel
    jackknife). Both jackknives work on the optimiser's scale, so as to keep within bounds.
    """
    layout, point = fit.layout, fit.point[0]
    likelihood = study_likelihood(model, study.halved, layout.parameters, study.halved.unit, varies, column)
    halved = Fit(likelihood, descend(likelihood, fit.point[None], TOLERANCE))
    inside = (layout.low < point) & (point < layout.high)
    corrected = inside & [slot.parameter in model.parameters for slot in layout.slots]
    misfit = _curvature_misfit(fit, corrected)
    whole, halves = (_with_and_without_each(one, misfit) for one in (fit, halved))
    points = whole + corrected * (whole - halves)
    values = layout.decode(np.clip(points, layout.low, layout.high))
    # The value of a group of people has only their number of degrees of freedom, and one person's has none.
    margin = t_95(layout.used.sum(axis=0) - 1) * jackknife_interval(points[0], points[1:]).error
    # Where the data say nothing, as about the width of no pull, leaving some out moves nothing either.
    known = fit.terms.curvatures.sum(axis=0).diagonal() > _LEAST_INFORMATION
    widened = [points[0] - margin + np.minimum(doubt, 0), points[0] + margin + np.maximum(doubt, 0)]
    ends = np.where(known, widened, [layout.low, layout.high])
    low, high = np.where(inside, layout.decode(np.clip(ends, layout.low, layout.high)), np.nan)
    status = np.select(
        [~layout.free, ~inside, (low == layout.lowest) & (high == layout.highest)],
        ["fixed", "at bound", "not identified"],
        "measured",
    )
    return [
        {
            "parameter": slot.parameter,
            "value": value,
            "ci_low": low[i],
            "ci_high": high[i],
            "status": str(status[i]),
        }
        for i, (slot, value) in enumerate(zip(layout.slots, values[0], strict=True))
    ], values[1:]


def _curvature_misfit(fit: Fit, slots: Bools) -> Floats:
    """Each unit's second derivatives by these slots, minus the outer product of its scores.

    The two agree only under a true model. Where people differ, the outer product is too large, and would make
    intervals too narrow. The differences span a standard error, since the likelihood is read from tables.
    """
    layout, (_, gradients, products) = fit.layout, fit.terms
    misfit = np.zeros_like(products)
    for slot in np.flatnonzero(slots):
        point, information = fit.point.copy(), products[:, slot, slot].sum()
        up, down = layout.high[slot] - point[0, slot], layout.low[slot] - point[0, slot]
        step = np.clip(np.sign(up + down or 1) / np.sqrt(max(information, _LONGEST_STEP**-2)), down, up)
        point[:, slot] += step
        misfit[:, slot] = (fit.likelihood(point[None]).gradients[0] - gradients) / step - products[:, slot]
    return np.asarray((misfit + misfit.swapaxes(1, 2)) / (1 + np.outer(slots, slots)))


def _with_and_without_each(fit: Fit, misfit: Floats) -> Floats:
    """The optimum, and then the optimum without each unit, on the optimiser's scale."""
    products, moving = score_information(fit)
    misfit = misfit * (moving[:, None] & moving[..., None])
    # Without one unit, a nearly flat likelihood may curve the wrong way, and a Newton step would go uphill.
    relative = np.linalg.solve(products.sum(axis=0) - products, misfit.sum(axis=0) - misfit)
    flattening = -np.linalg.eigvals(relative).real.min()
    curvatures = products + misfit * _MOST_FLATTENING / max(flattening, _MOST_FLATTENING)
    return np.vstack([fit.point[0], fit.layout.encode(jackknife(fit, (curvatures, moving)))])
