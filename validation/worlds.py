"""Simulated experiments for the hard designs. They are written apart from the product's own observers."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

import historybias as hb


def wrap(values, period):
    return (values + period / 2) % period - period / 2


def curve(distance, period, width):
    """The derivative of a von Mises, with a peak of 1."""
    x = 2 * np.pi * distance / period
    peak = np.arccos(2 * width / (np.sqrt(1 + 4 * width**2) + 1))
    return np.sin(x) / np.sin(peak) * np.exp(width * (np.cos(x) - np.cos(peak)))


def width_of(peak, period):
    x = 2 * np.pi * peak / period
    return np.cos(x) / np.sin(x) ** 2


def pink(rng, shape):
    """Noise with a 1/f spectrum and a variance of 1."""
    frequencies = np.fft.rfftfreq(shape[-1])
    spectrum = np.fft.rfft(rng.normal(size=shape)) * np.append(0, frequencies[1:] ** -0.5)
    noise = np.fft.irfft(spectrum, shape[-1])
    return noise / noise.std()


def wandering(rng, shape, time_constant):
    """A first-order autoregression along the last axis, with a variance of 1."""
    from scipy.signal import lfilter

    keep = np.exp(-1 / time_constant)
    steps = rng.normal(size=shape) * np.sqrt(1 - keep**2)
    steps[..., 0] = rng.normal(size=shape[:-1])
    return lfilter([1], [1, -keep], steps)


def earlier(values, lag):
    return np.pad(values[:, :-lag], ((0, 0), (lag, 0)), constant_values=np.nan)


def read(stimuli, responses, period, columns=None, **options):
    table = {"who": np.arange(len(stimuli))[:, None], "s": stimuli, "r": responses, **(columns or {})}
    table = pd.DataFrame({name: np.broadcast_to(v, stimuli.shape).ravel() for name, v in table.items()})
    return hb.read_trials(table, stimulus="s", response="r", participant="who", period=period, **options)


@dataclass(frozen=True)
class Circle:
    """People who report an angle. `stimulus` and `response` hold the pull at lags 1, 2 and so on."""

    stimulus: tuple = ()
    response: tuple = ()
    people: int = 20
    trials: int = 360
    period: float = 180
    width: float = 3
    noise: float = 8
    cardinal: float = 4
    personal: float = 2
    guesses: float = 0.03
    walk: float = 0  # The SD of the stimuli's steps, or 0 for independent stimuli.
    repeats: float = 0  # The chance that a stimulus, of 12, is the previous one again by design.
    drift: tuple = ()  # The RMS and time constant of a stimulus-specific bias that wanders.
    items: float = 0  # The SD of each stimulus's own error, when everyone sees one order.
    far_lobe: float = 0  # Repulsion from the previous stimulus that peaks at 0.39 of the period.
    conditions: dict = field(default_factory=dict)  # Each one's width and the factor on its pull.
    confidence: str = ""  # Whether a moderator tracks the "error" or only the "precision".

    def __call__(self, rng):
        shape, period = (self.people, self.trials), self.period
        stimuli = rng.uniform(0, period, shape)
        if self.walk:
            stimuli = (stimuli[:, :1] + np.cumsum(rng.normal(0, self.walk, shape), axis=1)) % period
        if self.repeats:
            fresh = np.where(rng.random(shape) < self.repeats, 0, np.arange(self.trials))
            levels = np.floor(stimuli * 12 / period) * period / 12
            stimuli = np.take_along_axis(levels, np.maximum.accumulate(fresh, axis=1), axis=1)
        if self.items:
            stimuli[:] = stimuli[0]
        x = 2 * np.pi * stimuli / period
        precision = rng.normal(size=shape) * (self.confidence == "precision")
        errors = rng.normal(0, self.noise * np.exp(-0.25 * precision)) + rng.normal(
            0, self.items, self.trials
        )
        errors += self.cardinal * np.sin(x * period / 90)
        waves = np.array([wave(k * x) for k in (1, 2, 3) for wave in (np.sin, np.cos)]) / np.sqrt(3)
        errors += self.personal * (waves * rng.normal(size=(6, self.people, 1))).sum(axis=0)
        if self.drift:
            errors += self.drift[0] * (waves * wandering(rng, waves.shape, self.drift[1])).sum(axis=0)
        columns, options, width, factor = {}, {}, np.full(shape, float(self.width)), np.ones(shape)
        if self.conditions:
            level = rng.integers(len(self.conditions), size=shape)
            width, factor = np.array(list(self.conditions.values()), dtype=float).T[:, level]
            columns["condition"], options["condition"] = np.array(list(self.conditions))[level], "condition"
        for lag, size in enumerate(self.stimulus, 1):
            own_width = width if self.conditions else self.width
            errors += np.nan_to_num(size * factor * curve(earlier(stimuli, lag) - stimuli, period, own_width))
        if self.far_lobe:
            errors -= np.nan_to_num(self.far_lobe * curve(earlier(stimuli, 1) - stimuli, period, -1.8))
        guessed = np.where(rng.random(shape) < self.guesses, rng.uniform(0, period, shape), 0)
        responses = stimuli + errors + guessed
        for n in range(1, self.trials if self.response else 0):
            sizes = np.array(self.response[:n])[::-1]
            distances = responses[:, n - len(sizes) : n] - stimuli[:, [n]]
            responses[:, n] += factor[:, n] * (curve(distances, period, width[:, [n]]) @ sizes)
        if self.confidence:
            size = np.minimum(np.abs(wrap(responses - stimuli, period)), 3 * self.noise)
            signal = precision if self.confidence == "precision" else -0.27 * size / size.std()
            columns["confidence"], options["moderator"] = signal + rng.normal(size=shape), "confidence"
        return read(stimuli, responses % period, period, columns, **options)


@dataclass(frozen=True)
class Durations:
    """People who reproduce one of 7 durations. Everything is in log units, so pulls are slopes."""

    response: float = 0
    running_mean: tuple = ()  # The gain of a running mean of the stimuli, and its weight in the report.
    pink_share: float = 0
    stimulus: float = 0
    drift: tuple = ()  # The SD and time constant of an offset that wanders.
    people: int = 20
    trials: int = 360
    noise: float = 0.15
    group_noise: tuple = ()  # The white noise of each of two groups, who share the same drift.
    ranges: int = 0  # The length of blocks in which a short and a long range alternate.
    named: bool = True

    def __call__(self, rng):
        shape = (self.people, self.trials)
        block = np.arange(self.trials) // (self.ranges or self.trials)
        centre = np.zeros(shape) + (0.25 * (-1.0) ** block if self.ranges else 0)
        stimuli = centre + rng.choice(np.linspace(-0.4, 0.4, 7), shape)
        columns, options, weight = {}, {}, 0.3
        if self.running_mean:
            gain, weight = self.running_mean
            for n in range(1, self.trials):
                centre[:, n] = centre[:, n - 1] + gain * (stimuli[:, n - 1] - centre[:, n - 1])
        white = self.noise * np.sqrt(1 - self.pink_share)
        if self.group_noise:
            columns["group"], options["condition"] = np.arange(self.people)[:, None] % 2, "group"
            white = np.array(self.group_noise)[columns["group"]]
        responses = stimuli + weight * (centre - stimuli) + white * rng.normal(size=shape)
        responses += self.noise * np.sqrt(self.pink_share) * pink(rng, shape)
        responses[:, 1:] -= self.stimulus * np.diff(stimuli)
        if self.drift:
            responses += self.drift[0] * wandering(rng, shape, self.drift[1])
        for n in range(1, self.trials if self.response else 0):
            responses[:, n] += self.response * (responses[:, n - 1] - stimuli[:, n])
        if self.ranges and self.named:
            columns["block"], options["block"] = block, "block"
        return read(np.exp(stimuli), np.exp(responses), "linear", columns, log=True, **options)
