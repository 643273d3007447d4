"""The arguments of `fit_choice`, checked and made uniform."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from historybias.choice.layout import sigma_name
from historybias.choice.models import MODELS, Estimator, Model, Setting, as_range, find_model
from historybias.choice.study import Study
from historybias.choice.summaries import DATA
from historybias.common.errors import InputError
from historybias.common.options import one_of
from historybias.trials.table import Trials

Models = str | Estimator | Sequence[str | Estimator]
Names = str | Collection[str]

_FINEST = 1 / 500  # of the largest stimulus


def as_models(model: Models) -> list[Model]:
    listed = list(MODELS) if model == "all" else list(model) if isinstance(model, list | tuple) else [model]
    models = [find_model(item) for item in listed]  # type: ignore[arg-type]
    names = [item.name for item in models]
    if not names or len({*names, DATA}) <= len(names):
        raise InputError(f"model is {names!r}. Give one or more models with different names, none {DATA!r}.")
    return models


def as_experiments(trials: Trials | Mapping[str, Trials]) -> dict[str, Trials]:
    """Trials by experiment. A lone experiment has the empty name."""
    named = (
        {str(name): item for name, item in trials.items()} if isinstance(trials, Mapping) else {"": trials}
    )
    if not named or not all(isinstance(item, Trials) for item in named.values()):
        raise InputError("trials must come from read_trials or simulate, or be a dict of such by experiment.")
    if "" in named and len(named) > 1:
        raise InputError("An experiment has an empty name. Give each a name.")
    return named


def as_given(given: bool | Names, experiments: Collection[str]) -> list[str]:
    """The experiments in which the answer was given."""
    if isinstance(given, bool | np.bool_):
        return list(experiments) if given else []
    if "" in experiments or not isinstance(given, Collection):
        raise InputError(f"given is {given!r}. Give True or False, or in a joint fit the experiments' names.")
    return as_names("given", given, experiments)


def as_names(option: str, names: Names, allowed: Collection[str]) -> list[str]:
    listed = [names] if isinstance(names, str) else list(dict.fromkeys(names))
    for name in listed:
        one_of(option, name, allowed)
    return listed


def parameter_names(models: Sequence[Model]) -> list[str]:
    return list(dict.fromkeys(name for model in models for name in model.all_parameters))


def as_ranges(
    parameters: Mapping[str, Setting], models: Sequence[Model], study: Study
) -> dict[str, tuple[float, float]]:
    """The lowest and highest value of each parameter that the user named."""
    if not isinstance(parameters, Mapping):
        raise InputError(f"parameters is {parameters!r}. Give a dict, such as {{'motor_sd': 2}}.")
    samples = [sample for mine in study.people.values() for sample in mine]
    known = {name: item for model in models for name, item in model.all_parameters.items()}
    known |= {sigma_name(level): known["sigma"] for sample in samples for level in sample.levels}
    finest = float(f"{_FINEST * max(np.abs(sample.stimulus).max() for sample in samples):.1g}")
    ranges = {}
    for name, setting in parameters.items():
        one_of("A name in parameters", name, known)
        low, high = known[name].possible
        ranges[name] = as_range(
            name, setting, finest if known[name].length and name != "memory_sd" else low, high
        )
    return ranges
