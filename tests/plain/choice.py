"""The choice observers' likelihood on a literal grid, and reports simulated without the product."""

import numpy as np
import pandas as pd
from scipy.stats import norm

STIMULI, SAMPLES = 1000, 1200


def prior(theta, width, taper):
    distance, flat = np.abs(theta), width * (1 - taper)
    falling = np.cos(np.pi * (distance - flat) / (4 * width * max(taper, 1e-12))) ** 2
    return np.where(distance <= flat, 1.0, np.where(distance <= width * (1 + taper), falling, 0.0))


def midpoints(reach, count):
    return reach * (2 * np.arange(count) + 1 - count) / count


def estimator(model, recalled, sd, p):
    """The estimate after a clockwise choice."""
    if model == "readout":
        a = np.abs(recalled) - sd**2 / p["gamma_scale"]
        return np.sign(recalled) * (a + np.sqrt(a**2 + 4 * (p["gamma_shape"] - 1) * sd**2)) / 2
    theta = midpoints(p["prior_width"] * (1 + p["prior_taper"]), STIMULI)
    weight = prior(theta, p["prior_width"], p["prior_taper"])
    if model == "self-consistent":
        weight = weight * (theta > 0)
    posterior = norm.pdf(recalled[:, None], theta, sd) * weight + 1e-300
    return (posterior * theta).sum(axis=1) / posterior.sum(axis=1)


def level_likelihood(model, stimulus, choice, estimate, sigma, p, given, period, congruent_only):
    sd = np.hypot(sigma, p["memory_sd"])
    recalled = midpoints(np.abs(stimulus).max() + 7 * sd, SAMPLES)
    means = estimator(model, recalled, sd, p)

    def f(theta, outcome):
        """The integral over recalled samples of a clockwise choice with each trial's `outcome`."""
        theta, trial = np.unique(theta, return_inverse=True)
        mass = norm.pdf(recalled, theta[:, None], sd) * (recalled[1] - recalled[0])
        if not given:
            sample = theta[:, None] + (sigma / sd) ** 2 * (recalled - theta[:, None])
            mass = mass * norm.cdf(sample / (sigma * p["memory_sd"] / sd))
        return (mass[trial] * outcome).sum(axis=1)

    def reported(c, kept, reversed_, chance):
        away = np.where(c > 0, p["lapse"], p.get("guess", p["lapse"]))
        toward = away if given else np.where(c > 0, p.get("guess", p["lapse"]), p["lapse"])
        inner = (1 - away) * f(c * stimulus, kept) + toward * f(-c * stimulus, reversed_)
        return (1 - p["outlier"]) * inner + p["outlier"] * chance / (1 if given else 2)

    x = (choice * estimate)[:, None]
    kept, reversed_ = norm.pdf(x, means, p["motor_sd"]), norm.pdf(-x, means, p["motor_sd"])
    likelihood = reported(choice, kept, reversed_, 1 / period)
    if not congruent_only:
        return likelihood
    positive = norm.cdf(means / p["motor_sd"])
    possible = [choice] if given else [choice, -choice]
    return likelihood / sum(reported(c, positive, 1 - positive, 1 / 2) for c in possible)


def nll(model, table, sigmas, p, given=False, period=180, congruent_only=False):
    """`table` has one participant's stimulus, choice, response and condition, relative to the boundary."""
    if congruent_only:
        table = table[table["choice"] * table["response"] >= 0]
    total = 0.0
    for level, trials in table.groupby("condition", observed=True):
        columns = (trials[name].to_numpy(dtype=float) for name in ("stimulus", "choice", "response"))
        total -= np.log(
            level_likelihood(model, *columns, sigmas[level], p, given, period, congruent_only)
        ).sum()
    return total


def reports(rng, participants, trials, **changes):
    """A study of people who report their sample, with a `push` toward their choice and other distortions."""
    p = {"sigmas": (6,), "memory": 3, "motor": 2, "gain": 1, "prior": None, "scale_end": 90} | changes
    count, who = participants * trials, np.repeat(np.arange(participants), trials)
    stimulus, level = rng.choice(np.arange(-21.0, 22, 3), count), np.arange(count) % len(p["sigmas"])
    sigma = np.array(p["sigmas"])[level]
    sample = stimulus + p.get("early_cardinal", 0) * np.sin(np.radians(4 * stimulus)) + p.get("side", 0)
    noise = rng.standard_t(p["tails"], count) if "tails" in p else rng.normal(size=count)
    if "variability" in p:  # the SD of the log of the noise SD
        noise *= np.exp(p["variability"] * rng.normal(size=count))
    sample += p.get("early_repulsion", 0) * np.tanh(stimulus / 4)
    sample += sigma * (1 + p.get("sigma_growth", 0) * np.abs(stimulus) + p.get("weber", 0) * stimulus) * noise
    choice = np.where(sample > p.get("criterion", 0) + p.get("jitter", 0) * rng.normal(size=count), 1, -1)
    recalled = sample + p["memory"] * rng.normal(size=count)
    if p["prior"]:  # the mean of a posterior that is cut off at both ends
        sd = np.hypot(sigma, p["memory"])
        low, high = (-p["prior"] - recalled) / sd, (p["prior"] - recalled) / sd
        recalled += sd * (norm.pdf(low) - norm.pdf(high)) / (norm.cdf(high) - norm.cdf(low))
    push = (
        np.resize(p.get("push", 0), len(p["sigmas"]))[level]
        + p.get("spread", 0) * rng.normal(size=participants)[who]
    )
    response = p["gain"] * recalled + p.get("cardinal", 0) * np.sin(np.radians(4 * recalled)) + push * choice
    response += p.get("late_cardinal", 0) * np.sin(np.radians(4 * stimulus))
    response += p["motor"] * rng.normal(size=count)
    response += p.get("repulsion", 0) * np.tanh(stimulus / 4) + p.get("step", 0) * np.sign(stimulus)
    if "rounding" in p:
        response = p["rounding"] * np.round(response / p["rounding"])
    response = np.clip(response, -p["scale_end"], p["scale_end"])
    stray = rng.random(count) < p.get("outlier", 0)
    slipped = rng.random(count) < np.where(stray, 0.5, p.get("lapse", 0))
    return pd.DataFrame(
        {
            "participant": who + 1,
            "condition": level,
            "stimulus": stimulus,
            "choice": np.where(slipped, -choice, choice),
            "response": np.where(stray, rng.uniform(-90, 90, count), response),
            "feedback": np.where(stimulus == 0, rng.choice([-1, 1], count), np.sign(stimulus)),
        }
    )
