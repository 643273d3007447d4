"""The level of the tests, and the coverage of the intervals, that `analyze` and `pool` add for papers.

python -m validation.paper [describing] [planned] [lags] [pooling] [--share 1] [--workers N]
"""

import argparse
import re
import zlib
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import historybias as hb
from historybias.common.parallel import run_jobs
from validation.worlds import Circle, Durations, curve, earlier, read, wrap

LEVEL, COVERAGE = "level", "coverage"


@dataclass(frozen=True)
class Crossed:
    """People who report an orientation under three crossed conditions, `a`, `b` and `c`, after a `delay`.

    The previous stimulus pulls by `pull` degrees, and more in some cells. Noise is alike at all distances.
    """

    people: int = 20
    trials: int = 360
    factors: str = "abc"
    moderated: bool = True
    assigned: bool = True  # Whether the analysis is told that the delay was assigned.
    pull: float = 2
    three_way: float = 0  # How much more the pull is where all three are 1.
    trend: float = 0  # Its change for each unit of delay.
    trend_in_a: float = 0  # What that gains where a is 1.
    delay_in_a: float = 0  # How much longer the delay is there.
    noise_in_a: float = 1  # The factor on the noise there.
    spread: float = 0.7  # The SD between people of the pull, and of its change with a.
    tails: float = np.inf  # The noise's degrees of freedom.

    def __call__(self, rng):
        shape = (self.people, self.trials)
        stimuli, (a, b, c) = rng.uniform(0, 180, shape), rng.integers(2, size=(3, *shape))
        delay = rng.uniform(-1, 1, shape) * (1 + a * self.delay_in_a) + (a - 0.5) * self.delay_in_a
        own = rng.normal(0, self.spread, (2, self.people, 1))
        pull = self.pull + own[0] + own[1] * a + self.three_way * a * b * c
        pull += (self.trend + self.trend_in_a * a) * delay
        noise = rng.standard_t(min(self.tails, 1e6), shape) * 8 * self.noise_in_a**a
        errors = noise + 4 * np.sin(np.radians(4 * stimuli))
        errors += np.nan_to_num(pull * curve(wrap(earlier(stimuli, 1) - stimuli, 180), 180, 3))
        errors += np.where(rng.random(shape) < 0.05, rng.uniform(0, 180, shape), 0)
        options = {"condition": list(self.factors)} | ({"moderator": "delay"} if self.moderated else {})
        return read(
            stimuli, (stimuli + errors) % 180, 180, {"a": a, "b": b, "c": c, "delay": delay}, **options
        )


def covers(table, truth, prefix=""):
    return np.mean((table[f"{prefix}ci_low"] <= truth) & (truth <= table[f"{prefix}ci_high"]))


def describing(world, rng):
    result = hb.analyze(world(rng), seed=0)
    yield "Scatter: any of the three differences", LEVEL, (result.scatter_tests.p_value < 0.05).any()
    if np.isfinite(world.tails):
        return
    yield "Scatter: each range's SD", COVERAGE, covers(result.scatter, 8)
    yield "Scatter: each participant's", COVERAGE, covers(result.participant_scatter, 8)
    mean_height = curve(np.linspace(0, 45, 1000), 180, 3).mean()
    free = result.model_free.query("against == 'stimulus' and factor == 'a'")
    yield "Model-free bias: a difference", LEVEL, free.p_value.iloc[2] < 0.05
    yield "Model-free bias: each level's", COVERAGE, covers(free[:2], 2 * mean_height)
    if not world.spread:
        people = result.participant_model_free.query("against == 'stimulus'")
        yield "Model-free bias: each participant's", COVERAGE, covers(people, 2 * mean_height)
        people = result.participant_conditions.query("source == 'overall'")
        yield "Each participant's amplitude in each condition", COVERAGE, covers(people, 2)
    curves = result.effect_curves.query("source == 'overall' and factor == 'a' and 0 < abs(distance) < 89")
    smoothed = curve(curves.distance.to_numpy()[:, None] + np.linspace(-6, 6, 25), 180, 3).mean(axis=1)
    truth = curves.assign(truth=2 * smoothed * ~curves.is_difference)
    for name, rows in {"each level's": ~truth.is_difference, "a difference's": truth.is_difference}.items():
        yield f"Curves, whole and folded: {name} band", COVERAGE, covers(truth[rows], truth.truth[rows])


