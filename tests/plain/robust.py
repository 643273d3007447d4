"""The default analysis's equations 3 to 14 at a fixed width, a trial at a time.

It takes participants with one unbroken run each, every trial answered, and independent stimuli. Angles are
in radians of the whole circle. `series` holds the basis curves' sine series, a column each.
"""

import numpy as np
from scipy import stats

BINS = ((1, 1), (2, 2), (3, 3), (4, 5), (6, 9), (10, 20))


def fourier(angles, harmonics):
    columns = [wave(k * angles) for k in harmonics for wave in (np.cos, np.sin)]
    return np.column_stack([np.ones(len(angles)), *columns])


def residual(values, terms):
    return values - terms @ np.linalg.lstsq(terms, values)[0]


class Person:
    def __init__(self, stimulus, response, influence, series):
        self.size, self.series, self.influence = len(stimulus), series, influence
        k = np.arange(1, len(series) + 1)
        angles = {"stimulus": stimulus, "response": response}
        waves = {name: np.exp(1j * np.outer(values, k)) for name, values in angles.items()}
        self.current, self.bias_terms = (
            waves["stimulus"],
            fourier(stimulus, (2, 4, 1, 3, 6, 8)[: self.size // 50]),
        )
        for source, rival in (("stimulus", "response"), ("response", "stimulus")):
            terms = fourier(angles[rival], (2, 4, 1, 3, 6, 8)[: self.size // 45])
            waves[f"own {source}"] = residual(waves[source] / waves[rival], terms) * waves[rival]
        self.waves = {name: values - values.mean(axis=0) for name, values in waves.items()}

    def curves(self, name, steps):
        """The basis curves summed over the trials that lie these steps away, and the number of pairs."""
        curves, pairs = np.zeros((self.size, self.series.shape[1])), 0
        for n in range(self.size):
            for m in (n + step for step in steps if 0 <= n + step < self.size):
                curves[n] += (self.waves[name][m] / self.current[n]).imag @ self.series
                pairs += 1
        return curves, pairs

    def modulated(self, steps):
        """Three curves toward responses, and their cosine series, times two harmonics of the stimulus."""
        pairs = [(n, n + step) for n in range(self.size) for step in steps if 0 <= n + step < self.size]
        relative = np.zeros_like(self.current)
        for n, m in pairs:
            relative[n] += self.waves["response"][m] / self.current[n]
        pulls = [part @ curve for part in (relative.imag, relative.real) for curve in self.series.T[:3]]
        return np.column_stack([pull * wave for pull in pulls for wave in self.bias_terms.T[1:5]]), len(pairs)

    def term(self, name, lags, ring, count=None):
        curves, pairs = self.curves(name, [-lag for lag in lags])
        baseline, ring_pairs = ring[name]
        return residual(curves, self.bias_terms)[:, :count], (curves - baseline * pairs / ring_pairs)[
            :, :count
        ]

    def columns(self, source, lag, coarse):
        """x and z for the source, then w and v for what is held constant, then both sources' curves."""
        ring = {name: self.curves(name, range(lag + 4, lag + 20)) for name in self.waves}
        both = {name: self.term(name, [lag], ring) for name in ("stimulus", "response")}
        held = [
            self.term(name, others, ring, None if last == 1 else coarse)
            for first, last in BINS
            if (others := [other for other in range(first, last + 1) if other != lag])
            for name in both
        ]
        if 2 <= lag <= 4:
            (modulated, pairs), (baseline, ring_pairs) = self.modulated([-1]), self.modulated(range(5, 21))
            held.append((residual(modulated, self.bias_terms), modulated - baseline * pairs / ring_pairs))
        x, z = both["response" if source == "response" else "stimulus"]
        if source != "overall":
            z = self.term(f"own {source}", [lag], ring)[1]
            held.append(both["stimulus" if source == "response" else "response"])
        w, v = (np.hstack(side) for side in zip(*held, strict=True))
        return x, z, w, v, np.hstack([curves for curves, _ in both.values()])


def estimate(people, source, lag, curve, coarse):
    """The group's amplitude, its 95% interval and its p-value, for the curve with these coordinates."""
    parts = [person.columns(source, lag, coarse) for person in people]
    x, z, w, v, at_lag = (np.vstack(side) for side in zip(*parts, strict=True))
    plain = np.concatenate([person.influence for person in people])
    u = np.concatenate([residual(person.influence, person.bias_terms) for person in people])
    noise = residual(plain, at_lag) / np.sqrt(1 - at_lag.shape[1] / len(u))

    products = v.T @ w + 2 * np.mean(at_lag[:, :: len(curve)] ** 2) * np.eye(w.shape[1])
    u, x = (values - w @ np.linalg.solve(products, v.T @ values) for values in (u, x))
    z = z - v @ np.linalg.solve(products.T, w.T @ z)

    rows = np.split(np.arange(len(u)), np.cumsum([person.size for person in people])[:-1])
    scores = np.array([z[own].T @ u[own] for own in rows])
    information = np.array([z[own].T @ x[own] for own in rows])
    variances = np.array([z[own].T @ (z[own] * noise[own, None] ** 2) for own in rows])

    size, noisiness = (np.array([np.trace(own[:3, :3]) for own in part]) for part in (information, variances))
    precision = size**2 / noisiness
    weights = precision / (precision + np.median(precision) / 8) / size
    total, spread = np.tensordot(weights, information, 1), np.tensordot(weights**2, variances, 1)
    prior = np.eye(len(curve)) * (300 / sum(person.size - lag for person in people) + 1e-6) / len(curve)
    mixture = np.linalg.solve(spread / np.trace(spread) + prior, total / np.trace(total) + prior) @ curve

    pulls, sizes = weights * (scores @ mixture), weights * (mixture @ information @ curve)
    amplitude, leverage = pulls.sum() / sizes.sum(), sizes / sizes.sum()
    between = np.sum((pulls - amplitude * sizes) ** 2 / (1 - leverage)) / sizes.sum() ** 2
    within = mixture @ spread @ mixture / sizes.sum() ** 2
    df, lent = np.sum(leverage**2) ** 2 / np.sum(leverage**4 / (1 - leverage)), 3 * min(within / between, 1)
    error = np.sqrt((df * between + lent * within) / (df + lent))
    low, high = stats.t.interval(0.95, df + lent, amplitude, error)
    return amplitude, low, high, 2 * stats.t.sf(abs(amplitude) / error, df + lent)
