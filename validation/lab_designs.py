"""Designs that perception labs run, simulated without the package's own observers.

Each world takes a NumPy Generator and returns Trials. Arrays are participants by trials. A true amplitude
is the population's mean peak height on trials that were not lapses.
"""

import numpy as np
import pandas as pd

import historybias as hb

SHAPE = (16, 240)


def _wrap(x, period):
    return x if period == "linear" else (x + period / 2) % period - period / 2


def _curve(distance, period, kappa=2.0):
    """The derivative of a von Mises, with a peak of 1."""
    angle = 2 * np.pi * distance / period
    cosine = (np.sqrt(1 + 4 * kappa**2) - 1) / (2 * kappa)
    return np.sin(angle) * np.exp(kappa * (np.cos(angle) - cosine)) / np.sqrt(1 - cosine**2)


def _people(rng, mean, sd, n=SHAPE[0]):
    return rng.normal(mean, sd, (n, 1))


def _noise(rng, sd, shape=SHAPE):
    return rng.normal(0, sd, shape) * rng.lognormal(0, 0.25, (shape[0], 1))


def _cardinal(rng, stimulus, size=4.0):
    return _people(rng, size, size / 3, len(stimulus)) * np.sin(np.radians(4 * stimulus))


def _shuffled_sets(rng, values, shape=SHAPE):
    """Every value once, in a new order, again and again."""
    sets = np.tile(values, (shape[0], -(-shape[1] // len(values)), 1))
    return rng.permuted(sets, axis=2).reshape(shape[0], -1)[:, : shape[1]].astype(float)


def _respond(rng, stimulus, error, period, *, by_stimulus=0.0, by_response=0.0, kappa=2.0, step=0.0):
    """Reports on a circle, with pulls, up to 6% of lapses, and rounding to `step`."""
    shape = stimulus.shape
    by_stimulus, by_response = np.broadcast_to(by_stimulus, shape), np.broadcast_to(by_response, shape)
    lapse = rng.random(shape) < rng.uniform(0, 0.06, (shape[0], 1))
    guess = rng.uniform(0, period, shape)
    response = stimulus + error
    for t in range(shape[1]):
        now = response[:, t]
        if t:
            now = now + by_stimulus[:, t] * _curve(stimulus[:, t - 1] - stimulus[:, t], period, kappa)
            now = now + by_response[:, t] * _curve(response[:, t - 1] - stimulus[:, t], period, kappa)
        now = np.where(lapse[:, t], guess[:, t], now)
        response[:, t] = (np.round(now / step) * step if step else now) % period
    return response


def _read(stimulus, response, period, *, block=60, keep=None, log=False, **roles):
    shape = stimulus.shape
    person, trial = np.indices(shape)
    columns = {"participant": person, "block": trial // block, "stimulus": stimulus, "response": response}
    options = {name: name for name in columns}
    for role, (name, values) in roles.items():
        columns[name], options[role] = np.broadcast_to(values, shape), name
    frame = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
    return hb.read_trials(frame if keep is None else frame[keep.ravel()], period=period, log=log, **options)


def _categories(rng, hue):
    """A pull toward the centre of the nearest of seven colour categories, which differ between people."""
    centres = np.array([10, 50, 90, 150, 220, 280, 325]) + rng.normal(0, 8, (len(hue), 1, 7))
    distance = _wrap(centres - hue[..., None], 360)
    nearest = np.abs(distance + rng.normal(0, 4, distance.shape)).argmin(axis=2)
    return 0.45 * np.take_along_axis(distance, nearest[..., None], axis=2)[..., 0]


def dial_start(rng):
    s, start = rng.uniform(0, 180, (2, *SHAPE))
    error = _noise(rng, 8) + _cardinal(rng, s) + _people(rng, 0.06, 0.03) * _wrap(start - s, 180)
    return _read(s, _respond(rng, s, error, 180), 180)


def eight_buttons(rng):
    s = rng.uniform(0, 360, SHAPE)
    r = _respond(rng, s, _noise(rng, 10), 360, by_stimulus=_people(rng, 4, 1.5), step=45)
    return _read(s, r, 360)


def colour_sets(rng):
    s = _shuffled_sets(rng, np.arange(24) * 15)
    return _read(s, _respond(rng, s, _noise(rng, 10) + _categories(rng, s), 360), 360, block=48)


def colour_repeats(rng):
    s = rng.uniform(0, 360, SHAPE)
    for t in range(1, SHAPE[1]):
        s[:, t] = np.where(rng.random(SHAPE[0]) < 0.3, s[:, t - 1], s[:, t])
    return _read(s, _respond(rng, s, _noise(rng, 8) + _categories(rng, s), 360), 360)


def motion_reversals(rng):
    s = rng.uniform(0, 360, SHAPE)
    error = _noise(rng, 12) + 180 * (rng.random(SHAPE) < rng.uniform(0.03, 0.25, (SHAPE[0], 1)))
    return _read(s, _respond(rng, s, error, 360, by_response=_people(rng, 4, 1.5)), 360)


def numerosity(rng):
    s = rng.integers(8, 65, SHAPE).astype(float)
    r = 20 * (s / 20) ** _people(rng, 0.75, 0.1) * np.exp(_people(rng, 0, 0.15) + _noise(rng, 0.16))
    return _read(s, np.where(r > 20, 5 * np.round(r / 5), np.round(r)), "linear")


def numerosity_stimulus(rng):
    s = rng.integers(8, 65, SHAPE).astype(float)
    seen = s * (np.roll(s, 1, axis=1) / s) ** _people(rng, 0.08, 0.03)
    r = 20 * (seen / 20) ** _people(rng, 0.75, 0.1) * np.exp(_people(rng, 0, 0.15) + _noise(rng, 0.16))
    return _read(s, np.round(r), "linear")


def face_ratings(rng):
    norms = rng.normal(4, 1.1, 40).clip(1.2, 6.8)
    face = _shuffled_sets(rng, np.arange(40)).astype(int)
    taste = np.take_along_axis(rng.normal(0, 0.9, (SHAPE[0], 40)), face, axis=1)
    r = 4 + _people(rng, 1, 0.25) * (norms[face] - 4) + _people(rng, 0, 0.6) + taste + _noise(rng, 0.5)
    return _read(norms[face], np.round(r).clip(1, 7), "linear", block=40)


def slider_response(rng):
    s = rng.uniform(0, 100, SHAPE)
    r = 50 + _people(rng, 1, 0.2) * (s - 50) + _noise(rng, 12)
    weight = _people(rng, 0.12, 0.04)[:, 0]
    for t in range(1, SHAPE[1]):
        r[:, t] += weight * (r[:, t - 1].clip(0, 100) - r[:, t])
    return _read(s, np.round(r).clip(0, 100), "linear")


def duration_sets(rng):
    s = _shuffled_sets(rng, np.array([500, 650, 800, 950, 1100]))
    r = (800 + _people(rng, 0.7, 0.15) * (s - 800)) * np.exp(_noise(rng, 0.12) + _people(rng, 0, 0.08))
    return _read(s, r, "linear")


def session_offsets(rng):
    s = rng.uniform(0, 180, SHAPE)
    offset = np.repeat(rng.normal(0, 3, (SHAPE[0], 12)), 20, axis=1)
    return _read(s, _respond(rng, s, _noise(rng, 8) + offset, 180), 180, block=20)


def learning(rng):
    s = rng.uniform(0, 180, SHAPE)
    trial = np.arange(SHAPE[1])
    early = np.exp(-trial / 60)
    error = (_noise(rng, 6) + _cardinal(rng, s)) * (1 + 1.5 * early)
    r = _respond(rng, s, error, 180, by_response=_people(rng, 2, 0.7))
    return _read(s, r, 180, moderator=("time_on_task", trial))


def no_response_required(rng):
    s = rng.uniform(0, 180, SHAPE)
    r = _respond(rng, s, _noise(rng, 8) + _cardinal(rng, s), 180, by_stimulus=_people(rng, -2, 0.7))
    r[_shuffled_sets(rng, np.arange(3)) == 0] = np.nan
    return _read(s, r, 180)


def restricted_headings(rng):
    s = rng.uniform(-35, 35, SHAPE)
    error = _noise(rng, 5) - _people(rng, 0.3, 0.12) * s + 3 * np.tanh(s / 4)
    return _read(s % 360, (s + error) % 360, 360)


def restricted_stimulus(rng):
    s = rng.uniform(15, 75, SHAPE)
    error = _noise(rng, 6) - _people(rng, 0.25, 0.1) * (s - 45)
    return _read(s, _respond(rng, s, error, 180, by_stimulus=_people(rng, 2, 0.7)), 180)


def three_observers(rng):
    s = rng.uniform(0, 180, (3, 900))
    error = _noise(rng, 7, s.shape) + _cardinal(rng, s)
    return _read(s, _respond(rng, s, error, 180, by_response=_people(rng, 2.5, 1, 3)), 180, block=100)


def unequal_counts(rng):
    s = rng.uniform(0, 180, (12, 1000))
    keep = np.arange(1000) < rng.permutation([1000, 1000, 300, 200, 150, *[100] * 4, 60, 60, 40])[:, None]
    error = _noise(rng, 8, s.shape) + _cardinal(rng, s)
    return _read(s, _respond(rng, s, error, 180, by_stimulus=_people(rng, 2, 1.2, 12)), 180, keep=keep)


def two_items(rng):
    s = rng.uniform(0, 180, SHAPE)
    other = (s + rng.choice([-60, -40, -20, 20, 40, 60], SHAPE)) % 180
    reported = np.where(rng.random(SHAPE) < rng.uniform(0.03, 0.2, (SHAPE[0], 1)), other, s)
    error = _wrap(reported - s, 180) + _noise(rng, 8) + _cardinal(rng, reported)
    return _read(s, _respond(rng, s, error, 180), 180)


def ignored_flanker(rng):
    s = rng.uniform(0, 180, SHAPE)
    r = _respond(rng, s, _noise(rng, 7) + _cardinal(rng, s, 6), 180, by_response=_people(rng, 2, 0.7))
    return _read(s, r, 180, inducer=("flanker", rng.choice([0.0, 90.0], SHAPE)))


def alternating_sides(rng):
    s = rng.uniform(0, 180, SHAPE)
    side = np.arange(SHAPE[1]) % 2
    error = _noise(rng, 8) + (2 * side - 1) * _people(rng, 0, 2)
    return _read(s, _respond(rng, s, error, 180), 180, condition=("side", side))


def balanced_locations(rng):
    s = rng.uniform(0, 180, SHAPE)
    location = _shuffled_sets(rng, np.arange(4)).astype(int)
    error = _noise(rng, 7) + np.take_along_axis(rng.normal(0, 3, (SHAPE[0], 4)), location, axis=1)
    return _read(s, _respond(rng, s, error, 180), 180, condition=("location", location))


def blocked_contrast(rng):
    s = rng.uniform(0, 180, SHAPE)
    faint = (np.arange(SHAPE[1]) // 60 + np.arange(SHAPE[0])[:, None]) % 2
    error = _noise(rng, 5) * (1 + faint) + _cardinal(rng, s, 2) * (1 + 4 * faint)
    r = _respond(rng, s, error, 180, by_stimulus=_people(rng, 2, 0.7))
    return _read(s, r, 180, condition=("faint", faint))


def interleaved_modalities(rng):
    s = rng.uniform(400, 1200, SHAPE)
    visual = _shuffled_sets(rng, np.array([0, 0, 1, 1])).astype(int)
    mean = 800 + (_people(rng, 0.85, 0.08) - 0.3 * visual) * (s - 800) - _people(rng, 90, 30) * visual
    return _read(s, mean * np.exp(_noise(rng, 0.1)), "linear", condition=("visual", visual))


def serial_reproduction(rng):
    s = rng.uniform(0, 180, SHAPE)
    size, noise = _people(rng, 4, 1.3)[:, 0], _noise(rng, 8)
    r = np.empty(SHAPE)
    for t in range(SHAPE[1]):
        if t:
            s[:, t] = (r[:, t - 1] + rng.choice([-45, -30, -15, 15, 30, 45], SHAPE[0])) % 180
        r[:, t] = (s[:, t] + size * np.sin(np.radians(4 * s[:, t])) + noise[:, t]) % 180
    return _read(s, r, 180)


def varied_tuning(rng):
    s = rng.uniform(0, 180, SHAPE)
    kappa = rng.lognormal(np.log(2.5), 0.8, SHAPE[0])
    error = _noise(rng, 8) + _cardinal(rng, s)
    return _read(s, _respond(rng, s, error, 180, by_response=_people(rng, 4, 1.5), kappa=kappa), 180)


def age_groups(rng):
    s = rng.uniform(0, 180, (20, 200))
    older = (np.arange(20)[:, None] < 5).astype(int)
    error = (_noise(rng, 6, s.shape) + _cardinal(rng, s, 3)) * (1 + 1.2 * older)
    pull = 2 + _people(rng, 0, 0.6, 20) * (1 + 1.5 * older)
    return _read(s, _respond(rng, s, error, 180, by_response=pull), 180, block=50, condition=("older", older))


NONE = ("overall", "stimulus", "response")
ZERO = dict.fromkeys(NONE, 0.0)


def _only(source, amplitude=None):
    """The absent names and true amplitudes of a world with one source."""
    other = "response" if source == "stimulus" else "stimulus"
    return (other,), {other: 0.0} if amplitude is None else {other: 0.0, source: amplitude}


# Name, function, absent names, true lag-1 amplitudes, whether errors drift.
# No world has a true contrast between conditions, trend with a moderator or pull by a named inducer.
WORLDS = [
    ("Reports lean toward a random dial start", dial_start, NONE, ZERO, False),
    ("Eight response buttons, stimulus pull", eight_buttons, *_only("stimulus", 4.0), False),
    ("Colour categories, 24 hues in shuffled sets", colour_sets, NONE, ZERO, False),
    ("Colour categories, 30% exact repeats", colour_repeats, NONE, ZERO, False),
    ("Motion reversals, response pull", motion_reversals, *_only("response", 4.0), False),
    ("Compressed numerosity, rounded to fives", numerosity, NONE, ZERO, False),
    ("Numerosity on a raw scale, stimulus pull", numerosity_stimulus, *_only("stimulus"), False),
    ("Seven-point face ratings with personal taste", face_ratings, NONE, ZERO, False),
    ("Bounded slider, response pull", slider_response, *_only("response"), False),
    ("Five durations in shuffled sets", duration_sets, NONE, ZERO, False),
    ("A new offset in each run of 20 trials", session_offsets, NONE, ZERO, True),
    ("Learning shrinks errors, constant response pull", learning, *_only("response", 2.0), False),
    ("No report on a third of trials, repulsion", no_response_required, *_only("stimulus", -2.0), False),
    ("Headings within 35 degrees of straight ahead", restricted_headings, NONE, ZERO, False),
    ("Orientations from 15 to 75, stimulus pull", restricted_stimulus, *_only("stimulus", 2.0), False),
    ("Three observers, response pull", three_observers, *_only("response", 2.5), False),
    ("40 to 1,000 trials each, stimulus pull", unequal_counts, *_only("stimulus", 2.0), False),
    ("Two items with swaps", two_items, NONE, ZERO, False),
    ("An ignored cardinal flanker, response pull", ignored_flanker, *_only("response", 2.0), False),
    ("Alternating sides, each with its own offset", alternating_sides, NONE, ZERO, False),
    ("Four locations in shuffled sets, each with an offset", balanced_locations, NONE, ZERO, False),
    ("Cardinal bias differs by block, stimulus pull", blocked_contrast, *_only("stimulus", 2.0), False),
    ("Heard and seen durations in shuffled sets", interleaved_modalities, NONE, ZERO, False),
    ("Each stimulus is a step from the last response", serial_reproduction, NONE, ZERO, False),
    ("Tuning differs between people, response pull", varied_tuning, *_only("response"), False),
    ("5 older and 15 younger people, equal response pull", age_groups, *_only("response", 2.0), False),
]