def describing_a_line(world, rng):
    result = hb.analyze(world(rng), seed=0)
    yield "Scatter: any of the three differences", LEVEL, (result.scatter_tests.p_value < 0.05).any()
    yield "Scatter: each range's SD", COVERAGE, covers(result.scatter, world.noise)
    yield "Model-free bias against the stimulus", LEVEL, result.model_free.p_value[0] < 0.05
    yield (
        "Model-free bias: each participant's",
        COVERAGE,
        covers(result.participant_model_free.query("against == 'stimulus'"), 0),
    )
    yield (
        "The folded curve's band",
        COVERAGE,
        covers(
            result.effect_curves.query("source == 'overall' and folded and distance > 0.1").dropna(
                subset="ci_low"
            ),
            0,
        ),
    )


def planned(world, rng, truths):
    """`truths` holds the true value of each comparison. Where all are zero, it gives the tests' levels."""
    found = hb.analyze(
        world(rng), compare=list(truths), assigned=["delay"] * (world.moderated and world.assigned)
    )
    if any(truths.values()):
        yield "; ".join(truths), COVERAGE, covers(found.planned, np.array(list(truths.values()))) == 1
        return
    yield "Any of the planned tests", LEVEL, (found.planned.p_value < 0.05).any()
    for row in found.planned.itertuples():
        yield f"{row.comparison}, alone", LEVEL, row.p_uncorrected < 0.05
    if not world.trend:  # With a trend, conditions that differ in delay do differ in their pull.
        yield "Any unplanned contrast", LEVEL, (found.contrasts.p_value < 0.05).any()


def lags(world, rng, count=20):
    pulls = np.append(getattr(world, "stimulus", ()), np.zeros(count))
    result = hb.analyze(world(rng), lags=count, compare="overall: lag[5 to 20]", seed=0)
    bins = result.lag_bins.query("first_lag > 1")
    if not pulls[1:].any():
        yield "The verdict names an older pull", LEVEL, (bins.p_value < 0.05).any()
        yield "overall: lag[5 to 20]", LEVEL, result.planned.p_value[0] < 0.05
        return
    yield (
        "The verdict names an older response",
        LEVEL,
        (bins.query("source == 'response'").p_value < 0.05).any(),
    )
    truth = [
        pulls[row.first_lag - 1 : row.last_lag].mean() * (row.source != "response")
        for row in bins.itertuples()
    ]
    yield "Every bin at once", COVERAGE, covers(bins, np.array(truth)) == 1
    yield "overall: lag[5 to 20]", COVERAGE, covers(result.planned, pulls[4:20].mean())
    for fade in result.fades.query("source == 'overall'").to_dict("records"):
        amplitude, time_constant = world.fades.get(fade["direction"], (0, np.nan))
        yield f"The {fade['direction']}'s amplitude", COVERAGE, covers(fade, amplitude)
        yield (
            f"The {fade['direction']}'s time constant",
            COVERAGE,
            covers(fade, time_constant, "time_constant_"),
        )


@dataclass(frozen=True)
class Fading:
    """The previous stimuli pull by a sum of fades, each an amplitude and a time constant."""

    fades: dict
    people: int = 20
    trials: int = 360

    @property
    def stimulus(self):
        return sum(size * np.exp(-np.arange(80) / time) for size, time in self.fades.values())

    def __call__(self, rng):
        return Circle(tuple(self.stimulus), people=self.people, trials=self.trials)(rng)


def pooling(world, rng):
    """`world` is the mean pull and its SD between five small studies, of which one has another period."""
    mean, spread = world
    results = []
    for people, period in zip((6, 8, 10, 14, 8), (180, 180, 180, 180, 360), strict=True):
        scale = period / 180
        study = Circle((rng.normal(mean, spread) * scale,), people=people, trials=150, period=period)
        results.append(hb.analyze(replace(study, noise=8 * scale)(rng), seed=0))
    pooled = hb.pool(results)
    yield "The overall mean", COVERAGE, covers(pooled.effects[:1], mean)
    yield (
        "The verdict names the response",
        LEVEL,
        any(f"{way} the previous response" in pooled.verdict for way in ("toward", "from")),
    )
    yield "Each difference in scatter", LEVEL, (pooled.scatter_tests.p_value < 0.05).mean()
    if not spread:
        yield "The studies differ", LEVEL, pooled.effects.p_heterogeneity[0] < 0.05


