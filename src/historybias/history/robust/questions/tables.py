"""The default analysis's tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from historybias.common.tidy import Columns, stack
from historybias.history.curves import folded_error, shuffled_neighbours
from historybias.history.description import Wanted
from historybias.history.result import DIFFERENCE
from historybias.history.robust import decisions
from historybias.history.robust.estimation import Findings, Question
from historybias.history.robust.group.effect import Effect
from historybias.history.robust.group.free_curve import FreeCurve
from historybias.history.robust.group.inference import Inference
from historybias.history.robust.preparation.study import SOURCES
from historybias.history.robust.questions import accounting
from historybias.history.robust.questions.conditions import Split
from historybias.history.robust.questions.controls import CONTROLS, controls
from historybias.history.robust.questions.describing import descriptive_tables

Effects = Mapping[Question, Effect]


def estimates(effects: Effects, curves: Mapping[Question, FreeCurve]) -> Iterator[Columns]:
    """The columns of `effects` that a verdict rests on."""
    for question, effect in effects.items():
        tested, curve, best = effect.test(), curves.get(question), effect.search.best
        known = 1.0 if effect.measured[0] else np.nan
        yield {
            "source": question[0],
            "lag": question[1],
            **tested.columns(),
            "standard_error": tested.standard_error,
            "width": effect.candidates.widths[best] * known,
            "peak_distance": effect.candidates.peaks[best] * known,
            "p_without_drift": (
                replace(effect, allowances=()).test() if effect.allowances else tested
            ).p_value,
            "p_free": curve.p_value if curve else np.nan,
            "p_misfit": curve.p_misfit if curve else np.nan,
            "misfit": bool(curve and decisions.misfits(curve)),
        }


def source_difference(effects: Effects, lag: int, intervals: bool = True) -> Inference:
    """Response minus stimulus, taking the two as cells that share a width."""
    stimulus, response = effects["stimulus", lag], effects["response", lag]
    sums = [one.sums if stimulus.allowances else one.sums.mixed() for one in (stimulus, response)]
    both = Effect.of(sums[0].beside(sums[1]), stimulus.candidates, stimulus.largest_error)
    return replace(both, allowances=stimulus.allowances).test(
        np.array([[-1.0, 1.0]]), independent=False, intervals=intervals
    )


def robust_tables(
    findings: Findings,
    effects: Effects,
    splits: Sequence[Sequence[Split]],
    wanted: Wanted,
    rng: np.random.Generator,
) -> dict[str, pd.DataFrame]:
    """Every table but those that compare conditions or lags."""
    study, trials = findings.study, findings.study.trials
    curves = {(source, 1): findings.free_curve(source) for source in SOURCES}
    orders = {"next": trials.neighbours(-1), "shuffled": shuffled_neighbours(trials, rng)}
    seeming = controls(findings, orders["shuffled"])
    _, after = accounting.errors_before_and_after(study)

    def more(question: Question, effect: Effect) -> Columns:
        slope, distant = effect.test(slope=True), seeming.get(question[0])
        return {
            "at_bound": decisions.at_bound(effect),
            "slope": slope.value,
            "slope_ci_low": slope.ci_low,
            "slope_ci_high": slope.ci_high,
            "slope_standard_error": slope.standard_error,
            "baseline": distant.value[-1] if distant and question[1] == 1 else np.nan,
            "folded_error": folded_error(study.distances(*question), after, trials.space),
            **effect.counts(),
        }

    rows = zip(estimates(effects, curves), effects.items(), strict=True)
    return {
        "effects": stack(estimate | more(*item) for estimate, item in rows),
        "participants": stack(_individuals(trials.labels("participant"), *item) for item in effects.items()),
        "tests": stack(
            {"test": DIFFERENCE, "lag": lag, **source_difference(effects, lag).columns("difference")}
            for source, lag in effects
            if source == "stimulus"
        ),
        "controls": stack(
            {"control": control, "source": source}
            | {name: values[row] for name, values in tested.columns().items()}
            for row, control in enumerate(CONTROLS)
            for source, tested in seeming.items()
        ),
        "free_curves": stack(_free_curve(source, curve) for (source, _), curve in curves.items()),
        "decisions": _decisions(
            findings,
            [s for (s, _), curve in curves.items() if decisions.misfits(curve)],
            [one for family in splits for one in family],
        ),
        **descriptive_tables(findings, effects, splits[0], orders, wanted),
        **accounting.tables(
            study, np.max([effect.pool.trials[:, 0] for effect in findings.measured.values()], axis=0)
        ),
    }


def _individuals(names: Sequence[str], question: Question, effect: Effect) -> Columns:
    own = {name: values[:, 0] for name, values in effect.individuals().columns().items()}
    return {
        "participant": names,
        "source": question[0],
        "lag": question[1],
        **own,
        "n_trials": effect.sums.trials[:, 0],
    }


def _free_curve(source: str, curve: FreeCurve) -> Columns:
    return {
        "source": source,
        "distance": curve.distance,
        "height": curve.height,
        "ci_low": curve.height - curve.margin,
        "ci_high": curve.height + curve.margin,
        "fit": curve.fitted,
        "lobe": np.isin(np.arange(len(curve.distance)), curve.lobes()),
    }


def _decisions(findings: Findings, misfit: Sequence[str], splits: Sequence[Split]) -> pd.DataFrame:
    made = decisions.record(
        findings.study,
        by_participant=all(effect.pool.by_participant for effect in findings.measured.values()),
        drift=findings.drift,
        hidden_blocks=findings.hidden_blocks,
        misfit=misfit,
        own_widths=[f"{split.source} at lag {split.lag}" for split in splits if split.effect.own_widths],
        tracking=[split.design.factors[-1].name for split in splits if split.selection is not None],
    )
    return pd.DataFrame(made, columns=["decision", "applies", "consequence"])
