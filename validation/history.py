"""Error rates, coverage and power of the serial-dependence analyses.

python -m validation.history [TABLE ...] [--experiments 500], where the tables are those of TABLES.
"""

import argparse
import zlib
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

import historybias as hb
from historybias import CurveObserver, HistoryObserver
from historybias.common.parallel import run_jobs
from historybias.common.tidy import stack
from historybias.history.published.analysis import published_tables
from historybias.history.robust.estimation import estimate_lag_one
from historybias.history.robust.preparation.model import Model
from historybias.history.robust.questions.tables import estimates
from historybias.history.verdict import found
from validation import hard_designs

ALPHA = 0.05
SOURCES = ("overall", "stimulus", "response")


@dataclass(frozen=True)
class Case:
    """A kind of experiment: 20 participants by 360 trials, unless `design` says otherwise."""

    name: str
    observer: object
    design: dict = field(default_factory=dict)
    by: str = "current"
    moderator: bool = False

    def trials(self, index):
        seed = zlib.crc32(self.name.encode()) * 100_000 + index
        trials = hb.simulate(self.observer, **{"participants": 20, "trials": 360, **self.design}, seed=seed)
        if not self.moderator:
            return trials
        # The conditions' labels are numbers. Jitter makes them a continuous moderator.
        values = np.array(trials.labels("condition"), dtype=float)[trials.codes("condition")]
        values += np.random.default_rng(seed).uniform(-0.5, 0.5, len(trials))
        return replace(
            trials, table=trials.table.assign(moderator_1=values), factors={}, moderators={"m": "moderator_1"}
        )


NONE, STIMULUS, RESPONSE = (HistoryObserver(prior) for prior in ("none", "stimulus", "response"))
ATTRACTED = CurveObserver(response_amplitude=2, guess_rate=0.05, cardinal_bias=5, noise_sd=12)


def with_both_priors(name, changes=None, **design):
    return [
        Case(f"{prior.prior.capitalize()} prior, {name}", replace(prior, **changes or {}), design)
        for prior in (STIMULUS, RESPONSE)
    ]


SOURCE_CASES = [
    Case("No history bias", NONE),
    Case("No history bias, 1 participant", NONE, {"participants": 1}),
    Case("No history bias, 4 participants", NONE, {"participants": 4}),
    Case("No history bias, 30% guesses", replace(NONE, guess_rate=0.3)),
    Case(
        "No history bias; own bias differs between 4 sittings",
        replace(NONE, own_bias=3.5, sittings=4),
        {"trials": 720},
    ),
    Case(
        "No history bias; own bias wanders, time constant 100", replace(NONE, own_bias=4, time_constant=100)
    ),
    Case("No history bias; own bias wanders, time constant 33", replace(NONE, own_bias=4, time_constant=33)),
    *with_both_priors("as in the paper"),
    *with_both_priors("positively autocorrelated stimuli", sequence="positive"),
    *with_both_priors("12 distinct stimuli", levels=12),
    *with_both_priors("6 distinct stimuli", levels=6),
    *with_both_priors("steep cardinal bias (20 deg)", {"cardinal_bias": 20}),
    *with_both_priors("sawtooth cardinal bias", {"cardinal_shape": "sawtooth"}),
    *with_both_priors("30% guesses", {"guess_rate": 0.3}),
    *with_both_priors("30% without a response", {"missing_rate": 0.3}),
    *with_both_priors("1 participant", participants=1),
    *with_both_priors("4 participants", participants=4),
    *with_both_priors("100 participants", participants=100),
]

POWER_CASES = [Case(f"{n} trials", ATTRACTED, {"trials": n}) for n in (360, 180, 120)]


def curve_cases(name, amplitude, width, changes=None, **design):
    observer = CurveObserver(**{"width": width, "guess_rate": 0.05, "cardinal_bias": 5, **(changes or {})})
    return [
        Case(
            f"{source.capitalize()}, {amplitude} deg, width {width}{name}",
            replace(observer, **{f"{source}_amplitude": amplitude}),
            design,
        )
        for source in ("stimulus", "response")
    ]