TWO, THREE = Crossed(factors="a", moderated=False), Crossed(trials=720, moderated=False)
TIMED = Crossed(factors="a", delay_in_a=1, noise_in_a=1.4)
MAIN = [f"{source}: a[1 - 0]" for source in ("overall", "stimulus", "response")]
THREE_WAY, TRENDS = "overall: a[1 - 0] x b[1 - 0] x c[1 - 0]", "overall: a[1 - 0] x delay"
BOTH = {"attraction": (3.5, 1.2), "repulsion": (-0.7, 15)}
# Each case: its name, what is measured, the world, and the number of experiments.
CASES = {
    "describing": [
        ("Two like conditions, 5% guesses", describing, TWO, 300),
        ("4 participants who are alike", describing, replace(TWO, people=4, spread=0), 400),
        (
            "Heavy-tailed noise, 100 people by 60 trials",
            describing,
            replace(TWO, people=100, trials=60, tails=4),
            200,
        ),
        ("Durations with no history", describing_a_line, Durations(), 300),
        ("Durations with no history, 3 participants", describing_a_line, Durations(people=3), 400),
    ],
    "planned": [
        (
            "Two conditions, no pull at all",
            partial(planned, truths=dict.fromkeys(MAIN, 0)),
            replace(TWO, pull=0, spread=0),
            420,
        ),
        (
            "Two conditions, one pull of 1 deg",
            partial(planned, truths=dict.fromkeys(MAIN, 0)),
            replace(TWO, pull=1, spread=0.3),
            420,
        ),
        (
            "Three factors, no differences, 720 trials",
            partial(planned, truths=dict.fromkeys([*MAIN, THREE_WAY], 0)),
            THREE,
            300,
        ),
        (
            "A three-way term of 3 deg, 720 trials",
            partial(planned, truths={THREE_WAY: 3}),
            replace(THREE, three_way=3),
            200,
        ),
        (
            "One trend of 1 in both conditions; one has longer delays and more noise",
            partial(planned, truths={TRENDS: 0}),
            replace(TIMED, trend=1, assigned=False),
            300,
        ),
        (
            "The same, with trends of 0 and 1.5",
            partial(planned, truths={TRENDS: 1.5}),
            replace(TIMED, trend_in_a=1.5),
            300,
        ),
    ],
    "lags": [
        ("A pull at lag 1 only", lags, Circle((3,)), 200),
        ("The same, 4 participants", lags, Circle((3,), people=4), 300),
        ("Durations with 1/f errors and no history", lags, Durations(pink_share=0.25), 150),
        ("3 deg that fades over 5 trials", lags, Fading({"attraction": (3, 5)}), 150),
        (
            "3.5 deg fading over 1.2 trials, and -0.7 over 15; 40 lags",
            partial(lags, count=40),
            Fading(BOTH),
            200,
        ),
    ],
    "pooling": [
        ("Five studies with one pull of 3 deg", pooling, (3, 0), 250),
        ("Five whose pulls have an SD of 1.5 deg", pooling, (3, 1.5), 250),
    ],
}


def experiment(job):
    name, measure, world, index = job
    return list(measure(world, np.random.default_rng([zlib.crc32(name.encode()), index])))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(CASES))
    parser.add_argument("--share", type=float, default=1, help="Of each case's experiments.")
    parser.add_argument("--only", default="", help="A pattern for the names of the cases to run.")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    print("| Truth | Test or interval | Experiments | Rejects, % | Covers, % |\n|---|---|--:|--:|--:|")
    for name, measure, world, count in (case for table in options.tables for case in CASES[table]):
        if not re.search(options.only, name):
            continue
        jobs, outcomes = (
            [(name, measure, world, index) for index in range(round(count * options.share))],
            defaultdict(list),
        )
        for rows in run_jobs(experiment, jobs, name, options.workers):
            for what, kind, outcome in rows:
                outcomes[what, kind].append(outcome)
        for place, ((what, kind), values) in enumerate(outcomes.items()):
            cells = [f"{100 * np.mean(values):.1f}" * (kind == column) for column in (LEVEL, COVERAGE)]
            print(f"| {name * (place == 0)} | {what} | {len(values)} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
