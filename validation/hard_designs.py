"""Ordinary experiments that can mislead an analysis of serial dependence, and what is true in each."""

import zlib
from dataclasses import dataclass, field

import numpy as np

import historybias as hb
from validation import lab_designs
from validation.worlds import Circle, Durations, width_of


@dataclass(frozen=True)
class Design:
    """`absent` is what the verdict must not name, and `truth` what intervals should cover at lag 1.

    On a line, truths are slopes.
    """

    name: str
    world: object
    absent: tuple = ()
    truth: dict = field(default_factory=dict)

    def trials(self, index):
        return self.world(np.random.default_rng([zlib.crc32(self.name.encode()), index]))


def only(source, size):
    """The `absent` and `truth` of a world in which one source pulls."""
    other = "response" if source == "stimulus" else "stimulus"
    return (other,), {source: size, other: 0}


NOTHING = ("overall", "stimulus", "response"), {"stimulus": 0, "response": 0}
FADING = tuple(3 * np.exp(-np.arange(25) / 5))
TWO_FADES = tuple(3.5 * np.exp(-np.arange(60) / 1.2) - 0.7 * np.exp(-np.arange(60) / 15))

LASTING = [
    Design(
        "Stimuli pull 4, 3 and 2 deg at lags 1 to 3 (24 by 800)",
        Circle((4, 3, 2), people=24, trials=800),
        *only("stimulus", 4),
    ),
    Design(
        "Responses pull by the same amounts (24 by 800)",
        Circle((), (4, 3, 2), people=24, trials=800),
        *only("response", 4),
    ),
    Design(
        "Durations; the prior is a running mean of the stimuli",
        Durations(running_mean=(0.3, 0.3)),
        *only("stimulus", 0.09),
    ),
    Design(
        "A random walk of 10-deg steps; stimuli pull 3, 1.8, 1.05 and 0.6",
        Circle((3, 1.8, 1.05, 0.6), walk=10),
        ("response",),
        {"overall": 3, "stimulus": 3, "response": 0},
    ),
    Design("Stimuli pull 3 deg, fading with a time constant of 5", Circle(FADING), *only("stimulus", 3)),
    Design(
        "Responses pull 3 deg, fading with a time constant of 5", Circle((), FADING), *only("response", 3)
    ),
    Design("Stimuli attract briefly and repel for long", Circle(TWO_FADES), *only("stimulus", 2.8)),
]
DRIFT = [
    Design("Durations; a quarter of the error variance is 1/f", Durations(pink_share=0.25), *NOTHING),
    Design("The same with a tenth", Durations(pink_share=0.1), *NOTHING),
    Design("A bias of RMS 4 deg wanders with a time constant of 20", Circle(drift=(4, 20)), *NOTHING),
    Design("The same with a time constant of 8", Circle(drift=(4, 8)), *NOTHING),
    Design("The same with a time constant of 5", Circle(drift=(4, 5)), *NOTHING),
    Design("A time constant of 5, and stimuli pull 3 deg", Circle((3,), drift=(4, 5)), *only("stimulus", 3)),
    Design("A random walk of 10-deg steps; a time constant of 20", Circle(drift=(4, 20), walk=10), *NOTHING),
    Design(
        "Half of the stimuli are repeats; a time constant of 30", Circle(drift=(4, 30), repeats=0.5), *NOTHING
    ),
    Design("A time constant of 3", Circle(drift=(4, 3)), *NOTHING),
    Design(
        "A time constant of 5, and responses pull 3 deg", Circle((), (3,), drift=(4, 5)), *only("response", 3)
    ),
    Design(
        "Durations; an offset wanders over 8 trials, and the stimulus's slope is 0.1",
        Durations(stimulus=0.1, drift=(0.06, 8)),
        *only("stimulus", 0.1),
    ),
    Design(
        "Durations; a quarter is 1/f, and the response's slope is 0.12",
        Durations(0.12, pink_share=0.25),
        *only("response", 0.12),
    ),
]
ORDERS = [
    Design(
        "All 30 people see 200 items in one order, each with its own error",
        Circle(people=30, trials=200, noise=5, items=4),
        *NOTHING,
    ),
    Design("Two ranges alternate in named blocks of 10", Durations(ranges=10), *NOTHING),
    Design("The same in named blocks of 20", Durations(ranges=20), *NOTHING),
    Design("The same in blocks of 10 that are not named", Durations(ranges=10, named=False), NOTHING[0]),
    Design("The same in blocks of 20 that are not named", Durations(ranges=20, named=False), NOTHING[0]),
    Design("500 people by 25 trials", Circle(people=500, trials=25), *NOTHING),
    Design("A random walk of 10-deg steps, with no pull", Circle(walk=10), *NOTHING),
    Design("One person, 60 trials", Circle(people=1, trials=60), *NOTHING),
]
SHAPES = [
    *(
        Design(
            f"Stimuli pull 1.5 deg, peaking at {peak} deg of 360; noise 4",
            Circle((1.5,), period=360, noise=4, width=width_of(peak, 360)),
            ("response",),
            {"overall": 1.5},
        )
        for peak in (3.6, 4, 6, 9)
    ),
    Design(
        "Stimuli pull 5 deg, with noise of only 2",
        Circle((5,), noise=2),
        ("response",),
        {"overall": 5, "stimulus": 5},
    ),
    Design(
        "Attraction of 1 deg near, and repulsion of 3 far", Circle((1.2,), width=4, far_lobe=3), ("response",)
    ),
    *(
        Design(
            f"Stimuli pull 3 deg, peaking at {peak} deg of 180",
            Circle((3,), width=width_of(peak, 180)),
            ("response",),
            {"overall": 3, "stimulus": 3},
        )
        for peak in (1.8, 57, 60)
    ),
]
COMPARISONS = [
    Design(
        "Two groups of 20 with 1/f errors, who differ only in white noise",
        Durations(pink_share=0.25, people=40, group_noise=(0.08, 0.2)),
    ),
    Design("A constant pull; confidence tracks the absolute error", Circle((), (4,), confidence="error")),
    Design("A constant pull; confidence tracks only precision", Circle((4,), confidence="precision")),
    Design(
        "Two conditions of one height, with widths of 6 and 2",
        Circle((3,), conditions={"a": (6, 1), "b": (2, 1)}),
    ),
    Design("The same with widths of 8 and 1", Circle((3,), conditions={"a": (8, 1), "b": (1, 1)})),
]

LAB_DESIGNS = [Design(name, world, absent, truth) for name, world, absent, truth, _ in lab_designs.WORLDS]

# Each truth is under its source and lag.
LATER_LAGS = [
    Design(
        f"Stimuli attract briefly and repel for long ({people} by 800)",
        Circle(TWO_FADES, people=people, trials=800),
        truth={
            (source, lag): TWO_FADES[lag - 1] * (source != "response")
            for lag in lags
            for source in NOTHING[0]
        },
    )
    for people, lags in [(24, (2, 5, 20)), (400, (5, 20))]
] + [
    Design(
        "The paper's response-prior observer, which acts at lag 1 only",
        lambda rng: hb.simulate(hb.HistoryObserver("response"), 20, 360, seed=int(rng.integers(2**32))),
        truth={(source, 2): 0 for source in NOTHING[0]},
    )
]