COVERAGE_CASES = [
    *(case for width in (1, 3, 6, 12) for case in curve_cases("", 3, width)),
    *curve_cases("", 1, 3),
    *curve_cases("", 8, 3),
    *curve_cases(", people differ", 3, 3, {"amplitude_spread": 0.5, "noise_spread": 0.3}),
    *curve_cases(", 30% guesses", 3, 3, {"guess_rate": 0.3}),
    *curve_cases(", 12 distinct stimuli", 3, 3, levels=12),
    *curve_cases(", 1 participant", 3, 3, participants=1),
    *curve_cases(", 4 participants", 3, 3, participants=4),
]

UNLIKE = {
    "noise": ({"noise_sd": 6}, {"noise_sd": 16}),
    "guessing": ({"guess_rate": 0}, {"guess_rate": 0.3}),
    "stimulus-specific bias": ({}, {"cardinal_bias": 10}),
}


def unlike(source, trait, name, design=None, **options):
    """Two conditions with the same 3 degrees of attraction to `source`, which differ in one other trait."""
    same = CurveObserver(**{f"{source}_amplitude": 3}, guess_rate=0.05, amplitude_spread=0.3)
    observers = {label: replace(same, **changes) for label, changes in zip("12", UNLIKE[trait], strict=True)}
    return Case(f"{name}: same {source} effect, unlike {trait}", observers, design or {}, **options)


COMPARISON_CASES = [
    Case("Conditions: no history bias", dict.fromkeys("12", NONE)),
    *(unlike("response", trait, "Conditions") for trait in UNLIKE),
    unlike("stimulus", "noise", "Conditions"),
    unlike("stimulus", "noise", "Conditions, 4 participants", {"participants": 4}),
    unlike("stimulus", "noise", "Groups of 10", {"between": True, "participants": 10}),
    *(unlike("stimulus", trait, "Transitions", by="transition") for trait in UNLIKE),
    *(unlike("stimulus", trait, "Moderator", moderator=True) for trait in UNLIKE),
]

CENTRAL = CurveObserver(central_tendency=0.4, noise_sd=0.12)
LINE = {"period": "linear", "stimulus_range": (0.5, 2.0)}
LINEAR_CASES = [
    Case("Central tendency", CENTRAL, LINE),
    Case("Central tendency, noise grows with the stimulus", replace(CENTRAL, noise_growth=1), LINE),
    Case("Central tendency, 5 distinct stimuli", CENTRAL, LINE | {"levels": 5}),
    Case("Central tendency, log scale", CENTRAL, LINE | {"log": True}),
    Case("Central tendency, autocorrelated stimuli", CENTRAL, LINE | {"sequence": "positive"}),
    Case("Central tendency, 1 participant", CENTRAL, LINE | {"participants": 1}),
]


def absent_sources(observer):
    if isinstance(observer, HistoryObserver):
        return [source for source in SOURCES[1:] if source != observer.prior]
    return [source for source in SOURCES[1:] if not getattr(observer, f"{source}_amplitude")]


def lag_one(trials):
    """The findings behind `analyze`'s verdict, and their rows of its `effects`."""
    findings = estimate_lag_one(trials, Model())
    effects = stack(estimates(findings.at_lag_one, {("overall", 1): findings.free_curve("overall")}))
    return findings, effects.set_index("source", drop=False)


def published_effects(trials):
    tables = published_tables(trials, 1, np.random.default_rng(0), trim="sd", lean=True)
    return tables["effects"].set_index("source")


def found_by_default(case, trials):
    effects = lag_one(trials)[1]
    wrong = found(effects) & set(absent_sources(case.observer))
    return {
        **{source: effects.p_value[source] < ALPHA for source in SOURCES},
        "verdict names an absent source": bool(wrong),
    }


def found_by_both(case, trials):
    published = published_effects(trials)
    theirs = {f"published: {source}": published.p_value[source] < ALPHA for source in SOURCES[1:]}
    return theirs | found_by_default(case, trials)


