"""The ways in which the past can pull. Each is a report, written as a function of the sample and the past."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.common.options import one_of
from historybias.fitting.parameters import Parameter, as_range, rate
from historybias.observers.history.posterior import mean_shift, peak_shift
from historybias.observers.shapes import dog, dovm
from historybias.trials.space import Space
from historybias.trials.table import Trials

Values = Mapping[str, Any]  # each parameter's value: one number, or one for each trial


@dataclass(frozen=True)
class Axis:
    """A feature space, and the stretch of it that a study covers: the circle, or the stimuli's range."""

    space: Space
    low: float
    span: float

    @classmethod
    def of(cls, trials: Trials) -> Self:
        if trials.space.period:
            return cls(trials.space, 0.0, trials.space.period)
        positions = trials.space.position(trials.values("stimulus"))
        low, high = float(np.min(positions)), float(np.max(positions))
        return cls(trials.space, low, high - low or 1.0)

    def curve(self, distance: Floats, width: Any) -> Floats:
        """The bias curve of height 1: the derivative of a von Mises or, on a line, of a Gaussian."""
        return dovm(self.space.phase(distance), width) if self.space.circular else dog(distance, width)

    def closeness(self, distance: Floats, width: Any) -> Floats:
        """The von Mises or Gaussian itself, which is 1 at no distance."""
        if self.space.circular:
            return np.asarray(np.exp(width * (np.cos(self.space.phase(distance)) - 1)))
        return np.asarray(np.exp(-0.5 * (distance / width) ** 2))


@dataclass(frozen=True, eq=False)
class Mechanism:
    """One way in which the past could pull, for `fit_history` and `MechanismObserver`.

    Attributes
    ----------
    name
        What tables and verdicts call it.
    report
        `report(sample, past, **parameters)` gives the report, in NumPy, in the units of the errors. It must
        depend only on how far apart the two are, and not fall as the sample rises. On a circle they arrive
        less than half a period apart. With an argument `noise_sd`, it is also given the sample's noise.
    parameters
        Each one's lowest and highest value in a fit, or one number that fixes it. The first should set the
        size of the pull.

    Examples
    --------
    >>> def window(sample, past, weight, reach):
    ...     return sample + weight * (past - sample) / (1 + ((past - sample) / reach) ** 4)
    >>> hb.Mechanism("window", window, {"weight": (0, 0.8), "reach": (5, 60)})
    """

    name: str
    report: Callable[..., Any] = field(repr=False)
    parameters: Mapping[str, Any]

    def __post_init__(self) -> None:
        if self.is_built_in:
            return
        if not isinstance(self.name, str) or self.name in BUILT_IN or not self.name:
            raise InputError(f"name is {self.name!r}. Give your mechanism a name of its own.")
        for name, setting in self.parameters.items():
            as_range(name, setting)
            if name in RESERVED:
                raise InputError(f"Every mechanism has {name!r} already. Call your parameter something else.")
        try:
            inspect.signature(self.report).bind(0, 0, **dict.fromkeys([*self.parameters, *self._asks_for]))
        except TypeError as error:
            names = ", ".join(["sample", "past", *self.parameters])
            raise InputError(f"The report of {self.name!r} must take ({names}): {error}.") from error

    @property
    def is_built_in(self) -> bool:
        return getattr(self.report, "__module__", None) == __name__

    @property
    def uses_noise(self) -> bool:
        return "noise_sd" in self._asks_for

    def ranges(self, axis: Axis, noise_sd: float) -> dict[str, Parameter]:
        """Its parameters, as a fit searches them."""
        if self.is_built_in:
            return {name: usual_ranges(axis, noise_sd)[name] for name in self.parameters}
        ends = {name: as_range(name, setting) for name, setting in self.parameters.items()}
        return {name: Parameter((a, b), ((3 * a + b) / 4, (a + 3 * b) / 4)) for name, (a, b) in ends.items()}

    def pull(self, distance: Floats, noise_sd: Any, values: Values, axis: Axis, past: float = 0.0) -> Floats:
        """The report minus the sample, where the past lies `distance` from the sample."""
        given = {"noise_sd": noise_sd, "axis": axis, **values}
        sample = past - axis.space.wrap(distance)
        arguments = {name: given[name] for name in (*self.parameters, *self._asks_for)}
        return np.asarray(self.report(sample.copy(), past, **arguments) - sample)

    def check(self, values: Values, axis: Axis) -> None:
        """Refuse a report that does not suit this feature, or that the likelihood would misread."""
        if self.name == ("kalman" if axis.space.circular else "bayesian-peak"):
            kind = "linear" if axis.space.circular else "circular"
            raise InputError(f'The mechanism {self.name!r} needs a {kind} feature. Use "bayesian".')
        if self.is_built_in:
            return
        distances = axis.span * np.linspace(-0.49, 0.49, 40)
        here, there = (self.pull(distances, axis.span / 18, values, axis, axis.span * at) for at in (0, 0.37))
        if not np.allclose(here, there, rtol=0, atol=1e-6 * axis.span):
            raise InputError(
                f"The report of {self.name!r} must be finite, and move with the sample and the past when "
                "both move together. Write it as the sample plus a function of past - sample."
            )

    @cached_property
    def _asks_for(self) -> list[str]:
        return [name for name in ("noise_sd", "axis") if name in inspect.signature(self.report).parameters]


def unmoved(sample: Floats, past: float) -> Floats:
    return sample


