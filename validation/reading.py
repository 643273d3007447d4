"""How often the checks in read_trials refuse sound data, and how often they catch each fault.

Usage: python validation/reading.py [STUDIES_PER_CASE]
"""

import math
import sys

import numpy as np
import pandas as pd

import historybias as hb

PERIODS = (180, 360, math.pi, math.tau, 1, 24)
SIZES = ((1, 20), (30, 20), (1, 360), (12, 200))


def uniform(rng, shape):
    return rng.random(shape)


def narrow(rng, shape):
    return rng.uniform(-0.1, 0.1, shape)


def half(rng, shape):
    return rng.uniform(0, 0.5, shape)


def twelve(rng, shape):
    return rng.integers(12, size=shape) / 12


def walk(rng, shape):
    return (rng.random((shape[0], 1)) + np.cumsum(rng.normal(0, 0.02, shape), axis=1)) % 1


def blocked(rng, shape):
    return np.repeat(rng.random((shape[0], shape[1] // 10)), 10, axis=1)


def one_list(rng, shape):
    return np.tile(twelve(rng, (1, shape[1])), (shape[0], 1))


def pairs(rng, shape):
    return np.repeat(twelve(rng, (shape[0], shape[1] // 2)), 2, axis=1)


def in_steps(steps, respond):
    """Responses on a scale that has this many steps."""
    return lambda rng, stimulus: np.round(respond(rng, stimulus) * steps) / steps


def half_unanswered(rng, stimulus):
    return np.where(rng.random(stimulus.shape) < 0.5, np.nan, observer()(rng, stimulus))


def fond_of_cardinals(rng, stimulus):
    """Responses near a half of the period snap to it."""
    response = observer(guesses=0.05)(rng, stimulus)
    return np.where(np.abs(response - 0.5) < 0.04, 0.5, response)


def observer(noise=0.05, bias=0.0, slope=1.0, guesses=0.0, reversals=0.0):
    """Responses to stimuli, both as shares of the period or of the range."""

    def respond(rng, stimulus):
        centre = stimulus.mean()
        response = centre + slope * (stimulus - centre) + bias + rng.normal(0, noise, stimulus.shape)
        response += 0.5 * (rng.random(stimulus.shape) < reversals)
        return np.where(rng.random(stimulus.shape) < guesses, rng.random(stimulus.shape), response)

    return respond


CIRCULAR = {
    "usual": (uniform, observer()),
    "very noisy": (uniform, observer(noise=0.2)),
    "30% guesses": (uniform, observer(guesses=0.3)),
    "pure guessing": (uniform, observer(guesses=1)),
    "constant bias of period / 18": (uniform, observer(bias=1 / 18)),
    "15% opposite responses": (uniform, observer(reversals=0.15)),
    "12 stimuli": (twelve, observer()),
    "half the circle": (half, observer(guesses=0.1)),
    "narrow range": (narrow, observer()),
    "narrow range, very noisy": (narrow, observer(noise=0.2)),
    "narrow range, pure guessing": (narrow, observer(guesses=1)),
    "narrow range, slope 0.25": (narrow, observer(slope=0.25, noise=0.01)),
    "narrow range, slope 2": (narrow, observer(slope=2, noise=0.02)),
    "random walk": (walk, observer()),
    "blocked stimuli": (blocked, observer()),
    "one list for all, 180 steps, precise": (one_list, in_steps(180, observer(noise=0.01))),
    "one list for all, 12 steps": (one_list, in_steps(12, observer(guesses=0.1))),
    "each stimulus twice, 36 steps": (pairs, in_steps(36, observer(noise=0.02))),
    "half unanswered": (twelve, half_unanswered),
    "snapping to a cardinal": (uniform, fond_of_cardinals),
}
LINEAR = {
    "usual": (uniform, observer(noise=0.1)),
    "slope 0.15": (uniform, observer(slope=0.15)),
    "constant bias of 0.4 ranges": (uniform, observer(bias=0.4)),
    "very noisy": (uniform, observer(noise=0.6)),
    "30% guesses": (uniform, observer(guesses=0.3)),
    "pure guessing": (uniform, observer(guesses=1)),
    "random walk": (walk, observer(slope=0.9)),
    "a scale that ends too soon": (uniform, lambda rng, x: np.minimum(observer(noise=0.3)(rng, x), 1)),
    "one list for all, 7 steps": (one_list, in_steps(6, observer(slope=0.6, noise=0.1))),
}


def study(rng, case, size, period):
    """A table of a case's trials: in [0, period), or from 0.6 to 1.6 for a linear feature."""
    draw, respond = case
    stimulus = draw(rng, size)
    values = np.stack([stimulus, respond(rng, stimulus)]).reshape(2, -1)
    values = values + 0.6 if period == "linear" else values % 1 * period
    return pd.DataFrame({"who": np.repeat(np.arange(size[0]), size[1]), "s": values[0], "r": values[1]})


def refusal(table, period):
    """Why the table is refused, for any analysis or for want of time order, or an empty string."""
    try:
        return (
            hb.read_trials(table, stimulus="s", response="r", participant="who", period=period).order_fault
            or ""
        )
    except hb.InputError as error:
        return str(error)


def false_refusals(studies, sizes=SIZES):
    """The refusals of sound studies, by case. Sizes and periods take turns."""
    rng, found = np.random.default_rng(0), {}
    for kind, cases, periods in (("circular", CIRCULAR, PERIODS), ("linear", LINEAR, ["linear"])):
        for name, case in cases.items():
            plans = [(sizes[i % len(sizes)], periods[i // len(sizes) % len(periods)]) for i in range(studies)]
            messages = (refusal(study(rng, case, size, period), period) for size, period in plans)
            found[f"{kind}: {name}"] = [message for message in messages if message]
    return found


def in_one(change):
    return lambda table: table.assign(r=table.r.where(table.who > 0, change(table.r)))


def unchanged(table):
    return table


# The true period, the declared one, what is done to the table, and words that the refusal must hold.
FAULTS = {
    "one mirrored": (180, 180, in_one(lambda r: 180 - r), "mirrored"),
    "one offset by 90 of 180": (180, 180, in_one(lambda r: (r + 90) % 180), "offset"),
    "one offset by 90 of 360": (360, 360, in_one(lambda r: (r + 90) % 360), "offset"),
    "one in radians": (180, 180, in_one(np.radians), "radians"),
    "one in degrees": (math.tau, math.tau, in_one(np.degrees), "degrees"),
    "one doubled": (180, 180, in_one(lambda r: 2 * r), "another scale"),
    "one on a slider of 0 to 100": (360, 360, in_one(lambda r: r / 3.6), "another scale"),
    "-1 for no response": (180, 180, lambda t: t.assign(r=t.r.where(t.index % 50 > 0, -1)), "missing=-1"),
    "999 once": (360, 360, lambda t: t.assign(r=t.r.where(t.index != 7, 999)), "missing=999"),
    "180 read as 360": (180, 360, unchanged, "period=180"),
    "360 read as 180": (360, 180, unchanged, "period=360"),
    "pi read as 2pi": (math.pi, math.tau, unchanged, "period=pi"),
    "2pi read as 360": (math.tau, 360, unchanged, "period=2pi"),
    "180 read as pi": (180, math.pi, unchanged, "period=180"),
    "360 read as linear": (360, "linear", unchanged, "period=360"),
    "linear, one mirrored": ("linear", "linear", in_one(lambda r: 2.2 - r), "mirrored"),
    "linear, one in ms": ("linear", "linear", in_one(lambda r: 1000 * r), "another scale"),
    "the error as the response": (180, 180, lambda t: t.assign(r=(t.r - t.s + 90) % 180 - 90), "the error"),
    "dial unmoved on 5%": (180, 180, lambda t: t.assign(r=t.r.where(t.index % 20 > 0, 90)), "missing=90"),
    "40 trials copied": (180, 180, lambda t: pd.concat([t, t[30:70].assign(who=9)]), "same trials"),
    "sorted by stimulus": (180, 180, lambda table: table.sort_values(["who", "s"]), "sorted"),
}


def caught(studies, respond, size=(6, 120)):
    """The share of faulty studies that are refused with the right cause, by fault."""
    rng = np.random.default_rng(1)
    return {
        name: np.mean(
            [
                words in refusal(spoil(study(rng, (uniform, respond), size, true)), declared)
                for _ in range(studies)
            ]
        )
        for name, (true, declared, spoil, words) in FAULTS.items()
    }


def main(studies=1200):
    large = max(studies // 100, 1)
    small, big = false_refusals(studies), false_refusals(large, [(1000, 20), (1000, 100)])
    print(
        f"| Sound data | Refused of {studies} | Refused of {large} with 1,000 participants |\n|---|---|---|"
    )
    for name in small:
        print(f"| {name} | {len(small[name])} | {len(big[name])} |")
    usual, noisy = (caught(studies // 6, who) for who in (observer(), observer(noise=0.1, guesses=0.2)))
    print("\n| Fault | Caught, SD 5% of the period | Caught, SD 10% and 20% guesses |\n|---|---|---|")
    for name in FAULTS:
        print(f"| {name} | {usual[name]:.0%} | {noisy[name]:.0%} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