def covered(case, trials):
    effects = lag_one(trials)[1]
    truth = {source: getattr(case.observer, f"{source}_amplitude") for source in SOURCES[1:]}
    inside = {s: effects.ci_low[s] <= value <= effects.ci_high[s] for s, value in truth.items()}
    (absent,) = absent_sources(case.observer)
    (present,) = set(truth) - {absent}
    return {
        "mean estimate": effects.amplitude[present],
        "covers it": inside[present],
        "covers the other's zero": inside[absent],
    }


def compared(case, trials):
    tables = hb.analyze(trials, by=case.by)
    rows = tables.moderators if case.moderator else tables.contrasts
    # A response effect shows in the overall one blurred by response noise, so that may truly differ.
    if any(getattr(observer, "response_amplitude", 0) for observer in case.observer.values()):
        rows = rows[rows.source != "overall"]
    return {
        "any row, corrected": (rows.p_value < ALPHA).any(),
        "each row, uncorrected": (rows.p_uncorrected < ALPHA).mean(),
    }


def judged(design, trials):
    findings, effects = lag_one(trials)
    named, outcome = found(effects), {}
    outcome["wrong"] = bool(named & set(design.absent))
    for source, truth in design.truth.items():
        tested = findings.effects[source].test(slope=not trials.space.circular)
        if not np.isnan(tested.p_value[0]):
            outcome |= {
                source: tested.value[0],
                f"covers {source}": tested.ci_low[0] <= truth <= tested.ci_high[0],
            }
        if truth:
            outcome["true source named"] = source in named
    if trials.factors or trials.moderators:
        outcome["false contrast"] = falsely_compared(design, trials)["false contrast"]
    return outcome | {"misfit": effects.misfit["overall"], "no answer": findings.hidden_blocks}


def falsely_compared(design, trials):
    tables = hb.analyze(trials)
    return {
        "false contrast": any(
            (rows.p_value < ALPHA).any() for rows in (tables.contrasts, tables.moderators) if len(rows)
        )
    }


def later_lags(design, trials):
    outcome = {}
    for (source, lag), effect in estimate_lag_one(trials, Model()).ask(list(design.truth)).items():
        tested, name = effect.test(), f"{source} {lag}"
        covers = tested.ci_low[0] <= design.truth[source, lag] <= tested.ci_high[0]
        outcome |= {name: tested.value[0], f"covers {name}": covers}
    return outcome


TABLES = {
    "lasting": (judged, hard_designs.LASTING),
    "drift": (judged, hard_designs.DRIFT),
    "orders": (judged, hard_designs.ORDERS),
    "shapes": (judged, hard_designs.SHAPES),
    "hard-comparisons": (falsely_compared, hard_designs.COMPARISONS),
    "later-lags": (later_lags, hard_designs.LATER_LAGS),
    "labs": (judged, hard_designs.LAB_DESIGNS),
    "sources": (found_by_both, SOURCE_CASES),
    "power": (found_by_both, POWER_CASES),
    "coverage": (covered, COVERAGE_CASES),
    "comparisons": (compared, COMPARISON_CASES),
    "linear": (found_by_default, LINEAR_CASES),
}


def _outcomes(job):
    score, case, indices = job
    return [score(case, case.trials(index)) for index in indices]


def rates(score, case, experiments, workers=1):
    """The mean of each of `score`'s outcomes over simulated experiments."""
    jobs = [(score, case, range(start, min(start + 25, experiments))) for start in range(0, experiments, 25)]
    batches = run_jobs(_outcomes, jobs, case.name, workers)
    return pd.DataFrame([outcome for batch in batches for outcome in batch]).astype(float).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--experiments", type=int, default=500)
    parser.add_argument("--only", default="", help="run just the cases whose names hold this text")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    for table in arguments.tables:
        score, cases = TABLES[table]
        for case in (case for case in cases if arguments.only in case.name):
            means = rates(score, case, arguments.experiments, arguments.workers)
            print(
                f"{case.name}: {', '.join(f'{name} {mean:.3f}' for name, mean in means.items())}", flush=True
            )


if __name__ == "__main__":
    main()
