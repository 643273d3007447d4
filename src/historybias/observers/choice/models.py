"""The observers that can be fitted: an estimator, and the ranges of its parameters.

Lengths are those for stimuli out to 21 units, and are scaled to the data.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from historybias.common.arrays import Floats
from historybias.common.errors import InputError
from historybias.common.options import one_of
from historybias.fitting.parameters import Parameter, Range, as_range, rate
from historybias.observers.choice import estimators

Estimator = Callable[..., Floats]


def _size(bounds: Range, plausible: Range, power: int = 1, knee: float = 0.0) -> Parameter:
    return Parameter(bounds, plausible, (0.0, np.inf), True, power, knee)


NOISE = {
    "sigma": _size((0.5, 40), (2, 15)),
    "memory_sd": _size((0.5, 40), (1, 12), power=2, knee=4.0),
    "motor_sd": _size((0.75, 15), (1.5, 6), power=2, knee=4.0),
}
RATES = {
    "lapse": rate((0, 0.5), (0.005, 0.1)),
    "guess": rate((0, 0.5), (0.005, 0.1)),
    "ignored": rate((0, 1), (0.005, 0.1), 0.02),
    "outlier": rate((1e-6, 0.2), (0.001, 0.02), 0.0005),
}
_PRIOR = {
    "prior_width": _size((5, 60), (12, 50)),
    "prior_taper": Parameter((0, 1), (0.05, 0.95), (0.0, 1.0), power=2, knee=0.7),
}
_GAMMA = {
    "gamma_shape": Parameter((1.001, 201), (1.3, 30), (1.0, np.inf), power=1, knee=-0.9),
    "gamma_scale": _size((0.1, 1000), (0.5, 30)),
}


@dataclass(frozen=True)
class Model:
    """An estimator with its own `parameters`.

    Attributes
    ----------
    biases
        The weight of each covariate in the sample's mean.
    mirror
        The parameters that are not the same on the counter-clockwise side, each with the one that takes its
        place there.
    resamples
        Whether a recalled sample that contradicts the feedback is drawn again.
    """

    name: str
    estimator: Estimator
    parameters: Mapping[str, Parameter]
    noise: Mapping[str, Parameter] = field(default_factory=NOISE.copy)
    biases: Mapping[str, Parameter] = field(default_factory=dict)
    mirror: Mapping[str, str] = field(default_factory=dict)
    resamples: bool = False

    @cached_property
    def all_parameters(self) -> dict[str, Parameter]:
        """In the order of the likelihood's kernel."""
        return {**self.noise, **self.parameters, **self.biases, **RATES}

    @property
    def own(self) -> slice:
        """Where the estimator's parameters are among all."""
        return slice(len(NOISE), len(NOISE) + len(self.parameters))

    @property
    def weights(self) -> slice:
        """Where the biases are."""
        return slice(self.own.stop, self.own.stop + len(self.biases))

    def lopsided(self) -> Self:
        """The same with a prior width for each side, if it has a prior."""
        if self.parameters is not _PRIOR:
            return self
        mirror = {"prior_width": "prior_width_ccw", "prior_width_ccw": "prior_width"}
        return replace(self, parameters=_PRIOR | {"prior_width_ccw": _PRIOR["prior_width"]}, mirror=mirror)

    def mirrored(self, values: Floats) -> Floats:
        """All parameters, a row for each, as the estimator takes them on the counter-clockwise side."""
        names, mirrored = list(self.all_parameters), values.copy()
        for name, source in self.mirror.items():
            mirrored[names.index(name)] = values[names.index(source)]
        return mirrored

    def estimate(self, recalled: Floats, sd: Floats | float, own: Floats) -> Floats:
        """The estimate after a clockwise choice. `own` has a row, or a number, for each parameter."""
        inputs = np.empty((len(own) + 2, *recalled.shape))
        for row, values in zip(inputs, (recalled, sd, *own), strict=True):
            row[...] = values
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


def _with_memory(bounds: Range, plausible: Range, knee: float) -> dict[str, Parameter]:
    return NOISE | {"memory_sd": _size(bounds, plausible, 2, knee)}


MODELS = {
    model.name: model
    for model in (
        Model("self-consistent", estimators.self_consistent, _PRIOR),
        Model("unconditioned", estimators.unconditioned, _PRIOR),
        Model("readout", estimators.readout, _GAMMA, _with_memory((0.05, 40), (0.3, 5), 1.0)),
    )
}
# With a perfect memory, no sample drawn again would ever agree with the feedback.
RESAMPLING = Model(
    "resampling", estimators.self_consistent, _PRIOR, _with_memory((1.5, 40), (2, 12), 4.0), resamples=True
)
BUILT_IN = MODELS | {RESAMPLING.name: RESAMPLING}


def find_model(model: str | Estimator) -> Model:
    """A built-in observer by its name, or a user's from its estimator."""
    if not callable(model):
        one_of("model", model, BUILT_IN)
        return BUILT_IN[model]
    name = getattr(model, "__name__", "custom")
    arguments = list(inspect.signature(model).parameters.values())
    own = {item.name: None if item.default is item.empty else item.default for item in arguments[2:]}
    if len(arguments) < 2 or name in BUILT_IN or own.keys() & (NOISE | RATES):
        raise InputError(
            f"The estimator {name!r} must take (recalled, sd, its_parameter=(low, high), ...), "
            f"and must not reuse the names {', '.join([*BUILT_IN, *NOISE, *RATES])}."
        )
    ranges = {key: as_range(f"The default of {key}", default) for key, default in own.items()}
    return Model(name, model, {key: Parameter(ends, ends) for key, ends in ranges.items()})