def along_curve(sample: Floats, past: float, axis: Axis, amplitude: Any, width: Any) -> Any:
    return sample + amplitude * axis.curve(past - sample, width)


def posterior_mean(
    sample: Floats, past: float, axis: Axis, noise_sd: Any, p_stable: Any, prior_sd: Any
) -> Any:
    if axis.space.circular:
        return _on_circle(mean_shift, sample, past, axis.space, noise_sd, p_stable, prior_sd)
    variance = noise_sd**2 + prior_sd**2
    stable = p_stable * np.exp(-((past - sample) ** 2) / (2 * variance)) / np.sqrt(math.tau * variance)
    belief = (stable + 1e-300) / (stable + 1e-300 + (1 - p_stable) / axis.span)
    return sample + belief * noise_sd**2 / variance * (past - sample)


def posterior_peak(
    sample: Floats, past: float, axis: Axis, noise_sd: Any, p_stable: Any, prior_sd: Any
) -> Any:
    return _on_circle(peak_shift, sample, past, axis.space, noise_sd, p_stable, prior_sd)


def kalman(sample: Floats, past: float, noise_sd: Any, drift_sd: Any) -> Any:
    """A Kalman filter in its steady state, which expects the world to take steps of `drift_sd`."""
    predicted_variance = drift_sd * (drift_sd + np.sqrt(drift_sd**2 + 4 * noise_sd**2)) / 2
    return sample + noise_sd**2 / (noise_sd**2 + predicted_variance) * (past - sample)


def _on_circle(
    shift: Callable[..., Floats],
    sample: Floats,
    past: float,
    space: Space,
    noise_sd: Any,
    p_stable: Any,
    prior_sd: Any,
) -> Any:
    sensory, prior = (1 / np.maximum(space.phase(sd), 1e-4) ** 2 for sd in (noise_sd, prior_sd))
    return sample + space.per_radian * shift(space.phase(past - sample), sensory, prior, p_stable)


# What each parameter's range is depends on the feature: see `usual_ranges`. "shift" differs from
# "integration", and "swap" from "none", in the stages that `HistoryModel` puts round them.
BUILT_IN = {
    name: Mechanism(name, report, dict.fromkeys(parameters))
    for name, report, *parameters in (
        ("none", unmoved),
        ("shift", along_curve, "amplitude", "width"),
        ("integration", along_curve, "amplitude", "width"),
        ("bayesian", posterior_mean, "p_stable", "prior_sd"),
        ("bayesian-peak", posterior_peak, "p_stable", "prior_sd"),
        ("kalman", kalman, "drift_sd"),
        ("swap", unmoved),
    )
}
EXTRAS = {
    "repulsion": ("repulsion", "repulsion_width"),
    "swaps": ("swap_rate", "swap_width"),
    "fade": ("fade",),
    "early_share": ("early_share",),
}
_ANY, _POSITIVE, _SHARE = (-math.inf, math.inf), (1e-9, math.inf), (0, 1)
POSSIBLE = {
    "amplitude": _ANY,
    "width": _POSITIVE,
    "p_stable": _SHARE,
    "prior_sd": _POSITIVE,
    "drift_sd": _POSITIVE,
    "swap_rate": _SHARE,
    "swap_width": _POSITIVE,
    "repulsion": _ANY,
    "repulsion_width": _POSITIVE,
    "fade": _SHARE,
    "early_share": _SHARE,
}
NOISE = ("noise_scale", "tail_weight", "guess_odds")
RESERVED = {"strength", "noise_sd", "axis", *NOISE, *(name for names in EXTRAS.values() for name in names)}


def find_mechanism(mechanism: "str | Mechanism") -> Mechanism:
    if isinstance(mechanism, Mechanism):
        return mechanism
    if callable(mechanism):
        raise InputError("Wrap your function as hb.Mechanism(name, function, {parameter: (low, high)}).")
    one_of("mechanism", mechanism, BUILT_IN)
    return BUILT_IN[mechanism]


def usual_ranges(axis: Axis, noise_sd: float) -> dict[str, Parameter]:
    """Every built-in parameter's bounds in a fit, and the plausible values from which a fit starts."""
    span, sd = axis.span, noise_sd
    if axis.space.circular:
        width, highest, widest = Parameter((0.01, 300), (0.7, 30), power=1, knee=1.0), 0.15 * span, 0.6 * span
    else:
        width = Parameter((0.01 * span, 2 * span), (0.08 * span, 0.8 * span), power=1)
        highest, widest = span, 3 * span
    return {
        "amplitude": Parameter((-highest, highest), (-0.1 * sd, 0.1 * sd)),
        "width": width,
        "p_stable": Parameter((0, 1), (0.05, 0.5)),
        "prior_sd": Parameter((0.005 * span, widest), (0.7 * sd, 4 * sd), power=1),
        "drift_sd": Parameter((0.05 * sd, 100 * sd), (sd, 10 * sd), power=1),
        "swap_rate": rate((0, 0.9), (0.02, 0.02), knee=0.05),
        "swap_width": width,
        "repulsion": Parameter((0, highest), (0.01 * sd, 0.15 * sd)),
        "repulsion_width": width,
        "fade": Parameter((0, 1), (0.02, 0.4)),
        "early_share": Parameter((0.02, 1), (0.4, 0.95)),
        "noise_scale": Parameter((0.2, 10), (1, 1), power=1),
        "tail_weight": Parameter((0.001, 0.5), (0.14, 0.14)),
        "guess_odds": Parameter((0.01, 10), (1, 1), power=1, knee=1.0),
    }
