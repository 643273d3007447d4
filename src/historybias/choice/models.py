"""The observers that can be fitted: an estimator, and the ranges of its parameters."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from historybias.choice import estimators
from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.common.options import number, one_of

Estimator = Callable[..., Floats]
Setting = float | tuple[float, float]


@dataclass(frozen=True)
class Parameter:
    """A parameter's ranges. Lengths are those for stimuli out to 21 units, and are scaled to the data.

    Attributes
    ----------
    bounds, plausible, possible
        Where a fit may end by default, where it starts, and what a user may ask for.
    power, knee
        The optimiser moves in log(value ** power + knee ** power) / power, in which the likelihood is
        nearly quadratic and still slopes at a value of zero. With no power it moves in the value itself.
    """

    bounds: tuple[float, float]
    plausible: tuple[float, float]
    possible: tuple[float, float] = (0.0, np.inf)
    length: bool = True
    power: int = 1
    knee: float = 0.0


def _rate(bounds: tuple[float, float], plausible: tuple[float, float], knee: float) -> Parameter:
    return Parameter(bounds, plausible, (0.0, 1.0), length=False, knee=knee)


# The order is that of the likelihood's kernel.
NOISE = {
    "sigma": Parameter((0.5, 40), (2, 15)),
    "memory_sd": Parameter((0.5, 40), (1, 12), power=2, knee=4.0),
    "motor_sd": Parameter((0.75, 15), (1.5, 6), power=2, knee=4.0),
    "lapse": _rate((0, 0.5), (0.005, 0.1), 0.005),
    "guess": _rate((0, 0.5), (0.005, 0.1), 0.005),
    "outlier": _rate((1e-6, 0.2), (0.001, 0.02), 0.0005),
}
_PRIOR = {
    "prior_width": Parameter((5, 60), (12, 50)),
    "prior_taper": Parameter((0, 1), (0.05, 0.95), (0.0, 1.0), length=False, power=2, knee=0.7),
}
_GAMMA = {
    "gamma_shape": Parameter((1.001, 201), (1.3, 30), (1.0, np.inf), length=False, knee=-0.9),
    "gamma_scale": Parameter((0.1, 1000), (0.5, 30)),
}


@dataclass(frozen=True)
class Model:
    """An estimator with its own `parameters`, and the `noise` parameters that every observer has."""

    name: str
    estimator: Estimator
    parameters: Mapping[str, Parameter]
    noise: Mapping[str, Parameter]

    @property
    def all_parameters(self) -> dict[str, Parameter]:
        return {**self.noise, **self.parameters}

    def estimate(self, recalled: Floats, sd: Floats | float, own: Floats) -> Floats:
        """The estimate after a clockwise choice. `own` has a row, or a number, for each parameter."""
        inputs = (np.full(recalled.shape, values, dtype=np.float64) for values in (recalled, sd, *own))
        estimates = np.asarray(self.estimator(*inputs), dtype=np.float64)
        if estimates.shape != recalled.shape or not np.isfinite(estimates).all():
            raise InputError(
                f"The estimator {self.name!r} must return one finite estimate for each recalled sample, "
                "for all parameter values within its bounds."
            )
        return estimates

    def ignores_choice(self, unit: float) -> bool:
        """Whether the estimate for a sample is the same after either choice."""
        recalled = unit * np.array([-9.0, -2.0, 2.0, 9.0])
        own = np.array([np.mean(parameter.plausible) for parameter in self.parameters.values()])
        estimates = self.estimate(recalled, 5 * unit, own)
        return bool(np.allclose(estimates, -estimates[::-1], rtol=1e-6, atol=0))


MODELS = {
    model.name: model
    for model in (
        Model("self-consistent", estimators.self_consistent, _PRIOR, NOISE),
        Model("unconditioned", estimators.unconditioned, _PRIOR, NOISE),
        Model(
            "readout",
            estimators.readout,
            _GAMMA,
            NOISE
            | {"memory_sd": replace(NOISE["memory_sd"], bounds=(0.05, 40), plausible=(0.3, 5), knee=1.0)},
        ),
    )
}


def find_model(model: str | Estimator) -> Model:
    """A built-in observer by its name, or a user's from its estimator."""
    if not callable(model):
        one_of("model", model, MODELS)
        return MODELS[model]
    name = getattr(model, "__name__", "custom")
    arguments = list(inspect.signature(model).parameters.values())
    own = arguments[2:]
    if len(arguments) < 2 or name in MODELS or any(item.name in NOISE for item in own):
        raise InputError(
            f"The estimator {name!r} must take (recalled, sd, its_parameter=(low, high), ...), "
            f"and must not reuse the names {', '.join([*MODELS, *NOISE])}."
        )
    ranges = {item.name: as_range(f"The default of {item.name}", item.default) for item in own}
    free = (-np.inf, np.inf)
    parameters = {key: Parameter(ends, ends, free, length=False, power=0) for key, ends in ranges.items()}
    return Model(name, model, parameters, NOISE)


def as_range(name: str, setting: object, low: float = -np.inf, high: float = np.inf) -> tuple[float, float]:
    """A number, which fixes a parameter, or a pair, which bounds it, as its lowest and highest value."""
    ends = (setting, setting) if isinstance(setting, Real) else setting
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        shown = "missing" if setting is inspect.Parameter.empty else repr(setting)
        raise InputError(f"{name} is {shown}. Give a number to fix it, or a pair (low, high) to bound it.")
    lowest = number(name, ends[0], low, high)
    return lowest, number(f"The upper bound of {name}", ends[1], lowest, high)
