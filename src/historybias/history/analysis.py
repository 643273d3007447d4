"""Serial dependence, from trials to a verdict."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Literal

import numpy as np

from historybias.common.errors import InputError
from historybias.common.options import resolve_seed, whole_number
from historybias.common.stats import FEWEST_PARTICIPANTS
from historybias.history.description import Wanted
from historybias.history.design_check import design_check_table
from historybias.history.notes import published_notes, robust_notes
from historybias.history.options import Options
from historybias.history.published.analysis import published_tables
from historybias.history.result import HistoryResult
from historybias.history.robust.estimation import estimate_lag_one
from historybias.history.robust.questions.conditions import (
    condition_tables,
    participant_conditions,
    splits_by_lag,
)
from historybias.history.robust.questions.planned import planned_table
from historybias.history.robust.questions.tables import robust_tables
from historybias.history.robust.questions.time_course import time_course_tables
from historybias.history.sensitivity import sensitivity_table
from historybias.history.verdict import SOURCES, verdict
from historybias.trials.table import Snapshot, Trials

MOST_LAGS = 60


def analyze(
    trials: Trials,
    lags: int = 1,
    method: str = "robust",
    seed: int | None = None,
    *,
    shape: Literal["dovm", "dog", "sine", "line", "free"] | None = None,
    width: float | None = None,
    compare: Sequence[str] = (),
    by: str = "current",
    assigned: Sequence[str] = (),
    inducer_lag: int = 0,
    window: float | None = None,
    bias_range: tuple[float, float] | str | None = None,
    keep_trials: bool = False,
    sensitivity: bool = False,
    check_design: bool = False,
    workers: int | None = None,
    harmonics: int = 6,
    correct: str = "errors",
    trim: str | None = None,
    bootstrap: int = 0,
) -> HistoryResult:
    """Ask whether reports were drawn toward or pushed from earlier stimuli and responses.

    The conditions, moderators and inducers that `read_trials` was given are analysed too.

    Parameters
    ----------
    trials
        From `read_trials` or `simulate`.
    lags
        How many trials back to look. The result at one lag does not depend on this.
    method
        "robust", or "sheehan2023" for the analysis of Sheehan and Serences (2023).
    seed
        For the shuffled control, the bootstrap and the design check. No effect depends on it.
    shape
        The curve: the derivative of a von Mises ("dovm", usual on a circle) or of a Gaussian ("dog", usual
        on a line), a plain "sine", a straight "line", or the "free" curve.
    width
        Fix the curve's width beforehand, and do not pay for a search. It is the concentration of a "dovm",
        and the distance at which a "dog" peaks.
    compare
        The tests that were planned, which are corrected for their own number alone. Each is a source and
        its terms, such as "response", "response: cue[80 - 20]", "overall: cue[80 - 20] x delay" with a
        moderator, or "stimulus: lag[5 to 20]".
    by
        Whose condition splits the trials: the "current" trial's, the "previous" trial's, or both
        ("transition"). "previous" also takes a moderator from the previous trial.
    assigned
        The moderators that the experimenter set, such as a delay. The error cannot have moved those.
    inducer_lag
        The trial that inducers are taken from: 0 is the current one.
    window
        The width of the window that the drawn curves average over. Without it, a fifteenth of their axis.
    bias_range
        The smallest and largest distance for the model-free bias, as a pair or written like 5:35. Without
        it, up to a quarter of the period, or every distance on a line.
    keep_trials
        Also give each trial's distances, corrected error and weight, as for a mixed model. They are then
        saved with the result.
    sensitivity
        Also estimate lag 1 with trimming, with no correction, with a DoG, and by the published method.
    check_design
        Also simulate observers with a known bias on these stimuli, and count how often the verdict is right.
    workers
        The processes for the design check. Without it, all cores are used if that is worth it.
    harmonics
        For "sheehan2023": the sine and cosine pairs of the stimulus-specific bias.
    correct
        For "sheehan2023": remove that bias from the "errors", from the "responses" too, or "none".
    trim
        For "sheehan2023": leave out errors beyond 3 SD ("sd"), or 1.5 interquartile ranges ("iqr").
    bootstrap
        For "sheehan2023": the number of surrogate participants.

    Examples
    --------
    >>> trials = hb.simulate(hb.CurveObserver(response_amplitude=3), seed=0)
    >>> hb.analyze(trials).verdict
    'Reports were drawn toward the previous response ...'
    """
    options = Options(method, shape, width, compare, by, assigned, harmonics, correct, trim, bootstrap)
    options.check(trials)
    trials = Snapshot.of(trials)
    wanted = Wanted(window, bias_range, keep_trials).checked(trials)
    lags = whole_number("lags", lags, 1, MOST_LAGS)
    inducer_lag = whole_number("inducer_lag", inducer_lag, 0, MOST_LAGS)
    seed = resolve_seed(seed)
    rng = np.random.default_rng(seed)
    settings: dict[str, Any] = {"method": method, "lags": lags, "inference": "participants"}
    if method == "robust":
        findings = estimate_lag_one(trials, options.model)
        later = [(source, lag) for lag in range(2, lags + 1) for source in SOURCES]
        effects = findings.at_lag_one | findings.ask(
            later + [(name, inducer_lag) for name in findings.study.inducers]
        )
        splits = splits_by_lag(findings, lags, inducer_lag, by, options.assigned)
        tables = {"planned": planned_table(findings, effects, splits[0], compare)}
        tables |= robust_tables(findings, effects, splits, wanted, rng) | condition_tables(splits)
        tables |= time_course_tables(findings, effects, lags)
        tables["participant_conditions"] = participant_conditions(trials.labels("participant"), splits)
        notes = list(robust_notes(tables, trials))
        if sensitivity:
            tables["sensitivity"] = sensitivity_table(findings, rng)
        if any(0 < count < FEWEST_PARTICIPANTS for count in tables["effects"]["n_participants"].tolist()[:3]):
            settings["inference"] = "trials"
        settings |= asdict(findings.study.model) | {
            "by": by,
            "assigned": options.assigned,
            "inducer_lag": inducer_lag,
            "compare": list(tables["planned"].get("comparison", [])),
        }
    else:
        if sensitivity:
            raise InputError('sensitivity compares other analyses with the default one. Use method="robust".')
        tables = published_tables(trials, lags, rng, **options.published, wanted=wanted)
        notes = list(published_notes(tables, trials))
        settings |= options.published
    if check_design:
        tables["design_check"] = design_check_table(trials, tables["effects"], options, seed, workers)
    settings |= asdict(wanted) | {"sensitivity": sensitivity, "check_design": check_design}
    return HistoryResult(
        verdict=verdict(tables, trials.space.difference_unit, settings["inference"] == "trials"),
        notes=tuple(notes),
        settings=settings | {"space": trials.space.settings(), "data": trials.record()},
        seed=seed,
        **tables,  # type: ignore[arg-type]
    )
